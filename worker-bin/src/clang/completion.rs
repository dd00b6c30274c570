//! Clang's code completion.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::path::Path;

use clang_sys::*;

use super::unit::{c_string, with_unsaved};
use super::wrap::{Wrap, getters};
use super::{Cursor, Kind, Library, Unit};
use crate::protocol::input::FileLink;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Options: c_int {
        const MACROS = CXCodeComplete_IncludeMacros;
        const PATTERNS = CXCodeComplete_IncludeCodePatterns;
        const COMMENTS = CXCodeComplete_IncludeBriefComments;
        /// Leaves out what a precompiled header declares in namespaces, unless the parse has loaded it anyway.
        const SKIP_PRECOMPILED = CXCodeComplete_SkipPreamble;
        /// Adds the members that need `.` and `->` swapped.
        const FIXES = CXCodeComplete_IncludeCompletionsWithFixIts;
    }

    /// What the grammar allows at the place.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Contexts: u64 {
        const TYPE = CXCompletionContext_AnyType as u64;
        const VALUE = CXCompletionContext_AnyValue as u64;
        const MEMBER = (CXCompletionContext_DotMemberAccess
            | CXCompletionContext_ArrowMemberAccess
            | CXCompletionContext_ObjCPropertyAccess) as u64;
        const ENUM_TAG = CXCompletionContext_EnumTag as u64;
        const RECORD_TAG =
            (CXCompletionContext_UnionTag | CXCompletionContext_StructTag | CXCompletionContext_ClassTag) as u64;
        const NAMESPACE = CXCompletionContext_Namespace as u64;
        const QUALIFIER = CXCompletionContext_NestedNameSpecifier as u64;
    }
}

/// The results of one completion.
pub struct Completions<'u> {
    raw: *mut CXCodeCompleteResults,
    unit: PhantomData<&'u Unit>,
}

impl Unit {
    /// Parses `files` with this unit's command, up to `offset` in `text`, which is the one of them at `path`.
    pub fn complete(
        &self,
        files: &[(&Path, Cow<[u8]>)],
        path: &Path,
        offset: u32,
        options: Options,
    ) -> Option<Completions<'_>> {
        let (_, text) = files.iter().find(|(name, _)| *name == path)?;
        let (line, column) = line_and_column(text.get(..offset as usize)?);
        let name = c_string(FileLink::name_among(&self.links, path));
        // SAFETY: the unit is alive, the name ends in NUL, and the array is passed with its length.
        let raw = with_unsaved(files, &self.links, |unsaved| unsafe {
            let (files, count) = (unsaved.as_mut_ptr(), unsaved.len() as _);
            clang_codeCompleteAt(self.raw, name.as_ptr(), line, column, files, count, options.bits())
        });
        (!raw.is_null()).then(|| Completions { raw, unit: PhantomData })
    }
}

/// A unit that can take the results of a completion with it to another thread.
pub struct SendableUnit {
    results: Cell<Option<*mut CXCodeCompleteResults>>,
    unit: Unit,
}

// SAFETY: the results share data with their unit alone, which is `Send` and moves with them.
unsafe impl Send for SendableUnit {}

impl SendableUnit {
    pub fn new(unit: Unit) -> Self {
        Self { results: Cell::default(), unit }
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// Keeps the results of [`Unit::complete`].
    pub fn complete_and_keep(
        &self,
        files: &[(&Path, Cow<[u8]>)],
        path: &Path,
        offset: u32,
        options: Options,
    ) {
        self.take_results();
        self.results
            .set(self.unit.complete(files, path, offset, options).map(|it| ManuallyDrop::new(it).raw));
    }

    /// Also attaches this thread to libclang.
    pub fn take_results(&self) -> Option<Completions<'_>> {
        Library::loaded()?.attach();
        self.results.take().map(|raw| Completions { raw, unit: PhantomData })
    }
}

impl Drop for SendableUnit {
    fn drop(&mut self) {
        self.take_results();
    }
}

/// The position after `text` as completion counts it, which takes `\n\r` for one line end too.
fn line_and_column(text: &[u8]) -> (u32, u32) {
    let (mut line, mut start, mut unpaired) = (1, 0, None);
    for at in memchr::memchr2_iter(b'\n', b'\r', text) {
        let is_pair = at == start && unpaired.is_some_and(|first| first != text[at]);
        (line, start, unpaired) = (line + u32::from(!is_pair), at + 1, (!is_pair).then_some(text[at]));
    }
    (line, (text.len() - start) as u32 + 1)
}

impl Completions<'_> {
    pub fn contexts(&self) -> Contexts {
        // SAFETY: the results are alive.
        Contexts::from_bits_truncate(unsafe { clang_codeCompleteGetContexts(self.raw) })
    }

    pub fn iter(&self) -> impl Iterator<Item = Completion<'_>> + Clone {
        // SAFETY: the results are alive.
        let count = unsafe { (*self.raw).NumResults };
        (0..count).map(|index| {
            // SAFETY: the index is within the array.
            let (result, fixes) = unsafe {
                (*(*self.raw).Results.add(index as usize), clang_getCompletionNumFixIts(self.raw, index))
            };
            Completion {
                kind: Wrap::wrap(result.CursorKind),
                text: Wrap::wrap(result.CompletionString),
                needs_fix: fixes > 0,
            }
        })
    }
}

impl Drop for Completions<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the results any more.
        unsafe { clang_disposeCodeCompleteResults(self.raw) };
    }
}

#[derive(Clone, Copy)]
pub struct Completion<'r> {
    pub kind: Kind,
    pub text: CompletionText<'r>,
    /// Whether it only applies once `.` and `->` are swapped.
    pub needs_fix: bool,
}

#[derive(Clone, Copy)]
pub struct CompletionText<'r> {
    raw: CXCompletionString,
    results: PhantomData<&'r ()>,
}

impl Wrap<CXCompletionString> for CompletionText<'_> {
    fn wrap(raw: CXCompletionString) -> Self {
        Self { raw, results: PhantomData }
    }
}

pub enum Chunk<'r> {
    /// The name.
    Typed(String),
    /// Inserted as it is.
    Text(String),
    Placeholder(String),
    /// The parameter that the caret is in.
    Current(String),
    /// Shown, but not inserted.
    Informative(String),
    ResultType(String),
    /// Parameters that have defaults.
    Optional(CompletionText<'r>),
}

impl<'r> CompletionText<'r> {
    /// How a declaration would be completed.
    pub fn of(declaration: Cursor<'r>) -> Option<Self> {
        // SAFETY: the cursor's unit is alive, and keeps the string for as long as it lives.
        let raw = unsafe { clang_getCursorCompletionString(declaration.raw) };
        (!raw.is_null()).then(|| Self::wrap(raw))
    }

    getters! {
        /// Lower is likelier.
        pub fn priority() -> u32 = clang_getCompletionPriority;
        pub fn comment() -> String = clang_getCompletionBriefComment;
        fn availability() -> c_int = clang_getCompletionAvailability;
        fn chunk_count() -> u32 = clang_getNumCompletionChunks;
        fn chunk_kind(index: u32) -> c_int = clang_getCompletionChunkKind;
        fn chunk_text(index: u32) -> String = clang_getCompletionChunkText;
        fn chunk_group(index: u32) -> Self = clang_getCompletionChunkCompletionString;
    }

    pub fn is_deprecated(self) -> bool {
        self.availability() == CXAvailability_Deprecated
    }

    /// Whether it is neither deleted nor out of reach.
    pub fn is_usable(self) -> bool {
        self.availability() == CXAvailability_Available || self.is_deprecated()
    }

    /// The qualified name of the class, enumeration or namespace that it belongs to.
    pub fn parent(self) -> String {
        // SAFETY: the string is alive, and libclang skips a null output.
        Wrap::wrap(unsafe { clang_getCompletionParent(self.raw, std::ptr::null_mut()) })
    }

    pub fn name(self) -> String {
        self.first(CXCompletionChunk_TypedText)
    }

    pub fn result_type(self) -> String {
        self.first(CXCompletionChunk_ResultType)
    }

    fn first(self, kind: c_int) -> String {
        let found = (0..self.chunk_count()).find(|&index| self.chunk_kind(index) == kind);
        found.map(|index| self.chunk_text(index)).unwrap_or_default()
    }

    pub fn chunks(self) -> impl Iterator<Item = Chunk<'r>> {
        (0..self.chunk_count()).map(move |index| {
            let with_text = match self.chunk_kind(index) {
                clang_sys::CXCompletionChunk_Optional => return Chunk::Optional(self.chunk_group(index)),
                clang_sys::CXCompletionChunk_TypedText => Chunk::Typed,
                clang_sys::CXCompletionChunk_Placeholder => Chunk::Placeholder,
                clang_sys::CXCompletionChunk_CurrentParameter => Chunk::Current,
                clang_sys::CXCompletionChunk_Informative => Chunk::Informative,
                clang_sys::CXCompletionChunk_ResultType => Chunk::ResultType,
                _ => Chunk::Text,
            };
            with_text(self.chunk_text(index))
        })
    }
}
