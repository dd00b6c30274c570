//! Every request at every position of half-typed files: no failure, no dead worker, and no range outside the file.

use serde_json::{Value, json};

use crate::support::client::{Client, position};
use crate::support::project::Project;

const AT_A_CARET: [&str; 15] = [
    "hover",
    "definition",
    "declaration",
    "typeDefinition",
    "implementation",
    "references",
    "documentHighlight",
    "symbolInfo",
    "completion",
    "signatureHelp",
    "prepareRename",
    "rename",
    "prepareCallHierarchy",
    "prepareTypeHierarchy",
    "typeHierarchy",
];
const ON_A_RANGE: [&str; 5] = ["selectionRange", "ast", "codeAction", "inlayHint", "semanticTokens/range"];
const ON_THE_FILE: [&str; 8] = [
    "documentSymbol",
    "documentLink",
    "foldingRange",
    "semanticTokens/full",
    "inlayHint",
    "ast",
    "codeLens",
    "formatting",
];
/// Each of these starts clang-format, so they are sent once for a line.
const ON_A_LINE: [&str; 2] = ["rangeFormatting", "onTypeFormatting"];

const HEADER: &str = "#pragma once\n#define TWICE(x) x##x + x\nstruct Base { int n; };\n";

#[test]
fn half_typed_classes() {
    sweep(
        "main.cpp",
        "#include \"a.h\"\nstruct S : Base, { S(int a) : n( {} ~S\n  auto f() -> { this->; é😀 }\n\
         enum { A = , };\nint S::operator(TWICE(n, S{.n = 1, \"x",
    );
}

#[test]
fn half_typed_templates() {
    sweep(
        "main.cpp",
        "template <class... T, int> auto f(T... t) { auto [a, ] = t.; auto u = g<T::>(t...);\r\n\
         for (auto &x : ) [&, y = x](auto) { decltype(y) z = f(1, \r\n#if X\r\nusing T::",
    );
}

#[test]
fn half_typed_c() {
    sweep(
        "main.c",
        "\u{feff}#include <gone.h\n#define M(a, ...) #a M(\ntypedef struct { int a[]; T *p } ;\n\
         int f(a, b) { struct U u = {{1}, [2] = }; switch (a) { case M(b: goto ; f(u->, /* ",
    );
}

fn sweep(file: &str, text: &str) {
    let project = Project::new(&format!("//- {file}\n{text}"));
    project.write("a.h", HEADER);
    let mut client = project.start();
    client.open(file);
    let mut faults = Vec::new();
    let diagnostics = Value::from(client.diagnostics(file));
    check_ranges(&diagnostics, &client.uri(file), text, &mut |fault| {
        faults.push(format!("diagnostics: {fault}"))
    });
    let whole =
        json!({"textDocument": {"uri": client.uri(file)}, "options": {"tabSize": 2, "insertSpaces": true}});
    ask(&mut client, file, &ON_THE_FILE, &whole, &mut faults);

    let is_caret = |&at: &usize| text.is_char_boundary(at) && !text[..at].ends_with('\r');
    let carets: Vec<_> = (0..=text.len()).filter(is_caret).collect();
    for (index, &caret) in carets.iter().enumerate() {
        let (start, end) =
            (position(text, caret), position(text, *carets.get(index + index % 7).unwrap_or(&caret)));
        let params = json!({
            "textDocument": whole["textDocument"], "options": whole["options"], "position": start, "positions": [start],
            "range": {"start": start, "end": end}, "newName": "renamed", "ch": "\n", "resolve": 2, "direction": 2,
            "context": {"includeDeclaration": true, "diagnostics": diagnostics, "triggerKind": 1},
        });
        ask(&mut client, file, &[&AT_A_CARET[..], &ON_A_RANGE].concat(), &params, &mut faults);
        if text[..caret].ends_with('\n') {
            ask(&mut client, file, &ON_A_LINE, &params, &mut faults);
        }
        assert!(faults.len() < 20, "{faults:#?}");
    }
    assert!(faults.is_empty(), "{faults:#?}");
    let status = client.request("cofferd/status", Value::Null);
    assert!(status["workers"].as_array().unwrap().iter().all(|worker| worker["crashes"] == 0), "{status:#}");
}

fn ask(client: &mut Client, file: &str, methods: &[&str], params: &Value, faults: &mut Vec<String>) {
    let ids: Vec<_> =
        methods.iter().map(|it| client.start(&format!("textDocument/{it}"), params.clone())).collect();
    for (method, id) in methods.iter().zip(ids) {
        let response = client.response(id);
        let mut report = |fault: String| faults.push(format!("{method} at {}: {fault}", params["position"]));
        let error = &response["error"];
        // A rename may be refused, with a reason of its own.
        let is_refusal =
            method.ends_with("ename") && error["code"] == -32001 && !error.to_string().contains("bug");
        if !error.is_null() && !is_refusal {
            report(error.to_string());
        }
        check_ranges(&response["result"], &client.uri(file), client.text(file), &mut report);
    }
}

/// Checks every range in a result that is about the file at `uri`.
fn check_ranges(value: &Value, uri: &str, text: &str, report: &mut dyn FnMut(String)) {
    let place = |it: &Value| Some((it["line"].as_u64()?, it["character"].as_u64()?));
    match value {
        Value::Array(items) => items.iter().for_each(|item| check_ranges(item, uri, text, report)),
        Value::Object(_) if value["uri"].as_str().is_some_and(|other| other != uri) => {}
        Value::Object(fields) => {
            if let Some((line, column)) = place(value) {
                let width = |line: &str| line.trim_end_matches('\r').encode_utf16().count() as u64;
                if text.split('\n').nth(line as usize).is_none_or(|line| column > width(line)) {
                    report(format!("{value} is outside the file"));
                }
            }
            if place(&value["start"]) > place(&value["end"]) {
                report(format!("{value} ends before it starts"));
            }
            let is_elsewhere = |key: &str| key.starts_with("file:") && key != uri;
            let own = fields.iter().filter(|(key, _)| {
                !is_elsewhere(key) && value["textDocument"]["uri"].as_str().is_none_or(|it| it == uri)
            });
            own.for_each(|(_, field)| check_ranges(field, uri, text, report));
        }
        _ => {}
    }
}
