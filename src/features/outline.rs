//! What a document declares, and what it includes.

use cofferd_worker::protocol::reading::OutlineItem;

use crate::documents::{Document, Text};
use crate::lsp::client::Client;
use crate::lsp::kinds::symbol_kind;
use crate::lsp::rpc::Params;
use crate::lsp::types::{
    BaseSymbolInformation, DocumentLink, DocumentLinkOptions, DocumentSymbol, Location, SymbolInformation,
    SymbolTag,
};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/documentSymbol" => Some(symbols),
        "textDocument/documentLink" => Some(links),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.document_symbol_provider = Some(true.into());
        let links = DocumentLinkOptions { resolve_provider: Some(false), ..Default::default() };
        server.lsp.document_link_provider = Some(links);
    },
    ..Feature::EMPTY
};

fn symbols(session: &mut Session, params: Params) -> Outcome {
    let id = session.document(params)?;
    Step::analysis(id, move |session| {
        let (document, client) = (session.documents().get(id)?, session.client());
        if client.supports.symbol_trees {
            reply(&tree(&document.analysis().outline, &document.text, client))
        } else {
            reply(&flat(document, client))
        }
    })
}

fn links(session: &mut Session, params: Params) -> Outcome {
    let id = session.document(params)?;
    Step::analysis(id, move |session| {
        let document = session.documents().get(id)?;
        let links = document.analysis().includes.iter().filter_map(|include| {
            let target = Some(session.uri(include.target.as_ref()?).into());
            Some(DocumentLink { range: document.text.range(include.span), target, ..Default::default() })
        });
        reply(&links.collect::<Vec<_>>())
    })
}

#[expect(deprecated, reason = "the field must be named")]
fn tree(mut items: &[OutlineItem], text: &Text, client: &Client) -> Vec<DocumentSymbol> {
    let mut symbols = Vec::new();
    while let Some(item) = items.split_off_first() {
        let inside = items.iter().take_while(|later| later.depth > item.depth).count();
        let children = tree(items.split_off(..inside).unwrap_or_default(), text, client);
        symbols.push(DocumentSymbol {
            name: item.name.clone(),
            detail: (!item.detail.is_empty()).then(|| item.detail.clone()),
            kind: symbol_kind(client, item.kind),
            tags: item.is_deprecated.then(|| vec![SymbolTag::Deprecated]),
            deprecated: None,
            // VS Code rejects the whole reply if one name is outside its symbol's range.
            range: text.range(item.span.join(item.name_span)),
            selection_range: text.range(item.name_span),
            children: (!children.is_empty()).then_some(children),
        });
    }
    symbols
}

fn flat(document: &Document, client: &Client) -> Vec<SymbolInformation> {
    let mut scopes: Vec<&str> = Vec::new();
    let symbols = document.analysis().outline.iter().map(|item| {
        scopes.truncate(item.depth as usize);
        let container = scopes.join("::");
        scopes.push(&item.name);
        let location = Location::new(document.uri.clone().into(), document.text.range(item.span));
        let symbol = BaseSymbolInformation::new(
            item.name.clone(),
            symbol_kind(client, item.kind),
            None,
            Some(container),
        );
        SymbolInformation::new(None, location, symbol)
    });
    symbols.collect()
}
