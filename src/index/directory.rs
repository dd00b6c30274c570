//! The names of a segment's symbols. This is the part of the index that stays in memory, to be searched.

use cofferd_worker::protocol::index::{Declared, Key, Row, Table};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::names::{Symbol, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::protocol::text::Span;
use cofferd_worker::protocol::wire;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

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
struct Entry {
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
pub struct Directory {
    /// All names and scopes, each once.
    text: String,
    /// The includable ones first, and otherwise by id.
    entries: Vec<Entry>,
    includable: usize,
    /// For each entry, the [`letters`] of its name.
    letters: Vec<u32>,
    /// The entries by the hash of their names.
    by_name: Vec<(u32, u32)>,
    /// How many files use each symbol that the segment does not declare.
    foreign_uses: Vec<(Key, u32)>,
    #[serde(skip)]
    interned: FxHashMap<String, Span>,
}

impl Directory {
    /// Rows must come in the order of their keys.
    pub fn note(&mut self, row: Row, is_in_header: bool) {
        let is_own = |entry: &&mut Entry| Key::new(Table::Uses, entry.id.0) == row.key.in_table(Table::Uses);
        let own = self.entries.last_mut().filter(is_own);
        let is_includable = |flags: SymbolFlags| {
            is_in_header && !flags.intersects(SymbolFlags::MEMBER | SymbolFlags::INTERNAL)
        };
        if row.key.is_in(Table::Uses) {
            match (own, self.foreign_uses.last_mut()) {
                (Some(entry), _) => entry.uses += 1,
                (None, Some((key, uses))) if *key == row.key => *uses += 1,
                (None, _) => self.foreign_uses.push((row.key, 1)),
            }
        } else if row.key.is_in(Table::Declarations) {
            if let Some(entry) = own {
                entry.is_includable |= is_includable(entry.flags);
            } else if let Ok(Declared { symbol, .. }) = wire::decode(row.value) {
                let Symbol { id, kind, flags, name, scope, .. } = symbol;
                let (name, scope, is_includable) =
                    (self.intern(name), self.intern(scope), is_includable(flags));
                self.entries.push(Entry { id, kind, flags, is_includable, name, scope, uses: 0 });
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
        self.entries.sort_by_key(|entry| !entry.is_includable);
        self.entries.shrink_to_fit();
        self.includable = self.entries.partition_point(|entry| entry.is_includable);
        let names = self.entries.iter().map(|entry| entry.name.of(&self.text));
        self.letters = names.clone().map(letters).collect();
        self.by_name = names.map(name_hash).zip(0..).collect();
        self.by_name.sort_unstable();
    }

    /// The names that have all the letters of `typed`, and some others, each with its uses in this segment.
    pub fn candidates(&self, typed: &str, among: Among) -> impl Iterator<Item = (Name<'_>, u32)> {
        let wanted = letters(typed);
        let count = if among == Among::Includable { self.includable } else { self.entries.len() };
        let entries = self.letters.iter().zip(&self.entries).take(count);
        entries.filter(move |(letters, _)| *letters & wanted == wanted).map(|(_, entry)| self.name(entry))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (Name<'_>, u32)> {
        let hash = name_hash(name);
        let alike = self.by_name.iter().skip(self.by_name.partition_point(|&(other, _)| other < hash));
        let alike = alike.take_while(move |&&(other, _)| other == hash);
        let entries = alike.filter_map(|&(_, index)| self.entries.get(index as usize));
        entries.map(|entry| self.name(entry)).filter(move |(found, _)| found.name == name)
    }

    /// How many of the segment's files use a symbol.
    pub fn uses(&self, symbol: SymbolId) -> u32 {
        let key = Key::new(Table::Uses, symbol.0);
        if let Ok(index) = self.foreign_uses.binary_search_by_key(&key, |&(key, _)| key) {
            return self.foreign_uses.get(index).map_or(0, |&(_, uses)| uses);
        }
        let (includable, others) = self.entries.split_at_checked(self.includable).unwrap_or_default();
        let find = |entries: &[Entry]| {
            Some(entries.get(entries.binary_search_by_key(&symbol, |it| it.id).ok()?)?.uses)
        };
        find(includable).or_else(|| find(others)).unwrap_or(0)
    }

    fn name(&self, entry: &Entry) -> (Name<'_>, u32) {
        let (name, scope) = (entry.name.of(&self.text), entry.scope.of(&self.text));
        (Name { id: entry.id, kind: entry.kind, flags: entry.flags, name, scope }, entry.uses)
    }
}

/// A bit for each letter in `name`, of either case. Other characters share bits with letters.
fn letters(name: &str) -> u32 {
    name.bytes().fold(0, |letters, byte| letters | 1 << (byte % 32))
}

fn name_hash(name: &str) -> u32 {
    Digest::of_content(name.as_bytes()).0 as u32
}
