//! What goes into the scheduler, and what comes out.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::protocol::input::{Digest, DocumentId};
use cofferd_worker::protocol::job::{Job, JobError, Output, TypedJob};
use serde::{Deserialize, Serialize};

use super::Failure;

/// Ordered by who goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    /// The user waits on it.
    High,
    Low,
}

/// One waiter's claim on a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(super) u64);

/// A job, with what the scheduler needs to know about it.
#[derive(Clone, Debug)]
pub struct Work<J = Job> {
    pub job: J,
    pub priority: Priority,
    /// The file that the job is about, for the status and for messages.
    pub subject: PathBuf,
    /// The job's identity. Equal live tasks are shared, and a poisonous one is refused until this changes.
    pub input: Digest,
    /// Prefers the idle stateless worker that last ran a job with this value.
    pub affinity: Option<Digest>,
}

impl Work {
    pub fn new(job: impl Into<Job>, priority: Priority, subject: PathBuf, input: Digest) -> Self {
        Self { job: job.into(), priority, subject, input, affinity: None }
    }
}

/// The result of a job of type `J`.
pub fn typed<J: TypedJob>(result: Result<Output, Failure>) -> Result<J::Output, Failure> {
    J::output(result?).ok_or_else(|| Failure::Job(JobError::Failed("a worker's reply made no sense".into())))
}

#[derive(Debug)]
pub enum Report {
    /// A job that is run again sends its partial outputs again.
    Partial(Ticket, Output),
    Done(Ticket, Result<Output, Failure>),
    /// The document's ASTs are gone: they were evicted, or their worker ended.
    Unbound(DocumentId),
    /// For the user to see.
    Notice(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TransportChoice {
    /// Processes, or threads if no process can be started.
    #[default]
    Auto,
    Process,
    InProcess,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub transport: TransportChoice,
    /// The worker executable, if it is not the running program.
    pub worker_path: Option<PathBuf>,
    pub job_timeout: Duration,
    pub worker_memory_mib: Option<u64>,
    /// How many CPUs to fill, if not all.
    pub jobs: Option<NonZeroUsize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            transport: TransportChoice::Auto,
            worker_path: None,
            job_timeout: Duration::from_secs(120),
            worker_memory_mib: None,
            jobs: None,
        }
    }
}

/// What this process may really use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub cpus: usize,
    /// In bytes.
    pub memory: u64,
}
