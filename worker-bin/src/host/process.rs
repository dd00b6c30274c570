//! The life of a worker process.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::sync::Mutex;

use crate::clang::Recovery;
use crate::os;
use crate::os::lock;
use crate::protocol::job::JobError;
use crate::protocol::wire::{self, FromWorker};
use crate::protocol::worker::Role;

/// A parse allocates and frees hundreds of megabytes, so the heap is one arena that is kept until the worker is
/// idle. Huge pages are left off: in a virtual machine their first touch cost more than they ever saved.
pub const MALLOC_TUNABLES: &str = "glibc.malloc.arena_max=1:\
    glibc.malloc.trim_threshold=1073741824:glibc.malloc.mmap_threshold=33554432:glibc.malloc.tcache_count=64";

/// Serves the master and never returns, if this process was started as a worker. Call it first in `main`.
pub fn run_if_worker() {
    if Role::of_this_process().is_some() {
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
