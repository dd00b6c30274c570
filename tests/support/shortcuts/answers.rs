//! The questions that both servers are asked, and their answers in a form that can be compared.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::client::{Client, describe, position};

/// Answers that must be equal, each with its name.
pub type Answers = Vec<(&'static str, Value)>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// As `LINE:COLUMN`.
    pub place: String,
    pub message: String,
    pub is_error: bool,
}

impl Problem {
    pub fn of(diagnostic: &Value) -> Self {
        let described = describe(diagnostic);
        let (place, message) = described.split_once(' ').unwrap();
        let message = message.trim_end_matches(" (fix available)").trim_end_matches(" (fixes available)");
        Self { place: place.into(), message: message.into(), is_error: diagnostic["severity"] == 1 }
    }

    /// A focused parse need not look for corrections. One that finds some also words the error for what it found,
    /// so that an "unknown type name" may become an "undeclared identifier".
    pub fn confirms(&self, shown: &Self) -> bool {
        (&self.place, self.is_error) == (&shown.place, shown.is_error)
            && (self.message == shown.message || self.message.contains("; did you mean"))
    }
}

pub fn completions(client: &mut Client, file: &str, caret: usize) -> BTreeSet<String> {
    let list = client.at_offset("completion", file, caret);
    // The label tells a name that is in scope from one that is offered with a qualifier.
    let name = |item: &Value| item["label"].as_str().unwrap().split(['(', '<']).next().unwrap().to_owned();
    list["items"].as_array().unwrap().iter().map(name).collect()
}

pub fn about_name(client: &mut Client, file: &str, offset: usize) -> Answers {
    // The second request must not find the server's work done for it.
    let params = client.params_at(file, offset);
    let started = ["definition", "hover"]
        .map(|name| (name, client.start(&format!("textDocument/{name}"), params.clone())));
    started.map(|(name, id)| (name, client.response(id)["result"].take())).into()
}

/// It does not hurry the server.
pub fn about_file(client: &mut Client, file: &str) -> Answers {
    let text = client.text(file);
    let all = json!({"start": position(text, 0), "end": position(text, text.len())});
    let params = json!({"textDocument": {"uri": client.uri(file)}, "range": all});
    vec![
        ("diagnostics", client.diagnostics_when(file, |_| true).into()),
        ("tokens", client.on("semanticTokens/full", file)["data"].take()),
        ("hints", client.request("textDocument/inlayHint", params)),
        ("outline", client.on("documentSymbol", file)),
    ]
}
