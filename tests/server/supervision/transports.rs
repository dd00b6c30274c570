//! Worker processes and threads in the server: the same answers, and the move from one to the other.

use serde_json::Value;

use super::{scripted_worker, status};
use crate::support::processes::family;
use crate::support::project::Project;

const SHOP: &str = "//- main.cpp
#include \"cart.h\"
int checkout(Cart cart, int discount) {
  cart.add(3, discount);
  int unused;
  return cart.total() - discount;
}
//- cart.h
#pragma once
struct Cart {
  /// Adds some of an item.
  void add(int item, int count);
  int total() const;
};
";

fn transcript(project: &Project, transport: &str) -> Vec<Value> {
    let mut client = project.start_with(&[&format!("--workers={transport}")]);
    client.open("main.cpp");
    let mut answers = Vec::new();
    for (old, new) in
        [("unused", "idle"), ("int idle;", "cart.missing();"), ("int checkout", "long checkout")]
    {
        client.replace("main.cpp", old, new);
        answers.push(client.diagnostics("main.cpp").into());
        for method in ["hover", "definition", "completion", "documentHighlight", "typeDefinition"] {
            answers.extend(["cart.$0add", "- $0discount"].map(|place| client.at(method, "main.cpp", place)));
        }
        answers.push(client.at("signatureHelp", "main.cpp", "(3, $0"));
        answers.push(client.on("semanticTokens/full", "main.cpp")["data"].take());
        answers.push(client.on("documentSymbol", "main.cpp"));
    }
    assert_eq!(status(&mut client)["transport"], transport);
    assert_eq!(family(client.process.id()).len() > 1, transport == "process");
    assert_eq!(client.shut_down(), Some(0));
    answers
}

#[test]
fn both_transports_give_the_same_answers() {
    let project = Project::new(SHOP);
    let from_processes = transcript(&project, "process");
    assert!(from_processes[1].to_string().contains("Adds some of an item"));
    std::fs::remove_dir_all(project.cache()).unwrap();
    assert_eq!(transcript(&project, "in-process"), from_processes);
}

#[test]
fn a_worker_that_cannot_start_is_replaced_by_threads_and_the_user_is_told_why() {
    for (script, reason) in [
        (None, "No such file"),
        (Some("exit 3"), "exit status 3"),
        (Some("exec yes"), "not the worker of this build"),
        (Some("echo cofferd-worker 0123456789abcdef; exec sleep 600"), "not the worker of this build"),
    ] {
        let project = Project::new(SHOP);
        let missing = format!("--worker-path={}", project.path("missing").display());
        let mut client = project.start_with(&[&script.map_or(missing, |it| scripted_worker(&project, it))]);
        client.open("main.cpp");
        assert!(client.hover("main.cpp", "cart.$0add").contains("Adds some"));
        assert!(client.told("in its own process").contains(reason));
        let status = status(&mut client);
        assert!(
            status["transport"] == "in-process" && status["transportReason"].to_string().contains(reason)
        );
    }
}

#[test]
fn a_user_who_chose_processes_gets_the_reason_in_place_of_threads() {
    let project = Project::new(SHOP);
    let mut client = project.start_with(&["--workers=process", &scripted_worker(&project, "exit 3")]);
    client.open("main.cpp");
    assert!(client.told("cannot run Clang").contains("exit status 3"));
    let hover = client.params_at("main.cpp", client.find("main.cpp", "checkout"));
    assert!(
        client.try_request("textDocument/hover", hover).unwrap_err().to_string().contains("exit status 3")
    );
}

#[test]
fn in_process_libclang_catches_a_crash() {
    let project = Project::new("//- main.c\nint before;\n#pragma clang __debug crash\n");
    let mut client = project.start_with(&["--workers=in-process"]);
    client.open("main.c");
    assert!(matches!(&client.problems("main.c")[..], [only] if only.contains("Clang crashed")));
    client.replace("main.c", "#pragma clang __debug crash", "int healed;");
    assert!(client.hover("main.c", "healed").contains("int healed"));
}
