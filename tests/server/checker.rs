//! Edits that Clang checks before they are sent.

use serde_json::{Value, json};

use crate::support::client::{Client, apply, capabilities};
use crate::support::project::Project;

/// The code action at a place whose title has `words`.
fn action(client: &mut Client, file: &str, place: &str, words: &str) -> Value {
    client.open(file);
    client.eventually(words, |client| {
        client.sync();
        let at = client.params_at(file, client.find(file, place));
        let range = json!({"start": at["position"], "end": at["position"]});
        let params =
            json!({"textDocument": at["textDocument"], "range": range, "context": {"diagnostics": []}});
        let listed = client.request("textDocument/codeAction", params);
        listed.as_array()?.iter().find(|it| it["title"].as_str().unwrap().contains(words)).cloned()
    })
}

fn refusal(client: &mut Client, method: &str, params: &Value) -> String {
    let error = client.try_request(method, params.clone()).unwrap_err();
    assert_eq!(client.noted("workspace/applyEdit").count(), 0);
    error["message"].as_str().unwrap().into()
}

fn indexed(project: &Project, capabilities: Value) -> Client {
    let mut client = project.spawn(&["--background-index"]).initialized(capabilities, Value::Null);
    client.indexed();
    client
}

#[test]
fn a_constructor_is_refused_if_a_closed_file_needs_the_class_without_it() {
    let project = Project::new(
        "//- point.h\nstruct Point { int x, y; };
//- near.cpp\n#include \"point.h\"\n
//- user.cpp\n#include \"point.h\"\nPoint origin = {.x = 1};\n",
    );
    let mut client = indexed(&project, capabilities());
    let command = &action(&mut client, "point.h", "Point", "constructor")["command"];
    let why = refusal(&mut client, "workspace/executeCommand", command);
    assert!(why.contains("user.cpp:2, Clang would say"), "{why}");

    client.open("user.cpp");
    client.replace("user.cpp", "{.x = 1}", "{1, 2}");
    assert_eq!(client.request("workspace/executeCommand", command.clone()), "Tweak applied.");
}

#[test]
fn an_include_fix_gets_its_edit_when_it_is_resolved_and_the_check_passes() {
    let project = Project::new(
        "//- shape.h\nstruct Shape {};\nextern int sides;
//- shape.cpp\n#include \"shape.h\"
//- good.cpp\nShape shape;\n
//- bad.cpp\nShape shape;\n",
    );
    let mut abilities = capabilities();
    abilities["textDocument"]["codeAction"]["dataSupport"] = true.into();
    abilities["textDocument"]["codeAction"]["resolveSupport"] = json!({"properties": ["edit"]});
    let mut client = indexed(&project, abilities);
    let listed = action(&mut client, "good.cpp", "Shape", "shape.h");
    assert_eq!(listed["edit"], Value::Null);
    let resolved = client.request("codeAction/resolve", listed.clone());
    let fixed = apply(client.text("good.cpp"), &resolved["edit"]["changes"][client.uri("good.cpp")]);
    assert!(fixed.starts_with("#include \"shape.h\"\n"), "{fixed}");
    client.replace("good.cpp", "shape;", "other;");
    assert_eq!(client.try_request("codeAction/resolve", listed).unwrap_err()["code"], -32801);

    let listed = action(&mut client, "bad.cpp", "Shape", "shape.h");
    project.write("shape.h", "struct Shape { Missing part; };\n");
    let why = refusal(&mut client, "codeAction/resolve", &listed);
    assert!(why.contains("shape.h:1, Clang would say"), "{why}");
}

#[test]
fn an_include_stays_in_a_header_if_an_includer_relies_on_it() {
    let project = Project::new(
        "//- limits.h\n#pragma once\nenum { MOST = 3 };
//- api.h\n#pragma once\n#include \"limits.h\"\nint count();
//- user.cpp\n#include \"api.h\"\nint count() { return MOST; }\n",
    );
    let mut client = indexed(&project, capabilities());
    let command = &action(&mut client, "api.h", "#include", "remove")["command"];
    let why = refusal(&mut client, "workspace/executeCommand", command);
    assert!(why.contains("user.cpp:2, Clang would say"), "{why}");

    client.open("user.cpp");
    client.replace("user.cpp", "MOST", "3");
    assert_eq!(client.request("workspace/executeCommand", command.clone()), "Fix applied.");
}
