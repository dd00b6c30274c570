//! The workers' log files: one for each slot of each server. A worker runs without one if none can be made.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// A log that grows past this starts again.
const LARGEST_LOG: u64 = 1 << 20;
/// How many logs of earlier servers are kept.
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
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Empty logs go first, then the oldest. Those of a running server stay.
fn prune(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut logs: Vec<_> = entries
        .filter_map(|entry| {
            let server = entry.file_name().to_str()?.strip_suffix(".log")?.split_once('-')?.0.parse().ok()?;
            let metadata = entry.metadata().ok().filter(|_| !cofferd_worker::os::is_running(server))?;
            Some((metadata.len() == 0, Reverse(metadata.modified().ok()?), entry.path()))
        })
        .collect();
    logs.sort();
    for (_, _, path) in logs.iter().skip(KEPT_LOGS) {
        fs::remove_file(path).ok();
    }
}
