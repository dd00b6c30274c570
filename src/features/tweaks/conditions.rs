//! What only the index can tell of a refactoring: where else a function is declared or defined.

use std::path::PathBuf;

use cofferd_worker::protocol::changes::{IndexCondition, TweakOffer};
use cofferd_worker::protocol::names::{Roles, SymbolId};
use cofferd_worker::reduce::starting_in;
use cofferd_worker::text::Span;
use rustc_hash::FxHashSet;

use crate::documents::Document;
use crate::index::Reader;
use crate::session::Session;

/// What a helper thread needs to ask the index about the names that a document declares.
pub struct Declared {
    symbols: Vec<(Span, SymbolId)>,
    /// The index has these files as they are on disk, so their definitions do not count.
    unsaved: Vec<PathBuf>,
}

impl Declared {
    /// Those that start in one of `spans`.
    pub fn within(session: &Session, document: &Document, spans: &[Span]) -> Self {
        let occurrences =
            spans.iter().flat_map(|&span| starting_in(&document.analysis().occurrences, span, |it| it.span));
        let declaring = occurrences.filter(|it| it.roles.contains(Roles::DECLARATION));
        let unsaved = session.documents().iter().filter(|it| it.is_unsaved()).map(|it| it.path.clone());
        Self { symbols: declaring.map(|it| (it.span, it.symbol)).collect(), unsaved: unsaved.collect() }
    }

    /// Those that some conditions are about.
    pub fn named_by<'a>(
        session: &Session,
        document: &Document,
        conditions: impl IntoIterator<Item = &'a IndexCondition>,
    ) -> Self {
        let names = conditions.into_iter().flat_map(|condition| match condition {
            IndexCondition::AnyUndefined(names) => names.clone(),
            IndexCondition::DeclaredOnce(name) => vec![*name],
        });
        Self::within(session, document, &names.collect::<Vec<_>>())
    }

    pub fn is_empty(&self) -> bool {
        self.symbols.is_empty()
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.symbols.iter().map(|&(_, symbol)| symbol)
    }

    /// The names of those that a saved file defines.
    pub fn defined(&self, index: &Reader) -> Vec<Span> {
        self.symbols
            .iter()
            .filter(|(_, symbol)| self.is_defined(index, *symbol))
            .map(|&(name, _)| name)
            .collect()
    }

    fn is_defined(&self, index: &Reader, symbol: SymbolId) -> bool {
        let mut sites = index.symbol(symbol).into_iter().flat_map(|entry| entry.declarations);
        sites.any(|site| site.roles.contains(Roles::DEFINITION) && !self.unsaved.contains(&site.range.path))
    }

    fn at(&self, name: Span) -> Option<SymbolId> {
        self.symbols.iter().find(|(span, _)| name.contains(span.start)).map(|&(_, symbol)| symbol)
    }

    /// Why a condition does not hold. This reads the disk.
    pub fn objection(&self, index: &Reader, condition: &IndexCondition) -> Option<String> {
        match condition {
            IndexCondition::AnyUndefined(names) => {
                let is_defined = |&name: &Span| self.at(name).is_some_and(|it| self.is_defined(index, it));
                names.iter().all(is_defined).then(|| "Another file has the definition.".to_owned())
            }
            IndexCondition::DeclaredOnce(name) => {
                let sites = index.symbol(self.at(*name)?)?.declarations;
                let files: FxHashSet<_> = sites.iter().map(|site| &site.range.path).collect();
                (files.len() > 2).then(|| {
                    "Another file declares the function for itself, and needs its symbol.".to_owned()
                })
            }
        }
    }

    /// Marks the offers whose conditions do not hold. One to define what is defined already is dropped.
    pub fn apply_to(&self, index: &Reader, offers: &mut Vec<TweakOffer>) {
        offers.retain_mut(|offer| {
            let Some(objection) = offer.condition.as_ref().and_then(|it| self.objection(index, it)) else {
                return true;
            };
            offer.refusal = Some(objection);
            matches!(offer.condition, Some(IndexCondition::DeclaredOnce(_)))
        });
    }
}
