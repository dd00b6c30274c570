//! Checks of the answers to requests.

use serde_json::{Value, json};

use crate::editor::{Editor, Outcome, edits_by_file, elements, matches};
use crate::support::client::position;

impl Editor {
    pub fn hover(&mut self, place: &str, patterns: &[&str]) -> Outcome {
        let look = |editor: &mut Self| {
            let hover = editor.ask("hover", editor.params_at(place));
            hover["contents"]["value"].as_str().unwrap_or_default().to_owned()
        };
        self.eventually(look, |seen| patterns.iter().all(|pattern| matches(pattern, seen))).map(drop)
    }

    pub fn hints(&mut self, labels: &[&str]) -> Outcome {
        let text = self.client.text(&self.file);
        let range = json!({"start": position(text, 0), "end": position(text, text.len())});
        let params = json!({"textDocument": {"uri": self.client.uri(&self.file)}, "range": range});
        let look = |editor: &mut Self| {
            let mut hints = elements(&editor.ask("inlayHint", params.clone())).to_vec();
            hints.sort_by_key(|hint| ["line", "character"].map(|key| hint["position"][key].as_u64()));
            hints.iter().map(label).collect::<Vec<_>>()
        };
        self.eventually(look, |seen| seen == labels).map(drop)
    }

    pub fn definition(&mut self, place: &str, wanted: &str) -> Outcome {
        self.finds_locations(&[wanted], |editor| {
            let found = editor.ask("definition", editor.params_at(place));
            editor.locations(&found).into_iter().take(1).collect()
        })
    }

    pub fn references(&mut self, place: &str, wanted: &[&str]) -> Outcome {
        let mut params = self.params_at(place);
        params["context"] = json!({"includeDeclaration": true});
        self.finds_locations(wanted, |editor| {
            let found = editor.ask("references", params.clone());
            editor.locations(&found)
        })
    }

    pub fn rename(&mut self, place: &str, wanted: &[&str]) -> Outcome {
        let mut params = self.params_at(place);
        params["newName"] = "renamed".into();
        self.finds_locations(wanted, |editor| {
            let edit = editor.ask("rename", params.clone());
            let files = edits_by_file(&edit).into_iter();
            let edits = files.flat_map(|(uri, edits)| elements(edits).iter().map(move |edit| (uri, edit)));
            edits.map(|(uri, edit)| editor.location(uri, &edit["range"])).collect()
        })
    }

    fn location(&self, uri: &str, range: &Value) -> String {
        format!("{}:{}:{}", self.name_of(uri), range["start"]["line"], range["start"]["character"])
    }

    pub fn locations(&self, found: &Value) -> Vec<String> {
        elements(found).iter().map(|it| self.location(it["uri"].as_str().unwrap(), &it["range"])).collect()
    }

    /// Waits until `look` gives just these locations, in any order.
    pub fn finds_locations(
        &mut self,
        wanted: &[&str],
        look: impl FnMut(&mut Self) -> Vec<String>,
    ) -> Outcome {
        let is_among = |wanted: &str, seen: &[String]| {
            seen.iter().any(|location| format!("{location}:").starts_with(&format!("{wanted}:")))
        };
        self.eventually(look, |seen| seen.len() == wanted.len() && wanted.iter().all(|it| is_among(it, seen)))
            .map(drop)
    }

    fn completions(&mut self, after: &str) -> Vec<Value> {
        elements(&self.ask("completion", self.params_at(&format!("{after}$0")))["items"]).to_vec()
    }

    fn completed_names(&mut self, after: &str) -> Vec<String> {
        self.completions(after)
            .iter()
            .filter_map(|item| item["filterText"].as_str())
            .map(Into::into)
            .collect()
    }

    pub fn completes(&mut self, after: &str, name: &str) -> Outcome {
        self.eventually(|editor| editor.completed_names(after), |seen| seen.iter().any(|it| it == name))
            .map(drop)
    }

    pub fn offers(&mut self, after: &str, name: &str) -> Outcome {
        let seen = self.completed_names(after);
        if seen.iter().any(|it| it == name) { Ok(()) } else { Err(format!("saw {seen:?}")) }
    }

    pub fn item(&mut self, after: &str, name: &str, pattern: &str) -> Outcome {
        let look =
            |editor: &mut Self| editor.completions(after).into_iter().find(|it| it["filterText"] == name);
        let mut item = self.eventually(look, Option::is_some)?.unwrap();
        if self.client.info["capabilities"]["completionProvider"]["resolveProvider"] == true {
            item = self.client.request("completionItem/resolve", item);
        }
        if matches(pattern, &item.to_string()) { Ok(()) } else { Err(format!("saw {item}")) }
    }
}

fn label(hint: &Value) -> String {
    match &hint["label"] {
        Value::String(label) => label.clone(),
        parts => elements(parts).iter().map(|part| part["value"].as_str().unwrap()).collect(),
    }
}
