//! Edits a file in the server under test, and records what it says of each text. It never asks for exact results.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::answers::{self, Answers, Problem};
use super::edits::{self, Key};
use super::source::{self, Source};
use crate::support::client::Client;

/// Of a key.
const CHANCE_TO_RUSH: f64 = 0.15;
const CHANCE_TO_PAUSE_MIDWAY: f64 = 0.01;
/// Of an edit.
const CHANCE_TO_HOVER: f64 = 0.6;
const CHANCE_TO_PAUSE: f64 = 0.1;
const CHANCE_TO_UNDO: f64 = 0.75;
/// How far from the caret a name may be hovered over, in bytes: in the statement, the function, or another one.
const HOVER_DISTANCES: [usize; 3] = [30, 300, 3000];

/// A key, and what the server said of the text that came of it.
#[derive(Default)]
pub struct Stroke {
    pub edit: &'static str,
    pub key: Key,
    /// From every list that was published.
    pub shown: BTreeSet<Problem>,
    pub completions: Option<BTreeSet<String>>,
    pub about_name: Option<(usize, Answers)>,
    pub after_pause: Option<Answers>,
}

pub struct Typist<'a> {
    client: Client,
    file: &'a str,
    rng: Rng,
    strokes: Vec<Stroke>,
    /// The text's directives at the last pause.
    settled_directives: String,
}

impl<'a> Typist<'a> {
    pub fn open(mut client: Client, file: &'a str, rng: Rng) -> Self {
        client.open(file);
        // The first stroke changes nothing, and stands for the text as it was opened.
        let strokes = vec![Stroke { edit: "open", ..Stroke::default() }];
        let mut typist = Self { client, file, rng, strokes, settled_directives: String::new() };
        typist.pause();
        typist
    }

    /// Most edits are undone soon, so that the text stays close to one that compiles.
    pub fn work(mut self, keys: usize) -> Vec<Stroke> {
        let mut undos = Vec::new();
        while self.strokes.len() <= keys {
            let before = self.text().to_owned();
            let Some((edit, keys)) = edits::draw(&Source::new(&before), &mut self.rng) else { continue };
            self.make(edit, keys);
            undos.extend((self.text() != before).then(|| Key::between(self.text(), &before)));
            while let Some(undo) = undos.pop_if(|_| self.rng.f64() < CHANCE_TO_UNDO) {
                self.make("undo", vec![undo]);
            }
        }
        self.pause();
        for published in self.client.noted("textDocument/publishDiagnostics") {
            let stroke = &mut self.strokes[published["version"].as_u64().unwrap() as usize - 1];
            stroke.shown.extend(published["diagnostics"].as_array().unwrap().iter().map(Problem::of));
        }
        self.strokes
    }

    fn text(&self) -> &str {
        self.client.text(self.file)
    }

    fn directives(&self) -> String {
        source::directives(self.text()).map(|span| span.of(self.text())).collect()
    }

    fn make(&mut self, edit: &'static str, keys: Vec<Key>) {
        let count = keys.len();
        for (index, key) in keys.into_iter().enumerate() {
            let is_last = index + 1 == count;
            let hovers = is_last && self.rng.f64() < CHANCE_TO_HOVER;
            self.press(edit, key, hovers);
            if self.rng.f64() < if is_last { CHANCE_TO_PAUSE } else { CHANCE_TO_PAUSE_MIDWAY } {
                self.pause();
            } else if self.rng.f64() > CHANCE_TO_RUSH {
                self.client.diagnostics_when(self.file, |_| true);
            }
        }
    }

    fn press(&mut self, edit: &'static str, key: Key, hovers: bool) {
        // While headers are being read, a completion that takes too long is answered from the text's words.
        if key.completes && self.directives() != self.settled_directives {
            self.pause();
        }
        // The name is chosen first, so that the server has no time between the key and the question.
        let name = hovers.then(|| self.name_near(&key)).flatten();
        let (client, file) = (&mut self.client, self.file);
        client.edit(file, key.replaced.clone(), &key.text);
        let completions = key.completes.then(|| answers::completions(client, file, key.caret()));
        let about_name = name.map(|offset| (offset, answers::about_name(client, file, offset)));
        self.strokes.push(Stroke { edit, key, completions, about_name, ..Stroke::default() });
    }

    /// In the text that `key` will make.
    fn name_near(&mut self, key: &Key) -> Option<usize> {
        let mut text = self.text().to_owned();
        text.replace_range(key.replaced.clone(), &key.text);
        let distance = self.rng.choice(HOVER_DISTANCES)?;
        let near = key.caret().saturating_sub(distance)..key.caret() + distance;
        Some(self.rng.choice(Source::new(&text).names_in(near))?.start)
    }

    /// Waits until the server says by itself that it is idle.
    fn pause(&mut self) {
        self.client.diagnostics_when(self.file, |_| true);
        // The status follows the diagnostics, so the last one may still be that of an earlier text.
        self.client.request("cofferd/status", serde_json::Value::Null);
        self.client.wait("idle status", |client| {
            (client.noted("textDocument/clangd.fileStatus").next_back()?["state"] == "idle").then_some(())
        });
        self.settled_directives = self.directives();
        self.strokes.last_mut().unwrap().after_pause = Some(answers::about_file(&mut self.client, self.file));
    }
}
