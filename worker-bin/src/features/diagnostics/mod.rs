//! Clang's diagnostics, as an editor shows them.

mod codes;
mod fixes;
#[cfg(test)]
mod tests;

use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::fixes::title as fix_title;
use crate::clang::diagnostics::Report;
use crate::clang::{File, Place, SourceRange};
use crate::parse::ParsedFile;
use crate::protocol::diagnostic::{Diagnostic, Note, Severity, Source};
use crate::syntax::keywords::is_shared_keyword;
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::text::{Location, Span};

/// Warnings that are true only of a whole translation unit, which a header or a preamble is not.
const WHOLE_UNIT_WARNINGS: [&str; 13] = [
    "-Wempty-translation-unit",
    "-Winclude-next-outside-header",
    "-Wpragma-once-outside-header",
    "-Wpragma-system-header-outside-header",
    "-Wundefined-inline",
    "-Wundefined-internal",
    "-Wunneeded-internal-declaration",
    "-Wunneeded-member-function",
    "-Wunused-const-variable",
    "-Wunused-function",
    "-Wunused-macros",
    "-Wunused-member-function",
    "-Wunused-template",
];

/// Everything that the parse found in the file or because of it, also outside the region.
pub fn collect(file: &ParsedFile) -> Vec<Diagnostic> {
    let mut found = in_reported_order(file);
    found.sort_by_key(|diagnostic| diagnostic.span.start);
    found
}

/// The same in Clang's order, in which one may follow only from those before it.
pub fn in_reported_order(file: &ParsedFile) -> Vec<Diagnostic> {
    let mut collector = Collector { file, included_at: FxHashMap::default(), anchors: FxHashSet::default() };
    let mut found: Vec<_> = file.unit.reports().filter_map(|report| collector.convert(report)).collect();
    // A template repeats its warnings in each instantiation.
    let mut seen = FxHashSet::default();
    found.retain(|diagnostic| seen.insert((diagnostic.span, diagnostic.message.clone())));
    found
}

struct Collector<'u> {
    file: &'u ParsedFile,
    /// The `#include` that led to each header. Clang gives it only with the first of a run of diagnostics.
    included_at: FxHashMap<File<'u>, Span>,
    /// The places that already show an error from a header. One is enough for each.
    anchors: FxHashSet<Span>,
}

impl<'u> Collector<'u> {
    fn convert(&mut self, report: Report<'u>) -> Option<Diagnostic> {
        let mut diagnostic =
            Diagnostic::new(Span::at(0), report.severity()?, Source::Clang, report.message());
        let flag = report.flag();
        if flag.as_deref().is_some_and(|flag| WHOLE_UNIT_WARNINGS.contains(&flag)) && self.is_partial_unit() {
            return None;
        }
        diagnostic.tag = flag.as_deref().and_then(codes::tag);
        diagnostic.category = Some(report.category()).filter(|category| !category.is_empty());
        diagnostic.code = flag.or_else(|| codes::of_error(&diagnostic.message).map(String::from));
        match report.location().place() {
            Some(place) if self.file.is_own(place.file) => {
                diagnostic.span = self.span_of(report, place);
                diagnostic.may_be_misspelt = diagnostic.severity == Severity::Error
                    && !self.file.corrects_spelling
                    && is_name(token_at(self.file.text().as_bytes(), place.offset).of(self.file.text()));
                diagnostic.fixes.extend(fixes::of_diagnostic(self.file, report));
                for note in written_notes(report) {
                    match fixes::of_note(self.file, note) {
                        Some(fix) => diagnostic.fixes.push(fix),
                        None => diagnostic.notes.push(self.note(note)),
                    }
                }
                Some(diagnostic)
            }
            Some(place) => self.relocate(diagnostic, report, place),
            None => self.about_command(diagnostic),
        }
    }

    fn is_partial_unit(&self) -> bool {
        let input = &self.file.input;
        let is_preamble = self.file.file().is_some_and(|own| self.file.unit.path(own) != input.path);
        input.command.is_header || input.includer.is_some() || is_preamble
    }

    /// The driver's complaints about flags, which have no category, say nothing about the user's code.
    /// The rest, such as a missing forced include, show at the start of the file.
    fn about_command(&self, diagnostic: Diagnostic) -> Option<Diagnostic> {
        static LOGGED: Mutex<Vec<String>> = Mutex::new(Vec::new());
        if diagnostic.severity == Severity::Error && diagnostic.category.is_some() {
            // A preamble has reported it already.
            return self.file.preamble.is_none().then_some(diagnostic);
        }
        let mut logged = LOGGED.lock().ok()?;
        if !logged.contains(&diagnostic.message) {
            log::warn!("In the compile command of {}: {}", self.file.path().display(), diagnostic.message);
            logged.push(diagnostic.message);
        }
        None
    }

    /// Moves a header's diagnostic to the place in this file that led to it.
    fn relocate(
        &mut self,
        mut diagnostic: Diagnostic,
        report: Report<'u>,
        place: Place<'u>,
    ) -> Option<Diagnostic> {
        let include = self.include_of(report, place.file);
        let own_notes = || written_notes(report).filter_map(|note| Some((note, self.own_span(note)?)));
        let request = own_notes().find(|(note, _)| is_instantiation(&note.message())).map(|(_, span)| span);
        let has_includer = self.file.input.includer.is_some();
        if self.is_hard_error(&diagnostic) {
            let is_forced = !has_includer && self.file.preamble.is_none();
            let (span, prefix) = match request {
                Some(span) => (span, "in template"),
                None => (include.or(is_forced.then_some(Span::at(0)))?, "in included file"),
            };
            self.anchors.insert(span).then_some(())?;
            (diagnostic.span, diagnostic.message) = (span, format!("{prefix}: {}", diagnostic.message));
        } else {
            // An includer's own warnings may well mention this file's declarations.
            let mention = own_notes().map(|(_, span)| span).find(|_| !has_includer || include.is_some());
            diagnostic.span = request.or(mention)?;
        }
        let what = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        let origin = Note {
            location: Some(self.location_of(report, place)),
            message: format!("{what} occurred here"),
        };
        diagnostic.notes =
            std::iter::once(origin).chain(written_notes(report).map(|note| self.note(note))).collect();
        diagnostic.is_relocated = true;
        diagnostic.tag = None;
        Some(diagnostic)
    }

    /// Whether it would be an error without `-Werror` too.
    fn is_hard_error(&self, diagnostic: &Diagnostic) -> bool {
        let promotes = |warning: &str| {
            let named = |flag: &str| flag.strip_prefix("-Werror=") == Some(warning);
            self.file.input.command.flags.iter().any(|flag| flag == "-Werror" || named(flag))
        };
        let warning = diagnostic.code.as_deref().and_then(|code| code.strip_prefix("-W"));
        diagnostic.severity == Severity::Error && !warning.is_some_and(promotes)
    }

    fn include_of(&mut self, report: Report<'u>, header: File<'u>) -> Option<Span> {
        let includes = report.notes().filter(|note| note.message().starts_with(INCLUDED_FROM));
        if let Some(span) = includes.filter_map(|note| self.own_span(note)).last() {
            self.included_at.insert(header, span);
        }
        self.included_at.get(&header).copied()
    }

    fn own_span(&self, report: Report<'u>) -> Option<Span> {
        let place = report.location().place().filter(|place| self.file.is_own(place.file))?;
        Some(self.span_of(report, place))
    }

    fn note(&self, note: Report<'u>) -> Note {
        let location = note.location().place().map(|place| self.location_of(note, place));
        Note { location, message: note.message() }
    }

    fn location_of(&self, report: Report<'u>, place: Place<'u>) -> Location {
        self.file.location(place.file, self.span_of(report, place))
    }

    /// The first of its ranges that holds its location, else the token there.
    fn span_of(&self, report: Report<'u>, place: Place<'u>) -> Span {
        let text = self.file.contents(place.file);
        let holds_place = |range: SourceRange<'u>| {
            range.place().filter(|&(file, span)| file == place.file && span.contains(place.offset))
        };
        let mut ranges = report.ranges().chain(report.replacements().map(|(range, _)| range));
        let span =
            ranges.find_map(holds_place).map_or_else(|| token_at(text, place.offset), |(_, span)| span);
        Span::new(span.start.min(text.len() as u32), span.end.min(text.len() as u32))
    }
}

const INCLUDED_FROM: &str = "in file included from ";

/// The notes of a diagnostic, less the backtraces that libclang adds.
fn written_notes(report: Report<'_>) -> impl Iterator<Item = Report<'_>> {
    report.notes().filter(|note| {
        let message = note.message();
        let is_backtrace = [INCLUDED_FROM, "expanded from ", "in module '", "while building module '"]
            .iter()
            .any(|start| message.starts_with(start));
        !is_backtrace && !message.contains("-fmacro-backtrace-limit")
    })
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !is_shared_keyword(token.as_bytes())
}

fn is_instantiation(note: &str) -> bool {
    note.ends_with("requested here") || note.ends_with("required here")
}

/// The token at or after `offset`. A header's name in angle brackets counts as one.
pub fn token_at(text: &[u8], offset: u32) -> Span {
    let (before, after) = text.split_at((offset as usize).min(text.len()));
    if after.starts_with(b"<")
        && before.trim_ascii_end().ends_with(b"include")
        && let Some(closer) = memchr::memchr2(b'>', b'\n', after)
    {
        return Span::new(offset, offset + closer as u32 + u32::from(after[closer] == b'>'));
    }
    let token = Lexer::within(text, Span::new(offset, text.len() as u32)).next();
    let is_code = |kind| !matches!(kind, TokenKind::Comment | TokenKind::Directive);
    token.filter(|token| is_code(token.kind)).map_or(Span::at(offset), |token| token.span)
}
