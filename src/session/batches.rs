//! Runs many jobs for one request: a few at a time, for a limited time, under a progress bar.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use cofferd_worker::protocol::job::TypedJob;

use super::requests::Request;
use super::steps::{Waiting, follow};
use super::{Outcome, Progress, Session, Step, Task, Timer};
use crate::schedule::{Failure, Ticket};

pub struct Batch<J: TypedJob> {
    /// That of the progress bar.
    pub title: &'static str,
    /// In the order in which they start.
    pub tasks: Vec<Task<J>>,
    pub time_limit: Duration,
    /// Whether an output makes the other jobs pointless.
    pub is_decisive: fn(&J::Output) -> bool,
}

/// One for each task. `None` if the batch ended first.
pub type Results<J> = Vec<Option<Result<<J as TypedJob>::Output, Failure>>>;

type Then<J> = Box<dyn FnOnce(&mut Session, Results<J>) -> Outcome>;

struct Running<J: TypedJob> {
    request: Request,
    unstarted: VecDeque<(usize, Task<J>)>,
    tickets: Vec<Ticket>,
    results: Results<J>,
    is_decisive: fn(&J::Output) -> bool,
    timer: Option<Timer>,
    progress: Option<Progress>,
    then: Option<Then<J>>,
}

type Shared<J> = Rc<RefCell<Running<J>>>;

impl Step {
    pub fn batch<J: TypedJob + 'static>(
        batch: Batch<J>,
        then: impl FnOnce(&mut Session, Results<J>) -> Outcome + 'static,
    ) -> Outcome {
        let Batch { title, tasks, time_limit, is_decisive } = batch;
        if tasks.is_empty() {
            return Step::next(|session| then(session, Vec::new()));
        }
        Step::new(move |session, request| {
            let token = format!("cofferd/{request:?}/{title}");
            let running = Rc::new(RefCell::new(Running {
                request,
                progress: (tasks.len() > 1).then(|| Progress::begin(session, &token, title)),
                results: tasks.iter().map(|_| None).collect(),
                unstarted: tasks.into_iter().enumerate().collect(),
                tickets: Vec::new(),
                is_decisive,
                timer: None,
                then: Some(Box::new(then)),
            }));
            let timed = running.clone();
            running.borrow_mut().timer =
                Some(session.after(time_limit, move |session| finish(session, &timed)));
            // No more than this, so that what the user asks meanwhile does not wait behind them all.
            for _ in 0..session.scheduler.cpus() {
                start_next(session, &running);
            }
            Waiting::Batch(Box::new(move |session| stop(session, &running)))
        })
    }
}

fn start_next<J: TypedJob + 'static>(session: &mut Session, running: &Shared<J>) {
    let Some((number, task)) = running.borrow_mut().unstarted.pop_front() else { return };
    let waiter = running.clone();
    let ticket = session.submit(task, move |session, result| {
        let is_over = waiter.borrow_mut().take(session, number, result);
        if is_over { finish(session, &waiter) } else { start_next(session, &waiter) }
    });
    running.borrow_mut().tickets.push(ticket);
}

impl<J: TypedJob> Running<J> {
    /// Returns whether the batch is over.
    fn take(&mut self, session: &mut Session, number: usize, result: Result<J::Output, Failure>) -> bool {
        let is_decisive = result.as_ref().is_ok_and(self.is_decisive);
        if let Some(slot) = self.results.get_mut(number) {
            *slot = Some(result);
        }
        let done = self.results.iter().flatten().count();
        if let Some(progress) = &self.progress {
            progress.report(session, done, self.results.len());
        }
        is_decisive || done == self.results.len()
    }
}

fn finish<J: TypedJob>(session: &mut Session, running: &Shared<J>) {
    let (request, then, results) = {
        let mut running = running.borrow_mut();
        (running.request, running.then.take(), std::mem::take(&mut running.results))
    };
    if let Some(then) = then {
        follow(session, request, |session| then(session, results));
    }
}

/// Runs when the request stops waiting, for whatever reason.
fn stop<J: TypedJob>(session: &mut Session, running: &Shared<J>) {
    let mut running = running.borrow_mut();
    running.tickets.drain(..).for_each(|ticket| session.release(ticket));
    if let Some(timer) = running.timer.take() {
        session.cancel_timer(timer);
    }
    if let Some(progress) = running.progress.take() {
        progress.end(session);
    }
}
