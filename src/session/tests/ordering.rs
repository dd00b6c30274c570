//! Events in the orders that a real server meets only now and then.

use std::time::Duration;

use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::structure::Refuted;
use serde_json::json;

use super::fake_clang::{HEADER, INCLUDE};
use super::harness::{Files, Harness};
use crate::session::{Event, Peer};

const MAIN: &str = "main.c";
const CANCELLED: i32 = -32800;
const CONTENT_MODIFIED: i32 = -32801;
/// Enough for a focused parse to start, and too little for a full one.
const MOMENT: Duration = Duration::from_millis(100);

fn source(body: &str) -> String {
    format!("{INCLUDE}void first() {{ api; }}\nvoid second() {{ {body} }}\n")
}

/// The file is open and parsed, and nothing is under way.
fn settled(body: &str) -> Harness {
    let mut harness = Harness::new(1, Files::Old);
    harness.write(MAIN, &source(body));
    harness.open(MAIN, &source(body));
    harness.settle();
    harness.started.clear();
    harness
}

#[test]
fn a_burst_of_edits_costs_one_focused_parse_and_one_full_one() {
    let mut harness = settled("");
    ["b", "ba", "bad"].into_iter().for_each(|body| harness.edit(MAIN, &source(body)));
    harness.settle();
    assert_eq!(harness.started, ["focused parse", "parse"]);
    assert_eq!(harness.shown(MAIN), ["bad"]);
}

#[test]
fn a_parse_that_ends_after_the_next_edit_shows_nothing_of_the_old_text() {
    let mut harness = settled("");
    harness.edit(MAIN, &source("bad"));
    harness.pass(MOMENT);
    harness.edit(MAIN, &source("fine"));
    harness.finish(harness.job("focused parse"));
    harness.settle();
    assert!(harness.published.iter().all(|published| published.errors.is_empty()));
    assert_eq!(harness.last_published(MAIN).unwrap().version, Some(2));
}

#[test]
fn a_focused_parse_that_read_too_little_is_followed_by_the_full_one_at_once() {
    let mut harness = settled("");
    harness.edit(MAIN, &source("bad"));
    harness.pass(MOMENT);
    harness.fail(harness.job("focused parse"), JobError::Refuted(Refuted::Focus));
    assert_eq!(harness.running(), ["parse"]);
}

#[test]
fn a_header_that_changes_while_its_preamble_is_rebuilt_is_read_again() {
    let mut harness = settled("");
    for text in ["int other;\n", "// gone\n"] {
        harness.write(HEADER, text);
        harness.report_change(HEADER);
        harness.pass(MOMENT);
    }
    harness.settle();
    assert_eq!(harness.shown(MAIN), ["api"]);
}

#[test]
fn a_preamble_that_ends_in_the_turn_in_which_its_header_is_edited_is_not_taken_for_fresh() {
    let mut harness = settled("");
    harness.open(HEADER, "int other;\n");
    harness.run_errands();
    harness.pass(Duration::from_secs(2));
    let late = harness.outputs(harness.job("preamble"));

    harness.buffers.get_mut(HEADER).unwrap().text = "// gone\n".into();
    let params = json!({"textDocument": {"uri": harness.uri(HEADER), "version": 0}, "contentChanges": [{"text": "// gone\n"}]});
    let edit = json!({"method": "textDocument/didChange", "params": params}).to_string();
    harness.deliver_all([Event::Message(Peer::Client, Ok(edit.into()))].into_iter().chain(late));
    harness.settle();
    assert_eq!(harness.shown(MAIN), ["api"]);
}

#[test]
fn a_change_that_no_watch_reported_is_found_when_the_file_is_used() {
    let mut harness = settled("");
    harness.write(HEADER, "// gone\n");
    harness.pass(Duration::from_secs(60));
    assert_eq!(harness.shown(MAIN), [""; 0]);
    harness.ask("documentSymbol", MAIN);
    harness.settle();
    assert_eq!(harness.shown(MAIN), ["api"]);
}

#[test]
fn a_cancelled_request_is_answered_at_once_and_its_job_is_stopped() {
    let mut harness = settled("");
    let request = harness.ask("selectionRange", MAIN);
    assert_eq!(harness.running(), ["query"]);
    harness.notify("$/cancelRequest", json!({"id": request}));
    assert_eq!(harness.replies[request].as_ref().unwrap()["error"]["code"], CANCELLED);
    assert_eq!(harness.running(), [""; 0]);
    harness.settle();
}

#[test]
fn a_query_whose_ast_was_evicted_gets_another_parse() {
    let mut harness = settled("");
    let request = harness.ask("selectionRange", MAIN);
    harness.fail(harness.job("query"), JobError::Evicted);
    harness.settle();
    assert_eq!(harness.started, ["query", "parse", "query"]);
    assert!(harness.replies[request].as_ref().unwrap()["result"].is_array());
}

#[test]
fn a_file_that_is_closed_before_its_command_is_found_leaves_nothing_behind() {
    let mut harness = Harness::new(1, Files::Old);
    harness.open(MAIN, &source("bad"));
    let request = harness.ask("documentSymbol", MAIN);
    harness.close(MAIN);
    harness.settle();
    assert_eq!(harness.replies[request].as_ref().unwrap()["error"]["code"], CONTENT_MODIFIED);
    assert_eq!((harness.started.len(), harness.shown(MAIN).len()), (0, 0));
}

#[test]
fn a_header_that_is_edited_through_a_link_before_its_real_path_is_known_reaches_its_includers() {
    let mut harness = settled("");
    std::os::unix::fs::symlink(HEADER, harness.root.join("link.h")).unwrap();
    harness.open("link.h", "int fine;\n");
    harness.edit("link.h", "// gone\n");
    harness.settle();
    assert_eq!(harness.shown(MAIN), ["api"]);
}

#[test]
fn sync_waits_for_the_exact_results_but_not_for_the_pause() {
    let mut harness = settled("");
    harness.edit(MAIN, &source("bad"));
    let request = harness.request("sync", json!(null));
    harness.run_errands();
    harness.finish(harness.job("focused parse"));
    assert_eq!(harness.replies[request], None);
    harness.finish(harness.job("parse"));
    assert!(harness.replies[request].is_some());
}
