//! Carries out the pool's commands, with worker processes or with threads.

mod linux;
mod logs;
mod machine;
mod process;
mod threads;

use std::path::PathBuf;
use std::sync::Arc;

use mio::{Registry, Token, Waker};
use rustc_hash::FxHashMap;

pub(super) use self::linux::with_short_path;
pub use self::linux::{own_usage, usage};
use self::logs::Logs;
pub use self::machine::machine;
use self::process::Process;
use self::threads::Threads;
use crate::pool::{Command, Event, Exit, Transport, WorkerId};
use crate::schedule::Settings;

/// Dropping it kills and reaps every worker process.
pub struct Workers {
    registry: Registry,
    first_token: usize,
    /// `None` for the running program.
    program: Option<PathBuf>,
    logs: Logs,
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
    ) -> Self {
        Self {
            registry,
            first_token,
            program: settings.worker_path.clone(),
            logs: Logs::new(log_folder),
            processes: FxHashMap::default(),
            threads: Threads::new(waker),
        }
    }

    /// Never blocks. The caller hands the `events` to the scheduler, which may then have more commands.
    pub fn execute(&mut self, command: Command, events: &mut Vec<Event>) {
        match command {
            Command::Start { worker, name, role, transport } => {
                let started = match transport {
                    Transport::InProcess => self.threads.start(worker, name).map(|()| Event::Started {
                        worker,
                        pid: None,
                        log: None,
                    }),
                    Transport::Process => {
                        let (log, token) = (self.logs.open(&name), Token(self.first_token + worker.0));
                        Process::start(self.program.as_deref(), role, log, &self.registry, token).map(
                            |process| {
                                let (pid, log) = (Some(process.pid()), process.log_path());
                                self.processes.insert(worker, process);
                                Event::Started { worker, pid, log }
                            },
                        )
                    }
                };
                events.push(
                    started.unwrap_or_else(|error| Event::Ended(worker, Exit::Broken(error.to_string()))),
                );
            }
            Command::Send(worker, message) => match self.processes.get_mut(&worker) {
                Some(process) => {
                    events.extend(process.send(message).map(|reply| Event::Message(worker, reply)))
                }
                None => self.threads.send(worker, message),
            },
            Command::Kill(worker) => match self.processes.get_mut(&worker) {
                Some(process) => process.kill(),
                None => self.threads.abandon(worker),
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
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // All at once, before each is waited for.
        self.processes.values_mut().for_each(Process::kill);
    }
}
