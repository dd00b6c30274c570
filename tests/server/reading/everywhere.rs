//! Every request at every position of half-typed files: no failure, no dead worker, and no range outside the file.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::When::*;
use crate::support::client::{Client, position};
use crate::support::project::Project;

#[derive(Clone, Copy, PartialEq)]
enum When {
    Once,
    /// For what starts clang-format.
    EachLine,
    EachCaret,
    /// For each item in the result of this method.
    After(&'static str),
}

/// Each request that an editor can send, with the capability that announces it.
const REQUESTS: &[(&str, &str, When)] = &[
    ("textDocument/hover", "hover", EachCaret),
    ("textDocument/definition", "definition", EachCaret),
    ("textDocument/declaration", "declaration", EachCaret),
    ("textDocument/typeDefinition", "typeDefinition", EachCaret),
    ("textDocument/implementation", "implementation", EachCaret),
    ("textDocument/references", "references", EachCaret),
    ("textDocument/documentHighlight", "documentHighlight", EachCaret),
    ("textDocument/symbolInfo", "", EachCaret),
    ("textDocument/completion", "completion", EachCaret),
    ("textDocument/signatureHelp", "signatureHelp", EachCaret),
    ("textDocument/prepareRename", "rename", EachCaret),
    ("textDocument/rename", "rename", EachCaret),
    ("textDocument/prepareCallHierarchy", "callHierarchy", EachCaret),
    ("callHierarchy/incomingCalls", "callHierarchy", After("textDocument/prepareCallHierarchy")),
    ("callHierarchy/outgoingCalls", "callHierarchy", After("textDocument/prepareCallHierarchy")),
    ("textDocument/prepareTypeHierarchy", "standardTypeHierarchy", EachCaret),
    ("typeHierarchy/supertypes", "standardTypeHierarchy", After("textDocument/prepareTypeHierarchy")),
    ("typeHierarchy/subtypes", "standardTypeHierarchy", After("textDocument/prepareTypeHierarchy")),
    ("textDocument/typeHierarchy", "typeHierarchy", EachCaret),
    ("typeHierarchy/resolve", "typeHierarchy", After("textDocument/typeHierarchy")),
    ("textDocument/selectionRange", "selectionRange", EachCaret),
    ("textDocument/ast", "ast", Once),
    ("textDocument/ast", "ast", EachCaret),
    ("textDocument/codeAction", "codeAction", EachCaret),
    ("workspace/executeCommand", "executeCommand", After("textDocument/codeAction")),
    ("textDocument/inlayHint", "inlayHint", EachCaret),
    ("clangd/inlayHints", "clangdInlayHints", Once),
    ("textDocument/semanticTokens/full", "semanticTokens", Once),
    ("textDocument/semanticTokens/full/delta", "semanticTokens", After("textDocument/semanticTokens/full")),
    ("textDocument/semanticTokens/range", "semanticTokens", EachCaret),
    ("textDocument/documentSymbol", "documentSymbol", Once),
    ("textDocument/documentLink", "documentLink", Once),
    ("textDocument/foldingRange", "foldingRange", Once),
    ("textDocument/switchSourceHeader", "", Once),
    ("textDocument/codeLens", "codeLens", Once),
    ("codeLens/resolve", "codeLens", After("textDocument/codeLens")),
    ("textDocument/formatting", "documentFormatting", Once),
    ("textDocument/rangeFormatting", "documentRangeFormatting", EachLine),
    ("textDocument/rangesFormatting", "documentRangeFormatting", EachLine),
    ("textDocument/onTypeFormatting", "documentOnTypeFormatting", EachLine),
    ("workspace/symbol", "workspaceSymbol", EachCaret),
    ("$/memoryUsage", "memoryUsage", Once),
    ("sync", "", Once),
];

const HEADER: &str = "#pragma once\n#define TWICE(x) x##x + x\nstruct Base { int n; };\n";

#[test]
fn every_request_that_is_announced_is_sent() {
    let mut sweep = sweep("main.cpp", "struct A {}; struct B : A {};\nint f() { auto n = f(); n }");
    assert_eq!(sweep.sent, REQUESTS.iter().map(|(method, ..)| *method).collect());
    let capabilities = sweep.client.info["capabilities"].take();
    let announced = capabilities.as_object().unwrap().keys().filter_map(|key| key.strip_suffix("Provider"));
    let unsent: Vec<_> =
        announced.filter(|it| REQUESTS.iter().all(|(_, capability, _)| capability != it)).collect();
    assert_eq!(unsent, ["inactiveRegions"], "only that is a notification");
}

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

struct Sweep {
    client: Client,
    file: &'static str,
    sent: BTreeSet<&'static str>,
    faults: Vec<String>,
    _project: Project,
}

fn sweep(file: &'static str, text: &str) -> Sweep {
    let project = Project::new(&format!("//- {file}\n{text}"));
    project.write("a.h", HEADER);
    let mut sweep =
        Sweep { client: project.start(), file, sent: BTreeSet::new(), faults: Vec::new(), _project: project };
    sweep.client.open(file);
    let (uri, diagnostics) = (sweep.client.uri(file), Value::from(sweep.client.diagnostics(file)));
    sweep.check("diagnostics", &diagnostics);
    let mut params =
        json!({"textDocument": {"uri": uri}, "uri": uri, "options": {"tabSize": 2, "insertSpaces": true}});
    sweep.send(Once, &params);

    let is_caret = |&at: &usize| text.is_char_boundary(at) && !text[..at].ends_with('\r');
    let carets: Vec<_> = (0..=text.len()).filter(is_caret).collect();
    for (index, &caret) in carets.iter().enumerate() {
        let end = *carets.get(index + index % 7).unwrap_or(&caret);
        let (start, range) =
            (position(text, caret), json!({"start": position(text, caret), "end": position(text, end)}));
        let here = json!({
            "position": start, "positions": [start], "range": range, "ranges": [range], "query": text[caret..end],
            "newName": "renamed", "ch": "\n", "resolve": 2, "direction": 2,
            "context": {"includeDeclaration": true, "diagnostics": diagnostics, "triggerKind": 1},
        });
        merge(&mut params, &here);
        sweep.send(EachCaret, &params);
        if text[..caret].ends_with('\n') {
            sweep.send(EachLine, &params);
        }
        assert!(sweep.faults.len() < 20, "{:#?}", sweep.faults);
    }
    let edits = sweep.client.noted("workspace/applyEdit").cloned().collect();
    sweep.check("workspace/applyEdit", &edits);
    assert!(sweep.faults.is_empty(), "{:#?}", sweep.faults);
    let status = sweep.client.request("cofferd/status", Value::Null);
    assert!(status["workers"].as_array().unwrap().iter().all(|worker| worker["crashes"] == 0), "{status:#}");
    sweep
}

fn merge(params: &mut Value, more: &Value) {
    params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
}

impl Sweep {
    fn send(&mut self, when: When, params: &Value) {
        let methods = REQUESTS.iter().filter(|it| it.2 == when).map(|it| it.0);
        let started: Vec<_> =
            methods.map(|method| (method, self.client.start(method, params.clone()))).collect();
        for (method, id) in started {
            self.sent.insert(method);
            let Value::Object(mut response) = self.client.response(id) else {
                panic!("{method} got no object")
            };
            let (what, result) = (format!("{method} at {}", params["position"]), response.remove("result"));
            // A rename or a refactoring may be refused, with a reason of its own.
            let may_refuse = method.ends_with("ename") || method == "workspace/executeCommand";
            let is_refusal =
                |error: &&Value| may_refuse && error["code"] == -32001 && !error.to_string().contains("bug");
            self.faults
                .extend(response.get("error").filter(|it| !is_refusal(it)).map(|it| format!("{what}: {it}")));
            let Some(result) = result.filter(|it| !it.is_null()) else { continue };
            self.check(&what, &result);
            for item in result.as_array().map_or(std::slice::from_ref(&result), Vec::as_slice) {
                // A follow-up takes the item whole, as a field, by its id, or as the command in it.
                let mut params = params.clone();
                let fields = json!({"item": item, "previousResultId": item["resultId"]});
                [item, &fields, &item["command"]].into_iter().for_each(|more| merge(&mut params, more));
                if method != "textDocument/codeAction" || item["command"].is_object() {
                    self.send(After(method), &params);
                }
            }
        }
    }

    fn check(&mut self, what: &str, result: &Value) {
        let (uri, text) = (self.client.uri(self.file), self.client.text(self.file));
        check_ranges(result, &uri, text, &mut |fault| self.faults.push(format!("{what}: {fault}")));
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
