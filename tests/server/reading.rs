//! Diagnostics, hover, hints and structure, as a client gets them.

mod bounds;
mod everywhere;

use serde_json::{Value, json};

use crate::support::client::{Client, capabilities, describe};
use crate::support::project::Project;

/// The project must outlive the client.
fn open(source: &str, capabilities: Value) -> (Project, Client) {
    let project = Project::new(source);
    let mut client = project.spawn(&[]).initialized(capabilities, Value::Null);
    client.open("main.cpp");
    (project, client)
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

const TYPO: &str = "//- main.cpp\nint counter;\nint x = countr;\n";

#[test]
fn a_diagnostic_has_what_the_client_can_show() {
    let wants = json!({"relatedInformation": true, "categorySupport": true, "codeActionsInline": true});
    let (_project, mut client) = open(TYPO, json!({"textDocument": {"publishDiagnostics": wants}}));
    let uri = client.uri("main.cpp");
    let edit = json!({"changes": {&uri: [{"range": range(1, 8, 14), "newText": "counter"}]}});
    let expected = json!({
        "range": range(1, 8, 14),
        "severity": 1,
        "source": "clang",
        "code": "undeclared_var_use_suggest",
        "category": "Semantic Issue",
        "message": "Use of undeclared identifier 'countr'; did you mean 'counter'? (fix available)",
        "relatedInformation": [{"location": {"uri": uri, "range": range(0, 4, 11)}, "message": "'counter' declared here"}],
        "codeActions": [{"title": "change 'countr' to 'counter'", "kind": "quickfix", "isPreferred": true, "edit": edit}],
    });
    assert_eq!(client.diagnostics("main.cpp"), [expected]);
}

#[test]
fn a_plain_client_gets_notes_as_text() {
    let (_project, mut client) = open(TYPO, json!({}));
    let found: Vec<_> = client.diagnostics("main.cpp").iter().map(describe).collect();
    assert!(
        found[0].ends_with("(fix available)\n\nmain.cpp:1:5: note: 'counter' declared here"),
        "{found:?}"
    );
    assert!(found[1].starts_with("0:4 'counter' declared here\n\nmain.cpp:2:9: error: use of"), "{found:?}");
}

#[test]
fn suppressed_diagnostics_are_left_out() {
    let source = "//- .clangd\nDiagnostics: {Suppress: [err_unknown_typename, -Wreturn-type]}\n\
                  //- main.cpp\nNope a;\nint f() {}\nint b = c;\n";
    let (_project, mut client) = open(source, capabilities());
    assert_eq!(client.problems("main.cpp"), ["2:8 Use of undeclared identifier 'c'"]);
}

const SCALE: &str = "//- main.cpp\n#include \"scale.h\"\nint use() { return CLAMP(hw::scale(1), 5); }\n\
    //- scale.h\n#pragma once\n/// Limits v to <hi>.\n#define CLAMP(v, hi) (v > hi ? hi : v)\nnamespace hw {\n\
    /** @brief Scales a *reading*.\n *  @param raw sensor value\n *  @return millivolts */\nint scale(int raw);\n}\n";

#[test]
fn hover_renders_doxygen_and_comments_on_macros() {
    let (_project, mut client) = open(SCALE, capabilities());
    assert_eq!(
        client.hover("main.cpp", "scale(1"),
        "### function `scale`\n\nprovided by `\"scale.h\"`\n\n---\n→ `int`\n\nParameters:\n\n- `int raw`\n\n\
         Scales a \\*reading\\*.\n\n**Parameters:**\n\n- `raw` - sensor value\n\n**Returns:** millivolts\n\n---\n\
         ```cpp\n// In namespace hw\nint scale(int raw)\n```"
    );
    let clamp = client.hover("main.cpp", "CLAMP");
    assert!(
        clamp.contains("Limits v to \\<hi>.") && clamp.contains("(hw::scale(1) > 5 ? 5 : hw::scale(1))"),
        "{clamp}"
    );
    assert_eq!(client.at("hover", "main.cpp", "return"), Value::Null);
}

#[test]
fn hover_is_plain_text_unless_the_client_reads_markdown() {
    let (_project, mut client) = open(SCALE, json!({}));
    let hover = client.at("hover", "main.cpp", "scale(1");
    let text = hover["contents"]["value"].as_str().unwrap();
    assert_eq!((&hover["contents"]["kind"], &hover["range"]), (&json!("plaintext"), &range(1, 29, 34)));
    assert!(
        text.starts_with("function scale\n") && text.contains("Scales a *reading*.") && !text.contains('`'),
        "{text}"
    );
}

fn hints(client: &mut Client) -> Vec<String> {
    let show = |it: &Value| {
        format!("{}:{} {}", it["position"]["line"], it["position"]["character"], it["label"][0]["value"])
    };
    client.on("inlayHint", "main.cpp").as_array().unwrap().iter().map(show).collect()
}

#[test]
fn hints_and_hover_follow_an_edit_in_a_body() {
    let source = "//- main.cpp\nint f(int size);\nvoid g() {\n}\nauto last = f(2);\n";
    let (_project, mut client) = open(source, capabilities());
    assert_eq!(hints(&mut client), ["3:9 \": int\"", "3:14 \"size:\""]);
    client.replace("main.cpp", "{\n", "{\nauto n = f(1) * 1.0;\n");
    assert_eq!(hints(&mut client), ["2:6 \": double\"", "2:11 \"size:\"", "4:9 \": int\"", "4:14 \"size:\""]);
    assert!(client.hover("main.cpp", "n =").contains("Type: `double`"));

    let params = json!({"textDocument": {"uri": client.uri("main.cpp")}, "range": range(4, 12, 16)});
    let legacy = json!({"kind": "parameter", "label": "size: ", "position": {"line": 4, "character": 14}, "range": range(4, 14, 15)});
    assert_eq!(client.request("clangd/inlayHints", params), json!([legacy]));
}

#[test]
fn the_configuration_picks_the_hints() {
    let source = "//- .clangd\nInlayHints: {ParameterNames: No, DefaultArguments: Yes, TypeNameLimit: 5}\n\
                  //- main.cpp\nint f(int a, int b = 2);\nauto x = f(1);\nauto y = 1.0;\n";
    let (_project, mut client) = open(source, capabilities());
    assert_eq!(hints(&mut client), ["1:6 \": int\"", "1:12 \", b: 2\""]);
}

#[test]
fn symbols_are_a_tree_or_a_list() {
    let source = "//- main.cpp\nnamespace n { struct S { int f(); }; }\n";
    let (_project, mut client) = open(source, capabilities());
    let method = json!({"name": "f", "detail": "int ()", "kind": 6, "range": range(0, 25, 32), "selectionRange": range(0, 29, 30)});
    assert_eq!(client.on("documentSymbol", "main.cpp")[0]["children"][0]["children"], json!([method]));

    let (_project, mut client) = open(source, json!({}));
    let list = client.on("documentSymbol", "main.cpp");
    assert_eq!(
        (&list[1]["kind"], &list[2]["name"], &list[2]["containerName"]),
        (&json!(5), &json!("f"), &json!("n::S"))
    );
}

#[test]
fn links_selections_and_the_tree_have_their_places() {
    let (_project, mut client) = open(SCALE, capabilities());
    assert_eq!(
        client.on("documentLink", "main.cpp"),
        json!([{"range": range(0, 9, 18), "target": client.uri("scale.h")}])
    );

    let document = json!({"uri": client.uri("main.cpp")});
    let positions = json!([{"line": 1, "character": 5}, {"line": 2, "character": 0}]);
    assert_eq!(
        client.request(
            "textDocument/selectionRange",
            json!({"textDocument": document, "positions": positions})
        ),
        json!([{"range": range(1, 4, 7), "parent": {"range": range(1, 0, 44)}}, {"range": range(2, 0, 0)}])
    );
    let node = client.request("textDocument/ast", json!({"textDocument": document, "range": range(1, 4, 7)}));
    assert_eq!(
        (&node["kind"], &node["detail"], &node["children"][0]["kind"]),
        (&json!("Function"), &json!("use"), &json!("Compound"))
    );
}

#[test]
fn a_long_file_folds() {
    let source = format!("//- main.cpp\n{}", "namespace {\n\n}\n".repeat(5000));
    let (_project, mut client) = open(&source, capabilities());
    let last = json!({"startLine": 14997, "startCharacter": 11, "endLine": 14999, "endCharacter": 0, "kind": "region"});
    assert_eq!(client.on("foldingRange", "main.cpp")[4999], last);
}

#[test]
fn an_include_shows_the_names_that_the_file_takes_from_it() {
    let source = "//- main.cpp\n#include \"a.h\"\n#include <stdio.h>\nint f(int spare) { return puts(NAME) + used() + spare; }\n\
                  //- a.h\n#define NAME \"n\"\nint used(); int unused(); extern int spare;\n";
    let (_project, mut client) = open(source, capabilities());
    client.sync();
    assert!(client.hover("main.cpp", "a.h").ends_with("provides `NAME`, `used`"));
    assert!(client.hover("main.cpp", "stdio").ends_with("provides `puts`"));
}

#[test]
fn an_edit_keeps_the_comment_on_a_later_definition() {
    let source = "//- main.cpp\nint late();\nint early() {\n  return late();\n}\n// Comes last.\nint\nlate() { return 1; }\n";
    let (_project, mut client) = open(source, capabilities());
    client.sync();
    client.replace("main.cpp", "return late", "return 1 + late");
    let at = client.find("main.cpp", "late();\n}");
    let hover = client.at_offset("hover", "main.cpp", at);
    assert!(hover.to_string().contains("Comes last."), "{hover}");
}

#[test]
fn a_template_parameter_shows_its_part_of_the_comment() {
    let source = "//- main.cpp\n/// Holds.\n/// @tparam Item what is held\ntemplate <class Item> struct Box { Item item; };\n";
    let (_project, mut client) = open(source, capabilities());
    let hover = client.hover("main.cpp", "Item item");
    assert!(hover.contains("what is held") && !hover.contains("Holds."), "{hover}");
}
