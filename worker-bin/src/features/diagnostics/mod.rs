//! Clang's diagnostics, as an editor shows them.

use crate::features::ParsedFile;
use crate::protocol::diagnostic::Diagnostic;

pub fn collect(_file: &ParsedFile) -> Vec<Diagnostic> {
    Vec::new()
}
