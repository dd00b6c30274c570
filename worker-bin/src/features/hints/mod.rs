//! Inlay hints.

use crate::features::ParsedFile;
use crate::protocol::reading::Hint;

pub fn collect(_file: &ParsedFile) -> Vec<Hint> {
    Vec::new()
}
