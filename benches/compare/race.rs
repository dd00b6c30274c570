//! Opening, editing and indexing. A time counts only with a right answer.

use std::thread::sleep;
use std::time::{Duration, Instant};

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::figures::Figures;
use crate::runner::{self, PAUSE, Runner, failing_edit, mentions, settle};
use crate::support::client::{Client, position};
use crate::support::processes::memory_mib;

const SITES_PER_FILE: usize = 4;
const MOST_CANDIDATES: usize = 200;
const INDEXING: &[&str] = &["--background-index=1"];

/// A statement in a function body that starts with `object.member`. Edits go on the line before it.
#[derive(Clone)]
pub struct Site {
    pub line_start: usize,
    pub member_at: usize,
    pub object: String,
    arrow: String,
    pub member: String,
}

impl Site {
    pub fn access(&self) -> String {
        format!("{}{}{}", self.object, self.arrow, self.member)
    }
}

fn is_filled(list: &Value) -> bool {
    list.as_array().is_some_and(|list| !list.is_empty())
}

pub fn is_offered(list: &Value, word: &str) -> bool {
    list["items"].as_array().into_iter().flatten().any(|item| item["filterText"] == word)
}

/// Each sample file with evenly spaced sites whose names clangd can resolve and complete.
pub fn sites(corpus: &Corpus) -> impl Iterator<Item = (&'static str, &[Site])> {
    let statement = Regex::new(r"(?m)^[ \t]+([a-z_]\w{3,})(->|\.)([A-Za-z]\w{4,})\b.*;$").unwrap();
    let find = |client: &mut Client, file: &str| {
        runner::open(client, file);
        let (text, mut found) = (client.text(file).to_owned(), Vec::new());
        let candidates: Vec<_> = statement.captures_iter(&text).collect();
        for parts in candidates.iter().step_by(1 + candidates.len() / MOST_CANDIDATES) {
            let start = |index| parts.get(index).unwrap().start();
            let follows_statement = [";\n", "{\n", "}\n"].iter().any(|end| text[..start(0)].ends_with(end));
            if follows_statement
                && [1, 3].iter().all(|&part| is_filled(&client.at_offset("definition", file, start(part))))
            {
                let [object, arrow, member] = [1, 2, 3].map(|part| parts[part].to_owned());
                found.push(Site { line_start: start(0), member_at: start(3), object, arrow, member });
            }
        }
        let mut completes = |site: &&Site| {
            is_offered(
                &client.at_offset("completion", file, site.member_at + site.member.len()),
                &site.member,
            )
        };
        let shares = found.chunks(found.len().div_ceil(SITES_PER_FILE));
        shares.filter_map(|share| share.iter().find(&mut completes)).cloned().collect()
    };
    let sites = corpus.sites.get_or_init(|| {
        let mut clangd = Runner::clangd(corpus, runner::Settings::Bare);
        let mut client = clangd.start(&[]);
        corpus.samples.iter().map(|file| find(&mut client, file)).collect()
    });
    corpus.samples.iter().copied().zip(sites.iter().map(Vec::as_slice))
}

pub fn open(runner: &mut Runner) {
    for (file, sites) in sites(runner.corpus) {
        for row in ["open-cold", "open-restart", "open-restart"] {
            let mut client = if row == "open-cold" { runner.start(&[]) } else { runner.restart(&[]) };
            runner::open(&mut client, file);
            runner.figures.since(row, file, client.started);
            assert!(is_filled(&client.at_offset("definition", file, sites[0].member_at)));
            settle(&mut client);
            client.shut_down();
        }
    }
}

pub fn edit(runner: &mut Runner) {
    let all = sites(runner.corpus);
    let (client, figures) = (&mut runner.start(&[]), &mut runner.figures);
    for (file, sites) in all {
        runner::open(client, file);
        settle(client);
        sites.iter().for_each(|site| queries(client, figures, file, site));
        let ((last, edited), planted) = (sites.split_last().unwrap(), "planted_error();\n");
        client.edit(file, last.line_start..last.line_start, planted);
        for site in edited {
            settle(client);
            body_edits(client, figures, file, site, last);
            completions(client, figures, file, site);
        }
        client.edit(file, last.line_start..last.line_start + planted.len(), "");
    }
    settle(client);
    sleep(Duration::from_secs(3));
    figures.add("memory-open, MiB", "all", memory_mib(client.process.id()));
}

/// clangd takes minutes over the semantic tokens of a huge file, and answers nothing else meanwhile.
pub fn can_wait_for_tokens(client: &Client, file: &str) -> bool {
    client.text(file).len() < 2 << 20
}

fn token_count(client: &mut Client, file: &str) -> usize {
    client.on("semanticTokens/full", file)["data"].as_array().unwrap().len() / 5
}

fn queries(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) {
    for _ in 0..5 {
        let hover = figures.time("hover", file, || client.at_offset("hover", file, site.member_at));
        assert!(hover.to_string().contains(&site.member));
        assert!(is_filled(&figures.time("definition", file, || client.at_offset(
            "definition",
            file,
            site.member_at
        ))));
    }
    if can_wait_for_tokens(client, file) {
        assert!(figures.time("tokens", file, || token_count(client, file)) > 0);
    }
}

fn body_edits(client: &mut Client, figures: &mut Figures, file: &str, site: &Site, planted: &Site) {
    let (at, mut added) = (site.line_start, 0);
    let tokens_before = can_wait_for_tokens(client, file).then(|| token_count(client, file));
    for _ in 0..2 {
        let (length, found) = figures.time("edit-diagnostics", file, || failing_edit(client, file, at));
        added += length;
        let line = &position(client.text(file), planted.line_start + added)["line"];
        let is_planted = |it: &Value| mentions(it, "planted_error") && it["range"]["start"]["line"] == *line;
        assert!(found.iter().any(is_planted), "an error elsewhere in {file} was lost or misplaced");
        sleep(PAUSE);
    }
    let statement = format!("(void){};\n", site.object);
    let hover = figures.time("edit-hover", file, || {
        client.edit(file, at..at, &statement);
        client.at_offset("hover", file, at + "(void)".len())
    });
    assert!(hover.to_string().contains(&site.object));
    added += statement.len();
    if let Some(before) = tokens_before {
        sleep(PAUSE);
        let tokens = figures.time("edit-tokens", file, || {
            client.edit(file, at..at, &statement);
            token_count(client, file)
        });
        assert!(tokens >= before + 2, "the tokens miss the edit");
        added += statement.len();
    }
    client.edit(file, at..at + added, "");
}

fn completions(client: &mut Client, figures: &mut Figures, file: &str, site: &Site) {
    let at = site.line_start;
    client.edit(file, at..at, "\n");
    let access = format!("{}{}", site.object, site.arrow);
    for (first_row, head, word, typed) in
        [("complete-member", &*access, &site.member, 0), ("complete-name", "", &site.object, 2)]
    {
        settle(client);
        let first = format!("{head}{}", &word[..typed]);
        let further =
            word[typed..word.len().min(6)].chars().map(|key| ("complete-next-key", key.to_string()));
        let (mut end, mut list) = (at, Value::Null);
        for (row, key) in std::iter::once((first_row, first)).chain(further) {
            list = figures.time(row, file, || {
                client.edit(file, end..end, &key);
                client.at_offset("completion", file, end + key.len())
            });
            end += key.len();
            sleep(PAUSE);
        }
        assert!(is_offered(&list, word), "{word} is not offered");
        client.edit(file, at..end, "");
    }
    client.edit(file, at..at + 1, "");
}

fn reference_count(client: &mut Client, file: &str, site: &Site) -> usize {
    let mut params = client.params_at(file, site.member_at);
    params["context"] = json!({"includeDeclaration": true});
    client.request("textDocument/references", params).as_array().map_or(0, Vec::len)
}

pub fn index(runner: &mut Runner) {
    let mut all = sites(runner.corpus);
    let (first, sites) = all.next().unwrap();
    let (mut client, figures) = (runner.start(INDEXING), &mut runner.figures);
    runner::open(&mut client, first);
    client.indexed();
    figures.since("index", "all", client.started);
    let counts: Vec<_> = sites.iter().map(|site| (reference_count(&mut client, first, site), site)).collect();
    figures.add("references found", "all", counts.iter().map(|(count, _)| *count as f64).sum());
    sleep(Duration::from_secs(10));
    figures.add("memory-indexed, MiB", "all", memory_mib(client.process.id()));
    for site in sites.iter().cycle().take(3 * sites.len()) {
        figures.time("references", &site.member, || reference_count(&mut client, first, site));
        let found = figures.time("symbols", &site.member, || {
            client.request("workspace/symbol", json!({"query": site.member}))
        });
        assert!(found.to_string().contains(&site.member));
    }
    for (file, _) in all {
        figures.time("open-indexed", file, || runner::open(&mut client, file));
        settle(&mut client);
    }
    client.shut_down();

    let (most, site) = counts.into_iter().max_by_key(|(count, _)| *count).unwrap();
    let mut client = runner.restart(INDEXING);
    client.open(first);
    client
        .eventually("all references", |client| (reference_count(client, first, site) >= most).then_some(()));
    runner.figures.since("index-restart", "all", client.started);
}

pub fn busy(runner: &mut Runner) {
    let (file, sites) = sites(runner.corpus).next().unwrap();
    let client = &mut runner.start(INDEXING);
    runner::open(client, file);
    sleep(Duration::from_secs(2));
    let edit = |_| {
        sleep(2 * PAUSE);
        let began = Instant::now();
        failing_edit(client, file, sites[0].line_start);
        began.elapsed()
    };
    let slowest = (0..10).map(edit).max().unwrap();
    runner.figures.add("edit-while-indexing, worst", file, slowest.as_secs_f64() * 1000.0);
}
