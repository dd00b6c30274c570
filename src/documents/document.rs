//! One open file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::analysis::{Analysis, Compiled, ParseId};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Severity};
use cofferd_worker::protocol::input::{Base, Digest, DocumentId, Focus, Overlay, ParseInput, Reach};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::text::Span;
use cofferd_worker::syntax;
use rustc_hash::FxHashSet;

use super::base::Bases;
use super::imports::Imports;
use super::parses::{Parse, Parses};
use super::{Change, Contexts, Footing, History, Revision, Text};
use crate::cache::Snapshot;
use crate::lsp::types::Range;
use crate::modules::Claim;
use crate::project::{Config, Context};
use crate::schedule::Ticket;

pub struct Document {
    pub id: DocumentId,
    /// As the client spelled it.
    pub uri: String,
    /// With symbolic links resolved.
    pub path: PathBuf,
    pub version: Option<i64>,
    pub text: Text,
    pub history: History,
    pub config: Arc<Config>,
    pub contexts: Contexts,
    /// Diagnostics from other programs, which stay with their text until it is edited.
    pub findings: Vec<Diagnostic>,
    pub(crate) bases: Bases,
    pub(crate) imports: Imports,
    pub(crate) parses: Parses,
    /// The length and digest of the file on disk.
    saved: Option<(usize, Digest)>,
    is_unsaved: bool,
    /// The length of the preamble, in the includer if there is one.
    bound: u32,
    /// The files that the parses read or missed, and the folders above them.
    dependencies: FxHashSet<PathBuf>,
    pub(super) changed_at: Option<Instant>,
    pub(super) rebuild_at: Option<Instant>,
    /// How long the last full parse took.
    pub(crate) parse_time: Duration,
    /// The client asked for this revision's diagnostics without delay.
    pub(crate) hurried: Option<Revision>,
    /// Tickets of work that is no longer wanted.
    pub(crate) abandoned: Vec<Ticket>,
    pub(crate) abandoned_claims: Vec<Claim>,
}

impl Document {
    pub fn new(id: DocumentId, uri: String, path: PathBuf, version: Option<i64>, text: Text) -> Self {
        Self {
            id,
            uri,
            path,
            version,
            text,
            history: History::default(),
            config: Arc::default(),
            contexts: Contexts::default(),
            findings: Vec::new(),
            bases: Bases::default(),
            imports: Imports::default(),
            parses: Parses::default(),
            saved: None,
            is_unsaved: false,
            bound: 0,
            dependencies: FxHashSet::default(),
            changed_at: None,
            rebuild_at: None,
            parse_time: Duration::ZERO,
            hurried: None,
            abandoned: Vec::new(),
            abandoned_claims: Vec::new(),
        }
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

    /// Whether a change to this file or folder may change the parse.
    pub fn depends_on(&self, path: &Path) -> bool {
        self.dependencies.contains(path)
    }

    /// The files that the parses read, or would read if they existed.
    pub fn dependencies(&self) -> impl Iterator<Item = &PathBuf> {
        let preamble = self
            .bases
            .ready()
            .into_iter()
            .flat_map(|it| it.preamble.inputs.iter().chain(&it.preamble.absent));
        preamble.chain(&self.analysis().headers).chain(self.imports.dependencies())
    }

    pub(crate) fn note_dependencies(&mut self) {
        let mut all = FxHashSet::default();
        for path in self.dependencies() {
            // The first folder that is already there has all those above it.
            path.ancestors().take_while(|path| all.insert(path.to_path_buf())).for_each(drop);
        }
        self.dependencies = all;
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
            self.findings.retain(|finding| !finding.span.overlaps(change.replaced));
            change.shift(&mut self.findings);
            self.changed_at = Some(now);
        }
        self.set_saved(self.saved);
        self.find_bound();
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
            self.parses.fail(revision, why);
        }
    }

    pub(crate) fn defeat_preamble(&mut self, directives: Arc<str>, why: String) {
        self.bases.defeat(directives, why.clone());
        if self.bases.failure(self.directives()).is_some() {
            self.fail(why);
        }
    }

    /// Whether focused parses can keep up with the edits so far.
    pub(crate) fn can_focus(&self) -> bool {
        self.is_analysed() || self.focus(None).is_some()
    }

    /// The focused parse that covers `wanted` and the edits that were not parsed yet, if there is one.
    pub(super) fn focus(&self, wanted: Option<Span>) -> Option<Focus> {
        let mut focus = self.parses.focus(wanted, &self.history, self.text.as_str())?;
        // What is in the preamble is parsed there, so an edit to it takes the full parse.
        focus.region.start = focus.region.start.max(self.bound);
        let edited = self.history.edited_since(self.parses.analysed_revision()?)?;
        edited.iter().chain(&wanted).all(|span| span.start >= self.bound).then_some(focus)
    }

    /// The base of an exact parse, once it is known.
    pub(crate) fn exact_base(&self) -> Option<Option<Base>> {
        match self.bases.footing(self.directives())? {
            Footing::Exact(base) if self.imports.is_settled() => Some(base),
            _ => None,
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

    /// Parses the file over a layer of the index until its own preamble is built.
    pub fn offer_layer(&mut self, image: PathBuf) {
        if self.bases.ready().is_none() {
            self.bases.layer = Some(image);
        }
    }

    /// Notes what the file on disk holds. Returns whether that changed how other files see this one.
    pub(crate) fn set_saved(&mut self, saved: Option<(usize, Digest)>) -> bool {
        let text = self.text.as_str().trim_start_matches('\u{feff}').as_bytes();
        let is_saved =
            saved.is_some_and(|(length, digest)| length == text.len() && digest == Digest::of_content(text));
        self.saved = saved;
        std::mem::replace(&mut self.is_unsaved, !is_saved) == is_saved
    }

    fn find_bound(&mut self) {
        let text = match self.contexts.current().and_then(|context| context.includer.as_ref()) {
            Some(includer) => Span::new(0, includer.include_offset).of(&includer.text),
            None => self.text.as_str(),
        };
        self.bound = syntax::preamble::bound(text.as_bytes());
    }

    /// The text to precompile, if there is anything to gain.
    pub(crate) fn directives(&self) -> Option<&str> {
        let context = self.contexts.current().filter(|_| !self.imports.are_in_headers())?;
        let text = context.includer.as_ref().map_or(self.text.as_str(), |includer| &includer.text);
        let has_forced_include = context.command.flags.iter().any(|flag| flag == "-include");
        (self.bound > 0 || has_forced_include).then(|| Span::new(0, self.bound).of(text))
    }

    /// Changes the contexts, and starts over if that changes the one in use. Returns whether it did.
    fn update_contexts(&mut self, update: impl FnOnce(&mut Contexts)) -> bool {
        let essence =
            |contexts: &Contexts| contexts.current().map(|it| (it.command.clone(), it.includer.clone()));
        let before = essence(&self.contexts);
        update(&mut self.contexts);
        let has_changed = before != essence(&self.contexts);
        if has_changed {
            self.abandoned.extend(std::mem::take(&mut self.bases).building);
            self.abandoned_claims.extend(std::mem::take(&mut self.imports).building);
            self.outdate();
            self.find_bound();
            self.find_imports();
            if let Some(Context { command, origin, .. }) = self.contexts.current() {
                let (path, folder, compiler) =
                    (self.path.display(), command.directory.display(), command.compiler.display());
                log::info!("building {path} {origin}\n[{folder}]\n{compiler} {}", command.flags.join(" "));
            }
        }
        has_changed
    }

    pub(crate) fn set_contexts(&mut self, contexts: Vec<Context>) -> bool {
        let (works, was_on_trial) =
            (error_count(self.parses.diagnostics()) == 0, self.contexts.is_on_trial());
        let has_changed = self.update_contexts(|known| known.replace(contexts, works));
        if self.contexts.is_on_trial() && !was_on_trial {
            // A trial goes on only when a parse is judged.
            self.outdate();
        }
        has_changed
    }

    /// Parses the file in another of its [`Contexts::all`] from now on.
    pub fn pick_context(&mut self, index: usize) {
        self.update_contexts(|contexts| contexts.pick(index));
    }

    /// Throws away the parses, because something that they saw has changed.
    pub(crate) fn outdate(&mut self) {
        let running = self.parses.outdate();
        self.abandoned.extend(running);
    }

    /// A file that this one depends on has changed; `None` if it is not known which. Unless someone waits,
    /// what was built from it is built again no sooner than `due`.
    pub(crate) fn dependency_changed(&mut self, path: Option<&Path>, due: Instant) {
        let is_affected = |header: &PathBuf| path.is_none_or(|path| header.starts_with(path));
        if self.analysis().headers.iter().any(is_affected) {
            self.forget_imports_of_headers();
        }
        // Whether the preamble really changed is for a worker to tell.
        if self.analysis().headers.iter().any(is_affected)
            || self.bases.ready().and(self.directives()).is_none()
            || self.parses.has_failed()
        {
            self.outdate();
        }
        self.abandoned.extend(self.bases.building.take());
        self.bases.suspect();
        self.suspect_imports();
        self.rebuild_at = Some(due);
    }

    /// A held AST that can answer a query.
    pub(crate) fn answering(&self, at: Span, needs: Needs) -> Option<&Parse> {
        self.parses.answering(&self.history, at, needs).filter(|_| !self.is_suspect())
    }

    /// The input for a parse over `base`, with the other unsaved buffers as given.
    pub(crate) fn input(
        &self,
        base: Option<Base>,
        focus: Option<Focus>,
        mut overlays: Vec<Overlay>,
    ) -> Option<ParseInput> {
        let context = self.contexts.current()?;
        if let Some(ready) = self.bases.ready().filter(|_| base.is_some()) {
            overlays.retain(|overlay| ready.preamble.inputs.binary_search(&overlay.path).is_err());
            overlays.extend(ready.overlays.iter().cloned());
        }
        let includer =
            context.includer.as_ref().map(|it| Overlay { path: it.path.clone(), text: it.text.clone() });
        let whole = ParseInput::new(
            self.path.clone(),
            self.text.shared(),
            self.imports.command().unwrap_or(&context.command).clone(),
        );
        Some(ParseInput { includer, base, overlays, focus, ..whole })
    }

    /// The input for work at `offset` that cannot wait for a preamble: over whatever base there is, and focused
    /// if the offset is in a known body. `None` while there is no base.
    pub(crate) fn quick_input(&self, offset: u32, overlays: Vec<Overlay>) -> Option<ParseInput> {
        let focus = self.focus(Some(Span::at(offset))).filter(|focus| focus.reach != Reach::Declarations);
        self.input(self.bases.best_effort(self.directives())?, focus, overlays)
    }

    /// Takes a running parse's first or final output.
    pub(crate) fn take(&mut self, id: ParseId, compiled: Compiled) {
        let Some(parse) = self.parses.running(id) else { return };
        let (mut diagnostics, analysis) = match compiled {
            Compiled::Diagnostics(diagnostics) => (diagnostics, None),
            Compiled::Analysis(mut analysis) => (std::mem::take(&mut analysis.diagnostics), Some(*analysis)),
        };
        if self.learn_imports(&diagnostics) {
            return;
        }
        if parse.focus.is_none() && parse.revision == self.revision() {
            self.explain_imports(&mut diagnostics, analysis.as_ref().map(|analysis| &analysis.inactive[..]));
        }
        let errors = error_count(&diagnostics);
        if parse.is_exact() && self.update_contexts(|contexts| contexts.judge(errors)) {
            return;
        }
        self.bases.confirm();
        if analysis.is_none() {
            self.parses.hold(&parse);
        }
        let is_complete = analysis.is_some() && parse.is_exact();
        self.parses.diagnose(&parse, diagnostics, is_complete, &self.history, self.text.as_str());
        if let Some(analysis) = analysis {
            self.parses.analyse(&parse, analysis, &self.history);
        }
    }
}

fn error_count(diagnostics: &[Diagnostic]) -> usize {
    diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count()
}
