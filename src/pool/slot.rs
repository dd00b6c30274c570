//! A place for one worker, and the crash budget that outlives its workers.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::wire::JobId;

use super::{Usage, WorkerId};

/// How many crashes in a row a slot is restarted after.
pub const CRASH_BUDGET: u32 = 5;
/// The wait after a second crash in a row. It doubles with each further one; a first costs no wait.
pub const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// A worker that lived this long restores the budget.
pub const HEALTHY_UPTIME: Duration = Duration::from_secs(10);
pub const COOLDOWN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Stateful, for any number of documents.
    Shared,
    /// Stateful, for one document that may kill its worker.
    Isolated,
    Stateless,
}

#[derive(Debug)]
pub enum State {
    /// A worker starts on demand.
    Vacant,
    /// No worker may start yet.
    Resting {
        until: Instant,
        then_restarts: bool,
    },
    Live(Worker),
}

#[derive(Debug)]
pub struct Slot {
    pub name: String,
    pub kind: Kind,
    pub state: State,
    pub crashes: u32,
    /// How much of the crash budget is spent.
    pub crashes_in_a_row: u32,
}

#[derive(Debug)]
pub struct Worker {
    pub id: WorkerId,
    pub pid: Option<u32>,
    pub log: Option<PathBuf>,
    pub started: Instant,
    /// Whether it has loaded libclang. It gets no job before.
    pub is_ready: bool,
    pub runs: Vec<Run>,
    /// When it last finished a job, or became ready.
    pub last_active: Instant,
    pub jobs_done: u32,
    /// What its caches are warm for.
    pub affinity: Option<Digest>,
    /// Whether those caches are for an open file, which makes them worth keeping.
    pub serves_user: bool,
    pub usage: Usage,
    pub measured: Instant,
    /// Whether it was idle when last measured, and has stayed so.
    pub is_settled: bool,
    pub shedding: Shedding,
}

/// Whether a worker that uses too much memory has been asked to free some since its last job, and has done so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shedding {
    NotAsked,
    Asked,
    Done,
}

/// A job on a worker.
#[derive(Debug)]
pub struct Run {
    pub job: JobId,
    pub started: Instant,
    /// The time that counts against the job's limit.
    pub spent: Duration,
    /// How long it has gone without using the CPU.
    pub blocked: Duration,
    pub was_asked_to_stop: bool,
    /// When its worker is killed, unless the job has stopped.
    pub grace_ends: Option<Instant>,
}

impl Run {
    pub fn new(job: JobId, now: Instant) -> Self {
        let (spent, blocked) = (Duration::ZERO, Duration::ZERO);
        Self { job, started: now, spent, blocked, was_asked_to_stop: false, grace_ends: None }
    }
}

impl Worker {
    pub(super) fn new(id: WorkerId, now: Instant) -> Self {
        Self {
            id,
            pid: None,
            log: None,
            started: now,
            is_ready: false,
            runs: Vec::new(),
            last_active: now,
            jobs_done: 0,
            affinity: None,
            serves_user: false,
            usage: Usage::default(),
            measured: now,
            is_settled: false,
            shedding: Shedding::NotAsked,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.is_ready && self.runs.is_empty()
    }
}

impl Slot {
    pub(super) fn new(name: String, kind: Kind) -> Self {
        Self { name, kind, state: State::Vacant, crashes: 0, crashes_in_a_row: 0 }
    }

    pub fn worker(&self) -> Option<&Worker> {
        if let State::Live(worker) = &self.state { Some(worker) } else { None }
    }

    pub(super) fn worker_mut(&mut self) -> Option<&mut Worker> {
        if let State::Live(worker) = &mut self.state { Some(worker) } else { None }
    }

    pub fn rests_until(&self) -> Option<Instant> {
        if let State::Resting { until, .. } = self.state { Some(until) } else { None }
    }

    pub(super) fn charge_crash(&mut self, uptime: Duration, wants_restart: bool, now: Instant) {
        self.crashes += 1;
        self.crashes_in_a_row = if uptime >= HEALTHY_UPTIME { 1 } else { self.crashes_in_a_row + 1 };
        let (rest, then_restarts) = match self.crashes_in_a_row {
            ..=1 => (Duration::ZERO, wants_restart),
            count @ ..=CRASH_BUDGET => (FIRST_BACKOFF * (1 << (count - 2)), wants_restart),
            _ => {
                self.crashes_in_a_row = 0;
                (COOLDOWN, false)
            }
        };
        self.state = State::Resting { until: now + rest, then_restarts };
    }
}
