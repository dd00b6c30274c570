//! Pushes each document's diagnostics and status whenever they differ from what the client has.

use cofferd_worker::protocol::diagnostic::Diagnostic;
use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Rendered;
use crate::documents::{Document, Revision};
use crate::session::{Announcement, Feature, Owner, Session};

pub const FEATURE: Feature = Feature {
    observe,
    flush: publish,
    is_settled: |session| session.documents().iter().all(|document| is_published(session, document)),
    ..Feature::EMPTY
};

#[derive(Default)]
struct Publisher {
    uris: FxHashMap<DocumentId, String>,
    diagnostics: FxHashMap<DocumentId, Published>,
    statuses: FxHashMap<DocumentId, &'static str>,
}

struct Published {
    version: Option<i64>,
    revision: Revision,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct PublishParams {
    uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<i64>,
    diagnostics: Vec<Rendered>,
}

/// clangd's extension.
#[derive(Serialize)]
struct FileStatus {
    uri: String,
    state: &'static str,
}

fn is_published(session: &Session, document: &Document) -> bool {
    let published = session.state::<Publisher>().and_then(|it| it.diagnostics.get(&document.id));
    published.is_some_and(|published| {
        (published.version, published.revision) == (document.version, document.revision())
            && published.diagnostics.iter().eq(document.diagnostics())
    })
}

fn publish(session: &mut Session) {
    if session.is_client_congested() {
        return;
    }
    let wants_status =
        session.client().initialization_options.get("clangdFileStatus").is_some_and(|it| *it == true);
    let has_news = |document: &&Document| {
        (document.is_diagnosed() || document.failure().is_some()) && !is_published(session, document)
    };
    let outdated: Vec<_> = session.documents().iter().filter(has_news).map(|document| document.id).collect();
    for id in outdated {
        session.isolate(Owner::Document(id), |session| publish_diagnostics(session, id));
    }
    let mut statuses = Vec::new();
    let (publisher, documents, _) = session.split_state::<Publisher>();
    for document in documents.iter().filter(|_| wants_status) {
        let state = status(document);
        if publisher.statuses.insert(document.id, state) != Some(state) {
            statuses.push(FileStatus { uri: document.uri.clone(), state });
        }
    }
    statuses.into_iter().for_each(|params| session.notify("textDocument/clangd.fileStatus", params));
}

fn publish_diagnostics(session: &mut Session, id: DocumentId) {
    let (publisher, documents, _) = session.split_state::<Publisher>();
    let Ok(document) = documents.get(id) else { return };
    // Noted first, so that diagnostics which cannot be converted are tried only once.
    let diagnostics = document.diagnostics().cloned().collect();
    let published = Published { version: document.version, revision: document.revision(), diagnostics };
    publisher.diagnostics.insert(id, published);
    let Ok(document) = session.documents().get(id) else { return };
    let diagnostics = super::all(session, document);
    let params = PublishParams { uri: document.uri.clone(), version: document.version, diagnostics };
    session.notify("textDocument/publishDiagnostics", params);
}

fn observe(session: &mut Session, announcement: &Announcement) {
    let (publisher, documents, _) = session.split_state::<Publisher>();
    match *announcement {
        Announcement::Opened(id) => {
            publisher.uris.extend(documents.get(id).map(|document| (id, document.uri.clone())))
        }
        // The same diagnostics may now be shown differently.
        Announcement::Configured(id) => drop(publisher.diagnostics.remove(&id)),
        Announcement::Closed(id) => {
            publisher.diagnostics.remove(&id);
            publisher.statuses.remove(&id);
            if let Some(uri) = publisher.uris.remove(&id) {
                let params = PublishParams { uri, version: None, diagnostics: Vec::new() };
                session.notify("textDocument/publishDiagnostics", params);
            }
        }
        _ => {}
    }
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
