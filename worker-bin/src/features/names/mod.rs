//! Every name in a file, and what it means.

use crate::features::ParsedFile;
use crate::protocol::names::{Occurrence, Token};

#[derive(Default)]
pub struct Names {
    pub occurrences: Vec<Occurrence>,
    pub tokens: Vec<Token>,
}

pub fn collect(_file: &ParsedFile) -> Names {
    Names::default()
}
