//! Carries out the refactoring that the user has chosen: it is checked, formatted and sent.

use cofferd_worker::protocol::changes::{FileEdits, FormatScope};
use cofferd_worker::protocol::checker::{ChangeKind, FileChange};
use serde::Deserialize;
use serde_json::Value;

use super::edits::with_edits;
use super::{Argument, affected};
use crate::documents::Text;
use crate::features::checker::consent::{FileProposal, Proposal};
use crate::features::checker::{self, Check, REFUSAL, Revisions};
use crate::features::{commands, formatting};
use crate::lsp::rpc::ResponseError;
use crate::lsp::types::InputRange;
use crate::session::{Outcome, Session, Step};

pub fn apply(session: &mut Session, argument: Value) -> Outcome {
    let Argument { file, selection, tweak } =
        Argument::<InputRange>::deserialize(argument).map_err(ResponseError::invalid_params)?;
    let document = session.documents().get(session.documents().find(&file)?)?;
    let (origin, at, revisions) = (document.id, document.text.span(selection), Revisions::of(session));
    with_edits(session, document, at, tweak, move |session, edits| {
        let subjects = affected::subjects(session.documents().get(origin)?, tweak, at);
        affected::find(session, (tweak, subjects), edits, move |session, unformatted, affected| {
            revisions.ensure_current(session)?;
            let change = |file: &FileEdits| FileChange { path: file.path.clone(), edits: file.edits.clone() };
            let changes = unformatted.iter().map(change).collect();
            let check = Check { kind: ChangeKind::Refactoring, origin, changes, affected };
            checker::check(session, check, |session, checked| {
                let proposal =
                    Proposal { refusal: REFUSAL, files: Vec::new(), caveats: checked.caveats(REFUSAL)? };
                Application { unformatted, proposal, revisions }.advance(session)
            })
        })
    })
}

/// A refactoring whose files are being formatted, one after the other.
struct Application {
    unformatted: Vec<FileEdits>,
    /// It has the edits of the others.
    proposal: Proposal,
    revisions: Revisions,
}

impl Application {
    fn advance(mut self, session: &mut Session) -> Outcome {
        let Some(FileEdits { path, text, edits }) = self.unformatted.pop() else {
            return self.proposal.submit(session, move |session, edit| {
                self.revisions.ensure_current(session)?;
                commands::apply_edit(edit, "Tweak applied.")
            });
        };
        let scope = FormatScope::Edits(edits.clone());
        let task = formatting::task(session, &session.spelling(&path), text.clone(), scope);
        Step::job(task, move |session, result| {
            let edits = formatting::edits_or_say_why(session, result).unwrap_or(edits);
            let certain = formatting::text_edits(&Text::new(text, session.client().encoding), edits);
            self.proposal.files.push(FileProposal { path, certain, doubtful: Vec::new() });
            self.advance(session)
        })
    }
}
