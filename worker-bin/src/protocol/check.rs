//! Checking a file as its compiler would.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::CompileCommand;

/// Parses a file on disk whole, with nothing precompiled and no body skipped.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct CheckJob {
    pub path: PathBuf,
    pub command: Arc<CompileCommand>,
    /// The files that the modules which it imports were built from.
    pub module_inputs: Vec<PathBuf>,
    /// Whether it is compiled too, even if nothing in it is known to need that.
    pub generates_code: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub messages: Vec<Message>,
}

/// A diagnostic in any file of the unit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub file: PathBuf,
    /// From one, as is the column, which counts bytes.
    pub line: u32,
    pub column: u32,
    pub level: Level,
    pub text: String,
    pub flag: Option<String>,
    pub notes: Vec<Message>,
}

impl Message {
    /// An error that has no place in the file.
    pub fn error_about(file: PathBuf, text: String) -> Self {
        Self { file, line: 1, column: 1, level: Level::Error, text, flag: None, notes: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}
