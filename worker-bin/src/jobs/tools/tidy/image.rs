//! Keeps clang-tidy's checks out of the headers of a preamble.
//!
//! The checks walk all that the translation unit lists as its members, and so load the whole precompiled header. That
//! is four fifths of a run's time and half of its memory, for findings that are thrown away. clang-tidy has no option
//! against it. But that list is one record of the image, apart from the tables by which names are looked up, and Clang
//! skips its null entries. So a run gets a copy of the image with that record zeroed.
//!
//! The image is in LLVM's bitstream format. If the record is not found, the run is over the image itself.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::os;
use crate::protocol::shortage::Shortage;

const MAGIC: u64 = u32::from_le_bytes(*b"CPCH") as u64;
const AST_BLOCK: u64 = 8;
/// `TU_UPDATE_LEXICAL` in Clang's source.
const TOP_LEVEL_RECORD: u64 = 22;

// What an entry of a block starts with. A higher number names an abbreviation.
const END_OF_BLOCK: u64 = 0;
const INNER_BLOCK: u64 = 1;
const NEW_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;

/// The image for a run that has `folder` to itself.
pub fn for_checks(image: &Path, folder: &Path) -> PathBuf {
    let copy = folder.join("preamble.pch");
    let has_room = image.metadata().is_ok_and(|it| os::has_room(folder, Shortage::LEAST_ROOM + it.len()));
    if has_room && copy_without_top_level(image, &copy).is_ok() { copy } else { image.to_owned() }
}

pub fn copy_without_top_level(image: &Path, copy: &Path) -> io::Result<()> {
    let Blob { start, length } = Bits::new(File::open(image)?).find_top_level()?;
    if fs::copy(image, copy)? < start.saturating_add(length) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    File::options().write(true).open(copy)?.write_all_at(&vec![0; length as usize], start)
}

/// In bytes.
struct Blob {
    start: u64,
    length: u64,
}

/// How one field of an abbreviated record is written.
#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u64),
    /// In chunks of this width, whose top bit says that another follows.
    Variable(u64),
    /// Of the field after it.
    Array,
    Blob,
}

struct Bits {
    file: BufReader<File>,
    /// What is left of the last 32-bit word that was read, lowest bit first.
    unread: u64,
    unread_count: u64,
}

fn unexpected() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

impl Bits {
    fn new(file: File) -> Self {
        Self { file: BufReader::new(file), unread: 0, unread_count: 0 }
    }

    fn find_top_level(&mut self) -> io::Result<Blob> {
        let width = self.enter_ast_block()?;
        let mut abbreviations = Vec::new();
        loop {
            match self.fixed(width)? {
                END_OF_BLOCK => return Err(unexpected()),
                INNER_BLOCK => {
                    let (_, _, length) = self.block_head()?;
                    self.skip_bytes(length)?;
                }
                NEW_ABBREVIATION => abbreviations.push(self.abbreviation()?),
                PLAIN_RECORD => {
                    let (_code, count) = (self.variable(6)?, self.variable(6)?);
                    (0..count).try_for_each(|_| self.variable(6).map(drop))?;
                }
                number => {
                    let fields =
                        abbreviations.get((number - PLAIN_RECORD - 1) as usize).ok_or_else(unexpected)?;
                    let blob = self.skip_record(fields)?;
                    if let ([Field::Literal(TOP_LEVEL_RECORD), Field::Blob], Some(blob)) = (&fields[..], blob)
                    {
                        return Ok(blob);
                    }
                }
            }
        }
    }

    /// Returns the width of the number that starts each of its entries.
    fn enter_ast_block(&mut self) -> io::Result<u64> {
        if self.fixed(32)? != MAGIC {
            return Err(unexpected());
        }
        while self.fixed(2)? == INNER_BLOCK {
            match self.block_head()? {
                (AST_BLOCK, width, _) => return Ok(width),
                (_, _, length) => self.skip_bytes(length)?,
            }
        }
        Err(unexpected())
    }

    /// The block's kind, the width of its entries' numbers, and its length in bytes.
    fn block_head(&mut self) -> io::Result<(u64, u64, u64)> {
        let (kind, width) = (self.variable(8)?, self.variable(4)?);
        self.skip_bytes(0)?;
        Ok((kind, width, self.fixed(32)? * 4))
    }

    fn abbreviation(&mut self) -> io::Result<Vec<Field>> {
        let count = self.variable(5)?;
        let mut field = || {
            if self.fixed(1)? == 1 {
                return Ok(Field::Literal(self.variable(8)?));
            }
            match self.fixed(3)? {
                1 => Ok(Field::Fixed(self.variable(5)?)),
                2 => Ok(Field::Variable(self.variable(5)?)),
                3 => Ok(Field::Array),
                4 => Ok(Field::Fixed(6)),
                5 => Ok(Field::Blob),
                _ => Err(unexpected()),
            }
        };
        (0..count).map(|_| field()).collect()
    }

    /// Returns its blob, which can only be its last field.
    fn skip_record(&mut self, fields: &[Field]) -> io::Result<Option<Blob>> {
        match *fields {
            [] => Ok(None),
            [Field::Array, element] => {
                (0..self.variable(6)?).try_for_each(|_| self.skip(element)).map(|()| None)
            }
            [Field::Blob] => {
                let length = self.variable(6)?;
                let start = self.file.stream_position()?;
                self.skip_bytes(length)?;
                Ok(Some(Blob { start, length }))
            }
            [first, ref rest @ ..] => self.skip(first).and_then(|()| self.skip_record(rest)),
        }
    }

    fn skip(&mut self, field: Field) -> io::Result<()> {
        match field {
            Field::Literal(_) => Ok(()),
            Field::Fixed(width) => self.fixed(width).map(drop),
            Field::Variable(width) => self.variable(width).map(drop),
            Field::Array | Field::Blob => Err(unexpected()),
        }
    }

    /// They start and end on the boundary of a word.
    fn skip_bytes(&mut self, count: u64) -> io::Result<()> {
        (self.unread, self.unread_count) = (0, 0);
        let count = count.checked_next_multiple_of(4).and_then(|count| count.try_into().ok());
        self.file.seek_relative(count.ok_or_else(unexpected)?)
    }

    fn fixed(&mut self, width: u64) -> io::Result<u64> {
        if !(1..=32).contains(&width) {
            return Err(unexpected());
        }
        if self.unread_count < width {
            let mut word = [0; 4];
            self.file.read_exact(&mut word)?;
            self.unread |= u64::from(u32::from_le_bytes(word)) << self.unread_count;
            self.unread_count += 32;
        }
        let value = self.unread & ((1 << width) - 1);
        (self.unread, self.unread_count) = (self.unread >> width, self.unread_count - width);
        Ok(value)
    }

    fn variable(&mut self, width: u64) -> io::Result<u64> {
        let (mut value, mut shift) = (0, 0);
        while shift < 64 {
            let chunk = self.fixed(width)?;
            let has_more = 1 << (width - 1);
            value |= (chunk & !has_more) << shift;
            if chunk & has_more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(unexpected())
    }
}
