//! Sends every request at many places of a text, and notes each hang, crash, failure and range outside the file.

mod ranges;
mod requests;
mod texts;

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;

use serde_json::{Value, json};

use self::ranges::Bounds;
pub use self::requests::REQUESTS;
use self::requests::When;
#[allow(unused_imports, reason = "each program uses only a part")]
pub use self::texts::{Depth, SAMPLE_FLAGS, samples};
use super::client::{Client, position};
use super::project::Project;

/// A text with this many faults is given up.
const MOST_FAULTS: usize = 10;

#[derive(Debug)]
pub struct Fault {
    pub file: String,
    /// What the buffer held.
    pub text: String,
    pub problems: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Size {
    pub files: usize,
    /// In those files. The requests about a whole file pass over them all.
    pub tokens: usize,
    /// The files, and the damaged forms of them.
    pub texts: usize,
    /// The places at which every request was sent.
    pub carets: usize,
    pub requests: usize,
}

pub struct Sweep {
    pub client: Client,
    pub project: Project,
    pub sent: BTreeSet<&'static str>,
    pub faults: Vec<Fault>,
    pub size: Size,
    /// Of workers, so far.
    crashes: u64,
}

/// The sweep of one text.
struct Trial<'a> {
    sweep: &'a mut Sweep,
    bounds: Bounds,
    problems: Vec<String>,
}

impl Sweep {
    pub fn new(project: Project) -> Self {
        // A job that hangs is ended, and so reported, before the client's patience is.
        let client = project.start_with(&["--job-timeout=40"]);
        Self { client, project, sent: BTreeSet::new(), faults: Vec::new(), size: Size::default(), crashes: 0 }
    }

    /// Puts `text` in a file's buffer. Sends the requests about the whole of it, and the others at each selection.
    pub fn text(&mut self, file: &str, text: &str, selections: impl IntoIterator<Item = Range<usize>>) {
        self.put(file, text);
        let (uri, diagnostics) = (self.client.uri(file), self.client.diagnostics(file));
        let mut params = json!({"textDocument": {"uri": uri}, "uri": uri, "options": {"tabSize": 2, "insertSpaces": true}});
        let mut trial = Trial { sweep: self, bounds: Bounds::of(uri, text), problems: Vec::new() };
        trial.check_diagnostics(&diagnostics);
        trial.send(When::Once, &params);
        for selection in selections {
            if trial.problems.len() >= MOST_FAULTS {
                break;
            }
            merge(&mut params, &params_at(text, selection.clone(), &diagnostics));
            trial.send(When::EachCaret, &params);
            if text[..selection.start].ends_with('\n') {
                trial.send(When::EachLine, &params);
            }
            trial.sweep.size.carets += 1;
        }
        let problems = trial.finish();
        if !problems.is_empty() {
            self.faults.push(Fault { file: file.into(), text: text.into(), problems });
        }
        self.size.texts += 1;
    }

    /// Opens a file, or edits just what differs, as typing would.
    fn put(&mut self, file: &str, new: &str) {
        if !self.client.is_open(file) {
            return self.client.open_with(file, new);
        }
        let old = self.client.text(file);
        let same = |(a, b): (char, char)| (a == b).then(|| a.len_utf8());
        let start: usize = old.chars().zip(new.chars()).map_while(same).sum();
        let tail: usize = old[start..].chars().rev().zip(new[start..].chars().rev()).map_while(same).sum();
        self.client.edit(file, start..old.len() - tail, &new[start..new.len() - tail]);
    }
}

/// The parameters that any request at a place may need.
fn params_at(text: &str, selection: Range<usize>, diagnostics: &[Value]) -> Value {
    let start = position(text, selection.start);
    let range = json!({"start": start, "end": position(text, selection.end)});
    let on_line: Vec<_> =
        diagnostics.iter().filter(|it| it["range"]["start"]["line"] == start["line"]).collect();
    json!({
        "position": start, "positions": [start], "range": range, "ranges": [range], "query": text[selection],
        "newName": "renamed", "ch": "\n", "resolve": 2, "direction": 2,
        "context": {"includeDeclaration": true, "diagnostics": on_line, "triggerKind": 1},
    })
}

fn merge(params: &mut Value, more: &Value) {
    params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
}

impl Trial<'_> {
    fn send(&mut self, when: When, params: &Value) {
        let methods = REQUESTS.iter().filter(|it| it.2 == when).map(|it| it.0);
        let started: Vec<_> =
            methods.map(|method| (method, self.sweep.client.start(method, params.clone()))).collect();
        for (method, id) in started {
            self.sweep.sent.insert(method);
            self.sweep.size.requests += 1;
            let what = format!("{method} at {}", params["position"]);
            let Some(result) = self.result(method, id, &what) else { continue };
            self.check_ranges(&what, &result);
            if REQUESTS.iter().any(|it| it.2 == When::After(method)) {
                self.follow_up(method, params, &result);
            }
        }
    }

    /// Waits for a reply. `None` if it holds nothing.
    fn result(&mut self, method: &str, id: i64, what: &str) -> Option<Value> {
        let client = &mut self.sweep.client;
        let Some(mut response) = client.response_within(id, client.patience) else {
            self.problems.push(format!("{what}: no reply"));
            return None;
        };
        // A rename or a refactoring may be refused, with a reason of its own.
        let may_refuse = method.ends_with("ename") || method == "workspace/executeCommand";
        let is_refusal = |error: &&Value| {
            may_refuse && error["code"] == -32001 && !error.to_string().contains("has a bug")
        };
        self.problems
            .extend(response.get("error").filter(|it| !is_refusal(it)).map(|it| format!("{what}: {it}")));
        Some(response["result"].take()).filter(|result| !result.is_null())
    }

    fn follow_up(&mut self, method: &'static str, params: &Value, result: &Value) {
        for item in result.as_array().map_or(std::slice::from_ref(result), Vec::as_slice) {
            // A follow-up takes the item whole, as a field, by its id, or as the command in it.
            let mut params = params.clone();
            let fields = json!({"item": item, "previousResultId": item["resultId"]});
            [item, &fields, &item["command"]].into_iter().for_each(|more| merge(&mut params, more));
            if method != "textDocument/codeAction" || item["command"].is_object() {
                self.send(When::After(method), &params);
            }
        }
    }

    fn check_ranges(&mut self, what: &str, result: &Value) {
        self.bounds.check(result, &mut |problem| self.problems.push(format!("{what}: {problem}")));
    }

    fn check_diagnostics(&mut self, diagnostics: &[Value]) {
        // The server's own diagnostics without a code tell of a failed parse or feature.
        let failures = diagnostics.iter().filter(|it| it["source"] == "cofferd" && it["code"].is_null());
        self.problems.extend(failures.map(|failure| failure["message"].to_string()));
        self.check_ranges("diagnostics", &diagnostics.into());
    }

    /// Adds the problems that no reply shows, since a job may have been run again or done without.
    fn finish(mut self) -> Vec<String> {
        let edits = self.sweep.client.noted("workspace/applyEdit").cloned().collect();
        self.check_ranges("workspace/applyEdit", &edits);
        let Self { sweep, mut problems, .. } = self;
        sweep.client.notes.clear();

        let status = sweep.client.request("cofferd/status", Value::Null);
        let workers = status["workers"].as_array().unwrap();
        let crashes = workers.iter().map(|worker| worker["crashes"].as_u64().unwrap()).sum();
        if std::mem::replace(&mut sweep.crashes, crashes) != crashes {
            problems.push("a worker died".into());
        }
        for log in
            fs::read_dir(sweep.project.cache().join("logs")).unwrap().map(|entry| entry.unwrap().path())
        {
            let text = String::from_utf8_lossy(&fs::read(&log).unwrap()).into_owned();
            if !problems.is_empty() && !text.is_empty() || text.contains("panicked at") {
                problems.push(format!("{}: {text}", log.display()));
            }
            fs::write(log, "").unwrap();
        }
        problems
    }
}
