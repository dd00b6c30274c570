//! What refactorings read from the text, where the AST is silent.

use crate::syntax::conditionals::{Conditionals, directives_stay_in};
use crate::syntax::directives::Directive;
use crate::syntax::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind, is_word_byte, word_at};
use crate::syntax::tree::{Node, Tree};
use crate::text::{Edit, Span, edits};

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

pub fn has_word(text: &str, word: &str) -> bool {
    mentions(text, word).next().is_some()
}

/// `base`, or that with a number.
pub fn fresh_name(base: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = [base.to_owned()].into_iter().chain((2..).map(|number| format!("{base}{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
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

/// The first token at `offset` or after it.
pub fn token_at(text: &[u8], offset: u32) -> Option<&str> {
    let token = Lexer::within(text, Span::new(offset, text.len() as u32)).code().next()?;
    str::from_utf8(token.span.of_bytes(text)).ok()
}

pub fn is_balanced(text: &str, span: Span) -> bool {
    Tree::new(text.as_bytes(), span).is_balanced()
}

/// The text of `span`, after those of the edits that lie in it. Of edits that overlap, the first is made.
pub fn edited(text: &str, span: Span, mut changes: Vec<Edit>) -> String {
    changes.sort_by_key(|edit| edit.span);
    changes.dedup();
    let mut done = span.start;
    changes.retain(|edit| {
        let fits = done <= edit.span.start && edit.span.end <= span.end;
        done = if fits { edit.span.end } else { done };
        fits
    });
    for Edit { span: place, .. } in &mut changes {
        *place = Span::new(place.start - span.start, place.end - span.start);
    }
    edits::apply(span.of(text), &changes).0
}

/// The edit that removes `span` and the blanks after it.
pub fn remove(text: &str, span: Span) -> Edit {
    super::replace(Span::new(span.start, first_visible(text, span.end)), "")
}

/// Replaces `span`, with blanks where the new text would otherwise join a neighbouring token.
pub fn replace_apart(text: &str, span: Span, new: &str) -> Edit {
    let gap = |left: Option<char>, right: Option<char>| {
        let is_sign = |it: char| "+-*/%<>=!&|^:.#".contains(it);
        let is_wordlike = |it: char| it.is_alphanumeric() || "_\"'".contains(it);
        let joins =
            |(left, right)| is_sign(left) && is_sign(right) || is_wordlike(left) && is_wordlike(right);
        if left.zip(right).is_some_and(joins) { " " } else { "" }
    };
    let (left, right) =
        (before(text, span.start).chars().next_back(), text[span.end as usize..].chars().next());
    let first = new.chars().next().or(right);
    super::replace(span, [gap(left, first), new, gap(new.chars().next_back(), right)].concat())
}

/// The edit that adds lines before the brace that ends `block`.
pub fn add_last(text: &str, block: Span, lines: &str) -> Edit {
    let brace = block.end - 1;
    let end = before(text, brace).trim_end().len() as u32;
    let is_on_own_line = Span::new(end, brace).of(text).contains('\n');
    super::insert(end, format!("\n{lines}{}", if is_on_own_line { "" } else { "\n" }))
}

/// Whether the directives in `span` are whole conditionals, which mean the same at another place.
pub fn can_move(text: &str, span: Span) -> bool {
    directives_stay_in(text.as_bytes(), span)
}

/// Whether the same branches of conditionals are open at both ends of `span`.
pub fn keeps_conditions(text: &str, span: Span) -> bool {
    let mut conditionals = Conditionals::default();
    for token in Lexer::within(text.as_bytes(), span).filter(|token| token.kind == TokenKind::Directive) {
        conditionals.step(Directive::at(text.as_bytes(), token.span));
    }
    conditionals.are_whole()
}

/// The tokens that spell `name` with no object or scope before them.
pub fn bare_uses<'t>(tokens: &'t Tree, name: &'t str) -> impl Iterator<Item = Node<'t>> {
    let is_bare =
        |word: &Node| word.previous().is_none_or(|it| !it.is_any(&[".", "->", "::", "struct", "goto"]));
    tokens.nodes().filter(move |it| it.is(name)).filter(is_bare)
}
