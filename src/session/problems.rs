//! Tells the user what is wrong with the project's settings, once.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::Session;
use crate::lsp::types::{MessageType, Position, Range};
use crate::project::{Mistake, Problem};

#[derive(Default)]
pub(super) struct Problems {
    advised: FxHashSet<PathBuf>,
    /// What the client shows on each configuration file.
    published: FxHashMap<PathBuf, Vec<Mistake>>,
}

pub fn report(session: &mut Session, problems: Vec<Problem>) {
    for problem in problems {
        match problem {
            Problem::Warning(message) => session.show_once(MessageType::Warning, &message),
            Problem::Advice { topic, message } => {
                if session.problems.advised.insert(topic) {
                    session.show_once(MessageType::Info, &message);
                }
            }
            Problem::Config { path, mistakes } => publish(session, path, mistakes),
        }
    }
}

fn publish(session: &mut Session, path: PathBuf, mistakes: Vec<Mistake>) {
    if session.problems.published.get(&path).map_or(&[][..], Vec::as_slice) == mistakes {
        return;
    }
    let position = |point| Position::of(point, session.client.encoding);
    let diagnostics = Vec::from_iter(mistakes.iter().map(|mistake| {
        json!({
            "range": Range { start: position(mistake.start), end: position(mistake.end) },
            "severity": if mistake.is_error { 1 } else { 2 },
            "source": "clangd-config",
            "message": mistake.message,
        })
    }));
    session.notify(
        "textDocument/publishDiagnostics",
        json!({"uri": session.uri(&path), "diagnostics": diagnostics}),
    );
    session.problems.published.insert(path, mistakes);
}
