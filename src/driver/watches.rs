//! Hears of changes to files. Where the system cannot tell, they are found when a file is next used.

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use cofferd_worker::os::{Notice, Notifier, WatchId};
use mio::unix::SourceFd;
use mio::{Interest, Registry};
use rustc_hash::{FxHashMap, FxHashSet};

/// So many folders are watched in one step, which then takes a millisecond or two.
const FOLDERS_AT_ONCE: usize = 256;

pub struct Watches {
    notifier: io::Result<Notifier>,
    /// One folder may be watched under several names.
    names: FxHashMap<WatchId, Vec<PathBuf>>,
    watched: FxHashSet<PathBuf>,
    /// Wanted, but not there. The nearest folder above each is watched in its place.
    awaited: FxHashSet<PathBuf>,
    /// Wanted, and left for later steps.
    backlog: Vec<PathBuf>,
    is_readable: bool,
    has_met_limit: bool,
}

impl Watches {
    pub fn new(registry: &Registry) -> Self {
        let notifier = Notifier::new().and_then(|notifier| {
            registry.register(&mut SourceFd(&notifier.as_raw_fd()), super::WATCHES, Interest::READABLE)?;
            Ok(notifier)
        });
        let (names, watched, awaited, backlog) = Default::default();
        Self { notifier, names, watched, awaited, backlog, is_readable: false, has_met_limit: false }
    }

    /// What the user has lost, if this system could watch files and does not.
    pub fn limitation(&self) -> Option<&'static str> {
        match &self.notifier {
            Ok(_) => self.has_met_limit.then_some(
                "cofferd has reached the limit of watched folders, so it notices some changes on disk only when a \
                 file is next used. Raise fs.inotify.max_user_watches.",
            ),
            Err(error) => (error.kind() != ErrorKind::Unsupported).then_some(
                "cofferd cannot watch files, so it notices a change on disk only when a file is next used. \
                 Raising fs.inotify.max_user_instances may help.",
            ),
        }
    }

    /// A few folders are watched at once, so that a look at their files that follows misses nothing.
    pub fn add(&mut self, folders: Vec<PathBuf>) {
        let count = folders.len();
        self.backlog.extend(folders);
        self.watch_newest(count);
    }

    pub fn mark_readable(&mut self) {
        self.is_readable = true;
    }

    pub fn has_work(&self) -> bool {
        self.is_readable || !self.backlog.is_empty()
    }

    /// Does a little of the work. Gives what has changed, if anything; `None` inside if events were lost.
    pub fn step(&mut self) -> Option<Option<Vec<PathBuf>>> {
        self.watch_newest(self.backlog.len());
        std::mem::take(&mut self.is_readable).then(|| self.read())?
    }

    fn watch_newest(&mut self, count: usize) {
        let kept = self.backlog.len().saturating_sub(count.min(FOLDERS_AT_ONCE));
        for folder in self.backlog.split_off(kept) {
            if folder.ancestors().position(|it| self.watch(it)) != Some(0) {
                self.awaited.insert(folder);
            }
        }
    }

    /// Returns whether the folder is there.
    fn watch(&mut self, folder: &Path) -> bool {
        let Some(notifier) = self.notifier.as_ref().ok().filter(|_| !self.watched.contains(folder)) else {
            return true;
        };
        match notifier.add(folder) {
            Ok(watch) => self.names.entry(watch).or_default().push(folder.to_owned()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return false;
            }
            // This is how inotify tells of its limit. The folder is tried again when it is next asked for.
            Err(error) if error.kind() == ErrorKind::StorageFull => {
                self.has_met_limit = true;
                return true;
            }
            Err(error) => log::info!("{} cannot be watched: {error}", folder.display()),
        }
        self.watched.insert(folder.to_owned());
        true
    }

    fn read(&mut self) -> Option<Option<Vec<PathBuf>>> {
        let (mut changed, mut is_complete, mut have_folders_changed) = (Vec::new(), true, false);
        for notice in self.notifier.as_mut().ok()?.read() {
            self.is_readable = true;
            match notice {
                Notice::Changed { watch, name, is_folder } => {
                    have_folders_changed |= is_folder;
                    changed.extend(self.names.get(&watch).into_iter().flatten().map(|it| it.join(&name)));
                }
                // It is watched again when it is back.
                Notice::Gone(watch) => {
                    have_folders_changed = true;
                    for folder in self.names.remove(&watch).into_iter().flatten() {
                        self.watched.remove(&folder);
                        self.awaited.insert(folder.clone());
                        changed.push(folder);
                    }
                }
                Notice::Overflow => is_complete = false,
            }
        }
        if have_folders_changed || !is_complete {
            let awaited = self.awaited.drain().collect();
            self.add(awaited);
        }
        (!changed.is_empty() || !is_complete).then(|| is_complete.then_some(changed))
    }
}
