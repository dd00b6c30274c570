//! Many jobs for one request.

use std::time::Duration;

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::Echo;
use serde_json::{Value, json};

use super::harness::{Files, Harness};
use crate::schedule::Priority;
use crate::session::features::Features;
use crate::session::{Batch, Feature, Step, Task, reply};

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Echoes each word of a request, and stops at "stop".
const ECHOING: Feature = Feature {
    route: |method| {
        (method == "echo").then_some(|_, params| {
            let task = |word: String| Task {
                input: Digest::of(&word),
                subject: word.as_str().into(),
                job: Echo(word),
                priority: Priority::High,
                affinity: None,
            };
            let tasks = params.parse::<Vec<String>>()?.into_iter().map(task).collect();
            let batch =
                Batch { title: "echoing", tasks, time_limit: TIME_LIMIT, is_decisive: |it| it.0 == "stop" };
            Step::batch(batch, |_, results| {
                reply(&Vec::from_iter(results.into_iter().map(|it| Some(it?.ok()?.0))))
            })
        })
    },
    ..Feature::EMPTY
};

/// A batch of four has started on two CPUs.
fn started(second_word: &str) -> (Harness, usize) {
    let mut harness = Harness::new(2, Files::Old);
    harness.session.features = Features::new([&[ECHOING], crate::features::ALL].concat());
    let request = harness.request("echo", json!(["a", second_word, "c", "d"]));
    assert_eq!(harness.running(), ["echo", "echo"]);
    (harness, request)
}

fn result(harness: &Harness, request: usize) -> &Value {
    &harness.replies[request].as_ref().unwrap()["result"]
}

#[test]
fn results_come_in_the_order_of_the_tasks() {
    let (mut harness, request) = started("b");
    harness.finish(1);
    harness.settle();
    assert_eq!(result(&harness, request), &json!(["a", "b", "c", "d"]));
}

#[test]
fn a_decisive_output_the_time_limit_and_a_cancellation_each_stop_the_other_jobs() {
    let (mut harness, request) = started("stop");
    harness.finish(1);
    assert_eq!((result(&harness, request), harness.running().len()), (&json!([null, "stop", null, null]), 0));

    let (mut harness, request) = started("b");
    harness.finish(0);
    harness.pass(TIME_LIMIT);
    assert_eq!((result(&harness, request), harness.running().len()), (&json!(["a", null, null, null]), 0));

    let (mut harness, request) = started("b");
    harness.notify("$/cancelRequest", json!({"id": request}));
    assert!(harness.running().is_empty());
    harness.settle();
    assert_eq!(harness.started, ["echo", "echo"]);
}
