//! Requests about the syntax tree: selection ranges, and clangd's `textDocument/ast`.

use cofferd_worker::protocol::reading::{AstNode, AstQuery, SelectionQuery};
use cofferd_worker::text::Span;
use serde::{Deserialize, Serialize};

use crate::documents::Text;
use crate::features::hints::RangeParams;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{DocumentIdentifier, InputPosition, Range, SelectionRange};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/selectionRange" => Some(selection_ranges),
        "textDocument/ast" => Some(ast),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.selection_range_provider = Some(true.into());
        server.clangd.ast_provider = true;
    },
    ..Feature::EMPTY
};

/// How many carets one request may have.
const CARET_LIMIT: usize = 1000;
/// How many ranges one caret gets. Each nests the reply one level deeper, which JSON parsers limit.
const RANGE_LIMIT: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SelectionParams {
    text_document: DocumentIdentifier,
    positions: Vec<InputPosition>,
}

fn selection_ranges(session: &mut Session, params: Params) -> Outcome {
    let SelectionParams { text_document, positions } = params.parse()?;
    if positions.len() > CARET_LIMIT {
        return Err(ResponseError::invalid_params(format!("over the limit of {CARET_LIMIT} positions")));
    }
    let id = session.documents().find(&text_document.uri)?;
    let text = &session.documents().get(id)?.text;
    let carets: Vec<_> = positions.into_iter().map(|position| text.offset(position)).collect();
    let revision = session.documents().get(id)?.revision();
    Step::query(id, Span::at(0), SelectionQuery { carets: carets.clone() }, move |session, _, spans| {
        let document = session.documents().get(id)?;
        if document.revision() != revision {
            return Err(ResponseError::content_modified());
        }
        // Each caret's list ends with an empty span at that caret.
        let chains = spans.split_inclusive(|span| span.is_empty());
        reply(&chains.map(|chain| nest(chain, &document.text)).collect::<Vec<_>>())
    })
}

/// `chain` goes from the outermost span to the caret, which is a range only if there is no other.
fn nest(chain: &[Span], text: &Text) -> Option<Box<SelectionRange>> {
    let spans = chain.iter().filter(|span| chain.len() == 1 || !span.is_empty());
    spans
        .skip(chain.len().saturating_sub(RANGE_LIMIT))
        .fold(None, |parent, &span| Some(Box::new(SelectionRange { range: text.range(span), parent })))
}

fn ast(session: &mut Session, params: Params) -> Outcome {
    let RangeParams { text_document, range } = params.parse()?;
    let id = session.documents().find(&text_document.uri)?;
    let text = &session.documents().get(id)?.text;
    let at = range.map(|range| text.span(range));
    Step::query(
        id,
        at.unwrap_or_default(),
        AstQuery { is_whole_file: at.is_none() },
        move |session, _, root| {
            let text = session.documents().get(id)?.text.clone();
            let encode = move || serde_json::value::to_raw_value(&root.map(|root| node(root, &text)));
            Step::errand(encode, |_, encoded| Step::raw(encoded.map_err(ResponseError::internal)?))
        },
    )
}

#[derive(Serialize)]
struct Node {
    #[serde(skip_serializing_if = "String::is_empty")]
    role: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    arcana: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Range>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Node>,
}

fn node(AstNode { span, role, kind, detail, arcana, children }: AstNode, text: &Text) -> Node {
    let children = children.into_iter().map(|child| node(child, text)).collect();
    Node { role, kind, detail, arcana, range: span.map(|span| text.range(span)), children }
}
