//! Reads statements, and the heads of blocks, from the token tree.
//!
//! Any word may be a macro, so what is read here may choose what to parse, and never what to show.

use super::tree::{Node, Tree};
use crate::text::Span;

/// What a brace opens, going by its head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block<'t> {
    /// With the parts of its name. An unnamed one has none.
    Namespace(Vec<&'t str>),
    /// `extern "C" {`.
    Linkage,
    /// Its head ends in a parenthesis, as a function's or a loop's does.
    AfterParenthesis,
    Other,
}

impl Block<'_> {
    /// Whether what is in it is at namespace level.
    pub fn holds_declarations(&self) -> bool {
        matches!(self, Block::Namespace(_) | Block::Linkage)
    }
}

impl<'t> Node<'t> {
    /// Whether a new statement or declaration starts after this token, or after the braces that it opens.
    fn ends_statement(self) -> bool {
        let starts_another = |next: Node| next.is_word() || next.is_any(&["::", "[", "~"]);
        self.is(";") || self.is("{") && self.next_sibling().is_some_and(starts_another)
    }

    /// The tokens and pairs of brackets before this one in its statement, in order.
    pub fn head(self) -> Vec<Self> {
        let mut head: Vec<_> = self.backwards().skip(1).take_while(|it| !it.ends_statement()).collect();
        head.reverse();
        head
    }

    /// From the start of its statement to just before it.
    pub fn head_span(self) -> Span {
        Span::new(self.head().first().unwrap_or(&self).span().start, self.span().start)
    }

    /// What this brace opens.
    pub fn block(self) -> Block<'t> {
        let head = self.head();
        match (&head[..], head.iter().position(|it| it.is("namespace"))) {
            (_, Some(keyword)) => {
                let names = head[keyword + 1..].iter().filter(|it| it.is_word() && !it.is("inline"));
                Block::Namespace(names.map(|it| it.text()).collect())
            }
            ([.., keyword, _], _) if keyword.is("extern") => Block::Linkage,
            ([.., last], _) if last.is("(") => Block::AfterParenthesis,
            _ => Block::Other,
        }
    }
}

impl Tree<'_> {
    /// The braces that are open at the end of the region, outermost first.
    pub fn open_braces(&self) -> Vec<Node<'_>> {
        let mut braces: Vec<_> = self.open_brackets().filter(|it| it.is("{")).collect();
        braces.reverse();
        braces
    }

    /// Whether the end of the region is at namespace level, outside any other bracket.
    pub fn is_among_declarations(&self) -> bool {
        self.is_certain() && self.open_brackets().all(|it| it.is("{") && it.block().holds_declarations())
    }

    /// The statement that is unfinished at the end of the region, without its closed brackets, last token first.
    pub fn unfinished_statement(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        self.unclosed().take_while(|it| !it.is(";"))
    }

    /// What closes every bracket that is open at the end of the region, so that a declaration can follow.
    pub fn closers(&self) -> String {
        let closer = |opener: Node| match opener.bytes() {
            b"(" => ')',
            b"[" => ']',
            _ => '}',
        };
        self.open_brackets().map(closer).chain([';']).collect()
    }
}
