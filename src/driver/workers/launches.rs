//! Starts worker processes on threads. A start waits for the disk and for the child's first time slice.

use std::path::PathBuf;
use std::sync::Arc;
use std::{io, thread};

use cofferd_worker::protocol::worker::Role;
use crossbeam_channel::{Receiver, Sender, unbounded};
use mio::Waker;
use rustc_hash::FxHashMap;

use super::logs::Logs;
use super::process::Process;
use crate::pool::WorkerId;

type Launched = (WorkerId, io::Result<Process>);

pub struct Launches {
    /// `None` for the running program.
    program: Option<PathBuf>,
    logs: Arc<Logs>,
    /// Each with whether it is still wanted.
    pending: FxHashMap<WorkerId, bool>,
    results: (Sender<Launched>, Receiver<Launched>),
    waker: Arc<Waker>,
}

impl Launches {
    pub fn new(program: Option<PathBuf>, logs: Logs, waker: Arc<Waker>) -> Self {
        Self { program, logs: logs.into(), pending: FxHashMap::default(), results: unbounded(), waker }
    }

    pub fn start(&mut self, worker: WorkerId, name: String, role: Role) -> io::Result<()> {
        let (program, logs) = (self.program.clone(), self.logs.clone());
        let (results, waker) = (self.results.0.clone(), self.waker.clone());
        thread::Builder::new().name("launcher".into()).spawn(move || {
            // Either fails only when the loop has ended.
            _ = results.send((worker, Process::start(program.as_deref(), role, logs.open(&name))));
            _ = waker.wake();
        })?;
        self.pending.insert(worker, true);
        Ok(())
    }

    /// Has the worker killed as soon as it has started, if it is among these.
    pub fn abandon(&mut self, worker: WorkerId) {
        self.pending.entry(worker).and_modify(|is_wanted| *is_wanted = false);
    }

    pub fn next_finished(&mut self) -> Option<Launched> {
        let (worker, mut started) = self.results.1.try_recv().ok()?;
        if self.pending.remove(&worker) == Some(false) {
            started.iter_mut().for_each(Process::kill);
        }
        Some((worker, started))
    }
}

impl Drop for Launches {
    /// Dropping a process reaps it, so none outlives the server.
    fn drop(&mut self) {
        self.results.1.iter().take(self.pending.len()).for_each(drop);
    }
}
