//! The life of a worker process.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::clang::Recovery;
use crate::jobs::lock;
use crate::os;
use crate::protocol::job::JobError;
use crate::protocol::wire::{self, FromWorker};

/// A parse allocates and frees hundreds of megabytes, so the heap is one arena that is kept until the worker is
/// idle. Huge pages are left off: in a virtual machine their first touch cost more than they ever saved.
pub const MALLOC_TUNABLES: &str = "glibc.malloc.arena_max=1:\
    glibc.malloc.trim_threshold=1073741824:glibc.malloc.mmap_threshold=33554432:glibc.malloc.tcache_count=64";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Holds parsed files and answers queries about them.
    Stateful,
    /// Runs one-shot jobs.
    Stateless,
}

impl Role {
    /// The first argument of a worker process.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Stateful => "--role=stateful",
            Self::Stateless => "--role=stateless",
        }
    }
}

pub(crate) fn is_worker_process() -> bool {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    [Role::Stateful, Role::Stateless].iter().any(|role| first == role.flag())
}

/// Serves the master and never returns, if this process was started as a worker. Call it first in `main`.
pub fn run_if_worker() {
    if is_worker_process() {
        env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("info")).init();
        if let Err(error) = run() {
            log::error!("The worker could not start: {error}");
            std::process::exit(1);
        }
        os::end_with_descendants();
    }
}

fn run() -> io::Result<()> {
    os::become_expendable();
    let (input, mut output) = os::take_standard_streams()?;
    output.write_all(wire::greeting().as_bytes())?;
    let (mut input, output) = (BufReader::new(input), Mutex::new(output));
    let requests = std::iter::from_fn(|| match wire::read_frame(&mut input) {
        Ok(request) => Some(request),
        Err(error) => {
            if error.kind() != io::ErrorKind::UnexpectedEof {
                log::error!("A request could not be read: {error}");
            }
            os::end_with_descendants()
        }
    });
    super::serve(requests, move |message| send(&output, &message), Recovery::Die);
    Ok(())
}

fn send(output: &Mutex<File>, message: &FromWorker) {
    let frame = wire::frame(message).or_else(|error| match message {
        FromWorker::Done(id, _) => wire::frame(&FromWorker::Done(*id, Err(JobError::from(error)))),
        _ => Err(error),
    });
    if let Err(error) = frame.and_then(|frame| lock(output).write_all(&frame)) {
        log::error!("A reply could not be sent: {error}");
        os::end_with_descendants();
    }
}
