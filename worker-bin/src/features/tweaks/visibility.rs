//! Which declarations are known at an earlier place, which may be in a header.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::clang::{Cursor, Kind, Place};
use crate::features::includes;
use crate::parse::ParsedFile;

pub struct Visibility<'u> {
    file: &'u ParsedFile,
    path: PathBuf,
    end: u32,
    /// What the place's file includes, however indirectly. `None` for all that the parse read.
    headers: Option<FxHashSet<&'u Path>>,
}

/// The declaration itself, or the outermost class that it is written in.
pub fn outermost(declaration: Cursor<'_>) -> Cursor<'_> {
    let parents =
        std::iter::successors(Some(declaration), |it| it.lexical_parent().filter(|it| it.kind().is_record()));
    parents.last().unwrap_or(declaration)
}

impl<'u> Visibility<'u> {
    /// What a declaration put in place of `declaration` can name.
    pub fn of_declaration(file: &'u ParsedFile, declaration: Cursor<'u>) -> Option<Self> {
        Self::new(file, declaration.extent().start().expansion()?)
    }

    /// What a body given to `function` can name, which in a class includes the later members.
    pub fn of_body(file: &'u ParsedFile, function: Cursor<'u>) -> Option<Self> {
        Self::new(file, outermost(function).extent().end().expansion()?)
    }

    fn new(file: &'u ParsedFile, place: Place<'u>) -> Option<Self> {
        let path = path_of(file, place);
        let header_facts = file.header_facts().filter(|_| !file.is_own(place.file));
        let headers = header_facts.and_then(|header_facts| includes::reached_from(header_facts, &path));
        Some(Self { file, path, end: place.offset, headers })
    }

    /// Whether this very declaration comes before the place.
    pub fn knows_exactly(&self, declaration: Cursor<'u>) -> bool {
        let Some(place) = declaration.location().expansion() else { return true };
        let path = path_of(self.file, place);
        if path == self.path {
            return place.offset < self.end;
        }
        if self.file.is_own(place.file) {
            return false;
        }
        self.headers.as_ref().is_none_or(|headers| headers.contains(path.as_path()))
    }

    pub fn knows(&self, declaration: Cursor<'u>) -> bool {
        // Only the first block of a namespace can be asked for, and what is named in it is checked anyway.
        declaration.kind() == Kind::Namespace
            || [Some(declaration), Some(declaration.canonical()), declaration.definition()]
                .into_iter()
                .flatten()
                .any(|it| self.knows_exactly(it))
    }

    /// Whether a class is as complete there as it is here.
    pub fn knows_complete(&self, class: Cursor<'u>) -> bool {
        class.definition().map_or_else(|| self.knows(class), |definition| self.knows_exactly(definition))
    }
}

pub fn path_of(file: &ParsedFile, place: Place<'_>) -> PathBuf {
    if file.is_own(place.file) { file.path().to_owned() } else { file.unit.path(place.file) }
}
