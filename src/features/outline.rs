//! What a document declares, and what it includes.

use cofferd_worker::protocol::reading::OutlineItem;
use serde::Serialize;
use serde_json::{Value, json};

use crate::documents::{Document, Text};
use crate::lsp::kinds::Kinds;
use crate::lsp::rpc::Params;
use crate::lsp::types::Range;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/documentSymbol" => Some(symbols),
        "textDocument/documentLink" => Some(links),
        _ => None,
    },
    advertise: |_, capabilities| {
        capabilities.insert("documentSymbolProvider".into(), true.into());
        capabilities.insert("documentLinkProvider".into(), json!({"resolveProvider": false}));
    },
    ..Feature::EMPTY
};

const DEPRECATED: u8 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DocumentSymbol<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    detail: &'a str,
    kind: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<[u8; 1]>,
    range: Range,
    selection_range: Range,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Self>,
}

fn symbols(session: &mut Session, params: Params) -> Outcome {
    let id = session.document(params)?;
    Step::analysis(id, move |session| {
        let (document, kinds) = (session.documents.get(id)?, Kinds::of(&session.client));
        if session.client.supports("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport") {
            reply(&tree(&document.analysis().outline, &document.text, kinds))
        } else {
            reply(&flat(document, kinds))
        }
    })
}

fn links(session: &mut Session, params: Params) -> Outcome {
    let id = session.document(params)?;
    Step::analysis(id, move |session| {
        let document = session.documents.get(id)?;
        let links = document.analysis().includes.iter().filter_map(|include| {
            Some(json!({"range": document.text.range(include.span), "target": session.uri(include.target.as_ref()?)}))
        });
        reply(&links.collect::<Vec<_>>())
    })
}

fn tree<'a>(mut items: &'a [OutlineItem], text: &Text, kinds: Kinds) -> Vec<DocumentSymbol<'a>> {
    let mut symbols = Vec::new();
    while let Some(item) = items.split_off_first() {
        let inside = items.iter().take_while(|later| later.depth > item.depth).count();
        symbols.push(DocumentSymbol {
            name: &item.name,
            detail: &item.detail,
            kind: kinds.number(item.kind),
            tags: item.is_deprecated.then_some([DEPRECATED]),
            // VS Code rejects the whole reply if one name is outside its symbol's range.
            range: text.range(item.span.join(item.name_span)),
            selection_range: text.range(item.name_span),
            children: tree(items.split_off(..inside).unwrap_or_default(), text, kinds),
        });
    }
    symbols
}

fn flat(document: &Document, kinds: Kinds) -> Vec<Value> {
    let mut scopes: Vec<&str> = Vec::new();
    let symbols = document.analysis().outline.iter().map(|item| {
        scopes.truncate(item.depth as usize);
        let container = scopes.join("::");
        scopes.push(&item.name);
        let location = json!({"uri": document.uri, "range": document.text.range(item.span)});
        json!({"name": item.name, "kind": kinds.number(item.kind), "containerName": container, "location": location})
    });
    symbols.collect()
}
