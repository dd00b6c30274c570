//! Each subcommand, from its start to its end, beside what a user of clangd would do for the same answer.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::runner::Runner;
use crate::support::client::Client;

const REPEATS: usize = 5;
const INDEXING: &[&str] = &["--background-index=1"];

pub fn run(runner: &mut Runner) {
    let samples = runner.corpus.samples;
    runner.start(&[]).shut_down();
    for _ in 0..REPEATS {
        time(runner, "--version", "", &["--version"]);
    }
    for file in samples {
        // Without this clangd also tries each feature at each token.
        let check = [&format!("--check={file}"), "--check-locations=0", "--clang-tidy=0"];
        time(runner, "--check", file, &check);
        for (row, ours) in [("check FILE", "check"), ("doctor FILE", "doctor")] {
            time(runner, row, file, &if runner.is_cofferd() { vec![ours, file] } else { check.to_vec() });
        }
    }
    if runner.is_cofferd() { ours(runner) } else { theirs(runner) }
}

fn time(runner: &mut Runner, row: &'static str, subject: &str, arguments: &[&str]) {
    let mut command = runner.command(arguments);
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let status = runner.figures.time(row, subject, || command.status().unwrap());
    assert!(status.success(), "{command:?} gave {status}");
}

/// The name of a function that some sample defines and that the index knows, as `query` takes it.
fn function(runner: &mut Runner) -> String {
    let (file, mut client) = (runner.corpus.samples[0], runner.restart(&[]));
    client.open(file);
    let mut pending = client.on("documentSymbol", file).as_array().unwrap().clone();
    std::iter::from_fn(|| {
        let symbol = pending.pop()?;
        pending.extend(symbol["children"].as_array().into_iter().flatten().cloned());
        Some(symbol)
    })
    .filter(|symbol| matches!(symbol["kind"].as_u64(), Some(6 | 12)))
    .filter_map(|symbol| Some(symbol["name"].as_str()?.rsplit("::").next()?.to_owned()))
    .find(|name| name.chars().all(char::is_alphanumeric))
    .expect("a function")
}

const QUESTIONS: [(&str, &str); 4] = [
    ("query symbol", "query symbol, running"),
    ("query definition", "query definition, running"),
    ("query references", "query references, running"),
    ("query callers", "query callers, running"),
];

fn ours(runner: &mut Runner) {
    time(runner, "index", "", &["index"]);
    let name = function(runner);
    let ask = |runner: &mut Runner, row: &'static str| {
        let question = row.split([' ', ',']).nth(1).unwrap();
        let mut command = runner.command(&["query", question, &name]);
        let output = runner.figures.time(row, "", || command.output().unwrap());
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    };
    for _ in 0..REPEATS {
        time(runner, "index, again", "", &["index"]);
        QUESTIONS.iter().for_each(|(row, _)| ask(runner, row));
    }
    let mut client = runner.restart(INDEXING);
    client.request("cofferd/indexed", Value::Null);
    for _ in 0..REPEATS {
        QUESTIONS.iter().for_each(|(_, row)| ask(runner, row));
        time(runner, "status", "", &["status"]);
    }
}

/// clangd indexes, or loads its index, once a file is open. Nobody but its editor can ask a running one, so the
/// rows for a running server are what a script has to do: start its own.
fn theirs(runner: &mut Runner) {
    let indexed = |runner: &Runner| {
        let mut client = runner.restart(INDEXING);
        client.open_with(runner.corpus.samples[0], "");
        client.indexed();
        client
    };
    let client = indexed(runner);
    runner.figures.since("index", "", client.started);
    client.shut_down();
    let name = function(runner);
    for _ in 0..REPEATS {
        let client = indexed(runner);
        runner.figures.since("index, again", "", client.started);
        client.shut_down();
        for (row, running) in QUESTIONS {
            let mut client = indexed(runner);
            look_up(&mut client, row, &name);
            [row, running].into_iter().for_each(|row| runner.figures.since(row, "", client.started));
            runner.figures.time("status", "", || client.request("$/memoryUsage", Value::Null));
        }
    }
}

/// Only a search takes a name. The other requests need a place in an open file.
fn look_up(client: &mut Client, row: &str, name: &str) {
    let found = client.request("workspace/symbol", json!({"query": name}));
    let Some(location) = found.get(0).map(|symbol| &symbol["location"]) else { return };
    if row == "query references" || row == "query callers" {
        let path = cofferd::internals::uri::to_path(location["uri"].as_str().unwrap()).unwrap();
        client.open(path.strip_prefix(&client.root).unwrap().to_str().unwrap());
        let place = json!({"textDocument": {"uri": location["uri"]}, "position": location["range"]["start"]});
        if row == "query references" {
            client.request("textDocument/references", place);
        } else {
            let items = client.request("textDocument/prepareCallHierarchy", place);
            client.request("callHierarchy/incomingCalls", json!({"item": items[0]}));
        }
    }
}
