//! The blocking work that the store is lent out for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::index::FileIndex;

use super::runs::Run;
use super::store::Store;
use super::survey::{Skipped, Survey, Surveyor};
use super::{Layers, Reader, Setup};

pub enum StoreWork {
    Open(Arc<Setup>),
    Write(Box<Store>, Vec<Run>, Vec<FileIndex>),
    Survey {
        store: Box<Store>,
        setup: Arc<Setup>,
        skipped: Skipped,
        adopted: BTreeSet<PathBuf>,
        is_first: bool,
    },
    Compact(Box<Store>),
}

pub struct StoreDone {
    pub(super) store: Box<Store>,
    pub(super) reader: Reader,
    pub(super) layers: Layers,
    pub(super) survey: Option<Box<Survey>>,
}

impl StoreWork {
    /// `libclang` is its version, if a worker has told it yet.
    pub fn run(self, libclang: Option<String>) -> StoreDone {
        let mut survey = None;
        let store = match self {
            Self::Open(setup) => Box::new(Store::open(setup.folder.clone())),
            Self::Write(mut store, runs, file_indexes) => {
                store.add(runs, file_indexes);
                store
            }
            Self::Survey { mut store, setup, skipped, adopted, is_first } => {
                // It shares the name of the store's folder, and so leaves the cache together with it.
                let (scan, saved) =
                    (setup.projects.graph(), setup.folder.as_ref().map(|it| it.with_extension("scan")));
                saved.iter().filter(|_| is_first).for_each(|file| scan.load(file));
                let surveyor = Surveyor {
                    projects: &setup.projects,
                    shard: setup.shard,
                    skipped,
                    adopted,
                    precompiled: setup.precompiled.clone(),
                    takes_shortcuts: setup.takes_shortcuts,
                    libclang,
                };
                survey = Some(Box::new(surveyor.survey(&mut store)));
                saved.iter().for_each(|file| scan.save(file));
                store
            }
            Self::Compact(mut store) => {
                store.compact();
                store
            }
        };
        StoreDone { reader: store.reader(), layers: store.layers(), store, survey }
    }
}
