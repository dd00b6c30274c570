//! Seeded runs of random edits and requests, late and failed parses, and changes on disk.

use std::time::Duration;

use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::structure::Refuted;
use fastrand::Rng;
use serde_json::json;

use super::fake_clang::{HEADER, INCLUDE};
use super::harness::{Files, Harness};

const SOURCES: [&str; 2] = ["one.c", "two.c"];

struct Simulation {
    harness: Harness,
    random: Rng,
    /// The files whose changes the watch has yet to report.
    unreported: Vec<&'static str>,
    /// Makes each new text differ from all before it.
    texts_made: usize,
    /// How many of the published diagnostics were checked.
    checked: usize,
}

impl Simulation {
    fn new_header(&mut self) -> String {
        self.texts_made += 1;
        // A file's time is too coarse to tell two writes apart, so its length does.
        format!("int {};{}\n", if self.random.bool() { "gone" } else { "fine" }, " ".repeat(self.texts_made))
    }

    fn edited(&mut self, text: &str) -> String {
        self.texts_made += 1;
        let word = ["bad;", "api;", "ok;"][self.random.usize(..3)];
        let body_ends: Vec<_> = text.match_indices('}').map(|(at, _)| at).collect();
        match (self.random.u8(..10), self.random.choice(body_ends)) {
            (0..5, Some(end)) => format!("{}{word} {}", &text[..end], &text[end..]),
            (5..8, _) if text.contains(word) => text.replacen(word, "", 1),
            (8, _) => text.replacen(INCLUDE, &format!("{INCLUDE}#define M{}\n", self.texts_made), 1),
            _ => format!("{text}void f{}() {{ {word} }}\n", self.texts_made),
        }
    }

    fn use_the_editor(&mut self) {
        let name = if self.random.u8(..5) == 0 { HEADER } else { SOURCES[self.random.usize(..2)] };
        let Some(text) = self.harness.buffers.get(name).map(|buffer| buffer.text.clone()) else {
            let saved = std::fs::read_to_string(self.harness.root.join(name)).unwrap();
            return self.harness.open(name, &saved);
        };
        match self.random.u8(..16) {
            0 => self.harness.close(name),
            1 | 2 => {
                self.harness.save(name);
                self.unreported.push(name);
            }
            3 => _ = self.harness.ask("hover", name),
            4 => _ = self.harness.ask("selectionRange", name),
            5 => _ = self.harness.ask("documentSymbol", name),
            6 => {
                let id = self.random.usize(..self.harness.replies.len());
                self.harness.notify("$/cancelRequest", json!({"id": id}));
            }
            _ => {
                let text = if name == HEADER { self.new_header() } else { self.edited(&text) };
                self.harness.edit(name, &text);
            }
        }
    }

    fn end_a_job(&mut self) {
        let Some(place) = self.random.choice(0..self.harness.jobs.len()) else { return };
        let job = &self.harness.jobs[place];
        let error = match (self.random.u8(..24), job.kind()) {
            (0..12, _) if job.is_asked_to_stop => JobError::Stopped,
            (12, _) => return self.harness.crash(place),
            (13, _) => JobError::Failed("the script says so".into()),
            (14 | 15, "focused parse") => JobError::Refuted(Refuted::Focus),
            (14, "parse") => JobError::BadBase,
            (14..18, "query") => JobError::Evicted,
            _ => return self.harness.progress(place),
        };
        self.harness.fail(place, error);
    }

    fn step(&mut self) {
        match self.random.u8(..24) {
            0..5 => self.use_the_editor(),
            5..13 => self.end_a_job(),
            13..18 if !self.harness.errands.is_empty() => {
                self.harness.run_errand(self.random.usize(..self.harness.errands.len()))
            }
            18 if self.random.u8(..3) == 0 => {
                let text = self.new_header();
                self.harness.write(HEADER, &text);
                self.unreported.push(HEADER);
            }
            19 => self.report_changes(),
            _ => self.harness.pass(Duration::from_millis(1 << self.random.u8(..11))),
        }
        self.check_new_diagnostics();
    }

    fn report_changes(&mut self) {
        std::mem::take(&mut self.unreported).into_iter().for_each(|name| self.harness.report_change(name));
    }

    /// An error may be late, and may be about a header as it was. But it is never at another word.
    fn check_new_diagnostics(&mut self) {
        for (_, word) in self.harness.published[self.checked..].iter().flat_map(|it| &it.errors) {
            assert!(word == "bad" || word == "api", "a false error at {word:?}");
        }
        self.checked = self.harness.published.len();
    }

    fn has_failure(&self) -> bool {
        let published = self.harness.buffers.keys().filter_map(|name| self.harness.last_published(name));
        published.into_iter().any(|published| published.failure.is_some())
    }

    /// With the trouble over, the exact diagnostics come unasked, every request is answered, and all falls silent.
    fn heal(&mut self) {
        self.report_changes();
        self.harness.settle();
        if self.has_failure() {
            // What failed is tried again once it changes.
            let header = self.new_header();
            self.harness.write(HEADER, &header);
            self.harness.report_change(HEADER);
            for name in Vec::from_iter(self.harness.buffers.keys().cloned()) {
                let text = format!("#define M{}\n{}", self.texts_made, self.harness.buffers[&name].text);
                self.harness.edit(&name, &text);
            }
            self.harness.settle();
        }
        self.check_new_diagnostics();
        for (name, buffer) in &self.harness.buffers {
            let published = self.harness.last_published(name).unwrap();
            let shown: Vec<_> = published.errors.iter().map(|&(span, _)| span).collect();
            assert_eq!((published.version, &published.failure), (Some(buffer.version), &None), "{name}");
            assert_eq!(shown, self.harness.true_errors(name), "{name}:\n{}", buffer.text);
        }
        assert!(self.harness.replies.iter().all(Option::is_some), "a request has no reply");
    }
}

/// `COFFERD_FUZZ_ROUNDS` makes it longer.
#[test]
fn diagnostics_are_never_misplaced_and_always_end_up_exact() {
    let seeds = std::env::var("COFFERD_FUZZ_ROUNDS").map_or(30, |rounds| rounds.parse().unwrap());
    let mut kinds = std::collections::BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let harness = Harness::new(random.usize(1..5), Files::New);
        SOURCES.iter().for_each(|name| harness.write(name, &format!("{INCLUDE}void f() {{ api; }}\n")));
        let mut run = Simulation { harness, random, unreported: Vec::new(), texts_made: 0, checked: 0 };
        for _ in 0..3 {
            (0..100).for_each(|_| run.step());
            run.heal();
        }
        kinds.extend(run.harness.started);
    }
    assert_eq!(Vec::from_iter(kinds), ["focused parse", "parse", "preamble", "query"]);
}
