//! Whether a symbol can take a new name.

use crate::features::ParsedFile;
use crate::protocol::names::{RenameFacts, RenameQuery};
use crate::protocol::text::Span;

pub fn query(_file: &ParsedFile, _at: Span, _query: &RenameQuery) -> RenameFacts {
    RenameFacts
}
