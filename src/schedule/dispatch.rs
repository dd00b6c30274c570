//! Decides which tasks start, where, and which must make room.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::wire::{JobId, ToWorker};

use super::tasks::{Parse, Rank, Task};
use super::{Failure, Priority, Scheduler};
use crate::pool::SlotId;
use crate::pool::slot::{Kind, Run, Shedding, Worker};

/// How long a stateless job has to reach a checkpoint once it is asked to stop.
pub const GRACE: Duration = Duration::from_secs(2);
/// The same, when a High job needs its worker.
pub const URGENT_GRACE: Duration = Duration::from_millis(100);
/// How many full parses a stateful worker runs at once, beside that of the file in use. Each holds an AST.
pub const FULL_PARSES: usize = 3;
/// How many Low parses a stateful worker starts together, so that restoring a session does not start them all.
pub const LOW_PARSES: usize = 2;
/// A parse that has taken this long no longer counts among those, so that it holds up no other document.
pub const SLOW_PARSE: Duration = Duration::from_secs(1);

impl Scheduler {
    /// Brings the workers in line with the tasks. Every change of state ends with this.
    pub(super) fn dispatch(&mut self, now: Instant) {
        if self.is_shut_down {
            return;
        }
        self.pool.wake_rested(now);
        self.dispatch_stateful(now);
        self.dispatch_stateless(now);
        self.deadline = self.plan_next_tick(now);
    }

    fn dispatch_stateful(&mut self, now: Instant) {
        // The workers that a task is waiting to have to itself.
        let mut draining = Vec::new();
        for (_, _, id) in self.tasks.stateful_queue().collect::<Vec<_>>() {
            let Some(task) = self.tasks.get(id) else { continue };
            let Some(document) = task.job.document() else { continue };
            if task.parse().is_none() && self.bound_slot(document).is_none() {
                self.finish(id, Err(Failure::Job(JobError::Evicted)));
                continue;
            }
            let Some(slot) = self.bind(document, now).filter(|slot| !draining.contains(slot)) else {
                continue;
            };
            let Some((task, worker)) = self.tasks.get(id).zip(self.pool.worker(slot)) else { continue };
            let must_be_alone = |task: &Task| {
                self.pool.kind(slot) == Some(Kind::Isolated) && self.blame.verdict(task).is_some()
            };
            if self.runs_on(worker).any(|(_, other)| must_be_alone(task) || must_be_alone(other)) {
                draining.push(slot);
            } else if worker.is_ready && self.has_room(worker, task, now) {
                self.run(id, slot, now);
            }
        }
    }

    fn has_room(&self, worker: &Worker, task: &Task, now: Instant) -> bool {
        let parses = || self.runs_on(worker).filter(|(_, other)| other.parse().is_some());
        let is_alike =
            |other: &Task| other.job.document() == task.job.document() && other.parse() == task.parse();
        let is_crowded = || parses().filter(|(run, _)| now < run.started + SLOW_PARSE).count() >= LOW_PARSES;
        let is_full = |task: &Task| task.parse() == Some(Parse::Full);
        let most_full = FULL_PARSES + usize::from(self.is_in_use(task));
        task.parse().is_none()
            || !(parses().any(|(_, other)| is_alike(other))
                || is_full(task) && parses().filter(|(_, other)| is_full(other)).count() >= most_full
                || task.priority() == Priority::Low && is_crowded())
    }

    fn is_in_use(&self, task: &Task) -> bool {
        self.in_use.as_ref().is_some_and(|path| path.as_os_str() == task.subject.as_os_str())
    }

    fn dispatch_stateless(&mut self, now: Instant) {
        while let Some((id, slot)) = self.next_match(Priority::High) {
            self.run(id, slot, now);
        }
        let slots = self.allowance.most + 1;
        let high = self.tasks.stateless_queue(Priority::High).take(slots).count();
        let (allowance, _) = self.allowance.current(now);
        let room_for_low = |this: &Self| {
            let (busy, low) = (this.stateless_runs().count(), this.low_runs().len());
            allowance.saturating_sub(low).min((slots - 1).saturating_sub(busy + high))
        };
        while high == 0
            && room_for_low(self) > 0
            && let Some((id, slot)) = self.next_match(Priority::Low)
        {
            self.run(id, slot, now);
        }

        let low: Vec<_> = self.tasks.stateless_queue(Priority::Low).take(room_for_low(self)).collect();
        let keeps_reserve = low.iter().any(|&(_, rank, _)| rank > Rank::Editing)
            || self.stateless_runs().any(|(_, _, task)| task.rank() > Rank::Editing);
        self.pool.keep_free(high + low.len() + usize::from(keeps_reserve), now);

        let victims = self.low_runs();
        let free = self.pool.workers_of(Kind::Stateless).filter(|(_, worker)| worker.runs.is_empty()).count();
        let (in_the_way, surplus) = (high.saturating_sub(free), victims.len().saturating_sub(allowance));
        for (index, id) in victims.into_iter().enumerate().take(in_the_way.max(surplus)) {
            self.ask_to_stop(id, Some(now + if index < in_the_way { URGENT_GRACE } else { GRACE }));
        }
    }

    /// The next queued task of a priority, and the idle worker that suits it best.
    fn next_match(&self, priority: Priority) -> Option<(JobId, SlotId)> {
        let queue = || self.tasks.stateless_queue(priority);
        let is_awaited =
            |id| priority == Priority::High && self.tasks.get(id).is_some_and(|it| self.is_in_use(it));
        let (_, rank, id) = queue().find(|&(.., id)| is_awaited(id)).or_else(|| queue().next())?;
        let wanted = self.tasks.get(id)?.affinity;
        let idle = || self.pool.workers_of(Kind::Stateless).filter(|(_, worker)| worker.is_idle());
        // Background work keeps one started worker free, so that a request need not wait for libclang to load.
        if priority == Priority::Low && rank > Rank::Editing && idle().count() < 2 {
            return None;
        }
        // Caches for open files gather in one worker, which other jobs leave free.
        let serves_user = wanted.is_some() && rank == Rank::Editing;
        let (slot, _) = idle().max_by_key(|(_, worker)| {
            let is_warm = wanted.is_some() && worker.affinity == wanted;
            (is_warm, worker.serves_user == serves_user, worker.last_active)
        })?;
        Some((id, slot))
    }

    /// The Low jobs on stateless workers, the cheapest to lose first.
    fn low_runs(&self) -> Vec<JobId> {
        let mut low: Vec<_> =
            self.stateless_runs().filter(|(_, _, task)| task.priority() == Priority::Low).collect();
        low.sort_by_key(|(_, run, task)| {
            Reverse((run.grace_ends.is_some(), task.rank(), run.started, run.job))
        });
        low.into_iter().map(|(_, run, _)| run.job).collect()
    }

    pub(super) fn stateless_runs(&self) -> impl Iterator<Item = (SlotId, &Run, &Task)> {
        let workers = self.pool.workers_of(Kind::Stateless);
        workers.flat_map(|(slot, worker)| self.runs_on(worker).map(move |(run, task)| (slot, run, task)))
    }

    fn run(&mut self, id: JobId, slot: SlotId, now: Instant) {
        self.tasks.set_slot(id, Some(slot));
        let Some((task, worker)) = self.tasks.get(id).zip(self.pool.worker_mut(slot)) else { return };
        worker.runs.push(Run::new(id, now));
        (worker.is_settled, worker.shedding) = (false, Shedding::NotAsked);
        if task.affinity.is_some() {
            (worker.affinity, worker.serves_user) = (task.affinity, task.rank() == Rank::Editing);
        }
        self.pool.send(slot, ToWorker::Run(id, task.job.clone()));
    }

    /// With a `deadline`, the job's worker is killed if the job is still running then.
    pub(super) fn ask_to_stop(&mut self, id: JobId, deadline: Option<Instant>) {
        let Some((slot, run)) = self.run_mut(id) else { return };
        run.grace_ends = run.grace_ends.into_iter().chain(deadline).min();
        if !std::mem::replace(&mut run.was_asked_to_stop, true) {
            self.pool.send(slot, ToWorker::Stop(id));
        }
    }

    /// A job that is wanted after all may finish. If it is still in the way, its grace begins anew.
    pub(super) fn reprieve(&mut self, id: JobId) {
        if let Some((_, run)) = self.run_mut(id) {
            run.grace_ends = None;
        }
    }

    fn run_mut(&mut self, id: JobId) -> Option<(SlotId, &mut Run)> {
        let slot = self.tasks.get(id)?.slot?;
        Some((slot, self.pool.worker_mut(slot)?.runs.iter_mut().find(|run| run.job == id)?))
    }
}
