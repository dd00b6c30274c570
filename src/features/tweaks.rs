//! Offers refactorings as commands, and carries them out.

use cofferd_worker::protocol::changes::{FileEdits, FormatScope, Tweak, TweakOffer, TweakQuery, TweaksQuery};
use cofferd_worker::protocol::input::{DocumentId, Overlay};
use cofferd_worker::protocol::names::Roles;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::documents::{Document, Revision, Text};
use crate::features::{actions, commands, formatting};
use crate::lsp::rpc::ResponseError;
use crate::lsp::types::{self, Command, InputRange, Range, TextEdit, Uri};
use crate::session::{Outcome, Session, Step};

#[derive(Serialize, Deserialize)]
struct Argument<R> {
    file: String,
    selection: R,
    #[serde(rename = "tweakID")]
    tweak: Tweak,
}

pub fn kind(tweak: Tweak) -> &'static str {
    match tweak {
        Tweak::PopulateSwitch | Tweak::OverridePureVirtuals => actions::QUICK_FIX,
        _ => actions::REFACTOR,
    }
}

pub fn command(document: &Document, selection: Range, offer: &TweakOffer) -> Command {
    let argument = Argument { file: document.uri.clone(), selection, tweak: offer.tweak };
    types::command(offer.title.clone(), commands::APPLY_TWEAK, argument)
}

/// Whether the offer is to define a function that another file defines already.
pub fn is_void(session: &Session, document: &Document, offer: &TweakOffer) -> bool {
    let Some(name) = offer.unless_defined else { return false };
    let occurrences = &document.analysis().occurrences;
    let from = occurrences.iter().skip(occurrences.partition_point(|it| it.span.start < name.start));
    let declared =
        from.take_while(|it| it.span.start < name.end).find(|it| it.roles.contains(Roles::DECLARATION));
    let entry = declared.and_then(|declared| session.index_reader().symbol(declared.symbol));
    let mut sites = entry.into_iter().flat_map(|entry| entry.declarations);
    // The index has an unsaved file as it is on disk.
    sites.any(|site| {
        site.roles.contains(Roles::DEFINITION)
            && !session.documents.at_path(&site.range.path).is_some_and(Document::is_unsaved)
    })
}

/// Offers are asked for on every move of the caret, so they are given the text of a header's source only.
pub fn setting(session: &Session, document: &Document) -> TweaksQuery {
    let is_header =
        document.contexts.current().is_none_or(|it| it.command.is_header || it.includer.is_some());
    let is_namesake = |other: &&Document| {
        is_header && other.id != document.id && other.path.file_stem() == document.path.file_stem()
    };
    TweaksQuery {
        qualified_namespaces: document.config.style.fully_qualified_namespaces.clone(),
        namesakes: session.documents.iter().filter(is_namesake).map(|other| other.path.clone()).collect(),
        buffers: buffers(session.documents.iter().filter(is_namesake)),
    }
}

fn buffers<'a>(documents: impl Iterator<Item = &'a Document>) -> Vec<Overlay> {
    documents
        .filter(|it| it.is_unsaved())
        .map(|it| Overlay { path: it.path.clone(), text: it.text.shared() })
        .collect()
}

pub fn apply(session: &mut Session, argument: Value) -> Outcome {
    let Argument { file, selection, tweak } =
        Argument::<InputRange>::deserialize(argument).map_err(ResponseError::invalid_params)?;
    let document = session.documents.get(session.documents.find(&file)?)?;
    let buffers = buffers(session.documents.iter().filter(|other| other.id != document.id));
    let query = TweakQuery { tweak, setting: TweaksQuery { buffers, ..setting(session, document) } };
    let revisions = session.documents.iter().map(|it| (it.id, it.revision())).collect();
    Step::query(document.id, document.text.span(selection), query, |session, _, answer| {
        if answer.files.is_empty() {
            return Err(ResponseError::failed("This refactoring cannot be done safely here."));
        }
        Application { unformatted: answer.files, changes: Vec::new(), revisions }.advance(session)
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
                session.documents.get(id).is_ok_and(|it| {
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
            let edits = formatting::text_edits(&Text::new(text, session.client.encoding), edits);
            self.changes.push((session.uri(&path).into(), edits));
            self.advance(session)
        })
    }
}
