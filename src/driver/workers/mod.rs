//! Carries out the pool's commands, with worker processes or with threads.

mod launches;
mod logs;
mod machine;
mod process;
mod threads;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use mio::{Registry, Token, Waker};
use rustc_hash::FxHashMap;

use self::launches::Launches;
use self::logs::Logs;
pub use self::machine::machine;
use self::process::Process;
use self::threads::Threads;
use super::Signals;
use crate::pool::{Command, Event, Exit, Transport, WorkerId};
use crate::schedule::Settings;

/// Dropping it kills and reaps every worker process.
pub struct Workers {
    registry: Registry,
    first_token: usize,
    launches: Launches,
    /// A killed process stays here until its pipe ends.
    processes: FxHashMap<WorkerId, Process>,
    threads: Threads,
}

impl Workers {
    /// Every token from `first_token` up belongs to the workers.
    pub fn new(
        registry: Registry,
        waker: Arc<Waker>,
        first_token: usize,
        settings: &Settings,
        log_folder: Option<PathBuf>,
        signals: Signals,
    ) -> Self {
        Self {
            registry,
            first_token,
            launches: Launches::new(settings.worker_path.clone(), Logs::new(log_folder), waker.clone()),
            processes: FxHashMap::default(),
            threads: Threads::new(waker, signals),
        }
    }

    /// Never blocks. The caller hands the `events` to the scheduler, which may then have more commands.
    pub fn execute(&mut self, command: Command, events: &mut Vec<Event>) {
        match command {
            Command::Start { worker, name, role, transport } => {
                let started = match transport {
                    Transport::InProcess => (self.threads.start(worker, name))
                        .map(|()| events.push(Event::Started { worker, pid: None, log: None })),
                    Transport::Process => self.launches.start(worker, name, role),
                };
                events.extend(started.err().map(|error| broken(worker, error)));
            }
            Command::Send(worker, message) => match self.processes.get_mut(&worker) {
                Some(process) => {
                    events.extend(process.send(message).map(|reply| Event::Message(worker, reply)))
                }
                None => self.threads.send(worker, message),
            },
            Command::Kill(worker) => match self.processes.get_mut(&worker) {
                Some(process) => process.kill(),
                None => {
                    self.launches.abandon(worker);
                    self.threads.abandon(worker);
                }
            },
            Command::Measure(worker) => {
                events.push(Event::Usage(worker, self.processes.get(&worker).and_then(Process::measure)));
            }
            Command::MeasureMemory => events.extend(machine::memory().map(Event::Memory)),
            Command::Record { log, line } => logs::record(&log, &line),
        }
    }

    /// One of a worker's pipes is ready.
    pub fn ready(&mut self, token: Token, events: &mut Vec<Event>) {
        let worker = WorkerId(token.0.wrapping_sub(self.first_token));
        let Some(process) = self.processes.get_mut(&worker) else { return };
        if let Some(exit) = process.exchange(|message| events.push(Event::Message(worker, message))) {
            self.processes.remove(&worker);
            events.push(Event::Ended(worker, exit));
        }
    }

    /// The waker has fired.
    pub fn woken(&mut self, events: &mut Vec<Event>) {
        events.extend(self.threads.events());
        while let Some((worker, started)) = self.launches.next_finished() {
            let adopted = started.and_then(|process| self.adopt(worker, process));
            events.push(adopted.unwrap_or_else(|error| broken(worker, error)));
        }
    }

    fn adopt(&mut self, worker: WorkerId, mut process: Process) -> io::Result<Event> {
        process.register(&self.registry, Token(self.first_token + worker.0))?;
        let started = Event::Started { worker, pid: Some(process.pid()), log: process.log_path() };
        self.processes.insert(worker, process);
        Ok(started)
    }
}

fn broken(worker: WorkerId, error: io::Error) -> Event {
    Event::Ended(worker, Exit::Broken(error.to_string()))
}

impl Drop for Workers {
    fn drop(&mut self) {
        // All at once, before each is waited for.
        self.processes.values_mut().for_each(Process::kill);
    }
}
