//! Chooses the part of a file that a focused parse reads.

use cofferd_worker::protocol::analysis::{Analysis, Body};
use cofferd_worker::protocol::diagnostic::Diagnostic;
use cofferd_worker::protocol::input::{Focus, Reach};
use cofferd_worker::protocol::names::{Roles, TokenType};
use cofferd_worker::protocol::text::Span;
use cofferd_worker::syntax::focus::is_self_contained;
use cofferd_worker::syntax::lexer::Lexer;
use cofferd_worker::syntax::statements::{self, Others};
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::concerns::{is_about_flow, places, word_counts};

/// With fewer bytes of bodies than this to leave out, the full parse is as quick.
const LEAST_SAVING: usize = 2000;
/// The same for the statements of one body, which is then judged as a whole.
const LEAST_STATEMENTS: usize = 500;

/// The body that has `span` between its braces.
pub fn body_around(bodies: &[Body], span: Span) -> Option<&Body> {
    let before = bodies.partition_point(|body| body.span.start < span.start);
    bodies.get(before.checked_sub(1)?).filter(|body| span.end < body.span.end)
}

/// The items of a sorted list that start in `span`.
pub fn starting_in<T>(list: &[T], span: Span, span_of: impl Fn(&T) -> Span) -> &[T] {
    let bound = |offset| list.partition_point(|item| span_of(item).start < offset);
    list.get(bound(span.start)..bound(span.end)).unwrap_or_default()
}

fn length(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.len() as usize).sum()
}

/// Sorted offsets where diagnostics are.
struct Troubles(Vec<u32>);

impl Troubles {
    fn of(places: impl Iterator<Item = u32>) -> Self {
        let mut places: Vec<_> = places.collect();
        places.sort_unstable();
        Self(places)
    }

    fn touch(&self, span: Span) -> bool {
        self.0
            .get(self.0.partition_point(|&place| place < span.start))
            .is_some_and(|&place| place <= span.end)
    }
}

/// A file's text, with what was last known of it moved along.
pub struct Known<'a> {
    pub text: &'a str,
    pub analysis: &'a Analysis,
    pub diagnostics: &'a [Diagnostic],
}

impl Known<'_> {
    /// How to parse just the body around `span`. `None` if there is none, or if what was typed in it has leaked out.
    ///
    /// Templates are judged where they are used. So those that it names stay, and if it is one, so do its users.
    pub fn focus_on_body(&self, span: Span) -> Option<Focus> {
        let (text, bodies) = (self.text, &self.analysis.bodies);
        let body = body_around(bodies, span).filter(|body| is_self_contained(text.as_bytes(), body.span))?;
        let shared = self.diagnostics.iter().filter(|it| places(it).any(|place| body.span.contains(place)));
        let troubles = Troubles::of(shared.flat_map(places));
        let words = std::cell::LazyCell::new(|| word_counts(body.span, text));
        let name = body.template.map(|name| (name.of(text), memmem::Finder::new(name.of(text))));
        let is_user = |other: &Body| {
            name.as_ref().is_some_and(|(name, finder)| {
                finder.find(other.span.of(text).as_bytes()).is_some()
                    && word_counts(other.span, text).contains_key(name)
            })
        };
        let is_linked = |other: &&Body| match (other.template, other.case) {
            (Some(name), _) => words.contains_key(name.of(text)) || troubles.touch(other.span),
            (_, Some(name)) if body.span.of(text).contains(name.of(text)) => true,
            _ => body.template.is_some() && (is_user(other) || troubles.touch(other.span)),
        };
        let (linked, others): (Vec<_>, Vec<_>) =
            bodies.iter().filter(|it| it.span != body.span).partition(is_linked);
        let is_instantiated = body.template.is_some()
            && (linked.iter().any(|it| it.template.is_none())
                || troubles.touch(Span::new(body.span.end, u32::MAX)));
        let (end, open_scopes) =
            if is_instantiated { (text.len() as u32, 0) } else { (body.declaration.end, body.open_scopes) };
        Some(Focus {
            region: body.span,
            omitted: others
                .iter()
                .take_while(|other| other.span.end <= end)
                .map(|other| other.omissible)
                .collect(),
            reach: Reach::Body { end, open_scopes, is_whole: true },
        })
    }

    /// Narrows a focus on a long body to the edited statement and the declarations that it needs.
    pub fn narrow(&self, focus: &mut Focus, edited: Span) {
        let Reach::Body { is_whole, .. } = &mut focus.reach else { return };
        let typed = Span::new(edited.start, edited.start + edited.of(self.text).trim_end().len() as u32);
        let Others { earlier, mut tails } = statements::around(self.text.as_bytes(), focus.region, typed);
        if tails
            .first()
            .is_some_and(|tail| self.may_matter_later(edited, Span::new(tail.start, focus.region.end)))
        {
            tails.clear();
        }
        let end = tails.first().map_or(focus.region.end, |tail| tail.start);
        let omitted = [self.unneeded(earlier, edited, end), tails].concat();
        if length(&omitted) > LEAST_STATEMENTS {
            (*is_whole, focus.region.end) = (false, end);
            focus.omitted.extend(omitted);
            focus.omitted.sort_unstable();
        }
    }

    /// Whether the edited statement may change what is known of the `rest` of its body.
    fn may_matter_later(&self, edited: Span, rest: Span) -> bool {
        let start = Span::new(0, edited.start).of(self.text).rfind([';', '{', '}']).unwrap_or_default();
        let statement = Span::new(start as u32, rest.start);
        let words = word_counts(statement, self.text);
        let is_troubled = self.diagnostics.iter().any(|it| statement.contains(it.span.start));
        // A problem after it stays true unless it is about one of the statement's names, or follows from one in it.
        let may_be_cured = |later: &Diagnostic| {
            let mut names = later.message.split(|it: char| !it.is_alphanumeric() && it != '_');
            is_troubled || is_about_flow(later) || names.any(|name| words.contains_key(name))
        };
        let occurrences = starting_in(&self.analysis.occurrences, statement, |it| it.span);
        occurrences.iter().any(|it| it.roles.contains(Roles::DECLARATION))
            || words.keys().any(|word| word.to_ascii_lowercase().contains("fallthrough"))
            || self
                .diagnostics
                .iter()
                .any(|it| places(it).any(|place| rest.contains(place)) && may_be_cured(it))
    }

    /// Those of the `earlier` statements that declare nothing which the code up to `end` may use.
    fn unneeded(&self, mut earlier: Vec<Span>, edited: Span, mut end: u32) -> Vec<Span> {
        let (mut words, mut has_macro) = (FxHashSet::default(), false);
        earlier.reverse();
        earlier.retain(|&statement| {
            let kept = Span::new(statement.end, end);
            words.extend(Lexer::within(self.text.as_bytes(), kept).map(|token| token.span.of(self.text)));
            // A macro may use any variable without spelling it.
            has_macro |= starting_in(&self.analysis.tokens, kept, |it| it.span)
                .iter()
                .any(|it| it.ty == TokenType::Macro);
            let locals = starting_in(&self.analysis.locals, statement, |it| it.span).iter();
            let is_needed = locals
                .filter(|local| local.span.end > edited.start)
                .any(|local| has_macro || local.name.as_deref().is_none_or(|name| words.contains(name)));
            end = if is_needed { statement.end } else { statement.start };
            !is_needed
        });
        earlier
    }

    /// How to parse the declarations around `span`, and the rest of the file without its bodies. `None` unless that
    /// saves much, since the full parse must follow.
    ///
    /// An edit there may cure a problem anywhere after it, so the bodies that have one are parsed too.
    pub fn focus_on_declarations(&self, span: Span) -> Option<Focus> {
        let (text, bodies) = (self.text, &self.analysis.bodies);
        let start =
            bodies.iter().map(|body| body.declaration.end).filter(|&end| end < span.start).max().unwrap_or(0);
        // The next function is taken in whole, since the user may be typing its first words.
        let next = bodies.iter().find(|body| body.span.start > span.end);
        let near = next.map_or(span, |next| span.join(next.span));
        let region = Span::new(start, next.map_or(text.len() as u32, |next| next.declaration.end));
        let troubles = Troubles::of(self.diagnostics.iter().flat_map(places).filter(|&place| place >= start));
        let is_omissible = |body: &&Body| {
            (body.span.end < near.start || near.end < body.span.start) && !troubles.touch(body.omissible)
        };
        // In the region, each function must stay a definition for the lists that are made anew. And any
        // declaration may use a case's class.
        let omission = |body: &Body| {
            if region.covers(body.span) || body.case.is_some() { body.inside() } else { body.omissible }
        };
        let omitted: Vec<_> = bodies.iter().filter(is_omissible).map(omission).collect();
        // An open comment may be closed in a body that is left out.
        let last = Lexer::within(text.as_bytes(), Span::new(start, near.end)).last();
        let is_closed = next.is_none() || last.is_some_and(|token| token.span.of(text) == "}");
        let is_worthwhile = length(&omitted) > LEAST_SAVING.max(text.len() / 8);
        (is_closed && is_worthwhile).then_some(Focus { region, omitted, reach: Reach::Declarations })
    }
}
