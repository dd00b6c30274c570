//! All that passes between the builds and the session.

use std::path::PathBuf;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::job::Output;

use super::disk::{DiskWork, FileStates, Found};
use crate::cache::{Lease, Snapshot};
use crate::documents::BuildId;
use crate::modules::{BuiltModules, Importer};
use crate::project::Problem;
use crate::schedule::{Failure, Work};

pub enum Command {
    /// Answered by any number of [`Event::Partial`] and one [`Event::Done`], unless it is cancelled.
    Submit(BuildId, Work),
    /// Answered by [`Event::ModulesBuilt`], unless it is cancelled.
    RequireModules(BuildId, Importer),
    RaisePriority(BuildId),
    Cancel(BuildId),
    /// Run it on a helper thread, and hand back the event that it gives.
    UseDisk(DiskWork),
    /// Drop it on a helper thread, since it is large.
    Free(Box<dyn Send>),
    Pin(Lease),
    TrimCache,
    WatchFiles(Vec<PathBuf>),
    ReportProblems(Vec<Problem>),
    /// Finding a compile command takes long.
    BeginProgress,
    EndProgress,

    // The rest are for the features to hear.
    Configured(DocumentId),
    PreambleReady,
    Analysed(DocumentId),
    DependencyChanged(DocumentId),
    /// `None` if it is not known which.
    FilesChanged(Option<Vec<PathBuf>>),
}

pub enum Event {
    Partial(BuildId, Output),
    Done(BuildId, Result<Output, Failure>),
    ModulesBuilt(BuildId, BuiltModules),
    /// `None` if the lookup panicked.
    LookedUp(DocumentId, Option<Found>),
    /// `layer` is the image of one that can stand in for the `preamble` that is being built.
    LayerFound {
        preamble: BuildId,
        layer: Option<PathBuf>,
        may_skim: bool,
    },
    SnapshotLoaded {
        document: DocumentId,
        epoch: u64,
        snapshot: Snapshot,
    },
    /// `None` if the check panicked.
    FilesChecked(DocumentId, Option<FileStates>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PreambleCounts {
    pub built: u64,
    pub reused: u64,
}
