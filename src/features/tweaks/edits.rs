//! Obtains the edits of a refactoring, in all the files that it changes.

use cofferd_worker::protocol::changes::{FileEdits, Tweak, TweakQuery, TweaksQuery};
use cofferd_worker::text::Span;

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
    let buffers = buffers(session.documents().iter().filter(|other| other.id != document.id));
    let query = TweakQuery { tweak, setting: TweaksQuery { buffers, ..setting(session, document) } };
    Step::query(document.id, at, query, |session, _, answer| {
        if answer.files.is_empty() {
            return Err(ResponseError::failed("This refactoring cannot be done safely here."));
        }
        then(session, answer.files)
    })
}
