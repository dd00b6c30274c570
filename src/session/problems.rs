//! Tells the user once what is wrong with the project's settings or with the system.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Session;
use crate::lsp::types::{self, Diagnostic, DiagnosticSeverity, MessageType, PublishDiagnosticsParams};
use crate::project::{Mistake, Problem};

#[derive(Default)]
pub(super) struct Problems {
    /// What the user has lost, because the system is not set up as usual.
    limitations: Vec<&'static str>,
    advised: FxHashSet<PathBuf>,
    /// What the client shows on each configuration file.
    published: FxHashMap<PathBuf, Vec<Mistake>>,
}

impl Problems {
    pub fn new(limitations: Vec<&'static str>) -> Self {
        Self { limitations, ..Self::default() }
    }
}

impl Session {
    pub fn limitations(&self) -> &[&'static str] {
        &self.problems.limitations
    }

    pub fn note_limitation(&mut self, loss: &'static str) {
        if !self.problems.limitations.contains(&loss) {
            self.problems.limitations.push(loss);
            show_limitations(self);
        }
    }
}

/// Those from before `initialize` are shown after it.
pub(super) fn show_limitations(session: &mut Session) {
    if session.phase != super::Phase::Uninitialized {
        for loss in session.problems.limitations.clone() {
            session.show_once(MessageType::Warning, loss);
        }
    }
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
    let diagnostics = Vec::from_iter(mistakes.iter().map(|mistake| Diagnostic {
        range: types::range(mistake.start, mistake.end, session.client.encoding),
        severity: Some(if mistake.is_error {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        source: Some("clangd-config".into()),
        message: mistake.message.as_str().into(),
        ..Diagnostic::default()
    }));
    let params = PublishDiagnosticsParams { uri: session.uri(&path).into(), version: None, diagnostics };
    session.notify("textDocument/publishDiagnostics", params);
    session.problems.published.insert(path, mistakes);
}
