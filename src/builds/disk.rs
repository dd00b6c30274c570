//! What the builds need from the disk. It blocks, so it runs on helper threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use cofferd_worker::os::Stamp;
use cofferd_worker::protocol::input::{CompileCommand, Digest, DocumentId, Overlay};
use rustc_hash::FxHashMap;

use super::Event;
use crate::cache::Snapshot;
use crate::documents::{BuildId, Document};
use crate::index::Layers;
use crate::project::{Projects, Resolution, real_path};

pub enum DiskWork {
    /// `spelled` is the path in the document's URI.
    LookUp {
        document: DocumentId,
        spelled: PathBuf,
    },
    FindLayer {
        preamble: BuildId,
        file: Overlay,
        command: Arc<CompileCommand>,
        unsaved: Vec<Overlay>,
        may_skim: bool,
    },
    LoadSnapshot {
        document: DocumentId,
        epoch: u64,
        path: PathBuf,
    },
    StoreSnapshot {
        document: DocumentId,
        snapshot: Snapshot,
        path: PathBuf,
    },
    /// `read_at` is when a job began to read those that are new.
    CheckFiles {
        document: DocumentId,
        paths: Vec<PathBuf>,
        read_at: Option<Instant>,
    },
}

/// What a lookup finds.
pub struct Found {
    pub real_path: PathBuf,
    pub resolution: Resolution,
    /// The length and digest of the file on disk.
    pub saved: Option<(usize, Digest)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileState {
    Missing,
    /// Or anything else that is no plain file.
    Folder,
    File(Stamp),
}

pub struct FileStates {
    pub states: FxHashMap<PathBuf, FileState>,
    /// That of [`DiskWork::CheckFiles`], on the clock of the files.
    pub read_at: Option<SystemTime>,
}

impl DiskWork {
    pub fn document(&self) -> DocumentId {
        match *self {
            Self::FindLayer { preamble, .. } => preamble.document,
            Self::LookUp { document, .. }
            | Self::LoadSnapshot { document, .. }
            | Self::StoreSnapshot { document, .. }
            | Self::CheckFiles { document, .. } => document,
        }
    }

    /// The event to hand back if [`DiskWork::run`] panics.
    pub fn if_lost(&self) -> Option<Event> {
        match *self {
            Self::LookUp { document, .. } => Some(Event::LookedUp(document, None)),
            Self::CheckFiles { document, .. } => Some(Event::FilesChecked(document, None)),
            _ => None,
        }
    }

    /// `libclang` is its version, if a worker has told it yet.
    pub fn run(self, projects: &Projects, layers: &Layers, libclang: Option<&str>) -> Option<Event> {
        match self {
            Self::LookUp { document, spelled } => {
                Some(Event::LookedUp(document, Some(look_up(projects, &spelled))))
            }
            Self::FindLayer { preamble, file, command, unsaved, may_skim } => {
                let layer = layers.image_for(projects.graph(), &file, &command, &unsaved, libclang?);
                Some(Event::LayerFound { preamble, layer, may_skim })
            }
            Self::LoadSnapshot { document, epoch, path } => {
                Some(Event::SnapshotLoaded { document, epoch, snapshot: Snapshot::load(&path)? })
            }
            Self::StoreSnapshot { snapshot, path, .. } => {
                _ = snapshot.store(&path).inspect_err(|error| log::info!("{error}"));
                None
            }
            Self::CheckFiles { document, paths, read_at } => {
                let read_at = read_at.map(|read_at| SystemTime::now() - read_at.elapsed());
                let states = paths.into_iter().map(with_state).collect();
                Some(Event::FilesChecked(document, Some(FileStates { states, read_at })))
            }
        }
    }
}

fn look_up(projects: &Projects, spelled: &Path) -> Found {
    let real_path = real_path(spelled);
    projects.spellings().learn(spelled, &real_path);
    // A pipe or a device would never end.
    let content = if spelled.is_file() { std::fs::read(spelled).ok() } else { None };
    let saved = content.map(|bytes| Document::measure(&bytes));
    Found { real_path, resolution: projects.resolve(spelled), saved }
}

fn with_state(path: PathBuf) -> (PathBuf, FileState) {
    let state = match Stamp::of(&path) {
        Some(stamp) => FileState::File(stamp),
        None if path.exists() => FileState::Folder,
        None => FileState::Missing,
    };
    (path, state)
}
