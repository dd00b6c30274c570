//! Asking Clang about an edit before it is sent.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::ParseInput;
use super::names::Symbol;
use crate::text::Edit;

/// Parses a unit as it is and as the edits would leave it, and compares the two.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct EditCheckJob {
    /// Its base is used only if no edit is of what that holds.
    pub input: ParseInput,
    pub changes: Arc<[FileChange]>,
    pub kind: ChangeKind,
}

/// The edits of one file, in the offsets of its overlay, or else of the file on disk.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    /// Sorted, and apart from each other.
    pub edits: Vec<Edit>,
}

/// Says what a change must keep. None may add an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ChangeKind {
    /// Every reference leads where it led, also in the templates of libraries.
    Rename,
    /// Every name that stays or moves means what it meant.
    Refactoring,
    /// The same, but where it mends an error, Clang may go on to find others in that file.
    Fix,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    /// What would go wrong and where, for the user to read.
    Failed(String),
}

/// Asks what some words mean in one unit: in each instantiation of a template and each expansion of a macro.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct MeaningsJob {
    pub input: ParseInput,
    /// What each of the words spells.
    pub name: String,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Word {
    pub path: PathBuf,
    pub offset: u32,
    /// If a conditional skips it or a macro drops it, the unit is parsed again with that undone.
    pub may_be_uncompiled: bool,
}

/// What each word was seen to mean, in the order in which they were asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Meanings(pub Vec<Vec<Meaning>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meaning {
    pub symbol: Symbol,
    /// The file of its first declaration.
    pub declared_in: PathBuf,
    /// Whether that declaration defines it.
    pub is_first_defined: bool,
}
