//! Carries out the refactoring that the user has chosen.

use cofferd_worker::protocol::changes::{FileEdits, FormatScope};
use cofferd_worker::protocol::input::DocumentId;
use serde::Deserialize;
use serde_json::Value;

use super::Argument;
use super::edits::with_edits;
use crate::documents::{Revision, Text};
use crate::features::{commands, formatting};
use crate::lsp::rpc::ResponseError;
use crate::lsp::types::{self, InputRange, TextEdit, Uri};
use crate::session::{Outcome, Session, Step};

pub fn apply(session: &mut Session, argument: Value) -> Outcome {
    let Argument { file, selection, tweak } =
        Argument::<InputRange>::deserialize(argument).map_err(ResponseError::invalid_params)?;
    let document = session.documents().get(session.documents().find(&file)?)?;
    let revisions = session.documents().iter().map(|it| (it.id, it.revision())).collect();
    with_edits(session, document, document.text.span(selection), tweak, |session, unformatted| {
        Application { unformatted, changes: Vec::new(), revisions }.advance(session)
    })
}

/// A refactoring whose files are being formatted, one after the other.
struct Application {
    unformatted: Vec<FileEdits>,
    /// The edits of the others, by URI.
    changes: Vec<(Uri, Vec<TextEdit>)>,
    /// Those of the open files when the user asked.
    revisions: Vec<(DocumentId, Revision)>,
}

impl Application {
    fn advance(mut self, session: &mut Session) -> Outcome {
        let Some(FileEdits { path, text, edits }) = self.unformatted.pop() else {
            let is_stale = |&(id, revision): &(DocumentId, Revision)| {
                session.documents().get(id).is_ok_and(|it| {
                    it.revision() != revision && self.changes.iter().any(|(uri, _)| uri.0 == it.uri)
                })
            };
            if self.revisions.iter().any(is_stale) {
                return Err(ResponseError::content_modified());
            }
            return commands::apply_edit(types::workspace_edit(self.changes), "Tweak applied.");
        };
        let task = formatting::task(
            session,
            &session.spelling(&path),
            text.clone(),
            FormatScope::Edits(edits.clone()),
        );
        Step::job(task, move |session, result| {
            let edits = formatting::edits_or_say_why(session, result).unwrap_or(edits);
            let edits = formatting::text_edits(&Text::new(text, session.client().encoding), edits);
            self.changes.push((session.uri(&path).into(), edits));
            self.advance(session)
        })
    }
}
