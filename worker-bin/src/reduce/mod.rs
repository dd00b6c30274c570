//! Reductions: the ways in which Clang and clang-format are given less than the whole file.
//!
//! A guess may choose what to leave out. It works from the [`Structure`](crate::protocol::structure::Structure) of
//! the last parse, and keeps all code of which that says nothing. The reduced parse is then checked by what Clang
//! made of it, and only what it confirms is spliced into the file's results.

pub mod check;
pub mod completion;
pub mod diagnostics;
pub mod excerpt;
pub mod focus;
mod narrowing;
pub mod splice;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashSet;

use crate::protocol::structure::{Focus, Part};
use crate::syntax::lexer::{Lexer, blank};
use crate::text::Span;

/// Makes `text` what a focused parse reads. Every offset stays.
pub fn apply(text: &mut Vec<u8>, focus: &Focus) {
    for &span in &focus.omitted {
        omit(text, span);
    }
    if let Part::Body { end, open_scopes } = focus.part {
        text.truncate(end as usize);
        // A class's extent stops short of its semicolon, and a spare one does no harm.
        text.extend(b";\n");
        text.extend(std::iter::repeat_n(b'}', open_scopes as usize));
    }
}

/// The semicolon that is left makes a function a declaration, and a statement an empty one.
fn omit(text: &mut [u8], span: Span) {
    let is_finished = matches!(span.of_bytes(text), [.., b';' | b'}']);
    blank(text, span);
    if is_finished {
        text[span.end as usize - 1] = b';';
    }
}

/// The items of a sorted list that start in `span`.
pub fn starting_in<T>(list: &[T], span: Span, span_of: impl Fn(&T) -> Span) -> &[T] {
    let bound = |offset| list.partition_point(|item| span_of(item).start < offset);
    list.get(bound(span.start)..bound(span.end)).unwrap_or_default()
}

/// The spellings of the tokens in `span`.
fn words(text: &str, span: Span) -> FxHashSet<&str> {
    Lexer::within(text.as_bytes(), span).code().map(|token| token.span.of(text)).collect()
}

fn length(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.len() as usize).sum()
}
