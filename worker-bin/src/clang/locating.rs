//! Finds the cursor at a place.

use clang_sys::clang_getCursor;

use super::wrap::Wrap;
use super::{Cursor, Place, SourceLocation, Unit};

/// How many of the classes that start before a place are tried for being around it.
const CLASSES_TRIED: usize = 16;

impl Unit {
    /// The innermost cursor at a place.
    pub fn cursor_at<'u>(&'u self, place: Place<'u>) -> Option<Cursor<'u>> {
        self.cursor_at_location(self.location(place)).or_else(|| self.in_class_around(place))
    }

    pub fn cursor_at_location<'u>(&'u self, location: SourceLocation<'u>) -> Option<Cursor<'u>> {
        // SAFETY: the unit is alive, and the location is its own.
        Wrap::wrap(unsafe { clang_getCursor(self.raw, location.raw) })
    }

    /// A class template's implicit deduction guides lie where its constructors do. Between two of them libclang
    /// finds nothing, but it still finds the class at its head.
    fn in_class_around<'u>(&'u self, place: Place<'u>) -> Option<Cursor<'u>> {
        let before = self.contents(place.file).get(..place.offset as usize)?;
        let is_head = |&at: &usize| !matches!(before[..at].trim_ascii_end().last(), Some(b'<' | b',' | b'('));
        let mut heads: Vec<_> = ["class ", "struct ", "union "]
            .into_iter()
            .flat_map(|keyword| memchr::memmem::find_iter(before, keyword))
            .filter(is_head)
            .collect();
        heads.sort_unstable();
        let is_around =
            |it: Cursor<'u>| it.extent().place().is_some_and(|(_, span)| span.contains(place.offset));
        let at_head =
            |&at: &usize| self.cursor_at_location(self.location(Place { offset: at as u32, ..place }));
        let mut classes = heads.iter().rev().take(CLASSES_TRIED).filter_map(at_head);
        let class = classes.find(|&it| it.kind().is_record() && is_around(it))?;
        std::iter::successors(Some(class), |outer| outer.find_child(is_around)).last()
    }
}
