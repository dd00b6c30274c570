//! Completion and signature help.

use serde::{Deserialize, Serialize};

use super::input::{Digest, ParseInput};
use super::names::SymbolKind;
use super::structure::Variable;
use crate::text::{Site, Span, spanned};

/// Lists what may be written at a site.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompleteJob {
    pub input: ParseInput,
    pub site: Site,
    /// The first byte typed. Names that cannot match it are left out.
    pub initial: Option<u8>,
    /// The scopes that the master has already.
    pub known: Vec<Digest>,
    pub pruning: Pruning,
    pub surroundings: Surroundings,
}

/// What Clang need not read before the site.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pruning {
    pub statements: Vec<Span>,
    /// The variables that those declare and that are offered all the same, outermost first.
    pub locals: Vec<Variable>,
}

/// Code that sees the same precompiled names as a site does, and declares none.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Surroundings {
    /// It ends inside the site's namespace.
    pub before: String,
    pub in_function: String,
    /// The full names of the namespaces that using-directives open.
    pub used: Vec<String>,
    /// Whether a parse has confirmed them. If not, the precompiled names are listed at the site itself, which takes
    /// ten times as long.
    pub are_known: bool,
}

impl CompleteJob {
    /// An initial that no name matches, for a job that is only to list a scope.
    pub const NO_NAME: u8 = 0;
}

/// Whether a word that starts with `initial` can match `name`: one of its parts starts with that letter.
pub fn may_match(name: &str, initial: u8) -> bool {
    let before = std::iter::once(b'_').chain(name.bytes());
    name.bytes().zip(before).any(|(letter, before)| {
        letter.eq_ignore_ascii_case(&initial)
            && !(letter.is_ascii_lowercase() && before.is_ascii_alphabetic())
    })
}

/// Parks a completion in the focused function, so that the next one there has little left to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParkJob(pub ParseInput);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parked;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Candidates {
    /// Locals, members, keywords, and whatever the file itself declares.
    pub near: Vec<Candidate>,
    /// The names beyond those, if any apply.
    pub visible: Option<VisibleScopes>,
    /// The type that is wanted at the site, as Clang spells it.
    pub expected_type: Option<String>,
    /// The scopes of `visible` that were not known.
    pub scopes: Vec<Scope>,
}

impl From<Vec<Candidate>> for Candidates {
    fn from(near: Vec<Candidate>) -> Self {
        Self { near, ..Self::default() }
    }
}

/// Which names of namespaces may be written at a site.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VisibleScopes {
    /// The scope around the site.
    pub around: Digest,
    /// The scope whose names are offered: `around`, or the one that the qualifier names.
    pub offered: Option<Digest>,
    pub sorts: Sorts,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Sorts: u8 {
        const VALUES = 1;
        const ALIASES = 1 << 1;
        const RECORDS = 1 << 2;
        const ENUMS = 1 << 3;
        const NAMESPACES = 1 << 4;
        const MACROS = 1 << 5;
    }
}

impl Sorts {
    pub fn admit(self, kind: CandidateKind) -> bool {
        let CandidateKind::Symbol(kind) = kind else { return false };
        self.contains(match kind {
            SymbolKind::Namespace | SymbolKind::NamespaceAlias => Self::NAMESPACES,
            SymbolKind::Class | SymbolKind::Struct | SymbolKind::Union => Self::RECORDS,
            SymbolKind::Enum => Self::ENUMS,
            SymbolKind::TypeAlias | SymbolKind::Concept => Self::ALIASES,
            SymbolKind::Macro => Self::MACROS,
            _ => Self::VALUES,
        })
    }
}

/// The precompiled names that are visible in one nest of namespaces. They hold for as long as the base does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub key: Digest,
    pub names: Vec<Candidate>,
    /// The namespaces whose names need no qualifier, each followed by `::`. The global one is empty.
    pub open: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CandidateKind {
    Symbol(SymbolKind),
    Keyword,
    /// A statement or other construct with blanks to fill.
    Pattern,
    /// The head of a method that overrides a base's, or that is being defined.
    Declarator,
    File,
    Folder,
    /// A word of the text, of unknown meaning.
    Word,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Traits: u8 {
        const LOCAL = 1;
        const INHERITED = 1 << 1;
        const DEPRECATED = 1 << 2;
        /// It has the expected type.
        const FITS = 1 << 3;
        /// Its type is of the expected sort, such as a number or a pointer.
        const NEARLY_FITS = 1 << 4;
        /// It applies once `.` and `->` are swapped.
        const OTHER_OPERATOR = 1 << 5;
    }
}

/// In [`Candidate::suffix`], these enclose a blank for the user to fill.
pub const BLANK_START: char = '\u{1}';
pub const BLANK_END: char = '\u{2}';

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub name: Box<str>,
    pub kind: CandidateKind,
    pub traits: Traits,
    /// Inserted before the name, such as a qualifier.
    pub prefix: Box<str>,
    /// Inserted after the name, such as an argument list.
    pub suffix: Box<str>,
    /// Shown after the name.
    pub signature: Box<str>,
    pub ty: Box<str>,
    /// Plain text.
    pub documentation: Box<str>,
}

impl Candidate {
    pub fn new(name: impl Into<Box<str>>, kind: CandidateKind) -> Self {
        Self {
            name: name.into(),
            kind,
            traits: Traits::empty(),
            prefix: Box::default(),
            suffix: Box::default(),
            signature: Box::default(),
            ty: Box::default(),
            documentation: Box::default(),
        }
    }
}

/// Lists the overloads of the call around a caret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignatureJob {
    pub input: ParseInput,
    pub offset: u32,
    /// The callee's declarations, if they are known.
    pub declared: Vec<Signature>,
    /// As in [`Pruning::statements`].
    pub pruned: Vec<Span>,
}

/// Finds the declarations of the function that is named at a place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CalleeQuery {
    /// The argument that the caret is in.
    pub argument: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Callee {
    /// With all its overloads. Empty if they cannot be listed.
    pub signatures: Vec<Signature>,
    /// Whether Clang would rule none of them out.
    pub is_final: bool,
}
spanned!(Callee {});

/// The likeliest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signatures(pub Vec<Signature>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub label: String,
    /// Spans of the label.
    pub parameters: Vec<Span>,
    /// The parameter that the caret is in.
    pub active: Option<u32>,
    /// Plain text.
    pub documentation: String,
}
