//! Facts about the name at a place.

pub mod comments;
pub mod expansion;
pub mod types;

use crate::features::ParsedFile;
use crate::protocol::reading::{Hover, HoverQuery};
use crate::protocol::text::Span;

pub fn query(_file: &ParsedFile, _at: Span, _query: &HoverQuery) -> Option<Hover> {
    None
}
