//! Pushes each document's diagnostics and status whenever they differ from what the client has.

use cofferd_worker::protocol::diagnostic::Diagnostic;
use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Owner, Session};
use crate::documents::{Document, Revision};
use crate::lsp::reading;

#[derive(Default)]
pub(super) struct Publisher {
    diagnostics: FxHashMap<DocumentId, Published>,
    statuses: FxHashMap<DocumentId, &'static str>,
}

struct Published {
    version: Option<i64>,
    revision: Revision,
    diagnostics: Vec<Diagnostic>,
}

impl Publisher {
    pub(super) fn is_current(&self, document: &Document) -> bool {
        self.diagnostics.get(&document.id).is_some_and(|published| {
            (published.version, published.revision) == (document.version, document.revision())
                && published.diagnostics.iter().eq(document.diagnostics())
        })
    }

    /// The same diagnostics may now be shown differently.
    pub(super) fn forget(&mut self, id: DocumentId) {
        self.diagnostics.remove(&id);
    }
}

pub(super) fn publish(session: &mut Session) {
    if session.outbox.is_congested() {
        return;
    }
    let wants_status =
        session.client.initialization_options.get("clangdFileStatus").is_some_and(|it| *it == true);
    let has_news = |document: &&Document| {
        (document.is_diagnosed() || document.failure().is_some()) && !session.publisher.is_current(document)
    };
    let outdated: Vec<_> = session.documents.iter().filter(has_news).map(|document| document.id).collect();
    for id in outdated {
        session.isolate(Owner::Document(id), |session| publish_diagnostics(session, id));
    }
    let mut statuses = Vec::new();
    for document in session.documents.iter().filter(|_| wants_status) {
        let state = status(document);
        if session.publisher.statuses.insert(document.id, state) != Some(state) {
            statuses.push(json!({"uri": document.uri, "state": state}));
        }
    }
    statuses.into_iter().for_each(|params| session.notify("textDocument/clangd.fileStatus", params));
}

fn publish_diagnostics(session: &mut Session, id: DocumentId) {
    let Ok(document) = session.documents.get(id) else { return };
    // Noted first, so that diagnostics which cannot be converted are tried only once.
    let diagnostics = document.diagnostics().cloned().collect();
    let published = Published { version: document.version, revision: document.revision(), diagnostics };
    session.publisher.diagnostics.insert(id, published);
    let mut params = json!({"uri": document.uri, "diagnostics": reading::diagnostics(session, document)});
    if let (Some(version), Some(params)) = (document.version, params.as_object_mut()) {
        params.insert("version".into(), version.into());
    }
    session.notify("textDocument/publishDiagnostics", params);
}

pub(super) fn closed(session: &mut Session, document: &Document) {
    session.publisher.forget(document.id);
    session.publisher.statuses.remove(&document.id);
    session.notify("textDocument/publishDiagnostics", json!({"uri": document.uri, "diagnostics": []}));
}

fn status(document: &Document) -> &'static str {
    if document.contexts.current().is_none() {
        "finding the compile command"
    } else if document.bases.building.is_some() {
        "parsing includes"
    } else if !document.imports.is_settled() {
        "building modules"
    } else if document.is_settled() {
        "idle"
    } else {
        "parsing main file"
    }
}
