//! Obtains the edits of a refactoring, in all the files that it changes.

use cofferd_worker::protocol::changes::{FileEdits, Tweak, TweakEdits, TweakQuery, TweaksQuery};
use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::text::Span;

use super::conditions::Declared;
use super::qualifier::add_qualifier;
use super::{buffers, setting};
use crate::documents::Document;
use crate::lsp::rpc::ResponseError;
use crate::session::{Outcome, Session, Step};

/// `then` is given the edits, neither checked nor formatted. If there are none, the request fails with the reason.
pub fn with_edits(
    session: &Session,
    document: &Document,
    at: Span,
    tweak: Tweak,
    then: impl FnOnce(&mut Session, Vec<FileEdits>) -> Outcome + 'static,
) -> Outcome {
    let id = document.id;
    let buffers = buffers(session.documents().iter().filter(|other| other.id != id));
    let setting = TweaksQuery { buffers, ..setting(session, document) };
    let ask = move |defined_elsewhere| {
        let query = TweakQuery { tweak, setting: TweaksQuery { defined_elsewhere, ..setting } };
        Step::query(id, at, query, move |session, _, answer| complete(session, id, answer, then))
    };
    if tweak != Tweak::CreateDefinitions {
        return ask(Vec::new());
    }
    let declared = Declared::within(session, document, &[Span::from(0..document.text.as_str().len())]);
    Step::read_index(move |index| declared.defined(index), |_, defined| ask(defined))
}

/// Adds what the worker has left to the index.
fn complete(
    session: &mut Session,
    id: DocumentId,
    TweakEdits { files, refusal, condition, qualifier }: TweakEdits,
    then: impl FnOnce(&mut Session, Vec<FileEdits>) -> Outcome + 'static,
) -> Outcome {
    if let Some(reason) = refusal {
        return Err(ResponseError::failed(reason));
    }
    if let Some(qualifier) = qualifier {
        return add_qualifier(session, id, qualifier, files, then);
    }
    let Some(condition) = condition else { return then(session, files) };
    let declared = Declared::named_by(session, session.documents().get(id)?, [&condition]);
    Step::read_index(
        move |index| declared.objection(index, &condition),
        |session, objection| match objection {
            Some(reason) => Err(ResponseError::failed(reason)),
            None => then(session, files),
        },
    )
}
