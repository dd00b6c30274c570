//! Follows `#if`, `#else` and `#endif`. Which branch is active is for Clang to say.

use super::directives::{Directive, DirectiveKind};
use super::lexer::{Lexer, TokenKind};
use crate::text::Span;

/// One branch of a conditional.
#[derive(Clone, Copy, Debug)]
pub struct Branch<'a> {
    /// The conditional's `#if`.
    pub opening: Directive<'a>,
    /// The `#if`, `#elif` or `#else` that starts this branch.
    pub start: Directive<'a>,
    /// Whether it starts the file in the form of an include guard. That is known from its `#define` on.
    pub is_guard: bool,
}

impl Branch<'_> {
    pub fn is_first(self) -> bool {
        self.opening.span == self.start.span
    }

    /// Whether it is under `#if 0`, and so in no configuration.
    pub fn is_dead(self) -> bool {
        self.start.is_never_true()
    }
}

/// Is given directives in order, and knows the branches that are open.
#[derive(Default)]
pub struct Conditionals<'a> {
    open: Vec<Branch<'a>>,
    /// An `#else` or `#endif` came without its `#if`.
    has_stray: bool,
    /// How many tokens of code, and directives other than pragmas, there have been.
    seen: usize,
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
        self.seen += usize::from(directive.kind != DirectiveKind::Pragma);
        match directive.kind {
            DirectiveKind::Define if self.seen == 2 => {
                let first = self.open.first_mut()?;
                first.is_guard =
                    first.opening.guard_name().is_some_and(|name| directive.first_word() == Some(name));
                None
            }
            DirectiveKind::If => {
                self.open.push(Branch { opening: directive, start: directive, is_guard: false });
                None
            }
            DirectiveKind::Else | DirectiveKind::Endif => {
                self.has_stray |= self.open.is_empty();
                let ended = self.open.pop()?;
                if directive.kind == DirectiveKind::Else {
                    self.open.push(Branch { start: directive, is_guard: false, ..ended });
                }
                Some(ended)
            }
            _ => None,
        }
    }

    /// No include guard comes after code.
    pub fn step_over_code(&mut self) {
        self.seen += 1;
    }

    /// Whether any conditional but the include guard is open.
    pub fn is_conditional(&self) -> bool {
        self.open.iter().any(|branch| !branch.is_guard)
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
