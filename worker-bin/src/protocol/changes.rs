//! Changing code: formatting, clang-tidy, include care and refactorings.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::diagnostic::Diagnostic;
use super::input::{Overlay, ParseInput};
use crate::text::{Edit, Span, Spanned, spanned};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormatJob {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub scope: FormatScope,
    /// The style for a file that has no `.clang-format` above it.
    pub fallback_style: String,
    /// Whether clang-format may be given excerpts in place of the whole text.
    pub takes_shortcuts: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FormatScope {
    File,
    Ranges(Vec<Span>),
    /// The user has just broken a line, and the caret is at this offset of the new one.
    NewLine(u32),
    /// Makes these sorted edits and formats what they touch. The result takes their place.
    Edits(Vec<Edit>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Formatted {
    Edits(Vec<Edit>),
    /// There is no clang-format. The text says how to get it.
    NotInstalled(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TidyJob {
    /// Over a preamble the run is many times quicker, but leaves out the checks that need the headers.
    pub input: ParseInput,
    /// The path by which the user knows the file, along which `.clang-tidy` is looked for.
    pub spelling: PathBuf,
    /// Globs to apply after those of `.clang-tidy`. One that starts with `-` turns checks off.
    pub checks: Vec<String>,
    /// Values by `check.Option`, which win over those of `.clang-tidy`.
    pub options: Vec<(String, String)>,
    /// A folder for the files of runs, and for nothing else.
    pub scratch: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TidyReport {
    Findings {
        found: Vec<Diagnostic>,
        /// The checks that were chosen, and that only a run without a preamble can do.
        left_out: Vec<String>,
    },
    /// There is no clang-tidy. The text says how to get it.
    NotInstalled(String),
}

/// Which problems with includes to report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IncludePolicy {
    pub unused: bool,
    pub missing: bool,
    /// Whether an `<angled>` header outside the standard library can be unused.
    pub angled: bool,
    /// Regular expressions for the ends of the paths of headers to leave alone.
    pub ignored: Vec<String>,
}

/// What a preamble's headers include and declare. Headers are named by their place in `headers`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeaderFacts {
    pub headers: Vec<KnownHeader>,
    /// The hash of each macro's and namespace member's plain name, with a header that declares it. Sorted.
    pub names: Vec<(u32, u32)>,
    /// The hashes of the qualified names of namespace members outside `std`. Sorted.
    pub qualified_names: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownHeader {
    pub path: PathBuf,
    pub includes: Vec<u32>,
    /// The includes that it marks with `IWYU pragma: export`, or all of them if it declares nothing itself.
    pub exports: Vec<u32>,
    /// Headers that it needs, but leaves to its includer to include first.
    pub relies_on: Vec<u32>,
    /// The header to include in its place, as its `IWYU pragma: private` spells it.
    pub public_name: Option<String>,
    pub is_guarded: bool,
    pub is_system: bool,
    /// It says `IWYU pragma: always_keep`.
    pub is_always_kept: bool,
    /// It adds to what other headers declare, so code can need it without naming anything in it.
    pub is_ambient: bool,
}

/// The refactorings. clangd's clients know them by these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tweak {
    ExtractVariable,
    ExtractFunction,
    ExpandDeducedType,
    ExpandMacro,
    PopulateSwitch,
    OverridePureVirtuals,
    DefineOutline,
    DefineInline,
    CreateDefinition,
    CreateDefinitions,
    AddUsing,
    RemoveUsingNamespace,
    MemberwiseConstructor,
    SpecialMembers,
    ScopifyEnum,
    RawStringLiteral,
    SwapBinaryOperands,
}

/// Asks which refactorings can be done at a place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TweaksQuery {
    /// Namespaces whose names are never to lose their qualifier.
    pub qualified_namespaces: Vec<String>,
    /// Open files with the same stem, among which a header's source may be.
    pub same_stem: Vec<PathBuf>,
    /// The names, in this file, of the functions that another file defines.
    pub defined_elsewhere: Vec<Span>,
    /// The unsaved files that a refactoring might edit.
    pub buffers: Vec<Overlay>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TweakOffer {
    pub tweak: Tweak,
    pub title: String,
    /// Why it cannot be done, though the place is of the right kind.
    pub refusal: Option<String>,
    pub condition: Option<IndexCondition>,
}
spanned!(TweakOffer { condition });

/// What must be true of other files for a refactoring to be offered. Functions are given by their names here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum IndexCondition {
    /// One of these functions is defined nowhere.
    AnyUndefined(Vec<Span>),
    /// No third file declares this function.
    DeclaredOnce(Span),
}

impl Spanned for IndexCondition {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        match self {
            Self::AnyUndefined(names) => names.visit_spans(visit),
            Self::DeclaredOnce(name) => visit(name),
        }
    }
}

/// Asks for the edits of one refactoring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TweakQuery {
    pub tweak: Tweak,
    pub setting: TweaksQuery,
}

/// Neither checked nor formatted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TweakEdits {
    pub files: Vec<FileEdits>,
    /// Why the refactoring cannot be done. There are no edits then.
    pub refusal: Option<String>,
    pub condition: Option<IndexCondition>,
    pub qualifier: Option<NewQualifier>,
}
spanned!(TweakEdits { condition, qualifier });

/// A scope that some symbols must now be named through. It is yet to be written at their uses, in every file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewQualifier {
    pub scope: String,
    /// The scope's own text in this file.
    pub body: Span,
    /// The names that declare the symbols there.
    pub names: Vec<Span>,
}
spanned!(NewQualifier { body, names });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdits {
    pub path: PathBuf,
    /// The text that the edits apply to.
    pub text: Arc<str>,
    /// Sorted, and apart from each other.
    pub edits: Vec<Edit>,
}
