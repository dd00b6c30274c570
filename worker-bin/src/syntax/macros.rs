//! Reads the definition of a macro.

use super::lexer::{Lexer, Token, TokenKind};
use crate::text::Span;

pub struct MacroText<'a> {
    text: &'a [u8],
    pub name: &'a [u8],
    parameters: Vec<&'a [u8]>,
    body: Span,
}

impl<'a> MacroText<'a> {
    /// `span` is what follows the word `define`.
    pub fn at(text: &'a [u8], span: Span) -> Option<Self> {
        let mut tokens = Lexer::within(text, span).code();
        let name = tokens.next()?.span;
        let (mut parameters, mut body) = (Vec::new(), Span::new(name.end, span.end));
        if text.get(name.end as usize) == Some(&b'(') {
            for token in tokens {
                body.start = token.span.end;
                match (token.kind, token.span.of_bytes(text)) {
                    (_, b")") => break,
                    (TokenKind::Word, word) => parameters.push(word),
                    _ => {}
                }
            }
        }
        Some(Self { text, name: name.of_bytes(text), parameters, body })
    }

    fn tokens(&self) -> impl Iterator<Item = (TokenKind, &'a [u8])> + use<'a> {
        let text = self.text;
        Lexer::within(text, self.body).code().map(move |Token { kind, span }| (kind, span.of_bytes(text)))
    }

    /// The words of its body, but for its parameters.
    pub fn words(&self) -> impl Iterator<Item = &'a [u8]> {
        let words = self.tokens().filter(|(kind, _)| *kind == TokenKind::Word).map(|(_, word)| word);
        words.filter(|word| !self.parameters.contains(word))
    }

    /// Whether it only joins strings and its arguments, as a prefix for log messages does. One such macro in place of
    /// another changes no name. `is_string` tells which of the words in its body are strings.
    pub fn is_string(&self, is_string: impl Fn(&[u8]) -> bool) -> bool {
        let is_part = |(kind, text): (TokenKind, &[u8])| match kind {
            TokenKind::Literal => text.starts_with(b"\""),
            TokenKind::Word => self.parameters.contains(&text) || is_string(text),
            _ => false,
        };
        let is_passed_on = |parameter: &&[u8]| self.tokens().any(|(_, text)| text == *parameter);
        self.tokens().next().is_some()
            && self.tokens().all(is_part)
            && self.parameters.iter().all(is_passed_on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_macro_names_nothing_and_drops_no_argument() {
        let is_string = |text: &str| {
            let definition = MacroText::at(text.as_bytes(), Span::from(0..text.len())).unwrap();
            definition.is_string(|word| word == b"MODULE")
        };
        assert!(["TAG \"net\"", "f(m) m", "f(m) MODULE \": \" m"].into_iter().all(is_string));
        assert!(
            !["DEBUG", "N 1", "f(m) \"x\"", "f(m) \"%s\" m, who", "C 'c'", "f (m) m"]
                .into_iter()
                .any(is_string)
        );
    }
}
