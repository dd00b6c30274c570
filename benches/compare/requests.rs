//! Every request, on a file that is not changing.

use serde_json::{Value, json};

use crate::figures::Figures;
use crate::race::{Site, sites};
use crate::runner::{self, Runner, settle};
use crate::support::client::{Client, position};

const AT_A_NAME: [&str; 10] = [
    "declaration",
    "typeDefinition",
    "implementation",
    "documentHighlight",
    "prepareRename",
    "symbolInfo",
    "prepareCallHierarchy",
    "prepareTypeHierarchy",
    "references",
    "signatureHelp",
];
const ON_A_FILE: [&str; 7] = [
    "documentSymbol",
    "foldingRange",
    "documentLink",
    "inlayHint",
    "formatting",
    "switchSourceHeader",
    "semanticTokens/full",
];
const ON_A_LINE: [&str; 5] = ["rangeFormatting", "onTypeFormatting", "selectionRange", "ast", "codeAction"];

/// The fields of all those requests, of which each reads its own.
fn params(client: &Client, file: &str, at: usize, range: std::ops::Range<usize>) -> Value {
    let place = |offset| position(client.text(file), offset);
    json!({
        "textDocument": {"uri": client.uri(file)},
        "uri": client.uri(file),
        "position": place(at),
        "positions": [place(at)],
        "range": {"start": place(range.start), "end": place(range.end)},
        "context": {"includeDeclaration": true, "diagnostics": [], "triggerKind": 1, "isRetrigger": false},
        "options": {"tabSize": 2, "insertSpaces": true},
        "ch": "\n",
    })
}

/// A refusal, as of a rename in a system header, is an answer too.
fn time(
    client: &mut Client,
    figures: &mut Figures,
    file: &str,
    method: &'static str,
    params: Value,
) -> Value {
    let answer = figures.time(method, file, || client.try_request(&format!("textDocument/{method}"), params));
    answer.unwrap_or_else(|error| {
        assert_eq!(error["code"], -32001, "{method}: {error}");
        Value::Null
    })
}

pub fn run(runner: &mut Runner) {
    let all = sites(runner.corpus);
    let (client, figures) = (&mut runner.start(&[]), &mut runner.figures);
    for (file, sites) in all {
        runner::open(client, file);
        settle(client);
        for &Site { line_start, member_at, .. } in sites {
            let text = client.text(file);
            let (line_end, length) = (member_at + text[member_at..].find('\n').unwrap(), text.len());
            let call = text[member_at..line_end].find('(').map_or(member_at, |open| member_at + open + 1);
            for method in AT_A_NAME {
                let at = if method == "signatureHelp" { call } else { member_at };
                let answer = time(client, figures, file, method, params(client, file, at, at..at));
                if method == "prepareCallHierarchy" && answer[0].is_object() {
                    for row in ["callHierarchy/incomingCalls", "callHierarchy/outgoingCalls"] {
                        figures.time(row, file, || client.request(row, json!({"item": answer[0]})));
                    }
                }
            }
            for method in ON_A_LINE {
                let at = if method == "onTypeFormatting" { line_start } else { member_at };
                time(client, figures, file, method, params(client, file, at, line_start..line_end));
            }
            // Formatting a quarter of a million lines takes either server minutes.
            for method in ON_A_FILE.into_iter().filter(|&method| method != "formatting" || length < 1 << 20) {
                time(client, figures, file, method, params(client, file, 0, 0..length));
            }
        }
    }
}
