//! Finds the files that a text asks for without including them. libclang keeps no record of these.

use memchr::memmem;

use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, TokenKind, word_at};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sought {
    /// By `__has_include`.
    Header,
    /// By `#embed` or `__has_embed`.
    Resource,
}

/// A file's name as a directive gives it.
#[derive(Debug, PartialEq, Eq)]
pub struct Name {
    pub text: String,
    pub is_quoted: bool,
}

impl Name {
    /// The name in quotes or angle brackets with which `text` starts.
    pub fn at_start(text: &str) -> Option<Self> {
        let is_quoted = text.starts_with('"');
        let (name, _) = text.strip_prefix(['"', '<'])?.split_once(if is_quoted { '"' } else { '>' })?;
        Some(Self { text: name.to_owned(), is_quoted })
    }
}

/// Those of every branch. `expand` gives what the macro at an offset stands for.
pub fn all(text: &[u8], expand: impl Fn(u32) -> Option<String>) -> Vec<(Sought, Name)> {
    let is_keyword = |at: usize| matches!(word_at(text, at as u32).of_bytes(text), b"embed" | b"__has_embed");
    if memmem::find(text, b"__has_include").is_none() && !memmem::find_iter(text, b"embed").any(is_keyword) {
        return Vec::new();
    }
    let name_in = |operand: Span| {
        let first = Lexer::within(text, operand).code().find(|token| token.span.of_bytes(text) != b"(")?;
        if first.kind == TokenKind::Word {
            return Name::at_start(&expand(first.span.start)?);
        }
        Name::at_start(&String::from_utf8_lossy(Span::new(first.span.start, operand.end).of_bytes(text)))
    };
    let operands = Directive::all(text).flat_map(|directive| operands(text, directive));
    operands.filter_map(|(sought, operand)| Some((sought, name_in(operand)?))).collect()
}

/// Each runs to the end of the directive.
fn operands(text: &[u8], directive: Directive) -> Vec<(Sought, Span)> {
    if directive.keyword == b"embed" {
        return vec![(Sought::Resource, directive.arguments)];
    }
    if !matches!(directive.kind, DirectiveKind::If | DirectiveKind::Else) {
        return Vec::new();
    }
    let call = |word: Span| {
        let sought = match word.of_bytes(text) {
            b"__has_include" => Sought::Header,
            b"__has_embed" => Sought::Resource,
            _ => return None,
        };
        Some((sought, Span::new(word.end, directive.span.end)))
    };
    directive.words().filter_map(call).collect()
}
