//! The lifecycle, framing, cancellation and positions, with good input and bad.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use cofferd::internals::framing::frame;
use cofferd::internals::uri;
use serde_json::{Value, json};

use crate::support::client::{Client, capabilities, describe};
use crate::support::processes;
use crate::support::project::{Project, SERVER};

const ANSWER: &str = "//- main.c\nint answer = 42;\n";

fn opened(project: &Project) -> Client {
    let mut client = project.start();
    client.open("main.c");
    client
}

fn framed(messages: &[Value]) -> Vec<u8> {
    let mut bytes = Vec::new();
    messages.iter().for_each(|message| frame(message.to_string().as_bytes(), &mut bytes));
    bytes
}

fn code(result: Result<Value, Value>) -> Value {
    result.unwrap_err()["code"].clone()
}

#[test]
fn requests_are_refused_with_the_codes_that_clangd_uses() {
    let project = Project::new(ANSWER);
    let mut client = project.spawn(&[]);
    assert_eq!(code(client.try_request("shutdown", Value::Null)), -32002);
    assert_eq!(client.request("initialize", json!({}))["serverInfo"]["name"], "cofferd");
    assert_eq!(code(client.try_request("initialize", json!({}))), -32600);
    assert_eq!(code(client.try_request("$/unheardOf", json!({}))), -32601);
    assert_eq!(code(client.try_request("textDocument/hover", json!({"position": 3}))), -32602);
    for uri in [client.uri("main.c"), "untitled:1".into()] {
        let params = json!({"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}});
        assert_eq!(code(client.try_request("textDocument/hover", params)), -32602);
    }
    client.send_bytes(&framed(&[json!({"id": "text", "method": "sync"})]));
    assert_eq!(client.response("text"), json!({"jsonrpc": "2.0", "id": "text", "result": null}));
}

#[test]
fn the_exit_code_tells_how_the_session_ended() {
    let project = Project::new(ANSWER);
    assert_eq!(project.start().shut_down(), Some(0));
    let mut client = project.start();
    client.notify("exit", Value::Null);
    assert_eq!(client.process.wait().unwrap().code(), Some(1));
    let mut client = opened(&project);
    client.close_input();
    assert_eq!(client.process.wait().unwrap().code(), Some(1));
}

#[test]
fn bad_frames_cost_only_themselves() {
    let project = Project::new(ANSWER);
    let mut client = opened(&project);
    let nested = format!("Content-Length: 100000\r\n\r\n{}", "[".repeat(100_000));
    for (bytes, code, cause) in [
        ("Content-Length: 9\r\n\r\n{\"id\": 1,", -32700, "EOF"),
        ("Content-Length: many\r\n\r\n{}", -32700, "not a number"),
        ("Content-Length: 99999999999\r\n\r\n{}", -32700, "over the limit of 134217728"),
        ("Content-Length: 2\r\n\r\n{}", -32600, "method"),
        (&nested, -32700, "recursion limit"),
    ] {
        client.send_bytes(bytes.as_bytes());
        let error = client.response(Value::Null)["error"].take();
        assert_eq!(error["code"], code, "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
        assert!(client.hover("main.c", "answer").contains("answer"));
    }
}

#[test]
fn an_edit_out_of_range_is_clamped() {
    let project = Project::new(ANSWER);
    let mut client = opened(&project);
    let range = json!({"start": {"line": 0, "character": 500}, "end": {"line": 1e12, "character": -1}});
    let document = json!({"uri": client.uri("main.c"), "version": 1});
    let changes = json!([{"range": range, "text": "\nint more = missing;\n"}]);
    client.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    assert_eq!(client.problems("main.c"), ["1:11 Use of undeclared identifier 'missing'"]);
}

#[test]
fn half_a_surrogate_pair_loses_no_edit() {
    let project = Project::new(ANSWER);
    let mut client = opened(&project);
    let params = json!({"textDocument": {"uri": client.uri("main.c"), "version": 1}, "contentChanges": [{"text": "/* HALF */ int a = b;"}]});
    let mut bytes = Vec::new();
    frame(
        json!({"method": "textDocument/didChange", "params": params})
            .to_string()
            .replace("HALF", "\\ud83d")
            .as_bytes(),
        &mut bytes,
    );
    client.send_bytes(&bytes);
    assert_eq!(client.problems("main.c"), ["0:16 Use of undeclared identifier 'b'"]);
}

#[test]
fn columns_follow_the_negotiated_encoding() {
    let project = Project::new("//- main.c\nint a;\r\n/* é😀 */ int b = missing;\r\n");
    for (offer, chosen, column) in [
        (json!({}), Value::Null, 18),
        (json!({"general": {"positionEncodings": ["utf-7", "utf-8"]}}), json!("utf-8"), 21),
        (
            json!({"general": {"positionEncodings": ["utf-8"]}, "offsetEncoding": ["utf-32"]}),
            json!("utf-32"),
            17,
        ),
    ] {
        let mut client = project.spawn(&[]).initialized(offer, json!({}));
        assert_eq!(
            (&client.info["offsetEncoding"], &client.info["capabilities"]["positionEncoding"]),
            (&chosen, &chosen)
        );
        client.open("main.c");
        assert_eq!(client.problems("main.c"), [format!("1:{column} Use of undeclared identifier 'missing'")]);
    }
}

#[test]
fn a_waiting_request_can_be_cancelled_or_overtaken() {
    let project = Project::new(ANSWER);
    let mut client = project.start();
    let document = json!({"uri": client.uri("main.c"), "version": 1, "text": "int a;"});
    let at = json!({"textDocument": document, "position": {"line": 0, "character": 4}});
    // In one write, so that no parse can end in between.
    client.send_bytes(&framed(&[
        json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}),
        json!({"id": "cancelled", "method": "textDocument/hover", "params": at}),
        json!({"id": "stale", "method": "textDocument/semanticTokens/full", "params": at}),
        json!({"id": "moved", "method": "textDocument/hover", "params": at}),
        json!({"method": "$/cancelRequest", "params": {"id": "cancelled"}}),
        json!({"method": "textDocument/didChange", "params": {"textDocument": document, "contentChanges": [{"text": "long z;int a;"}]}}),
    ]));
    assert_eq!(client.response("cancelled")["error"]["code"], -32800);
    assert_eq!(client.response("stale")["error"]["code"], -32801);
    assert_eq!(client.response("moved")["result"]["range"]["start"]["character"], 11);
    client.sync();
    assert_eq!(client.replies, [] as [Value; 0]);
}

#[test]
fn closing_a_file_clears_its_diagnostics() {
    let project = Project::new("//- main.c\nint a = b;\n");
    let mut client = opened(&project);
    assert_eq!(client.problems("main.c").len(), 1);
    client.close("main.c");
    client.sync();
    let last = client.noted("textDocument/publishDiagnostics").next_back();
    assert_eq!(last, Some(&json!({"uri": client.uri("main.c"), "diagnostics": []})));
}

#[test]
fn file_status_ends_idle() {
    let project = Project::new("//- main.c\n#include <stddef.h>\nsize_t a;\n");
    let mut client = project.spawn(&[]).initialized(capabilities(), json!({"clangdFileStatus": true}));
    client.open("main.c");
    client.sync();
    let states: Vec<_> =
        client.noted("textDocument/clangd.fileStatus").map(|status| &status["state"]).collect();
    assert!(states.contains(&&json!("parsing includes")), "{states:?}");
    assert_eq!(states.last().unwrap(), &"idle");
}

#[test]
fn without_libclang_the_user_is_told_what_to_install() {
    let project = Project::new(ANSWER);
    let mut command = project.command(SERVER);
    let mut client = Client::spawn(command.env("LIBCLANG_PATH", &project.root), &project.root)
        .initialized(capabilities(), json!({}));
    client.open("main.c");
    client.told("apt install libclang");
    assert!(describe(&client.diagnostics("main.c")[0]).contains("LIBCLANG_PATH"));
}

#[test]
fn what_clang_prints_stays_out_of_the_streams() {
    let project = Project::new(
        "//- main.c\nint a;\n#pragma clang __debug dump a\n#pragma clang __debug macro __clang__\nint b = c;\n",
    );
    assert_eq!(opened(&project).problems("main.c"), ["3:8 Use of undeclared identifier 'c'"]);
}

fn opening(project: &Project, text: &str) -> Vec<Value> {
    let document = json!({"uri": uri::from_path(&project.path("main.c")), "text": text});
    vec![
        json!({"id": 1, "method": "initialize", "params": {}}),
        json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}),
    ]
}

#[test]
fn a_recorded_session_can_be_played_from_a_file() {
    let project = Project::new(ANSWER);
    let ending = [
        json!({"id": 2, "method": "sync"}),
        json!({"id": 3, "method": "shutdown"}),
        json!({"method": "exit"}),
    ];
    std::fs::write(
        project.path("session"),
        framed(&[opening(&project, "int a = missing;"), ending.into()].concat()),
    )
    .unwrap();
    let output =
        project.command(SERVER).stdin(File::open(project.path("session")).unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert!(String::from_utf8_lossy(&output.stdout).contains("undeclared identifier 'missing'"));
}

#[test]
fn a_client_that_stops_reading_costs_bounded_memory() {
    let project = Project::new(ANSWER);
    let mut server = project.command(SERVER).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = mio::unix::pipe::Sender::from(server.stdin.take().unwrap());
    input.write_all(&framed(&opening(&project, "")[..1])).unwrap();
    input.set_nonblocking(true).unwrap();
    // Each reply repeats the method's name, so a server that kept reading would pile up a gigabyte.
    let request = framed(&[json!({"id": 2, "method": "x".repeat(1 << 20)})]);
    let (mut written, mut refusals) = (0, 0);
    while written < 1 << 30 && refusals < 100 {
        match input.write(&request[written % request.len()..]) {
            Ok(length) => (written, refusals) = (written + length, 0),
            Err(_) => {
                refusals += 1;
                std::thread::sleep(std::time::Duration::from_millis(if refusals < 50 { 1 } else { 20 }));
            }
        }
    }
    assert!(written < 64 << 20, "{written} bytes were taken");
    assert!(processes::memory_mib(server.id()) < 200.0);
    server.kill().unwrap();
    server.wait().unwrap();
}
