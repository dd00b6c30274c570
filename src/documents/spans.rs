//! Merges a focused parse's results into the file's, and finds the body to focus on.

use cofferd_worker::protocol::analysis::{Analysis, Body};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Source, Tag};
use cofferd_worker::protocol::input::Focus;
use cofferd_worker::protocol::text::{Location, Span};
use cofferd_worker::syntax::focus::is_self_contained;
use cofferd_worker::syntax::lexer::Lexer;

/// The body that has `span` between its braces.
pub fn body_around(bodies: &[Body], span: Span) -> Option<&Body> {
    let before = bodies.partition_point(|body| body.span.start < span.start);
    bodies.get(before.checked_sub(1)?).filter(|body| span.end < body.span.end)
}

/// How to parse `body` alone. `None` if what was typed in it has leaked out.
pub fn focus_on(body: &Body, bodies: &[Body], text: &str) -> Option<Focus> {
    let others =
        bodies.iter().filter(|other| other.span != body.span && other.span.end <= body.declaration.end);
    is_self_contained(text.as_bytes(), body.span).then(|| Focus {
        body: body.span,
        omitted: others.map(|other| other.omissible).collect(),
        end: body.declaration.end,
        open_scopes: body.open_scopes,
    })
}

/// Replaces the lists' items in `body` with a focused parse's.
pub fn splice(analysis: &mut Analysis, focused: Analysis, body: Span) {
    fn replace<T>(list: &mut Vec<T>, new: Vec<T>, body: Span, start: impl Fn(&T) -> u32) {
        let from = list.partition_point(|item| start(item) <= body.start);
        let to = list.partition_point(|item| start(item) < body.end).max(from);
        list.splice(
            from..to,
            new.into_iter().filter(|item| body.start < start(item) && start(item) < body.end),
        );
    }
    replace(&mut analysis.tokens, focused.tokens, body, |token| token.span.start);
    replace(&mut analysis.occurrences, focused.occurrences, body, |occurrence| occurrence.span.start);
    replace(&mut analysis.hints, focused.hints, body, |hint| hint.span.start);
}

/// Replaces the diagnostics that belong to `body` with a focused parse's, keeping only those that are surely true.
///
/// Returns whether any was held back, so that the full parse should not wait.
pub fn splice_diagnostics(
    known: &mut Vec<Diagnostic>,
    focused: Vec<Diagnostic>,
    body: Span,
    text: &str,
) -> bool {
    let is_inside = |diagnostic: &Diagnostic| body.contains(diagnostic.span.start);
    let belongs = |diagnostic: &Diagnostic| {
        let mut notes = diagnostic.notes.iter().filter_map(|note| note.location.as_ref());
        is_inside(diagnostic)
            || notes.any(|note| matches!(note, Location::Here(span) if body.contains(span.start)))
    };
    let former: Vec<_> = known.extract_if(.., |diagnostic| belongs(diagnostic)).collect();
    known.retain(|diagnostic| !may_be_cured(diagnostic, body, text));

    // What a template or a later definition has to say depends on text that the focused parse left out.
    let is_certain = |diagnostic: &Diagnostic| {
        is_inside(diagnostic) && !diagnostic.is_relocated
            || former.iter().any(|old| (old.span, &old.message) == (diagnostic.span, &diagnostic.message))
    };
    let (certain, doubtful): (Vec<_>, Vec<_>) = focused.into_iter().filter(belongs).partition(is_certain);
    known.extend(certain);
    known.sort_by_key(|diagnostic| diagnostic.span.start);
    doubtful
        .iter()
        .any(|diagnostic| !diagnostic.code.as_ref().is_some_and(|code| code.starts_with("-Wundefined-")))
}

/// Whether a diagnostic calls something unused that the body now names.
fn may_be_cured(diagnostic: &Diagnostic, body: Span, text: &str) -> bool {
    let is_about_use = diagnostic.tag == Some(Tag::Unnecessary)
        || diagnostic
            .code
            .as_ref()
            .is_some_and(|code| code.starts_with("-Wunused") || code.starts_with("-Wunneeded"));
    let name = diagnostic.message.split('\'').nth(1).unwrap_or_else(|| diagnostic.span.of(text));
    diagnostic.source == Source::Clang
        && is_about_use
        && body.of(text).contains(name)
        && Lexer::within(text.as_bytes(), body).any(|token| token.span.of(text) == name)
}
