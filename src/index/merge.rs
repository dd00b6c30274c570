//! Makes one segment out of several, holding one block of each at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};
use std::sync::Arc;

use cofferd_worker::protocol::rows::{Key, Row, RowCursor, Table};

use super::runs::Run;
use super::segment::{Head, Segment, StoredVariant, Writer};

pub struct Merge<'a> {
    inputs: &'a [Arc<Segment>],
    /// For each file index of each input, its number in the output if it is kept.
    numbers: Vec<Vec<Option<u32>>>,
    variants: Vec<Arc<StoredVariant>>,
    runs: Vec<Arc<Run>>,
}

impl<'a> Merge<'a> {
    /// `keep` gives a variant as the output is to have it, or drops it.
    pub fn new(
        inputs: &'a [Arc<Segment>],
        runs: Vec<Arc<Run>>,
        mut keep: impl FnMut(&Arc<StoredVariant>) -> Option<Arc<StoredVariant>>,
    ) -> Self {
        let mut variants = Vec::new();
        let mut renumber = |file| {
            variants.push(keep(file)?);
            Some(variants.len() as u32 - 1)
        };
        let numbers = inputs.iter().map(|it| it.head.variants.iter().map(&mut renumber).collect()).collect();
        Self { inputs, numbers, variants, runs }
    }

    /// Fails with `InvalidData` if an input is damaged.
    pub fn write(&self, output: &mut dyn Write) -> io::Result<Head> {
        let mut writer = Writer::new(output, self.variants.clone(), self.runs.clone());
        let mut cursors: Vec<_> =
            self.inputs.iter().map(|segment| (segment.blocks(), Vec::new(), RowCursor::default())).collect();
        let mut next: BinaryHeap<_> = (0..cursors.len()).map(|input| Reverse((None, input))).collect();
        while let Some(Reverse((key, input))) = next.pop()
            && let Some(((blocks, block, at), numbers)) = cursors.get_mut(input).zip(self.numbers.get(input))
        {
            let declared = key.filter(|key: &Key| key.table == Table::Declarations);
            let mut name = declared.and_then(|key| self.inputs.get(input)?.head.symbols.get(key.symbol));
            loop {
                match at.read(block) {
                    Some((row, _)) if Some(row.key) != key => {
                        break next.push(Reverse((Some(row.key), input)));
                    }
                    Some((row, after)) => {
                        if let Some(&Some(variant)) = numbers.get(row.variant as usize) {
                            name.take().inspect(|(it, _)| writer.push_name(it.id, it.name, it.scope));
                            writer.push(Row { variant, ..row })?;
                        }
                        *at = after;
                    }
                    None => {
                        let Some(following) = blocks.next() else { break };
                        (*block, *at) = (following, RowCursor::default());
                    }
                }
            }
        }
        if self.inputs.iter().any(|segment| segment.is_damaged()) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        writer.finish()
    }
}
