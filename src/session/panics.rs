//! Confines the cost of a panic to one request or one document.
//!
//! All that the session runs is run on behalf of an [`Owner`], and a callback has the owner of the code that set it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cofferd_worker::protocol::input::DocumentId;

use super::callbacks::Then;
use super::requests::Request;
use super::{Announcement, Session};
use crate::lsp::rpc::ResponseError;

pub(super) const BUG: &str = "a bug in cofferd; see its log";

/// What fails if some work panics, rather than wait for that work for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Nobody,
    Document(DocumentId),
    Request(Request),
}

impl Session {
    /// `None` if `work` panicked.
    pub fn isolate<T>(&mut self, owner: Owner, work: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let outer = std::mem::replace(&mut self.callbacks.owner, owner);
        let result = catch_unwind(AssertUnwindSafe(|| work(self))).ok();
        self.callbacks.owner = outer;
        if result.is_none() {
            self.fail(owner);
        }
        result
    }

    fn fail(&mut self, owner: Owner) {
        match owner {
            Owner::Nobody => log::error!("Some work was lost to {BUG}"),
            Owner::Document(id) => _ = self.isolate(Owner::Nobody, |session| fail_document(session, id)),
            Owner::Request(request) => {
                let error = ResponseError::internal(BUG);
                self.isolate(Owner::Nobody, |session| session.respond(request, Err(error)));
            }
        }
    }

    /// Ties a callback to the present owner.
    pub(super) fn owned<T>(&self, then: impl FnOnce(&mut Session, T) + 'static) -> Then<T> {
        let owner = self.callbacks.owner;
        Box::new(move |session, value| _ = session.isolate(owner, |session| then(session, value)))
    }
}

fn fail_document(session: &mut Session, id: DocumentId) {
    // Failing it again could set off the same panic, without end.
    let Some(document) = session.documents.get_mut(id).ok().filter(|it| it.failure().is_none()) else {
        return;
    };
    document.discard_results(format!("This file has no results, because of {BUG}. An edit starts it again."));
    // The features drop or redo what they had under way for it.
    session.announce(Announcement::DependencyChanged(id));
}

impl Announcement {
    pub(super) fn owner(&self) -> Owner {
        match *self {
            Self::Opened(id)
            | Self::Configured(id)
            | Self::Edited(id, _)
            | Self::Saved(id)
            | Self::Closed(id)
            | Self::Analysed(id)
            | Self::DependencyChanged(id) => Owner::Document(id),
            Self::Initialized | Self::PreambleReady | Self::FilesChanged(_) | Self::SyncRequested => {
                Owner::Nobody
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use cofferd_worker::protocol::input::Digest;
    use cofferd_worker::protocol::job::{Echo, Output};
    use serde_json::{Value, json};

    use super::*;
    use crate::cache::Cache;
    use crate::lsp::framing::Decoder;
    use crate::lsp::rpc::RequestId;
    use crate::options::Options;
    use crate::schedule::{Priority, Scheduler, Ticket};
    use crate::session::Feature;
    use crate::session::features::Features;
    use crate::session::{Action, Event, Peer, Step, Task, callbacks, steps};

    const URIS: [&str; 2] = ["file:///nowhere/a.c", "file:///nowhere/b.c"];

    fn send(session: &mut Session, message: Value) {
        session.handle(Event::Message(Peer::Client, Ok(message.to_string().into())), session.now());
    }

    /// Runs the errands, and returns what was sent to the client.
    fn run(session: &mut Session) -> Vec<Value> {
        session.advance(session.now());
        while let Some(action) = session.poll_action() {
            if let Action::Errand(errand) = action {
                session.handle(Event::ErrandDone(errand.run()), session.now());
                session.advance(session.now());
            }
        }
        let mut decoder = Decoder::default();
        decoder.push(&Vec::from(std::mem::take(&mut session.outbox.bytes)));
        std::iter::from_fn(|| serde_json::from_slice(&decoder.pop()?.unwrap()).ok()).collect()
    }

    /// Two documents are open, and their parses wait for a worker that never starts.
    fn session() -> (Session, [DocumentId; 2]) {
        let (options, now) = (Options { background_index: false, ..Options::default() }, Instant::now());
        let scheduler = Scheduler::new(options.pool.clone(), crate::driver::workers::machine(), now);
        let mut session =
            Session::new(options, scheduler, Cache::default(), crate::features::ALL.into(), now);
        send(&mut session, json!({"id": 0, "method": "initialize", "params": {}}));
        for uri in URIS {
            let params = json!({"textDocument": {"uri": uri, "version": 1, "text": "int a;"}});
            send(&mut session, json!({"method": "textDocument/didOpen", "params": params}));
        }
        run(&mut session);
        let ids = URIS.map(|uri| session.documents.find(uri).unwrap());
        (session, ids)
    }

    fn submit(session: &mut Session) -> Ticket {
        let (job, subject, input) = (Echo(String::new()), "a.c".into(), Digest::default());
        session
            .submit(Task { job, priority: Priority::High, subject, input, affinity: None }, |_, _| panic!())
    }

    fn echo() -> Output {
        Echo(String::new()).into()
    }

    #[test]
    fn a_panic_in_any_callback_costs_one_document_its_results_until_the_next_edit() {
        let bugs: [fn(&mut Session, DocumentId); 6] = [
            |session, id| {
                _ = session.isolate(Owner::Document(id), |it| it.after(Duration::ZERO, |_| panic!()))
            },
            |session, id| _ = session.isolate(Owner::Document(id), |it| it.offload(|| (), |_, ()| panic!())),
            |session, id| {
                let ticket = session.isolate(Owner::Document(id), submit).unwrap();
                callbacks::finish_job(session, ticket, Ok(echo()));
            },
            |session, id| {
                let ticket = submit(session);
                session.isolate(Owner::Document(id), |it| it.on_partial(ticket, |_, _| panic!()));
                callbacks::continue_job(session, ticket, echo());
            },
            |session, id| {
                let again = |session: &mut Session, ()| _ = session.after(Duration::ZERO, |_| panic!());
                session.isolate(Owner::Document(id), |it| it.offload(|| (), again));
            },
            |session, id| {
                let observe =
                    |_: &mut Session, it: &Announcement| assert!(!matches!(it, Announcement::Saved(_)));
                let all = [session.features(), &[Feature { observe, ..Feature::EMPTY }]].concat();
                session.features = Features::new(all);
                session.tell(&Announcement::Saved(id))
            },
        ];
        for bug in bugs {
            let (mut session, ids) = session();
            let params = json!({"textDocument": {"uri": URIS[0]}, "position": {"line": 0, "character": 4}});
            send(&mut session, json!({"id": 1, "method": "textDocument/hover", "params": params}));
            bug(&mut session, ids[0]);
            let sent = run(&mut session);
            let mentions_bug = |value: &Value| value.to_string().contains(BUG);
            assert!(sent.iter().any(|it| it["id"] == 1 && mentions_bug(&it["error"])), "{sent:?}");
            assert!(sent.iter().any(|it| it["params"]["uri"] == URIS[0] && mentions_bug(it)), "{sent:?}");
            let is_parsing =
                |session: &Session, id| session.documents.get(id).unwrap().parses.running_full().is_some();
            assert_eq!(ids.map(|id| is_parsing(&session, id)), [false, true]);

            let params = json!({"textDocument": {"uri": URIS[0], "version": 2}, "contentChanges": [{"text": "int b;"}]});
            send(&mut session, json!({"method": "textDocument/didChange", "params": params}));
            session.advance(session.now() + Duration::from_secs(3));
            assert!(is_parsing(&session, ids[0]));
        }
    }

    #[test]
    fn a_panic_while_a_request_waits_costs_that_request() {
        let (mut session, ids) = session();
        let request = session.begin(Peer::Client, RequestId::Number(7), "test").unwrap();
        let start = session.now();
        let holds = move |session: &Session| if session.now() > start { panic!() } else { false };
        steps::follow(&mut session, request, |_| {
            Step::until(holds, Duration::from_secs(60), |_, _| panic!())
        });
        assert!(!session.has_answered_all());
        session.advance(start + Duration::from_millis(1));
        assert!(run(&mut session).iter().any(|it| it["id"] == 7 && it["error"]["message"] == BUG));
        assert!(ids.iter().all(|&id| session.documents.get(id).unwrap().failure().is_none()));
    }

    #[test]
    fn an_observer_that_panics_keeps_no_other_from_its_turn() {
        let (mut session, _) = session();
        let stops = Feature { observe: |session, _| session.stop(3), ..Feature::EMPTY };
        session.features = Features::new(vec![Feature { observe: |_, _| panic!(), ..Feature::EMPTY }, stops]);
        session.tell(&Announcement::SyncRequested);
        assert!(matches!(session.poll_action(), Some(Action::Exit(3))));
    }
}
