//! Reads from a parse the facts that later parses are reduced with.

mod bodies;
mod lookups;
pub mod macros;
mod statements;
#[cfg(test)]
mod tests;

use self::macros::MacroUses;
use super::ParsedFile;
use super::hover::expansion;
use crate::clang::{Cursor, Kind, SourceRange, Visit};
use crate::protocol::diagnostic::Diagnostic;
use crate::protocol::structure::{Focus, Part, Refuted, Structure};
use crate::reduce::check::Outcome;
use crate::text::Span;

/// Of the whole file, or of the one function that the parse is focused on.
pub fn collect(file: &ParsedFile, diagnostics: &[Diagnostic]) -> Structure {
    if file.input.includer.is_some() {
        return Structure::default();
    }
    let focused_body = file.input.focus.as_ref().filter(|focus| focus.part != Part::Declarations);
    let region = focused_body.map_or(Span::new(0, u32::MAX), |focus| focus.region);
    let mut errors: Vec<_> =
        diagnostics.iter().filter(|it| it.is_hard_error()).flat_map(Diagnostic::places).collect();
    errors.sort_unstable();
    let (declarations, preprocessed): (Vec<_>, Vec<_>) =
        file.unit.cursor().children().into_iter().partition(|cursor| cursor.is_declaration());
    let macros = MacroUses::of(file, &preprocessed, region);
    let mut finder = Finder { file, region, errors, macros, found: Structure::default() };
    finder.members(declarations, Surroundings { start: None, open_scopes: 0 });

    let mut found = finder.found;
    found.bodies.sort_by_key(|body| body.span);
    found.bodies.dedup_by_key(|body| body.span);
    found.statements.sort_by_key(|statement| statement.span.start);
    found.statements.dedup();
    found.lookups.sort_by_key(|lookup| lookup.span.start);
    found
}

/// Checks a focused parse. Gives its structure, and those of its diagnostics that are not caused by what it omitted.
pub fn confirm(
    file: &ParsedFile,
    focus: &Focus,
    found: Vec<Diagnostic>,
) -> Result<(Structure, Vec<Diagnostic>), Refuted> {
    let structure = collect(file, &found);
    let expansions = &|span| expansion::all_in(file, span);
    let diagnostics =
        Outcome { text: file.text(), focus, structure: &structure, expansions }.confirm(found)?;
    Ok((structure, diagnostics))
}

struct Finder<'u> {
    file: &'u ParsedFile,
    region: Span,
    /// The sorted offsets of errors and their notes.
    errors: Vec<u32>,
    macros: MacroUses,
    found: Structure,
}

/// The namespace or linkage block that is being walked.
#[derive(Clone, Copy)]
struct Surroundings {
    /// `None` if it does not start in this file.
    start: Option<u32>,
    open_scopes: u32,
}

/// A declaration at namespace level.
#[derive(Clone, Copy)]
struct Member<'a, 'u> {
    span: Span,
    /// The declarations before it in its namespace.
    earlier: &'a [Cursor<'u>],
    around: Surroundings,
}

impl<'u> Finder<'u> {
    /// The text that a range comes from. A macro's use counts whole.
    fn written(&self, range: SourceRange<'u>) -> Option<Span> {
        let (start, end) = (self.written_start(range)?, self.written_end(range)?);
        (start <= end).then_some(Span::new(start, end))
    }

    fn written_start(&self, range: SourceRange<'u>) -> Option<u32> {
        range.start().expansion().filter(|place| self.file.is_own(place.file)).map(|place| place.offset)
    }

    fn written_end(&self, range: SourceRange<'u>) -> Option<u32> {
        let end = range.end().expansion().filter(|place| self.file.is_own(place.file))?;
        Some(self.macros.starting_at(end.offset).map_or(end.offset, |used| used.end))
    }

    fn members(&mut self, mut members: Vec<Cursor<'u>>, around: Surroundings) {
        // A template's instantiation may be listed where it was needed, among the declarations of one macro.
        members.sort_by_cached_key(|member| self.written_start(member.extent()));
        for (index, &cursor) in members.iter().enumerate() {
            match cursor.kind() {
                Kind::Namespace | Kind::LinkageSpec | Kind::UnexposedDecl => self.scope(cursor, around),
                Kind::UsingDirective | Kind::NamespaceAlias => _ = self.note_lookup(cursor, None),
                _ => {
                    let span = self.written(cursor.extent()).filter(|span| span.overlaps(self.region));
                    let member = span.map(|span| Member { span, earlier: &members[..index], around });
                    member.into_iter().for_each(|member| self.declaration(cursor, member));
                }
            }
        }
    }

    /// A header may open or close it, and it may be left open.
    fn scope(&mut self, scope: Cursor<'u>, around: Surroundings) {
        let (start, end) = (self.written_start(scope.extent()), self.written_end(scope.extent()));
        let is_left_open = scope.extent().end().expansion().is_none();
        let start = start.or_else(|| self.file.offset(scope.location()).filter(|_| is_left_open));
        let span = Span::new(start.unwrap_or(0), end.unwrap_or(u32::MAX));
        if start.or(end).is_none() || !span.overlaps(self.region) {
            return;
        }
        if scope.kind() == Kind::Namespace {
            self.note_inside(scope, span);
        }
        let members: Vec<_> = scope.children().into_iter().filter(|it| it.is_declaration()).collect();
        // `namespace a::b {` and `extern "C" void f() {}` share their brace with their one member. Where a
        // macro hides the braces, one too many does no harm.
        let shares_brace = span.of(self.file.text()).ends_with(['}', ';'])
            && members.last().is_some_and(|last| last.extent().end() == scope.extent().end());
        self.members(
            members,
            Surroundings { start, open_scopes: around.open_scopes + u32::from(!shares_brace) },
        );
    }

    fn declaration(&mut self, declaration: Cursor<'u>, member: Member<'_, 'u>) {
        if declaration.semantic_parent() != declaration.lexical_parent() {
            declaration.semantic_parent().into_iter().for_each(|home| self.note_inside(home, member.span));
        }
        if self.file.is_cxx() {
            self.note_local_lookups(declaration, member.span);
        }
        if !declaration.kind().is_record() {
            return self.function(declaration, member);
        }
        declaration.walk(|cursor, _| match cursor.kind() {
            kind if kind.is_record() || kind == Kind::FriendDecl => Visit::Enter,
            _ => {
                self.function(cursor, member);
                Visit::Skip
            }
        });
    }

    fn function(&mut self, function: Cursor<'u>, member: Member<'_, 'u>) {
        if let Some((body, block)) = self.body(function, member) {
            self.found.bodies.push(body);
            self.block(block);
        }
    }
}
