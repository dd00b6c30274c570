//! The blocking work that the store is lent out for.

use std::sync::Arc;

use cofferd_worker::protocol::index::FileIndex;

use super::segment::Run;
use super::store::Store;
use super::survey::{Skipped, Survey, Surveyor};
use super::{Layers, Reader, Setup};
use crate::project::Problem;

pub enum StoreWork {
    Open(Arc<Setup>),
    Write(Box<Store>, Vec<Run>, Vec<FileIndex>),
    Survey(Box<Store>, Arc<Setup>, Skipped),
    Compact(Box<Store>),
}

pub struct StoreDone {
    pub(super) store: Box<Store>,
    pub(super) reader: Reader,
    pub(super) layers: Layers,
    pub(super) survey: Option<Box<(Survey, Vec<Problem>)>>,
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
            Self::Survey(mut store, setup, skipped) => {
                let listing = setup.projects.units();
                let surveyor = Surveyor {
                    projects: &setup.projects,
                    shard: setup.shard,
                    skipped,
                    precompiled: setup.precompiled.clone(),
                    takes_shortcuts: setup.takes_shortcuts,
                    libclang,
                };
                survey = Some(Box::new((surveyor.survey(&listing, &mut store), listing.problems)));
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
