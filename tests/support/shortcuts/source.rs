//! Finds the places in a text that are worth editing. A mistake here only makes for a stranger edit.

use std::ops::Range;

use cofferd_worker::syntax::keywords::is_keyword;
use cofferd_worker::syntax::lexer::{Lexer, TokenKind};
use cofferd_worker::syntax::tree::{Node, Tree};
use cofferd_worker::text::Span;

/// Longer statements would take up too many keys.
const STATEMENT_LENGTHS: Range<usize> = 4..100;

#[derive(Clone)]
pub struct Function {
    pub whole: Range<usize>,
    /// Between the last parentheses of its head.
    pub parameters: Range<usize>,
}

#[derive(Default)]
pub struct Source<'a> {
    pub text: &'a str,
    pub functions: Vec<Function>,
    /// What ends in a semicolon, inside a function.
    pub statements: Vec<Range<usize>>,
    /// The same, outside them all.
    pub declarations: Vec<Range<usize>>,
    names: Vec<Range<usize>>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut source = Self { text, ..Self::default() };
        for node in Tree::new(text.as_bytes(), Span::from(0..text.len())).nodes() {
            let span = node.span().range();
            let is_in_function = source.functions.last().is_some_and(|it| span.start < it.whole.end);
            if node.is_word() && !is_keyword(node.bytes()) {
                source.names.push(span);
            } else if node.is("{") && !is_in_function {
                source.functions.extend(function_at(node));
            } else if node.is(";") && node.parent().is_none_or(|parent| parent.is("{")) {
                let whole = node.head_span().start as usize..span.end;
                let list = if is_in_function { &mut source.statements } else { &mut source.declarations };
                list.extend(STATEMENT_LENGTHS.contains(&whole.len()).then_some(whole));
            }
        }
        source
    }

    pub fn names_in(&self, range: Range<usize>) -> &[Range<usize>] {
        let bound = |offset| self.names.partition_point(|name| name.start < offset);
        &self.names[bound(range.start)..bound(range.end)]
    }

    /// The directives that start with one of `openings`.
    pub fn directives(&self, openings: &[&str]) -> Vec<Range<usize>> {
        let is_wanted = |span: &Span| openings.iter().any(|it| span.of(self.text).starts_with(it));
        directives(self.text).filter(is_wanted).map(Span::range).collect()
    }
}

pub fn directives(text: &str) -> impl Iterator<Item = Span> {
    Lexer::new(text.as_bytes()).filter(|token| token.kind == TokenKind::Directive).map(|token| token.span)
}

fn function_at(brace: Node) -> Option<Function> {
    let mut before = std::iter::successors(brace.previous(), |node| node.previous());
    let closer = before.find(|it| !it.is_any(&["const", "noexcept", "override"])).filter(|it| it.is(")"))?;
    Some(Function {
        whole: brace.head_span().start as usize..brace.partner()?.span().end as usize,
        parameters: closer.partner()?.span().end as usize..closer.span().start as usize,
    })
}
