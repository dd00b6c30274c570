//! The declarations of a file.

use crate::features::ParsedFile;
use crate::protocol::reading::OutlineItem;

pub fn collect(_file: &ParsedFile) -> Vec<OutlineItem> {
    Vec::new()
}
