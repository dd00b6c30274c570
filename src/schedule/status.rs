//! What the scheduler and the pool are doing, for people and for tools.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Limit, Priority, Scheduler, TransportChoice};
use crate::pool::slot::{Kind, Slot, State};
use crate::pool::{SlotId, Transport};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub transport: Transport,
    pub transport_reason: String,
    /// libclang's version, once a worker has loaded it.
    pub libclang: Option<String>,
    /// Why no job can run.
    pub outage: Option<String>,
    /// The slots that have a worker, or have lost one.
    pub workers: Vec<WorkerStatus>,
    pub queued_high: usize,
    pub queued_low: usize,
    /// How many Low jobs may run now, of `most_allowed`.
    pub allowance: usize,
    pub most_allowed: usize,
    pub limited_by: Limit,
    pub job_timeout_seconds: f64,
    pub worker_memory_limit: u64,
    pub poisonous: Vec<PoisonousFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerStatus {
    pub name: String,
    pub state: String,
    /// Whether it is kept for one document that may kill it.
    pub is_isolated: bool,
    pub pid: Option<u32>,
    pub jobs: Vec<JobStatus>,
    /// Bytes of anonymous memory.
    pub memory: u64,
    pub documents: Vec<String>,
    pub crashes: u32,
    pub log: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobStatus {
    pub kind: String,
    pub file: String,
    pub priority: Priority,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PoisonousFile {
    pub file: String,
    pub job: String,
    pub reason: String,
}

impl Scheduler {
    pub fn status(&self, now: Instant) -> Status {
        let (allowance, limited_by) = self.allowance.current(now);
        let queued = |priority| self.tasks.queued().filter(|place| place.0 == priority).count();
        let used = self.pool.slots().filter(|(_, slot)| slot.worker().is_some() || slot.crashes > 0);
        let poisonous = self.blame.defeats().map(|defeat| PoisonousFile {
            file: defeat.subject.display().to_string(),
            job: defeat.job.into(),
            reason: defeat.to_string(),
        });
        let choice = match self.settings.transport {
            TransportChoice::Auto => "the default",
            TransportChoice::Process | TransportChoice::InProcess => "chosen with --workers",
        };
        Status {
            transport: self.pool.transport,
            transport_reason: self.fallback_reason.as_deref().unwrap_or(choice).into(),
            libclang: self.installation.as_ref().map(|installation| installation.version.clone()),
            outage: self.outage.as_ref().map(|(reason, _)| reason.clone()),
            workers: used.map(|(id, slot)| self.worker_status(id, slot, now)).collect(),
            queued_high: queued(Priority::High),
            queued_low: queued(Priority::Low),
            allowance,
            most_allowed: self.allowance.most,
            limited_by,
            job_timeout_seconds: self.settings.job_timeout.as_secs_f64(),
            worker_memory_limit: self.memory_limit,
            poisonous: poisonous.collect(),
        }
    }

    fn worker_status(&self, id: SlotId, slot: &Slot, now: Instant) -> WorkerStatus {
        let state = match &slot.state {
            State::Vacant => "stopped",
            State::Resting { .. } => "resting",
            State::Live(worker) if !worker.is_ready => "starting",
            State::Live(worker) if worker.is_idle() => "idle",
            State::Live(_) => "busy",
        };
        let worker = slot.worker();
        let jobs = worker.into_iter().flat_map(|worker| self.runs_on(worker)).map(|(run, task)| JobStatus {
            kind: task.job.name().into(),
            file: task.subject.display().to_string(),
            priority: task.priority(),
            seconds: (now - run.started).as_secs_f64(),
        });
        let paths = self.documents_on(id).filter_map(|(_, document)| document.path.as_ref());
        WorkerStatus {
            name: slot.name.clone(),
            state: state.into(),
            is_isolated: slot.kind == Kind::Isolated,
            pid: worker.and_then(|worker| worker.pid),
            jobs: jobs.collect(),
            memory: worker.map_or(0, |worker| worker.usage.memory),
            documents: paths.map(|path| path.display().to_string()).collect(),
            crashes: slot.crashes,
            log: worker.and_then(|worker| Some(worker.log.as_ref()?.display().to_string())),
        }
    }
}
