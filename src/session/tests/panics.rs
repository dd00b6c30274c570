//! What a bug costs.

use std::time::Duration;

use cofferd_worker::protocol::input::{Digest, DocumentId};
use cofferd_worker::protocol::job::{Echo, Output};

use super::harness::{Files, Harness};
use crate::lsp::rpc::RequestId;
use crate::schedule::{Priority, Ticket, Work};
use crate::session::features::Features;
use crate::session::panics::BUG;
use crate::session::{Action, Announcement, Feature, Owner, Peer, Session, Step, callbacks, steps};

const NAMES: [&str; 2] = ["a.c", "b.c"];

/// Two documents are open, and their parses have not ended.
fn harness() -> (Harness, [DocumentId; 2]) {
    let mut harness = Harness::new(2, Files::Old);
    NAMES.into_iter().for_each(|name| harness.open(name, "int a;"));
    harness.run_errands();
    let ids = NAMES.map(|name| harness.id(name));
    (harness, ids)
}

fn submit(session: &mut Session) -> Ticket {
    session.submit_work(
        Work::new(Echo(String::new()), Priority::High, "a.c".into(), Digest::default()),
        |_, _| panic!(),
    )
}

fn echo() -> Output {
    Echo(String::new()).into()
}

fn mentions_bug(harness: &Harness, request: usize) -> bool {
    harness.replies[request].as_ref().is_some_and(|reply| reply["error"].to_string().contains(BUG))
}

#[test]
fn a_panic_in_any_callback_costs_one_document_its_results_until_the_next_edit() {
    let bugs: [fn(&mut Session, DocumentId); 6] = [
        |session, id| _ = session.isolate(Owner::Document(id), |it| it.after(Duration::ZERO, |_| panic!())),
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
            let observe = |_: &mut Session, it: &Announcement| assert!(!matches!(it, Announcement::Saved(_)));
            session.features =
                Features::new([session.features(), &[Feature { observe, ..Feature::EMPTY }]].concat());
            session.announce(Announcement::Saved(id));
        },
    ];
    for bug in bugs {
        let (mut harness, ids) = harness();
        let request = harness.ask("hover", NAMES[0]);
        bug(&mut harness.session, ids[0]);
        harness.deliver_all([]);
        harness.run_errands();
        assert!(mentions_bug(&harness, request));
        assert!(harness.last_published(NAMES[0]).unwrap().failure.as_ref().unwrap().contains(BUG));
        let is_parsing = |harness: &Harness, id| {
            harness.session.documents.get(id).unwrap().parses.running_full().is_some()
        };
        assert_eq!(ids.map(|id| is_parsing(&harness, id)), [false, true]);

        harness.edit(NAMES[0], "int b;");
        harness.pass(Duration::from_secs(3));
        assert!(is_parsing(&harness, ids[0]));
    }
}

#[test]
fn a_panic_while_a_request_waits_costs_that_request() {
    let (mut harness, ids) = harness();
    let id = harness.replies.len();
    harness.replies.push(None);
    let request = harness.session.begin(Peer::Client, RequestId::Number(id as i64), "test").unwrap();
    let start = harness.now;
    let holds = move |session: &Session| if session.now() > start { panic!() } else { false };
    steps::follow(&mut harness.session, request, |_| {
        Step::until(holds, Duration::from_secs(60), |_, _| panic!())
    });
    assert!(!harness.session.has_answered_all());
    harness.now += Duration::from_millis(1);
    harness.deliver_all([]);
    assert!(mentions_bug(&harness, id));
    assert!(ids.iter().all(|&id| harness.session.documents.get(id).unwrap().failure().is_none()));
}

#[test]
fn an_observer_that_panics_keeps_no_other_from_its_turn() {
    let (Harness { mut session, .. }, _) = harness();
    let stops = Feature { observe: |session, _| session.stop(3), ..Feature::EMPTY };
    session.features = Features::new(vec![Feature { observe: |_, _| panic!(), ..Feature::EMPTY }, stops]);
    session.tell(&Announcement::PreambleReady);
    assert!(matches!(session.poll_action(), Some(Action::Exit(3))));
}

#[test]
#[cfg(debug_assertions)]
fn a_handler_that_blocks_the_loop_is_caught() {
    let (mut harness, _) = harness();
    let route = |_: &str| -> Option<crate::session::Handler> {
        Some(|_, _| crate::session::reply(&crate::project::real_path("/".as_ref())))
    };
    harness.session.features = Features::new(vec![Feature { route, ..Feature::EMPTY }]);
    let request = harness.request("block", serde_json::Value::Null);
    assert!(mentions_bug(&harness, request));
}
