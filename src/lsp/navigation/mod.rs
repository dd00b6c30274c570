//! Semantic tokens, navigation and rename.

pub mod atlas;
mod caret;
mod counterpart;
mod definition;
mod hierarchy;
mod highlights;
mod lenses;
mod namesakes;
mod references;
mod rename;
mod tokens;

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

pub use self::rename::rename;
use super::client::Client;
use super::{Area, Handler};
use crate::session::{Happening, Session};

pub const AREA: Area = Area { route, advertise, observe };

#[derive(Default)]
pub struct State {
    tokens: FxHashMap<DocumentId, tokens::Sent>,
    /// Numbers the results of token requests.
    results: u64,
    /// Whether code lenses are to be refreshed once the index is complete.
    awaits_index: bool,
}

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "textDocument/semanticTokens/full" | "textDocument/semanticTokens/full/delta" => tokens::full,
        "textDocument/semanticTokens/range" => tokens::range,
        "textDocument/documentHighlight" => highlights::serve,
        "textDocument/definition" => definition::definition,
        "textDocument/declaration" => definition::declaration,
        "textDocument/typeDefinition" => definition::type_definition,
        "textDocument/symbolInfo" => definition::symbol_info,
        "textDocument/implementation" => references::implementations,
        "textDocument/references" => references::references,
        "textDocument/prepareCallHierarchy" => hierarchy::prepare_calls,
        "callHierarchy/incomingCalls" => hierarchy::incoming_calls,
        "callHierarchy/outgoingCalls" => hierarchy::outgoing_calls,
        "textDocument/prepareTypeHierarchy" => hierarchy::prepare_types,
        "typeHierarchy/supertypes" => hierarchy::supertypes,
        "typeHierarchy/subtypes" => hierarchy::subtypes,
        "textDocument/typeHierarchy" => hierarchy::type_tree,
        "typeHierarchy/resolve" => hierarchy::resolve_type_tree,
        "textDocument/switchSourceHeader" => counterpart::serve,
        "textDocument/prepareRename" => rename::prepare,
        "textDocument/rename" => rename::serve,
        "textDocument/codeLens" => lenses::list,
        "codeLens/resolve" => lenses::resolve,
        _ => return None,
    })
}

fn advertise(client: &Client, capabilities: &mut Map<String, Value>) {
    let plain = [
        "definition",
        "declaration",
        "typeDefinition",
        "implementation",
        "references",
        "documentHighlight",
        "callHierarchy",
        "typeHierarchy",
        "standardTypeHierarchy",
        "inactiveRegions",
    ];
    capabilities.extend(plain.map(|feature| (format!("{feature}Provider"), true.into())));
    capabilities.insert("semanticTokensProvider".into(), tokens::capability());
    let prepares = client.supports("/textDocument/rename/prepareSupport");
    capabilities.insert(
        "renameProvider".into(),
        if prepares { json!({"prepareProvider": true}) } else { true.into() },
    );
    capabilities.insert("codeLensProvider".into(), json!({"resolveProvider": true}));
}

fn observe(session: &mut Session, happening: &Happening) {
    match *happening {
        Happening::Analysed(id) => drop(tokens::analysed(session, id)),
        Happening::Closed(id) => drop(session.navigation.tokens.remove(&id)),
        _ => {}
    }
}
