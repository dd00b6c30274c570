//! One file of the store: rows sorted by key in checksummed blocks, then a head that describes them.
//!
//! A segment never changes once written, and is read with `pread`, never mapped. So whatever happens to the
//! file, a reader gets either the bytes that were written or an error.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use cofferd_worker::os::{Stamp, lock};
use cofferd_worker::protocol::index::{Summary, Variant};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::names::SymbolId;
use cofferd_worker::protocol::rows::{Key, Row, RowWriter, Table, append_number, take_number};
use cofferd_worker::protocol::{SOURCE_DIGEST, wire};
use serde::{Deserialize, Serialize};

use super::runs::Run;
use super::symbol_table::{PackedTable, SymbolTable, TableBuilder};
use crate::blocking::may_block;

/// Raise it when the head's layout changes. The rows' layout is covered by [`SOURCE_DIGEST`].
const FORMAT: u32 = 5;
/// A block ends at the first change of key past this size, so that one read serves a lookup.
const BLOCK_SIZE: usize = 4096;
/// The head's offset, the version, and a checksum of the head and the version. Every version keeps this.
const TRAILER_SIZE: u64 = 24;
const DAMAGED: &str = "it is damaged, or is no index";

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredVariant {
    pub variant: Variant,
    pub summary: Summary,
    /// The file's stamp when it was last seen to have this content.
    #[serde(skip)]
    verified: Mutex<Option<Stamp>>,
}

impl StoredVariant {
    pub fn new(variant: Variant, summary: Summary) -> Self {
        Self { variant, summary, verified: Mutex::default() }
    }

    /// Takes another's word for the file's content at a stamp, if it has not been read for this.
    pub fn trust(&self, scanned: impl FnOnce(&Path) -> Option<(Stamp, Digest)>) {
        let mut verified = lock(&self.verified);
        if verified.is_none() {
            let alike = scanned(&self.variant.path).filter(|(_, content)| *content == self.variant.content);
            *verified = alike.map(|(stamp, _)| stamp);
        }
    }

    /// Whether the file on disk is the one that was indexed.
    pub fn is_fresh(&self) -> io::Result<bool> {
        may_block();
        let verified = || lock(&self.verified);
        let (now, Some(stamp)) = (SystemTime::now(), Stamp::of(&self.variant.path)) else { return Ok(false) };
        if *verified() == Some(stamp) {
            return Ok(true);
        }
        let is_fresh = Digest::of_content(&std::fs::read(&self.variant.path)?) == self.variant.content;
        *verified() = (is_fresh && !stamp.is_recent(now)).then_some(stamp);
        Ok(is_fresh)
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Block {
    offset: u64,
    length: u32,
    checksum: Digest,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Head {
    /// Each with its first key.
    blocks: Vec<(Key, Block)>,
    /// By [`Row::variant`].
    pub variants: Vec<Arc<StoredVariant>>,
    /// For each variant, the numbers of the blocks that hold its mentions, each as its distance from the one before.
    contents: Vec<Block>,
    pub runs: Vec<Arc<Run>>,
    /// It is stored after the rest, in a form of its own.
    #[serde(skip)]
    pub symbols: SymbolTable,
}

pub enum Storage {
    /// A file in the cache.
    Kept(File, PathBuf),
    /// A file without a name, since the cache could not be written.
    Temporary(File),
    /// No file could be written at all.
    Memory(Vec<u8>),
}

impl Storage {
    fn read(&self, offset: u64, length: usize) -> Option<Vec<u8>> {
        may_block();
        match self {
            Self::Kept(file, _) | Self::Temporary(file) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
            }
            Self::Memory(bytes) => bytes.get(offset as usize..)?.get(..length).map(<[u8]>::to_vec),
        }
    }
}

pub struct Segment {
    pub head: Head,
    storage: Storage,
    is_damaged: AtomicBool,
}

impl Segment {
    pub fn new(head: Head, storage: Storage) -> Self {
        Self { head, storage, is_damaged: AtomicBool::new(false) }
    }

    /// Fails with `InvalidData` if the head is damaged, and with `Unsupported` if it is of another version.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let storage = Storage::Kept(file, path.to_owned());
        let read_head = || {
            let end = size.checked_sub(TRAILER_SIZE)?;
            let trailer = storage.read(end, TRAILER_SIZE as usize)?;
            let &[offset, version, checksum] = trailer.as_chunks().0 else { return None };
            let (offset, version) = (u64::from_le_bytes(offset), u64::from_le_bytes(version));
            let head = storage.read(offset, end.checked_sub(offset)? as usize)?;
            (checksum == head_checksum(&head, version).to_le_bytes()).then_some((head, version))
        };
        let (head, version) = read_head().ok_or_else(|| invalid(DAMAGED))?;
        if version != own_version() {
            return Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "it was written by another version of cofferd",
            ));
        }
        let (head, symbols): (Head, PackedTable) = wire::decode(&head).map_err(|_| invalid(DAMAGED))?;
        let symbols = SymbolTable::unpacked(symbols).ok_or_else(|| invalid(DAMAGED))?;
        Ok(Self::new(Head { symbols, ..head }, storage))
    }

    /// Reads every block.
    pub fn verify(&self) -> io::Result<()> {
        self.blocks().for_each(drop);
        self.head.contents.iter().for_each(|block| drop(self.read(block)));
        if self.is_damaged() { Err(invalid(DAMAGED)) } else { Ok(()) }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Storage::Kept(_, path) = &self.storage { Some(path) } else { None }
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> u64 {
        self.head.blocks.last().map_or(0, |(_, block)| block.offset) + BLOCK_SIZE as u64
    }

    /// Whether any read so far found other bytes than were written.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    /// The rows of each block in turn. A damaged block has none.
    pub fn blocks(&self) -> impl Iterator<Item = Vec<u8>> {
        self.head.blocks.iter().map(|(_, block)| self.read(block))
    }

    /// Rows among which are all those with `key`.
    pub fn block_with(&self, key: Key) -> Vec<u8> {
        let after = self.head.blocks.partition_point(|(first, _)| *first <= key);
        self.head.blocks.get(after.wrapping_sub(1)).map(|(_, block)| self.read(block)).unwrap_or_default()
    }

    /// Rows among which are all the mentions in a variant, which is given by its place.
    pub fn blocks_of(&self, variant: usize) -> Vec<Vec<u8>> {
        let steps = self.head.contents.get(variant).map(|block| self.read(block)).unwrap_or_default();
        let (mut steps, mut number) = (&steps[..], 0usize);
        let blocks = std::iter::from_fn(|| {
            number = number.checked_add(take_number(&mut steps)? as usize)?;
            self.head.blocks.get(number)
        });
        blocks.map(|(_, block)| self.read(block)).collect()
    }

    fn read(&self, block: &Block) -> Vec<u8> {
        let bytes = self.storage.read(block.offset, block.length as usize);
        bytes.filter(|bytes| Digest::of_content(bytes) == block.checksum).unwrap_or_else(|| {
            self.is_damaged.store(true, Ordering::Relaxed);
            Vec::new()
        })
    }
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

fn own_version() -> u64 {
    Digest::of(&(FORMAT, SOURCE_DIGEST)).0
}

fn head_checksum(head: &[u8], version: u64) -> u64 {
    Digest::of_content(head).0 ^ version
}

pub struct Writer<'a> {
    output: io::BufWriter<&'a mut dyn Write>,
    head: Head,
    symbols: TableBuilder,
    /// For each variant, its [`Head::contents`] so far, and the last block among them.
    contents: Vec<(Vec<u8>, Option<usize>)>,
    written: u64,
    block: RowWriter,
    last: Option<Key>,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut dyn Write, variants: Vec<Arc<StoredVariant>>, runs: Vec<Arc<Run>>) -> Self {
        let contents = vec![Default::default(); variants.len()];
        let (head, (symbols, block, last)) = (Head { variants, runs, ..Head::default() }, Default::default());
        let output = io::BufWriter::with_capacity(64 * BLOCK_SIZE, output);
        Self { output, head, symbols, contents, written: 0, block, last }
    }

    /// Stands for a row of [`Table::Names`].
    pub fn push_name(&mut self, symbol: SymbolId, name: &str, scope: &str) {
        self.symbols.note_name(symbol, name, scope);
    }

    /// Rows must come in the order of their keys.
    pub fn push(&mut self, row: Row) -> io::Result<()> {
        if row.key.table == Table::Names {
            let (name, scope): (String, String) = wire::decode(row.value)?;
            self.push_name(row.key.symbol, &name, &scope);
            return Ok(());
        }
        if self.last.replace(row.key) != Some(row.key) && self.block.size() >= BLOCK_SIZE {
            self.end_block()?;
        }
        let is_in_header =
            self.head.variants.get(row.variant as usize).is_some_and(|it| it.variant.is_header);
        self.symbols.note(row, is_in_header);
        let number = self.head.blocks.len();
        if let Some((steps, last)) =
            self.contents.get_mut(row.variant as usize).filter(|it| it.1 != Some(number))
        {
            append_number(steps, (number - last.replace(number).unwrap_or(0)) as u64);
        }
        self.block.push(row);
        Ok(())
    }

    fn end_block(&mut self) -> io::Result<()> {
        let bytes = self.block.take();
        if let Some(first) = Row::all(&bytes).next() {
            let block = self.write(&bytes)?;
            self.head.blocks.push((first.key, block));
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<Block> {
        let (offset, length) = (self.written, u32::try_from(bytes.len()).map_err(io::Error::other)?);
        self.output.write_all(bytes)?;
        self.written += u64::from(length);
        Ok(Block { offset, length, checksum: Digest::of_content(bytes) })
    }

    pub fn finish(mut self) -> io::Result<Head> {
        self.end_block()?;
        for (steps, _) in std::mem::take(&mut self.contents) {
            let block = self.write(&steps)?;
            self.head.contents.push(block);
        }
        self.head.symbols = self.symbols.finish();
        let head = wire::encode(&(&self.head, self.head.symbols.packed()))?;
        self.output.write_all(&head)?;
        let trailer = [self.written, own_version(), head_checksum(&head, own_version())];
        self.output.write_all(trailer.map(u64::to_le_bytes).as_flattened())?;
        self.output.flush()?;
        Ok(self.head)
    }
}
