//! What goes into [`Projects`](super::Projects), and what comes out.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::headers::search_path::SearchPath;
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::text::Point;

use super::config::{Config, Overrides};

#[derive(Clone, Debug, PartialEq)]
pub struct ProjectOptions {
    /// The workspace's folder.
    pub root: Option<PathBuf>,
    /// The only place to look for a database.
    pub compile_commands_dir: Option<PathBuf>,
    /// Off when commands come only from the client.
    pub reads_databases: bool,
    pub fallback_flags: Vec<String>,
    /// Whether fallback commands run in `root`, rather than in their file's folder.
    pub falls_back_in_root: bool,
    /// Globs for the compilers that may be run.
    pub query_driver: Vec<String>,
    pub resource_dir: Option<PathBuf>,
    pub enable_config: bool,
    /// The user's `config.yaml`.
    pub user_config: Option<PathBuf>,
    pub overrides: Overrides,
}

impl Default for ProjectOptions {
    fn default() -> Self {
        Self {
            root: None,
            compile_commands_dir: None,
            reads_databases: true,
            fallback_flags: Vec::new(),
            falls_back_in_root: false,
            query_driver: Vec::new(),
            resource_dir: None,
            enable_config: true,
            user_config: None,
            overrides: Overrides::default(),
        }
    }
}

/// How to parse and present one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolution {
    /// Never empty, best first.
    pub contexts: Vec<Context>,
    pub config: Arc<Config>,
    /// The database that was used.
    pub database: Option<PathBuf>,
    /// Files, existing or not, whose change may alter this.
    pub watched: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

/// One way to parse a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Context {
    pub command: Arc<CompileCommand>,
    /// The unit to parse in the file's place. `command` is then that unit's.
    pub includer: Option<Includer>,
    pub origin: Origin,
    /// Where the file's own includes are looked for.
    pub search: Arc<SearchPath>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Includer {
    pub path: PathBuf,
    pub text: Arc<str>,
    /// The start of the `#include` in `text` that leads to the file.
    pub include_offset: u32,
}

/// Where a context comes from. It tells a file's contexts apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Client,
    /// One of the file's own entries in a database, counted from 1, with the object file that it builds.
    Entry {
        number: usize,
        output: Option<String>,
    },
    /// A `compile_flags.txt`.
    FlagsFile(PathBuf),
    /// On its own, with the flags of a unit that includes it.
    IncludedBy(PathBuf),
    /// As a part of a unit that includes it.
    Inside(PathBuf),
    /// With the flags of a unit whose path is alike.
    Neighbour(PathBuf),
    Fallback,
    /// A header whose name leaves its language open, in a project that seems to be in C.
    AsCxx,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client => write!(formatter, "with the editor's command"),
            Self::Entry { number, output: None } => write!(formatter, "with its database entry {number}"),
            Self::Entry { number, output: Some(output) } => {
                write!(formatter, "with its database entry {number} ({output})")
            }
            Self::FlagsFile(path) => write!(formatter, "with {}", tail(path).display()),
            Self::IncludedBy(unit) => {
                write!(formatter, "on its own, with the flags of {}", tail(unit).display())
            }
            Self::Inside(unit) => write!(formatter, "as a part of {}", tail(unit).display()),
            Self::Neighbour(unit) => write!(formatter, "with flags guessed from {}", tail(unit).display()),
            Self::AsCxx => write!(formatter, "on its own, as C++"),
            Self::Fallback => write!(formatter, "with the fallback flags"),
        }
    }
}

/// A file's folder and name.
fn tail(path: &Path) -> &Path {
    path.ancestors().nth(2).and_then(|above| path.strip_prefix(above).ok()).unwrap_or(path)
}

/// Every translation unit of the workspace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// One for each file.
    pub units: Vec<ProjectUnit>,
    /// Those that were asked for units, whether or not they could be read.
    pub databases: BTreeSet<PathBuf>,
    /// The folders in which a new source file would be a unit, since no database lists the units.
    pub searched: Vec<PathBuf>,
    pub watched: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProjectUnit {
    /// Absolute, with symbolic links resolved.
    pub path: PathBuf,
    pub command: Arc<CompileCommand>,
    /// Off where the configuration says `Background: Skip`.
    pub is_indexed: bool,
}

/// A command that the client gives for a file.
#[derive(Clone, Debug, PartialEq)]
pub struct ClientCommand {
    pub file: PathBuf,
    pub directory: PathBuf,
    /// With the compiler first. Empty takes an earlier command back.
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    /// Something is broken. To be shown once.
    Warning(String),
    /// Something could be better. To be shown once for each topic.
    Advice { topic: PathBuf, message: String },
    /// All that is wrong with a configuration file, which may be nothing.
    Config { path: PathBuf, mistakes: Vec<Mistake> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mistake {
    pub start: Point,
    pub end: Point,
    pub is_error: bool,
    pub message: String,
}
