//! Hears of changes to files. Where the system cannot tell, they are found when a file is next used.

#[cfg(target_os = "linux")]
pub use linux::Watches;

#[cfg(not(target_os = "linux"))]
pub struct Watches;

#[cfg(not(target_os = "linux"))]
impl Watches {
    pub fn new(_: &mio::Registry) -> Self {
        Self
    }

    pub fn add(&mut self, _: Vec<std::path::PathBuf>) {}

    pub fn mark_readable(&mut self) {}

    pub fn has_work(&self) -> bool {
        false
    }

    pub fn step(&mut self) -> Option<Option<Vec<std::path::PathBuf>>> {
        None
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::{self, ErrorKind};
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use inotify::{EventMask, Inotify, WatchDescriptor, WatchMask};
    use mio::unix::SourceFd;
    use mio::{Interest, Registry};
    use rustc_hash::{FxHashMap, FxHashSet};

    const CHANGES: WatchMask = WatchMask::CLOSE_WRITE
        .union(WatchMask::CREATE)
        .union(WatchMask::DELETE)
        .union(WatchMask::MOVE)
        .union(WatchMask::MOVE_SELF)
        .union(WatchMask::ONLYDIR);

    /// So many folders are watched in one step, which then takes a millisecond or two.
    const FOLDERS_AT_ONCE: usize = 256;

    pub struct Watches {
        inotify: Option<Inotify>,
        /// One folder may be watched under several names.
        names: FxHashMap<WatchDescriptor, Vec<PathBuf>>,
        watched: FxHashSet<PathBuf>,
        /// Wanted, but not there. The nearest folder above each is watched in its place.
        awaited: FxHashSet<PathBuf>,
        /// Wanted, and left for later steps.
        backlog: Vec<PathBuf>,
        is_readable: bool,
    }

    impl Watches {
        pub fn new(registry: &Registry) -> Self {
            let start = || {
                let inotify = Inotify::init()?;
                registry.register(
                    &mut SourceFd(&inotify.as_raw_fd()),
                    crate::driver::WATCHES,
                    Interest::READABLE,
                )?;
                io::Result::Ok(inotify)
            };
            let inotify = start().inspect_err(|error| log::warn!("files cannot be watched: {error}")).ok();
            Self {
                inotify,
                names: FxHashMap::default(),
                watched: FxHashSet::default(),
                awaited: FxHashSet::default(),
                backlog: Vec::new(),
                is_readable: false,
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
            let Some(inotify) = self.inotify.as_ref().filter(|_| !self.watched.contains(folder)) else {
                return true;
            };
            match inotify.watches().add(folder, CHANGES) {
                Ok(descriptor) => self.names.entry(descriptor).or_default().push(folder.to_owned()),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    return false;
                }
                Err(error) => log::info!("{} cannot be watched: {error}", folder.display()),
            }
            self.watched.insert(folder.to_owned());
            true
        }

        fn read(&mut self) -> Option<Option<Vec<PathBuf>>> {
            let (mut changed, mut is_complete, mut have_folders_changed) = (Vec::new(), true, false);
            let (inotify, mut buffer) = (self.inotify.as_mut()?, [0; 16384]);
            let events = inotify.read_events(&mut buffer).ok()?;
            self.is_readable = true;
            for event in events {
                is_complete &= !event.mask.contains(EventMask::Q_OVERFLOW);
                have_folders_changed |= event.mask.intersects(EventMask::ISDIR | EventMask::IGNORED);
                if let Some(name) = event.name {
                    changed.extend(
                        self.names.get(&event.wd).into_iter().flatten().map(|folder| folder.join(name)),
                    );
                } else if let Some(gone) = self.names.remove(&event.wd) {
                    // The folder itself was moved or removed, and is watched again when it is back.
                    _ = inotify.watches().remove(event.wd);
                    gone.iter().for_each(|folder| _ = self.watched.remove(folder));
                    self.awaited.extend(gone.iter().cloned());
                    changed.extend(gone);
                }
            }
            if have_folders_changed || !is_complete {
                let awaited = self.awaited.drain().collect();
                self.add(awaited);
            }
            (!changed.is_empty() || !is_complete).then(|| is_complete.then_some(changed))
        }
    }
}
