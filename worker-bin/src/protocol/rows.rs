//! The rows of the index, as workers make them and as the store keeps them.
//!
//! There are millions, so they are packed by hand. Numbers take seven bits of each byte, the lowest first.

use std::io;

use serde::{Deserialize, Serialize};

use super::names::{Roles, SymbolDetails, SymbolFlags, SymbolId, SymbolKind};
use super::wire;
use crate::text::Point;

/// What a row says about its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Table {
    /// Its name and its scope. The store keeps these apart from the other rows, and once for all files.
    Names,
    /// A [`Declared`], and then the [`Mention`]s that declare it.
    Declarations,
    /// The other [`Mention`]s.
    Uses,
    /// Some [`SymbolId`]s. For a class or a method, those that derive from it or override it. For a function
    /// pointer, the functions that are stored in it, and for such a function, those pointers.
    Links,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub symbol: SymbolId,
    pub table: Table,
}

/// What one file index says under one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub key: Key,
    /// The file index's place among those that are stored together.
    pub variant: u32,
    pub value: &'a [u8],
}

/// Packs rows. One that has the symbol of the row before does not repeat it.
#[derive(Default)]
pub struct RowWriter {
    bytes: Vec<u8>,
    last: Option<SymbolId>,
}

impl RowWriter {
    pub fn push(&mut self, Row { key, variant, value }: Row) {
        let is_new = self.last.replace(key.symbol) != Some(key.symbol);
        append_number(&mut self.bytes, u64::from(variant) << 3 | (key.table as u64) << 1 | u64::from(is_new));
        if is_new {
            self.bytes.extend_from_slice(&key.symbol.0.to_le_bytes());
        }
        append_number(&mut self.bytes, value.len() as u64);
        self.bytes.extend_from_slice(value);
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }
}

/// A place among packed rows.
#[derive(Clone, Copy, Default)]
pub struct RowCursor {
    offset: usize,
    last: Option<SymbolId>,
}

impl RowCursor {
    /// The row here, and the place after it.
    pub fn read(self, bytes: &[u8]) -> Option<(Row<'_>, Self)> {
        let mut rest = bytes.get(self.offset..)?;
        let head = take_number(&mut rest)?;
        let symbol = if head & 1 == 1 {
            SymbolId(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?))
        } else {
            self.last?
        };
        let table = [Table::Names, Table::Declarations, Table::Uses, Table::Links][(head >> 1 & 3) as usize];
        let length = take_number(&mut rest)? as usize;
        let row =
            Row { key: Key { symbol, table }, variant: (head >> 3) as u32, value: rest.split_off(..length)? };
        Some((row, Self { offset: bytes.len() - rest.len(), last: Some(symbol) }))
    }
}

impl<'a> Row<'a> {
    pub fn all(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::successors(RowCursor::default().read(bytes), |(_, next)| next.read(bytes))
            .map(|(row, _)| row)
    }

    /// `None` unless it is in [`Table::Declarations`].
    pub fn declared(self) -> Option<Declared> {
        let mut value = Some(self.value).filter(|_| self.key.table == Table::Declarations)?;
        wire::decode(take_sized(&mut value)?).ok()
    }

    /// In order. Only the rows of declarations and of uses have any.
    pub fn mentions(self) -> impl Iterator<Item = Mention> {
        let mut rest = self.value;
        match self.key.table {
            Table::Declarations => _ = take_sized(&mut rest),
            Table::Uses => {}
            Table::Names | Table::Links => rest = &[],
        }
        let first = Mention::take(&mut rest, Mention::default());
        std::iter::successors(first, move |&before| Mention::take(&mut rest, before))
    }
}

/// What one file says of a symbol that it declares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub kind: SymbolKind,
    pub flags: SymbolFlags,
    pub bases: Vec<SymbolId>,
    pub details: Option<Box<SymbolDetails>>,
}

impl Declared {
    pub fn append_to(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let encoded = wire::encode(self)?;
        append_number(bytes, encoded.len() as u64);
        bytes.extend(encoded);
        Ok(())
    }
}

/// An occurrence in a file that its row names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mention {
    pub start: Point,
    pub end: Point,
    pub roles: Roles,
    /// Its place in [`Summary::containers`](super::index::Summary::containers).
    pub container: Option<u32>,
}

impl Mention {
    /// They must be in order. Each is told by its line's distance from the one before, its column, and its container.
    /// Its length and roles follow only where they differ from those before.
    pub fn append_all(mentions: &[Self], bytes: &mut Vec<u8>) {
        let mut before = Self::default();
        for &mention in mentions {
            let Self { start, end, roles, container } = mention;
            let is_alike =
                mention.length().is_some() && (mention.length(), roles) == (before.length(), before.roles);
            let mut append = |number: u64| append_number(bytes, number);
            append(start.line.wrapping_sub(before.start.line).into());
            append(u64::from(start.columns[0]) << 1 | u64::from(is_alike));
            append(container.map_or(0, |place| u64::from(place) + 1));
            if !is_alike {
                append(roles.bits().into());
                append(mention.length().map_or(0, |length| u64::from(length) + 1));
            }
            if mention.length().is_none() {
                let rest = start.columns.into_iter().skip(1).chain([end.line]).chain(end.columns);
                rest.for_each(|number| append(number.into()));
            }
            before = mention;
        }
    }

    fn take(bytes: &mut &[u8], before: Self) -> Option<Self> {
        let mut take = || take_number(bytes);
        let (line, column) = (before.start.line.wrapping_add(take()? as u32), take()?);
        let container = take()?.checked_sub(1).map(|place| place as u32);
        let (roles, length) = match column & 1 {
            1 => (before.roles, before.length()),
            _ => (Roles::from_bits_retain(take()? as u16), take()?.checked_sub(1).map(|it| it as u32)),
        };
        let (column, mut take) = ((column >> 1) as u32, || Some(take()? as u32));
        let (start, end) = match length {
            Some(length) => (
                Point { line, columns: [column; 3] },
                Point { line, columns: [column.wrapping_add(length); 3] },
            ),
            None => (
                Point { line, columns: [column, take()?, take()?] },
                Point { line: take()?, columns: [take()?, take()?, take()?] },
            ),
        };
        Some(Self { start, end, roles, container })
    }

    /// `None` unless it is on one line, with the same columns in every encoding.
    fn length(self) -> Option<u32> {
        let (start, end) = (self.start.columns[0], self.end.columns[0]);
        let is_plain = self.start.line == self.end.line
            && (self.start.columns, self.end.columns) == ([start; 3], [end; 3]);
        end.checked_sub(start).filter(|_| is_plain)
    }
}

pub fn append_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

pub fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let &byte = bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Takes a length, and then that many bytes.
pub fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_number(bytes)? as usize;
    bytes.split_off(..length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn mention() -> impl Strategy<Value = Mention> {
        let columns = prop_oneof![(0..3u32).prop_map(|column| [column; 3]), any::<[u32; 3]>()];
        let point =
            (prop_oneof![0..2u32, any::<u32>()], columns).prop_map(|(line, columns)| Point { line, columns });
        (point.clone(), point, 0..2u16, any::<Option<u32>>()).prop_map(|(start, end, roles, container)| {
            Mention { start, end, roles: Roles::from_bits_retain(roles << 8), container }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn rows_and_mentions_are_read_as_they_were_written(
            mentions in prop::collection::vec(mention(), 0..20),
            heads in prop::collection::vec((0..2u64, any::<u32>()), 1..5),
        ) {
            let (mut value, mut writer) = (Vec::new(), RowWriter::default());
            Mention::append_all(&mentions, &mut value);
            let row = |&(id, variant)| Row { key: Key { symbol: SymbolId(id), table: Table::Uses }, variant, value: &value };
            let rows: Vec<_> = heads.iter().map(row).collect();
            rows.iter().for_each(|&row| writer.push(row));
            let bytes = writer.take();
            prop_assert_eq!(Row::all(&bytes).collect::<Vec<_>>(), rows.clone());
            prop_assert_eq!(rows[0].mentions().collect::<Vec<_>>(), mentions);
        }
    }
}
