//! Formatting, clang-tidy, includes, quick fixes and refactorings, as an editor meets them.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::client::{Client, apply, capabilities, position};
use crate::support::project::Project;

/// The code actions for the first `place` in a buffer, which is selected unless it has a `$0`.
fn actions(client: &mut Client, file: &str, place: &str, context: Value) -> Vec<Value> {
    let start = client.find(file, place);
    let end = if place.contains("$0") { start } else { start + place.len() };
    let range = json!({"start": position(client.text(file), start), "end": position(client.text(file), end)});
    let params = json!({"textDocument": {"uri": client.uri(file)}, "range": range, "context": context});
    client.request("textDocument/codeAction", params).as_array().unwrap().clone()
}

fn titles(actions: &[Value]) -> Vec<&str> {
    actions.iter().map(|action| action["title"].as_str().unwrap()).collect()
}

fn fixed(client: &Client, file: &str, action: &Value) -> String {
    apply(client.text(file), &action["edit"]["documentChanges"][0]["edits"])
}

/// Runs a command, and returns its result with the edit that the editor was asked to make.
fn execute(client: &mut Client, command: &Value) -> (Value, Value) {
    let result = client.request("workspace/executeCommand", command.clone());
    (result, client.noted("workspace/applyEdit").next_back().unwrap()["edit"].clone())
}

fn codes(diagnostics: &[Value]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic["code"].as_str().unwrap()).collect()
}

#[test]
fn formatting_follows_the_style_and_names_a_broken_one() {
    let project = Project::new("//- a.cpp\nauto  é=\"😀\"  ;\r\nint  b;\r\nvoid f(){\r\n\r\n}\r\n");
    let mut client = project.start_with(&["--fallback-style=Microsoft"]);
    client.open("a.cpp");
    let text = client.text("a.cpp").to_owned();
    assert_eq!(
        apply(&text, &client.on("formatting", "a.cpp")),
        "auto é = \"😀\";\r\nint b;\r\nvoid f()\r\n{\r\n}\r\n"
    );

    project.write(".clang-format", "IndentWidth: 3\n");
    let mut params = client.params_at("a.cpp", text.find("\r\n}").unwrap());
    params["ch"] = "\n".into();
    params["range"] = json!({"start": {"line": 1, "character": 0}, "end": {"line": 2, "character": 0}});
    assert_eq!(
        apply(&text, &client.request("textDocument/rangeFormatting", params.clone())),
        text.replace("int  b", "int b")
    );
    assert_eq!(
        apply(&text, &client.request("textDocument/onTypeFormatting", params.clone())),
        text.replace("(){\r\n", "() {\r\n   ")
    );

    project.write(".clang-format", "IndentWidth: wide\n");
    let error = client.try_request("textDocument/formatting", params).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("/.clang-format"), "{error}");
}

#[test]
fn fixes_are_literals_or_commands_and_only_what_was_asked_for() {
    let project = Project::new("//- a.cpp\nstruct P { int x; };\nint f(P *p) { auto y = p.x; return y; }\n");
    let mut client = project.start();
    client.open("a.cpp");
    let diagnostics = client.diagnostics("a.cpp");
    let found = actions(&mut client, "a.cpp", "$0auto", json!({"diagnostics": diagnostics}));
    assert_eq!(titles(&found), ["change '.' to '->'", "Replace with deduced type"]);
    assert_eq!((&found[0]["kind"], &found[0]["isPreferred"]), (&json!("quickfix"), &json!(true)));
    assert!(fixed(&client, "a.cpp", &found[0]).contains("p->x"));
    let only = json!({"diagnostics": diagnostics, "only": ["refactor"]});
    assert_eq!(titles(&actions(&mut client, "a.cpp", "$0auto", only)), ["Replace with deduced type"]);

    let mut plain = project.spawn(&[]).initialized(json!({}), json!({}));
    plain.open("a.cpp");
    plain.sync();
    let found = actions(&mut plain, "a.cpp", "p$0.x", json!({"diagnostics": []}));
    assert_eq!(titles(&found), ["Apply fix: change '.' to '->'"]);
    let (result, edit) = execute(&mut plain, &found[0]);
    assert_eq!(result, "Fix applied.");
    assert!(apply(plain.text("a.cpp"), &edit["changes"][plain.uri("a.cpp")]).contains("p->x"));
    for command in [json!({"command": "other", "arguments": [{}]}), json!({"command": "clangd.applyTweak"})] {
        assert_eq!(plain.try_request("workspace/executeCommand", command).unwrap_err()["code"], -32602);
    }
}

#[test]
fn a_user_who_asks_is_told_why_a_refactoring_cannot_be_done() {
    let project = Project::new("//- a.cpp\nint g(int);\nint f(int a) { return a ? g(1) : 0; }\n");
    let mut supports = capabilities();
    supports["textDocument"]["codeAction"]["disabledSupport"] = true.into();
    let mut client = project.spawn(&[]).initialized(supports, json!({}));
    client.open("a.cpp");
    let found = actions(&mut client, "a.cpp", "g(1)", json!({"diagnostics": [], "triggerKind": 1}));
    assert_eq!(titles(&found), ["Extract subexpression to variable"]);
    assert_eq!(found[0]["disabled"]["reason"], "It would run even where it is now skipped.");
    assert!(found[0]["command"].is_null());
    assert!(actions(&mut client, "a.cpp", "g(1)", json!({"diagnostics": [], "triggerKind": 2})).is_empty());

    let mut plain = project.start();
    plain.open("a.cpp");
    assert!(actions(&mut plain, "a.cpp", "g(1)", json!({"diagnostics": [], "triggerKind": 1})).is_empty());
}

#[test]
fn another_way_to_parse_is_offered_only_on_an_error_that_it_may_cure() {
    let project = Project::new(
        r#"//- a.c
int level = LEVEL + other;
int fine;
//- compile_commands.json
[{"directory": "@ROOT@", "command": "cc -o a.o a.c", "file": "a.c"},
 {"directory": "@ROOT@", "command": "cc -DLEVEL=2 -o b.o a.c", "file": "a.c"}]"#,
    );
    let mut client = project.start();
    client.open("a.c");
    client.sync();
    let mut ways = |place| {
        let found = actions(&mut client, "a.c", place, json!({"diagnostics": [], "triggerKind": 1}));
        titles(&found).iter().filter(|title| title.starts_with("Parse this file")).count()
    };
    assert_eq!((ways("$0other"), ways("$0fine")), (1, 0));
}

#[test]
fn a_rename_can_be_a_command() {
    let project = Project::new("//- a.cpp\nint f(int old) { return old; }\n");
    let mut client = project.start();
    client.open("a.cpp");
    let mut argument = client.params_at("a.cpp", client.find("a.cpp", "old"));
    argument["newName"] = "count".into();
    let (result, edit) =
        execute(&mut client, &json!({"command": "clangd.applyRename", "arguments": [argument]}));
    assert_eq!(result, "Rename applied.");
    assert_eq!(
        apply(client.text("a.cpp"), &edit["changes"][client.uri("a.cpp")]),
        "int f(int count) { return count; }\n"
    );
}

#[test]
fn a_refactoring_edits_another_files_unsaved_text_in_its_style() {
    let project = Project::new(
        "//- a.h\n#pragma once\nstruct A {\n    int get() { return 1; }\n};\n//- a.cpp\n#include \"a.h\"\n//- .clang-format\nBasedOnStyle: WebKit\n",
    );
    let mut client = project.start();
    client.open("a.h");
    client.open_with("a.cpp", "// é😀\r\n#include \"a.h\"\r\nint  unsaved;\r\n");
    let found = actions(&mut client, "a.h", "$0get", json!({"diagnostics": [], "triggerKind": 2}));
    assert_eq!(titles(&found), ["Move function body to out-of-line"]);
    let (result, edit) = execute(&mut client, &found[0]["command"]);
    assert_eq!(result, "Tweak applied.");
    let edited = |file: &str| apply(client.text(file), &edit["changes"][client.uri(file)]);
    assert_eq!(edited("a.h"), "#pragma once\nstruct A {\n    int get();\n};\n");
    assert_eq!(
        edited("a.cpp"),
        "// é😀\r\n#include \"a.h\"\r\nint  unsaved;\r\n\r\nint A::get() { return 1; }\r\n"
    );

    client.replace("a.h", "struct A {\n    int get() { return 1; }\n};", "\n\n");
    assert_eq!(
        client.try_request("workspace/executeCommand", found[0]["command"].clone()).unwrap_err()["code"],
        -32001
    );
}

#[test]
fn an_include_is_offered_only_from_a_namespace_that_is_open() {
    let project = Project::new(
        "//- a.cpp\n#define BEGIN namespace geo {\n#define END_NAMESPACE }\nBEGIN\nShape inside;\nEND_NAMESPACE\nShape outside;
         //- shape.h\n#pragma once\nnamespace geo { struct Shape {}; }
         //- shape.cpp\n#include \"shape.h\"\n",
    );
    let mut client = project.start_with(&["--background-index=1"]);
    client.open("a.cpp");
    client.indexed();
    client.sync();
    let mut fixes =
        |place| actions(&mut client, "a.cpp", place, json!({"diagnostics": [], "only": ["quickfix"]}));
    assert_eq!(titles(&fixes("$0Shape inside")), ["Include \"shape.h\" for symbol geo::Shape"]);
    assert_eq!(titles(&fixes("$0Shape outside")), [""; 0]);
}

#[test]
fn the_index_finds_includes_and_knows_what_is_defined() {
    let project = Project::new(
        "//- a.cpp\nnamespace geo { struct Area; }\ngeo::Shape shape;\nstd::vector<int> all;\ngeo::Area area;
         //- shape.h\n#pragma once\nnamespace geo { struct Shape {}; struct Area {}; void draw(); void fill(); }
         //- shape.cpp\n#include \"shape.h\"\n//- draw.cpp\n#include \"shape.h\"\nvoid geo::draw() {}\n",
    );
    let mut client = project.start_with(&["--background-index=1"]);
    client.open("a.cpp");
    client.indexed();
    client.sync();
    for (place, title) in [
        ("$0Shape shape", "Include \"shape.h\" for symbol geo::Shape"),
        ("$0area;", "Include \"shape.h\" for symbol geo::Area"),
        ("$0std", "Include <vector> for symbol std::vector"),
    ] {
        let found = actions(&mut client, "a.cpp", place, json!({"diagnostics": [], "only": ["quickfix"]}));
        assert_eq!(titles(&found), [title]);
        assert!(
            fixed(&client, "a.cpp", &found[0])
                .starts_with(&format!("#include {}\n", title.split(' ').nth(1).unwrap()))
        );
    }
    client.open("shape.h");
    client.sync();
    let context = json!({"diagnostics": [], "only": ["refactor"]});
    assert_eq!(
        titles(&actions(&mut client, "shape.h", "$0fill", context.clone())),
        ["Create definition in shape.cpp"]
    );
    assert_eq!(titles(&actions(&mut client, "shape.h", "$0draw", context)), [""; 0]);
}

#[test]
fn an_unused_include_is_flagged_but_an_umbrella_is_not() {
    let project = Project::new(
        "//- main.c\n#include \"kit.h\"\n#include \"spare.h\"\nint run(void) { return kit_start(); }
         //- kit.h\n#pragma once\n#include \"kit_core.h\"\n//- kit_core.h\n#pragma once\nint kit_start(void);
         //- spare.h\n#pragma once\nint spare(void);\n",
    );
    let mut client = project.start();
    client.open("main.c");
    let found = client.diagnostics("main.c");
    assert_eq!((codes(&found), &found[0]["range"]["start"]["line"]), (vec!["unused-includes"], &json!(1)));
    let fixes = actions(&mut client, "main.c", "$0spare", json!({"diagnostics": found}));
    assert!(fixed(&client, "main.c", &fixes[0]).starts_with("#include \"kit.h\"\nint run"));
    client.replace("main.c", "kit_start()", "kit_start() + spare()");
    assert_eq!(client.problems("main.c"), [""; 0]);
}

#[test]
fn tidy_findings_move_with_edits_and_are_renewed() {
    let project = Project::new(
        "//- a.cpp\nvoid f() { }\nint *a = 0;\ntypedef int number;\n//- .clang-tidy\nChecks: modernize-use-nullptr,modernize-use-using
         //- .clangd\nDiagnostics: {ClangTidy: {Remove: modernize-use-using}}\n",
    );
    let mut client = project.start_with(&["--clang-tidy=1"]);
    client.open("a.cpp");
    assert_eq!(client.problems("a.cpp"), [""; 0], "sync waits for no run");
    client.diagnostics_when("a.cpp", |found| codes(found) == ["modernize-use-nullptr"]);
    let fixes = actions(&mut client, "a.cpp", "$00;", json!({"diagnostics": []}));
    assert!(fixed(&client, "a.cpp", &fixes[0]).contains("int *a = nullptr;"));

    let seen = client.noted("textDocument/publishDiagnostics").count();
    client.replace("a.cpp", "{ }", "{\nchar *b = 0; }");
    client.save("a.cpp");
    client.diagnostics_when("a.cpp", |found| found.len() == 2);
    for published in client.noted("textDocument/publishDiagnostics").skip(seen) {
        assert!(
            published["diagnostics"].as_array().unwrap().iter().any(|it| it["range"]["start"]["line"] == 2),
            "{published}"
        );
    }
}

#[test]
fn a_saved_file_with_many_headers_is_checked_over_its_preamble() {
    let project = Project::new(
        "//- a.cpp\n#include <string>\n#include <string>\nstd::string *a = nullptr;\n\
         //- .clang-tidy\nChecks: modernize-use-nullptr,readability-duplicate-include\n",
    );
    let mut client = project.start_with(&["--clang-tidy=1"]);
    client.open("a.cpp");
    client.replace("a.cpp", "nullptr", "0");
    client.save("a.cpp");
    let found = client.diagnostics_when("a.cpp", |found| !found.is_empty());
    assert_eq!(codes(&found), ["modernize-use-nullptr"]);
}

#[test]
fn a_missing_tool_is_named_once_and_all_else_works() {
    let project = Project::new("//- a.cpp\nint f() { auto  a = 1; return a; }\n");
    // Programs are looked for beside libclang's builtin headers, and then on the path.
    let installed =
        &cofferd_worker::clang::Library::load(cofferd_worker::clang::Recovery::Survive).unwrap().installation;
    let resources = installed.resource_dir.as_deref().unwrap();
    let copy = project.path("llvm/lib/clang").join(resources.file_name().unwrap());
    std::fs::create_dir_all(&copy).unwrap();
    std::os::unix::fs::symlink(resources.join("include"), copy.join("include")).unwrap();
    std::os::unix::fs::symlink(&installed.path, project.path("llvm/lib/libclang.so")).unwrap();
    let mut command = project.command(Path::new(crate::support::project::SERVER));
    command
        .arg("--background-index=0")
        .env("PATH", "")
        .env("LIBCLANG_PATH", project.path("llvm/lib/libclang.so"));
    let mut client = Client::spawn(&mut command, &project.path("")).initialized(capabilities(), json!({}));
    client.open("a.cpp");
    for _ in 0..2 {
        assert_eq!(client.on("formatting", "a.cpp"), json!([]));
        client.edit("a.cpp", 0..0, " ");
        assert_eq!(client.problems("a.cpp"), [""; 0]);
    }
    let found = actions(&mut client, "a.cpp", "$0auto", json!({"diagnostics": []}));
    let (_, edit) = execute(&mut client, &found[0]["command"]);
    assert!(apply(client.text("a.cpp"), &edit["changes"][client.uri("a.cpp")]).contains("int a = 1"));
    client.save("a.cpp");
    client.told("clang-tidy was not found");
    for program in ["clang-format", "clang-tidy"] {
        let about =
            |note: &&Value| note["message"].as_str().unwrap().contains(&format!("{program} was not found"));
        assert_eq!(client.noted("window/showMessage").filter(about).count(), 1);
    }
}
