//! All that passes between the pool and the transports.

use std::fmt;
use std::path::PathBuf;

pub use cofferd_worker::os::Usage;
use cofferd_worker::protocol::wire::{FromWorker, ToWorker};
use cofferd_worker::protocol::worker::Role;
use serde::{Deserialize, Serialize};

/// One life of a worker. Its successor in the same slot has another id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkerId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    Process,
    InProcess,
}

#[derive(Debug)]
pub enum Command {
    /// Answered by [`Event::Started`] and then the worker's first message, or by [`Event::Ended`].
    Start {
        worker: WorkerId,
        name: String,
        role: Role,
        transport: Transport,
    },
    Send(WorkerId, ToWorker),
    /// The pool has forgotten the worker, and ignores whatever else comes from it.
    Kill(WorkerId),
    /// Answered by [`Event::Usage`].
    Measure(WorkerId),
    /// Answered by [`Event::Memory`].
    MeasureMemory,
    /// Adds a line to a worker's log.
    Record {
        log: PathBuf,
        line: String,
    },
}

#[derive(Debug)]
pub enum Event {
    /// A worker in the master's process has neither a pid nor a log.
    Started {
        worker: WorkerId,
        pid: Option<u32>,
        log: Option<PathBuf>,
    },
    Message(WorkerId, FromWorker),
    Ended(WorkerId, Exit),
    /// `None` if the worker cannot be measured.
    Usage(WorkerId, Option<Usage>),
    Memory(Memory),
}

/// How a worker ended unasked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Signal(i32),
    Status(i32),
    /// It could not be started, or did not keep to the protocol.
    Broken(String),
}

/// Bytes of the machine's memory, or of the container's if that leaves less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub available: u64,
    pub total: u64,
}

impl Exit {
    /// Whether somebody ended the worker, rather than the worker failing.
    pub fn is_from_outside(&self) -> bool {
        matches!(self, Self::Signal(libc::SIGKILL | libc::SIGTERM))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match *self {
            Self::Signal(libc::SIGSEGV) => "SIGSEGV",
            Self::Signal(libc::SIGABRT) => "SIGABRT",
            Self::Signal(libc::SIGBUS) => "SIGBUS",
            Self::Signal(libc::SIGILL) => "SIGILL",
            Self::Signal(libc::SIGFPE) => "SIGFPE",
            Self::Signal(libc::SIGTRAP) => "SIGTRAP",
            Self::Signal(libc::SIGKILL) => "SIGKILL",
            Self::Signal(libc::SIGTERM) => "SIGTERM",
            Self::Signal(number) => return write!(formatter, "signal {number}"),
            Self::Status(status) => return write!(formatter, "exit status {status}"),
            Self::Broken(ref reason) => reason,
        })
    }
}
