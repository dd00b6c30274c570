//! Converts between byte offsets and the lines and columns that editors count.

use super::lexer::BYTE_ORDER_MARK;
use crate::text::{Encoding, Point, Span};

/// Where a text's lines start. As in LSP, a line ends with `\n`, `\r\n` or `\r`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lines {
    starts: Vec<u32>,
}

impl Lines {
    /// For an editor's buffer, where every character counts.
    pub fn new(text: &[u8]) -> Self {
        Self { starts: std::iter::once(0).chain(line_starts(text, 0..text.len())).collect() }
    }

    /// For a file on disk, whose byte order mark an editor would not show.
    pub fn of_file(text: &[u8]) -> Self {
        let mut lines = Self::new(text);
        if text.starts_with(BYTE_ORDER_MARK) {
            lines.starts[0] = BYTE_ORDER_MARK.len() as u32;
        }
        lines
    }

    /// Follows an edit that put `length` bytes in place of `replaced`, giving `text`.
    pub fn edit(&mut self, text: &[u8], replaced: Span, length: u32) {
        // The byte before the edit is scanned again, since the edit may join or split a `\r\n`.
        let from = replaced.start.saturating_sub(1);
        let first = self.starts.partition_point(|&start| start <= from);
        let last = self.starts.partition_point(|&start| start <= replaced.end);
        self.starts[last..].iter_mut().for_each(|start| *start = *start - replaced.len() + length);
        self.starts.splice(first..last, line_starts(text, from as usize..(replaced.start + length) as usize));
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn line_of(&self, offset: u32) -> u32 {
        self.starts.partition_point(|&start| start <= offset).saturating_sub(1) as u32
    }

    /// A line without its line end. Past the last line, the end of the text.
    pub fn line(&self, text: &[u8], line: u32) -> Span {
        let Some(&start) = self.starts.get(line as usize) else { return Span::at(text.len() as u32) };
        let end = self.starts.get(line as usize + 1).map_or(text.len() as u32, |&next| next);
        let line_end = match Span::new(start, end).of_bytes(text) {
            [.., b'\r', b'\n'] => 2,
            [.., b'\r' | b'\n'] => 1,
            _ => 0,
        };
        Span::new(start, end - line_end)
    }

    pub fn point(&self, text: &[u8], offset: u32) -> Point {
        let line = self.line_of(offset);
        let before = Span::new(self.starts[line as usize], offset.min(text.len() as u32));
        Point { line, columns: widths(before.of_bytes(text)) }
    }

    /// The offset of a position, clamped to its line, to the text and to the start of a character.
    pub fn offset(&self, text: &str, line: u32, column: u32, encoding: Encoding) -> u32 {
        let span = self.line(text.as_bytes(), line);
        let mut columns_left = column as usize;
        for (index, character) in span.of(text).char_indices() {
            let width = [character.len_utf8(), character.len_utf16(), 1][encoding as usize];
            match columns_left.checked_sub(width) {
                Some(left) => columns_left = left,
                None => return span.start + index as u32,
            }
        }
        span.end
    }
}

/// The starts of the lines whose preceding line end finishes in `range`.
fn line_starts(text: &[u8], range: std::ops::Range<usize>) -> impl Iterator<Item = u32> {
    let from = range.start;
    memchr::memchr2_iter(b'\n', b'\r', &text[range])
        .map(move |found| from + found)
        .filter(|&at| !text[at..].starts_with(b"\r\n"))
        .map(|at| at as u32 + 1)
}

/// How many columns `bytes` take in each [`Encoding`]. A byte that is not UTF-8 is one character,
/// as an editor shows a file in a single-byte code page.
pub fn widths(bytes: &[u8]) -> [u32; 3] {
    if bytes.is_ascii() {
        return [bytes.len() as u32; 3];
    }
    let characters = bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|&byte| byte.into())));
    characters.fold([0; 3], |[utf8, utf16, utf32], character: char| {
        [utf8 + character.len_utf8() as u32, utf16 + character.len_utf16() as u32, utf32 + 1]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_in_each_encoding() {
        let text = "a\r\né😀x\rb";
        let lines = Lines::new(text.as_bytes());
        assert_eq!(lines.point(text.as_bytes(), 9), Point { line: 1, columns: [6, 3, 2] });
        assert_eq!(lines.offset(text, 1, 3, Encoding::Utf16), 9);
        assert_eq!(lines.offset(text, 2, 0, Encoding::Utf32), 11);
    }

    #[test]
    fn positions_out_of_range_are_clamped() {
        let text = "a\r\n😀";
        let lines = Lines::new(text.as_bytes());
        assert_eq!(lines.offset(text, 0, 99, Encoding::Utf16), 1);
        assert_eq!(lines.offset(text, 1, 1, Encoding::Utf16), 3);
        assert_eq!(lines.offset(text, 99, 0, Encoding::Utf16), 7);
    }

    #[test]
    fn a_file_on_disk_counts_as_an_editor_shows_it() {
        let text = b"\xEF\xBB\xBFa \xE9\xE9 b";
        assert_eq!(Lines::of_file(text).point(text, 8).columns, [7, 5, 5]);
    }
}
