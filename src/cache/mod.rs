//! The folder for what can be made again: precompiled headers, the index and logs.
//!
//! Workers fill it, and several servers may share it. This module finds it and keeps it within its size.

mod snapshots;

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use tempfile::TempDir;

pub use snapshots::Snapshot;

/// How much the precompiled headers may take.
const SIZE_LIMIT: u64 = 4 << 30;
/// A file this new may be about to be pinned, or still being written.
const GRACE: Duration = Duration::from_secs(60);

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

    /// What the user has lost, if the cache is not in its proper place.
    pub fn shortcoming(&self) -> Option<&'static str> {
        match (&self.root, &self.temporary) {
            (Some(_), None) => None,
            (Some(_), Some(_)) => Some(
                "cofferd cannot write to $XDG_CACHE_HOME or ~/.cache, so headers and the index are parsed again at each start.",
            ),
            (None, _) => Some(
                "cofferd has no folder to write to, so headers are parsed again at each edit. Set XDG_CACHE_HOME to one.",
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

    /// Evicts the precompiled headers that were used least recently, down to the size limit. It blocks.
    pub fn trim(&self) {
        if let Some(Err(error)) = self
            .precompiled()
            .filter(|folder| folder.exists())
            .map(|folder| trim(&folder, SIZE_LIMIT, SystemTime::now() - GRACE))
        {
            log::warn!("cannot trim the cache: {error}");
        }
    }
}

/// Makes the folder, private to the user, and checks that it can be written.
fn prepare(root: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(root)?;
    fs::set_permissions(root, fs::Permissions::from_mode(0o700))?;
    tempfile::tempfile_in(root).map(drop)
}

/// Keeps a precompiled header from being evicted, by this server or another, until it is dropped.
#[derive(Debug)]
pub struct Pin {
    _lock: File,
}

impl Pin {
    /// Also marks it as just used, by the time of its record.
    pub fn new(image: &Path, record: &Path) -> io::Result<Pin> {
        let lock = File::open(image)?;
        lock.try_lock_shared()?;
        File::open(record)?.set_modified(SystemTime::now())?;
        Ok(Pin { _lock: lock })
    }
}

/// Removes files that belong together, unless one is pinned. Returns whether it did. It blocks.
pub fn evict(files: &[PathBuf]) -> io::Result<bool> {
    let lock = |path: &PathBuf| File::open(path).ok().filter(|file| file.try_lock().is_ok());
    let Some(_locks) = files.iter().map(lock).collect::<Option<Vec<_>>>() else { return Ok(false) };
    files
        .iter()
        .try_for_each(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })?;
    Ok(true)
}

#[derive(Default)]
struct Entry {
    files: Vec<PathBuf>,
    size: u64,
    used: Option<SystemTime>,
}

fn trim(folder: &Path, limit: u64, spare_after: SystemTime) -> io::Result<()> {
    let mut entries: FxHashMap<Option<OsString>, Entry> = FxHashMap::default();
    for file in fs::read_dir(folder)?.flatten() {
        let (path, Ok(metadata)) = (file.path(), file.metadata()) else { continue };
        let entry = entries.entry(path.file_prefix().map(OsString::from)).or_default();
        entry.size += metadata.len();
        entry.used = entry.used.max(metadata.modified().ok());
        entry.files.push(path);
    }
    let mut entries: Vec<_> = entries.into_values().collect();
    entries.sort_by_key(|entry| entry.used);
    let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
    for entry in entries.iter().take_while(|entry| entry.used < Some(spare_after)) {
        if total <= limit {
            break;
        }
        if evict(&entry.files)? {
            total -= entry.size;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first_unless_pinned() {
        let folder = TempDir::new().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["a.pch", "a.record", "b.pch", "b.record", "c.pch", "c.record", "d.pch", "d.record"] {
            fs::write(path(name), [0; 50]).unwrap();
        }
        let _pin = Pin::new(&path("a.pch"), &path("a.record")).unwrap();
        for (age, stem) in ["d", "c", "b", "a"].into_iter().enumerate() {
            for name in [format!("{stem}.pch"), format!("{stem}.record")] {
                let time = SystemTime::now() - Duration::from_secs(100 * age as u64 + 100);
                File::open(path(&name)).unwrap().set_modified(time).unwrap();
            }
        }
        trim(folder.path(), 200, SystemTime::now()).unwrap();
        let mut left: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["a.pch", "a.record", "d.pch", "d.record"]);
    }
}
