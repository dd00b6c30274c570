//! The nested ranges around a place.

use crate::features::ParsedFile;
use crate::protocol::reading::SelectionQuery;
use crate::protocol::text::Span;

pub fn query(_file: &ParsedFile, _at: Span, _query: &SelectionQuery) -> Vec<Span> {
    Vec::new()
}
