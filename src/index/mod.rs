//! The project's index: what every unit declares and refers to, kept on disk and kept current.

mod directory;
mod interest;
mod keeper;
mod known;
mod layers;
mod merge;
mod planner;
mod pump;
mod reader;
mod search;
mod segment;
mod signature;
mod store;
mod survey;
#[cfg(test)]
mod tests;
mod transfer;
mod wave;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::shortage::Shortage;

pub use directory::{Among, Name};
pub use keeper::{read, refresh, retry};
pub use reader::{Entry, Reader, Site, nearness};
pub use search::Hit;
pub use transfer::{Transfer, export, import};

use crate::cache::Cache;
use crate::lsp::rpc::ResponseError;
use crate::options::Options;
use crate::session::{Announcement, Feature, Outcome, Session, Step};

/// How long a request waits for the files of a damaged segment to be indexed again.
const REPAIR_PATIENCE: Duration = Duration::from_secs(30);

pub const FEATURE: Feature = Feature { observe, ..Feature::EMPTY };

#[derive(Default)]
pub struct Index {
    keeper: keeper::Keeper,
    pump: pump::Pump,
    reader: Reader,
    layers: layers::Layers,
    interest: interest::Interest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// There is no background index.
    Off,
    /// `left` units are known to be out of date so far.
    Building { left: usize },
    /// Every unit is indexed, but for those that Clang could not parse or that the configuration leaves out.
    Complete { units: usize, failed: Vec<PathBuf>, excluded: Vec<PathBuf> },
}

impl Index {
    /// For a glance. An answer that should notice missed changes takes its reader from [`read`].
    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    pub fn layers(&self) -> &layers::Layers {
        &self.layers
    }

    /// Whether the reader has what an earlier run stored. It has, a moment after `initialize`.
    pub fn is_loaded(&self) -> bool {
        self.keeper.is_loaded()
    }

    /// What keeps some of it out of the cache.
    pub fn shortage(&self) -> Option<Shortage> {
        self.keeper.shortage
    }

    pub fn completeness(&self) -> Completeness {
        if self.keeper.is_off() {
            Completeness::Off
        } else if self.is_building() {
            Completeness::Building { left: self.pump.left() }
        } else {
            let failed = self.pump.skipped().values().map(|(path, _)| path.clone()).collect();
            Completeness::Complete {
                units: self.keeper.units,
                failed,
                excluded: self.keeper.excluded.clone(),
            }
        }
    }

    fn is_building(&self) -> bool {
        !self.keeper.is_off() && (self.keeper.is_behind() || !self.pump.is_idle())
    }
}

/// Where a workspace's store is. Each share has its own, or they would drop each other's units.
pub fn folder(cache: &Cache, root: Option<&Path>, options: &Options) -> Option<PathBuf> {
    let database = options.project.compile_commands_dir.as_deref().filter(|_| root.is_none());
    Some(cache.indexes()?.join(Digest::of(&(root, database, options.transfer.share)).to_string()))
}

/// Looks at the disk afresh, and waits for `patience` at most until all that changed is indexed.
pub fn when_complete(
    session: &mut Session,
    patience: Duration,
    then: impl FnOnce(&mut Session, Completeness) -> Outcome + 'static,
) -> Outcome {
    refresh(session);
    Step::until(
        |session| !session.index.is_building(),
        patience,
        |session, _| then(session, session.index.completeness()),
    )
}

/// Waits while the index lacks what a damaged segment held. The request fails if that takes long.
pub fn when_repaired(session: &mut Session, then: impl FnOnce(&mut Session) -> Outcome + 'static) -> Outcome {
    if session.index.reader.is_damaged() {
        refresh(session);
    }
    let is_whole =
        |session: &Session| !session.index.reader.is_damaged() && !session.index.keeper.is_repairing;
    Step::until(is_whole, REPAIR_PATIENCE, |session, is_whole| {
        if is_whole {
            return then(session);
        }
        let left = session.index.pump.left();
        Err(ResponseError::failed(format!(
            "the index was damaged, and is being rebuilt, with {left} files to go"
        )))
    })
}

fn observe(session: &mut Session, announcement: &Announcement) {
    match announcement {
        Announcement::Initialized if session.options.background_index => keeper::start(session),
        Announcement::FilesChanged(Some(paths)) => keeper::files_changed(session, paths),
        Announcement::FilesChanged(None) => refresh(session),
        Announcement::Configured(_) => keeper::tend(session),
        _ => {}
    }
}
