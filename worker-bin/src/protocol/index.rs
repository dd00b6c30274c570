//! Indexing a project's units over shared layers of headers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::{CompileCommand, Digest};
use super::names::SymbolId;

/// A set of headers that many units include, precompiled over those of its parent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LayerSource {
    pub command: Arc<CompileCommand>,
    /// An `#include` for each header.
    pub text: Arc<str>,
    /// The parent's record.
    pub parent: Option<PathBuf>,
}

/// Finds a fresh layer in the cache, or builds one.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct LayerJob {
    /// The folder that holds precompiled headers.
    pub cache: PathBuf,
    pub source: LayerSource,
    /// Whether a request waits for it.
    pub is_awaited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub record: PathBuf,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct IndexJob {
    pub subject: Subject,
    /// The variants of files that are indexed already, sorted.
    pub known: Vec<Digest>,
    /// Whether the bodies in headers that were read before may be skipped.
    pub takes_shortcuts: bool,
    /// Whether a request waits for it.
    pub is_awaited: bool,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub enum Subject {
    /// A translation unit, with the record of a layer to try it over.
    Unit { path: PathBuf, command: Arc<CompileCommand>, layer: Option<PathBuf> },
    /// A layer's own headers, with the function bodies that the layer leaves out.
    Headers(LayerSource),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexedUnit {
    /// The variant of each file that was parsed, known or not.
    pub variants: Vec<Digest>,
    /// One for each of those that was not known.
    pub file_indexes: Vec<FileIndex>,
    /// The record of the layer that stood for its other files: the one asked for, one below it, or none.
    pub layer: Option<PathBuf>,
    /// Where a new file would change an include that the scan cannot follow. Those in the workspace are relative.
    pub absent: Vec<PathBuf>,
}

/// One file as one configuration makes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub id: Digest,
    /// Absolute, with symbolic links resolved.
    pub path: PathBuf,
    pub content: Digest,
    pub is_header: bool,
    pub is_system: bool,
}

/// The names in one [`Variant`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileIndex {
    pub variant: Variant,
    pub summary: Summary,
    /// [`Row`](super::rows::Row)s in the order of their keys, so that the master's loop has nothing to decode.
    #[serde(with = "serde_bytes")]
    pub rows: Vec<u8>,
}

/// What the store keeps in memory of a file index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Equal for the variants of a file that came to the same, which are then stored once.
    pub result: Digest,
    /// The functions, classes and variables that its mentions are in.
    pub containers: Vec<SymbolId>,
}

/// Whether a system header of this name is the C++ library's. A layer may hold such headers for units that do not
/// include them, since their names are kept to `std`.
pub fn is_standard_header(name: &Path) -> bool {
    name.file_name()
        .is_some_and(|name| name.as_encoded_bytes().iter().all(|&it| it.is_ascii_lowercase() || it == b'_'))
}

/// Names a file across parses.
pub fn file_key(path: &Path) -> Digest {
    Digest::of(path.as_os_str())
}
