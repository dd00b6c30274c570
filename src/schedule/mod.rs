//! Runs jobs on the pool's workers, and keeps whatever Clang does there from reaching the user.
//!
//! Nothing here does I/O. Events and the time go in; commands, reports and the next deadline come out.

mod allowance;
mod bindings;
mod blame;
mod dispatch;
mod failure;
mod recovery;
mod status;
mod tasks;
#[cfg(test)]
mod tests;
mod watchdog;
mod work;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Instant;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::job::{JobError, Output};
use cofferd_worker::protocol::wire::{FromWorker, JobId, ToWorker};
use cofferd_worker::protocol::worker::Installation;

use self::allowance::Allowance;
pub use self::allowance::Limit;
use self::bindings::Document;
use self::blame::Blame;
use self::dispatch::GRACE;
pub use self::failure::{Cause, Defeat, Failure};
use self::recovery::Loss;
pub use self::status::{Status, WorkerStatus};
use self::tasks::{Parse, Task, Tasks};
pub use self::work::{Machine, Priority, Report, Settings, Ticket, TransportChoice, Work, typed};
use crate::pool::slot::{Kind, Run, Shedding, Worker};
use crate::pool::{Command, Event, Exit, Pool, SlotId, Transport};

const LARGEST_DEFAULT_MEMORY_LIMIT: u64 = 8 << 30;
/// Bounds `-j`, since every slot is looked at for every event.
const MOST_CPUS: usize = 256;

pub struct Scheduler {
    settings: Settings,
    cpus: usize,
    /// For each worker, in bytes.
    memory_limit: u64,
    pool: Pool,
    tasks: Tasks,
    documents: BTreeMap<DocumentId, Document>,
    allowance: Allowance,
    blame: Blame,
    installation: Option<Installation>,
    /// How many workers in a row have ended before they took a job.
    failed_starts: u32,
    fallback_reason: Option<String>,
    /// Why no job can run, and when to try again.
    outage: Option<(String, Instant)>,
    reports: VecDeque<Report>,
    next_reading: Option<Instant>,
    deadline: Option<Instant>,
    /// The file that the user last edited or asked about. Its jobs do not wait behind a crowd of others.
    in_use: Option<PathBuf>,
    is_shut_down: bool,
}

impl Scheduler {
    pub fn new(settings: Settings, machine: Machine, now: Instant) -> Self {
        let cpus = settings.jobs.map_or(machine.cpus, usize::from).clamp(1, MOST_CPUS);
        let default_limit = (machine.memory / 2).min(LARGEST_DEFAULT_MEMORY_LIMIT);
        let transport = match settings.transport {
            TransportChoice::Auto | TransportChoice::Process => Transport::Process,
            TransportChoice::InProcess => Transport::InProcess,
        };
        Self {
            memory_limit: settings.worker_memory_mib.map_or(default_limit, |mib| mib.saturating_mul(1 << 20)),
            settings,
            cpus,
            pool: Pool::new(cpus, transport),
            tasks: Tasks::default(),
            documents: BTreeMap::new(),
            allowance: Allowance::new(cpus, now),
            blame: Blame::default(),
            installation: None,
            failed_starts: 0,
            fallback_reason: None,
            outage: None,
            reports: VecDeque::new(),
            next_reading: None,
            deadline: None,
            in_use: None,
            is_shut_down: false,
        }
    }

    /// The ticket gets exactly one [`Report::Done`], unless it is released first.
    pub fn submit(&mut self, work: Work, now: Instant) -> Ticket {
        let document = work.job.document();
        if let Some(document) = document {
            self.documents.entry(document).or_default().path.get_or_insert_with(|| work.subject.clone());
        }
        let (ticket, id) = self.tasks.add(work);
        let task = self.tasks.get(id);
        if let Some(refusal) = self.outage(now).or_else(|| self.refusal(task?)) {
            self.finish(id, Err(refusal));
        } else if let Some(document) = document.filter(|_| task.and_then(Task::parse) == Some(Parse::Full)) {
            self.readmit(document);
        } else {
            self.reprieve(id);
        }
        self.dispatch(now);
        ticket
    }

    /// The ticket gets no more reports. A task that nobody waits for is cancelled.
    pub fn release(&mut self, ticket: Ticket, now: Instant) {
        self.reports.retain(
            |report| !matches!(report, Report::Partial(to, _) | Report::Done(to, _) if *to == ticket),
        );
        if let Some(id) = self.tasks.release(ticket)
            && let Some(task) = self.tasks.get(id).filter(|task| task.is_cancelled())
        {
            // Killing a stateful worker costs other documents their ASTs, so the watchdog is slower to do it.
            self.ask_to_stop(id, task.job.document().is_none().then_some(now + GRACE));
        }
        self.dispatch(now);
    }

    /// A task has the highest priority among its waiters.
    pub fn set_priority(&mut self, ticket: Ticket, priority: Priority, now: Instant) {
        if let Some(id) = self.tasks.set_priority(ticket, priority).filter(|_| priority == Priority::High) {
            self.reprieve(id);
        }
        self.dispatch(now);
    }

    /// Starts the workers that the document will need, so that libclang loads while its command is found.
    pub fn document_opened(&mut self, document: DocumentId, now: Instant) {
        if !self.is_shut_down && self.outage(now).is_none() {
            self.bind(document, now);
            if self.pool.workers_of(Kind::Stateless).next().is_none() {
                self.pool.keep_free(1, now);
            }
        }
        self.dispatch(now);
    }

    pub fn file_used(&mut self, path: &Path, now: Instant) {
        if self.in_use.as_deref() != Some(path) {
            self.in_use = Some(path.to_owned());
            self.dispatch(now);
        }
    }

    /// The parses submitted so far are outdated. One that is cut short ends as `Stopped`, and is not run again.
    pub fn document_edited(&mut self, document: DocumentId, now: Instant) {
        self.allowance.note_activity(now);
        self.in_use = self.documents.get(&document).and_then(|it| it.path.clone());
        for id in self.tasks_of(document).collect::<Vec<_>>() {
            self.tasks.mark_outdated(id);
        }
        if let Some(slot) = self.bound_slot(document) {
            self.pool.send(slot, ToWorker::Update(document));
        }
        self.dispatch(now);
    }

    /// The document's outstanding jobs end as `Stopped`.
    pub fn document_closed(&mut self, document: DocumentId, now: Instant) {
        for id in self.tasks_of(document).collect::<Vec<_>>() {
            self.finish(id, Err(Failure::Job(JobError::Stopped)));
            self.ask_to_stop(id, None);
        }
        let bound = self.documents.remove(&document).and_then(|document| document.slot);
        if let Some(slot) = bound.filter(|&slot| self.pool.kind(slot) == Some(Kind::Isolated)) {
            self.retire(slot);
        }
        // A worker that once evicted the document still knows of it.
        for slot in self.pool.workers_of(Kind::Shared).map(|(slot, _)| slot).collect::<Vec<_>>() {
            self.pool.send(slot, ToWorker::Close(document));
        }
        self.dispatch(now);
    }

    pub fn set_requests_in_flight(&mut self, any: bool, now: Instant) {
        self.allowance.set_requests_in_flight(any, now);
        self.dispatch(now);
    }

    pub fn set_low_work_awaited(&mut self, is_awaited: bool, now: Instant) {
        if std::mem::replace(&mut self.allowance.is_awaited, is_awaited) != is_awaited {
            self.dispatch(now);
        }
    }

    pub fn handle(&mut self, event: Event, now: Instant) {
        self.apply(event, now);
        self.dispatch(now);
    }

    /// May be called at any time, and must be once [`Scheduler::next_deadline`] has passed.
    pub fn tick(&mut self, now: Instant) {
        if self.deadline.is_some_and(|deadline| deadline <= now) {
            self.run_timers(now);
            self.dispatch(now);
        }
    }

    /// Ends all workers, and the outstanding jobs as `Stopped`. Later jobs neither run nor end, or a waiter
    /// that submits again would keep the server from exiting.
    pub fn shut_down(&mut self) {
        (self.is_shut_down, self.deadline) = (true, None);
        self.retire_where(|_| true);
        for (_, _, id) in self.tasks.queued().collect::<Vec<_>>() {
            self.finish(id, Err(Failure::Job(JobError::Stopped)));
        }
    }

    pub fn poll_command(&mut self) -> Option<Command> {
        self.pool.commands.pop_front()
    }

    pub fn poll_report(&mut self) -> Option<Report> {
        self.reports.pop_front()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// How many jobs can run at full speed.
    pub fn cpus(&self) -> usize {
        self.cpus
    }

    /// The libclang that the workers use, once one of them has loaded it.
    pub fn installation(&self) -> Option<&Installation> {
        self.installation.as_ref()
    }

    /// `None` for an event from a worker that the pool has already given up.
    fn apply(&mut self, event: Event, now: Instant) -> Option<()> {
        match event {
            Event::Started { worker, pid, log } => {
                let worker = self.pool.worker_mut(self.pool.slot_of(worker)?)?;
                (worker.pid, worker.log) = (pid, log);
            }
            Event::Message(worker, message) => self.receive(self.pool.slot_of(worker)?, message, now)?,
            Event::Ended(worker, exit) => {
                self.lose(self.pool.slot_of(worker)?, Loss::Death(Cause::Crash(exit)), now)
            }
            Event::Usage(worker, usage) => self.note_usage(self.pool.slot_of(worker)?, usage, now),
            Event::Memory(memory) => self.allowance.note_memory(memory),
        }
        Some(())
    }

    fn receive(&mut self, slot: SlotId, message: FromWorker, now: Instant) -> Option<()> {
        match message {
            FromWorker::Ready(loaded) => self.note_ready(slot, loaded, now),
            FromWorker::Partial(id, output) => {
                self.tasks.seal(id);
                let tickets: Vec<_> = self.tasks.get(id)?.tickets().collect();
                self.report_to(tickets, output, Report::Partial);
            }
            FromWorker::Done(id, result) => self.complete(slot, id, result, now)?,
            FromWorker::Evicted(document) => self.note_eviction(slot, document),
            FromWorker::Shed => {
                let worker =
                    self.pool.worker_mut(slot).filter(|worker| worker.shedding == Shedding::Asked)?;
                (worker.shedding, worker.is_settled) = (Shedding::Done, false);
            }
        }
        Some(())
    }

    fn complete(
        &mut self,
        slot: SlotId,
        id: JobId,
        result: Result<Output, JobError>,
        now: Instant,
    ) -> Option<()> {
        let worker = self.pool.worker_mut(slot)?;
        let run = worker.runs.extract_if(.., |run| run.job == id).next()?;
        (worker.last_active, worker.jobs_done) = (now, worker.jobs_done.saturating_add(1));
        self.failed_starts = 0;
        let task = self.tasks.get(id)?;
        let (name, took) = (task.job.name(), (now - run.started).as_millis());
        log::debug!("the job '{name}' for {} took {took} ms", task.subject.display());
        if result.is_ok() {
            self.blame.acquit(task);
        } else if matches!(result, Err(JobError::Crashed)) {
            let caught = Cause::Crash(Exit::Broken("caught in the server's own process".into()));
            self.blame.convict(task, Defeat::of(task, caught, worker));
        }
        if let Some((document, parse)) = task.job.document().zip(task.parse()) {
            match self.documents.get_mut(&document) {
                Some(document) if result.is_ok() => document.note_parse(parse, now - run.started, now),
                Some(_) => {}
                // The parse may have begun after the worker handled the closing.
                None => self.pool.send(slot, ToWorker::Close(document)),
            }
        }
        match result {
            Err(JobError::Crashed) => self.requeue(id),
            Err(JobError::Stopped) if run.was_asked_to_stop => self.requeue(id),
            result => {
                self.finish(id, result.map_err(Failure::Job));
                self.tasks.set_slot(id, None);
            }
        }
        self.apply_watermark(slot);
        Some(())
    }

    fn finish(&mut self, id: JobId, result: Result<Output, Failure>) {
        let tickets = self.tasks.release_all(id);
        self.report_to(tickets, result, Report::Done);
    }

    /// Outputs are large, and the last waiter gets the original.
    fn report_to<T: Clone>(&mut self, tickets: Vec<Ticket>, value: T, report: impl Fn(Ticket, T) -> Report) {
        let values = std::iter::repeat_n(value, tickets.len());
        self.reports.extend(tickets.into_iter().zip(values).map(|(ticket, value)| report(ticket, value)));
    }

    fn runs_on<'a>(&'a self, worker: &'a Worker) -> impl Iterator<Item = (&'a Run, &'a Task)> {
        worker.runs.iter().filter_map(|run| Some((run, self.tasks.get(run.job)?)))
    }

    fn tasks_of(&self, document: DocumentId) -> impl Iterator<Item = JobId> {
        let worker = self.bound_slot(document).and_then(|slot| self.pool.worker(slot));
        let runs = worker.into_iter().flat_map(|worker| self.runs_on(worker));
        let running = runs.filter(move |(_, task)| task.job.document() == Some(document));
        running.map(|(run, _)| run.job).chain(self.tasks.queued_for(document))
    }
}
