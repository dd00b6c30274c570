//! A short session that touches every part. `./x check-release` runs it with each install and each libclang.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::client::{Client, capabilities};
use crate::support::project::{Project, SERVER};

pub const SOURCE: &str = "//- main.cpp
#include <stddef.h>
#include \"tank.h\"
size_t use(Tank &tank) {
  fill(tank, tank.level);
  return undeclared;
}
//- tank.h
struct Tank { int level; };
/// Pours some in.
int fill(Tank &tank, int litres);
//- tank.cpp
#include \"tank.h\"
int fill(Tank &tank, int litres) { return tank.level += litres; }
";

/// The executable under test.
pub fn program() -> PathBuf {
    std::env::var_os("COFFERD_TEST_PROGRAM").map_or(SERVER.into(), PathBuf::from)
}

/// Works in [`SOURCE`], and returns each answer, once it has checked the gist.
pub fn work(client: &mut Client) -> Vec<String> {
    let file = "main.cpp";
    client.indexed();
    client.open(file);
    let mut answers = vec![
        (json!(client.problems(file)), "4:9 Use of undeclared identifier 'undeclared'"),
        (client.at("hover", file, "fill"), "Pours some in."),
        (client.at("definition", file, "fill"), "tank.cpp"),
        (client.at("references", file, "level"), "tank.cpp"),
        (client.at("signatureHelp", file, "fill($0"), "int litres"),
        (client.on("documentSymbol", file), "\"use\""),
        (client.on("semanticTokens/full", file)["data"].take(), "[2,0,6,"),
        (client.request("workspace/symbol", json!({"query": "Tank"})), "tank.h"),
    ];
    let labels =
        |list: Value| list["items"].as_array().unwrap().iter().map(|it| it["label"].clone()).collect();
    answers.push((labels(client.at("completion", file, "tank.$0level")), "level"));
    client.replace(file, "undeclared", "tank + 1");
    answers.push((json!(client.problems(file)), "Invalid operands"));
    let checked = |(answer, gist): (Value, &str)| {
        assert!(answer.to_string().contains(gist), "no {gist} in {answer}");
        answer.to_string()
    };
    answers.into_iter().map(checked).collect()
}

#[test]
fn a_project_is_served() {
    let project = Project::new(SOURCE);
    let mut client =
        Client::spawn(&mut project.command(program()), &project.root).initialized(capabilities(), json!({}));
    work(&mut client);
    let status = client.request("cofferd/status", json!({}));
    assert_eq!(status["transport"], "process");
    if let Ok(chosen) = std::env::var("COFFERD_TEST_LIBCLANG") {
        assert!(status["libclang"].as_str().unwrap().contains(&format!("version {chosen}.")), "{status}");
    }
    assert_eq!(client.shut_down(), Some(0));
    assert_eq!(
        project.command(program()).args(["check", "tank.cpp"]).output().unwrap().status.code(),
        Some(0)
    );
}
