//! Indexing a project's units over shared layers of headers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::{CompileCommand, Digest};
use super::names::{Roles, Symbol, SymbolId};
use crate::text::Point;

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
    /// [`Row`]s, already as the store keeps them, so that the master's loop has nothing to decode.
    #[serde(with = "serde_bytes")]
    pub rows: Vec<u8>,
}

/// An occurrence in a file that its row names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    pub start: Point,
    pub end: Point,
    pub roles: Roles,
    pub container: Option<SymbolId>,
}

/// A symbol, and where one file declares it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub symbol: Symbol,
    pub mentions: Vec<Mention>,
}

/// What a row holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// By symbol: a [`Declared`].
    Declarations,
    /// By symbol: the [`Mention`]s that do not declare it.
    Uses,
    /// By class or method: the [`SymbolId`]s of those that derive from it or override it.
    Derived,
    /// By variant: every [`SymbolId`] in it.
    Contents,
}

/// A symbol or a variant, with a [`Table`] in its two lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(u64);

impl Key {
    pub fn new(table: Table, id: u64) -> Self {
        Self(id & !3 | table as u64)
    }

    pub fn is_in(self, table: Table) -> bool {
        self == self.in_table(table)
    }

    pub fn in_table(self, table: Table) -> Self {
        Self::new(table, self.0)
    }
}

/// What one file index says under one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row<'a> {
    pub key: Key,
    /// The file index's place among those that are stored together.
    pub variant: u32,
    pub value: &'a [u8],
}

impl<'a> Row<'a> {
    pub fn append_to(self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.key.0.to_le_bytes());
        bytes.extend_from_slice(&self.variant.to_le_bytes());
        bytes.extend_from_slice(&(self.value.len() as u32).to_le_bytes());
        bytes.extend_from_slice(self.value);
    }

    /// The first row of `bytes`, and what follows it.
    pub fn split_first(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (key, rest) = bytes.split_first_chunk()?;
        let (variant, rest) = rest.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some((
            Self { key: Key(u64::from_le_bytes(*key)), variant: u32::from_le_bytes(*variant), value },
            rest,
        ))
    }

    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (row, rest) = Self::split_first(bytes)?;
            bytes = rest;
            Some(row)
        })
    }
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
