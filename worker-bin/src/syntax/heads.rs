//! Reads the heads of functions, as far as Clang does not tell where their parts are.

use super::lexer::Lexer;
use super::tree::{Node, Tree};

/// In tokens.
const LONGEST_HEAD: usize = 4096;

impl<'a> Tree<'a> {
    /// Reads from `start` to the end of that declaration, or to the brace that opens its body.
    pub fn of_head(text: &'a [u8], start: u32) -> Self {
        Self::up_to(text, start, LONGEST_HEAD, b"{;)]}")
    }
}

impl Node<'_> {
    /// What ends the head that this token is in: the body's `{`, the initialisers' `:`, a `;` or a `,`.
    pub fn head_end(self) -> Option<Self> {
        self.onwards().find(|it| it.is_any(&["{", ":", ";", ","]))
    }
}

/// Whether a brace follows a parenthesis in one declaration. Clang skips no `constexpr` function.
pub fn may_have_skippable_body(text: &[u8]) -> bool {
    let words: Vec<_> = Lexer::new(text).map(|token| token.span.of_bytes(text)).collect();
    let has = |head: &[&[u8]], word: &str| head.contains(&word.as_bytes());
    let mut heads = words.split_inclusive(|word| matches!(*word, b";" | b"{" | b"}"));
    heads.any(|head| has(head, "{") && has(head, ")") && !has(head, "constexpr"))
}
