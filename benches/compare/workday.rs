//! What a working day is made of: exact results, typing without a pause, saving, and moving between files.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::race::{Site, sites};
use crate::runner::{self, Runner, failing_edit, mentions, settle};
use crate::support::client::{Client, position};
use crate::support::processes::{cpu_ms, memory_mib};
use crate::typing::{check_list, check_refresh, is_outdated};

const KEY_GAP: Duration = Duration::from_millis(90);
/// Editors ask for tokens and hints a few times a second.
const KEYS_BETWEEN_REFRESHES: usize = 4;
const LONGEST_STATEMENT: usize = 70;
/// The work in this time after a statement counts towards its keys.
const THOUGHT: Duration = Duration::from_secs(3);
const MEMORY_INTERVAL: Duration = Duration::from_millis(250);

pub fn exact(runner: &mut Runner) {
    for file in runner.corpus.samples {
        for row in ["exact-cold", "exact-restart"] {
            let mut client = if row == "exact-cold" { runner.start(&[]) } else { runner.restart(&[]) };
            runner::open(&mut client, file);
            client.sync();
            runner.figures.since(row, file, client.started);
            sleep(Duration::from_secs(1));
            client.shut_down();
        }
    }
}

pub fn work(runner: &mut Runner) {
    let (all, runs_tidy): (Vec<_>, _) = (sites(runner.corpus).collect(), runner.runs_tidy());
    // No file is written, so clangd must read headers from their buffers, as cofferd always does.
    let (client, figures) = (&mut runner.start(&["--use-dirty-headers"]), &mut runner.figures);
    let peak = peak_memory(client.process.id(), || {
        for (file, _) in &all {
            runner::open(client, file);
            settle(client);
        }
        let mut waits = Vec::new();
        for turn in 0..2 {
            for (file, site) in all.iter().filter_map(|(file, sites)| Some((file, sites.get(turn)?))) {
                let hover =
                    figures.time("come-back", file, || client.at_offset("hover", file, site.member_at));
                assert!(hover.to_string().contains(&site.member));
                waits.extend(retype(client, figures, file, site));
                exact_edit(client, figures, file, site);
            }
        }
        waits.sort_by(f64::total_cmp);
        figures.add("word-median", "all", waits[waits.len() / 2]);
        figures.add("word-slow", "all", waits[waits.len() * 9 / 10]);
        for (file, sites) in &all {
            if runs_tidy {
                tidy_save(client, figures, file, &sites[0]);
            }
            header_edit(client, figures, file, &sites[0]);
        }
    });
    figures.add("peak-memory, MiB", "all", peak);
}

fn peak_memory(server: u32, work: impl FnOnce()) -> f64 {
    let (working, ended) = mpsc::channel::<()>();
    let watcher = thread::spawn(move || {
        let is_working = || ended.recv_timeout(MEMORY_INTERVAL) == Err(RecvTimeoutError::Timeout);
        std::iter::from_fn(|| is_working().then(|| memory_mib(server))).fold(0.0, f64::max)
    });
    work();
    drop(working);
    watcher.join().unwrap()
}

/// Types a copy of the site's statement above it. Returns the milliseconds until each word's first list.
fn retype(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) -> Vec<f64> {
    let (at, cpu_before) = (site.line_start, cpu_ms(client.process.id()));
    let line = client.text(file)[at..].lines().next().unwrap().trim_start();
    let statement = line[..line.floor_char_boundary(LONGEST_STATEMENT)].to_owned();
    let words = Regex::new(r"\b[A-Za-z_]\w*").unwrap();
    let word_starts: Vec<_> = words.find_iter(&statement).map(|word| word.start()).collect();
    let (mut waits, mut refreshes, mut helps) = (Vec::new(), Vec::new(), Vec::new());
    client.edit(file, at..at, "\n");
    for (typed, key) in statement.char_indices() {
        let (began, end) = (Instant::now(), typed + key.len_utf8());
        client.edit(file, at + typed..at + typed, &key.to_string());
        let mut params = client.params_at(file, at + end);
        if key.is_alphanumeric() || key == '_' {
            let list = client.request("textDocument/completion", params.clone());
            waits.extend(word_starts.contains(&typed).then(|| began.elapsed().as_secs_f64() * 1000.0));
            check_list(&list, &statement[..end], site);
        } else if matches!(key, '(' | ',') {
            helps.push(client.start("textDocument/signatureHelp", params.clone()));
        }
        if end % KEYS_BETWEEN_REFRESHES == 0 {
            let top = client.text(file).floor_char_boundary(at.saturating_sub(1500));
            params["range"] = json!({"start": position(client.text(file), top), "end": params["position"]});
            refreshes.push(client.start("textDocument/semanticTokens/full", params.clone()));
            refreshes.push(client.start("textDocument/inlayHint", params));
        }
        sleep(KEY_GAP.saturating_sub(began.elapsed()));
    }
    refreshes.into_iter().for_each(|request| check_refresh(&client.response(request), true));
    for help in helps.into_iter().map(|request| client.response(request)) {
        assert!(help["result"]["signatures"].is_array() || is_outdated(&help), "{help}");
    }
    client.edit(file, at..at + statement.len() + 1, "");
    sleep(THOUGHT);
    settle(client);
    figures.add(
        "typing, CPU for each key",
        file,
        (cpu_ms(client.process.id()) - cpu_before) / statement.len() as f64,
    );
    waits
}

fn exact_edit(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) {
    let length = figures.time("exact-edit", file, || {
        let (length, _) = failing_edit(client, file, site.line_start);
        client.sync();
        length
    });
    client.edit(file, site.line_start..site.line_start + length, "");
    settle(client);
}

fn tell_of_save(client: &Client, file: &str) {
    client.notify("textDocument/didSave", json!({"textDocument": {"uri": client.uri(file)}}));
}

fn tidy_save(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) {
    let (at, statement) = (site.line_start, "(void)sizeof(42);\n");
    let line = position(client.text(file), at)["line"].take();
    let is_finding =
        |it: &Value| it["code"] == "bugprone-sizeof-expression" && it["range"]["start"]["line"] == line;
    figures.time("tidy-save", file, || {
        client.edit_with(file, at..at, statement, json!({"wantDiagnostics": true}));
        tell_of_save(client, file);
        client.diagnostics_when(file, |found| found.iter().any(is_finding))
    });
    client.edit(file, at..at + statement.len(), "");
    settle(client);
}

/// Declares a function that the file calls in its first quoted header, or else in its first.
fn header_edit(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) -> Option<()> {
    let include =
        |mark| Some(Regex::new(&format!(r"(?m)^#\s*include\s*{mark}")).ok()?.find(client.text(file))?.end());
    let name_at = include('"').or_else(|| include('<'))?;
    let target = client.at_offset("definition", file, name_at)[0]["uri"].take();
    let header = target.as_str()?.strip_prefix(&client.uri(""))?.trim_matches('/').to_owned();
    if !client.is_open(&header) {
        client.open(&header);
    }
    let (at, name) = (site.line_start, format!("added_{}_{}", client.version(file), client.version(&header)));
    let call = format!("{name}();\n");
    client.edit(file, at..at, &call);
    settle(client);
    let guard_end = Regex::new(r"(?m)^#\s*endif.*\s*\z").unwrap().find(client.text(&header));
    let end = guard_end.map_or(client.text(&header).len(), |endif| endif.start());
    figures.time("header-edit", file, || {
        client.edit(&header, end..end, &format!("\n__attribute__((deprecated)) void {name}(void);\n"));
        tell_of_save(client, &header);
        client.diagnostics_when(file, |found| {
            found.iter().any(|it| mentions(it, &format!("'{name}' is deprecated")))
        })
    });
    client.edit(file, at..at + call.len(), "");
    settle(client);
    Some(())
}
