use serde_json::{Value, json};

use super::ZOO;
use crate::support::client::{Client, capabilities};
use crate::support::project::Project;

fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|it| it.as_u64().unwrap()).collect()
}

/// Each token as `TEXT:TYPE`.
fn decoded(client: &Client, data: &Value) -> Vec<String> {
    let legend = &client.info["capabilities"]["semanticTokensProvider"]["legend"]["tokenTypes"];
    let lines: Vec<Vec<u16>> =
        client.text("main.cpp").lines().map(|it| it.encode_utf16().collect()).collect();
    let (mut line, mut column) = (0, 0);
    let token = |token: &[u64]| {
        let [down, right, length, kind] = [0, 1, 2, 3].map(|index| token[index] as usize);
        (line, column) = (line + down, if down == 0 { column + right } else { right });
        let text = String::from_utf16(&lines[line][column..column + length]).unwrap();
        format!("{text}:{}", legend[kind].as_str().unwrap())
    };
    numbers(data).chunks(5).map(token).collect()
}

fn all_tokens(client: &mut Client) -> Vec<String> {
    let result = client.on("semanticTokens/full", "main.cpp");
    decoded(client, &result["data"])
}

const BRANCHES: &str =
    "//- main.cpp\n/* 😀 */ int a; /* é */ void f();\r\n#if 0\r\nint b;\r\n#endif\r\nstruct S;\r\n";

#[test]
fn tokens_count_in_the_clients_units_and_dim_what_is_skipped() {
    let project = Project::new(BRANCHES);
    let mut client = project.spawn(&[]).initialized(json!({}), json!({}));
    client.open("main.cpp");
    assert_eq!(all_tokens(&mut client), ["a:variable", "f:function", "int b;:comment", "S:class"]);

    let range = json!({"start": {"line": 4, "character": 0}, "end": {"line": 9, "character": 0}});
    let params = json!({"textDocument": {"uri": client.uri("main.cpp")}, "range": range});
    let part = client.request("textDocument/semanticTokens/range", params);
    assert_eq!(decoded(&client, &part["data"]), ["S:class"]);
}

#[test]
fn inactive_regions_are_a_notification_where_asked_for_and_kinds_can_be_disabled() {
    let project =
        Project::new(&format!("{BRANCHES}//- .clangd\nSemanticTokens:\n  DisabledKinds: [Function]\n"));
    let mut wanted = capabilities();
    wanted["textDocument"]["inactiveRegionsCapabilities"] = json!({"inactiveRegions": true});
    let mut client = project.spawn(&[]).initialized(wanted, json!({}));
    client.open("main.cpp");
    assert_eq!(all_tokens(&mut client), ["a:variable", "S:class"]);
    let regions = client
        .wait("regions", |it| Some(it.noted("textDocument/inactiveRegions").next()?["regions"].clone()));
    assert_eq!(regions, json!([{"start": {"line": 2, "character": 0}, "end": {"line": 2, "character": 6}}]));
}

#[test]
fn a_delta_after_an_edit_gives_the_full_result() {
    let project = Project::new(ZOO);
    let mut client = project.start();
    client.open("main.cpp");
    let before = client.on("semanticTokens/full", "main.cpp");
    client.replace("main.cpp", "int meals = 0;", "int meals = 0;\n  Cat other;");
    let params =
        json!({"textDocument": {"uri": client.uri("main.cpp")}, "previousResultId": before["resultId"]});
    let delta = client.request("textDocument/semanticTokens/full/delta", params);

    let (edit, mut data) = (&delta["edits"][0], numbers(&before["data"]));
    let start = edit["start"].as_u64().unwrap() as usize;
    data.splice(start..start + edit["deleteCount"].as_u64().unwrap() as usize, numbers(&edit["data"]));
    assert_eq!(numbers(&edit["data"]).len(), 10);
    client.sync();
    assert_eq!(data, numbers(&client.on("semanticTokens/full", "main.cpp")["data"]));
}

#[test]
fn highlights_tell_reads_from_writes_across_an_edit() {
    let project = Project::new(ZOO);
    let mut client = project.start();
    client.open("main.cpp");
    client.sync();
    client.replace("main.cpp", "  return meals", "  animal.eat();\n  return meals");
    let mut kinds = |place| {
        let marks = client.at("documentHighlight", "main.cpp", place);
        marks.as_array().unwrap().iter().map(|it| it["kind"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(kinds("meals"), [1, 3, 2]);
    assert_eq!(kinds("animal$0)"), [1, 2, 2]);
}

#[test]

fn a_jump_highlights_the_others_of_its_loop_or_function() {
    let source = "int f(int n) {\n  while (n) {\n    switch (n) { case 1: break; default: continue; }\n    \
        if (n) break;\n    [] { return; }();\n    return 1;\n  }\n  throw 2;\n}\n";
    let project = Project::new(&format!("//- main.cpp\n{source}"));
    let mut client = project.start();
    client.open("main.cpp");
    let mut words = |place| {
        let marks = client.at("documentHighlight", "main.cpp", place);
        let word = |mark: &Value| {
            let [start, end] =
                ["start", "end"].map(|it| crate::support::client::offset(source, &mark["range"][it]));
            format!("{}:{}", mark["range"]["start"]["line"], &source[start..end])
        };
        marks.as_array().unwrap().iter().map(word).collect::<Vec<_>>()
    };
    assert_eq!(words("while"), ["1:while", "2:continue", "3:break", "5:return"]);
    assert_eq!(words("switch"), ["2:switch", "2:case", "2:break", "2:default", "2:continue"]);
    assert_eq!(words("throw"), ["5:return", "7:throw"]);
}
