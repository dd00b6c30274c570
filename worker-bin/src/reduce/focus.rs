//! Chooses the part of a file that a focused parse reads.

use std::cell::LazyCell;

use super::{length, words};
use crate::protocol::diagnostic::{Diagnostic, Source};
use crate::protocol::structure::{Body, Focus, Part, Structure};
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::tree::Tree;
use crate::text::Span;

/// With fewer bytes of bodies than this to leave out, the full parse is as quick.
const LEAST_SAVING: usize = 2000;

/// A file's text, with what the last parse knew of it moved along.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub text: &'a str,
    pub structure: &'a Structure,
    pub diagnostics: &'a [Diagnostic],
}

/// The sorted offsets of some diagnostics and their notes.
struct Places(Vec<u32>);

impl Places {
    fn of<'a>(diagnostics: impl Iterator<Item = &'a Diagnostic>) -> Self {
        let mut places: Vec<_> = diagnostics.flat_map(Diagnostic::places).collect();
        places.sort_unstable();
        Self(places)
    }

    fn touch(&self, span: Span) -> bool {
        self.0
            .get(self.0.partition_point(|&place| place < span.start))
            .is_some_and(|&place| place <= span.end)
    }
}

impl Known<'_> {
    /// How to parse the body or the declarations around `span`. `None` if only the full parse will do.
    pub fn focus(&self, span: Span) -> Option<Focus> {
        match self.structure.body_around(span) {
            Some(body) => self.may_be_closed(body).then(|| self.focus_on_body(body)),
            None => self.focus_on_declarations(span),
        }
    }

    /// False if the parse would plainly find that the body no longer ends where it did.
    fn may_be_closed(&self, body: &Body) -> bool {
        let tree = Tree::new(self.text.as_bytes(), body.span);
        let end = tree.first().and_then(|brace| brace.partner()).map(|brace| brace.span().end);
        tree.conditionals().are_whole() && (end == Some(body.span.end) || !tree.is_certain())
    }

    /// A template's errors appear where it is instantiated. So keep the templates that the body names. If the body
    /// is a template itself, keep its users, and all declarations that an instantiation may see.
    fn focus_on_body(&self, body: &Body) -> Focus {
        let text = self.text;
        let shared =
            Places::of(self.diagnostics.iter().filter(|it| it.places().any(|at| body.span.contains(at))));
        let spelled = LazyCell::new(|| words(text, body.span));
        let name = body.name.of(text);
        let is_user =
            |other: &Body| other.span.of(text).contains(name) && words(text, other.span).contains(name);
        let is_linked = |other: &Body| match (other.is_template, body.is_template) {
            (true, _) => spelled.contains(other.name.of(text)) || shared.touch(other.span),
            (false, true) => is_user(other) || shared.touch(other.span),
            (false, false) => false,
        };
        let mut focus = self.around(body);
        if body.is_template {
            focus.part = Part::Body { end: text.len() as u32, open_scopes: 0 };
        }
        for other in self.others(body, focus.part).filter(|other| !is_linked(other)) {
            if other.declares.iter().any(|name| spelled.contains(name.as_str())) {
                focus.omitted.push(other.inside());
            } else {
                focus.omitted.push(other.omissible);
                focus.hidden.extend(other.declares.iter().cloned());
            }
        }
        focus
    }

    /// The function's definition. After an error in it, Clang may report another at the next token or the file's end.
    pub(super) fn with_recovery(&self, body: &Body) -> Span {
        let has_error = self
            .diagnostics
            .iter()
            .any(|it| it.is_hard_error() && it.places().any(|at| body.span.contains(at)));
        let next = Lexer::within(self.text.as_bytes(), Span::new(body.span.end, u32::MAX)).code().next();
        let end = next.map_or(u32::MAX, |next| next.span.end);
        if has_error { Span::new(body.definition.start, end) } else { body.definition }
    }

    /// Cuts the file after the body's declaration, and omits nothing yet.
    pub(super) fn around(&self, body: &Body) -> Focus {
        Focus::new(Part::Body { end: body.declaration.end, open_scopes: body.open_scopes }, body.span)
    }

    /// The other bodies before the cut.
    pub(super) fn others(&self, body: &Body, part: Part) -> impl Iterator<Item = &Body> {
        let end = if let Part::Body { end, .. } = part { end } else { u32::MAX };
        self.structure
            .bodies
            .iter()
            .take_while(move |it| it.span.end <= end)
            .filter(|it| it.span != body.span)
    }

    /// How to parse every declaration of the file, with only the bodies near `span` and those that have a
    /// diagnostic. `None` unless that saves much, since the full parse must follow.
    pub fn focus_on_declarations(&self, span: Span) -> Option<Focus> {
        let (text, bodies) = (self.text, &self.structure.bodies);
        let ends = bodies.iter().map(|body| body.declaration.end);
        let start = ends.filter(|&end| end < span.start).max().unwrap_or(0);
        // The next function is taken in whole, since the user may be typing its first words.
        let next = bodies.iter().find(|body| body.span.start > span.end);
        let near = next.map_or(span, |next| span.join(next.span));
        let region = Span::new(start, next.map_or(text.len() as u32, |next| next.declaration.end));
        // A changed directive may change what any body means to the code after it.
        let mut tokens = Lexer::over(text.as_bytes(), Span::new(start, near.end));
        if tokens.any(|it| {
            it.kind == TokenKind::Directive && it.span.start <= span.end && span.start <= it.span.end
        }) {
            return None;
        }
        // Why an import or a feature failed is known only after a full parse.
        if self.diagnostics.iter().any(|it| it.source == Source::Server) {
            return None;
        }
        let problems = Places::of(self.diagnostics.iter());
        let is_far = |body: &Body| body.span.end < near.start || near.end < body.span.start;
        let omissible = bodies.iter().filter(|body| is_far(body) && !problems.touch(body.span));
        let omitted: Vec<_> = omissible.map(Body::inside).collect();
        let is_worthwhile = length(&omitted) > LEAST_SAVING.max(text.len() / 8);
        is_worthwhile.then(|| Focus { omitted, ..Focus::new(Part::Declarations, region) })
    }
}
