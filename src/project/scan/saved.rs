//! Keeps the scan from one start to the next, so that only the files that have changed are read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cofferd_worker::os::{Stamp, lock};
use cofferd_worker::parse::records;
use cofferd_worker::protocol::SOURCE_DIGEST;
use cofferd_worker::protocol::input::Digest;

use super::{IncludeGraph, Source};

/// Raise it when [`Source`] changes.
const FORMAT: u32 = 1;
/// Fewer files are read again sooner than the scan is written.
const LEAST_WORTH_SAVING: usize = 200;

type Saved = (Digest, Vec<(PathBuf, (Stamp, Arc<Source>))>);

impl IncludeGraph {
    /// A file that is missing, damaged or of another version adds nothing.
    pub fn load(&self, file: &Path) {
        crate::blocking::may_block();
        if let Some((_, saved)) =
            records::load::<Saved>(file).filter(|(version, _)| *version == own_version())
        {
            let mut sources = lock(&self.sources);
            saved.into_iter().for_each(|(path, scanned)| _ = sources.entry(path).or_insert(scanned));
        }
    }

    /// Does nothing unless enough files were read since it was last saved.
    pub fn save(&self, file: &Path) {
        if self.unsaved.load(Ordering::Relaxed) < LEAST_WORTH_SAVING {
            return;
        }
        self.unsaved.store(0, Ordering::Relaxed);
        let mut saved: Vec<_> = lock(&self.sources).clone().into_iter().collect();
        saved.retain(|(path, (stamp, _))| Stamp::of(path) == Some(*stamp));
        let written = std::fs::create_dir_all(file.parent().unwrap_or(file));
        if let Err(error) = written.and_then(|()| records::store(file, &(own_version(), saved))) {
            log::info!("Cannot write {}: {error}", file.display());
        }
    }

    /// The digest of a file's content when it was scanned, with its stamp then. It reads nothing.
    pub fn scanned(&self, path: &Path) -> Option<(Stamp, Digest)> {
        lock(&self.sources).get(path).map(|(stamp, source)| (*stamp, source.content))
    }
}

fn own_version() -> Digest {
    Digest::of(&(FORMAT, SOURCE_DIGEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_scan_spares_reading_all_but_what_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        let [kept, edited, saved] = ["kept.h", "edited.h", "saved"].map(|name| folder.path().join(name));
        let first = IncludeGraph::default();
        for path in [&kept, &edited] {
            std::fs::write(path, "").unwrap();
            // It differs from the disk, and so shows that the file is not read.
            let scanned = (Stamp::of(path).unwrap(), Arc::new(Source::of(b"#include <a>")));
            lock(&first.sources).insert(path.clone(), scanned);
        }
        first.unsaved.store(LEAST_WORTH_SAVING, Ordering::Relaxed);
        first.save(&saved);
        std::fs::write(&edited, "int a;").unwrap();
        let second = IncludeGraph::default();
        second.load(&saved);
        assert_eq!([kept, edited].map(|path| second.source(&path).unwrap().includes.len()), [1, 0]);
    }
}
