//! Checks of the current file's diagnostics.

use serde_json::Value;

use crate::editor::{Editor, Outcome, elements, matches};
use crate::support::client::describe;

impl Editor {
    /// The exact errors and warnings.
    fn problems(&mut self) -> Vec<String> {
        let is_problem = |diagnostic: &&Value| diagnostic["severity"].as_u64().unwrap_or(1) <= 2;
        self.client.diagnostics(&self.file).iter().filter(is_problem).map(describe).collect()
    }

    pub fn problem(&mut self, pattern: &str) -> Outcome {
        let pattern = format!("(?i){pattern}");
        self.eventually(Self::problems, |seen| seen.iter().any(|it| matches(&pattern, it))).map(drop)
    }

    /// A server that parses nothing reports nothing too, so this one must also find an error that is added.
    pub fn clean(&mut self) -> Outcome {
        const ERROR: &str = "\n#error planted\n";
        self.eventually(Self::problems, Vec::is_empty)?;
        let end = self.client.text(&self.file).len();
        self.client.edit(&self.file, end..end, ERROR);
        self.problem("planted")?;
        self.client.edit(&self.file, end..end + ERROR.len(), "");
        self.eventually(Self::problems, Vec::is_empty).map(drop)
    }

    pub fn truthful(&mut self) -> Outcome {
        // `sync` starts the exact parse at once, so the provisional results get their turn first.
        self.client.diagnostics_when(&self.file, |_| true);
        std::thread::sleep(std::time::Duration::from_millis(200));
        let exact: Vec<_> = self.client.diagnostics(&self.file).iter().map(line_and_claim).collect();
        let (uri, version) = (self.client.uri(&self.file), self.client.version(&self.file));
        let published = self.client.noted("textDocument/publishDiagnostics");
        let for_this_text = published.filter(|params| params["uri"] == uri && params["version"] == version);
        let shown = for_this_text.flat_map(|params| elements(&params["diagnostics"])).map(line_and_claim);
        let untrue: Vec<_> = shown.filter(|it| !exact.contains(it)).collect();
        if untrue.is_empty() {
            Ok(())
        } else {
            Err(format!("showed {untrue:?}; the exact parse has {exact:?}"))
        }
    }
}

/// A diagnostic without its suggestions, which depend on how much of the file was parsed.
fn line_and_claim(diagnostic: &Value) -> String {
    let message = diagnostic["message"].as_str().unwrap();
    let suggestion = ["; did you mean", " (fix"].iter().filter_map(|start| message.find(start)).min();
    format!("{}: {}", diagnostic["range"]["start"]["line"], &message[..suggestion.unwrap_or(message.len())])
}
