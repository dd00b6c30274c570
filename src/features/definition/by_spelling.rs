//! Goes by spelling from a word that Clang gave no meaning: in a comment, a macro, skipped code or a template.

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Occurrence, Roles, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::syntax::lexer::word_at;
use cofferd_worker::text::{Location, Span};

use super::{place_of, reply_with};
use crate::features::merged_index::{MergedIndex, consult, foremost, sort_nearest_first};
use crate::session::{Outcome, Session};

/// More symbols of one name than this say nothing about which is meant.
const MOST_SYMBOLS: usize = 5;

pub fn go(session: &mut Session, id: DocumentId, offset: u32) -> Outcome {
    let document = session.documents().get(id)?;
    let (text, occurrences) = (document.text.as_str(), &document.analysis().occurrences);
    let word = word_at(text.as_bytes(), offset);
    let name = word.of(text).to_owned();
    let unresolved = occurrences.iter().find(|it| it.span == word && it.roles.contains(Roles::UNRESOLVED));
    if unresolved.is_none() && !reads_as_code(text, word) {
        return reply_with(session, Vec::new());
    }
    if let Some(local) = unresolved.filter(|it| it.symbol != SymbolId::unresolved(name.as_bytes())) {
        let declares = |it: &&Occurrence| it.symbol == local.symbol && it.roles.contains(Roles::DECLARATION);
        let place = occurrences.iter().find(declares).map(|it| place_of(document, Location::Here(it.span)));
        return reply_with(session, place.into_iter().collect());
    }
    let is_member = unresolved.is_some_and(|it| it.roles.contains(Roles::AFTER_DOT));
    let origin = document.path.clone();
    let search = move |index: &MergedIndex| {
        index.look_from(&origin);
        let mut entries = index.named(&name);
        entries.retain(|it| {
            it.symbol.kind != SymbolKind::Constructor
                && (!is_member || it.symbol.flags.contains(SymbolFlags::MEMBER))
        });
        let mut sites: Vec<_> = entries.iter().filter_map(|entry| foremost(entry, &origin)).collect();
        sort_nearest_first(&mut sites, &origin);
        if sites.len() > MOST_SYMBOLS {
            Vec::new()
        } else {
            sites.into_iter().map(|site| site.range).collect()
        }
    };
    consult(search, reply_with)
}

/// Whether a word in prose is meant as a name: it is quoted or called, or no English word is spelled so.
fn reads_as_code(text: &str, word: Span) -> bool {
    let name = word.of(text);
    let is_mixed = name.contains(char::is_lowercase) && name.chars().skip(1).any(char::is_uppercase);
    let after = Span::new(word.end, text.len() as u32).of(text);
    name.contains('_') || is_mixed || !name.is_empty() && (after.starts_with('`') || after.starts_with("()"))
}
