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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}
