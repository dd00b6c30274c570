//! One open file.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::analysis::{Analysis, Compiled, ParseId};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Severity, Source};
use cofferd_worker::protocol::input::{Base, Digest, DocumentId};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::reduce::diagnostics::may_cure;
use cofferd_worker::syntax;
use cofferd_worker::text::Span;
use rustc_hash::FxHashSet;

use super::BuildId;
use super::base::Bases;
use super::imports::Imports;
use super::parses::{Parse, Parses};
use super::typing::Typing;
use super::{Change, Contexts, History, ParseBase, Prefix, Revision, SkimTiming, Text};
use crate::cache::Snapshot;
use crate::lsp::types::Range;
use crate::project::Config;

/// Diagnostics that an edit may have cured are not left on the screen for longer than this.
const SLOW_PARSE: Duration = Duration::from_millis(300);

pub struct Document {
    pub id: DocumentId,
    /// As the client spelled it.
    pub uri: String,
    /// With symbolic links resolved, from the moment that it has a compile command.
    pub path: PathBuf,
    pub(super) is_path_resolved: bool,
    pub version: Option<i64>,
    pub text: Text,
    pub history: History,
    pub config: Arc<Config>,
    pub contexts: Contexts,
    /// Diagnostics from other programs, which stay until an edit may have cured them.
    pub findings: Vec<Diagnostic>,
    pub(crate) bases: Bases,
    pub(crate) prefix: Option<Prefix>,
    pub(crate) imports: Imports,
    pub(crate) parses: Parses,
    /// The length and digest of the file on disk.
    saved: Option<(usize, Digest)>,
    is_unsaved: bool,
    /// The length of the preamble, in the includer if there is one.
    pub(super) preamble_end: u32,
    /// The files that the parses read or missed, and the folders above them.
    pub(super) dependencies: FxHashSet<PathBuf>,
    pub(crate) changed_at: Option<Instant>,
    /// When it was last opened, edited or asked about.
    pub(crate) used_at: Option<Instant>,
    pub(crate) typing: Typing,
    pub(super) rebuild_at: Option<Instant>,
    /// How long the last full parse took.
    pub(crate) parse_time: Duration,
    /// The client asked for this revision's diagnostics without delay.
    pub(crate) diagnose_at_once: Option<Revision>,
    /// The builds that are no longer wanted, and were not cancelled yet.
    pub(crate) abandoned: Vec<BuildId>,
}

impl Document {
    pub fn new(
        id: DocumentId,
        uri: String,
        path: PathBuf,
        version: Option<i64>,
        text: Text,
        takes_shortcuts: bool,
    ) -> Self {
        Self {
            id,
            uri,
            path,
            is_path_resolved: false,
            version,
            text,
            history: History::default(),
            config: Arc::default(),
            contexts: Contexts::default(),
            findings: Vec::new(),
            bases: Bases::new(takes_shortcuts),
            prefix: None,
            imports: Imports::default(),
            parses: Parses::default(),
            saved: None,
            is_unsaved: false,
            preamble_end: 0,
            dependencies: FxHashSet::default(),
            changed_at: None,
            used_at: None,
            typing: Typing::default(),
            rebuild_at: None,
            parse_time: Duration::ZERO,
            diagnose_at_once: None,
            abandoned: Vec::new(),
        }
    }

    /// The path in its URI, which may lead through symbolic links.
    pub fn spelling(&self) -> PathBuf {
        crate::lsp::uri::to_path(&self.uri).unwrap_or_else(|_| self.path.clone())
    }

    /// Whether it may be served from anything but a full parse over its own preamble.
    pub fn takes_shortcuts(&self) -> bool {
        self.bases.takes_shortcuts
    }

    pub fn revision(&self) -> Revision {
        self.history.revision()
    }

    /// The file's spans, moved along with every edit. They cover the newest edits only if [`Self::is_analysed`].
    /// Its diagnostics are kept apart, in [`Self::diagnostics`].
    pub fn analysis(&self) -> &Arc<Analysis> {
        self.parses.analysis()
    }

    /// Differs whenever [`Self::analysis`] does, as a key for what is computed from it.
    pub fn analysis_stamp(&self) -> (Revision, u64) {
        (self.revision(), self.parses.analyses())
    }

    pub fn is_analysed(&self) -> bool {
        self.parses.is_analysed(&self.history)
    }

    /// Clang's diagnostics and the findings, in the offsets of the current text.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.parses.diagnostics().iter().chain(&self.findings)
    }

    /// Whether the diagnostics are about the current text, and may be shown.
    pub fn is_diagnosed(&self) -> bool {
        self.parses.is_diagnosed(&self.history) && !self.is_suspect()
    }

    /// Why the current text has no parse.
    pub fn failure(&self) -> Option<&str> {
        self.parses.failure(&self.history)
    }

    /// Whether the results are the exact ones for the current text, or there can be none.
    pub fn is_settled(&self) -> bool {
        self.failure().is_some() || self.parses.is_exact(&self.history) && !self.is_suspect()
    }

    /// Whether the results may be about headers or modules that have changed since.
    pub(super) fn is_suspect(&self) -> bool {
        self.bases.is_suspect() && self.directives().is_some() || !self.imports.is_settled()
    }

    /// Whether the buffer differs from the file on disk.
    pub fn is_unsaved(&self) -> bool {
        self.is_unsaved
    }

    pub(crate) fn may_be_included(&self) -> bool {
        self.contexts.current().is_none_or(|context| context.command.is_header || context.includer.is_some())
            || self.imports.declarations().provides.is_some()
    }

    pub(crate) fn edit<'a>(
        &mut self,
        edits: impl IntoIterator<Item = (Option<Range>, &'a str)>,
        now: Instant,
    ) -> Vec<Change> {
        let changes = self.text.edit(edits);
        for &change in &changes {
            self.history.push(change);
            self.parses.shift(change);
            change.shift(&mut self.findings);
            let structure = &self.parses.analysis().structure;
            self.findings.retain(|finding| !may_cure(change.inserted(), finding, structure));
            self.changed_at = Some(now);
        }
        if let Some(last) = changes.last() {
            self.typing.note_edit(last.inserted().of(self.text.as_str()), last.replaced.len(), now);
        }
        self.set_saved(self.saved);
        self.find_preamble_end();
        if !self.parses.is_in_one_body(&self.history) {
            self.find_imports();
        }
        if let Some(why) = self.bases.failure(self.directives()) {
            self.fail(why.to_owned());
        }
        changes
    }

    /// The current text cannot be parsed.
    pub(crate) fn fail(&mut self, why: String) {
        self.fail_at(self.revision(), why);
    }

    /// The text at `revision` cannot be parsed in this context, though another may yet do.
    pub(crate) fn fail_at(&mut self, revision: Revision, why: String) {
        if !self.update_contexts(|contexts| contexts.judge(usize::MAX)) {
            self.parses.fail(revision, why, &self.history);
        }
    }

    pub(crate) fn defeat_preamble(&mut self, directives: Arc<str>, why: String) {
        self.bases.defeat(directives, why.clone());
        if self.bases.failure(self.directives()).is_some() {
            self.fail(why);
        }
    }

    /// Takes an earlier run's results as those of the text before an edit. Returns whether they are of this very text.
    pub(crate) fn restore(&mut self, Snapshot { text, mut analysis, mut diagnostics }: Snapshot) -> bool {
        if self.parses.has_results() || !self.history.is_empty() || self.contexts.is_on_trial() {
            return false;
        }
        let mut revision = Some(self.revision());
        if let Some(change) = Change::between(&text, self.text.as_str()) {
            revision = self.history.precede(change);
            change.shift(Arc::make_mut(&mut analysis));
            change.shift(&mut diagnostics);
        }
        if let Some(revision) = revision {
            self.parses.restore(revision, analysis, diagnostics);
        }
        self.is_analysed()
    }

    /// The length and digest of a file's content, by which a buffer is compared with it.
    pub(crate) fn measure(content: &[u8]) -> (usize, Digest) {
        let content = content.strip_prefix(syntax::lexer::BYTE_ORDER_MARK).unwrap_or(content);
        (content.len(), Digest::of_content(content))
    }

    /// Notes what the file on disk holds. Returns whether that changed how other files see this one.
    pub(crate) fn set_saved(&mut self, saved: Option<(usize, Digest)>) -> bool {
        let text = self.text.as_str().trim_start_matches('\u{feff}').as_bytes();
        let is_saved =
            saved.is_some_and(|(length, digest)| length == text.len() && digest == Digest::of_content(text));
        self.saved = saved;
        std::mem::replace(&mut self.is_unsaved, !is_saved) == is_saved
    }

    /// Throws away the parses, because something that they saw has changed.
    pub(crate) fn outdate(&mut self) {
        let running = self.parses.outdate();
        self.abandoned.extend(running);
    }

    /// A held AST that can answer a query.
    pub(crate) fn answering(&self, at: Span, needs: Needs) -> Option<&Parse> {
        let needs = if self.takes_shortcuts() { needs } else { Needs::Exact };
        self.parses.answering(&self.history, at, needs).filter(|_| !self.is_suspect())
    }

    /// Takes a running parse's first or final output. `skim` counts only if it is one.
    pub(crate) fn take(&mut self, id: ParseId, compiled: Compiled, skim: SkimTiming) {
        let Some(parse) = self.parses.running(id) else { return };
        let (mut diagnostics, analysis) = match compiled {
            Compiled::Diagnostics(diagnostics) => (diagnostics, None),
            Compiled::Analysis(mut analysis) => (std::mem::take(&mut analysis.diagnostics), Some(*analysis)),
        };
        if self.learn_imports(&diagnostics) {
            return;
        }
        if parse.focus.is_none() && parse.revision == self.revision() {
            self.explain_imports(&mut diagnostics, analysis.as_ref());
        }
        let errors = error_count(&diagnostics);
        if parse.is_exact() && self.update_contexts(|contexts| contexts.judge(errors)) {
            return;
        }
        self.bases.confirm();
        if analysis.is_none() {
            self.parses.hold(&parse, &diagnostics, &self.history, self.text.as_str());
        }
        let diagnostics = self.trustworthy(&parse, diagnostics, skim);
        let (history, text) = (&self.history, self.text.as_str());
        match (analysis, diagnostics) {
            (Some(analysis), diagnostics) => {
                self.parses.analyse(&parse, (analysis, diagnostics), history, text)
            }
            (None, Some(diagnostics)) => self.parses.preview(&parse, diagnostics, history, text),
            (None, None) => {}
        }
    }

    /// The diagnostics that the stopgap cannot have caused. `None` if it may have caused one of the errors.
    fn trustworthy(
        &self,
        parse: &Parse,
        mut found: Vec<Diagnostic>,
        skim: SkimTiming,
    ) -> Option<Vec<Diagnostic>> {
        let may_mislead = |error: &Diagnostic| match (&parse.base, skim) {
            (ParseBase::Exact(_), _) => false,
            // It reads the bodies of the headers after the prefix.
            (base, _) if base.is_prefix() && !self.contexts.is_on_trial() => error.is_relocated,
            (ParseBase::Provisional(Base::Skim), SkimTiming::Slow | SkimTiming::Quick)
                if !self.contexts.is_on_trial() =>
            {
                // A skim reads the bodies in headers beside the file, where it may find errors that the exact parse
                // skips.
                error.is_relocated || skim == SkimTiming::Quick && error.may_be_misspelt
            }
            _ => true,
        };
        if found.iter().any(|it| it.severity == Severity::Error && may_mislead(it)) {
            return None;
        }
        if parse.base.is_prefix() {
            found.retain(|it| !it.is_relocated && it.source != Source::Includes);
        }
        if parse.base.is_layer() {
            // The directives are read a second time, on top of their precompiled selves.
            found.retain(|it| it.span.start >= self.preamble_end && !it.is_relocated);
        }
        Some(found)
    }

    /// Notes a parse that was sent to a worker.
    pub(crate) fn parse_started(&mut self, parse: Parse, build: BuildId, now: Instant) {
        self.typing.note_parse_start(now);
        if parse.focus.is_none() && self.parse_time > SLOW_PARSE && !self.can_focus() {
            self.parses.withdraw_cured(&self.history);
        }
        self.parses.started(parse, build);
        self.bases.note_parse();
    }
}

pub(super) fn error_count(diagnostics: &[Diagnostic]) -> usize {
    diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count()
}
