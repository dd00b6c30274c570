//! Tells from its metadata whether a file was written.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// The coarsest clock that a file system keeps. A second write within it may leave the times unchanged.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// What changes when a file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    modified: (i64, i64),
    /// Also moves when a tool restores the time of modification.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(Metadata::is_file).map(|file| Self {
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }

    /// Whether the size and the time of modification are the same, which is all that Clang compares.
    pub fn looks_like(self, other: Self) -> bool {
        (self.size, self.modified) == (other.size, other.modified)
    }

    /// Whether the file could be written again without its stamp changing.
    pub fn is_recent(self, at: SystemTime) -> bool {
        self.changed_at() + CLOCK_GRAIN > at
    }

    pub fn changed_at(self) -> SystemTime {
        let since_epoch =
            Duration::new(self.changed.0.unsigned_abs(), self.changed.1.clamp(0, 999_999_999) as u32);
        SystemTime::UNIX_EPOCH + since_epoch
    }
}
