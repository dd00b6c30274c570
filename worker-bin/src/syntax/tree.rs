//! The token tree: the code of a region, with each bracket paired.
//!
//! It takes any text. A brace closes the half-typed parentheses inside it, and a stray parenthesis closes no brace.
//! Each branch of an `#if` starts with the brackets that were open before it, and the first live branch decides
//! what is open afterwards. A method that cannot tell returns `None`.

use super::conditionals::Conditionals;
use super::directives::{Directive, DirectiveKind};
use super::lexer::{Lexer, Token, TokenKind};
use crate::text::Span;

/// How many open brackets a closer looks through for its own, so that broken text takes linear time.
pub(super) const LOOKBACK: usize = 64;
/// How many tokens and closed brackets a list of template arguments may have.
const LONGEST_ARGUMENTS: usize = 512;

type Index = u32;

struct Entry {
    token: Token,
    /// The innermost bracket that is open around it.
    parent: Option<Index>,
    partner: Option<Index>,
}

/// What was open at a conditional's start, and at the end of its first live branch.
struct Fork {
    before: Option<Index>,
    after: Option<Option<Index>>,
}

#[derive(Default)]
pub struct Tree<'a> {
    text: &'a [u8],
    entries: Vec<Entry>,
    /// The innermost bracket that is open.
    open: Option<Index>,
    conditionals: Conditionals<'a>,
    forks: Vec<Fork>,
    /// The branches of some conditional leave different numbers of brackets open.
    is_ambiguous: bool,
    last_branch_decides: bool,
}

impl<'a> Tree<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        Self::new(text, Span::from(0..text.len()))
    }

    /// Reads `region`, which starts between tokens.
    pub fn new(text: &'a [u8], region: Span) -> Self {
        let mut tree = Self::empty(text);
        Lexer::over(text, region).for_each(|token| tree.push(token));
        tree
    }

    /// Reads from `start` to the end of that statement or of the bracket around it, and at most `limit` tokens.
    pub fn of_statement(text: &'a [u8], start: u32, limit: usize) -> Self {
        Self::up_to(text, start, limit, b";)]}")
    }

    /// Reads at most `limit` tokens, up to and with the first of `ends` that is in no bracket.
    pub(super) fn up_to(text: &'a [u8], start: u32, limit: usize, ends: &[u8]) -> Self {
        let mut tree = Self::empty(text);
        for token in Lexer::over(text, Span::new(start, text.len() as u32)).take(limit) {
            let is_outermost = tree.open.is_none();
            tree.push(token);
            if is_outermost && matches!(token.span.of_bytes(text), [byte] if ends.contains(byte)) {
                break;
            }
        }
        tree
    }

    /// Reads from the bracket at or after `start` to its partner.
    pub fn of_bracket(text: &'a [u8], start: u32) -> Self {
        let mut tree = Self::empty(text);
        for token in Lexer::over(text, Span::new(start, text.len() as u32)) {
            tree.push(token);
            if !tree.entries.is_empty() && tree.open.is_none() && tree.forks.is_empty() {
                break;
            }
        }
        tree
    }

    /// For a caller that also reads comments or directives, and pushes each token itself.
    pub fn empty(text: &'a [u8]) -> Self {
        Self { text, ..Self::default() }
    }

    /// Lets the last live branch of each `#if`, not the first, decide what is open afterwards.
    pub fn following_last_branches(self) -> Self {
        Self { last_branch_decides: true, ..self }
    }

    pub fn push(&mut self, token: Token) {
        let index = self.entries.len() as Index;
        let mut entry = Entry { token, parent: self.open, partner: None };
        match (token.kind, token.span.of_bytes(self.text)) {
            (TokenKind::Comment, _) => return,
            (TokenKind::Directive, _) => return self.follow(Directive::at(self.text, token.span)),
            (_, b"(" | b"[" | b"{") => self.open = Some(index),
            (_, closer @ (b")" | b"]" | b"}")) => {
                if let Some(opener) = self.opener_for(closer) {
                    let is_dead = self.conditionals.open().last().is_some_and(|branch| branch.is_dead());
                    let opening = &mut self.entries[opener as usize];
                    let is_opened_in_branch =
                        self.forks.last().is_none_or(|fork| fork.before.is_none_or(|before| before < opener));
                    if !is_dead || is_opened_in_branch {
                        opening.partner.get_or_insert(index);
                    }
                    (entry.parent, entry.partner) = (opening.parent, Some(opener));
                    self.open = entry.parent;
                }
            }
            _ => {}
        }
        self.entries.push(entry);
    }

    fn opener_for(&self, closer: &[u8]) -> Option<Index> {
        let wanted = match closer {
            b")" => "(",
            b"]" => "[",
            _ => "{",
        };
        let found = self.open_brackets().take(LOOKBACK).find(|it| it.is(wanted) || it.is("{"))?;
        found.is(wanted).then_some(found.index)
    }

    fn follow(&mut self, directive: Directive<'a>) {
        if directive.kind == DirectiveKind::If {
            self.forks.push(Fork { before: self.open, after: None });
        }
        let Some(ended) = self.conditionals.step(directive) else { return };
        let Some(mut fork) = self.forks.pop() else { return };
        if !ended.is_dead() {
            let after = *fork.after.get_or_insert(self.open);
            self.is_ambiguous |= !self.are_alike(after, self.open);
            if self.last_branch_decides {
                fork.after = Some(self.open);
            }
        }
        self.open = fork.before;
        if directive.kind == DirectiveKind::Else {
            return self.forks.push(fork);
        }
        self.open = fork.after.unwrap_or(fork.before);
        // Without an `#else`, no branch may be taken.
        self.is_ambiguous |= ended.start.keyword != b"else" && !self.are_alike(self.open, fork.before);
    }

    /// Whether the same sorts of bracket are open at two places.
    fn are_alike(&self, mut left: Option<Index>, mut right: Option<Index>) -> bool {
        for _ in 0..LOOKBACK {
            match (self.node(left), self.node(right)) {
                _ if left == right => return true,
                (Some(a), Some(b)) if a.bytes() == b.bytes() => {
                    (left, right) = (a.entry().parent, b.entry().parent)
                }
                _ => return false,
            }
        }
        false
    }

    fn node(&self, index: Option<Index>) -> Option<Node<'_>> {
        index.filter(|&index| (index as usize) < self.entries.len()).map(|index| Node { tree: self, index })
    }

    /// Whether the brackets pair the same way whichever branches are taken.
    pub fn is_certain(&self) -> bool {
        !self.is_ambiguous
    }

    /// Whether every bracket has its partner, whichever branches are taken.
    pub fn is_balanced(&self) -> bool {
        let mut brackets = self.nodes().filter(|it| it.is_opener() || it.is_any(&[")", "]", "}"]));
        self.is_certain() && brackets.all(|it| it.partner().is_some())
    }

    /// The conditionals as they are at the end of the region.
    pub fn conditionals(&self) -> &Conditionals<'a> {
        &self.conditionals
    }

    /// Every token of code, in order. Comments and directives are no nodes.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + Clone {
        (0..self.entries.len() as Index).map(|index| Node { tree: self, index })
    }

    pub fn first(&self) -> Option<Node<'_>> {
        self.nodes().next()
    }

    pub fn last(&self) -> Option<Node<'_>> {
        self.nodes().next_back()
    }

    /// The first token that starts at `offset` or later.
    pub fn first_from(&self, offset: u32) -> Option<Node<'_>> {
        self.node(Some(self.entries.partition_point(|it| it.token.span.start < offset) as Index))
    }

    /// The last token that ends at `offset` or earlier.
    pub fn last_before(&self, offset: u32) -> Option<Node<'_>> {
        self.node((self.entries.partition_point(|it| it.token.span.end <= offset) as Index).checked_sub(1))
    }

    /// The brackets that are open at the end of the region, innermost first.
    pub fn open_brackets(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        std::iter::successors(self.node(self.open), |it| it.parent())
    }

    /// The tokens from the end of the region backwards, less the brackets that are closed and all in them.
    pub fn unclosed(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        let skipping = std::iter::successors(self.last(), |it| it.group_start().previous());
        skipping.filter(|it| it.group_start() == *it)
    }
}

/// A token in its tree.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: Index,
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    pub fn span(self) -> Span {
        self.entry().token.span
    }

    pub fn kind(self) -> TokenKind {
        self.entry().token.kind
    }

    pub fn bytes(self) -> &'t [u8] {
        self.span().of_bytes(self.tree.text)
    }

    /// Empty if it is not UTF-8.
    pub fn text(self) -> &'t str {
        str::from_utf8(self.bytes()).unwrap_or_default()
    }

    pub fn is(self, spelling: &str) -> bool {
        self.bytes() == spelling.as_bytes()
    }

    pub fn is_any(self, spellings: &[&str]) -> bool {
        spellings.iter().any(|spelling| self.is(spelling))
    }

    /// Whether it is an identifier or a keyword.
    pub fn is_word(self) -> bool {
        self.kind() == TokenKind::Word
    }

    pub fn is_opener(self) -> bool {
        matches!(self.bytes(), b"(" | b"[" | b"{")
    }

    pub fn next(self) -> Option<Self> {
        self.tree.node(Some(self.index + 1))
    }

    pub fn previous(self) -> Option<Self> {
        self.tree.node(self.index.checked_sub(1))
    }

    /// The other bracket of its pair.
    pub fn partner(self) -> Option<Self> {
        self.tree.node(self.entry().partner)
    }

    /// The innermost bracket that is open around it. A bracket is not inside its own pair.
    pub fn parent(self) -> Option<Self> {
        self.tree.node(self.entry().parent)
    }

    /// The brackets that are open around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(self.parent(), |it| it.parent())
    }

    /// For a closing bracket its partner, and else itself.
    pub fn group_start(self) -> Self {
        self.partner().filter(|partner| partner.index < self.index).unwrap_or(self)
    }

    /// For an opening bracket its partner, and else itself. `None` if that bracket is never closed.
    pub fn group_end(self) -> Option<Self> {
        if self.is_opener() { self.partner() } else { Some(self) }
    }

    /// What follows this token, or this pair of brackets, inside the same parent.
    pub fn next_sibling(self) -> Option<Self> {
        let next = self.group_end()?.next()?;
        (next.group_start() == next).then_some(next)
    }

    /// What precedes this token, or this pair of brackets, inside the same parent. A pair is given by its opener.
    pub fn previous_sibling(self) -> Option<Self> {
        let previous = self.group_start().previous()?;
        (!previous.is_opener()).then(|| previous.group_start())
    }

    /// Itself and the siblings after it.
    pub fn onwards(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(Some(self), |it| it.next_sibling())
    }

    /// Itself and the siblings before it, nearest first.
    pub fn backwards(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(Some(self.group_start()), |it| it.previous_sibling())
    }

    /// What is directly inside an opening bracket.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let first = self.next().filter(|first| self.is_opener() && first.group_start() == *first);
        first.into_iter().flat_map(Self::onwards)
    }

    /// The other end of the template arguments that this `<` opens or this `>` closes, if that is what it does.
    /// Only Clang can tell them from comparisons, so this goes by their nesting alone.
    pub fn angle_partner(self) -> Option<Self> {
        let (other, step): (_, fn(Self) -> Option<Self>) = match self.bytes() {
            b"<" => (">", Self::next_sibling),
            b">" => ("<", Self::previous_sibling),
            _ => return None,
        };
        let mut depth = 0;
        let siblings = std::iter::successors(Some(self), |&it| step(it)).take(LONGEST_ARGUMENTS);
        siblings.take_while(|it| !it.is(";")).find(|it| {
            depth += i32::from(it.bytes() == self.bytes()) - i32::from(it.is(other));
            depth == 0
        })
    }

    /// The comma-separated items in the brackets or template arguments that this token opens.
    /// `None` if they are not closed.
    pub fn items(self) -> Option<Vec<Span>> {
        let closer = if self.is_opener() { self.partner() } else { self.angle_partner() }?;
        let (mut items, mut item, mut node) = (Vec::new(), None::<Span>, self.next()?);
        while node.index < closer.index {
            let last = if node.is("<") { node.angle_partner().unwrap_or(node) } else { node.group_end()? };
            if node.is(",") {
                items.push(item.take().unwrap_or(Span::at(node.span().start)));
            } else {
                item = Some(item.unwrap_or(node.span()).join(last.span()));
            }
            node = last.next()?;
        }
        items.extend(item);
        Some(items)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} at {}", self.text(), self.span().start)
    }
}
