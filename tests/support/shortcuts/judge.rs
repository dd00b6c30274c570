//! Gives each text that was typed to a server that takes no shortcuts, and notes where the two differ.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Report;
use super::answers::{self, Answers, Problem};
use super::typist::Stroke;
use crate::support::client::{Client, position};

pub struct Judge<'a> {
    client: Client,
    file: &'a str,
    report: Report,
}

impl<'a> Judge<'a> {
    pub fn open(mut client: Client, file: &'a str) -> Self {
        client.open(file);
        Self { client, file, report: Report::default() }
    }

    pub fn judge(mut self, strokes: &[Stroke]) -> Report {
        let mut text = self.client.text(self.file).to_owned();
        for (number, stroke) in strokes.iter().enumerate() {
            text.replace_range(stroke.key.replaced.clone(), &stroke.key.text);
            let faults = self.faults_of(stroke, &text);
            if !faults.is_empty() {
                let place = place(self.file, number, stroke, &text);
                self.report.faults.push(format!("{place}\n  {}", faults.join("\n  ")));
            }
        }
        Report { keys: strokes.len() - 1, ..self.report }
    }

    fn faults_of(&mut self, stroke: &Stroke, text: &str) -> Vec<String> {
        let Stroke { key, shown, completions, about_name, after_pause, .. } = stroke;
        if shown.is_empty() && completions.is_none() && about_name.is_none() && after_pause.is_none() {
            return Vec::new();
        }
        let file = self.file;
        self.client.notes.clear();
        self.client.edit(file, 0..self.client.text(file).len(), text);
        let mut faults = self.false_problems(shown);
        if let Some(offered) = completions {
            self.report.completions += 1;
            let exact = answers::completions(&mut self.client, file, key.caret());
            let lost: Vec<_> = exact.difference(offered).collect();
            faults.extend(
                lost.first().map(|name| format!("{} completions are lost, such as {name}", lost.len())),
            );
        }
        if let Some((offset, seen)) = about_name {
            self.report.hovers += 1;
            let exact = answers::about_name(&mut self.client, file, *offset);
            faults
                .extend(differences(seen, &exact).map(|it| format!("at {}, {it}", position(text, *offset))));
        }
        if let Some(seen) = after_pause {
            self.report.pauses += 1;
            let exact = answers::about_file(&mut self.client, file);
            faults.extend(differences(seen, &exact).map(|it| format!("after a pause, {it}")));
        }
        faults
    }

    fn false_problems(&mut self, shown: &BTreeSet<Problem>) -> Vec<String> {
        let exact: Vec<_> = self.client.diagnostics(self.file).iter().map(Problem::of).collect();
        // After an error, Clang leaves out many warnings that are still true.
        let hides_warnings = exact.iter().any(|it| it.is_error);
        let unconfirmed = shown.iter().filter(|shown| !exact.iter().any(|it| it.confirms(shown)));
        let (hidden, untrue): (Vec<_>, Vec<_>) = unconfirmed.partition(|it| hides_warnings && !it.is_error);
        self.report.diagnostics += shown.len();
        self.report.hidden_warnings += hidden.len();
        untrue.iter().map(|it| format!("false: {} {}", it.place, it.message)).collect()
    }
}

fn differences(seen: &Answers, exact: &Answers) -> impl Iterator<Item = String> {
    let unequal = seen.iter().zip(exact).filter(|(seen, exact)| seen != exact);
    unequal.map(|((name, seen), (_, exact))| {
        let (seen, exact) = first_difference(seen, exact);
        format!("{name}: {seen} is not {exact}")
    })
}

/// Lists may be long, so only their first unequal items are told.
fn first_difference<'v>(seen: &'v Value, exact: &'v Value) -> (&'v Value, &'v Value) {
    let length = |list: &Value| list.as_array().map_or(0, Vec::len);
    let mut items = (0..length(seen).max(length(exact))).map(|index| (&seen[index], &exact[index]));
    items.find(|(seen, exact)| seen != exact).unwrap_or((seen, exact))
}

/// Tells which key it was, and saves the text for whoever looks into the fault.
fn place(file: &str, number: usize, stroke: &Stroke, text: &str) -> String {
    let copy = std::env::temp_dir().join(format!("cofferd-shortcuts-{number}-{}", file.replace('/', "-")));
    std::fs::write(&copy, text).unwrap();
    let (edit, caret) = (stroke.edit, position(text, stroke.key.caret()));
    format!("key {number} ({edit}) at {}:{} of {}:", caret["line"], caret["character"], copy.display())
}
