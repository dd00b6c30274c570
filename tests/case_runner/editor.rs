//! A running server with its project, and the means that the steps share.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use cofferd::internals::uri;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::support::client::{Client, capabilities};
use crate::support::project::{Project, SERVER};

/// How long a check may take to come true. Only a failing one waits it out.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a step saw instead of what it expected.
pub type Outcome = Result<(), String>;

pub struct Editor {
    pub client: Client,
    pub project: Project,
    /// The file that was opened last, which the steps are about.
    pub file: String,
    /// The error with which the last request was answered, if it was.
    last_error: Option<Value>,
}

impl Editor {
    /// The server has its default settings, but for `flags`.
    pub fn start(project: Project, flags: &[String]) -> Self {
        let flags = flags.iter().map(|flag| flag.replace("@ROOT@", project.root.to_str().unwrap()));
        let client = Client::spawn(project.command(SERVER).args(flags), &project.root);
        Self {
            client: client.initialized(capabilities(), json!({})),
            project,
            file: String::new(),
            last_error: None,
        }
    }

    pub fn open(&mut self, file: &str) {
        self.file = file.into();
        if !self.client.is_open(file) {
            self.client.open(file);
        }
    }

    /// The parameters of a request at a place in the current file.
    pub fn params_at(&self, place: &str) -> Value {
        self.client.params_at(&self.file, self.client.find(&self.file, place))
    }

    /// Asks `textDocument/METHOD`. An error counts as no result, since the check may yet come true.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let reply = self.client.try_request(&format!("textDocument/{method}"), params);
        self.last_error = reply.as_ref().err().cloned();
        reply.unwrap_or_default()
    }

    /// The path of a URI from the project's root.
    pub fn name_of(&self, file_uri: &str) -> String {
        let path = uri::to_path(file_uri).unwrap();
        let mut folders_above = self.project.root.ancestors().enumerate();
        let (levels, rest) =
            folders_above.find_map(|(levels, above)| Some((levels, path.strip_prefix(above).ok()?))).unwrap();
        format!("{}{}", "../".repeat(levels), rest.display())
    }

    /// Repeats `look` until what it sees is right, and returns that.
    pub fn eventually<T: Debug>(
        &mut self,
        mut look: impl FnMut(&mut Self) -> T,
        is_right: impl Fn(&T) -> bool,
    ) -> Result<T, String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let seen = look(self);
            if is_right(&seen) {
                return Ok(seen);
            }
            if Instant::now() > deadline {
                let error = self.last_error.as_ref().map(|error| format!(" after the error {error}"));
                return Err(format!("saw {seen:?}{}", error.unwrap_or_default()));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

/// Whether a regular expression, in which `.` also matches a line break, is found in `text`.
pub fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(&format!("(?s){pattern}")).unwrap().is_match(text)
}

/// The elements of an array, and none of `null`.
pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The URI and the `TextEdit`s of each file in a `WorkspaceEdit`.
pub fn edits_by_file(edit: &Value) -> Vec<(&str, &Value)> {
    let plain = edit["changes"].as_object().into_iter().flatten().map(|(uri, edits)| (uri.as_str(), edits));
    let versioned = elements(&edit["documentChanges"])
        .iter()
        .map(|change| (change["textDocument"]["uri"].as_str().unwrap(), &change["edits"]));
    plain.chain(versioned).collect()
}
