//! The syntax tree, for viewers.

use crate::features::ParsedFile;
use crate::protocol::reading::{AstNode, AstQuery};
use crate::protocol::text::Span;

pub fn query(_file: &ParsedFile, _at: Span, _query: &AstQuery) -> Option<AstNode> {
    None
}
