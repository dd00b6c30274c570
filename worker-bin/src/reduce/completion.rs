//! Reduces the text that a completion reads.
//!
//! Clang reads in one pass, so what the last parse knew of the text before the first edit is still true, however
//! broken the rest is.

use super::focus::Known;
use super::starting_in;
use crate::protocol::completion::Surroundings;
use crate::protocol::structure::{Focus, Lookup, LookupKind};
use crate::syntax::lexer::Lexer;
use crate::syntax::scopes::Block;
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

impl Known<'_> {
    /// For a completion in the body around `span`, which holds the caret and the edits. No name is left out.
    pub fn focus_for_completion(&self, span: Span) -> Option<Focus> {
        let body = self.structure.body_around(span)?;
        let mut focus = self.around(body);
        let others = self.others(body, focus.part);
        focus.omitted =
            others.map(|it| if it.declares.is_empty() { it.omissible } else { it.inside() }).collect();
        Some(focus)
    }

    /// The statements that cannot change the result at `site`. Most of a completion's time would go into
    /// instantiating what they use. `is_offered` tells the locals to keep.
    pub fn statements_to_prune(&self, span: Span, site: u32, is_offered: impl Fn(&str) -> bool) -> Vec<Span> {
        let Some(body) = self.structure.body_around(span) else { return Vec::new() };
        let statements = starting_in(&self.structure.statements, body.span, |it| it.span);
        let kept = self.with_continued(statements, Span::new(span.start, body.span.end));
        self.unneeded(statements, kept, site, is_offered).spans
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

/// Blanks statements that [`Known::statements_to_prune`] chose.
pub fn prune(text: &mut [u8], statements: &[Span]) {
    statements.iter().for_each(|&span| super::omit(text, span));
}
