//! Reduces the text that a completion reads.
//!
//! Clang reads in one pass, so what the last parse knew of the text before the first edit is still true, however
//! broken the rest is.

use super::focus::Known;
use super::starting_in;
use crate::protocol::completion::{Pruning, Surroundings};
use crate::protocol::structure::{Focus, Lookup, LookupKind, Statement, StatementKind};
use crate::syntax::lexer::{Lexer, Token, TokenKind, word_at};
use crate::syntax::scopes::Block;
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

impl Known<'_> {
    /// For a completion in the body around `span`, which holds the caret and the edits. No name is left out.
    pub fn focus_for_completion(&self, span: Span) -> Option<Focus> {
        let body = self.structure.body_around(span)?;
        let mut focus = self.around(body);
        // Only a template's body can tell what a generic lambda is called with.
        let others = self.others(body, focus.part).filter(|it| !it.is_template);
        focus.omitted =
            others.map(|it| if it.declares.is_empty() { it.omissible } else { it.inside() }).collect();
        Some(focus)
    }

    /// What a completion at `site` can do without. Most of its time would go into instantiating what those statements
    /// use. `is_offered` tells the locals that it must list.
    pub fn pruning(&self, span: Span, site: u32, is_offered: impl Fn(&str) -> bool) -> Pruning {
        let Some(body) = self.structure.body_around(span) else { return Pruning::default() };
        let statements = starting_in(&self.structure.statements, body.span, |it| it.span);
        let kept = self.with_continued(statements, Span::new(span.start, body.span.end));
        // No type is expected at a statement's start, so Clang would tell nothing new of a local there.
        let is_at_start = self.starts_statement(statements, span, site);
        let comments =
            if is_at_start { self.comments_with_gaps(Span::new(body.span.start, site)) } else { Vec::new() };
        let is_known = |statement: &Statement| {
            let Span { start, end } = statement.span;
            is_at_start
                && statement.kind.variables().iter().all(|variable| variable.ty.is_some())
                && !comments.iter().any(|comment| comment.start <= end && start <= comment.end)
        };
        let is_wanted = |statement: &Statement, name: &str| is_offered(name) && !is_known(statement);
        let pruned = self.unneeded(statements, kept, site, is_wanted).spans;
        let is_visible = |it: &&Statement| {
            matches!(it.kind, StatementKind::Declaration { block, .. } if block.contains(site))
                && pruned.binary_search(&it.span).is_ok()
        };
        let variables = statements.iter().filter(is_visible).flat_map(|it| it.kind.variables());
        let locals = variables.filter(|variable| is_offered(&variable.name)).cloned().collect();
        Pruning { statements: pruned, locals }
    }

    /// Whether `site` is next to a known statement, with no edit before it but to white space.
    fn starts_statement(&self, statements: &[Statement], edited: Span, site: u32) -> bool {
        let is_blank =
            |start, end| start <= end && Span::new(start, end).of(self.text).trim_ascii().is_empty();
        let word = word_at(self.text.as_bytes(), site);
        let is_next = |it: &Statement| is_blank(it.span.end, site) || is_blank(word.end, it.span.start);
        is_blank(edited.start, site) && statements.iter().any(is_next)
    }

    /// Each comment in `span`, stretched to the code that Clang may take it to be about.
    fn comments_with_gaps(&self, span: Span) -> Vec<Span> {
        let stretched = |comment: Token| {
            let before = Span::new(0, comment.span.start).of(self.text).trim_end_matches([' ', '\t']);
            let after = Span::new(comment.span.end, self.text.len() as u32).of(self.text).trim_ascii_start();
            Span::from(before.len()..self.text.len() - after.len())
        };
        let tokens = Lexer::within(self.text.as_bytes(), span);
        tokens.filter(|token| token.kind == TokenKind::Comment).map(stretched).collect()
    }

    /// Code that sees the same precompiled names as `site` does. `None` if one of the `edited` spans may have
    /// changed that.
    pub fn surroundings(&self, site: u32, edited: &[Span]) -> Option<Surroundings> {
        let is_outdated = edited.iter().any(|&span| span.start < site && self.may_change_lookup(span));
        if is_outdated || self.misses_using_directive(site) {
            return None;
        }
        let lookups =
            || self.structure.lookups.iter().filter(|it| it.span.start < site && site < it.span.end);
        let innermost = lookups().rfind(|it| it.kind == LookupKind::Inside);
        let namespaces = innermost.and_then(|it| it.namespaces.as_deref()).unwrap_or_default();
        let mut surroundings = Surroundings { are_known: true, ..Surroundings::default() };
        for Lookup { namespaces: home, kind, .. } in lookups() {
            let code = match kind {
                LookupKind::Inside => continue,
                LookupKind::Using(name) => format!("using namespace ::{name};"),
                LookupKind::Alias { name, target } => format!("namespace {name} = ::{target};"),
            };
            match home {
                Some(home) => {
                    surroundings.before += &format!("{home}{code}{}", "}".repeat(home.matches('{').count()))
                }
                None => surroundings.in_function += &code,
            }
            if let LookupKind::Using(name) = kind
                && home.as_ref().is_none_or(|home| namespaces.starts_with(home))
            {
                surroundings.used.push(name.clone());
            }
        }
        surroundings.before += namespaces;
        Some(surroundings)
    }

    /// Clang drops a broken statement from its AST, with all that is in it.
    fn misses_using_directive(&self, site: u32) -> bool {
        let start = self.structure.bodies.iter().map(|body| body.span.start).rfind(|&start| start < site);
        let tokens = Lexer::within(self.text.as_bytes(), Span::new(start.unwrap_or(0), site)).code();
        tokens.clone().zip(tokens.skip(1)).any(|(first, second)| {
            [first, second].map(|token| token.span.of(self.text)) == ["using", "namespace"]
                && starting_in(&self.structure.lookups, first.span, |it| it.span).is_empty()
        })
    }

    fn may_change_lookup(&self, edited: Span) -> bool {
        let text = self.text;
        let line_start = Span::new(0, edited.start).of(text).rfind('\n').map_or(0, |end| end as u32 + 1);
        let is_in_body = self.structure.body_around(edited).is_some();
        let mut tokens = Lexer::within(text.as_bytes(), Span::new(line_start, edited.end)).code();
        tokens.any(|token| match token.span.of(text) {
            "namespace" => true,
            "{" | "}" => !is_in_body,
            _ => false,
        })
    }
}

/// The surroundings of `site` as they are spelled. They tell only which qualifiers a new name can do without.
pub fn spelled_surroundings(text: &str, site: u32) -> Surroundings {
    let (tree, mut surroundings) = (Tree::new(text.as_bytes(), Span::new(0, site)), Surroundings::default());
    for block in tree.open_braces().into_iter().map(Node::block) {
        if let Block::Namespace(names) = block {
            surroundings.before.extend(names.iter().map(|name| format!("namespace {name} {{")));
        }
    }
    let is_directive =
        |it: &Node| it.is("namespace") && it.previous().is_some_and(|before| before.is("using"));
    for first in tree.unclosed().filter(is_directive).filter_map(Node::next) {
        let name = first.qualified_name().map(Node::text).collect::<Vec<_>>().join("::");
        surroundings.in_function += &format!("using namespace {name};");
        surroundings.used.push(name);
    }
    surroundings
}

/// Blanks statements that [`Known::pruning`] chose.
pub fn prune(text: &mut [u8], statements: &[Span]) {
    statements.iter().for_each(|&span| super::omit(text, span));
}
