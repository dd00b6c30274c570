//! Reads preprocessor directives.

use super::lexer::{Lexer, TokenKind};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    /// `#include`, `#include_next` or `#import`.
    Include,
    Define,
    Undef,
    /// `#if`, `#ifdef` or `#ifndef`.
    If,
    /// `#else`, or any form of `#elif`.
    Else,
    Endif,
    Pragma,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Directive<'a> {
    text: &'a [u8],
    pub kind: DirectiveKind,
    /// From the `#` to the end of the last line.
    pub span: Span,
    /// The word after the `#`.
    pub keyword: &'a [u8],
    /// What follows the keyword.
    pub arguments: Span,
}

impl<'a> Directive<'a> {
    /// Reads the [`TokenKind::Directive`] token at `span`.
    pub fn at(text: &'a [u8], span: Span) -> Self {
        let keyword = Lexer::within(text, span).code().nth(1).map_or(Span::at(span.end), |token| token.span);
        let kind = match keyword.of_bytes(text) {
            b"include" | b"include_next" | b"import" => DirectiveKind::Include,
            b"define" => DirectiveKind::Define,
            b"undef" => DirectiveKind::Undef,
            b"if" | b"ifdef" | b"ifndef" => DirectiveKind::If,
            b"else" | b"elif" | b"elifdef" | b"elifndef" => DirectiveKind::Else,
            b"endif" => DirectiveKind::Endif,
            b"pragma" => DirectiveKind::Pragma,
            _ => DirectiveKind::Other,
        };
        Self {
            text,
            kind,
            span,
            keyword: keyword.of_bytes(text),
            arguments: Span::new(keyword.end, span.end),
        }
    }

    pub fn all(text: &'a [u8]) -> impl Iterator<Item = Self> {
        Lexer::new(text)
            .filter(|token| token.kind == TokenKind::Directive)
            .map(|token| Self::at(text, token.span))
    }

    /// The identifiers among the arguments, such as a macro's name first.
    pub fn words(self) -> impl Iterator<Item = Span> + 'a {
        Lexer::within(self.text, self.arguments)
            .filter(|token| token.kind == TokenKind::Word)
            .map(|token| token.span)
    }

    /// The arguments, token by token.
    pub fn argument_tokens(self) -> impl Iterator<Item = &'a [u8]> {
        Lexer::within(self.text, self.arguments).code().map(move |token| token.span.of_bytes(self.text))
    }

    pub fn first_word(self) -> Option<&'a [u8]> {
        self.words().next().map(|word| word.of_bytes(self.text))
    }

    /// The name, the parameters and the body of the macro that it defines.
    pub fn definition(self) -> Option<(Span, Vec<Span>, Span)> {
        let mut tokens = Lexer::within(self.text, self.arguments).code();
        let name = tokens.next().filter(|_| self.kind == DirectiveKind::Define)?.span;
        let (mut parameters, mut end) = (Vec::new(), name.end);
        if self.text.get(name.end as usize) == Some(&b'(') {
            let closer = tokens.find(|token| {
                parameters.extend((token.kind == TokenKind::Word).then_some(token.span));
                token.span.of_bytes(self.text) == b")"
            });
            end = closer?.span.end;
        }
        Some((name, parameters, Span::new(end, self.span.end)))
    }

    /// Whether its condition is a plain `0` or `false`.
    pub fn is_never_true(self) -> bool {
        let mut condition = self.argument_tokens();
        matches!((condition.next(), condition.next()), (Some(b"0" | b"false"), None))
    }

    pub fn is_pragma_once(self) -> bool {
        self.kind == DirectiveKind::Pragma && self.first_word() == Some(b"once")
    }

    /// The header of an include, with its quotes or angle brackets. `None` if a macro names it.
    pub fn header(self) -> Option<Span> {
        let start = Lexer::within(self.text, self.arguments).code().next()?.span.start;
        let (closer, rest) = match Span::new(start, self.span.end).of_bytes(self.text) {
            [b'"', rest @ ..] => (b'"', rest),
            [b'<', rest @ ..] => (b'>', rest),
            _ => return None,
        };
        Some(Span::new(start, start + memchr::memchr(closer, rest)? as u32 + 2))
    }

    /// The macro that this directive requires to be undefined, if it has the form of an include guard.
    pub fn guard_name(self) -> Option<&'a [u8]> {
        match (self.keyword, &self.argument_tokens().take(6).collect::<Vec<_>>()[..]) {
            (b"ifndef", [name])
            | (b"if", [b"!", b"defined", name] | [b"!", b"defined", b"(", name, b")"]) => Some(name),
            _ => None,
        }
    }
}
