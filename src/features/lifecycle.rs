//! `initialize`, `shutdown`, `exit`, cancellation and `sync`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::blocking;
use crate::features::{folders, settings};
use crate::lsp::client::{Client, ENCODINGS, Supports};
use crate::lsp::rpc::{Params, RequestId, ResponseError};
use crate::lsp::types::{Capabilities, DocumentIdentifier, ServerInfo};
use crate::lsp::uri;
use crate::project::real_path;
use crate::session::{Feature, Handler, Outcome, Phase, Session, Step, reply};

pub const FEATURE: Feature = Feature { route, ..Feature::EMPTY };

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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InitializeParams {
    capabilities: Value,
    initialization_options: Value,
    root_uri: Option<String>,
    root_path: Option<String>,
    workspace_folders: Option<Vec<DocumentIdentifier>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InitializeResult {
    capabilities: Capabilities,
    server_info: ServerInfo,
    /// clangd's older name for `positionEncoding`.
    #[serde(skip_serializing_if = "Option::is_none")]
    offset_encoding: Option<&'static str>,
}

fn initialize(session: &mut Session, params: Params) -> Outcome {
    if session.phase() != Phase::Uninitialized {
        return Err(ResponseError::invalid_request("server already initialized"));
    }
    let InitializeParams { capabilities, initialization_options, root_uri, root_path, workspace_folders } =
        params.parse()?;
    let mut client =
        Client { supports: Supports::read(&capabilities), initialization_options, ..Client::default() };
    let mut folders = folders::paths(workspace_folders.as_deref().unwrap_or_default());
    let root_uri = root_uri.or(workspace_folders.into_iter().flatten().next().map(|folder| folder.uri));
    let spelled_root = root_uri.and_then(|root| uri::to_path(&root).ok()).or(root_path.map(Into::into));
    // No other message is served before this one.
    let _before_serving = blocking::allow();
    client.root = spelled_root.as_deref().map(real_path);
    let negotiated = session.options().offset_encoding.or(client.supports.encoding);
    client.encoding = negotiated.unwrap_or_default();

    let mut capabilities = Capabilities::default();
    session.features().iter().for_each(|feature| (feature.advertise)(&client, &mut capabilities));
    let offset_encoding = ENCODINGS.iter().find(|(_, it)| Some(*it) == negotiated).map(|&(name, _)| name);
    capabilities.lsp.position_encoding = offset_encoding.map(Into::into);
    let server_info = ServerInfo::new("cofferd".into(), Some(crate::options::server_version()));

    let project = settings::options(&session.options().project, &client);
    let commands = settings::commands(&client.initialization_options);
    folders.retain(|folder| Some(folder) != spelled_root.as_ref());
    session.initialize(client, project, spelled_root, commands);
    session.change_folders(folders, Vec::new());
    reply(&InitializeResult { capabilities, server_info, offset_encoding })
}

fn shutdown(session: &mut Session, _: Params) -> Outcome {
    session.shut_down();
    reply(&())
}

fn exit(session: &mut Session, _: Params) -> Outcome {
    session.stop(u8::from(session.phase() != Phase::ShutDown));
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
