//! Precompiling a file's leading directives.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::{CompileCommand, Overlay};

/// Finds a fresh preamble in the cache, or builds one.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct PreambleJob {
    /// The folder that holds precompiled headers.
    pub cache: PathBuf,
    pub path: PathBuf,
    /// The file's text up to its preamble bound.
    pub text: Arc<str>,
    pub command: Arc<CompileCommand>,
    pub overlays: Vec<Overlay>,
    /// The record of a preamble that Clang could not load, which must not be offered again.
    pub damaged: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Provided {
    /// Sent as a partial output if the cache has none, since building one takes a while.
    Building,
    Ready(Preamble),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preamble {
    /// Where its record is, for [`super::input::Base::Preamble`].
    pub record: PathBuf,
    /// The precompiled header.
    pub image: PathBuf,
    /// The files that it was built from.
    pub inputs: Vec<PathBuf>,
    /// For each input, the offset of the include through which it was first read. 0 if the command includes it.
    pub first_read_at: Vec<u32>,
    /// Of the image, in bytes.
    pub size: u64,
    /// Paths where a new file would change it: missing includes, and those that would shadow an input.
    pub absent: Vec<PathBuf>,
    pub was_cached: bool,
}
