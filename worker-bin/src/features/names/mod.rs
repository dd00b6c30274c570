//! Every name in a file, and what it means.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::clang::{File, Unit};
use crate::features::ParsedFile;
use crate::protocol::names::{Occurrence, Symbol, SymbolId, Token};

#[derive(Default)]
pub struct Names {
    pub occurrences: Vec<Occurrence>,
    pub tokens: Vec<Token>,
    /// The symbols of the occurrences, but for local ones. Empty for a focused parse.
    pub symbols: Vec<Symbol>,
    /// For each of `symbols`, the other files that declare it: those of its definition, of the declaration
    /// that was referred to, and of its first one. A symbol that this file declares lists this file too.
    pub declaring_files: FxHashMap<SymbolId, Vec<PathBuf>>,
}

pub fn collect(_file: &ParsedFile) -> Names {
    Names::default()
}

/// What the project's index keeps of one file.
pub struct FileNames<'u> {
    pub file: File<'u>,
    /// Sorted, and without those of local symbols.
    pub occurrences: Vec<Occurrence>,
    /// Each symbol of a resolved occurrence, once.
    pub symbols: Vec<Symbol>,
}

/// The names in each file that the unit parsed itself and `accept` takes. `accept` is asked once per file.
/// `None` if `should_stop` said so.
pub fn of_unit<'u>(
    _unit: &'u Unit,
    _accept: &mut dyn FnMut(File<'u>) -> bool,
    _should_stop: &dyn Fn() -> bool,
) -> Option<Vec<FileNames<'u>>> {
    Some(Vec::new())
}
