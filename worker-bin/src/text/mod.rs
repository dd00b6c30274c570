//! Places in text, and changes to it: the plain types that the messages and the syntax layer share.

pub mod edits;
mod language;
mod site;

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use language::Language;
pub use site::{Lead, Site};

/// A half-open range of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub const fn at(offset: u32) -> Self {
        Self::new(offset, offset)
    }

    pub fn len(self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether the byte at `offset` is one of the span's.
    pub fn contains(self, offset: u32) -> bool {
        self.start <= offset && offset < self.end
    }

    /// Whether a caret at `offset` is inside the span or at either end.
    pub fn touches(self, offset: u32) -> bool {
        self.start <= offset && offset <= self.end
    }

    pub fn covers(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// The smallest span that covers both.
    pub fn join(self, other: Span) -> Span {
        Span::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The span's part of `text`; empty if the span does not fit it.
    pub fn of(self, text: &str) -> &str {
        text.get(self.range()).unwrap_or_default()
    }

    pub fn of_bytes(self, text: &[u8]) -> &[u8] {
        text.get(self.range()).unwrap_or_default()
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start as u32, range.end as u32)
    }
}

/// Replaces `span` with `text`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// The unit in which a client counts columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// A zero-based position with its column in every encoding, so that it can be shown without the file's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Point {
    pub line: u32,
    /// Indexed by [`Encoding`].
    pub columns: [u32; 3],
}

impl Point {
    pub fn column(self, encoding: Encoding) -> u32 {
        self.columns[encoding as usize]
    }
}

/// A range in a file whose text the master may not hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileRange {
    /// Absolute, with symbolic links resolved.
    pub path: PathBuf,
    pub start: Point,
    pub end: Point,
}

/// A place that a result about one file refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    /// In the file that the result is about. It moves with edits.
    Here(Span),
    Elsewhere(FileRange),
}

/// A result that holds spans of the file it is about. The master moves them all when that file is edited.
pub trait Spanned {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span));
}

impl Spanned for Span {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        visit(self);
    }
}

impl Spanned for Location {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        if let Location::Here(span) = self {
            visit(span);
        }
    }
}

impl<T: Spanned> Spanned for Vec<T> {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        self.iter_mut().for_each(|item| item.visit_spans(visit));
    }
}

impl<T: Spanned> Spanned for Option<T> {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        self.iter_mut().for_each(|item| item.visit_spans(visit));
    }
}

/// Implements [`Spanned`] for a struct by naming the fields that hold spans.
macro_rules! spanned {
    ($name:ty { $($field:ident),* }) => {
        impl $crate::text::Spanned for $name {
            fn visit_spans(&mut self, _visit: &mut impl FnMut(&mut $crate::text::Span)) {
                $($crate::text::Spanned::visit_spans(&mut self.$field, _visit);)*
            }
        }
    };
}
pub(crate) use spanned;

spanned!(Edit { span });
