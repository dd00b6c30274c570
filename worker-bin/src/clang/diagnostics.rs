//! The diagnostics that a parse left in its unit.

use std::ffi::c_int;
use std::marker::PhantomData;

use clang_sys::*;

use super::wrap::{Wrap, getters};
use super::{SourceLocation, SourceRange, Unit};
use crate::protocol::diagnostic::Severity;

/// One of Clang's diagnostics, or one of its notes. The unit owns it.
#[derive(Clone, Copy)]
pub struct Report<'u> {
    raw: CXDiagnostic,
    unit: PhantomData<&'u Unit>,
}

impl<'u> Report<'u> {
    getters! {
        pub fn message() -> String = clang_getDiagnosticSpelling;
        pub fn category() -> String = clang_getDiagnosticCategoryText;
        pub fn location() -> SourceLocation<'u> = clang_getDiagnosticLocation;
        fn level() -> c_int = clang_getDiagnosticSeverity;
        fn range_count() -> u32 = clang_getDiagnosticNumRanges;
        fn range(index: u32) -> SourceRange<'u> = clang_getDiagnosticRange;
        fn fix_count() -> u32 = clang_getDiagnosticNumFixIts;
        fn children() -> CXDiagnosticSet = clang_getChildDiagnostics;
    }

    /// `None` if it is switched off.
    pub fn severity(self) -> Option<Severity> {
        match self.level() {
            clang_sys::CXDiagnostic_Ignored => None,
            clang_sys::CXDiagnostic_Note => Some(Severity::Information),
            clang_sys::CXDiagnostic_Warning => Some(Severity::Warning),
            _ => Some(Severity::Error),
        }
    }

    /// Whether Clang gave up on the rest of the file.
    pub(super) fn is_fatal(self) -> bool {
        self.level() == CXDiagnostic_Fatal
    }

    /// The flag that controls a warning, such as `-Wswitch`.
    pub fn flag(self) -> Option<String> {
        // SAFETY: the unit is alive, and libclang skips the output that is null.
        let flag = String::wrap(unsafe { clang_getDiagnosticOption(self.raw, std::ptr::null_mut()) });
        (!flag.is_empty()).then_some(flag)
    }

    pub fn ranges(self) -> impl Iterator<Item = SourceRange<'u>> {
        (0..self.range_count()).map(move |index| self.range(index))
    }

    /// The replacements that together fix it.
    pub fn replacements(self) -> impl Iterator<Item = (SourceRange<'u>, String)> {
        // SAFETY: the index is in range, and libclang fills in the range.
        (0..self.fix_count()).map(move |index| unsafe {
            let mut range = clang_getNullRange();
            let text = String::wrap(clang_getDiagnosticFixIt(self.raw, index, &mut range));
            (SourceRange::wrap(range), text)
        })
    }

    /// Its notes, among them the includes and macro expansions that led to it.
    pub fn notes(self) -> impl Iterator<Item = Self> {
        Self::all_in(self.children())
    }

    fn all_in(set: CXDiagnosticSet) -> impl Iterator<Item = Self> {
        // SAFETY: the set is null, which counts as empty, or belongs to the unit.
        let count = unsafe { clang_getNumDiagnosticsInSet(set) };
        (0..count).map(move |index| Self {
            // SAFETY: the index is in range.
            raw: unsafe { clang_getDiagnosticInSet(set, index) },
            unit: PhantomData,
        })
    }
}

impl Unit {
    pub fn reports(&self) -> impl Iterator<Item = Report<'_>> {
        // SAFETY: the unit is alive and owns the set. Asking for the set once also avoids
        // `clang_getDiagnostic`, which builds it again at each call if any diagnostic has a note.
        Report::all_in(unsafe { clang_getDiagnosticSetFromTU(self.raw) })
    }
}
