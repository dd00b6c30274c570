//! What a diagnostic concerns, which decides whether a parse of part of a file can speak for it.

use cofferd_worker::protocol::diagnostic::{Diagnostic, Tag};
use cofferd_worker::protocol::text::{Location, Span};
use cofferd_worker::syntax::lexer::Lexer;
use rustc_hash::FxHashMap;

/// Where a diagnostic and its notes are in the file.
pub fn places(diagnostic: &Diagnostic) -> impl Iterator<Item = u32> {
    let here = diagnostic.notes.iter().filter_map(|note| match note.location {
        Some(Location::Here(span)) => Some(span),
        _ => None,
    });
    here.chain([diagnostic.span]).map(|span| span.start)
}

pub fn has_code(diagnostic: &Diagnostic, prefix: &str) -> bool {
    diagnostic.code.as_ref().is_some_and(|code| code.starts_with(prefix))
}

/// Whether a warning comes from following all of a function's statements.
pub fn is_about_flow(diagnostic: &Diagnostic) -> bool {
    let topics = [
        "uninitialized",
        "switch",
        "loop",
        "recursion",
        "thread-safety",
        "unreachable",
        "return",
        "fallthrough",
        "consumed",
    ];
    has_code(diagnostic, "-W")
        && diagnostic.code.iter().any(|code| topics.iter().any(|topic| code.contains(topic)))
}

pub fn is_about_use(diagnostic: &Diagnostic) -> bool {
    diagnostic.tag == Some(Tag::Unnecessary)
        || has_code(diagnostic, "-Wunused")
        || has_code(diagnostic, "-Wunneeded")
}

pub fn word_counts(region: Span, text: &str) -> FxHashMap<&str, usize> {
    let mut counts = FxHashMap::default();
    Lexer::within(text.as_bytes(), region)
        .for_each(|token| *counts.entry(token.span.of(text)).or_default() += 1);
    counts
}

pub fn may_be_misspelling(diagnostic: &Diagnostic) -> bool {
    let message = diagnostic.message.to_ascii_lowercase();
    ["undeclared", "unknown", " named ", "does not "].iter().any(|words| message.contains(words))
}
