//! What happens to jobs, documents and slots when a worker ends, or cannot start.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::wire::JobId;
use cofferd_worker::protocol::worker::Installation;

use super::blame::Verdict;
use super::tasks::Task;
use super::watchdog::START_TIMEOUT;
use super::{Cause, Defeat, Failure, Report, Scheduler, TransportChoice};
use crate::pool::slot::{Kind, Worker};
use crate::pool::{Command, SlotId, Transport};

/// How many workers in a row may fail before they take a job.
pub const FAILED_STARTS: u32 = 3;
/// How long jobs are refused before a worker is tried again: the user may have installed what was missing.
pub const OUTAGE: Duration = Duration::from_secs(10);

/// Why a worker is lost.
#[derive(Debug)]
pub enum Loss {
    /// Any of its jobs may have caused it.
    Death(Cause),
    /// This job ran past the time limit.
    Hang(JobId),
    /// This job is no longer wanted, and has run far longer than usual.
    Overtaken(JobId),
    /// Somebody sent it `SIGSTOP`.
    Suspended,
    /// It never said that it was ready.
    Mute,
}

impl Scheduler {
    /// Ends a worker without blaming it or its jobs, which are run again.
    pub(super) fn retire(&mut self, slot: SlotId) {
        let worker = self.pool.remove(slot);
        self.unbind_all(slot);
        worker.iter().flat_map(|worker| &worker.runs).for_each(|run| self.requeue(run.job));
    }

    pub(super) fn lose(&mut self, slot: SlotId, loss: Loss, now: Instant) {
        let Some(worker) = self.pool.remove(slot) else { return };
        let account = self.describe(&worker, &loss);
        log::warn!("A worker {account}");
        let record = |log| Command::Record { log, line: format!("The worker {account}") };
        self.pool.commands.extend(worker.log.clone().map(record));

        let kind = self.pool.kind(slot);
        let is_expected = matches!(loss, Loss::Overtaken(_))
            || kind == Some(Kind::Isolated) && !worker.runs.is_empty()
            || self.runs_on(&worker).any(|(_, task)| self.blame.is_known_to_defeat_clang(&task.subject));
        if is_expected {
            self.pool.excuse_crash(slot);
        } else {
            self.pool.charge_crash(slot, &worker, now);
            if kind == Some(Kind::Stateless) {
                self.allowance.note_crash();
            }
        }
        self.unbind_all(slot);
        for run in &worker.runs {
            self.assign_blame(run.job, &worker, &loss, now);
            self.requeue(run.job);
        }
        if worker.runs.is_empty() && worker.jobs_done == 0 {
            self.note_failed_start(&loss, &account, now);
        }
    }

    fn describe(&self, worker: &Worker, loss: &Loss) -> String {
        let what = match loss {
            Loss::Death(Cause::Crash(exit)) if !worker.is_ready => format!("failed to start ({exit})"),
            Loss::Death(cause) => cause.to_string(),
            Loss::Hang(_) => Cause::Time(self.settings.job_timeout).to_string(),
            Loss::Overtaken(_) => "was slow with text that has since changed".into(),
            Loss::Suspended => "was suspended by a signal".into(),
            Loss::Mute => format!("did not answer within {} s", START_TIMEOUT.as_secs()),
        };
        let jobs =
            self.runs_on(worker).map(|(_, task)| format!("; {} {}", task.job.name(), task.subject.display()));
        what + &jobs.collect::<String>()
    }

    fn assign_blame(&mut self, id: JobId, worker: &Worker, loss: &Loss, now: Instant) {
        let Some(task) = self.tasks.get(id) else { return };
        match *loss {
            Loss::Death(ref cause) if worker.runs.len() == 1 => {
                self.blame.accuse(task, Defeat::of(task, cause.clone(), worker));
            }
            Loss::Death(_) => self.blame.note_presence(task),
            Loss::Hang(culprit) if culprit == id => {
                self.blame.convict(task, Defeat::of(task, Cause::Time(self.settings.job_timeout), worker));
            }
            Loss::Overtaken(culprit) if culprit == id => {}
            _ => return,
        }
        if let Some(document) = task.job.document().and_then(|document| self.documents.get_mut(&document)) {
            document.suspect(!matches!(loss, Loss::Death(_)), now);
            match loss {
                Loss::Hang(_) => document.note_hang(),
                Loss::Overtaken(_) => document.note_overtaking(),
                _ => {}
            }
        }
    }

    /// Puts a task whose run was cut short back in its queue, unless running it again is of no use.
    pub(super) fn requeue(&mut self, id: JobId) {
        self.tasks.set_slot(id, None);
        let Some(task) = self.tasks.get(id) else { return };
        let is_query = task.job.document().is_some() && task.parse().is_none();
        let failure = (task.is_outdated.then_some(Failure::Job(JobError::Stopped)))
            .or_else(|| self.refusal(task))
            .or(is_query.then_some(Failure::Job(JobError::Evicted)));
        if let Some(failure) = failure {
            self.finish(id, Err(failure));
        }
    }

    /// Why a task must not run. In the master's own process, one dead worker is reason enough.
    pub(super) fn refusal(&self, task: &Task) -> Option<Failure> {
        match (self.blame.verdict(task)?, self.pool.transport) {
            (Verdict::Poisonous(defeat), _) | (Verdict::Accused(defeat), Transport::InProcess) => {
                Some(Failure::Defeated(defeat.clone()))
            }
            _ => None,
        }
    }

    pub(super) fn note_ready(&mut self, slot: SlotId, loaded: Result<Installation, String>, now: Instant) {
        let installation = match loaded {
            Ok(installation) => installation,
            Err(advice) => return self.begin_outage(advice, now),
        };
        if let Some(worker) = self.pool.worker_mut(slot) {
            (worker.is_ready, worker.last_active) = (true, now);
        }
        if self.installation.as_ref() != Some(&installation) {
            self.reports.extend(installation.missing_headers().map(Report::Notice));
        }
        (self.installation, self.outage) = (Some(installation), None);
    }

    fn note_failed_start(&mut self, loss: &Loss, account: &str, now: Instant) {
        let has_ever_worked = self.installation.is_some();
        self.failed_starts += match loss {
            Loss::Mute if !has_ever_worked => FAILED_STARTS,
            Loss::Death(Cause::Crash(exit)) if exit.is_from_outside() && has_ever_worked => 0,
            Loss::Suspended if has_ever_worked => 0,
            _ => 1,
        };
        if self.failed_starts < FAILED_STARTS {
            return;
        }
        self.failed_starts = 0;
        if self.settings.transport == TransportChoice::Auto && self.pool.transport == Transport::Process {
            self.fall_back(format!("the worker process {account}"));
        } else {
            self.begin_outage(format!("cofferd cannot run Clang: its worker {account}."), now);
        }
    }

    fn fall_back(&mut self, reason: String) {
        self.reports.push_back(Report::Notice(format!(
            "cofferd now runs Clang in its own process, because {reason}. \
             A crash or a hang in Clang can now affect the server."
        )));
        (self.pool.transport, self.fallback_reason) = (Transport::InProcess, Some(reason));
        self.retire_where(|_| true);
        for (_, _, id) in self.tasks.queued().collect::<Vec<_>>() {
            if let Some(refusal) = self.tasks.get(id).and_then(|task| self.refusal(task)) {
                self.finish(id, Err(refusal));
            }
        }
    }

    fn begin_outage(&mut self, reason: String, now: Instant) {
        if self.outage.as_ref().is_none_or(|(told, _)| *told != reason) {
            self.reports.push_back(Report::Notice(reason.clone()));
        }
        self.retire_where(|worker| !worker.is_ready);
        for (_, _, id) in self.tasks.queued().collect::<Vec<_>>() {
            self.finish(id, Err(Failure::NoClang(reason.clone())));
        }
        self.outage = Some((reason, now + OUTAGE));
    }

    /// Lets a worker be tried at once, since what kept the last one from starting may be gone.
    pub fn end_outage(&mut self) {
        self.outage = None;
    }

    /// Why no job can run now.
    pub(super) fn outage(&self, now: Instant) -> Option<Failure> {
        let (reason, _) = self.outage.as_ref().filter(|(_, until)| now < *until)?;
        Some(Failure::NoClang(reason.clone()))
    }

    pub(super) fn retire_where(&mut self, is_chosen: impl Fn(&Worker) -> bool) {
        let chosen = self.pool.workers().filter(|(_, worker)| is_chosen(worker));
        for slot in chosen.map(|(slot, _)| slot).collect::<Vec<_>>() {
            self.retire(slot);
        }
        self.pool.reset();
    }
}

impl Defeat {
    pub(super) fn of(task: &Task, cause: Cause, worker: &Worker) -> Self {
        Self { cause, job: task.job.name(), subject: task.subject.clone(), log: worker.log.clone() }
    }
}
