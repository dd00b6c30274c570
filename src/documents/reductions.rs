//! Chooses how little of a document a parse or a completion must read.

use cofferd_worker::protocol::completion::{Pruning, Surroundings};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::structure::Focus;
use cofferd_worker::reduce::completion::spelled_surroundings;
use cofferd_worker::reduce::focus::Known;
use cofferd_worker::reduce::splice::Window;
use cofferd_worker::text::Span;

use super::{Document, ParseBase};

impl Document {
    /// What the last parse knew, and the parts of the text that it has not seen.
    fn known(&self) -> Option<(Known<'_>, Vec<Span>)> {
        let edited = self.parses.edited(&self.history).filter(|_| self.takes_shortcuts())?;
        let (structure, diagnostics) = (&self.analysis().structure, self.parses.analysed_diagnostics());
        Some((Known { text: self.text.as_str(), structure, diagnostics }, edited))
    }

    /// The same, with one span for the edits and `wanted`. The preamble is parsed apart, so none may be in it.
    fn known_around(&self, wanted: Option<Span>) -> Option<(Known<'_>, Span)> {
        let (known, edited) = self.known()?;
        let span = edited.into_iter().chain(wanted).reduce(Span::join)?;
        (span.start >= self.preamble_end).then_some((known, span))
    }

    /// Whether focused parses can keep up with the edits so far.
    pub(crate) fn can_focus(&self) -> bool {
        self.is_analysed() || self.focus(None).is_some()
    }

    /// The focused parse that covers the edits that were not parsed yet and a query's place, if there is one.
    pub(super) fn focus(&self, query: Option<(Span, Needs)>) -> Option<Focus> {
        let is_on_exact_base =
            || matches!(self.bases.next_base(self.directives()), Some(ParseBase::Exact(_)));
        if self.parses.is_in_doubt(&self.history) || self.parses.is_layered() && is_on_exact_base() {
            return None;
        }
        let (known, span) = self.known_around(query.map(|(at, _)| at))?;
        let mut focus = match query {
            Some((_, Needs::Declarations)) => known.focus_on_declarations(span),
            _ => known.focus(span),
        }?;
        focus.region.start = focus.region.start.max(self.preamble_end);
        focus.corrects_spelling = query.is_some_and(|(_, needs)| needs != Needs::Nearby);
        // Narrow only for an edit: the next query may be anywhere in the body. In C, statements cost too little to
        // bother.
        if query.is_none() && self.is_cxx() && self.parses.may_narrow() {
            known.narrow(&mut focus, span, self.imports.command().is_some_and(|it| it.loads_modules()));
        }
        Some(focus)
    }

    pub(crate) fn window(&self, focus: &Focus) -> Option<Window> {
        Some(Window::of(focus, self.known()?.0))
    }

    /// `None` unless `offset` and the edits are all in one known body.
    pub(super) fn focus_for_completion(&self, offset: u32) -> Option<Focus> {
        let (known, span) = self.known_around(Some(Span::at(offset)))?;
        known.focus_for_completion(span)
    }

    /// What a completion at `offset` can do without, if it offers only such locals.
    pub(crate) fn pruning(&self, offset: u32, is_offered: impl Fn(&str) -> bool) -> Pruning {
        let known = self.known_around(Some(Span::at(offset)));
        known.map(|(known, span)| known.pruning(span, offset, is_offered)).unwrap_or_default()
    }

    pub(crate) fn surroundings(&self, offset: u32) -> Surroundings {
        if !self.is_cxx() {
            return Surroundings { are_known: self.takes_shortcuts(), ..Surroundings::default() };
        }
        // A file that is parsed inside its includer has no structure.
        let is_alone = self.contexts.current().is_some_and(|context| context.includer.is_none());
        let known =
            self.known().filter(|_| is_alone).and_then(|(known, edited)| known.surroundings(offset, &edited));
        known.unwrap_or_else(|| spelled_surroundings(self.text.as_str(), offset))
    }
}
