//! All that passes between the index and the session.

use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::job::Output;
use cofferd_worker::protocol::shortage::Shortage;

use super::Shard;
use super::store_work::{StoreDone, StoreWork};
use crate::modules::{BuiltModules, Importer};
use crate::project::{Problem, Projects};
use crate::schedule::{Failure, Work};

/// What stays the same for as long as the server runs.
pub struct Setup {
    /// Only work on the store uses it, but for the calls that do not block.
    pub projects: Arc<Projects>,
    /// The store's. `None` if there is no cache.
    pub folder: Option<PathBuf>,
    /// Where layers go.
    pub precompiled: Option<PathBuf>,
    pub shard: Option<Shard>,
    pub takes_shortcuts: bool,
    /// How many jobs can run at full speed.
    pub cpus: usize,
}

/// Names a job, or a unit's wait for its modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexJobId(pub(super) u64);

pub enum Command {
    /// Run it on a helper thread. Answered by [`Event::StoreDone`].
    UseStore(StoreWork),
    /// Answered by [`Event::JobDone`], unless it is cancelled.
    Submit(IndexJobId, Work),
    /// Answered by [`Event::ModulesBuilt`], unless it is cancelled.
    RequireModules(IndexJobId, Importer),
    Cancel(IndexJobId),
    /// A request has come to wait for it.
    Promote(IndexJobId),
    /// Run it on a helper thread. It frees what is too large to free on the loop.
    Free(Box<dyn FnOnce() + Send>),
    WatchFiles(Vec<PathBuf>),
    WatchFolders(Vec<PathBuf>),
    TrimCache,
    NoteShortage(Shortage),
    ReportProblems(Vec<Problem>),
    BeginProgress,
    ReportProgress {
        done: usize,
        total: usize,
    },
    EndProgress,
    /// How many of the units that a request waits for are done, and how many there are. `None` once none waits.
    ReportDemand(Option<(usize, usize)>),
}

impl Command {
    pub(super) fn free(value: impl Send + 'static) -> Self {
        Self::Free(Box::new(|| drop(value)))
    }
}

pub enum Event {
    /// `None` if the work panicked, and the store is lost with it.
    StoreDone(Option<StoreDone>),
    JobDone(IndexJobId, Result<Output, Failure>),
    ModulesBuilt(IndexJobId, BuiltModules),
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
