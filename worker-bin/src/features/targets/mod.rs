//! What the name at a place means.

use crate::features::ParsedFile;
use crate::protocol::names::{Target, TargetsQuery};
use crate::protocol::text::Span;

pub fn query(_file: &ParsedFile, _at: Span, _query: &TargetsQuery) -> Vec<Target> {
    Vec::new()
}
