//! A parsed file as features see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::clang::{Cursor, File, Kind, Place, SourceLocation, SourceRange, Unit, Visit};
use crate::parse::preamble::Record;
use crate::protocol::changes::HeaderFacts;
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
    pub fn header_facts(&self) -> Option<&HeaderFacts> {
        self.preamble.as_ref()?.header_facts.as_ref()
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
        self.unit.cursor().walk(|cursor, _| self.collect_top_level(cursor, &mut found));
        found
    }

    /// Those of [`Self::top_level`] that may touch `span`. Only the first call takes long in a long file.
    pub fn top_level_near(&self, span: Span) -> Vec<Cursor<'_>> {
        let mut found = Vec::new();
        self.walk_near(span, |cursor, _| self.collect_top_level(cursor, &mut found));
        found
    }

    /// Walks the unit, but for the top-level cursors that are certainly away from `span` of this file.
    pub fn walk_near<'u>(&'u self, span: Span, visit: impl FnMut(Cursor<'u>, Cursor<'u>) -> Visit) {
        self.unit.walk_near(span, |cursor| self.reach(cursor), visit);
    }

    /// The part of this file for which a top-level cursor can matter.
    fn reach(&self, cursor: Cursor<'_>) -> Option<Span> {
        const EVERYWHERE: Span = Span { start: 0, end: u32::MAX };
        let own_offset = |location: SourceLocation| {
            location.expansion().filter(|place| self.is_own(place.file)).map(|place| place.offset)
        };
        let (extent, name) = (cursor.extent(), own_offset(cursor.location()));
        match cursor.kind() {
            Kind::MacroDefinition | Kind::MacroExpansion => {
                name.map(|name| Span::at(name).join(self.span(extent).unwrap_or(EVERYWHERE)))
            }
            // An instantiation tells what the names in its template mean, and another file's code may include this one.
            Kind::InclusionDirective => Some(EVERYWHERE),
            _ if name.is_none() || cursor.template().is_some() => Some(EVERYWHERE),
            _ => {
                // An extent that ends in a macro's argument may hold later arguments too.
                let end = own_offset(extent.end()).filter(|&end| self.offset(extent.end()) == Some(end));
                let start = own_offset(extent.start()).unwrap_or(0);
                Some(Span::at(start).join(Span::at(end.unwrap_or(u32::MAX))).join(Span::at(name?)))
            }
        }
    }

    fn collect_top_level<'u>(&'u self, cursor: Cursor<'u>, found: &mut Vec<Cursor<'u>>) -> Visit {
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
    }

    /// False only for a cursor that is certainly outside the region, which a walk can skip.
    pub fn overlaps_region(&self, cursor: Cursor<'_>) -> bool {
        self.span(cursor.extent())
            .is_none_or(|span| span.start < self.region.end && self.region.start <= span.end)
    }
}
