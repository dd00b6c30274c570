//! The steps that have the server change files.

use std::fs;

use serde_json::{Value, json};

use crate::editor::{Editor, Outcome, edits_by_file, elements, matches};
use crate::support::client::{apply, position};

/// What it means for a case when the server declines to make a change.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    Allowed,
    Fails,
}

impl Refusal {
    fn outcome(self, error: &Value) -> Outcome {
        match self {
            Self::Allowed => Ok(()),
            Self::Fails => Err(format!("refused: {error}")),
        }
    }
}

impl Editor {
    pub fn rename_to(&mut self, place: &str, name: &str, refusal: Refusal) -> Outcome {
        let mut params = self.params_at(place);
        params["newName"] = name.into();
        match self.client.try_request("textDocument/rename", params) {
            Ok(Value::Null) => return refusal.outcome(&Value::Null),
            Err(error) => return refusal.outcome(&error),
            Ok(edit) => self.apply(&edit),
        }
        Ok(())
    }

    pub fn act(&mut self, selection: &str, title: &str, refusal: Refusal) -> Outcome {
        let range = self.range_of(selection);
        let has_title = |action: &Value| matches(title, action["title"].as_str().unwrap());
        let is_enough =
            |actions: &Value| refusal == Refusal::Allowed || elements(actions).iter().any(has_title);
        let actions = self.eventually(|editor| editor.code_actions(&range), is_enough)?;
        let Some(action) = elements(&actions).iter().find(|action| has_title(action)) else { return Ok(()) };
        self.apply(&action["edit"]);
        if action["command"].is_null() {
            return Ok(());
        }
        let earlier = self.client.noted("workspace/applyEdit").count();
        let reply = self.client.try_request("workspace/executeCommand", action["command"].clone());
        let requests: Vec<_> = self.client.noted("workspace/applyEdit").skip(earlier).cloned().collect();
        if requests.is_empty() {
            return refusal.outcome(&reply.unwrap_or_else(|error| error));
        }
        requests.iter().for_each(|request| self.apply(&request["edit"]));
        Ok(())
    }

    /// The range of a piece of text, or the empty one at a `^` in it.
    fn range_of(&self, selection: &str) -> Value {
        let start = self.client.find(&self.file, &selection.replace('^', "$0"));
        let end = if selection.contains('^') { start } else { start + selection.len() };
        let text = self.client.text(&self.file);
        json!({"start": position(text, start), "end": position(text, end)})
    }

    fn code_actions(&mut self, range: &Value) -> Value {
        let mut diagnostics = self.client.diagnostics(&self.file);
        diagnostics.retain(|diagnostic| diagnostic["range"]["start"]["line"] == range["start"]["line"]);
        let document = json!({"uri": self.client.uri(&self.file)});
        self.ask(
            "codeAction",
            json!({"textDocument": document, "range": range, "context": {"diagnostics": diagnostics}}),
        )
    }

    /// Makes a `WorkspaceEdit` in the buffers and on disk.
    fn apply(&mut self, edit: &Value) {
        for (uri, edits) in edits_by_file(edit) {
            let name = self.name_of(uri);
            let path = self.project.path(&name);
            if self.client.is_open(&name) {
                let old = self.client.text(&name);
                let (whole, new) = (0..old.len(), apply(old, edits));
                fs::write(path, &new).unwrap();
                self.client.edit(&name, whole, &new);
            } else {
                fs::write(&path, apply(&fs::read_to_string(&path).unwrap(), edits)).unwrap();
            }
        }
    }
}
