//! The names of a segment's symbols. This is the part of the index that stays in memory, to be searched.

use std::cmp::{Ordering, Reverse};

use cofferd_worker::protocol::index::{Declared, Key, Row, Table};
use cofferd_worker::protocol::names::{Symbol, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::protocol::wire;
use cofferd_worker::text::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::name_filter::{NameFilter, Probe};

/// A symbol, as much of it as a search looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name<'a> {
    pub id: SymbolId,
    pub kind: SymbolKind,
    pub flags: SymbolFlags,
    pub name: &'a str,
    pub scope: &'a str,
}

/// Which symbols a search goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    All,
    /// Those that an `#include` brings into a namespace: no members, and nothing internal.
    Includable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredName {
    id: SymbolId,
    kind: SymbolKind,
    flags: SymbolFlags,
    is_includable: bool,
    name: Span,
    scope: Span,
    /// How many of the segment's files use it.
    uses: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SymbolTable {
    /// All names and scopes, each once.
    text: String,
    /// The most used first, so that a search may stop early.
    entries: Vec<StoredName>,
    /// One for each entry.
    filter: NameFilter,
    /// The entries in the [`alphabetical`] order of their names.
    by_name: Vec<u32>,
    /// How many files use each symbol, whether or not the segment declares it.
    uses: Vec<(Key, u32)>,
    #[serde(skip)]
    interned: FxHashMap<String, Span>,
}

impl SymbolTable {
    /// Rows must come in the order of their keys.
    pub fn note(&mut self, row: Row, is_in_header: bool) {
        let is_own =
            |entry: &&mut StoredName| Key::new(Table::Uses, entry.id.0) == row.key.in_table(Table::Uses);
        let own = self.entries.last_mut().filter(is_own);
        let is_includable = |flags: SymbolFlags| {
            is_in_header && !flags.intersects(SymbolFlags::MEMBER | SymbolFlags::INTERNAL)
        };
        if row.key.is_in(Table::Uses) {
            own.into_iter().for_each(|entry| entry.uses += 1);
            match self.uses.last_mut() {
                Some((key, uses)) if *key == row.key => *uses += 1,
                _ => self.uses.push((row.key, 1)),
            }
        } else if row.key.is_in(Table::Declarations) {
            if let Some(entry) = own {
                entry.is_includable |= is_includable(entry.flags);
            } else if let Ok(Declared { symbol, .. }) = wire::decode(row.value) {
                let Symbol { id, kind, flags, name, scope, .. } = symbol;
                let (name, scope, is_includable) =
                    (self.intern(name), self.intern(scope), is_includable(flags));
                self.entries.push(StoredName { id, kind, flags, is_includable, name, scope, uses: 0 });
            }
        }
    }

    fn intern(&mut self, word: String) -> Span {
        *self.interned.entry(word).or_insert_with_key(|word| {
            self.text += word;
            Span::from(self.text.len() - word.len()..self.text.len())
        })
    }

    pub fn finish(&mut self) {
        self.interned = FxHashMap::default();
        self.entries.sort_by_key(|entry| (Reverse(entry.uses), entry.flags.contains(SymbolFlags::SYSTEM)));
        self.entries.shrink_to_fit();
        self.text.shrink_to_fit();
        let text = &self.text;
        let symbols = self.entries.iter().map(|it| (it.name.of(text), it.scope.of(text), it.is_includable));
        self.filter = NameFilter::of(symbols);
        let mut names: Vec<_> = self.entries.iter().map(|entry| entry.name.of(text)).zip(0..).collect();
        names.sort_by(|(a, _), (b, _)| alphabetical(a, b));
        self.by_name = names.iter().map(|&(_, index)| index).collect();
    }

    /// The symbols that pass the probe, the most used first. Each comes with its uses in this segment.
    pub fn by_use(&self, probe: &Probe) -> impl Iterator<Item = (Name<'_>, u32)> {
        self.filter.passing(probe).filter_map(|index| self.name(index))
    }

    /// Those that pass it, among the first `most` whose names start with `typed` or come after it.
    pub fn by_name(&self, typed: &str, most: usize, probe: &Probe) -> impl Iterator<Item = (Name<'_>, u32)> {
        let indices = self.starting_at(typed).take(most).filter(|&index| self.filter.passes(index, probe));
        indices.filter_map(|index| self.name(index))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (Name<'_>, u32)> {
        let following = self.starting_at(name).filter_map(|index| self.name(index));
        let alike = following.take_while(|(found, _)| found.name.eq_ignore_ascii_case(name));
        alike.filter(move |(found, _)| found.name == name)
    }

    fn starting_at(&self, name: &str) -> impl Iterator<Item = usize> {
        let is_before = |entry: &StoredName| alphabetical(entry.name.of(&self.text), name).is_lt();
        let first = self.by_name.partition_point(|&it| self.entries.get(it as usize).is_some_and(is_before));
        self.by_name.iter().skip(first).map(|&index| index as usize)
    }

    /// How many of the segment's files use a symbol.
    pub fn uses(&self, symbol: SymbolId) -> u32 {
        let found = self.uses.binary_search_by_key(&Key::new(Table::Uses, symbol.0), |&(key, _)| key);
        found.ok().and_then(|index| self.uses.get(index)).map_or(0, |&(_, uses)| uses)
    }

    fn name(&self, index: usize) -> Option<(Name<'_>, u32)> {
        let entry = self.entries.get(index)?;
        let (name, scope) = (entry.name.of(&self.text), entry.scope.of(&self.text));
        Some((Name { id: entry.id, kind: entry.kind, flags: entry.flags, name, scope }, entry.uses))
    }
}

/// Without regard to case.
fn alphabetical(a: &str, b: &str) -> Ordering {
    a.bytes().map(|it| it.to_ascii_lowercase()).cmp(b.bytes().map(|it| it.to_ascii_lowercase()))
}
