//! Finds the words of a file that no mention spells, and records those that stay without a meaning.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::Declared;
use super::symbols::macro_parameters;
use super::table::{Mention, Source};
use super::walk::is_container;
use crate::clang::Place;
use crate::protocol::names::{
    Modifiers, Occurrence, Roles, SymbolFlags, SymbolId, SymbolKind, Token, TokenType,
};
use crate::syntax::blocks::Blocks;
use crate::syntax::brackets::Brackets;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::keywords::is_keyword;
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::tree::Tree;
use crate::text::Span;

const LOCALS_SEARCHED: usize = 1024;

/// A word that no mention spells.
pub(super) struct Gap {
    pub span: Span,
    /// Those that it has if it stays unresolved.
    pub roles: Roles,
    /// Whether the indexer may know it.
    pub is_promising: bool,
    /// Whether it is in code that is compiled.
    pub is_live: bool,
    /// How it is coloured, as a dependent name or a macro that is not defined.
    pub token: Option<TokenType>,
    /// The local symbol of its name that is in scope.
    pub local: Option<SymbolId>,
}

/// Tells whether each of a rising series of offsets is in one of some spans.
pub(super) struct Sweep {
    /// The last to start comes first.
    pending: Vec<Span>,
    covered_to: u32,
}

impl Sweep {
    pub fn new(spans: impl Iterator<Item = Span>) -> Self {
        let mut pending: Vec<_> = spans.collect();
        pending.sort_unstable_by(|a, b| b.cmp(a));
        Self { pending, covered_to: 0 }
    }

    pub fn covers(&mut self, offset: u32) -> bool {
        while let Some(span) = self.pending.pop_if(|span| span.start <= offset) {
            self.covered_to = self.covered_to.max(span.end);
        }
        offset < self.covered_to
    }
}

impl<'u> Source<'u> {
    pub(super) fn gaps(&self, mut skipped: Vec<Span>, is_typed: bool) -> Vec<Gap> {
        skipped.retain(|it| it.overlaps(self.region));
        let mut in_macro = Sweep::new(self.expansions.iter().map(|(&start, &end)| Span::new(start, end)));
        let mut known = Sweep::new(self.mentions.iter().filter(|it| it.is_spelled()).map(|it| it.span));
        let mut skipped = Sweep::new(skipped.into_iter());
        let mut templates = Sweep::new(self.templates.iter().copied());
        let mut is_gap = |span: Span, is_member: bool| {
            let word = span.of_bytes(self.text);
            !known.covers(span.start)
                && (!is_keyword(word) || is_member && word == b"operator")
                && !self.expansions.contains_key(&span.start)
        };
        let is_local = |it: &&Mention| {
            it.roles.contains(Roles::DECLARATION)
                && it.declared.flags & (SymbolFlags::LOCAL | SymbolFlags::MEMBER) == SymbolFlags::LOCAL
                && it.declared.kind != SymbolKind::TemplateParameter
        };
        let (mut locals, mut blocks) = (self.mentions.iter().filter(is_local).peekable(), Blocks::default());
        let mut gaps = Vec::new();
        // For each open parenthesis, the token before it.
        let mut openers = Brackets::<&[u8]>::default();
        let (mut previous, mut attribute_depth): (&[u8], _) = (b"", None);
        // The names after this statement's `typename`s and the like are read only once a gap asks for them.
        let (mut type_keywords, mut type_names) = (Vec::new(), FxHashSet::default());
        for token in self.lexer() {
            let (span, text) = (token.span, token.span.of_bytes(self.text));
            let is_live = !skipped.covers(span.start);
            if is_live && token.kind != TokenKind::Directive {
                blocks.step(text);
            }
            while let Some(local) = locals.next_if(|it| it.span.start <= span.start) {
                blocks.declare(&*local.declared);
            }
            match (token.kind, text) {
                (TokenKind::Directive, _) => {
                    gaps.extend(self.directive_gaps(span).into_iter().filter(|gap| is_gap(gap.span, false)));
                    continue;
                }
                (_, b"(" | b")") => _ = openers.step(text, previous),
                (_, b";") => type_keywords.clear(),
                (_, b"[") if previous == b"[" => attribute_depth = Some(openers.values().count()),
                (_, b"]") => attribute_depth = None,
                (_, b"typename" | b"public" | b"protected" | b"private") => type_keywords.push(span),
                // The name of an attribute is no symbol, though its arguments may be.
                _ if attribute_depth.is_some_and(|depth| depth == openers.values().count())
                    || openers.values().take(2).eq([&b"("[..], b"__attribute__"]) => {}
                (TokenKind::Word, _) if is_gap(span, !position(previous).is_empty()) => {
                    let is_dependent = is_live && templates.covers(span.start);
                    let is_operand =
                        || openers.values().take(8).any(|it| matches!(it, b"noexcept" | b"switch" | b"for"));
                    let mut roles = Roles::UNRESOLVED | position(previous);
                    if previous == b"template" {
                        roles |= Roles::AFTER_DOT | Roles::QUALIFIED;
                    }
                    roles.set(Roles::DEPENDENT, is_dependent);
                    if is_dependent && roles.contains(Roles::QUALIFIED) {
                        type_names.extend(type_keywords.drain(..).filter_map(|it| self.last_name_after(it)));
                    }
                    let token = match self.token_after(span) {
                        _ if !is_dependent => None,
                        b"::" => Some(TokenType::Type),
                        _ if matches!(previous, b"::" | b"template") && type_names.contains(&span) => {
                            Some(TokenType::Type)
                        }
                        next => (next == b"(" || roles.intersects(Roles::AFTER_DOT | Roles::QUALIFIED))
                            .then_some(TokenType::Unknown),
                    };
                    // A macro may drop its arguments, and a body that is being typed is full of unknown words.
                    let is_plain = !is_typed && !in_macro.covers(span.start);
                    // The indexer knows no more of a dependent member than the resolver does.
                    let is_member = is_dependent && roles.intersects(Roles::AFTER_DOT | Roles::QUALIFIED);
                    let is_promising = is_live && (!is_member && (is_dependent || is_plain) || is_operand());
                    let in_scope = blocks
                        .visible()
                        .take(LOCALS_SEARCHED)
                        .find(|it: &&&Declared| it.name.as_bytes() == text);
                    let local = in_scope.filter(|_| position(previous).is_empty()).map(|it| it.id);
                    gaps.push(Gap { span, roles, is_promising, is_live, token, local });
                }
                _ => {}
            }
            previous = text;
        }
        gaps
    }

    /// The last part of the qualified name after `keyword`, such as `type` in `typename a<b>::type`.
    fn last_name_after(&self, keyword: Span) -> Option<Span> {
        let tree = Tree::of_head(self.text, keyword.end);
        let first = tree.first()?.onwards().find(|it| !it.is_any(&["decltype", "("]))?;
        Some(first.qualified_name().last()?.span())
    }

    /// The words of a directive that may be macros, or come to name something where a macro is used.
    fn directive_gaps(&self, span: Span) -> Vec<Gap> {
        let directive = Directive::at(self.text, span);
        let parameters = match directive.kind {
            DirectiveKind::Define => {
                macro_parameters(directive.arguments.of_bytes(self.text)).unwrap_or_default()
            }
            DirectiveKind::If | DirectiveKind::Else | DirectiveKind::Undef => Vec::new(),
            _ => return Vec::new(),
        };
        let (mut gaps, mut previous) = (Vec::new(), &b""[..]);
        let mut is_test_open = false;
        for word in Lexer::within(self.text, directive.arguments).code() {
            let text = word.span.of_bytes(self.text);
            if word.kind == TokenKind::Word && !parameters.iter().any(|it| it.as_bytes() == text) {
                let roles = Roles::UNRESOLVED | Roles::IN_MACRO | position(previous);
                let is_tested = previous == b"defined" || is_test_open || directive.keyword.ends_with(b"def");
                let token = is_tested.then_some(TokenType::Macro);
                gaps.push(Gap {
                    span: word.span,
                    roles,
                    is_promising: false,
                    is_live: false,
                    token,
                    local: None,
                });
            }
            is_test_open = (previous, text) == (b"defined", b"(");
            previous = text;
        }
        gaps
    }

    /// What the code at `span` is written in, going by the mentions before it.
    pub(super) fn container_at(&self, span: Span) -> Option<SymbolId> {
        let before = &self.mentions[..self.mentions.partition_point(|it| it.span.start < span.start)];
        let last = before.iter().rev().take(16).find(|it| it.declared.kind != SymbolKind::Macro)?;
        let is_entered = last.roles.contains(Roles::DEFINITION) && is_container(&last.declared);
        if is_entered { Some(last.declared.id) } else { last.container }
    }

    pub(super) fn record(&mut self, gaps: Vec<Gap>) {
        self.sort();
        let pasted = self.mark_pasted();
        let macros = self.mentions.iter().filter(|it| it.declared.kind == SymbolKind::Macro);
        let macros: FxHashMap<&[u8], &Mention> = macros.map(|it| (it.span.of_bytes(self.text), it)).collect();
        let mut in_directives = Vec::new();
        for Gap { span, roles, token, local, .. } in gaps {
            let word = span.of_bytes(self.text);
            if let Some(&known) = macros.get(word).filter(|_| roles.contains(Roles::IN_MACRO)) {
                // A header that is read again skips the definition that an earlier reading made.
                let is_definition = known.declared.cursor.location().place()
                    == Some(Place { file: self.file, offset: span.start });
                let roles =
                    if is_definition { Roles::DECLARATION | Roles::DEFINITION } else { Roles::empty() };
                in_directives.push(Mention { span, roles, ..known.clone() });
                continue;
            }
            // A macro's argument that became part of another name, as a test's name does, refers to nothing.
            let (earlier, _) =
                pasted.split_at(pasted.partition_point(|(expansion, _)| expansion.start <= span.start));
            let mut around = earlier.iter().rev().take_while(|(expansion, _)| expansion.contains(span.start));
            if around.any(|(_, made)| memchr::memmem::find(made.name.as_bytes(), word).is_some()) {
                continue;
            }
            let container = self.container_at(span);
            self.unresolved.push(Occurrence {
                span,
                symbol: local.unwrap_or_else(|| SymbolId::unresolved(word)),
                roles,
                container,
            });
            let modifiers = match token {
                Some(TokenType::Macro) => Modifiers::GLOBAL_SCOPE,
                _ => Modifiers::DEPENDENT_NAME | Modifiers::CLASS_SCOPE,
            };
            self.keywords.extend(token.map(|ty| Token { span, ty, modifiers }));
        }
        if !in_directives.is_empty() {
            self.mentions.extend(in_directives);
            self.sort();
        }
    }
}

fn position(previous: &[u8]) -> Roles {
    match previous {
        b"." | b"->" => Roles::AFTER_DOT,
        b"::" => Roles::QUALIFIED,
        _ => Roles::empty(),
    }
}
