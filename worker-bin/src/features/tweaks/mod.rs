//! Refactorings.

use crate::features::ParsedFile;
use crate::protocol::changes::{TweakEdits, TweakOffer, TweakQuery, TweaksQuery};
use crate::protocol::text::Span;

pub fn offer(_file: &ParsedFile, _at: Span, _query: &TweaksQuery) -> Vec<TweakOffer> {
    Vec::new()
}

pub fn apply(_file: &ParsedFile, _at: Span, _query: &TweakQuery) -> TweakEdits {
    TweakEdits::default()
}
