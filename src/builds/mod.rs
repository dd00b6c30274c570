//! Keeps each document's results current: finds its compile command, builds its preamble and modules, parses it, and
//! does that again when something changes.
//!
//! Nothing here does I/O but [`DiskWork`]. The documents, events and the time go in; commands and the next deadline
//! come out.

mod disk;
mod interface;
mod invalidation;
mod lookups;
mod parses;
mod preambles;
mod prefixes;
mod snapshots;
mod stopgaps;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use cofferd_worker::protocol::analysis::CompileJob;
use cofferd_worker::protocol::input::{DocumentId, Overlay};
use cofferd_worker::protocol::job::{Output, TypedJob};
use cofferd_worker::protocol::preamble::PreambleJob;
use rustc_hash::FxHashMap;

pub use self::disk::DiskWork;
pub use self::interface::{Command, Event, PreambleCounts};
use self::invalidation::{Invalidator, TYPING_PAUSE};
use self::lookups::Lookups;
use crate::documents::{BuildId, Document, Documents, Need, Next};
use crate::modules::{BuiltModules, Impact, Importer};
use crate::schedule::{Failure, Priority, typed};

pub struct Builds {
    /// Where preambles and snapshots go. `None` if there is no cache.
    cache: Option<PathBuf>,
    cpus: usize,
    lookups: Lookups,
    invalidator: Invalidator,
    running: FxHashMap<BuildId, Running>,
    /// When each document's plan is to be made again.
    waits: FxHashMap<DocumentId, Instant>,
    ids_issued: u64,
    preambles: PreambleCounts,
    commands: VecDeque<Command>,
}

struct Running {
    began: Instant,
    kind: BuildKind,
}

enum BuildKind {
    Preamble { directives: Arc<str>, overlays: Vec<Overlay> },
    Prefix { overlays: Vec<Overlay> },
    Modules,
    Parse,
}

impl Builds {
    pub fn new(cache: Option<PathBuf>, cpus: usize) -> Self {
        let (lookups, invalidator, running, waits, preambles, commands) = Default::default();
        Self { cache, cpus, lookups, invalidator, running, waits, ids_issued: 0, preambles, commands }
    }

    pub fn edited(&mut self, documents: &mut Documents, id: DocumentId, now: Instant) {
        let has_lookup_failed =
            documents.get(id).is_ok_and(|it| !it.meets(Need::Setup)) && !self.lookups.has(id);
        if has_lookup_failed {
            self.look_up(documents, id, now);
        }
        self.buffer_changed(documents, id, now + TYPING_PAUSE, now);
        self.used(documents, id, now);
        self.prepare_prefix(documents, id, now);
    }

    pub fn saved(&mut self, documents: &mut Documents, id: DocumentId, now: Instant) {
        let Ok(document) = documents.get_mut(id) else { return };
        // The disk is read in a moment, in case the editor wrote something else.
        let was_unsaved = document.set_saved(Some(Document::measure(document.text.as_str().as_bytes())));
        let path = document.path.clone();
        self.file_saved(documents, path, now);
        if was_unsaved {
            self.store_snapshot(documents, id);
        }
    }

    /// Takes the document out of `documents`.
    pub fn close(&mut self, documents: &mut Documents, id: DocumentId, now: Instant) {
        if documents.get(id).is_ok_and(Document::is_unsaved) {
            self.buffer_changed(documents, id, now + TYPING_PAUSE, now);
        }
        documents.close(id);
        let running = self.running.extract_if(|build, _| build.document == id);
        self.commands.extend(running.map(|(build, _)| Command::Cancel(build)));
        self.waits.remove(&id);
        self.invalidator.forget(id);
    }

    /// Files have changed on disk. `outdated` are the builds of modules that may have read one before it did.
    pub fn modules_changed(&mut self, documents: &mut Documents, outdated: &[BuildId], impact: Impact) {
        for document in documents.iter_mut() {
            if document.imports.building.is_some_and(|build| outdated.contains(&build)) {
                document.suspect_imports();
            }
            if impact != Impact::None {
                document.retry_imports(impact == Impact::Flags);
            }
        }
    }

    pub fn handle(&mut self, documents: &mut Documents, event: Event, now: Instant) {
        match event {
            Event::LookedUp(id, found) => self.finish_lookup(documents, id, found, now),
            Event::Partial(build, output) => self.take_partial(documents, build, output, now),
            Event::Done(build, result) => self.finish_job(documents, build, result, now),
            Event::ModulesBuilt(build, built) => self.install_modules(documents, build, built, now),
            Event::LayerFound { preamble, layer, may_skim } => {
                self.take_stopgap(documents, preamble, layer, may_skim)
            }
            Event::SnapshotLoaded { document, epoch, snapshot } => {
                self.restore_snapshot(documents, document, epoch, snapshot)
            }
            Event::FilesChecked(id, found) => self.finish_check(id, found, now),
        }
    }

    /// May be called at any time, and must be once [`Builds::next_deadline`] has passed. So must [`Builds::plan`].
    pub fn tick(&mut self, documents: &mut Documents, now: Instant) {
        self.show_slow_lookup(now);
        if self.invalidator.next_deadline().is_some_and(|due| due <= now) {
            self.apply_changes(documents, now);
        }
    }

    /// Cancels what a document no longer wants, and starts what its plan calls for.
    ///
    /// `needs` are what requests wait for from it. `is_job_awaited` says whether one waits for some other job.
    pub fn plan(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        mut needs: Vec<Need>,
        is_job_awaited: bool,
        now: Instant,
    ) {
        self.waits.remove(&id);
        let Ok(document) = documents.get(id) else { return };
        needs.retain(|&need| need != Need::Setup && !document.meets(need));
        // A header that was just saved may turn out to differ from its buffer, which would then be read in its place.
        let is_header = |other: &Document| other.id != id && document.depends_on(&other.path);
        let awaits_header = document.bases.is_suspect()
            && self.lookups.documents().any(|other| documents.get(other).is_ok_and(is_header));
        if !awaits_header {
            prefixes::fall_back(documents, id, &needs, now);
        }
        let Ok(document) = documents.get_mut(id) else { return };
        if document.preamble_priority(&needs) == Priority::High {
            self.commands.extend(document.bases.building.map(Command::RaisePriority));
        }
        for build in std::mem::take(&mut document.abandoned) {
            self.commands.extend(self.running.remove(&build).map(|_| Command::Cancel(build)));
        }
        if awaits_header {
            return;
        }
        for next in document.plan(&needs, is_job_awaited, now) {
            let is_rebuild =
                matches!(next, Next::Preamble(_)) && needs.iter().all(|&need| need == Need::Settled);
            let turn = is_rebuild.then(|| self.waits_for_turn(documents, id, now)).flatten();
            match turn.map_or(next, Next::Wait) {
                Next::Preamble(priority) => _ = self.start_preamble(documents, id, priority, now),
                Next::Modules => _ = self.start_modules(documents, id, now),
                Next::FocusedParse(focus, base) => {
                    _ = self.start_parse(documents, id, Some(focus), base, now)
                }
                Next::FullParse(base) => _ = self.start_parse(documents, id, None, base, now),
                Next::Wait(due) => {
                    let earliest = self.waits.entry(id).or_insert(due);
                    *earliest = due.min(*earliest);
                }
            }
        }
    }

    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let timers = [self.lookups.next_deadline(), self.invalidator.next_deadline()];
        self.waits.values().copied().chain(timers.into_iter().flatten()).min()
    }

    /// Whether nothing is under way that may yet outdate a document.
    pub fn is_idle(&self) -> bool {
        self.lookups.is_empty() && self.invalidator.is_idle()
    }

    /// Whether a [`Command::FilesChanged`] is about to come.
    pub fn are_files_changing(&self) -> bool {
        self.invalidator.next_deadline().is_some()
    }

    pub fn preambles(&self) -> PreambleCounts {
        self.preambles
    }

    fn begin(&mut self, document: DocumentId, kind: BuildKind, now: Instant) -> BuildId {
        self.ids_issued += 1;
        let build = BuildId { document, number: self.ids_issued };
        self.running.insert(build, Running { began: now, kind });
        build
    }

    fn take_partial(&mut self, documents: &mut Documents, build: BuildId, output: Output, now: Instant) {
        match self.running.get(&build) {
            // A preamble job's partial output says that the cache has no fresh preamble.
            Some(Running { kind: BuildKind::Preamble { .. }, .. }) => _ = self.find_stopgap(documents, build),
            Some(&Running { kind: BuildKind::Parse, began }) => {
                if let Some(compiled) = CompileJob::output(output) {
                    parses::take_output(documents, build, compiled, began, now);
                }
            }
            _ => {}
        }
    }

    fn finish_job(
        &mut self,
        documents: &mut Documents,
        build: BuildId,
        result: Result<Output, Failure>,
        now: Instant,
    ) {
        let Some(Running { began, kind }) = self.running.remove(&build) else { return };
        match kind {
            BuildKind::Preamble { directives, overlays } => {
                let result = typed::<PreambleJob>(result);
                if self.finish_preamble(documents, build, directives, overlays, result) {
                    self.dependencies_read(documents, build.document, began, now);
                    self.store_snapshot(documents, build.document);
                    self.commands.push_back(Command::PreambleReady);
                }
            }
            BuildKind::Prefix { overlays } => {
                self.finish_prefix(documents, build, overlays, typed::<PreambleJob>(result));
            }
            BuildKind::Parse => self.finish_parse(documents, build, typed::<CompileJob>(result), began, now),
            BuildKind::Modules => {}
        }
    }

    fn start_modules(&mut self, documents: &mut Documents, id: DocumentId, now: Instant) -> Option<()> {
        let document = documents.get(id).ok()?;
        let importer = Importer {
            path: document.path.clone(),
            command: document.contexts.current()?.command.clone(),
            declarations: document.imports.declarations().clone(),
            overlays: documents.overlays_for(document),
        };
        let build = self.begin(id, BuildKind::Modules, now);
        documents.get_mut(id).ok()?.imports.building = Some(build);
        self.commands.push_back(Command::RequireModules(build, importer));
        Some(())
    }

    fn install_modules(
        &mut self,
        documents: &mut Documents,
        build: BuildId,
        built: BuiltModules,
        now: Instant,
    ) {
        if let Some(Running { began, .. }) = self.running.remove(&build)
            && let Ok(document) = documents.get_mut(build.document)
            && document.imports.building == Some(build)
        {
            document.install_modules(built);
            self.dependencies_read(documents, build.document, began, now);
        }
    }
}
