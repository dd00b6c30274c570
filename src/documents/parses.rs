//! A document's parses: which are running, what they found, and what may be shown of that.
//!
//! There are two lanes. A *focused* parse covers one function body, or a few declarations, and follows every key.
//! A *full* parse follows when typing pauses, and replaces whatever the focused ones have patched in.

use std::sync::Arc;

use cofferd_worker::protocol::analysis::{Analysis, ParseId};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Severity, Source};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::structure::{Body, Part, Refuted};
use cofferd_worker::reduce::diagnostics;
use cofferd_worker::reduce::splice::{self, Window};
use cofferd_worker::text::Span;

use super::BuildId;
use super::base::ParseBase;
use super::history::{Change, History, Revision};

/// One parse, running or held by a worker.
#[derive(Clone, Debug)]
pub struct Parse {
    pub id: ParseId,
    pub revision: Revision,
    /// In the current text. `None` for a full parse.
    pub focus: Option<Window>,
    pub base: ParseBase,
}

impl Parse {
    pub fn is_exact(&self) -> bool {
        self.focus.is_none() && matches!(self.base, ParseBase::Exact(_))
    }
}

#[derive(Default)]
struct Lane {
    running: Option<(Parse, BuildId)>,
    /// The last one whose AST a worker holds.
    held: Option<Parse>,
}

/// The parse that the results are last from.
#[derive(Clone, Copy, Debug)]
struct Provenance {
    revision: Revision,
    /// Of the last parse that read every declaration. Since then, Clang has confirmed that only bodies changed.
    declarations: Revision,
    is_exact: bool,
    /// It was over a layer, and so has not seen what the layer's macros expand to.
    is_layered: bool,
}

/// Diagnostics for the current text that come before its other results. The next edit ends them.
struct Preview {
    diagnostics: Vec<Diagnostic>,
    is_from_full_parse: bool,
}

#[derive(Default)]
pub struct Parses {
    full: Lane,
    focused: Lane,
    /// In the offsets of the current text, like the diagnostics, however old it is.
    analysis: Arc<Analysis>,
    /// They always go with the analysis, so that its structure tells which of them an edit may cure.
    /// `None` if they may be false.
    diagnostics: Option<Vec<Diagnostic>>,
    provenance: Option<Provenance>,
    preview: Option<Preview>,
    /// Why the text at this revision has no parse.
    failure: Option<(Revision, String)>,
    /// The revision at which a focused parse proved not to be enough.
    unfocusable: Option<Revision>,
    /// The next focused parse must read its body whole.
    is_narrowing_refuted: bool,
    epoch: u64,
    analyses: u64,
}

impl Parses {
    pub fn analysis(&self) -> &Arc<Analysis> {
        &self.analysis
    }

    /// The newest, in the offsets of the current text.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.preview.as_ref().map_or(self.analysed_diagnostics(), |preview| &preview.diagnostics)
    }

    /// Those that go with the analysis.
    pub fn analysed_diagnostics(&self) -> &[Diagnostic] {
        self.diagnostics.as_deref().unwrap_or_default()
    }

    /// Counts the times that flags or headers changed.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn analyses(&self) -> u64 {
        self.analyses
    }

    /// The parts of the text that the analysis has not seen. `None` if it is of no use.
    pub fn edited(&self, history: &History) -> Option<Vec<Span>> {
        history.edited_since(self.provenance?.revision)
    }

    pub fn is_analysed(&self, history: &History) -> bool {
        self.provenance.is_some_and(|it| it.revision == history.revision())
    }

    pub fn is_diagnosed(&self, history: &History) -> bool {
        self.preview.is_some() || self.diagnostics.is_some() && self.is_analysed(history)
    }

    /// Whether no parse of this text could add anything.
    pub fn is_exact(&self, history: &History) -> bool {
        self.provenance.is_some_and(|it| it.is_exact && it.revision == history.revision())
    }

    pub fn is_layered(&self) -> bool {
        self.provenance.is_some_and(|it| it.is_layered)
    }

    pub fn may_narrow(&self) -> bool {
        !self.is_narrowing_refuted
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

    pub fn running_full(&self) -> Option<&(Parse, BuildId)> {
        self.full.running.as_ref()
    }

    pub fn is_running_focused(&self) -> bool {
        self.focused.running.is_some()
    }

    pub fn holds_only_focused(&self) -> bool {
        self.full.held.is_none() && self.focused.held.is_some()
    }

    pub fn shift(&mut self, change: Change) {
        self.preview = None;
        change.shift(Arc::make_mut(&mut self.analysis));
        change.shift(&mut self.diagnostics);
        let running = self.focused.running.iter_mut().map(|(parse, _)| parse);
        running.chain(&mut self.focused.held).for_each(|parse| change.shift(&mut parse.focus));
    }

    /// Forgets every parse, because flags or headers changed. Returns those that were running.
    pub fn outdate(&mut self) -> Vec<BuildId> {
        (self.provenance, self.preview, self.failure) = (None, None, None);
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
        edited.into_iter().map(|span| self.analysis.structure.body_around(span)).collect()
    }

    /// Whether the edits that the results do not cover yet, if there are any, are all in one function body.
    pub fn is_in_one_body(&self, history: &History) -> bool {
        let edited = self.provenance.and_then(|provenance| self.edited_bodies(history, provenance.revision));
        edited.is_some_and(|bodies| bodies.iter().all(|body| Some(body) == bodies.first()))
    }

    /// A held AST that can answer a query at `at`.
    pub fn answering(&self, history: &History, at: Span, needs: Needs) -> Option<&Parse> {
        let confirmed =
            self.provenance.filter(|_| self.is_analysed(history)).map(|provenance| provenance.declarations);
        let is_usable = |parse: &&Parse| {
            let is_current = parse.revision == history.revision();
            if needs == Needs::Exact {
                return parse.is_exact() && is_current;
            }
            let is_apart = |body: &&Body| body.span.end < at.start || at.end < body.span.start;
            (is_current || confirmed == Some(parse.revision))
                && parse.focus.as_ref().is_none_or(|window| window.serves(at, needs))
                && self
                    .edited_bodies(history, parse.revision)
                    .is_some_and(|edited| edited.iter().all(is_apart))
        };
        self.full.held.iter().chain(&self.focused.held).find(is_usable)
    }

    pub fn started(&mut self, parse: Parse, build: BuildId) {
        let lane = if parse.focus.is_some() { &mut self.focused } else { &mut self.full };
        lane.running = Some((parse, build));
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
    pub fn hold(&mut self, parse: &Parse, found: &[Diagnostic], history: &History, text: &str) {
        self.failure = None;
        if let Some(mut window) = parse.focus.clone() {
            let found = history.forward(parse.revision, found.to_vec()).unwrap_or_default();
            window.note_misspellings(&found, self.analysed_diagnostics(), text);
            self.focused.held = Some(Parse { focus: Some(window), ..parse.clone() });
        } else {
            self.focused.held.take_if(|focused| focused.id < parse.id);
            self.full.held = Some(parse.clone());
        }
    }

    /// Whether a parse's results should replace those that there are.
    fn improves(&self, parse: &Parse, history: &History) -> bool {
        match (self.provenance, &parse.focus) {
            (None, focus) => focus.is_none(),
            (Some(known), Some(_)) => parse.revision > known.revision,
            (Some(known), None) if parse.revision == history.revision() => {
                parse.is_exact() || parse.revision > known.revision
            }
            // An outdated full parse may have seen a half-typed, unclosed brace. Its structure would then stop all
            // focused parses.
            (Some(known), None) => {
                parse.revision >= known.revision && (known.is_layered || !self.is_in_one_body(history))
            }
        }
    }

    /// The file's diagnostics with those that a parse `found`, which are in the current offsets.
    fn merged(&mut self, parse: &Parse, mut found: Vec<Diagnostic>, text: &str) -> Option<Vec<Diagnostic>> {
        diagnostics::drop_follow_ons(&mut found, self.analysed_diagnostics(), text);
        let Some(window) = &parse.focus else {
            found.sort_by_key(|diagnostic| diagnostic.span.start);
            return Some(found);
        };
        let known = self.diagnostics.as_ref()?;
        if parse.base.is_layer() {
            // A macro of the layer may switch a warning off.
            found.retain(|new| known.iter().any(|old| diagnostics::is_same(old, new)));
        }
        let merged = diagnostics::merge(known, found, window, &self.analysis.structure);
        self.unfocusable = merged.is_in_doubt.then_some(parse.revision);
        Some(merged.diagnostics)
    }

    /// Takes the diagnostics that a parse sends ahead of its analysis.
    pub fn preview(&mut self, parse: &Parse, mut found: Vec<Diagnostic>, history: &History, text: &str) {
        if parse.revision != history.revision() || !self.improves(parse, history) {
            return;
        }
        let known = self.analysed_diagnostics().iter();
        match parse.focus.as_ref().map(|window| window.part) {
            Some(_) if self.preview.as_ref().is_some_and(|preview| preview.is_from_full_parse) => return,
            // Wait for the analysis: only its occurrences tell which complaints about includes still hold.
            Some(Part::Body { .. }) if known.clone().any(|it| it.source == Source::Includes) => return,
            // The includes are checked last, and meanwhile what was confirmed for this text stays.
            None if self.is_analysed(history) => {
                found.extend(known.filter(|it| it.source == Source::Includes).cloned())
            }
            _ => {}
        }
        if let Some(diagnostics) = self.merged(parse, found, text) {
            self.preview = Some(Preview { diagnostics, is_from_full_parse: parse.focus.is_none() });
        }
    }

    /// Takes back the diagnostics that the edits may have cured, for the time until a slow parse ends.
    pub fn withdraw_cured(&mut self, history: &History) {
        let edited = self.edited(history).and_then(|edited| edited.into_iter().reduce(Span::join));
        let Some(edited) = edited.filter(|_| self.preview.is_none()) else { return };
        let mut diagnostics = self.analysed_diagnostics().to_vec();
        diagnostics.retain(|it| diagnostics::precedes(it, edited, &self.analysis.structure));
        if diagnostics.len() < self.analysed_diagnostics().len() {
            self.preview = Some(Preview { diagnostics, is_from_full_parse: false });
        }
    }

    /// Takes a parse's lists. Its `diagnostics` are `None` if they may be false.
    pub fn analyse(
        &mut self,
        parse: &Parse,
        (analysis, diagnostics): (Analysis, Option<Vec<Diagnostic>>),
        history: &History,
        text: &str,
    ) {
        let analysis = history.forward(parse.revision, analysis).filter(|_| self.improves(parse, history));
        let Some(analysis) = analysis else { return };
        let found = diagnostics.and_then(|found| history.forward(parse.revision, found));
        self.diagnostics = found.and_then(|found| self.merged(parse, found, text));
        match &parse.focus {
            Some(window) => {
                let mut unshown = Vec::new();
                let diagnostics = self.diagnostics.as_mut().unwrap_or(&mut unshown);
                splice::splice(Arc::make_mut(&mut self.analysis), diagnostics, analysis, window);
            }
            None => self.analysis = Arc::new(analysis),
        }
        let is_current = parse.revision == history.revision();
        self.preview.take_if(|preview| is_current && (parse.focus.is_none() || !preview.is_from_full_parse));
        let (is_exact, is_layered) = (parse.is_exact(), parse.base.is_layer());
        let is_of_body = parse.focus.as_ref().is_some_and(|window| window.part != Part::Declarations);
        let declarations =
            self.provenance.filter(|_| is_of_body).map_or(parse.revision, |it| it.declarations);
        self.provenance = Some(Provenance { revision: parse.revision, declarations, is_exact, is_layered });
        self.analyses += 1;
        self.is_narrowing_refuted = false;
    }

    /// Starts from an earlier run's results, which are already in the offsets of the current text.
    pub fn restore(&mut self, revision: Revision, analysis: Arc<Analysis>, diagnostics: Vec<Diagnostic>) {
        self.provenance =
            Some(Provenance { revision, declarations: revision, is_exact: false, is_layered: false });
        (self.analysis, self.diagnostics) = (analysis, Some(diagnostics));
        self.analyses += 1;
    }

    /// Whether any parse has had a result, of any revision.
    pub fn has_results(&self) -> bool {
        self.provenance.is_some() || self.preview.is_some()
    }

    /// A focused parse of `revision` read too little.
    pub fn refute(&mut self, revision: Revision, refuted: Refuted) {
        match refuted {
            Refuted::Narrowing => self.is_narrowing_refuted = true,
            Refuted::Focus => self.unfocusable = Some(revision),
        }
    }

    /// Whether the full parse is needed at once, because a focused one was not enough.
    pub fn is_in_doubt(&self, history: &History) -> bool {
        self.unfocusable == Some(history.revision())
    }

    /// The text at `revision` cannot be parsed, and the user is shown why in place of all else.
    pub fn fail(&mut self, revision: Revision, why: String, history: &History) {
        let diagnostics = vec![Diagnostic::new(Span::at(0), Severity::Error, Source::Server, why.clone())];
        self.preview = (revision == history.revision())
            .then(|| Preview { diagnostics: diagnostics.clone(), is_from_full_parse: true });
        (self.provenance, self.diagnostics, self.failure) = (None, Some(diagnostics), Some((revision, why)));
        self.forget_asts();
    }
}
