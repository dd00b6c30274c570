//! The folders of a workspace that has several.

use std::path::PathBuf;

use serde::Deserialize;

use crate::lsp::rpc::Params;
use crate::lsp::types::{DocumentIdentifier, WorkspaceFoldersServerCapabilities};
use crate::lsp::uri;
use crate::session::{Feature, Outcome, Session, reply};

pub const FEATURE: Feature = Feature {
    route: |method| (method == "workspace/didChangeWorkspaceFolders").then_some(change),
    advertise: |_, server| {
        server.lsp.workspace.get_or_insert_default().workspace_folders =
            Some(WorkspaceFoldersServerCapabilities {
                supported: Some(true),
                change_notifications: Some(true.into()),
            });
    },
    ..Feature::EMPTY
};

fn change(session: &mut Session, params: Params) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Event {
        added: Vec<DocumentIdentifier>,
        removed: Vec<DocumentIdentifier>,
    }
    #[derive(Deserialize)]
    struct Notification {
        event: Event,
    }
    let Event { added, removed } = params.parse::<Notification>()?.event;
    session.change_folders(paths(&added), paths(&removed));
    reply(&())
}

pub fn paths(folders: &[DocumentIdentifier]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| uri::to_path(&folder.uri).ok()).collect()
}
