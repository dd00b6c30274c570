//! Offers refactorings as commands, and carries them out.

mod apply;
mod edits;

use cofferd_worker::protocol::changes::{Tweak, TweakOffer, TweaksQuery};
use cofferd_worker::protocol::input::Overlay;
use cofferd_worker::protocol::names::Roles;
use serde::{Deserialize, Serialize};

pub use self::apply::apply;
use crate::documents::Document;
use crate::features::{actions, commands};
use crate::lsp::types::{self, Command, Range};
use crate::session::Session;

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
