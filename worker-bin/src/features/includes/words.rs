//! Finds names by their spelling alone. That reaches what no AST shows: skipped code, the bodies of macros,
//! and the function bodies that a preamble leaves out.

use rustc_hash::FxHashSet;

use crate::protocol::input::Digest;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, Token, TokenKind};

/// A name, as the header facts store it.
pub fn key(name: &[u8]) -> u32 {
    Digest::of_content(name).0 as u32
}

/// A member of `std` has a key of its own, since a bare `size` or `count` is almost never that.
pub fn standard_key(name: &[u8]) -> u32 {
    !key(name)
}

/// A word that may name a macro or a member of a namespace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Word<'t> {
    pub text: &'t [u8],
    pub may_be_standard: bool,
}

impl Word<'_> {
    pub fn keys(self) -> impl Iterator<Item = u32> {
        [key(self.text)].into_iter().chain(self.may_be_standard.then(|| standard_key(self.text)))
    }
}

pub fn of(text: &[u8]) -> FxHashSet<Word<'_>> {
    let is_in_std = memchr::memmem::find(text, b"namespace std").is_some();
    let (mut words, mut previous) = (FxHashSet::default(), &b""[..]);
    let mut note = |token: Token| {
        let current = token.span.of_bytes(text);
        if token.kind == TokenKind::Word && !matches!(previous, b"." | b"->") {
            words.insert(Word { text: current, may_be_standard: is_in_std || previous == b"::" });
        }
        previous = current;
    };
    for token in Lexer::new(text) {
        match token.kind {
            TokenKind::Comment => {}
            TokenKind::Directive => {
                let directive = Directive::at(text, token.span);
                if directive.kind != DirectiveKind::Include || directive.header().is_none() {
                    Lexer::within(text, directive.arguments).code().for_each(&mut note);
                }
            }
            _ => note(token),
        }
    }
    words
}
