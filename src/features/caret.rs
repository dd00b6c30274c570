//! Finds the symbols at a caret, from a document's occurrences where it can, since those need no AST.

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Occurrence, Roles, SymbolId, TargetsQuery};
use cofferd_worker::text::Span;

use crate::documents::{Document, Need};
use crate::lsp::rpc::{Params, ResponseError};
use crate::session::{Outcome, Session, Step};

/// What the token at `offset` means: one symbol, or the candidates for a dependent name.
pub fn occurrences_at(document: &Document, offset: u32) -> Vec<Occurrence> {
    const LONGEST_RUN: usize = 256;
    let all = &document.analysis().occurrences;
    let (before, _) = all.split_at(all.partition_point(|it| it.span.start <= offset));
    let near = before.get(before.len().saturating_sub(LONGEST_RUN)..).unwrap_or_default();
    let hidden = Roles::IMPLICIT | Roles::IN_MACRO | Roles::UNRESOLVED;
    let named = || near.iter().filter(|it| it.span.touches(offset) && !it.roles.intersects(hidden));
    let is_word = |it: &&Occurrence| {
        it.span.of(document.text.as_str()).ends_with(|it: char| it.is_alphanumeric() || it == '_')
    };
    let best = named()
        .find(is_word)
        .or_else(|| named().find(|it| it.span.contains(offset)))
        .or_else(|| named().next());
    let Some(best) = best else { return Vec::new() };
    let is_candidate =
        |it: &&Occurrence| it.span == best.span && (it.roles & best.roles).contains(Roles::DEPENDENT);
    named().filter(|it| *it == best || is_candidate(it)).copied().collect()
}

/// Waits until a document meets a need, and gives `then` the caret as edits have moved it since.
pub fn when(
    session: &mut Session,
    need: Need,
    (id, offset): (DocumentId, u32),
    then: impl FnOnce(&mut Session, u32) -> Outcome + 'static,
) -> Outcome {
    let asked = session.documents().get(id)?.revision();
    Step::document(id, need, move |session| {
        let at = session.documents().get(id)?.history.forward(asked, Span::at(offset));
        then(session, at.ok_or_else(ResponseError::content_modified)?.start)
    })
}

/// Gives `then` the symbols at a request's position, which may be none.
pub fn with_symbols(
    session: &mut Session,
    params: Params,
    then: impl FnOnce(&mut Session, DocumentId, Vec<SymbolId>) -> Outcome + 'static,
) -> Outcome {
    let (id, offset) = session.caret(params)?;
    when(session, Need::Analysis, (id, offset), move |session, offset| {
        let found = occurrences_at(session.documents().get(id)?, offset);
        if !found.is_empty() {
            return then(session, id, found.iter().map(|it| it.symbol).collect());
        }
        // Keywords such as `auto` and `override` lead to symbols too.
        Step::query(id, Span::at(offset), TargetsQuery::Meaning, move |session, _, targets| {
            then(session, id, targets.iter().map(|target| target.symbol.id).collect())
        })
    })
}
