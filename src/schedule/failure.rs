//! Why a job gave no output, in words for the user.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::protocol::job::JobError;

use crate::pool::Exit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// `Stopped` and `Evicted` ask the waiter to submit what it needs now.
    Job(JobError),
    /// The job is poisonous, and is refused until its input changes.
    Defeated(Defeat),
    /// No job can run, for this reason.
    NoClang(String),
}

/// How a job ended its worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defeat {
    pub cause: Cause,
    /// The kind of job.
    pub job: &'static str,
    pub subject: PathBuf,
    pub log: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Crash(Exit),
    /// It ran past this limit.
    Time(Duration),
    /// It grew past this limit, in bytes.
    Memory(u64),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(error) => error.fmt(formatter),
            Self::Defeated(defeat) => defeat.fmt(formatter),
            Self::NoClang(reason) => formatter.write_str(reason),
        }
    }
}

impl fmt::Display for Defeat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.subject.file_name().unwrap_or_default().display();
        write!(formatter, "Clang {} on {file} ({}). ", self.cause, self.job)?;
        formatter.write_str(match self.cause {
            Cause::Crash(Exit::Signal(libc::SIGKILL)) => "The system may have run out of memory. ",
            Cause::Crash(_) => "",
            Cause::Time(_) => "Raise the limit with --job-timeout=SECONDS. ",
            Cause::Memory(_) => "Raise the limit with --worker-memory=MIB. ",
        })?;
        formatter.write_str("cofferd tries again when the file changes.")?;
        self.log.iter().try_for_each(|log| write!(formatter, " The worker's log is {}", log.display()))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crash(exit) if exit.is_from_outside() => write!(formatter, "was killed by {exit}"),
            Self::Crash(Exit::Broken(reason)) => write!(formatter, "crashed ({reason})"),
            Self::Crash(exit) => write!(formatter, "crashed with {exit}"),
            Self::Time(limit) => write!(formatter, "ran past the time limit of {} s", limit.as_secs_f64()),
            Self::Memory(limit) => write!(formatter, "grew past the memory limit of {} MiB", limit >> 20),
        }
    }
}
