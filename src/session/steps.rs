//! How a handler waits. It returns a [`Step`]: its reply, or something to wait for and how to go on.
//!
//! So every request ends in one reply, and a cancelled one stops wherever it is waiting.

use std::time::Duration;

use cofferd_worker::protocol::input::{Digest, DocumentId};
use cofferd_worker::protocol::job::{JobError, TypedJob};
use cofferd_worker::protocol::query::{Needs, QueryJob, TypedQuery};
use cofferd_worker::text::Span;
use serde::Serialize;
use serde_json::Value;

use super::callbacks::Wait;
use super::panics::BUG;
use super::requests::Request;
use super::{Owner, Session, Task, Timer, building, importing};
use crate::documents::{Change, Need};
use crate::lsp::rpc::ResponseError;
use crate::modules::{BuiltModules, Importer};
use crate::project::Projects;
use crate::schedule::{Failure, Priority};

pub type Outcome = Result<Step, ResponseError>;

type Then<T> = Box<dyn FnOnce(&mut Session, T) -> Outcome>;

/// How often a query is sent again because its AST was gone, before the request fails.
const QUERY_ATTEMPTS: u32 = 8;

/// Starts a wait on behalf of a request.
pub struct Step(Start);

type Start = Box<dyn FnOnce(&mut Session, Request) -> Waiting>;

/// Where a request stands.
pub(super) enum Waiting {
    /// An errand or the client will call back, or the handler is running.
    Callback,
    Work(Wait),
    /// With what stops it.
    Batch(Box<dyn FnOnce(&mut Session)>),
    /// `then` is given the need, whose span has moved with the edits meanwhile.
    Document {
        id: DocumentId,
        need: Need,
        survives_edits: bool,
        then: Then<Need>,
    },
    AllSettled(Then<()>),
    Condition {
        holds: Box<dyn Fn(&Session) -> bool>,
        timer: Timer,
        then: Then<bool>,
    },
}

impl Waiting {
    pub(super) fn end(self, session: &mut Session) {
        match self {
            Waiting::Work(wait) => wait.cancel(session),
            Waiting::Batch(stop) => stop(session),
            Waiting::Condition { timer, .. } => session.cancel_timer(timer),
            _ => {}
        }
    }
}

pub fn reply(result: &impl Serialize) -> Outcome {
    let result = serde_json::value::to_raw_value(result).map_err(ResponseError::internal)?;
    Step::raw(result)
}

impl From<Failure> for ResponseError {
    fn from(failure: Failure) -> Self {
        ResponseError::failed(failure)
    }
}

impl Step {
    pub(super) fn new(start: impl FnOnce(&mut Session, Request) -> Waiting + 'static) -> Outcome {
        Ok(Step(Box::new(start)))
    }

    /// Goes on at once. It lets a step use the session before it chooses what to wait for.
    pub(super) fn next(choose: impl FnOnce(&mut Session) -> Outcome + 'static) -> Outcome {
        Step::new(|session, request| match choose(session) {
            Ok(Step(start)) => start(session, request),
            Err(error) => {
                session.respond(request, Err(error));
                Waiting::Callback
            }
        })
    }

    /// Replies with JSON that is already encoded.
    pub fn raw(result: Box<serde_json::value::RawValue>) -> Outcome {
        Step::new(|session, request| {
            session.respond(request, Ok(result));
            Waiting::Callback
        })
    }

    fn on_document(id: DocumentId, need: Need, survives_edits: bool, then: Then<Need>) -> Outcome {
        Step::new(move |session, _| {
            building::drive(session, |builds, documents, now| builds.used(documents, id, now));
            if let Ok(document) = session.documents.get(id) {
                session.scheduler.file_used(&document.path, session.now);
            }
            Waiting::Document { id, need, survives_edits, then }
        })
    }

    /// Waits until the document's span lists cover its text. If it is edited first the request fails, as
    /// one for tokens or hints should, unless the client cancels such requests itself.
    pub fn analysis(id: DocumentId, then: impl FnOnce(&mut Session) -> Outcome + 'static) -> Outcome {
        Step::on_document(id, Need::Analysis, false, Box::new(|session, _| then(session)))
    }

    /// Waits until the document meets a need, through any edits.
    pub fn document(
        id: DocumentId,
        need: Need,
        then: impl FnOnce(&mut Session) -> Outcome + 'static,
    ) -> Outcome {
        Step::on_document(id, need, true, Box::new(|session, _| then(session)))
    }

    /// Asks a parse of the document about a place. `then` is given that place and the answer in the offsets of
    /// the text as it is by then.
    pub fn query<Q: TypedQuery + Clone + 'static>(
        id: DocumentId,
        at: Span,
        query: Q,
        then: impl FnOnce(&mut Session, Span, Q::Answer) -> Outcome + 'static,
    ) -> Outcome {
        Step::query_needing(Q::NEEDS, id, at, query, then)
    }

    /// The same, of a parse that has read more than the query usually needs.
    pub fn query_needing<Q: TypedQuery + Clone + 'static>(
        needs: Needs,
        id: DocumentId,
        at: Span,
        query: Q,
        then: impl FnOnce(&mut Session, Span, Q::Answer) -> Outcome + 'static,
    ) -> Outcome {
        let then = Box::new(|session: &mut Session, (at, answer)| then(session, at, answer));
        PendingQuery { id, query, needs, attempts: 0, then }.wait(at)
    }

    /// Runs a job on a worker.
    pub fn job<J: TypedJob + 'static>(
        task: Task<J>,
        then: impl FnOnce(&mut Session, Result<J::Output, Failure>) -> Outcome + 'static,
    ) -> Outcome {
        Step::new(|session, request| {
            let ticket = session.submit(task, move |session, result| {
                follow(session, request, |session| then(session, result))
            });
            Waiting::Work(Wait::Job(ticket))
        })
    }

    /// Builds the modules that a file imports.
    pub fn modules(
        importer: Importer,
        then: impl FnOnce(&mut Session, BuiltModules) -> Outcome + 'static,
    ) -> Outcome {
        Step::new(|session, request| {
            let ticket = importing::require(session, importer, Priority::High, move |session, built| {
                follow(session, request, |session| then(session, built))
            });
            Waiting::Work(Wait::Modules(ticket))
        })
    }

    /// Runs blocking work on a helper thread.
    pub fn errand<T: Send + 'static>(
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
    ) -> Outcome {
        Step::new(|session, request| {
            session.try_offload(work, move |session, value| {
                let value = value.ok_or_else(|| ResponseError::internal(BUG));
                follow(session, request, |session| then(session, value?));
            });
            Waiting::Callback
        })
    }

    /// Reads compile commands, configuration or the include graph, on a helper thread.
    pub fn read_project<T: Send + 'static>(
        work: impl FnOnce(&Projects) -> T + Send + 'static,
        then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
    ) -> Outcome {
        Step::next(|session| {
            let projects = session.projects.clone();
            Step::errand(move || work(&projects), then)
        })
    }

    /// Sends the client a request of our own.
    pub fn call(
        method: &'static str,
        params: impl Serialize + 'static,
        then: impl FnOnce(&mut Session, Result<Value, ResponseError>) -> Outcome + 'static,
    ) -> Outcome {
        Step::new(move |session, request| {
            session.call(method, params, move |session, result| {
                follow(session, request, |session| then(session, result))
            });
            Waiting::Callback
        })
    }

    /// Waits until a cheap condition holds, or for `patience` at most. `then` is told which it was.
    pub fn until(
        holds: impl Fn(&Session) -> bool + 'static,
        patience: Duration,
        then: impl FnOnce(&mut Session, bool) -> Outcome + 'static,
    ) -> Outcome {
        Step::new(move |session, request| {
            let timer = session.after(patience, move |session| {
                if let Some(Waiting::Condition { then, .. }) = take(session, request) {
                    follow(session, request, |session| then(session, false));
                }
            });
            Waiting::Condition { holds: Box::new(holds), timer, then: Box::new(then) }
        })
    }

    /// Waits for the exact results of every open document, and starts what was put off.
    pub fn all_settled(then: impl FnOnce(&mut Session) -> Outcome + 'static) -> Outcome {
        Step::new(|session, _| {
            building::drive(session, |builds, documents, now| builds.check_all(documents, now));
            Waiting::AllSettled(Box::new(|session, ()| then(session)))
        })
    }
}

/// A query on its way to an answer.
struct PendingQuery<Q: TypedQuery> {
    id: DocumentId,
    query: Q,
    needs: Needs,
    attempts: u32,
    then: Then<(Span, Q::Answer)>,
}

impl<Q: TypedQuery + Clone + 'static> PendingQuery<Q> {
    fn wait(self, at: Span) -> Outcome {
        let (id, needs) = (self.id, self.needs);
        let send = move |session: &mut Session, need| {
            self.send(session, if let Need::Ast(moved, _) = need { moved } else { at })
        };
        Step::on_document(id, Need::Ast(at, needs), true, Box::new(send))
    }

    fn send(mut self, session: &mut Session, at: Span) -> Outcome {
        let document = session.documents.get(self.id)?;
        let parse = document.answering(at, self.needs).ok_or_else(ResponseError::content_modified)?.clone();
        let parsed_at =
            document.history.backward(parse.revision, at).ok_or_else(ResponseError::content_modified)?;
        let (asked, job) = (
            document.revision(),
            QueryJob { document: self.id, parse: parse.id, at: parsed_at, query: self.query.clone().into() },
        );
        let input = Digest::of(&(self.id, asked, parse.id.0, at, format!("{:?}", job.query)));
        let task =
            Task { job, priority: Priority::High, subject: document.path.clone(), input, affinity: None };
        Step::job(task, move |session, result| {
            let document = session.documents.get_mut(self.id)?;
            let at = document.history.forward(asked, at).ok_or_else(ResponseError::content_modified)?;
            self.attempts += 1;
            match result {
                Ok(_) if self.needs == Needs::Exact && document.revision() != asked => {
                    Err(ResponseError::content_modified())
                }
                Ok(answer) => {
                    let moved =
                        Q::answer(answer).and_then(|answer| document.history.forward(parse.revision, answer));
                    (self.then)(session, (at, moved.ok_or_else(ResponseError::content_modified)?))
                }
                Err(Failure::Job(JobError::Evicted)) if self.attempts < QUERY_ATTEMPTS => {
                    document.parses.forget_ast(parse.id);
                    self.wait(at)
                }
                Err(failure) => Err(failure.into()),
            }
        })
    }
}

fn take(session: &mut Session, request: Request) -> Option<Waiting> {
    Some(std::mem::replace(&mut session.requests.pending.get_mut(&request)?.waiting, Waiting::Callback))
}

/// Runs the next part of a request's handler, unless it was cancelled, and starts the wait that this returns.
pub(super) fn follow(session: &mut Session, request: Request, handle: impl FnOnce(&mut Session) -> Outcome) {
    let Some(ended) = take(session, request) else { return };
    ended.end(session);
    session.isolate(Owner::Request(request), |session| match handle(session) {
        Ok(Step(start)) => {
            let waiting = start(session, request);
            if let Some(pending) = session.requests.pending.get_mut(&request) {
                pending.waiting = waiting;
                // What is there already is answered now, before a later edit can change it.
                resume_one(session, request);
            }
        }
        Err(error) => session.respond(request, Err(error)),
    });
}

/// Goes on with each request whose wait is over. Returns whether there was any.
pub(super) fn resume(session: &mut Session) -> bool {
    let requests: Vec<_> = session.requests.pending.keys().copied().collect();
    let has_ended_wait = |&request: &Request| {
        session.isolate(Owner::Request(request), |session| resume_one(session, request)).unwrap_or(true)
    };
    requests.into_iter().filter(has_ended_wait).count() > 0
}

fn resume_one(session: &mut Session, request: Request) -> bool {
    let is_over = match session.requests.pending.get(&request).map(|pending| &pending.waiting) {
        Some(Waiting::Document { id, need, .. }) => session.documents.get(*id).and_then(|document| {
            let failure = document.failure().filter(|_| !document.meets(*need));
            failure.map_or(Ok(document.meets(*need)), |why| Err(ResponseError::failed(why)))
        }),
        Some(Waiting::AllSettled(_)) => Ok(session.is_settled()),
        Some(Waiting::Condition { holds, .. }) => Ok(holds(session)),
        _ => Ok(false),
    };
    match is_over {
        Ok(false) => return false,
        Err(error) => session.respond(request, Err(error)),
        Ok(true) => match take(session, request) {
            Some(Waiting::Document { need, then, .. }) => {
                follow(session, request, |session| then(session, need))
            }
            Some(Waiting::AllSettled(then)) => follow(session, request, |session| then(session, ())),
            Some(Waiting::Condition { timer, then, .. }) => {
                session.cancel_timer(timer);
                follow(session, request, |session| then(session, true));
            }
            _ => {}
        },
    }
    true
}

/// Moves the places that requests are waiting to ask about, and fails those that an edit makes pointless.
pub(super) fn document_edited(session: &mut Session, edited: DocumentId, changes: &[Change]) {
    let client_cancels = session.client.supports.cancelling_stale_requests;
    let mut stale = Vec::new();
    for (&request, pending) in &mut session.requests.pending {
        match &mut pending.waiting {
            Waiting::Document { id, need: Need::Ast(at, _), .. } if *id == edited => {
                changes.iter().for_each(|change| change.shift(at));
            }
            Waiting::Document { id, survives_edits: false, .. } if *id == edited && !client_cancels => {
                stale.push(request)
            }
            _ => {}
        }
    }
    stale.into_iter().for_each(|request| session.respond(request, Err(ResponseError::content_modified())));
}

/// What requests are waiting for from a document.
pub(super) fn needs(session: &Session, document: DocumentId) -> Vec<Need> {
    let need = |waiting: &Waiting| match waiting {
        Waiting::Document { id, need, .. } if *id == document => Some(*need),
        Waiting::AllSettled(_) => Some(Need::Settled),
        _ => None,
    };
    session.requests.pending.values().filter_map(|pending| need(&pending.waiting)).collect()
}

impl Session {
    fn is_settled(&self) -> bool {
        self.features.announcements.is_empty()
            && self.building.builds.is_idle()
            && self.documents.iter().all(|document| document.is_settled())
            && self.features().iter().all(|feature| (feature.is_settled)(self))
    }
}
