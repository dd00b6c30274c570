//! Runs jobs. The threads and the messages around them are the host's.

mod check;
mod compile;
pub mod index;
mod isolation;
mod module;
pub mod preamble;
pub mod tools;
mod units;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::clang::budget;
use crate::features::{checker, completion};
use crate::os::lock;
use crate::protocol::input::DocumentId;
use crate::protocol::job::{Job, JobError, Output};
use crate::protocol::preamble::Provided;
use crate::protocol::worker::Installation;
pub(crate) use isolation::message_of;
use units::Units;

/// What a job tells the master before it ends.
#[derive(Debug)]
pub enum Signal {
    /// A first part of its output.
    Partial(Output),
    /// The worker dropped this document's ASTs to make room.
    Evicted(DocumentId),
}

/// A running job's link to its host.
pub struct JobContext<'a> {
    pub installation: &'a Installation,
    /// Set when the job should stop at its next checkpoint.
    pub stop: &'a AtomicBool,
    pub signal: &'a dyn Fn(Signal),
}

impl JobContext<'_> {
    pub fn should_stop(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn checkpoint(&self) -> Result<(), JobError> {
        if self.should_stop() { Err(JobError::Stopped) } else { Ok(()) }
    }
}

/// What a worker keeps between jobs. Any number of threads attached to libclang may run jobs on it at once.
#[derive(Default)]
pub struct Worker {
    units: Units,
    completion: Mutex<completion::Cache>,
    formatter: tools::Standby,
    index: Mutex<index::Memory>,
}

impl Worker {
    /// Runs a job. `reply` is called once, before what the job leaves behind is freed, since that takes a while.
    ///
    /// Returns whether that may have been an AST of all of a file's headers, which is far more than most jobs need.
    pub fn run(&self, job: &Job, context: &JobContext, reply: impl FnOnce(Result<Output, JobError>)) -> bool {
        budget::renew();
        reply(match job {
            Job::Compile(job) => compile::compile(&self.units, job, context).map(Output::from),
            Job::Query(job) => compile::query(&self.units, job).map(Output::from),
            Job::Preamble(job) => preamble::provide(job, context).map(Provided::Ready).map(Output::from),
            Job::Module(job) => module::provide(job, context).map(Output::from),
            Job::Complete(job) => {
                let mut cache = lock(&self.completion);
                context.checkpoint().and_then(|()| completion::complete(&mut cache, job)).map(Output::from)
            }
            Job::Park(job) => completion::park(&mut lock(&self.completion), job).map(Output::from),
            Job::Signature(job) => completion::signatures(&mut lock(&self.completion), job).map(Output::from),
            Job::Layer(job) => index::build_layer(job, context).map(Output::from),
            Job::Index(job) => index::index(&mut lock(&self.index), job, context).map(Output::from),
            Job::Check(job) => check::check(job, context).map(Output::from),
            Job::EditCheck(job) => checker::check(job, || context.checkpoint()).map(Output::from),
            Job::Meanings(job) => checker::meanings(job, || context.checkpoint()).map(Output::from),
            Job::Format(job) => tools::format(&self.formatter, job, context).map(Output::from),
            Job::Tidy(job) => tools::tidy(job, context).map(Output::from),
            Job::Echo(echo) => Ok(Output::Echo(echo.clone())),
        });
        // The master keeps a document bound while its job runs, whatever is evicted meanwhile.
        if let Some(document) = job.document().filter(|&document| self.units.was_evicted(document)) {
            (context.signal)(Signal::Evicted(document));
        }
        units::free_retired();
        units::take_retired_stopgap() || matches!(job, Job::Preamble(_))
    }

    /// The document was edited, so a full parse of it that is still running need not be analysed.
    pub fn update(&self, document: DocumentId) {
        self.units.mark_dirty(document);
    }

    /// Frees a document's ASTs.
    pub fn close(&self, document: DocumentId) {
        self.units.remove(document);
    }

    /// Frees the caches, and the ASTs of all but the document used last. Returns the evicted documents.
    pub fn shed(&self) -> Vec<DocumentId> {
        if let Ok(mut cache) = self.completion.try_lock() {
            *cache = completion::Cache::default();
        }
        self.formatter.dismiss();
        self.evict(0)
    }

    /// Frees the large ASTs of documents that are not in use. Returns those documents.
    pub fn rest(&self) -> Vec<DocumentId> {
        if let Ok(mut cache) = self.completion.try_lock() {
            cache.keep_last();
        }
        if let Ok(mut memory) = self.index.try_lock() {
            *memory = index::Memory::default();
        }
        let evicted = self.evict(units::RESTING_WEIGHT);
        self.units.return_mapped_pages();
        evicted
    }

    fn evict(&self, weight: u64) -> Vec<DocumentId> {
        let evicted = self.units.evict_down_to(weight);
        units::free_retired();
        evicted
    }
}
