//! Removes what was used least recently, unless a server is using it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use crate::blocking::may_block;

/// A pin takes a descriptor and saves only time, so pins leave this many to work that cannot do without.
const RESERVED_DESCRIPTORS: usize = 32;

/// Keeps a precompiled header or an index from being evicted, by this server or another, until it is dropped.
#[derive(Debug)]
pub struct Pin {
    _lock: File,
    record: PathBuf,
}

impl Pin {
    /// The time of `record` says when it was last used: now, and again when the pin is dropped.
    pub fn new(pinned: &Path, record: &Path) -> io::Result<Pin> {
        if !cofferd_worker::os::has_free_descriptors(RESERVED_DESCRIPTORS) {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        let lock = File::open(pinned)?;
        lock.try_lock_shared()?;
        touch(record)?;
        Ok(Pin { _lock: lock, record: record.to_owned() })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        touch(&self.record).ok();
    }
}

fn touch(path: &Path) -> io::Result<()> {
    may_block();
    File::open(path)?.set_modified(SystemTime::now())
}

/// Removes files that belong together, unless one is pinned. Returns whether it did. It blocks.
pub fn evict(files: &[PathBuf]) -> io::Result<bool> {
    may_block();
    let lock = |path: &PathBuf| File::open(path).ok().filter(|file| file.try_lock().is_ok());
    let Some(_locks) = files.iter().map(lock).collect::<Option<Vec<_>>>() else { return Ok(false) };
    files
        .iter()
        .try_for_each(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })?;
    Ok(true)
}

#[derive(Default)]
struct Group {
    files: Vec<PathBuf>,
    size: u64,
    used: Option<SystemTime>,
}

/// Brings a folder down to `limit` bytes, sparing what was used after `spare_after`. Returns whether a later try
/// may remove more. It blocks.
pub fn trim(folder: &Path, limit: u64, spare_after: SystemTime) -> io::Result<bool> {
    may_block();
    // Two servers that trimmed side by side would each remove the whole excess.
    let exclusive = File::open(folder)?;
    exclusive.lock().ok();
    let mut entries: FxHashMap<Option<OsString>, Group> = FxHashMap::default();
    for file in fs::read_dir(folder)?.flatten() {
        let (path, Ok(metadata)) = (file.path(), file.metadata()) else { continue };
        let entry = entries.entry(path.file_prefix().map(OsString::from)).or_default();
        entry.size += if metadata.is_dir() { size_of_files_in(&path) } else { metadata.len() };
        entry.used = entry.used.max(metadata.modified().ok());
        entry.files.push(path);
    }
    let mut entries: Vec<_> = entries.into_values().collect();
    entries.sort_by_key(|entry| entry.used);
    let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
    for entry in entries {
        if total <= limit || entry.used >= Some(spare_after) {
            return Ok(total > limit);
        }
        if evict(&entry.files)? {
            total -= entry.size;
        }
    }
    Ok(false)
}

fn size_of_files_in(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.flat_map(|file| file.metadata()).map(|file| file.len()).sum()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tempfile::TempDir;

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
        assert!(trim(folder.path(), 200, SystemTime::UNIX_EPOCH).unwrap(), "all are too new");
        assert!(!trim(folder.path(), 200, SystemTime::now()).unwrap());
        let mut left: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["a.pch", "a.record", "d.pch", "d.record"]);
    }
}
