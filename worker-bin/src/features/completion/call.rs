//! Reads from the text alone which call a caret is in.

use super::nesting;
use crate::protocol::text::Span;
use crate::syntax::lexer::{Lexer, Token, TokenKind};

/// These come before an expression, and are no part of it.
const INTRODUCERS: [&[u8]; 12] = [
    b"const",
    b"static",
    b"return",
    b"else",
    b"case",
    b"do",
    b"throw",
    b"new",
    b"delete",
    b"co_await",
    b"co_yield",
    b"co_return",
];
const CONTROLS: [&[u8]; 4] = [b"if", b"while", b"for", b"switch"];

#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// Where the argument that the caret is in may start.
    pub argument: u32,
    /// How many arguments come before that one.
    pub index: u32,
    /// The name of the function or the constructed class.
    pub name: Span,
    /// What comes before it, such as `a.b->` or `std::`.
    pub access: Span,
}

struct Code<'a> {
    text: &'a [u8],
    tokens: Vec<Token>,
}

/// False if the statement that `tokens` end in has no open bracket of any kind.
pub fn may_be_open(text: &[u8], tokens: Lexer) -> bool {
    let words = nesting::unclosed(text, tokens).into_iter().rev().map(|token| token.of_bytes(text));
    words.take_while(|&word| word != b";").any(|word| matches!(word, b"(" | b"{" | b"<"))
}

/// `None` unless the innermost bracket at the end of `tokens` is clearly that of a call by name.
pub fn innermost(text: &[u8], tokens: Lexer) -> Option<Call> {
    let mut code = Code { text, tokens: tokens.code().collect() };
    let (mut argument, mut index) = (None, 0);
    while code.last() != b"(" {
        match code.last() {
            b"" | b"{" | b"[" | b"<" | b";" => return None,
            b"," => (argument, index) = (argument.or(Some(code.tokens.pop()?.span.end)), index + 1),
            b">" => _ = code.skip_group(b"<")?,
            _ => _ = code.skip()?,
        }
    }
    let argument = argument.or(Some(code.tokens.last()?.span.end))?;
    code.tokens.pop();
    let mut name = code.name()?;
    // In `T a(`, the name that matters is the type's.
    if code.last() == b">" || code.is_at_name() {
        name = code.name()?;
    }
    let mut start = name.start;
    while matches!(code.last(), b"." | b"->" | b"::") {
        start = code.tokens.pop()?.span.start;
        while matches!(code.last(), b")" | b"]") {
            start = code.skip()?.start;
        }
        match code.last() {
            word if CONTROLS.contains(&word) => return None,
            _ if code.last() == b">" || code.is_at_name() => start = code.name()?.start,
            _ => break,
        }
    }
    Some(Call { argument, index, name, access: Span::new(start, name.start) })
}

/// It is read backwards.
impl<'a> Code<'a> {
    fn last(&self) -> &'a [u8] {
        self.tokens.last().map_or(b"", |token| token.span.of_bytes(self.text))
    }

    fn is_at_name(&self) -> bool {
        self.tokens.last().is_some_and(|token| token.kind == TokenKind::Word)
            && !INTRODUCERS.contains(&self.last())
    }

    /// Skips a name with its template arguments, and gives the name.
    fn name(&mut self) -> Option<Span> {
        if self.last() == b">" {
            self.skip_group(b"<")?;
        }
        self.is_at_name().then(|| self.tokens.pop())?.map(|token| token.span)
    }

    /// Skips a token, or a closed bracket with all in it.
    fn skip(&mut self) -> Option<Span> {
        match self.last() {
            b")" => self.skip_group(b"("),
            b"]" => self.skip_group(b"["),
            b"}" => self.skip_group(b"{"),
            _ => self.tokens.pop().map(|token| token.span),
        }
    }

    /// Gives the opener. Template arguments reach across no statement and no open parenthesis.
    fn skip_group(&mut self, opener: &[u8]) -> Option<Span> {
        let (closer, mut depth) = (self.last(), 0);
        loop {
            let word = self.last();
            if opener == b"<" && matches!(word, b";" | b"(" | b"{" | b"&&" | b"||") {
                return None;
            }
            depth += i32::from(word == closer) - i32::from(word == opener);
            let span = if opener == b"<" { self.skip()? } else { self.tokens.pop()?.span };
            if depth == 0 {
                return Some(span);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(&str, &str)> {
        let call = innermost(text.as_bytes(), Lexer::new(text.as_bytes()))?;
        Some((call.access.of(text), &text[call.argument as usize..]))
    }

    #[test]
    fn the_object_or_qualifier_is_found_whole() {
        assert_eq!(read("x = a[1].b(c)->f(g(1, 2), P<a, b>{} + 3"), Some(("a[1].b(c)->", " P<a, b>{} + 3")));
        assert_eq!(read("return (*p).f<int>("), Some(("(*p).", "")));
        assert_eq!(read("g(std::get<0>(t).f(a"), Some(("std::get<0>(t).", "a")));
        assert_eq!(read("const ::n::List<int> list(1,"), Some(("::n::", "")));
    }

    #[test]
    fn what_is_unclear_is_left_to_clang() {
        for text in ["a.f(T<1,", "a.f(P{1,", "a.f(b > c", "a.f((", "if (a) (*p).f(", "a.f(); "] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
