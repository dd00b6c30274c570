//! Has a fix that adds or removes an `#include` checked once the user has chosen it.

use cofferd_worker::protocol::checker::{ChangeKind, FileChange};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Fix, Source};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::syntax::directives::{Directive, DirectiveKind};
use cofferd_worker::syntax::file_kinds::is_implementation;
use cofferd_worker::text::Edit;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::documents::Document;
use crate::features::checker::consent::{FileProposal, Proposal};
use crate::features::checker::{self, Affected, Check, Revisions};
use crate::features::commands;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{self, CodeAction, WorkspaceEdit};
use crate::session::{Outcome, Session, reply};

/// A fix as it goes to the client and comes back.
#[derive(Serialize, Deserialize)]
struct Deferred {
    file: String,
    /// The digest of the text that it was made for.
    text: String,
    edits: Vec<Edit>,
}

fn digest(document: &Document) -> String {
    Digest::of_content(document.text.as_str().as_bytes()).to_string()
}

/// Whether other files may have relied on what it removes.
fn takes_from_header(document: &Document, edits: &[Edit]) -> bool {
    !is_implementation(&document.path) && edits.iter().any(|edit| !edit.span.is_empty())
}

/// Takes the edit out of the action of an include fix, if the client has a way to ask for it later.
pub fn defer(
    session: &Session,
    document: &Document,
    (fix, diagnostic): (&Fix, &Diagnostic),
    action: CodeAction,
) -> CodeAction {
    let includes =
        |edit: &Edit| Directive::all(edit.text.as_bytes()).any(|it| it.kind == DirectiveKind::Include);
    if diagnostic.source != Source::Includes && !fix.edits.iter().any(includes) {
        return action;
    }
    let deferred =
        || Deferred { file: document.uri.clone(), text: digest(document), edits: fix.edits.clone() };
    if session.client().supports.late_action_edits {
        CodeAction { edit: None, data: Some(types::any(deferred())), ..action }
    } else if takes_from_header(document, &fix.edits) {
        let command = types::command(action.title.clone(), commands::APPLY_CHECKED_FIX, deferred());
        CodeAction { edit: None, command: Some(command), ..action }
    } else {
        action
    }
}

/// `codeAction/resolve`. An action that is whole already goes back as it came.
pub fn resolve(session: &mut Session, params: Params) -> Outcome {
    let mut action: Map<String, Value> = params.parse()?;
    let Some(data) = action.get("data").filter(|data| !data.is_null()).cloned() else {
        return reply(&action);
    };
    checked(session, data, move |edit| {
        action.insert("edit".into(), types::any(edit));
        reply(&action)
    })
}

pub fn apply(session: &mut Session, argument: Value) -> Outcome {
    checked(session, argument, |edit| commands::apply_edit(edit, "Fix applied."))
}

fn checked(
    session: &mut Session,
    deferred: Value,
    then: impl FnOnce(WorkspaceEdit) -> Outcome + 'static,
) -> Outcome {
    let Deferred { file, text, mut edits } =
        Deferred::deserialize(deferred).map_err(ResponseError::invalid_params)?;
    let document = session.documents().get(session.documents().find(&file)?)?;
    edits.sort_by_key(|edit| edit.span);
    let fits = |edit: &Edit| document.text.as_str().get(edit.span.range()).is_some();
    if text != digest(document) {
        return Err(ResponseError::content_modified());
    } else if !edits.iter().all(fits) || !edits.is_sorted_by(|a, b| a.span.end <= b.span.start) {
        return Err(ResponseError::invalid_params("the edits do not fit the text"));
    }
    let path = document.path.clone();
    let headers = Vec::from_iter(takes_from_header(document, &edits).then(|| path.clone()));
    let affected = Affected { files: vec![path.clone()], headers, ..Affected::default() };
    let certain = edits.iter().map(|edit| document.text.text_edit(edit)).collect();
    let files = vec![FileProposal { path: path.clone(), certain, doubtful: Vec::new() }];
    let check = Check {
        kind: ChangeKind::Fix,
        origin: document.id,
        changes: vec![FileChange { path, edits }],
        affected,
    };
    let revisions = Revisions::of(session);
    checker::check(session, check, |session, checked| {
        let proposal =
            Proposal { refusal: checker::REFUSAL, files, caveats: checked.caveats(checker::REFUSAL)? };
        proposal.submit(session, move |session, edit| {
            revisions.ensure_current(session)?;
            then(edit)
        })
    })
}
