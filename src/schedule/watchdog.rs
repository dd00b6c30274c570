//! The rules that go by the clock and by readings: hangs, growth, grace periods and idleness.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::wire::ToWorker;

use super::allowance::MEMORY_INTERVAL;
use super::bindings::FIRST_PATIENCE;
use super::recovery::Loss;
use super::{Cause, Priority, Scheduler};
use crate::pool::slot::{Kind, Shedding, Worker};
use crate::pool::{Command, SlotId, Usage};

/// How often a worker is measured while it has something to do.
pub const READING_INTERVAL: Duration = Duration::from_millis(250);
/// A longer gap between readings means that the master itself was suspended, which is no job's fault.
const LONGEST_GAP: Duration = Duration::from_secs(1);
pub const START_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a worker that is not needed stays.
pub const IDLE_LIFE: Duration = Duration::from_secs(1);
const HIGHEST_WATERMARK: u64 = 1536 << 20;
/// A younger stateful worker is large because its file is, and its successor would be no smaller.
pub const JOBS_BEFORE_RECYCLING: u32 = 32;

impl Scheduler {
    pub(super) fn run_timers(&mut self, now: Instant) {
        let is_due = |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= now);
        let overdue = self.stateless_runs().filter(|(_, run, _)| is_due(run.grace_ends));
        let unneeded = self.unneeded_workers().filter(|&(_, ends)| ends <= now);
        let ending: Vec<_> = overdue.map(|(slot, ..)| slot).chain(unneeded.map(|(slot, _)| slot)).collect();
        ending.into_iter().for_each(|slot| self.retire(slot));

        if is_due(self.next_reading) {
            self.next_reading = None;
            let unsettled = self.pool.workers().filter(|(_, worker)| !worker.is_settled);
            let commands: Vec<_> = unsettled.map(|(_, worker)| Command::Measure(worker.id)).collect();
            self.pool.commands.extend(commands);
        }
        if self.has_low_work() && self.allowance.next_reading <= now {
            self.allowance.next_reading = now + MEMORY_INTERVAL;
            self.pool.commands.push_back(Command::MeasureMemory);
        }
    }

    /// `None` once nothing runs and nothing is left to tidy up, so that an idle server never wakes.
    pub(super) fn plan_next_tick(&mut self, now: Instant) -> Option<Instant> {
        let is_watching = self.pool.workers().any(|(_, worker)| !worker.is_settled);
        self.next_reading = is_watching.then(|| self.next_reading.unwrap_or(now + READING_INTERVAL));
        let budget = [Some(self.allowance.next_reading), self.allowance.lifts_at(now)];
        let has_low_work = self.has_low_work();
        (budget.into_iter().flatten().filter(|_| has_low_work))
            .chain(self.next_reading)
            .chain(self.pool.slots().filter_map(|(_, slot)| slot.rests_until()))
            .chain(self.stateless_runs().filter_map(|(_, run, _)| run.grace_ends))
            .chain(self.unneeded_workers().map(|(_, ends)| ends))
            .min()
    }

    fn has_low_work(&self) -> bool {
        self.tasks.stateless_queue(Priority::Low).next().is_some()
            || self.stateless_runs().any(|(_, _, task)| task.priority() == Priority::Low)
    }

    /// The idle workers that nothing would miss, and when each ends. One stateless worker always stays.
    fn unneeded_workers(&self) -> impl Iterator<Item = (SlotId, Instant)> {
        let idle = |kind| self.pool.workers_of(kind).filter(|(_, worker)| worker.is_idle());
        let kept = idle(Kind::Stateless).max_by_key(|(_, worker)| (worker.serves_user, worker.last_active));
        let stateless =
            idle(Kind::Stateless).filter(move |(slot, _)| kept.is_some_and(|kept| kept.0 != *slot));
        let has_spare_shared = self.pool.workers_of(Kind::Shared).count() > self.documents.len();
        let stateful = idle(Kind::Shared).filter(move |_| has_spare_shared).chain(idle(Kind::Isolated));
        let unneeded =
            stateless.chain(stateful.filter(|&(slot, _)| self.documents_on(slot).next().is_none()));
        unneeded.map(|(slot, worker)| (slot, worker.last_active + IDLE_LIFE))
    }

    pub(super) fn note_usage(&mut self, slot: SlotId, usage: Option<Usage>, now: Instant) {
        let Some(worker) = self.pool.worker_mut(slot) else { return };
        let cpu = usage.map(|usage| usage.cpu.saturating_sub(worker.usage.cpu));
        for run in &mut worker.runs {
            let passed = (now - worker.measured.max(run.started)).min(LONGEST_GAP);
            let is_low = self.tasks.get(run.job).is_some_and(|task| task.priority() == Priority::Low);
            run.spent += cpu.filter(|_| is_low).unwrap_or(passed).min(passed);
            run.blocked = if cpu == Some(Duration::ZERO) { run.blocked + passed } else { Duration::ZERO };
        }
        (worker.usage, worker.measured) = (usage.unwrap_or_default(), now);
        worker.is_settled = worker.is_idle();
        match self.pool.worker(slot).and_then(|worker| self.find_fault(worker, now)) {
            Some(loss) => self.lose(slot, loss, now),
            None => self.apply_watermark(slot),
        }
    }

    fn find_fault(&self, worker: &Worker, now: Instant) -> Option<Loss> {
        if worker.usage.is_suspended {
            return Some(Loss::Suspended);
        }
        if !worker.is_ready {
            return (worker.pid.is_some() && now >= worker.started + START_TIMEOUT).then_some(Loss::Mute);
        }
        if worker.usage.memory > self.memory_limit && !worker.runs.is_empty() {
            return Some(Loss::Death(Cause::Memory(self.memory_limit)));
        }
        self.runs_on(worker).find_map(|(run, task)| {
            if run.spent.max(run.blocked) >= self.settings.job_timeout {
                return Some(Loss::Hang(run.job));
            }
            let document = self.documents.get(&task.job.document()?).filter(|_| !task.is_skim());
            let patience = document.map_or(FIRST_PATIENCE, |document| document.patience(task.parse()));
            let is_unwanted = task.is_outdated || task.is_cancelled();
            (is_unwanted && run.spent.max(run.blocked) >= patience).then_some(Loss::Overtaken(run.job))
        })
    }

    /// Between jobs, a large worker first drops what it can rebuild, and is replaced if that is not enough.
    pub(super) fn apply_watermark(&mut self, slot: SlotId) {
        let (limit, is_stateless) = (self.memory_limit, self.pool.kind(slot) == Some(Kind::Stateless));
        let Some(worker) = self.pool.worker_mut(slot).filter(|worker| worker.is_idle()) else { return };
        if worker.usage.memory <= (limit / 2).min(HIGHEST_WATERMARK) {
            return;
        }
        let is_worn = worker.jobs_done >= JOBS_BEFORE_RECYCLING || worker.usage.memory > limit;
        match worker.shedding {
            _ if is_stateless => self.retire(slot),
            Shedding::NotAsked if worker.is_settled => {
                worker.shedding = Shedding::Asked;
                self.pool.send(slot, ToWorker::Shed);
            }
            Shedding::Done if is_worn => self.retire(slot),
            _ => {}
        }
    }
}
