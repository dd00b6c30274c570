//! Narrows a focus on a long body to the edited statements, and the declarations that they need.

use rustc_hash::FxHashSet;

use super::focus::Known;
use super::{length, starting_in, words};
use crate::protocol::structure::{Focus, Narrowing, Part, Statement, StatementKind};
use crate::syntax::lexer::Lexer;
use crate::text::Span;

/// With fewer bytes of statements than this to leave out, the body is parsed whole.
const LEAST_SAVING: usize = 500;

/// The statements that a parse leaves out, in order, and the variables that they declare.
#[derive(Default)]
pub(super) struct Unneeded {
    pub spans: Vec<Span>,
    pub names: Vec<String>,
}

impl Known<'_> {
    /// Leaves the focus as it is if the body has a warning, which only all of its statements can confirm.
    pub fn narrow(&self, focus: &mut Focus, edited: Span, loads_modules: bool) {
        let body = self.structure.body_around(edited).filter(|_| focus.part != Part::Declarations);
        let Some(body) = body else { return };
        if self.diagnostics.iter().any(|it| it.flag().is_some() && body.definition.contains(it.span.start)) {
            return;
        }
        let statements = starting_in(&self.structure.statements, body.span, |it| it.span);
        let mut kept = self.with_continued(statements, edited);
        // A changed declaration may change the meaning of all that follows.
        let is_changed = |it: &Statement| it.span.start <= edited.end && edited.start <= it.span.end;
        if statements.iter().any(|it| is_changed(it) && matches!(it.kind, StatementKind::Declaration { .. }))
        {
            kept.end = body.span.end;
        } else if let Some(next) = self.swallowed(statements, edited) {
            kept.end = next.span.start;
        }
        let unneeded = self.unneeded(statements, kept, body.span.end, |_, _| false);
        // Over modules any statement may be slow, since Clang merges what it uses from each of them.
        if length(&unneeded.spans) > if loads_modules { 0 } else { LEAST_SAVING } {
            focus.omitted.extend(unneeded.spans);
            focus.omitted.sort_unstable();
            focus.narrowing = Some(Narrowing { edited, hidden: unneeded.names });
        }
    }

    /// Extends `edited` back to the end of the statement before it, if what was typed may be that statement's
    /// `else`.
    pub(super) fn with_continued(&self, statements: &[Statement], edited: Span) -> Span {
        let earlier = statements.iter().filter(|it| it.span.end < edited.start);
        let last = earlier.max_by_key(|it| (it.span.end, it.span.len()));
        let continued = last.filter(|it| it.kind == StatementKind::Control);
        Span::new(continued.map_or(edited.start, |it| it.span.end), edited.end)
    }

    /// The statement after the edit, if Clang will read that as the rest of an unfinished one.
    fn swallowed<'s>(&self, statements: &'s [Statement], edited: Span) -> Option<&'s Statement> {
        let next = statements.iter().find(|it| it.span.start > edited.end)?;
        let before = statements.iter().map(|it| it.span.start).rfind(|&start| start < edited.start);
        let typed = Span::new(before.unwrap_or(edited.start), next.span.start);
        let last = Lexer::within(self.text.as_bytes(), typed).code().last()?;
        (!matches!(last.span.of(self.text), ";" | "{" | "}")).then_some(next)
    }

    /// The outermost statements that do not touch `kept`, and declare nothing that is wanted, or that is spelled
    /// in the code which stays before `end`.
    pub(super) fn unneeded(
        &self,
        statements: &[Statement],
        kept: Span,
        mut end: u32,
        is_wanted: impl Fn(&Statement, &str) -> bool,
    ) -> Unneeded {
        let mut candidates: Vec<&Statement> = Vec::new();
        for statement in statements.iter().filter(|it| it.is_omissible && it.span.end <= end) {
            let is_apart = statement.span.end < kept.start || kept.end < statement.span.start;
            if is_apart && candidates.last().is_none_or(|outer| outer.span.end <= statement.span.start) {
                candidates.push(statement);
            }
        }
        let (mut unneeded, mut spelled) = (Unneeded::default(), FxHashSet::default());
        for statement in candidates.into_iter().rev() {
            spelled.extend(words(self.text, Span::new(statement.span.end, end)));
            let names = || statement.kind.variables().iter().map(|variable| &variable.name);
            if names().any(|name| spelled.contains(name.as_str()) || is_wanted(statement, name)) {
                end = statement.span.end;
            } else {
                end = statement.span.start;
                unneeded.spans.push(statement.span);
                unneeded.names.extend(names().filter(|name| !name.is_empty()).cloned());
            }
        }
        unneeded.spans.reverse();
        unneeded
    }
}
