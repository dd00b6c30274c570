//! The places in a document that name what the caret is on.

use cofferd_worker::protocol::names::{JumpsQuery, Occurrence, Roles};
use cofferd_worker::syntax::lexer::word_at;
use cofferd_worker::text::Span;

use crate::features::caret::occurrences_at;
use crate::lsp::rpc::Params;
use crate::lsp::types::{DocumentHighlight, DocumentHighlightKind};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/documentHighlight" => Some(serve),
        _ => None,
    },
    advertise: |_, server| server.lsp.document_highlight_provider = Some(true.into()),
    ..Feature::EMPTY
};

const JUMP_KEYWORDS: [&str; 10] =
    ["for", "while", "do", "switch", "case", "default", "break", "continue", "return", "throw"];

fn serve(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    let document = session.documents().get(id)?;
    let (text, asked) = (document.text.as_str(), document.revision());
    if JUMP_KEYWORDS.contains(&word_at(text.as_bytes(), offset).of(text)) {
        return Step::query(id, Span::at(offset), JumpsQuery, move |session, _, keywords| {
            let text = &session.documents().get(id)?.text;
            reply(
                &keywords
                    .into_iter()
                    .map(|it| DocumentHighlight::new(text.range(it), Some(DocumentHighlightKind::Text)))
                    .collect::<Vec<_>>(),
            )
        });
    }
    Step::analysis(id, move |session| {
        let document = session.documents().get(id)?;
        let at = document.history.forward(asked, Span::at(offset));
        let meant = at.map(|at| occurrences_at(document, at.start)).unwrap_or_default();
        let all = document.analysis().occurrences.iter();
        // For an unresolved dependent name, highlight the other unresolved names with the same spelling.
        let is_open = |it: &&Occurrence| it.roles.contains(Roles::UNRESOLVED | Roles::DEPENDENT);
        let open = all
            .clone()
            .filter(is_open)
            .find(|it| meant.is_empty() && at.is_some_and(|at| it.span.touches(at.start)));
        let same = all.filter(|it| match open {
            Some(open) => is_open(it) && it.symbol == open.symbol,
            None => {
                meant.iter().any(|meant| meant.symbol == it.symbol)
                    && !it.roles.intersects(Roles::UNRESOLVED | Roles::SPECIALISED)
            }
        });
        let kind = |roles: Roles| match (roles.contains(Roles::WRITE), roles.contains(Roles::READ)) {
            (true, _) => DocumentHighlightKind::Write,
            (_, true) => DocumentHighlightKind::Read,
            _ => DocumentHighlightKind::Text,
        };
        let mut highlights: Vec<_> = same
            .map(|it| DocumentHighlight::new(document.text.range(it.span), Some(kind(it.roles))))
            .collect();
        highlights.dedup_by_key(|highlight| highlight.range);
        reply(&highlights)
    })
}
