//! Checks of how symbols are related across the project.

use serde_json::{Value, json};

use crate::editor::{Editor, Outcome, elements};

impl Editor {
    pub fn implementations(&mut self, place: &str, wanted: &[&str]) -> Outcome {
        self.finds_locations(wanted, |editor| {
            let found = editor.ask("implementation", editor.params_at(place));
            editor.locations(&found)
        })
    }

    pub fn callers(&mut self, place: &str, wanted: &[&str]) -> Outcome {
        self.finds_names(wanted, |editor| editor.follow(place, "Call", "callHierarchy/incomingCalls"))
    }

    pub fn subtypes(&mut self, place: &str, wanted: &[&str]) -> Outcome {
        self.finds_names(wanted, |editor| editor.follow(place, "Type", "typeHierarchy/subtypes"))
    }

    pub fn symbols(&mut self, query: &str, wanted: &[&str]) -> Outcome {
        self.finds_names(wanted, |editor| editor.client.request("workspace/symbol", json!({"query": query})))
    }

    /// Asks `method` about the item of one kind of hierarchy at a place.
    fn follow(&mut self, place: &str, kind: &str, method: &str) -> Value {
        let items = self.ask(&format!("prepare{kind}Hierarchy"), self.params_at(place));
        self.client.try_request(method, json!({"item": items[0]})).unwrap_or_default()
    }

    /// Waits until `look` gives items with just these names, in any order.
    fn finds_names(&mut self, wanted: &[&str], mut look: impl FnMut(&mut Self) -> Value) -> Outcome {
        let name = |it: &Value| it.get("from").unwrap_or(it)["name"].as_str().unwrap().to_owned();
        let names = |editor: &mut Self| elements(&look(editor)).iter().map(name).collect::<Vec<_>>();
        let is_right =
            |seen: &Vec<String>| seen.len() == wanted.len() && seen.iter().all(|it| wanted.contains(&&**it));
        self.eventually(names, is_right).map(drop)
    }
}
