//! What refactorings read from the text, where the AST is silent.

use crate::syntax::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind, is_word_byte, word_at};
use crate::text::Span;

#[derive(Clone, Copy, Debug)]
pub struct Piece<'t> {
    pub span: Span,
    pub text: &'t str,
}

impl Piece<'_> {
    pub fn is_word(self) -> bool {
        self.text.bytes().all(is_word_byte) && !self.text.starts_with(|it: char| it.is_ascii_digit())
    }
}

/// The tokens in `span`, without comments and directives.
pub fn pieces(text: &str, span: Span) -> impl Iterator<Item = Piece<'_>> + Clone {
    Lexer::within(text.as_bytes(), span)
        .code()
        .map(|token| Piece { span: token.span, text: token.span.of(text) })
}

pub fn pieces_from(text: &str, offset: u32) -> impl Iterator<Item = Piece<'_>> + Clone {
    pieces(text, Span::new(offset, text.len() as u32))
}

pub fn has_any(text: &str, span: Span, wanted: &[&str]) -> bool {
    pieces(text, span).any(|piece| wanted.contains(&piece.text))
}

pub fn has_directive(text: &str, span: Span) -> bool {
    Lexer::within(text.as_bytes(), span).any(|token| token.kind == TokenKind::Directive)
}

/// Where `word` stands as a whole word, even in a comment or in code that is skipped.
pub fn mentions<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = Span> + 't {
    let found =
        memchr::memmem::find_iter(text.as_bytes(), word).map(|start| Span::from(start..start + word.len()));
    found.filter(|&span| word_at(text.as_bytes(), span.start) == span)
}

/// `base`, or that with a number, so that none of `texts` has it.
pub fn fresh_name(base: &str, texts: &[&str]) -> Option<String> {
    let mut names = [base.to_owned()].into_iter().chain((2..100).map(|number| format!("{base}{number}")));
    names.find(|name| texts.iter().all(|text| mentions(text, name).next().is_none()))
}

pub fn before(text: &str, offset: u32) -> &str {
    Span::new(0, offset).of(text)
}

pub fn line_start(text: &str, offset: u32) -> u32 {
    let mark = if text.as_bytes().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    before(text, offset).rfind('\n').map_or(mark, |end| end + 1) as u32
}

/// The blanks that start the line of `offset`.
pub fn indentation(text: &str, offset: u32) -> &str {
    let line = Span::new(line_start(text, offset), offset).of(text);
    &line[..line.len() - line.trim_start().len()]
}

/// Where the declaration at `offset` begins with all that belongs to it: attributes, macros and comments.
pub fn declaration_start(text: &str, offset: u32) -> u32 {
    let mut start = line_start(text, offset);
    if has_any(text, Span::new(start, offset), &[";", "{", "}", ":"]) {
        return offset;
    }
    while start > line_start(text, 0) {
        let above = line_start(text, start - 1);
        let line = Span::new(above, start).of(text).trim();
        let opening =
            line.ends_with("*/").then(|| before(text, start).rfind("/*")).flatten().map(|it| it as u32);
        let is_comment_alone =
            |&opening: &u32| line_start(text, opening) + indentation(text, opening).len() as u32 == opening;
        let is_macro = !line.is_empty() && line.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
        start = match opening.filter(is_comment_alone) {
            Some(opening) => line_start(text, opening),
            None if is_macro || line.starts_with("//") || line.starts_with("[[") && line.ends_with("]]") => {
                above
            }
            None => break,
        };
    }
    start + indentation(text, first_visible(text, start)).len() as u32
}

/// The offset of the first character from `offset` on that is not blank.
pub fn first_visible(text: &str, offset: u32) -> u32 {
    (text.len() - Span::new(offset, text.len() as u32).of(text).trim_start().len()) as u32
}

/// The end of the line of `offset` if only a comment follows there, else `offset`.
pub fn after_trailing_comment(text: &str, offset: u32) -> u32 {
    let line = Span::new(offset, text.len() as u32).of(text).lines().next().unwrap_or_default();
    if line.trim_start().starts_with("//") { offset + line.len() as u32 } else { offset }
}
