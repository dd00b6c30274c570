//! A document's parses: which are running, what they found, and which one is needed next.
//!
//! There are two lanes. A *focused* parse covers one function body, or a few declarations, and follows every key. A *full* parse
//! follows when typing pauses, and replaces whatever the focused ones have patched in.

use std::sync::Arc;

use cofferd_worker::protocol::analysis::{Analysis, Body, ParseId};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Severity, Source};
use cofferd_worker::protocol::input::Focus;
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::text::Span;

use super::base::Footing;
use super::focus::{Known, body_around};
use super::history::{Change, History, Revision};
use super::splice::{self, Window};
use crate::schedule::Ticket;

/// One parse, running or held by a worker.
#[derive(Clone, Debug)]
pub struct Parse {
    pub id: ParseId,
    pub revision: Revision,
    /// In the current text. `None` for a full parse.
    pub focus: Option<Window>,
    pub footing: Footing,
}

impl Parse {
    pub fn is_exact(&self) -> bool {
        self.focus.is_none() && matches!(self.footing, Footing::Exact(_))
    }
}

#[derive(Default)]
struct Lane {
    running: Option<(Parse, Ticket)>,
    /// The last one whose AST a worker holds.
    held: Option<Parse>,
}

/// How far a result has kept up with the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Currency {
    revision: Revision,
    is_exact: bool,
}

#[derive(Default)]
pub struct Parses {
    full: Lane,
    focused: Lane,
    /// In the offsets of the current text, like the diagnostics, however old it is.
    analysis: Arc<Analysis>,
    analysed: Option<Currency>,
    diagnostics: Vec<Diagnostic>,
    diagnosed: Option<Currency>,
    /// Why the text at this revision has no parse.
    failure: Option<(Revision, String)>,
    /// The revision at which a focused parse proved not to be enough.
    unfocusable: Option<Revision>,
    epoch: u64,
    analyses: u64,
}

impl Parses {
    pub fn analysis(&self) -> &Arc<Analysis> {
        &self.analysis
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Counts the times that flags or headers changed.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn analyses(&self) -> u64 {
        self.analyses
    }

    pub fn analysed_revision(&self) -> Option<Revision> {
        self.analysed.map(|analysed| analysed.revision)
    }

    pub fn is_analysed(&self, history: &History) -> bool {
        self.analysed.is_some_and(|it| it.revision == history.revision())
    }

    pub fn is_diagnosed(&self, history: &History) -> bool {
        self.diagnosed.is_some_and(|it| it.revision == history.revision())
    }

    /// Whether no parse of this text could add anything.
    pub fn is_exact(&self, history: &History) -> bool {
        self.analysed == Some(Currency { revision: history.revision(), is_exact: true })
    }

    pub fn failure(&self, history: &History) -> Option<&str> {
        self.failure
            .as_ref()
            .filter(|(revision, _)| *revision == history.revision())
            .map(|(_, why)| why.as_str())
    }

    /// Whether the last parse that ended, of any revision, failed.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn running_full(&self) -> Option<&(Parse, Ticket)> {
        self.full.running.as_ref()
    }

    pub fn is_running_focused(&self) -> bool {
        self.focused.running.is_some()
    }

    pub fn holds_only_focused(&self) -> bool {
        self.full.held.is_none() && self.focused.held.is_some()
    }

    pub fn shift(&mut self, change: Change) {
        change.shift(Arc::make_mut(&mut self.analysis));
        self.diagnostics.retain(|it| it.source != Source::Includes || !it.span.overlaps(change.replaced));
        change.shift(&mut self.diagnostics);
        let running = self.focused.running.iter_mut().map(|(parse, _)| parse);
        running.chain(&mut self.focused.held).for_each(|parse| change.shift(&mut parse.focus));
    }

    /// Forgets every parse, because flags or headers changed. Returns the tickets to release.
    pub fn outdate(&mut self) -> Vec<Ticket> {
        (self.analysed, self.diagnosed, self.failure) = (None, None, None);
        self.epoch += 1;
        self.forget_asts();
        [&mut self.full, &mut self.focused]
            .into_iter()
            .filter_map(|lane| Some(lane.running.take()?.1))
            .collect()
    }

    pub fn forget_asts(&mut self) {
        (self.full.held, self.focused.held) = (None, None);
    }

    pub fn forget_ast(&mut self, id: ParseId) {
        self.full.held.take_if(|parse| parse.id == id);
        self.focused.held.take_if(|parse| parse.id == id);
    }

    /// The bodies that hold every edit since `revision`. `None` if an edit is outside them all.
    fn edited_bodies(&self, history: &History, revision: Revision) -> Option<Vec<&Body>> {
        let edited = history.edited_since(revision)?;
        edited.into_iter().map(|span| body_around(&self.analysis.bodies, span)).collect()
    }

    /// Whether the edits that the results do not cover yet, if there are any, are all in one function body.
    pub fn is_in_one_body(&self, history: &History) -> bool {
        let edited = self.analysed.and_then(|analysed| self.edited_bodies(history, analysed.revision));
        edited.is_some_and(|bodies| bodies.iter().all(|body| Some(body) == bodies.first()))
    }

    /// The focused parse that covers `wanted` and would bring the results up to date, if there is one.
    pub fn focus(&self, wanted: Option<Span>, history: &History, text: &str) -> Option<Focus> {
        let edited = history.edited_since(self.analysed?.revision).filter(|_| !self.is_in_doubt(history))?;
        let span = edited.into_iter().chain(wanted).reduce(Span::join)?;
        let known = Known { text, analysis: &self.analysis, diagnostics: &self.diagnostics };
        let mut focus = known.focus_on_body(span).or_else(|| known.focus_on_declarations(span))?;
        // Queries may move about in the body, and completion reads on for its labels.
        if wanted.is_none() {
            known.narrow(&mut focus, span);
        }
        Some(focus)
    }

    /// A held AST that can answer a query at `at`.
    pub fn answering(&self, history: &History, at: Span, needs: Needs) -> Option<&Parse> {
        let is_usable = |parse: &&Parse| match needs {
            Needs::Exact => parse.is_exact() && parse.revision == history.revision(),
            Needs::Nearby => {
                let edited = self.edited_bodies(history, parse.revision);
                parse.focus.as_ref().is_none_or(|window| window.covers(at))
                    && edited.is_some_and(|edited| {
                        !edited.iter().any(|body| body.span.start <= at.end && at.start <= body.span.end)
                    })
            }
        };
        self.full.held.iter().chain(&self.focused.held).find(is_usable)
    }

    pub fn started(&mut self, parse: Parse, ticket: Ticket) {
        let lane = if parse.focus.is_some() { &mut self.focused } else { &mut self.full };
        lane.running = Some((parse, ticket));
    }

    pub fn running(&self, id: ParseId) -> Option<Parse> {
        [&self.full, &self.focused]
            .into_iter()
            .find_map(|lane| lane.running.clone().map(|it| it.0).filter(|it| it.id == id))
    }

    pub fn ended(&mut self, id: ParseId) -> Option<Parse> {
        [&mut self.full, &mut self.focused]
            .into_iter()
            .find_map(|lane| Some(lane.running.take_if(|it| it.0.id == id)?.0))
    }

    /// The worker now holds this parse's AST, in place of those that it supersedes.
    pub fn hold(&mut self, parse: &Parse) {
        self.failure = None;
        if parse.focus.is_some() {
            self.focused.held = Some(parse.clone());
        } else {
            self.focused.held.take_if(|focused| focused.id < parse.id);
            self.full.held = Some(parse.clone());
        }
    }

    /// Whether a parse's results should replace those at `known`.
    fn improves(&self, parse: &Parse, known: Option<Currency>, history: &History) -> bool {
        match (known, &parse.focus) {
            (None, focus) => focus.is_none(),
            (Some(known), Some(_)) => parse.revision > known.revision,
            (Some(known), None) if parse.revision == history.revision() => {
                parse.is_exact() || parse.revision > known.revision
            }
            // An outdated full parse may have caught a brace open, and would then end the focused parses.
            (Some(known), None) => parse.revision >= known.revision && !self.is_in_one_body(history),
        }
    }

    /// Shows nothing for now, since this parse's diagnostics may be false and it cannot vouch for the earlier ones.
    pub fn withhold(&mut self, parse: &Parse, history: &History) {
        if self.improves(parse, self.diagnosed, history) {
            self.diagnosed = None;
        }
    }

    /// Takes a parse's diagnostics. `is_complete` says that those about includes are among them.
    pub fn diagnose(
        &mut self,
        parse: &Parse,
        found: Vec<Diagnostic>,
        is_complete: bool,
        history: &History,
        text: &str,
    ) {
        if !self.improves(parse, self.diagnosed, history) {
            return;
        }
        let Some(mut found) = history.forward(parse.revision, found) else { return };
        if parse.footing.is_layer() {
            // The directives are read a second time, on top of their precompiled selves.
            let is_about_repeat = |code: &String| {
                code.contains("macro") || code.contains("redundant") || code.contains("redef")
            };
            found.retain(|diagnostic| !diagnostic.code.as_ref().is_some_and(is_about_repeat));
        }
        match &parse.focus {
            Some(window) => {
                let is_in_doubt =
                    splice::splice_diagnostics(&mut self.diagnostics, found, window, &self.analysis, text);
                self.unfocusable = is_in_doubt.then_some(parse.revision);
            }
            None => {
                let awaited =
                    self.diagnostics.drain(..).filter(|old| old.source == Source::Includes && !is_complete);
                found.extend(awaited);
                found.sort_by_key(|diagnostic| diagnostic.span.start);
                self.diagnostics = found;
            }
        }
        self.diagnosed = Some(Currency { revision: parse.revision, is_exact: parse.is_exact() });
    }

    pub fn analyse(&mut self, parse: &Parse, found: Analysis, history: &History) {
        if !self.improves(parse, self.analysed, history) {
            return;
        }
        let Some(found) = history.forward(parse.revision, found) else { return };
        match &parse.focus {
            Some(window) => {
                splice::drop_used(&mut self.diagnostics, &self.analysis.occurrences, &found.occurrences);
                splice::splice(Arc::make_mut(&mut self.analysis), found, window);
            }
            None => self.analysis = Arc::new(found),
        }
        self.analyses += 1;
        self.analysed = Some(Currency { revision: parse.revision, is_exact: parse.is_exact() });
    }

    /// Starts from an earlier run's results, which are already in the offsets of the current text.
    pub fn restore(&mut self, revision: Revision, analysis: Arc<Analysis>, diagnostics: Vec<Diagnostic>) {
        let currency = Some(Currency { revision, is_exact: false });
        (self.analysis, self.analysed, self.analyses) = (analysis, currency, self.analyses + 1);
        (self.diagnostics, self.diagnosed) = (diagnostics, currency);
    }

    /// Whether any parse has had a result, of any revision.
    pub fn has_results(&self) -> bool {
        self.analysed.is_some() || self.diagnosed.is_some()
    }

    pub fn give_up_focus(&mut self, revision: Revision) {
        self.unfocusable = Some(revision);
    }

    /// Whether the full parse is needed at once, because a focused one was in doubt.
    pub fn is_in_doubt(&self, history: &History) -> bool {
        self.unfocusable == Some(history.revision())
    }

    /// The text at `revision` cannot be parsed, and the user is shown why in place of all else.
    pub fn fail(&mut self, revision: Revision, why: String) {
        self.diagnostics = vec![Diagnostic::new(Span::at(0), Severity::Error, Source::Server, why.clone())];
        self.diagnosed = Some(Currency { revision, is_exact: true });
        (self.analysed, self.failure) = (None, Some((revision, why)));
        self.forget_asts();
    }
}
