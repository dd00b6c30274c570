//! Turns the names in a file into the rows that the store keeps.

use std::io;

use rustc_hash::FxHashMap;

use crate::features::names::FileNames;
use crate::protocol::index::{FileIndex, Summary, Variant};
use crate::protocol::input::Digest;
use crate::protocol::names::{Occurrence, Roles, Symbol, SymbolId};
use crate::protocol::rows::{Declared, Key, Mention, Row, RowWriter, Table};
use crate::protocol::wire;
use crate::syntax::lines::{Lines, widths};
use crate::text::{Point, Span};

/// Of a system header only the declarations are kept, and only those that are meant to be used.
pub fn of(variant: Variant, text: &[u8], names: Option<FileNames>) -> io::Result<FileIndex> {
    let (occurrences, mut symbols) = names.map(|it| (it.occurrences, it.symbols)).unwrap_or_default();
    symbols.retain(|it| !variant.is_system || !is_reserved(it));
    let mut symbols: FxHashMap<_, _> = symbols.into_iter().map(|it| (it.id, it)).collect();

    let mut points = Points { text, lines: Lines::of_file(text), last: None };
    let mut mentions: FxHashMap<Key, Vec<Mention>> = FxHashMap::default();
    let (mut containers, mut numbers) = (Vec::new(), FxHashMap::default());
    for Occurrence { span, symbol, roles, container } in occurrences {
        if symbols.get(&symbol).is_some_and(|symbol| is_throwaway(symbol, roles)) {
            continue;
        }
        let declares = roles.contains(Roles::DECLARATION) && symbols.contains_key(&symbol);
        if declares || !variant.is_system {
            let number = |id| {
                *numbers.entry(id).or_insert_with(|| {
                    containers.push(id);
                    containers.len() as u32 - 1
                })
            };
            let ((start, end), container) = (points.of(span), container.map(number));
            let table = if declares { Table::Declarations } else { Table::Uses };
            mentions.entry(Key { symbol, table }).or_default().push(Mention { start, end, roles, container });
        }
    }

    let mut rows = Vec::new();
    let mut links: FxHashMap<SymbolId, Vec<SymbolId>> = FxHashMap::default();
    for Symbol { id, holders, .. } in symbols.values().filter(|symbol| !symbol.holders.is_empty()) {
        links.entry(*id).or_default().extend(holders);
        holders.iter().for_each(|&holder| links.entry(holder).or_default().push(*id));
    }
    for (key, mentions) in mentions {
        let mut value = Vec::new();
        if key.table == Table::Declarations
            && let Some(Symbol { id, kind, flags, name, scope, bases, details, .. }) =
                symbols.remove(&key.symbol)
        {
            bases.iter().for_each(|&base| links.entry(base).or_default().push(id));
            rows.push((Key { table: Table::Names, ..key }, wire::encode(&(name, scope))?));
            let details = details.filter(|details| **details != Default::default());
            Declared { kind, flags, bases, details }.append_to(&mut value)?;
        }
        Mention::append_all(&mentions, &mut value);
        rows.push((key, value));
    }
    for (symbol, mut linked) in links {
        linked.sort_unstable();
        rows.push((Key { symbol, table: Table::Links }, wire::encode(&linked)?));
    }
    rows.sort_unstable_by_key(|&(key, _)| key);
    let mut writer = RowWriter::default();
    rows.iter().for_each(|(key, value)| writer.push(Row { key: *key, variant: 0, value }));
    let rows = writer.take();
    let result = Digest::of(&(variant.content, variant.is_header, variant.is_system, &containers, &rows));
    Ok(FileIndex { variant, summary: Summary { result, containers }, rows })
}

/// Whether one use of a macro numbers a function, declares it and calls it, as checks at compile time do.
fn is_throwaway(symbol: &Symbol, roles: Roles) -> bool {
    roles == Roles::DECLARATION | Roles::CALL | Roles::IN_MACRO | Roles::PASTED | roles & Roles::GENERATED
        && symbol.name.ends_with(|last: char| last.is_ascii_digit())
}

/// Whether a symbol, or a scope around it, has a name such as `__x` or `_X`.
fn is_reserved(symbol: &Symbol) -> bool {
    let mut names = symbol.scope.split("::").chain([symbol.name.trim_start_matches('~')]);
    names.any(|name| matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..]))
}

/// Converts spans that come in order. It goes on from the last one, since a generated file may be one line.
struct Points<'a> {
    text: &'a [u8],
    lines: Lines,
    last: Option<(u32, Point)>,
}

impl Points<'_> {
    fn of(&mut self, span: Span) -> (Point, Point) {
        let start = self.at(span.start);
        self.last = Some((span.start, start));
        (start, self.at(span.end))
    }

    fn at(&self, offset: u32) -> Point {
        match self.last {
            Some((before, Point { line, columns }))
                if before <= offset && self.lines.line_of(offset) == line =>
            {
                let further = widths(Span::new(before, offset).of_bytes(self.text));
                Point { line, columns: std::array::from_fn(|encoding| columns[encoding] + further[encoding]) }
            }
            _ => self.lines.point(self.text, offset),
        }
    }
}
