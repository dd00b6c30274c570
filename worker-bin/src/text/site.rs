//! The place of a word that is being typed. `syntax::site` reads it from the text.

use serde::{Deserialize, Serialize};

use super::Span;

/// Where a completion is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// Where the word being typed starts.
    pub start: u32,
    pub lead: Lead,
}

/// What comes before the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lead {
    Plain,
    Case,
    Goto,
    /// This `.` or `->`.
    Member(Span),
    /// A `::`, with the plain names before it, if that is all the qualifier has.
    Qualifier(Option<Span>),
    /// The `#` of a directive.
    Hash,
    /// The start of the `#include` at this offset.
    Include(u32),
    /// The start of a directive that tests or removes macros.
    Condition,
    /// The start of a macro's definition, which Clang does not parse.
    Definition,
    /// The words of a `#pragma`, which start at this offset.
    Pragma(u32),
    /// The `/*` at this offset, which comes where an argument starts.
    ArgumentComment(u32),
}
