//! The outstanding tasks, who waits for each, and the order in which they start.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::input::{Base, Digest, DocumentId};
use cofferd_worker::protocol::job::Job;
use cofferd_worker::protocol::wire::JobId;
use rustc_hash::FxHashMap;

use super::{Priority, Ticket, Work};
use crate::pool::SlotId;

/// Orders the tasks of one priority: what serves an open file goes before what serves the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Editing,
    Linting,
    Indexing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parse {
    Focused,
    Full,
}

/// A task's place in its queue.
pub type Place = (Priority, Rank, JobId);

#[derive(Debug)]
pub struct Task {
    pub job: Arc<Job>,
    pub subject: PathBuf,
    /// Crashes are counted by this digest, so that they outlast the task.
    pub identity: Digest,
    pub affinity: Option<Digest>,
    /// Empty once the task is cancelled; it is kept until its worker has let go of it.
    waiters: Vec<(Ticket, Priority)>,
    pub slot: Option<SlotId>,
    /// Whether it is a parse of text that has since been edited.
    pub is_outdated: bool,
}

impl Task {
    pub fn priority(&self) -> Priority {
        self.waiters.iter().map(|&(_, priority)| priority).min().unwrap_or(Priority::Low)
    }

    pub fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.waiters.iter().map(|&(ticket, _)| ticket)
    }

    pub fn is_cancelled(&self) -> bool {
        self.waiters.is_empty()
    }

    pub fn rank(&self) -> Rank {
        match *self.job {
            Job::Index(_) | Job::Layer(_) => Rank::Indexing,
            Job::Tidy(_) => Rank::Linting,
            _ => Rank::Editing,
        }
    }

    pub fn parse(&self) -> Option<Parse> {
        let Job::Compile(job) = &*self.job else { return None };
        Some(if job.input.focus.is_some() { Parse::Focused } else { Parse::Full })
    }

    /// Whether it is a parse that reads all headers anew, and so takes far longer than usual.
    pub fn is_skim(&self) -> bool {
        matches!(&*self.job, Job::Compile(job) if job.input.base == Some(Base::Skim))
    }

    /// Equal for tasks that can stand in for each other. An AST is known by its parse id, so that must match.
    fn likeness(&self) -> Digest {
        let parse = match &*self.job {
            Job::Compile(job) => Some(job.parse.0),
            Job::Query(job) => Some(job.parse.0),
            _ => None,
        };
        Digest::of(&(self.identity, parse))
    }
}

#[derive(Default)]
pub struct Tasks {
    all: FxHashMap<JobId, Task>,
    by_ticket: FxHashMap<Ticket, JobId>,
    joinable: FxHashMap<Digest, JobId>,
    stateful_queue: BTreeSet<Place>,
    stateless_queue: BTreeSet<Place>,
    tickets_issued: u64,
}

impl Tasks {
    /// Queues the work, or joins an equal task.
    pub fn add(&mut self, work: Work) -> (Ticket, JobId) {
        self.tickets_issued += 1;
        let ticket = Ticket(self.tickets_issued);
        let task = Task {
            identity: Digest::of(&(work.job.name(), work.job.document(), work.input)),
            job: Arc::new(work.job),
            subject: work.subject,
            affinity: work.affinity,
            waiters: Vec::new(),
            slot: None,
            is_outdated: false,
        };
        let id = *self.joinable.entry(task.likeness()).or_insert(JobId(ticket.0));
        self.all.entry(id).or_insert(task);
        self.by_ticket.insert(ticket, id);
        self.change(id, |task| task.waiters.push((ticket, work.priority)));
        (ticket, id)
    }

    pub fn get(&self, id: JobId) -> Option<&Task> {
        self.all.get(&id)
    }

    pub fn set_priority(&mut self, ticket: Ticket, priority: Priority) -> Option<JobId> {
        let id = *self.by_ticket.get(&ticket)?;
        self.change(id, |task| {
            task.waiters.retain(|&(waiter, _)| waiter != ticket);
            task.waiters.push((ticket, priority));
        });
        Some(id)
    }

    pub fn release(&mut self, ticket: Ticket) -> Option<JobId> {
        let id = self.by_ticket.remove(&ticket)?;
        self.change(id, |task| task.waiters.retain(|&(waiter, _)| waiter != ticket));
        Some(id)
    }

    /// Takes all waiters off a task, and returns them.
    pub fn release_all(&mut self, id: JobId) -> Vec<Ticket> {
        let tickets: Vec<_> = self.get(id).into_iter().flat_map(Task::tickets).collect();
        for &ticket in &tickets {
            self.release(ticket);
        }
        tickets
    }

    /// Notes where a task runs. With `None` it is back at its old place in the queue.
    pub fn set_slot(&mut self, id: JobId, slot: Option<SlotId>) {
        self.change(id, |task| task.slot = slot);
    }

    pub fn mark_outdated(&mut self, id: JobId) {
        self.change(id, |task| task.is_outdated = task.parse().is_some());
    }

    /// Lets nobody else join a task, since a newcomer would miss what it has sent.
    pub fn seal(&mut self, id: JobId) {
        if let Some(likeness) = self.get(id).map(Task::likeness)
            && self.joinable.get(&likeness) == Some(&id)
        {
            self.joinable.remove(&likeness);
        }
    }

    pub fn stateful_queue(&self) -> impl Iterator<Item = Place> {
        self.stateful_queue.iter().copied()
    }

    pub fn stateless_queue(&self, priority: Priority) -> impl Iterator<Item = Place> {
        let places = (priority, Rank::Editing, JobId(0))..=(priority, Rank::Indexing, JobId(u64::MAX));
        self.stateless_queue.range(places).copied()
    }

    pub fn queued(&self) -> impl Iterator<Item = Place> {
        self.stateful_queue.iter().chain(&self.stateless_queue).copied()
    }

    pub fn queued_for(&self, document: DocumentId) -> impl Iterator<Item = JobId> {
        let ids = self.stateful_queue().map(|(_, _, id)| id);
        ids.filter(move |&id| self.get(id).is_some_and(|task| task.job.document() == Some(document)))
    }

    /// Changes a task, and then queues it if it waits for a worker, or drops it if it is of no more use.
    fn change(&mut self, id: JobId, change: impl FnOnce(&mut Task)) {
        let Some(task) = self.all.get_mut(&id) else { return };
        let is_stateful = task.job.document().is_some();
        let queue = if is_stateful { &mut self.stateful_queue } else { &mut self.stateless_queue };
        queue.remove(&(task.priority(), task.rank(), id));
        change(task);
        if task.slot.is_some() {
            return;
        }
        if task.is_cancelled() {
            self.seal(id);
            self.all.remove(&id);
        } else {
            queue.insert((task.priority(), task.rank(), id));
        }
    }
}
