//! Edits that are not one statement in one body, and typing key by key.

use std::thread::sleep;
use std::time::Instant;

use serde_json::json;

use crate::figures::Figures;
use crate::race::{Site, sites};
use crate::runner::{self, PAUSE, Runner, mentions, settle};
use crate::support::client::{Client, position};

pub fn run(runner: &mut Runner) {
    let all = sites(runner.corpus);
    let (client, figures) = (&mut runner.start(&[]), &mut runner.figures);
    for (file, sites) in all {
        runner::open(client, file);
        for site in sites.iter().take(3) {
            let text = client.text(file);
            let after_function = text[site.line_start..].find("\n}\n").map(|end| site.line_start + end + 3);
            let edits = [
                ("edit in a body", Some(site.line_start), "(void)NAME;\n"),
                ("edit with an open brace", Some(site.line_start), "if (NAME) {\n"),
                ("edit between bodies", after_function, "int added = NAME;\n"),
            ];
            for (row, at, pattern) in edits {
                at.into_iter().for_each(|at| edit(client, figures, file, row, at, pattern));
            }
            replay(client, figures, file, site);
        }
        let first_include = client.text(file).find("\n#include").map(|at| at + 1);
        first_include.into_iter().for_each(|at| {
            edit(client, figures, file, "edit that adds an include", at, "#include <fenv.h>\n#warning NAME\n")
        });
    }
}

/// Times an edit up to the diagnostic that it causes, and undoes it.
fn edit(client: &mut Client, figures: &mut Figures, file: &str, row: &'static str, at: usize, pattern: &str) {
    settle(client);
    let name = format!("unknown_{}", client.version(file));
    let text = pattern.replace("NAME", &name);
    figures.time(row, file, || {
        client.edit_with(file, at..at, &text, json!({"wantDiagnostics": true}));
        client.diagnostics_when(file, |found| {
            found.iter().any(|it| mentions(it, &name) || mentions(it, &name.replace('u', "U")))
        })
    });
    client.edit(file, at..at + text.len(), "");
}

/// Types a statement with completion, hints and tokens asked for at each key and nothing cancelled.
fn replay(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) {
    let at = site.line_start;
    client.edit(file, at..at, ";\n");
    settle(client);
    let (statement, mut unanswered) = (site.access(), Vec::new());
    let mut last_key = Instant::now();
    for (typed, key) in statement.char_indices() {
        sleep(PAUSE.saturating_sub(last_key.elapsed()));
        last_key = Instant::now();
        client.edit(file, at + typed..at + typed, &key.to_string());
        let mut params = client.params_at(file, at + typed + 1);
        params["range"] = json!({"start": position(client.text(file), at), "end": params["position"]});
        let completion = client.start("textDocument/completion", params.clone());
        for method in ["textDocument/inlayHint", "textDocument/semanticTokens/full"] {
            unanswered.push(client.start(method, params.clone()));
        }
        client.response(completion);
        figures.since("typing: key to completion", file, last_key);
    }
    unanswered.into_iter().for_each(|request| drop(client.response(request)));
    figures.since("typing: last key to tokens", file, last_key);
    client.edit(file, at..at + statement.len() + 2, "");
}
