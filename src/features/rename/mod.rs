//! Renames a symbol across the project, or refuses with the reason. It never makes half of the edits.

mod clashes;
mod doubts;
mod plan;

use std::collections::HashMap;
use std::time::Duration;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{RenameFacts, RenameQuery, Renamed, Symbol};
use cofferd_worker::text::{self, FileRange, Span};
use serde::Deserialize;

use self::plan::Coverage;
use crate::documents::Need;
use crate::features::definition::place_of;
use crate::features::merged_index::consult;
use crate::index::Completeness;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{self, PrepareRenamePlaceholder, RenameOptions, TextEdit, Uri, WorkspaceEdit};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/prepareRename" => Some(prepare),
        "textDocument/rename" => Some(serve),
        _ => None,
    },
    advertise: |client, server| {
        let options = RenameOptions { prepare_provider: Some(true), ..Default::default() };
        server.lsp.rename_provider =
            Some(if client.supports.prepare_rename { options.into() } else { true.into() });
    },
    ..Feature::EMPTY
};

/// How long a rename waits for the index to be complete.
const PATIENCE: Duration = Duration::from_secs(60);

fn refusal(reason: impl std::fmt::Display) -> ResponseError {
    ResponseError::failed(format!("Cannot rename: {reason}"))
}

fn prepare(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    Step::query(id, Span::at(offset), RenameQuery { new_name: None }, move |session, _, facts| match facts {
        RenameFacts::Refused(reason) => Err(refusal(reason)),
        RenameFacts::Possible { name, .. } => {
            let text = &session.documents().get(id)?.text;
            reply(&PrepareRenamePlaceholder::new(text.range(name), name.of(text.as_str()).into()))
        }
    })
}

fn serve(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        new_name: String,
    }
    let (id, offset) = session.caret(params)?;
    rename(id, offset, params.parse::<Request>()?.new_name, |_, edit| reply(&edit))
}

/// Gives `then` the `WorkspaceEdit` that renames the symbol at `offset`.
pub fn rename(
    id: DocumentId,
    offset: u32,
    new_name: String,
    then: impl FnOnce(&mut Session, WorkspaceEdit) -> Outcome + 'static,
) -> Outcome {
    let query = RenameQuery { new_name: Some(new_name.clone()) };
    let new_text = new_name.clone();
    let finish = move |session: &mut Session, places: Vec<FileRange>| {
        let mut changes: HashMap<Uri, Vec<TextEdit>> = HashMap::new();
        for location in places.iter().map(|place| session.file_location(place)) {
            changes
                .entry(location.uri)
                .or_default()
                .push(TextEdit { range: location.range, new_text: new_text.clone() });
        }
        let (files, limit) = (changes.len(), session.options().rename_file_limit);
        if files > limit {
            return Err(refusal(format!(
                "it would change {files} files, more than --rename-file-limit={limit} allows"
            )));
        }
        then(session, types::workspace_edit(changes))
    };
    Step::query(id, Span::at(offset), query, move |session, _, facts| match facts {
        RenameFacts::Refused(reason) => Err(refusal(reason)),
        RenameFacts::Possible { renamed: Renamed::Local(spans), .. } => {
            let document = session.documents().get(id)?;
            let places =
                spans.into_iter().map(|span| place_of(document, text::Location::Here(span))).collect();
            finish(session, places)
        }
        RenameFacts::Possible { renamed: Renamed::Shared(symbol), .. } => {
            everywhere(session, id, symbol, new_name, finish)
        }
    })
}

fn everywhere(
    session: &mut Session,
    id: DocumentId,
    symbol: Symbol,
    new_name: String,
    finish: impl FnOnce(&mut Session, Vec<FileRange>) -> Outcome + 'static,
) -> Outcome {
    let revisions =
        |session: &Session| session.documents().iter().map(|it| (it.id, it.revision())).collect::<Vec<_>>();
    let asked = revisions(session);
    let is_private = plan::is_private_to(session.documents().get(id)?, &symbol);
    let plan = move |session: &mut Session, coverage: Coverage| {
        if let Some(broken) =
            session.documents().iter().find(|it| !is_private && it.is_unsaved() && !it.is_analysed())
        {
            return Err(refusal(format!(
                "{} has unsaved changes and could not be parsed",
                broken.path.display()
            )));
        }
        if let Some(unknown) =
            session.documents().iter().find(|it| (!is_private || it.id == id) && it.analysis().lacks_names)
        {
            return Err(refusal(format!("a bug in cofferd hides the names in {}", unknown.path.display())));
        }
        consult(
            move |index| plan::edits(index, &symbol, &new_name, coverage),
            move |session, places| match places {
                _ if revisions(session) != asked => Err(ResponseError::content_modified()),
                Ok(places) => finish(session, places),
                Err(reason) => Err(refusal(reason)),
            },
        )
    };
    let open = session.documents().iter().map(|it| it.id).filter(|&it| !is_private || it == id).collect();
    when_settled(
        session,
        open,
        Box::new(move |session| {
            if is_private {
                return plan(session, Coverage::OwnFile);
            }
            Step::index_complete(PATIENCE, |session, completeness| match completeness {
                Completeness::Off | Completeness::Complete { units: 0, .. } => {
                    plan(session, Coverage::OpenFiles)
                }
                Completeness::Complete { failed, excluded, .. } => {
                    plan(session, Coverage::Project { skipped: [failed, excluded].concat() })
                }
                Completeness::Building { left } => {
                    Err(refusal(format!("the project is still being indexed, with {left} files to go")))
                }
            })
        }),
    )
}

/// Waits for the exact results of each document that can have any.
fn when_settled(
    session: &mut Session,
    mut documents: Vec<DocumentId>,
    then: Box<dyn FnOnce(&mut Session) -> Outcome>,
) -> Outcome {
    documents.retain(|&id| session.documents().get(id).is_ok_and(|it| it.failure().is_none()));
    match documents.pop() {
        Some(id) => Step::document(id, Need::Settled, |session| when_settled(session, documents, then)),
        None => then(session),
    }
}
