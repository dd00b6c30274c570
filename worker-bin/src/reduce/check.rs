//! Checks a focused parse by what Clang made of it.

use super::diagnostics::needs_whole_file;
use super::starting_in;
use crate::protocol::diagnostic::Diagnostic;
use crate::protocol::structure::{Body, Focus, Narrowing, Part, Refuted, Structure};
use crate::syntax::lexer::Lexer;
use crate::text::Span;

/// What came of a focused parse.
pub struct Outcome<'a> {
    /// As the user has it.
    pub text: &'a str,
    pub focus: &'a Focus,
    pub structure: &'a Structure,
    /// What the macros that are used in a span expand to. `None` stands for one that could not be expanded.
    pub expansions: &'a dyn Fn(Span) -> Vec<Option<String>>,
}

impl Outcome<'_> {
    /// Keeps those of its diagnostics that the omissions did not cause.
    pub fn confirm(&self, mut diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Refuted> {
        let Self { focus, structure, .. } = self;
        let misses_name = |it: &Diagnostic| focus.hidden.iter().any(|name| it.message.contains(name));
        if diagnostics.iter().any(|it| it.is_hard_error() && misses_name(it)) {
            return Err(Refuted::Focus);
        }
        diagnostics.retain(|it| !needs_whole_file(it, structure));
        if focus.part == Part::Declarations {
            let emptied: Vec<_> =
                focus.omitted.iter().map(|&inside| self.body_with(inside)).collect::<Result<_, _>>()?;
            // An empty body draws complaints of its own, such as that it uses no parameter.
            diagnostics.retain(|it| {
                let next = emptied.get(emptied.partition_point(|body| body.span.end <= it.span.start));
                next.is_none_or(|body| {
                    !if it.is_hard_error() { body.span } else { body.definition }.contains(it.span.start)
                })
            });
            return Ok(diagnostics);
        }
        let body = self.body_with(Span::new(focus.region.start + 1, focus.region.end.saturating_sub(1)))?;
        diagnostics.retain(|it| it.places().any(|place| body.definition.contains(place)));
        match &focus.narrowing {
            Some(narrowing) => self.confirm_narrowed(narrowing, diagnostics),
            None => Ok(diagnostics),
        }
    }

    /// Clang must find a body where one was, and still one that no other code depends on. A brace, a comment or
    /// a macro's call that was left open moves its end.
    fn body_with(&self, inside: Span) -> Result<&Body, Refuted> {
        self.structure.body_around(inside).filter(|body| body.inside() == inside).ok_or(Refuted::Focus)
    }

    /// A warning may come of following the statements, so only errors are kept.
    fn confirm_narrowed(
        &self,
        narrowing: &Narrowing,
        found: Vec<Diagnostic>,
    ) -> Result<Vec<Diagnostic>, Refuted> {
        let omitted = starting_in(&self.focus.omitted, self.focus.region, |&span| span);
        let (errors, warnings): (Vec<_>, Vec<_>) = found.into_iter().partition(Diagnostic::is_hard_error);
        let is_on_edited_line = |it: &Diagnostic| {
            let (offset, edited) = (it.span.start, narrowing.edited);
            let between = Span::new(offset.min(edited.end), offset.max(edited.start));
            edited.touches(offset) || !between.of(self.text).contains('\n')
        };
        let needs_warnings = errors.is_empty() && warnings.iter().any(is_on_edited_line);
        let is_confirmed = omitted.iter().all(|&span| self.left_an_empty_statement(span))
            && !errors.iter().any(|it| omitted.iter().any(|span| span.contains(it.span.start)))
            && !needs_warnings
            && !self.may_use_hidden_variable(narrowing, omitted);
        if is_confirmed { Ok(errors) } else { Err(Refuted::Narrowing) }
    }

    /// Whether Clang read the `;` that was left as a statement of its own. If so, the code before it was complete.
    fn left_an_empty_statement(&self, omitted: Span) -> bool {
        let semicolon = Span::new(omitted.end.saturating_sub(1), omitted.end);
        !starting_in(&self.structure.statements, semicolon, |it| it.span).is_empty()
    }

    /// A macro may use a variable that is not spelled in its arguments.
    fn may_use_hidden_variable(&self, narrowing: &Narrowing, omitted: &[Span]) -> bool {
        let Some(first) = omitted.first().filter(|_| !narrowing.hidden.is_empty()) else { return false };
        let uses_one = |expanded: &String| {
            let mut words = Lexer::new(expanded.as_bytes()).map(|token| token.span.of(expanded));
            words.any(|word| narrowing.hidden.iter().any(|name| name == word))
        };
        let expansions = (self.expansions)(Span::new(first.end, self.focus.region.end));
        expansions.iter().any(|expanded| expanded.as_ref().is_none_or(uses_one))
    }
}
