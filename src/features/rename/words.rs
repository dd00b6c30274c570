//! The spellings of the old name in one file, and what is to be done with each.

use std::path::{Path, PathBuf};

use cofferd_worker::generated::is_generated;
use cofferd_worker::syntax::lines::Lines;
use cofferd_worker::syntax::spellings::{self, Spelling};
use cofferd_worker::text::{Encoding, Point, Span};

use super::search;
use crate::documents::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Edit,
    Leave,
    /// The user decides.
    Doubt,
}

/// Why Clang is to be asked about a word. It says which units can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// It has a meaning in each instantiation.
    Template,
    /// It has a meaning wherever the macro is used.
    MacroBody,
    /// No parse has given it a meaning: it is skipped, dropped by a macro, or in a file that is not indexed.
    Uncompiled,
    /// The same, but it needs asking only if the name turns out to be declared as something else too.
    UnlessUnique,
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub spelling: Spelling,
    /// With a question, this holds if Clang gives the word no meaning.
    pub decision: Decision,
    pub question: Option<Question>,
}

pub struct File {
    pub path: PathBuf,
    /// Its buffer if it is open.
    pub text: Vec<u8>,
    lines: Lines,
    pub is_generated: bool,
    /// In order.
    pub words: Vec<Word>,
}

impl File {
    /// It has no words yet.
    pub fn new(path: &Path, buffer: Option<&str>, root: &Path) -> Option<Self> {
        let text = buffer.map(Vec::from).or_else(|| search::read(path))?;
        let lines = if buffer.is_some() { Lines::new(&text) } else { Lines::of_file(&text) };
        let is_generated = is_generated(path, &text, root);
        Some(Self { path: path.into(), text, lines, is_generated, words: Vec::new() })
    }

    /// The file that the user is editing, which is theirs to change whoever wrote it.
    pub fn of_buffer(path: &Path, text: &Text) -> Self {
        let lines = text.lines().clone();
        Self { path: path.into(), text: text.as_str().into(), lines, is_generated: false, words: Vec::new() }
    }

    pub fn spellings(&self, name: &str) -> Vec<Spelling> {
        match search::is_assembly(&self.path) {
            true => spellings::in_assembly(&self.text, name),
            false => spellings::in_source(&self.text, Span::from(0..self.text.len()), name),
        }
    }

    pub fn point(&self, offset: u32) -> Point {
        self.lines.point(&self.text, offset)
    }

    /// A byte that is not UTF-8 takes more than one column, so the offset may be before the column.
    pub fn offset(&self, point: Point) -> u32 {
        let line = self.lines.line(&self.text, point.line);
        let latest = line.end.min(line.start + point.column(Encoding::Utf8));
        (line.start..=latest).rfind(|&offset| self.point(offset) <= point).unwrap_or(line.start)
    }

    /// Where `name` is spelled at a point, if it is.
    pub fn word_at(&self, point: Point, name: &str) -> Option<Span> {
        let start = self.offset(point);
        let span = Span::new(start, start + name.len() as u32);
        (self.text.get(span.range()) == Some(name.as_bytes())).then_some(span)
    }

    pub fn shown(&self, word: &Word) -> String {
        self.shown_at(word.spelling.span.start)
    }

    pub fn shown_at(&self, offset: u32) -> String {
        format!("{}:{}", self.path.display(), self.lines.line_of(offset) + 1)
    }

    pub fn decided(&self, decision: Decision) -> impl Iterator<Item = &Word> {
        self.words.iter().filter(move |word| word.decision == decision)
    }
}
