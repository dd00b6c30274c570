//! The folder for what can be made again: precompiled headers, the index and logs.
//!
//! Workers fill it, and several servers may share it. This module finds it and keeps it within its size.

mod eviction;
mod leases;
mod snapshots;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::shortage::Shortage;
use tempfile::TempDir;

pub use eviction::{Pin, trim};
pub use leases::Lease;
pub use snapshots::Snapshot;

/// How many bytes the precompiled headers may take, and how many the indexes of all projects.
pub const SIZE_LIMIT: u64 = 4 << 30;

#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// `None` if there is nowhere to write.
    root: Option<PathBuf>,
    /// Holds the root if the user's own cache folder cannot be written, and goes with the server.
    temporary: Option<Arc<TempDir>>,
}

impl Cache {
    /// Opens `$XDG_CACHE_HOME/cofferd`, else a temporary folder.
    pub fn open() -> Self {
        let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let own = home.map(|home| home.join("cofferd")).filter(|root| prepare(root).is_ok());
        let temporary =
            || TempDir::with_prefix("cofferd-").ok().filter(|folder| prepare(folder.path()).is_ok());
        let temporary = own.is_none().then(temporary).flatten().map(Arc::new);
        Self { root: own.or_else(|| Some(temporary.as_ref()?.path().to_owned())), temporary }
    }

    #[cfg(test)]
    pub fn at(root: PathBuf) -> Self {
        Self { root: Some(root), temporary: None }
    }

    /// What the user has lost, if the cache is not in its proper place.
    pub fn limitation(&self) -> Option<&'static str> {
        match (&self.root, &self.temporary) {
            (Some(_), None) => None,
            (Some(_), Some(_)) => Some(
                "cofferd cannot write to $XDG_CACHE_HOME or ~/.cache, so headers and the index are parsed again at each start.",
            ),
            (None, _) => Some(
                "cofferd has no folder to write to, so headers are parsed again at each edit, and modules and \
                 clang-tidy do not work. Set XDG_CACHE_HOME and TMPDIR to one.",
            ),
        }
    }

    /// The path of a folder in the cache, which its user must make.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(name))
    }

    /// Where preambles and layers go. Files that share their name up to the first dot are evicted together.
    pub fn precompiled(&self) -> Option<PathBuf> {
        self.folder("precompiled")
    }

    /// Holds a folder for each project's index.
    pub fn indexes(&self) -> Option<PathBuf> {
        self.folder("index")
    }
}

/// Makes the folder, private to the user, and checks that it can be written.
fn prepare(root: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(root)?;
    fs::set_permissions(root, fs::Permissions::from_mode(0o700))?;
    match tempfile::tempfile_in(root) {
        // A shortage may end.
        Err(error) if Shortage::of(&error).is_none() => Err(error),
        _ => Ok(()),
    }
}
