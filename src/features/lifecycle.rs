//! `initialize`, `shutdown`, `exit`, cancellation and `sync`.

use std::sync::Arc;

use cofferd_worker::text::Encoding;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::lsp::client::Client;
use crate::lsp::rpc::{Params, RequestId, ResponseError};
use crate::lsp::types::{DocumentIdentifier, MessageType};
use crate::lsp::uri;
use crate::project::Projects;
use crate::session::{Announcement, Feature, Handler, Outcome, Phase, Session, Step, reply};

pub const FEATURE: Feature = Feature { route, observe, ..Feature::EMPTY };

const ENCODINGS: [(&str, Encoding); 3] =
    [("utf-8", Encoding::Utf8), ("utf-16", Encoding::Utf16), ("utf-32", Encoding::Utf32)];

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "initialize" => initialize,
        "shutdown" => shutdown,
        "exit" => exit,
        "sync" => sync,
        "$/cancelRequest" => cancel,
        _ => return None,
    })
}

fn observe(session: &mut Session, announcement: &Announcement) {
    if let Announcement::Initialized = announcement {
        session
            .shortcomings
            .clone()
            .into_iter()
            .for_each(|loss| session.show_once(MessageType::Warning, loss));
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InitializeParams {
    capabilities: Value,
    initialization_options: Value,
    root_uri: Option<String>,
    root_path: Option<String>,
    workspace_folders: Option<Vec<DocumentIdentifier>>,
}

fn initialize(session: &mut Session, params: Params) -> Outcome {
    if session.phase != Phase::Uninitialized {
        return Err(ResponseError::invalid_request("server already initialized"));
    }
    let InitializeParams { capabilities, initialization_options, root_uri, root_path, workspace_folders } =
        params.parse()?;
    let mut client = Client { capabilities, initialization_options, ..Client::default() };
    let root_uri = root_uri.or(workspace_folders.into_iter().flatten().next().map(|folder| folder.uri));
    let spelled_root = root_uri.and_then(|root| uri::to_path(&root).ok()).or(root_path.map(Into::into));
    client.root = spelled_root.as_deref().map(uri::resolve);
    let negotiated = session.options.offset_encoding.or_else(|| negotiate(&client));
    client.encoding = negotiated.unwrap_or_default();

    let mut capabilities = Map::new();
    session.features().iter().for_each(|feature| (feature.advertise)(&client, &mut capabilities));
    let mut result = Map::new();
    if let Some((name, _)) = ENCODINGS.iter().find(|(_, encoding)| Some(*encoding) == negotiated) {
        capabilities.insert("positionEncoding".into(), json!(name));
        result.insert("offsetEncoding".into(), json!(name));
    }
    result.insert("capabilities".into(), capabilities.into());
    result
        .insert("serverInfo".into(), json!({"name": "cofferd", "version": crate::options::server_version()}));

    session.projects = Arc::new(Projects::new(super::settings::options(&session.options.project, &client)));
    if let Some(root) = spelled_root.filter(|root| root.is_absolute()) {
        session.projects.spellings().spell_root(root);
    }
    (session.client, session.phase) = (client, Phase::Serving);
    session.announce(Announcement::Initialized);
    reply(&result)
}

/// clangd's own key wins over the standard one.
fn negotiate(client: &Client) -> Option<Encoding> {
    let pointer = ["/offsetEncoding", "/general/positionEncodings"]
        .into_iter()
        .find(|pointer| client.supports(pointer))?;
    let known =
        |offered: &str| ENCODINGS.iter().find(|(name, _)| *name == offered).map(|(_, encoding)| *encoding);
    Some(client.list(pointer).find_map(known).unwrap_or_default())
}

fn shutdown(session: &mut Session, _: Params) -> Outcome {
    session.phase = Phase::ShutDown;
    reply(&())
}

fn exit(session: &mut Session, _: Params) -> Outcome {
    session.stop(u8::from(session.phase != Phase::ShutDown));
    reply(&())
}

/// Answers once the exact diagnostics of every open file are out.
fn sync(_: &mut Session, _: Params) -> Outcome {
    Step::all_settled(|_| reply(&()))
}

fn cancel(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    struct CancelParams {
        id: RequestId,
    }
    session.cancel(params.parse::<CancelParams>()?.id);
    reply(&())
}
