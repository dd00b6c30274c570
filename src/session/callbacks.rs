//! What to do when a job, an errand, a timer or a request to the client ends.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use cofferd_worker::os;
use cofferd_worker::protocol::job::{JobError, Output, TypedJob};
use cofferd_worker::protocol::shortage::Shortage;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

use super::{Action, Owner, Session, importing};
use crate::lsp::rpc::{Outgoing, RequestId, ResponseError};
use crate::modules::ModuleTicket;
use crate::schedule::{Failure, Priority, Ticket, Work, typed};

pub(super) type Then<T> = Box<dyn FnOnce(&mut Session, T)>;
type OnPartial = Box<dyn FnMut(&mut Session, Output)>;
type Erased = Box<dyn Any + Send>;

/// How long the client may take to answer one of our requests.
const CLIENT_PATIENCE: Duration = Duration::from_secs(120);

/// Blocking work for a helper thread.
pub struct Errand {
    id: u64,
    work: Box<dyn FnOnce() -> Erased + Send>,
}

pub struct ErrandResult {
    id: u64,
    /// `None` if the work panicked.
    value: Option<Erased>,
    /// If so, it may have taken a file that it could not open for one that is not there.
    lacked_descriptors: bool,
}

impl Errand {
    pub fn run(self) -> ErrandResult {
        let lacked_at_start = os::lacks_descriptors();
        let value = catch_unwind(AssertUnwindSafe(self.work)).ok();
        ErrandResult { id: self.id, value, lacked_descriptors: lacked_at_start || os::lacks_descriptors() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer(Instant, u64);

struct JobCallbacks {
    partial: Option<OnPartial>,
    done: Then<Result<Output, Failure>>,
}

#[derive(Default)]
pub(super) struct Callbacks {
    jobs: FxHashMap<Ticket, JobCallbacks>,
    errands: FxHashMap<u64, Then<Option<Erased>>>,
    timers: BTreeMap<Timer, Then<()>>,
    calls: FxHashMap<i64, (Timer, Then<Result<Value, ResponseError>>)>,
    issued: u64,
    /// Of the work that is running, and so of the callbacks that it sets.
    pub(super) owner: Owner,
}

impl Callbacks {
    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.timers.keys().next().map(|timer| timer.0)
    }

    fn issue(&mut self) -> u64 {
        self.issued += 1;
        self.issued
    }
}

pub type Task<J> = Work<J>;

/// Work that goes on until it ends or is cancelled.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    Job(Ticket),
    Modules(ModuleTicket),
}

impl Wait {
    pub fn cancel(self, session: &mut Session) {
        match self {
            Wait::Job(ticket) => session.release(ticket),
            Wait::Modules(ticket) => importing::release(session, ticket),
        }
    }
}

impl Session {
    /// Runs a job on a worker. `done` is called once, unless the ticket is released before.
    pub fn submit<J: TypedJob>(
        &mut self,
        work: Work<J>,
        done: impl FnOnce(&mut Session, Result<J::Output, Failure>) + 'static,
    ) -> Ticket {
        let Work { job, priority, subject, input, affinity } = work;
        let work = Work { job: job.into(), priority, subject, input, affinity };
        self.submit_work(work, |session, result| done(session, typed::<J>(result)))
    }

    pub(super) fn submit_work(
        &mut self,
        work: Work,
        done: impl FnOnce(&mut Session, Result<Output, Failure>) + 'static,
    ) -> Ticket {
        let ticket = self.scheduler.submit(work, self.now);
        self.callbacks.jobs.insert(ticket, JobCallbacks { partial: None, done: self.owned(done) });
        ticket
    }

    /// Also hears the partial outputs of a job that was just submitted.
    pub(super) fn on_partial(
        &mut self,
        ticket: Ticket,
        mut partial: impl FnMut(&mut Session, Output) + 'static,
    ) {
        let owner = self.callbacks.owner;
        if let Some(callbacks) = self.callbacks.jobs.get_mut(&ticket) {
            callbacks.partial = Some(Box::new(move |session, output| {
                session.isolate(owner, |session| partial(session, output));
            }));
        }
    }

    /// Stops waiting for a job, which is cancelled if nobody else does.
    pub fn release(&mut self, ticket: Ticket) {
        if self.callbacks.jobs.remove(&ticket).is_some() {
            self.scheduler.release(ticket, self.now);
        }
    }

    pub fn set_priority(&mut self, ticket: Ticket, priority: Priority) {
        self.scheduler.set_priority(ticket, priority, self.now);
    }

    /// Runs blocking work on a helper thread. `then` is not called if it panics.
    pub fn offload<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Session, T) + 'static,
    ) {
        self.try_offload(work, |session, value| {
            if let Some(value) = value {
                then(session, value);
            }
        });
    }

    /// Drops a value on a helper thread, since it is large or its drop blocks.
    pub fn free(&mut self, value: impl Send + 'static) {
        self.offload(|| drop(value), |_, ()| {});
    }

    /// Like [`Session::offload`], but `then` is given `None` if the work panics.
    pub fn try_offload<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Session, Option<T>) + 'static,
    ) {
        let id = self.callbacks.issue();
        let unerase = |value: Option<Erased>| value?.downcast().ok().map(|value| *value);
        self.callbacks.errands.insert(id, self.owned(move |session, value| then(session, unerase(value))));
        self.actions.push_back(Action::Errand(Errand { id, work: Box::new(|| Box::new(work())) }));
    }

    pub fn after(&mut self, delay: Duration, then: impl FnOnce(&mut Session) + 'static) -> Timer {
        let timer = Timer(self.now + delay, self.callbacks.issue());
        self.callbacks.timers.insert(timer, self.owned(|session, ()| then(session)));
        timer
    }

    pub fn cancel_timer(&mut self, timer: Timer) {
        self.callbacks.timers.remove(&timer);
    }

    /// Sends the client a request. `then` is called once, with an error if no answer comes.
    pub fn call(
        &mut self,
        method: &str,
        params: impl Serialize,
        then: impl FnOnce(&mut Session, Result<Value, ResponseError>) + 'static,
    ) {
        let id = self.callbacks.issue() as i64;
        let silence = ResponseError::failed(format!("the editor did not answer {method}"));
        let timer = self.after(CLIENT_PATIENCE, move |session| {
            finish_call(session, &RequestId::Number(id), Err(silence))
        });
        self.callbacks.calls.insert(id, (timer, self.owned(then)));
        if !self.outbox.is_congested() {
            self.outbox.send(Outgoing::Request { id, method, params });
        }
    }
}

pub(super) fn continue_job(session: &mut Session, ticket: Ticket, output: Output) {
    let Some(mut partial) = session.callbacks.jobs.get_mut(&ticket).and_then(|job| job.partial.take()) else {
        return;
    };
    partial(session, output);
    if let Some(job) = session.callbacks.jobs.get_mut(&ticket) {
        job.partial = Some(partial);
    }
}

pub(super) fn finish_job(session: &mut Session, ticket: Ticket, result: Result<Output, Failure>) {
    if let Err(Failure::Job(JobError::Lacks(shortage))) = result {
        session.note_shortage(shortage);
    }
    if let Some(job) = session.callbacks.jobs.remove(&ticket) {
        (job.done)(session, result);
    }
}

pub(super) fn finish_errand(session: &mut Session, result: ErrandResult) {
    if result.lacked_descriptors {
        session.note_shortage(Shortage::Descriptors);
    }
    if let Some(then) = session.callbacks.errands.remove(&result.id) {
        then(session, result.value);
    }
}

pub(super) fn finish_call(session: &mut Session, id: &RequestId, result: Result<Value, ResponseError>) {
    let RequestId::Number(id) = id else { return };
    if let Some((timer, then)) = session.callbacks.calls.remove(id) {
        session.cancel_timer(timer);
        then(session, result);
    }
}

pub(super) fn fire_timers(session: &mut Session) {
    while let Some(due) = session.callbacks.timers.first_entry().filter(|timer| timer.key().0 <= session.now)
    {
        due.remove()(session, ());
    }
}
