//! A parsed file as features see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::clang::{Cursor, File, Kind, Place, SourceLocation, SourceRange, Unit, Visit};
use crate::parse::preamble::Record;
use crate::protocol::changes::IncludeSurvey;
use crate::protocol::input::ParseInput;
use crate::text::{Location, Span};

/// A unit and the file in it that results are about.
///
/// Clang may have seen that file in two parts, a precompiled preamble under another name and the rest, or as a
/// header of some other unit. The methods here hide that: use them rather than asking Clang for its main file.
pub struct ParsedFile {
    pub unit: Unit,
    pub input: ParseInput,
    /// The preamble that it was parsed over.
    pub preamble: Option<Arc<Record>>,
    /// The part of the file that this parse speaks for: the focused body, the preamble, or all after the preamble.
    pub region: Span,
    /// Whether Clang looked for a similar name wherever it found none.
    pub corrects_spelling: bool,
    /// The name under which Clang parsed the region.
    name: PathBuf,
}

impl ParsedFile {
    pub(crate) fn new(
        unit: Unit,
        input: ParseInput,
        preamble: Option<Arc<Record>>,
        region: Span,
        name: PathBuf,
    ) -> Self {
        Self { unit, input, preamble, region, corrects_spelling: true, name }
    }

    pub fn path(&self) -> &Path {
        &self.input.path
    }

    /// The text as the user has it, with nothing blanked.
    pub fn text(&self) -> &str {
        &self.input.text
    }

    pub fn is_cxx(&self) -> bool {
        self.input.command.language.is_cxx()
    }

    /// What the precompiled headers declare and include.
    pub fn survey(&self) -> Option<&IncludeSurvey> {
        self.preamble.as_ref()?.survey.as_ref()
    }

    /// Clang's handle for the file, in the region.
    pub fn file(&self) -> Option<File<'_>> {
        self.unit.file(&self.name)
    }

    /// Whether `file` is this file, or its preamble.
    pub fn is_own(&self, file: File<'_>) -> bool {
        let header = self.preamble.as_ref().filter(|_| self.input.includer.is_none()).map(|it| &it.header);
        let names = [Some(&self.name), Some(&self.input.path), header];
        // Comparing as strings is much faster than by components, and these paths are all canonical.
        self.unit.with_path(file, |path| {
            names.into_iter().flatten().any(|name| name.as_os_str() == path.as_os_str())
        })
    }

    /// The offset of a location's [`SourceLocation::place`], if that is in this file.
    pub fn offset(&self, location: SourceLocation<'_>) -> Option<u32> {
        location.place().filter(|place| self.is_own(place.file)).map(|place| place.offset)
    }

    /// The span of a range, if it is in this file.
    pub fn span(&self, range: SourceRange<'_>) -> Option<Span> {
        let (file, span) = range.place()?;
        let length = self.text().len() as u32;
        self.is_own(file).then(|| Span::new(span.start.min(length), span.end.min(length)))
    }

    /// A span of any file, in the form that results carry.
    pub fn location<'u>(&'u self, file: File<'u>, span: Span) -> Location {
        if self.is_own(file) {
            Location::Here(span)
        } else {
            Location::Elsewhere(self.unit.file_range(file, span))
        }
    }

    /// The bytes of any file, and for this one the user's text.
    pub fn contents<'u>(&'u self, file: File<'u>) -> &'u [u8] {
        if self.is_own(file) { self.text().as_bytes() } else { self.unit.contents(file) }
    }

    /// The innermost cursor at an offset, also in the preamble.
    pub fn cursor_at(&self, offset: u32) -> Option<Cursor<'_>> {
        let preamble =
            self.preamble.as_ref().filter(|it| self.input.includer.is_none() && offset < it.bound());
        let file = preamble.map_or_else(|| self.file(), |preamble| self.unit.file(&preamble.header))?;
        self.unit.cursor_at(Place { file, offset })
    }

    /// The outermost cursors of this file that overlap the region, preprocessor ones first.
    pub fn top_level(&self) -> Vec<Cursor<'_>> {
        let mut found = Vec::new();
        self.unit.cursor().walk(|cursor, _| {
            let Some(place) = cursor.location().expansion() else { return Visit::Skip };
            if !self.is_own(place.file) {
                // An includer may include the file in the middle of any of its declarations.
                let is_host = self.input.includer.is_some() && !cursor.location().is_in_system_header();
                return if is_host && cursor.kind() != Kind::MacroDefinition {
                    Visit::Enter
                } else {
                    Visit::Skip
                };
            }
            if self.overlaps_region(cursor) {
                found.push(cursor);
            }
            Visit::Skip
        });
        found
    }

    /// False only for a cursor that is certainly outside the region, which a walk can skip.
    pub fn overlaps_region(&self, cursor: Cursor<'_>) -> bool {
        self.span(cursor.extent())
            .is_none_or(|span| span.start < self.region.end && self.region.start <= span.end)
    }
}
