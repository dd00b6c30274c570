//! The places in a document that name what the caret is on.

use cofferd_worker::protocol::names::Roles;
use serde::Serialize;

use super::caret::occurrences_at;
use crate::lsp::rpc::Params;
use crate::lsp::types::Range;
use crate::session::{Outcome, Session, Step, reply};

#[derive(Serialize)]
struct Highlight {
    range: Range,
    kind: u8,
}

const TEXT: u8 = 1;
const READ: u8 = 2;
const WRITE: u8 = 3;

pub fn serve(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    let asked = session.documents.get(id)?.revision();
    Step::analysis(id, move |session| {
        let document = session.documents.get(id)?;
        let at = document.history.forward(asked, cofferd_worker::protocol::text::Span::at(offset));
        let meant = at.map(|at| occurrences_at(document, at.start)).unwrap_or_default();
        let same = document.analysis().occurrences.iter().filter(|it| {
            meant.iter().any(|meant| meant.symbol == it.symbol) && !it.roles.contains(Roles::UNRESOLVED)
        });
        let kind = |roles: Roles| match (roles.contains(Roles::WRITE), roles.contains(Roles::READ)) {
            (true, _) => WRITE,
            (_, true) => READ,
            _ => TEXT,
        };
        let mut highlights: Vec<_> =
            same.map(|it| Highlight { range: document.text.range(it.span), kind: kind(it.roles) }).collect();
        highlights.dedup_by_key(|highlight| highlight.range);
        reply(&highlights)
    })
}
