//! Code actions and clang-tidy.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::race::sites;
use crate::runner::{self, PAUSE, Runner, failing_edit, settle};
use crate::support::client::position;

/// Long enough after an edit for clang-tidy to have started, so that the next edit interrupts it.
const THOUGHT: Duration = Duration::from_millis(1500);

pub fn run(runner: &mut Runner) {
    for (row, flag) in [("edit-tidy-off", "--clang-tidy=0"), ("edit-tidy-on", "--clang-tidy=1")] {
        let all = sites(runner.corpus);
        let (client, figures) = (&mut runner.start(&[flag]), &mut runner.figures);
        for (file, sites) in all {
            runner::open(client, file);
            settle(client);
            for site in sites.iter().filter(|_| row == "edit-tidy-off") {
                let text = client.text(file).to_owned();
                let statement_end = site.member_at + text[site.member_at..].find('\n').unwrap();
                for (start, end) in
                    [(site.member_at, site.member_at), (site.line_start, statement_end)].repeat(3)
                {
                    let range = json!({"start": position(&text, start), "end": position(&text, end)});
                    let params = json!({"textDocument": {"uri": client.uri(file)}, "range": range, "context": {"diagnostics": []}});
                    let row = if start == end { "code-actions" } else { "code-actions-selection" };
                    assert!(
                        figures
                            .time(row, file, || client.request("textDocument/codeAction", params))
                            .is_array()
                    );
                }
            }
            for pause in [THOUGHT, PAUSE].repeat(3) {
                figures.time(row, file, || failing_edit(client, file, sites[0].line_start));
                sleep(pause);
            }
            client.close(file);
        }
    }
}
