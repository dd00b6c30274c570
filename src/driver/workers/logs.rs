//! The workers' log files: one for each slot of each server. A worker runs without one if none can be made.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// A log that grows past this starts again.
const LARGEST_LOG: u64 = 1 << 20;
/// How many logs are kept, apart from those in use.
const KEPT_LOGS: usize = 64;

pub struct Logs(Option<PathBuf>);

pub struct Log {
    pub path: PathBuf,
    file: File,
}

impl Logs {
    pub fn new(folder: Option<PathBuf>) -> Self {
        folder.iter().for_each(|folder| prune(folder));
        Self(folder)
    }

    pub fn open(&self, worker: &str) -> Option<Log> {
        let folder = self.0.as_ref()?;
        let path = folder.join(format!("{}-{worker}.log", std::process::id()));
        let file =
            DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| append_to(&path));
        let file = file.inspect_err(|error| log::warn!("Cannot write {}: {error}", path.display())).ok()?;
        // A process id would tell nothing to another host that shares the folder.
        _ = file.try_lock_shared();
        Some(Log { path, file }).inspect(Log::keep_small)
    }
}

impl Log {
    pub fn stream(&self) -> io::Result<Stdio> {
        self.file.try_clone().map(Stdio::from)
    }

    pub fn keep_small(&self) {
        if self.file.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_LOG) {
            self.file.set_len(0).ok();
        }
    }
}

pub fn record(log: &Path, line: &str) {
    append_to(log).and_then(|mut file| writeln!(file, "{line}")).ok();
}

fn append_to(path: &Path) -> io::Result<File> {
    // On NFS a shared lock needs the right to read.
    OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)
}

/// Empty logs go first, then the oldest. One that is in use is locked, and stays.
fn prune(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut logs: Vec<_> = entries
        .filter_map(|entry| {
            let metadata =
                entry.metadata().ok().filter(|_| entry.path().extension() == Some("log".as_ref()))?;
            Some((metadata.len() == 0, Reverse(metadata.modified().ok()?), entry.path()))
        })
        .collect();
    logs.sort();
    for (_, _, path) in logs.iter().skip(KEPT_LOGS) {
        if append_to(path).is_ok_and(|log| !matches!(log.try_lock(), Err(TryLockError::WouldBlock))) {
            fs::remove_file(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_in_use_is_kept_whichever_process_its_name_tells_of() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let in_use = Logs::new(Some(at(""))).open("SF-0").unwrap();
        fs::rename(&in_use.path, at("999999999-SF-0.log")).unwrap();
        (0..KEPT_LOGS + 5).for_each(|number| record(&at(&format!("1-SL-{number}.log")), "an old line"));
        prune(folder.path());
        assert!(at("999999999-SF-0.log").exists());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), KEPT_LOGS + 1);
    }
}
