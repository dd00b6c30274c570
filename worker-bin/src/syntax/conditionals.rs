//! Follows `#if`, `#else` and `#endif`. Which branch is active is for Clang to say.

use super::directives::{Directive, DirectiveKind};
use super::lexer::{Lexer, TokenKind};
use crate::protocol::text::Span;

/// One branch of a conditional.
#[derive(Clone, Copy, Debug)]
pub struct Branch<'a> {
    /// The conditional's `#if`.
    pub opening: Directive<'a>,
    /// The `#if`, `#elif` or `#else` that starts this branch.
    pub start: Directive<'a>,
}

impl Branch<'_> {
    pub fn is_first(self) -> bool {
        self.opening.span == self.start.span
    }

    /// Whether it is under `#if 0`, and so in no configuration.
    pub fn is_dead(self) -> bool {
        let mut condition = self.start.argument_tokens();
        matches!((condition.next(), condition.next()), (Some(b"0" | b"false"), None))
    }
}

/// Is given directives in order, and knows the branches that are open.
#[derive(Default)]
pub struct Conditionals<'a> {
    open: Vec<Branch<'a>>,
    /// An `#else` or `#endif` came without its `#if`.
    has_stray: bool,
}

impl<'a> Conditionals<'a> {
    /// As they are at `offset`.
    pub fn at(text: &'a [u8], offset: u32) -> Self {
        let mut conditionals = Self::default();
        Directive::all(Span::new(0, offset).of_bytes(text)).for_each(|it| _ = conditionals.step(it));
        conditionals
    }

    /// Returns the branch that the directive ends, if it ends one.
    pub fn step(&mut self, directive: Directive<'a>) -> Option<Branch<'a>> {
        match directive.kind {
            DirectiveKind::If => {
                self.open.push(Branch { opening: directive, start: directive });
                None
            }
            DirectiveKind::Else | DirectiveKind::Endif => {
                self.has_stray |= self.open.is_empty();
                let ended = self.open.pop()?;
                if directive.kind == DirectiveKind::Else {
                    self.open.push(Branch { start: directive, ..ended });
                }
                Some(ended)
            }
            _ => None,
        }
    }

    /// The outermost first.
    pub fn open(&self) -> &[Branch<'a>] {
        &self.open
    }

    /// Whether every conditional so far has both its `#if` and its `#endif`.
    pub fn are_whole(&self) -> bool {
        self.open.is_empty() && !self.has_stray
    }
}

/// Whether the directives in `span` do nothing to the text outside it: they are all parts of whole conditionals.
pub fn directives_stay_in(text: &[u8], span: Span) -> bool {
    if memchr::memchr(b'#', span.of_bytes(text)).is_none() {
        return true;
    }
    let mut conditionals = Conditionals::default();
    for token in Lexer::within(text, span).filter(|token| token.kind == TokenKind::Directive) {
        let directive = Directive::at(text, token.span);
        if !matches!(directive.kind, DirectiveKind::If | DirectiveKind::Else | DirectiveKind::Endif) {
            return false;
        }
        conditionals.step(directive);
    }
    conditionals.are_whole()
}
