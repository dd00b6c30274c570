//! Edits that are not one statement in one body, and typing key by key.

use std::fs;
use std::thread::sleep;
use std::time::Instant;

use serde_json::{Value, json};

use crate::figures::Figures;
use crate::race::{Site, can_wait_for_tokens, is_offered, sites};
use crate::runner::{self, PAUSE, Runner, mentions, settle};
use crate::support::client::{Client, offset, position};

pub fn run(runner: &mut Runner) {
    let all = sites(runner.corpus);
    let (client, figures) = (&mut runner.start(&[]), &mut runner.figures);
    for (file, sites) in all {
        runner::open(client, file);
        for site in sites.iter().step_by(2) {
            let text = client.text(file);
            // A function at the margin, or a method, that a blank line follows.
            let end =
                |brace: &str| Some(site.line_start + text[site.line_start..].find(brace)? + brace.len());
            let is_method = text[..site.line_start].rfind("\nclass ") > text[..site.line_start].rfind("\n}");
            let after_function = end(if is_method { "\n    }\n\n" } else { "\n}\n" });
            let edits = [
                ("edit in a body", Some(site.line_start), "(void)NAME;\n"),
                ("edit with an open brace", Some(site.line_start), "if (NAME) {\n"),
                ("edit between bodies", after_function, "static const int added = NAME;\n"),
            ];
            for (row, at, pattern) in edits {
                at.into_iter().for_each(|at| edit(client, figures, file, row, at, pattern));
            }
            replay(client, figures, file, site);
        }
        let first_include = client.on("documentLink", file).get(0).map(|link| {
            offset(client.text(file), &json!({"line": link["range"]["start"]["line"], "character": 0}))
        });
        first_include.into_iter().for_each(|at| {
            edit(client, figures, file, "edit that adds an include", at, "#include <fenv.h>\n#warning NAME\n")
        });
        save_header(client, figures, file);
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
            // In a class, an open brace may keep Clang from ever reading the name.
            found.iter().any(|it| mentions(it, &name[1..]) || text.ends_with("{\n") && it["severity"] == 1)
        })
    });
    client.edit(file, at..at + text.len(), "");
}

/// Declares a name in the file's first header, and times the save up to when the file's error about it is gone.
fn save_header(client: &mut Client, figures: &mut Figures, file: &str) -> Option<()> {
    let (links, root) = (client.on("documentLink", file), client.uri(""));
    let own = |link: &Value| Some(link["target"].as_str()?.strip_prefix(&root)?.trim_matches('/').to_owned());
    let header = links.as_array()?.iter().find_map(own)?;
    let (path, end) = (client.root.join(&header), client.text(file).len());
    let original = fs::read_to_string(&path).unwrap();
    client.edit(file, end..end, "int *use_saved = &just_saved;\n");
    client.open(&header);
    settle(client);
    client.edit(
        &header,
        original.len()..original.len(),
        "extern int just_saved __attribute__((deprecated));\n",
    );
    figures.time("saved header to diagnostics", file, || {
        client.save(&header);
        let is_cured = |it: &Value| mentions(it, "just_saved") && mentions(it, "deprecated");
        client.diagnostics_when(file, |found| found.iter().any(is_cured))
    });
    client.close(&header);
    fs::write(path, original).unwrap();
    Some(())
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
        let is_last = typed + key.len_utf8() == statement.len();
        unanswered.push((client.start("textDocument/inlayHint", params.clone()), is_last));
        if can_wait_for_tokens(client, file) {
            unanswered.push((client.start("textDocument/semanticTokens/full", params), is_last));
        }
        let list = client.response(completion);
        figures.since("typing: key to completion", file, last_key);
        check_list(&list["result"], &statement[..typed + key.len_utf8()], site);
    }
    unanswered.into_iter().for_each(|(request, is_last)| check_refresh(&client.response(request), !is_last));
    figures.since("typing: last key to hints, tokens", file, last_key);
    client.edit(file, at..at + statement.len() + 2, "");
}

/// A list that follows the start of a site's statement offers its object and its member, once each is spelled out.
pub fn check_list(list: &Value, typed: &str, site: &Site) {
    assert!(list["items"].is_array(), "no list after {typed}");
    for (spelled, word) in [(&site.object, &site.object), (&site.access(), &site.member)] {
        assert!(typed != spelled || is_offered(list, word), "{word} is not offered");
    }
}

/// Whether a server gave a request up for a later edit.
pub fn is_outdated(response: &Value) -> bool {
    const CONTENT_MODIFIED: i64 = -32801;
    response["error"]["code"] == CONTENT_MODIFIED
}

/// The response has hints, or some tokens.
pub fn check_refresh(response: &Value, may_be_outdated: bool) {
    let has_tokens = response["result"]["data"].as_array().is_some_and(|data| !data.is_empty());
    let is_right = has_tokens || response["result"].is_array() || may_be_outdated && is_outdated(response);
    assert!(is_right, "{:.200}", response.to_string());
}
