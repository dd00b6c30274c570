//! Offers refactorings as commands, and carries them out.

mod affected;
mod apply;
mod conditions;
mod edits;
mod qualifier;

use cofferd_worker::protocol::changes::{Tweak, TweakOffer, TweaksQuery};
use cofferd_worker::protocol::input::Overlay;
use serde::{Deserialize, Serialize};

pub use self::apply::apply;
pub use self::conditions::Declared;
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

/// Offers are asked for on every move of the caret, so they are given the text of a header's source only.
pub fn setting(session: &Session, document: &Document) -> TweaksQuery {
    let is_header =
        document.contexts.current().is_none_or(|it| it.command.is_header || it.includer.is_some());
    let has_same_stem = |other: &&Document| {
        is_header && other.id != document.id && other.path.file_stem() == document.path.file_stem()
    };
    TweaksQuery {
        qualified_namespaces: document.config.style.fully_qualified_namespaces.clone(),
        same_stem: session.documents().iter().filter(has_same_stem).map(|other| other.path.clone()).collect(),
        defined_elsewhere: Vec::new(),
        buffers: buffers(session.documents().iter().filter(has_same_stem)),
    }
}

fn buffers<'a>(documents: impl Iterator<Item = &'a Document>) -> Vec<Overlay> {
    documents
        .filter(|it| it.is_unsaved())
        .map(|it| Overlay { path: it.path.clone(), text: it.text.shared() })
        .collect()
}
