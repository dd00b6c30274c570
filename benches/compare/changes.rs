//! Code actions.

use serde_json::json;

use crate::race::sites;
use crate::runner::{self, Runner, settle};
use crate::support::client::position;

pub fn run(runner: &mut Runner) {
    let all = sites(runner.corpus);
    let (client, figures) = (&mut runner.start(&[]), &mut runner.figures);
    for (file, sites) in all {
        runner::open(client, file);
        settle(client);
        for site in sites {
            let text = client.text(file).to_owned();
            let statement_end = site.member_at + text[site.member_at..].find('\n').unwrap();
            for (start, end) in [(site.member_at, site.member_at), (site.line_start, statement_end)].repeat(3)
            {
                let range = json!({"start": position(&text, start), "end": position(&text, end)});
                let document = json!({"uri": client.uri(file)});
                let params =
                    json!({"textDocument": document, "range": range, "context": {"diagnostics": []}});
                let row = if start == end { "code-actions" } else { "code-actions-selection" };
                assert!(
                    figures.time(row, file, || client.request("textDocument/codeAction", params)).is_array()
                );
            }
        }
        client.close(file);
    }
}
