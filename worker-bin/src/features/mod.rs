//! The features: a parsed file goes in, and plain data in byte offsets comes out.

pub mod ast;
pub mod checker;
pub mod completion;
pub mod dependent;
pub mod diagnostics;
pub mod hints;
pub mod hover;
pub mod includes;
pub mod names;
pub mod outline;
pub mod preprocessor;
pub mod rename;
pub mod selection;
pub mod structure;
pub mod targets;
pub mod tweaks;
mod types;

use crate::parse::ParsedFile;
use crate::protocol::query::{Answer, Query};
use crate::text::Span;

/// Hands a query about the place `at` to its feature.
pub fn answer(file: &ParsedFile, at: Span, query: &Query) -> Answer {
    match query {
        Query::Hover(query) => Answer::Hover(hover::query(file, at, query).into()),
        Query::Targets(query) => Answer::Targets(targets::query(file, at, query).into()),
        Query::Jumps(_) => {
            Answer::Jumps(targets::related_keywords(file, at.start).unwrap_or_default().into())
        }
        Query::Tweaks(query) => Answer::Tweaks(tweaks::offer(file, at, query).into()),
        Query::Callee(query) => {
            Answer::Callee(completion::callee::query(file, at, query).unwrap_or_default().into())
        }
        Query::Selection(query) => Answer::Selection(selection::query(file, at, query).into()),
        Query::Ast(query) => Answer::Ast(ast::query(file, at, query).into()),
        Query::Rename(query) => Answer::Rename(rename::query(file, at, query).into()),
        Query::Tweak(query) => Answer::Tweak(tweaks::apply(file, at, query).into()),
    }
}
