//! The names of a segment's symbols. This is the part of the index that stays in memory, to be searched.

use std::cmp::{Ordering, Reverse};

use cofferd_worker::protocol::names::{Roles, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::protocol::rows::{Declared, Row, Table};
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

#[derive(Clone, Copy, Debug)]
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

#[derive(Debug, Default)]
pub struct SymbolTable {
    /// All names and scopes.
    text: String,
    /// The most used first, so that a search may stop early.
    entries: Vec<StoredName>,
    /// One for each entry.
    filter: NameFilter,
    /// The entries in the [`alphabetical`] order of their names.
    by_name: Vec<u32>,
    by_id: Vec<u32>,
    /// How many files use each symbol that the segment does not declare. Sorted.
    other_uses: Vec<(SymbolId, u32)>,
}

/// Gathers a table from rows, which must come in the order of their keys.
#[derive(Default)]
pub struct TableBuilder {
    table: SymbolTable,
    scopes: FxHashMap<String, Span>,
    /// The symbol whose declarations come next, with its name and scope.
    named: Option<(SymbolId, Span, Span)>,
}

impl TableBuilder {
    /// Must come before the symbol's declarations.
    pub fn note_name(&mut self, id: SymbolId, name: &str, scope: &str) {
        if self.named.is_none_or(|(last, ..)| last != id) {
            let known = self.scopes.get(scope).copied();
            let scope = known
                .unwrap_or_else(|| *self.scopes.entry(scope.into()).or_insert(self.table.add_text(scope)));
            self.named = Some((id, self.table.add_text(name), scope));
        }
    }

    pub fn note(&mut self, row: Row, is_in_header: bool) {
        let (id, table) = (row.key.symbol, &mut self.table);
        let is_includable = |flags: SymbolFlags| {
            is_in_header && !flags.intersects(SymbolFlags::MEMBER | SymbolFlags::INTERNAL)
        };
        let is_plain_word = || row.mentions().take(1).any(|it| it.roles.contains(Roles::UNRESOLVED));
        match (row.key.table, table.entries.last_mut().filter(|entry| entry.id == id)) {
            (Table::Uses, Some(entry)) => entry.uses += 1,
            (Table::Uses, None) if !is_plain_word() => match table.other_uses.last_mut() {
                Some((last, uses)) if *last == id => *uses += 1,
                _ => table.other_uses.push((id, 1)),
            },
            (Table::Declarations, Some(entry)) => entry.is_includable |= is_includable(entry.flags),
            (Table::Declarations, None) => {
                let named = self.named.filter(|(named, ..)| *named == id);
                if let Some(((_, name, scope), Declared { kind, flags, .. })) = named.zip(row.declared()) {
                    let is_includable = is_includable(flags);
                    table.entries.push(StoredName { id, kind, flags, is_includable, name, scope, uses: 0 });
                }
            }
            _ => {}
        }
    }

    pub fn finish(self) -> SymbolTable {
        let mut table = self.table;
        let text = &table.text;
        let by_name = |a: &StoredName, b: &StoredName| alphabetical(a.name.of(text), b.name.of(text));
        table.entries.sort_unstable_by(|a, b| by_name(a, b).then_with(|| a.rank().cmp(&b.rank())));
        table.arranged()
    }
}

impl StoredName {
    fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.uses), self.flags.contains(SymbolFlags::SYSTEM), self.id)
    }
}

/// A table as it is on disk. What can be worked out again is left out.
#[derive(Serialize, Deserialize)]
pub struct PackedTable {
    scopes: Vec<String>,
    /// In alphabetical order.
    names: Vec<PackedName>,
    /// The names one after another, each without the start that it shares with the one before.
    text: String,
    other_uses: Vec<(SymbolId, u32)>,
}

#[derive(Serialize, Deserialize)]
struct PackedName {
    id: [u8; 8],
    kind: SymbolKind,
    flags: SymbolFlags,
    /// How many bytes are as in the name before, and how many follow.
    lengths: (u32, u32),
    /// Twice its place among the scopes, and one more if the symbol is includable.
    scope: u32,
    uses: u32,
}

impl SymbolTable {
    pub fn packed(&self) -> PackedTable {
        let (mut scopes, mut places, mut text, mut before) =
            (Vec::new(), FxHashMap::default(), String::new(), "");
        let pack = |&StoredName { id, kind, flags, is_includable, name, scope, uses }: &StoredName| {
            let place = *places.entry(scope).or_insert_with(|| {
                scopes.push(scope.of(&self.text).to_owned());
                scopes.len() as u32 - 1
            });
            let name = name.of(&self.text);
            let alike = name.bytes().zip(before.bytes()).take_while(|(own, other)| own == other).count();
            let (shared, rest) = name.split_at_checked(alike).unwrap_or(("", name));
            (before, text) = (name, std::mem::take(&mut text) + rest);
            let (lengths, scope) =
                ((shared.len() as u32, rest.len() as u32), 2 * place + u32::from(is_includable));
            PackedName { id: id.0.to_le_bytes(), kind, flags, lengths, scope, uses }
        };
        let names =
            self.by_name.iter().filter_map(|&index| self.entries.get(index as usize)).map(pack).collect();
        PackedTable { scopes, names, text, other_uses: self.other_uses.clone() }
    }

    pub fn unpacked(packed: PackedTable) -> Option<Self> {
        let mut table = Self { other_uses: packed.other_uses, ..Self::default() };
        let scopes: Vec<_> = packed.scopes.iter().map(|scope| table.add_text(scope)).collect();
        let (mut rests, mut name) = (packed.text.as_str(), String::new());
        for PackedName { id, kind, flags, lengths: (shared, more), scope, uses } in packed.names {
            let rest;
            (rest, rests) = rests.split_at_checked(more as usize)?;
            name.truncate(name.get(..shared as usize)?.len());
            name += rest;
            let (id, is_includable) = (SymbolId(u64::from_le_bytes(id)), scope % 2 == 1);
            let (name, scope) = (table.add_text(&name), *scopes.get(scope as usize / 2)?);
            table.entries.push(StoredName { id, kind, flags, is_includable, name, scope, uses });
        }
        Some(table.arranged())
    }

    fn add_text(&mut self, word: &str) -> Span {
        self.text += word;
        Span::from(self.text.len() - word.len()..self.text.len())
    }

    /// Completes a table whose entries are in alphabetical order.
    fn arranged(mut self) -> Self {
        let mut numbered: Vec<_> = std::mem::take(&mut self.entries).into_iter().zip(0u32..).collect();
        numbered.sort_unstable_by_key(|(entry, _)| entry.rank());
        self.by_name = vec![0; numbered.len()];
        for (&(_, alphabetically), index) in numbered.iter().zip(0..) {
            self.by_name.get_mut(alphabetically as usize).into_iter().for_each(|place| *place = index);
        }
        self.entries = numbered.into_iter().map(|(entry, _)| entry).collect();
        let mut ids: Vec<_> = self.entries.iter().map(|entry| entry.id).zip(0u32..).collect();
        ids.sort_unstable();
        self.by_id = ids.iter().map(|&(_, index)| index).collect();
        self.entries.shrink_to_fit();
        self.text.shrink_to_fit();
        let text = &self.text;
        let symbols = self.entries.iter().map(|it| (it.name.of(text), it.scope.of(text), it.is_includable));
        self.filter = NameFilter::of(symbols);
        self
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
        let undeclared = || {
            let found = self.other_uses.binary_search_by_key(&symbol, |&(id, _)| id);
            Some(self.other_uses.get(found.ok()?)?.1)
        };
        self.get(symbol).map(|(_, uses)| uses).or_else(undeclared).unwrap_or(0)
    }

    /// A symbol that the segment declares, with its uses there.
    pub fn get(&self, symbol: SymbolId) -> Option<(Name<'_>, u32)> {
        let id = |&index: &u32| self.entries.get(index as usize).map(|entry| entry.id);
        self.name(*self.by_id.get(self.by_id.binary_search_by_key(&Some(symbol), id).ok()?)? as usize)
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
