//! Splits C and C++ text into tokens, without preprocessing. It accepts any bytes.

use crate::text::Span;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or character literal, with its prefix.
    Literal,
    Punctuation,
    Comment,
    /// A whole preprocessor directive, from its `#` to the end of its last line.
    Directive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    at_line_start: bool,
}

/// Longest first. `>>` is absent because it may close two template argument lists.
const OPERATORS: [&[u8]; 26] = [
    b"<<=", b">>=", b"<=>", b"->*", b"...", b"::", b"->", b"++", b"--", b"<<", b"<=", b">=", b"==", b"!=",
    b"&&", b"||", b"+=", b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=", b".*", b"##",
];

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// Overwrites `span` with spaces, keeping its line ends so that line numbers hold.
pub fn blank(text: &mut [u8], span: Span) {
    for byte in text.get_mut(span.range()).unwrap_or_default() {
        *byte = if matches!(*byte, b'\n' | b'\r') { *byte } else { b' ' };
    }
}

/// Where the line at `offset` starts, with those that backslashes join to it.
pub fn logical_line_start(text: &[u8], offset: u32) -> u32 {
    let before = &text[..text.len().min(offset as usize)];
    let is_joined = |end: usize| before[..end].strip_suffix(b"\r").unwrap_or(&before[..end]).ends_with(b"\\");
    let first = if text.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 };
    memchr::memrchr_iter(b'\n', before).find(|&end| !is_joined(end)).map_or(first, |end| end as u32 + 1)
}

/// The identifier that a caret at `offset` is in or beside; empty if there is none.
pub fn word_at(text: &[u8], offset: u32) -> Span {
    let (before, after) = text.split_at((offset as usize).min(text.len()));
    let back = before.iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
    let forward = after.iter().take_while(|&&byte| is_word_byte(byte)).count();
    Span::from(before.len() - back..before.len() + forward)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { text, at, at_line_start: true }
    }

    /// Lexes only `span`, which must start between tokens. A `#` at its very start is punctuation,
    /// so this also splits a directive into its tokens.
    pub fn within(text: &'a [u8], span: Span) -> Self {
        Self {
            text: &text[..text.len().min(span.end as usize)],
            at: span.start as usize,
            at_line_start: false,
        }
    }

    /// Lexes from the start of a line on.
    pub fn from_line(text: &'a [u8], start: u32) -> Self {
        Self { text, at: start as usize, at_line_start: true }
    }

    /// Lexes a region of a file. One that starts the file may start with a directive.
    pub fn over(text: &'a [u8], region: Span) -> Self {
        match region.start {
            0 => Self::new(&text[..text.len().min(region.end as usize)]),
            _ => Self::within(text, region),
        }
    }

    /// The tokens that the compiler proper sees: no comments and no directives.
    pub fn code(self) -> impl Iterator<Item = Token> + Clone + 'a {
        self.filter(|token| !matches!(token.kind, TokenKind::Comment | TokenKind::Directive))
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Steps over a backslash that joins two lines, if there is one.
    fn skip_splice(&mut self) -> bool {
        let length = match self.rest() {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', b'\n' | b'\r', ..] => 2,
            _ => return false,
        };
        self.at += length;
        true
    }

    /// Skips blanks up to the next token or line end.
    fn skip_blanks(&mut self) {
        loop {
            match self.rest().first() {
                Some(b' ' | b'\t' | 0x0b | 0x0c) => self.at += 1,
                Some(b'\\') if self.skip_splice() => {}
                _ => return,
            }
        }
    }

    fn skip_line(&mut self) {
        while let Some(found) = memchr::memchr3(b'\n', b'\r', b'\\', self.rest()) {
            self.at += found;
            if self.text[self.at] != b'\\' {
                return;
            }
            if !self.skip_splice() {
                self.at += 1;
            }
        }
        self.at = self.text.len();
    }

    fn skip_past(&mut self, closer: &[u8]) {
        self.at = memchr::memmem::find(self.rest(), closer)
            .map_or(self.text.len(), |found| self.at + found + closer.len());
    }

    /// An unterminated literal ends with its line.
    fn skip_quoted(&mut self, quote: u8) {
        self.at += 1;
        while let Some(&byte) = self.rest().first() {
            match byte {
                b'\n' | b'\r' => return,
                b'\\' if self.skip_splice() => {}
                b'\\' => self.at = (self.at + 2).min(self.text.len()),
                _ => self.at += 1,
            }
            if byte == quote {
                return;
            }
        }
    }

    fn skip_raw_string(&mut self) {
        const LONGEST_DELIMITER: usize = 16;
        let after_quote = &self.rest()[1..];
        match after_quote.iter().take(LONGEST_DELIMITER + 1).position(|&byte| byte == b'(') {
            Some(length) => {
                self.at += length + 2;
                self.skip_past(&[b")", &after_quote[..length], b"\""].concat());
            }
            None => self.skip_quoted(b'"'),
        }
    }

    fn skip_number(&mut self) {
        loop {
            self.at += match self.rest() {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
                [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
                [byte, ..] if is_word_byte(*byte) || *byte == b'.' => 1,
                _ => return,
            };
        }
    }

    fn word_or_literal(&mut self) -> TokenKind {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
        self.at += length;
        match (rest.get(length), &rest[..length]) {
            (Some(b'"'), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => self.skip_raw_string(),
            (Some(&quote @ (b'"' | b'\'')), b"L" | b"u" | b"U" | b"u8") => self.skip_quoted(quote),
            _ => return TokenKind::Word,
        }
        TokenKind::Literal
    }

    fn skip_directive(&mut self) {
        self.at += 1;
        loop {
            self.skip_blanks();
            if matches!(self.rest().first(), None | Some(b'\n' | b'\r')) {
                return;
            }
            self.scan();
        }
    }

    /// Steps over the token at the current place, which is neither a blank nor the end.
    fn scan(&mut self) -> TokenKind {
        match self.rest() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                self.skip_number();
                TokenKind::Number
            }
            [byte, ..] if is_word_byte(*byte) => self.word_or_literal(),
            [b'/', b'/', ..] => {
                self.skip_line();
                TokenKind::Comment
            }
            [b'/', b'*', ..] => {
                self.at += 2;
                self.skip_past(b"*/");
                TokenKind::Comment
            }
            [quote @ (b'"' | b'\''), ..] => {
                self.skip_quoted(*quote);
                TokenKind::Literal
            }
            [b'(' | b')' | b'{' | b'}' | b'[' | b']' | b';' | b',', ..] => {
                self.at += 1;
                TokenKind::Punctuation
            }
            rest => {
                self.at += OPERATORS
                    .iter()
                    .find(|operator| rest.starts_with(operator))
                    .map_or(1, |found| found.len());
                TokenKind::Punctuation
            }
        }
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        self.skip_blanks();
        while matches!(self.rest().first()?, b'\n' | b'\r') {
            self.at += 1;
            self.at_line_start = true;
            self.skip_blanks();
        }
        let start = self.at;
        let kind = if self.at_line_start && self.text[start] == b'#' {
            self.skip_directive();
            TokenKind::Directive
        } else {
            self.scan()
        };
        self.at_line_start &= kind == TokenKind::Comment;
        Some(Token { kind, span: Span::from(start..self.at) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<&str> {
        Lexer::new(text.as_bytes()).map(|token| token.span.of(text)).collect()
    }

    #[test]
    fn literals_and_comments_hide_their_content() {
        assert_eq!(
            pieces("a \"{\\\"\" '}' R\"x()\" } )x\" /* { */ 1'000 u8\"}\" // {\\\n}\nb"),
            ["a", "\"{\\\"\"", "'}'", "R\"x()\" } )x\"", "/* { */", "1'000", "u8\"}\"", "// {\\\n}", "b"]
        );
    }

    #[test]
    fn a_directive_is_one_token_across_its_lines() {
        assert_eq!(
            pieces("\u{feff}/**/ #define A \\\r\n 1 /* x\n */ 2\r\nb # c\n#error don't\nd"),
            ["/**/", "#define A \\\r\n 1 /* x\n */ 2", "b", "#", "c", "#error don't", "d"]
        );
    }

    #[test]
    fn operators_are_whole_but_closing_angles_are_apart() {
        assert_eq!(
            pieces("a::b<c<d>>->e<=>1e+3"),
            ["a", "::", "b", "<", "c", "<", "d", ">", ">", "->", "e", "<=>", "1e+3"]
        );
    }

    #[test]
    fn unfinished_tokens_end_with_the_text() {
        for text in ["\"a\\", "/* a", "R\"x(a", "R\"", "#", "'"] {
            assert_eq!(pieces(text), [text]);
        }
    }
}
