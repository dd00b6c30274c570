//! Turns the names in a file into the rows that the store keeps.

use std::io;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::features::names::FileNames;
use crate::protocol::index::{Declared, FileIndex, Key, Mention, Row, Table, Variant};
use crate::protocol::names::{Roles, Symbol, SymbolId};
use crate::protocol::wire;
use crate::syntax::lines::{Lines, widths};
use crate::text::{Point, Span};

/// Of a system header only the declarations are kept, and only those that are meant to be used.
pub fn of(variant: Variant, text: &[u8], is_system: bool, names: Option<FileNames>) -> io::Result<FileIndex> {
    let mut file_index = FileIndex { variant, rows: Vec::new() };
    let Some(FileNames { occurrences, symbols, .. }) = names else { return Ok(file_index) };
    let mut symbols: FxHashMap<_, _> =
        symbols.into_iter().filter(|it| !is_system || !is_reserved(it)).map(|it| (it.id, it)).collect();

    let mut points = Points { text, lines: Lines::of_file(text), last: None };
    let mut mentions: FxHashMap<SymbolId, (Vec<Mention>, Vec<Mention>)> = FxHashMap::default();
    for occurrence in occurrences {
        let (roles, container) = (occurrence.roles, occurrence.container);
        let declares = roles.contains(Roles::DECLARATION) && symbols.contains_key(&occurrence.symbol);
        if declares || !is_system {
            let (declarations, uses) = mentions.entry(occurrence.symbol).or_default();
            let (start, end) = points.of(occurrence.span);
            if declares { declarations } else { uses }.push(Mention { start, end, roles, container });
        }
    }

    let rows = &mut file_index.rows;
    append(rows, Table::Contents, file_index.variant.id.0, &mentions.keys().collect::<Vec<_>>())?;
    let mut derived: FxHashMap<SymbolId, Vec<SymbolId>> = FxHashMap::default();
    for (id, (declarations, uses)) in mentions {
        if !uses.is_empty() {
            append(rows, Table::Uses, id.0, &uses)?;
        }
        if let Some(symbol) = symbols.remove(&id).filter(|_| !declarations.is_empty()) {
            symbol.bases.iter().for_each(|&base| derived.entry(base).or_default().push(id));
            append(rows, Table::Declarations, id.0, &Declared { symbol, mentions: declarations })?;
        }
    }
    derived.iter().try_for_each(|(base, derived)| append(rows, Table::Derived, base.0, derived))?;
    Ok(file_index)
}

fn append(rows: &mut Vec<u8>, table: Table, id: u64, value: &impl Serialize) -> io::Result<()> {
    Row { key: Key::new(table, id), variant: 0, value: &wire::encode(value)? }.append_to(rows);
    Ok(())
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
