//! Diagnostics, hover, hints and the structure of a file.

pub mod comments;
pub mod diagnostics;
mod folding;
mod hints;
mod hover;
pub mod markup;
mod outline;
mod syntax;

use serde_json::{Map, Value, json};

use super::client::Client;
use super::{Area, Handler};
pub use diagnostics::all as diagnostics;
pub use outline::Kinds;

pub const AREA: Area = Area { route, advertise, ..Area::EMPTY };

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "textDocument/hover" => hover::serve,
        "textDocument/inlayHint" => hints::serve,
        "clangd/inlayHints" => hints::serve_legacy,
        "textDocument/documentSymbol" => outline::symbols,
        "textDocument/documentLink" => outline::links,
        "textDocument/foldingRange" => folding::serve,
        "textDocument/selectionRange" => syntax::selection_ranges,
        "textDocument/ast" => syntax::ast,
        _ => return None,
    })
}

fn advertise(_: &Client, capabilities: &mut Map<String, Value>) {
    for feature in
        ["hover", "inlayHint", "clangdInlayHints", "documentSymbol", "foldingRange", "selectionRange", "ast"]
    {
        capabilities.insert(format!("{feature}Provider"), true.into());
    }
    capabilities.insert("documentLinkProvider".into(), json!({"resolveProvider": false}));
}
