//! What a parse is made from.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::structure::Focus;
use crate::text::Language;

/// A hash that is the same in every process and every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(value: &(impl Hash + ?Sized)) -> Self {
        let mut hasher = Xxh3Default::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    /// The digest of a file's content.
    pub fn of_content(bytes: &[u8]) -> Self {
        Self(xxh3_64(bytes))
    }

    /// [`Self::of_content`] of a file, without holding it all in memory.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut hasher = Xxh3Default::new();
        io::copy(&mut io::BufReader::with_capacity(1 << 17, File::open(path)?), &mut hasher)?;
        Ok(Self(hasher.digest()))
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// An open file, from `didOpen` to `didClose`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DocumentId(pub u32);

/// How to compile a file, already made safe: no flag in it writes a file, prints or loads code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CompileCommand {
    /// The workspace's folder, or empty. Symbols are identified by paths from it, so that an index can be moved.
    pub root: PathBuf,
    pub directory: PathBuf,
    /// Never run. Clang finds the standard library relative to it.
    pub compiler: PathBuf,
    /// In GCC's dialect, without the input, `-x`, `-c` or `-o`, so that files built alike have equal commands.
    /// A forced include is the two words `-include` and its header.
    pub flags: Vec<String>,
    pub language: Language,
    /// Whether the file is parsed as a header rather than as a translation unit.
    pub is_header: bool,
    /// The links by which the compiler is given the file, or reaches it. Mostly there are none.
    pub links: Vec<FileLink>,
}

/// A symbolic link to a file. The compiler looks for the file's quoted includes beside the link.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileLink {
    /// In a folder whose own links are resolved.
    pub path: PathBuf,
    pub target: PathBuf,
}

impl FileLink {
    /// `None` unless the last part of `path` is a link that leads somewhere.
    pub fn at(path: &Path) -> Option<Self> {
        let name = path.file_name().filter(|_| path.is_symlink())?;
        Some(Self { path: path.parent()?.canonicalize().ok()?.join(name), target: path.canonicalize().ok()? })
    }

    /// The one of `links` that leads to the file at a resolved path, or else that path.
    pub fn name_among<'a>(links: &'a [Self], file: &'a Path) -> &'a Path {
        links.iter().find(|link| link.target == file).map_or(file, |link| &link.path)
    }
}

impl CompileCommand {
    /// The name by which the compiler knows the file at a resolved path.
    pub fn name_of<'a>(&'a self, file: &'a Path) -> &'a Path {
        FileLink::name_among(&self.links, file)
    }

    /// The same command, for a file that is reached through `link`.
    pub fn through(self: Arc<Self>, link: Option<FileLink>) -> Arc<Self> {
        let Some(link) = link else { return self };
        let mut command = Arc::unwrap_or_clone(self);
        command.links.retain(|known| known.target != link.target);
        command.links.push(link);
        command.into()
    }

    pub fn loads_modules(&self) -> bool {
        self.flags.iter().any(|flag| flag.starts_with("-fmodule-file="))
    }

    /// Each flag together with the values after it.
    pub fn flag_groups(&self) -> impl Iterator<Item = &[String]> {
        self.flags.chunk_by(|before, word| !word.starts_with('-') || before.starts_with("-X"))
    }

    /// The values given to a flag such as `-I`, whether joined to it or in the next word.
    pub fn values_of<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(flag)? {
            "" => self.flags.get(index + 1).map(String::as_str),
            joined => Some(joined),
        })
    }

    /// The folders given to a flag such as `-I`, with symbolic links resolved where they exist.
    pub fn folders_of<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = PathBuf> {
        self.values_of(flag)
            .map(|folder| self.directory.join(folder))
            .map(|it| it.canonicalize().unwrap_or(it))
    }
}

/// Text that stands in for a file on disk.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Overlay {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// A precompiled header to parse over.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Base {
    /// The record of the file's own preamble, which stands for its leading directives or for the first of them.
    Preamble(PathBuf),
    /// A precompiled set of headers that the file includes. Results over it are provisional.
    Layer(PathBuf),
    /// The preamble of the header that the file includes before all else. Results over it are provisional.
    FirstHeader { record: PathBuf, image: PathBuf, header: Overlay },
    /// Nothing: the headers are read anew, without their function bodies. That takes little over half as long as
    /// a preamble does to build. Results are provisional.
    Skim,
}

/// A file to parse, and all that its parse depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ParseInput {
    /// Absolute, with symbolic links resolved.
    pub path: PathBuf,
    pub text: Arc<str>,
    pub command: Arc<CompileCommand>,
    /// For a file that is not self-contained: the unit to parse in its place. `command` and `base` are that unit's.
    pub includer: Option<Overlay>,
    pub base: Option<Base>,
    /// The unsaved buffers of other files.
    pub overlays: Vec<Overlay>,
    pub focus: Option<Focus>,
    /// Differs whenever a header on disk has changed, for those who keep what they have read.
    pub epoch: u64,
}

impl ParseInput {
    /// A full parse of a self-contained file, with nothing precompiled.
    pub fn new(path: PathBuf, text: Arc<str>, command: Arc<CompileCommand>) -> Self {
        Self { path, text, command, includer: None, base: None, overlays: Vec::new(), focus: None, epoch: 0 }
    }
}
