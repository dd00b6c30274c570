//! Offers refactorings as commands, and carries them out.

mod affected;
mod apply;
mod edits;

use std::path::PathBuf;

use cofferd_worker::protocol::changes::{Tweak, TweakOffer, TweaksQuery};
use cofferd_worker::protocol::input::Overlay;
use cofferd_worker::protocol::names::{Roles, SymbolId};
use cofferd_worker::reduce::starting_in;
use cofferd_worker::text::Span;
use serde::{Deserialize, Serialize};

pub use self::apply::apply;
use crate::documents::Document;
use crate::features::{actions, commands};
use crate::index::Reader;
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

/// Offers, some of which may be to define a function that another file defines already. Only the index can tell.
pub struct UncheckedOffers {
    /// Each with the function that it would define.
    offers: Vec<(TweakOffer, Option<SymbolId>)>,
    /// The index has these files as they are on disk, so their definitions do not count.
    unsaved: Vec<PathBuf>,
}

impl UncheckedOffers {
    pub fn new(session: &Session, document: &Document, offers: Vec<TweakOffer>) -> Self {
        let with_function = |offer: TweakOffer| {
            let function = offer.unless_defined.and_then(|name| declared_at(document, name));
            (offer, function)
        };
        let unsaved = session.documents().iter().filter(|it| it.is_unsaved()).map(|it| it.path.clone());
        Self { offers: offers.into_iter().map(with_function).collect(), unsaved: unsaved.collect() }
    }

    pub fn needs_index(&self) -> bool {
        self.offers.iter().any(|(_, function)| function.is_some())
    }

    pub fn all(self) -> Vec<TweakOffer> {
        self.offers.into_iter().map(|(offer, _)| offer).collect()
    }

    /// Those that would not define a function a second time. This reads the disk.
    pub fn check(mut self, index: &Reader) -> Vec<TweakOffer> {
        let is_defined = |function| {
            let mut sites = index.symbol(function).into_iter().flat_map(|entry| entry.declarations);
            sites.any(|site| {
                site.roles.contains(Roles::DEFINITION) && !self.unsaved.contains(&site.range.path)
            })
        };
        self.offers.retain(|(_, function)| !function.is_some_and(is_defined));
        self.all()
    }
}

fn declared_at(document: &Document, name: Span) -> Option<SymbolId> {
    let occurrences = starting_in(&document.analysis().occurrences, name, |it| it.span);
    occurrences.iter().find(|it| it.roles.contains(Roles::DECLARATION)).map(|it| it.symbol)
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
        namesakes: session.documents().iter().filter(has_same_stem).map(|other| other.path.clone()).collect(),
        buffers: buffers(session.documents().iter().filter(has_same_stem)),
    }
}

fn buffers<'a>(documents: impl Iterator<Item = &'a Document>) -> Vec<Overlay> {
    documents
        .filter(|it| it.is_unsaved())
        .map(|it| Overlay { path: it.path.clone(), text: it.text.shared() })
        .collect()
}
