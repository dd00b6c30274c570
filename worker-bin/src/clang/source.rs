//! Files, and locations in them.

use std::ffi::{c_int, c_uint};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::ptr::null_mut;

use clang_sys::*;

use super::Unit;
use super::wrap::{Wrap, getters};
use crate::text::Span;

/// A file under one of its names. One reached by two names may have two handles, with the same [`Unit::path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct File<'u> {
    pub(super) raw: CXFile,
    unit: PhantomData<&'u Unit>,
}

impl File<'_> {
    getters! {
        /// The name as Clang found it, which may be relative or hold `..`.
        pub fn name() -> PathBuf = clang_getFileName;
        /// When it was last modified, as Clang saw it, in seconds since 1970.
        pub fn modified() -> libc::time_t = clang_getFileTime;
    }

    /// Its device, inode and time.
    pub fn identity(self) -> [u64; 3] {
        let mut id = CXFileUniqueID::default();
        // SAFETY: the file's unit is alive, and the output outlives the call.
        unsafe { clang_getFileUniqueID(self.raw, &mut id) };
        id.data
    }
}

impl Wrap<CXFile> for Option<File<'_>> {
    fn wrap(raw: CXFile) -> Self {
        (!raw.is_null()).then_some(File { raw, unit: PhantomData })
    }
}

/// A byte in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place<'u> {
    pub file: File<'u>,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub struct SourceLocation<'u> {
    pub(super) raw: CXSourceLocation,
    unit: PhantomData<&'u Unit>,
}

type Decompose = unsafe fn(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);

impl<'u> SourceLocation<'u> {
    getters! {
        fn system_header() -> c_int = clang_Location_isInSystemHeader;
    }

    pub fn is_in_system_header(self) -> bool {
        self.system_header() != 0
    }

    /// Where it is written, or for a token of a macro's body, where that macro is used.
    pub fn place(self) -> Option<Place<'u>> {
        self.decompose(clang_getFileLocation)
    }

    /// Where the outermost macro around it is used, also for a token of an argument.
    pub fn expansion(self) -> Option<Place<'u>> {
        self.decompose(clang_getExpansionLocation)
    }

    /// Where its characters are, also inside a macro's body. `None` for a pasted token.
    pub fn spelling(self) -> Option<Place<'u>> {
        self.decompose(clang_getSpellingLocation)
    }

    fn decompose(self, function: Decompose) -> Option<Place<'u>> {
        let (mut file, mut offset) = (null_mut(), 0);
        // SAFETY: the location's unit is alive, and libclang skips the outputs that are null.
        unsafe { function(self.raw, &mut file, null_mut(), null_mut(), &mut offset) };
        Some(Place { file: Option::<File>::wrap(file)?, offset })
    }
}

impl Wrap<CXSourceLocation> for SourceLocation<'_> {
    fn wrap(raw: CXSourceLocation) -> Self {
        Self { raw, unit: PhantomData }
    }
}

/// Equal locations are the same token, even inside one macro expansion.
impl PartialEq for SourceLocation<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw.int_data == other.raw.int_data
    }
}

#[derive(Clone, Copy)]
pub struct SourceRange<'u> {
    pub(super) raw: CXSourceRange,
    unit: PhantomData<&'u Unit>,
}

impl<'u> SourceRange<'u> {
    getters! {
        pub fn start() -> SourceLocation<'u> = clang_getRangeStart;
        pub fn end() -> SourceLocation<'u> = clang_getRangeEnd;
    }

    /// The range between the [`SourceLocation::place`]s of its ends, if they are in order in one file.
    pub fn place(self) -> Option<(File<'u>, Span)> {
        let (start, end) = (self.start().place()?, self.end().place()?);
        (start.file == end.file && start.offset <= end.offset)
            .then_some((start.file, Span::new(start.offset, end.offset)))
    }
}

impl Wrap<CXSourceRange> for SourceRange<'_> {
    fn wrap(raw: CXSourceRange) -> Self {
        Self { raw, unit: PhantomData }
    }
}
