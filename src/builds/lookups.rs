//! Looks up a document's compile commands and configuration, and what its file holds on disk.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

use super::disk::Found;
use super::{Builds, Command, DiskWork};
use crate::documents::Documents;
use crate::project::Resolution;

/// A lookup usually takes a millisecond. After this long the user is shown a progress bar.
pub(super) const SLOW_LOOKUP: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Lookups {
    running: FxHashMap<DocumentId, RunningLookup>,
    is_progress_shown: bool,
}

struct RunningLookup {
    began: Instant,
    /// Something that it reads has changed since it began.
    must_repeat: bool,
}

impl Lookups {
    pub fn has(&self, id: DocumentId) -> bool {
        self.running.contains_key(&id)
    }

    pub fn documents(&self) -> impl Iterator<Item = DocumentId> {
        self.running.keys().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// When a progress bar is due.
    pub fn next_deadline(&self) -> Option<Instant> {
        let oldest = self.running.values().map(|lookup| lookup.began).min()?;
        (!self.is_progress_shown).then_some(oldest + SLOW_LOOKUP)
    }
}

impl Builds {
    /// Call it when a document is opened, and when its compile command may have changed.
    pub fn look_up(&mut self, documents: &Documents, id: DocumentId, now: Instant) {
        let Ok(document) = documents.get(id) else { return };
        if let Some(lookup) = self.lookups.running.get_mut(&id) {
            lookup.must_repeat = true;
            return;
        }
        self.lookups.running.insert(id, RunningLookup { began: now, must_repeat: false });
        self.commands
            .push_back(Command::UseDisk(DiskWork::LookUp { document: id, spelled: document.spelling() }));
    }

    pub(super) fn show_slow_lookup(&mut self, now: Instant) {
        if self.lookups.next_deadline().is_some_and(|due| due <= now) {
            self.lookups.is_progress_shown = true;
            self.commands.push_back(Command::BeginProgress);
        }
    }

    pub(super) fn finish_lookup(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        found: Option<Found>,
        now: Instant,
    ) {
        let must_repeat = self.lookups.running.remove(&id).is_some_and(|lookup| lookup.must_repeat);
        if let Some(found) = found {
            self.take_found(documents, id, found, now);
        } else if let Ok(document) = documents.get_mut(id) {
            document.fail("cofferd could not find this file's compile command; see its log".into());
        }
        if must_repeat {
            self.look_up(documents, id, now);
        }
        if self.lookups.is_empty() && std::mem::take(&mut self.lookups.is_progress_shown) {
            self.commands.push_back(Command::EndProgress);
        }
    }

    fn take_found(&mut self, documents: &mut Documents, id: DocumentId, found: Found, now: Instant) {
        let has_moved = documents.set_real_path(id, found.real_path);
        let Ok(document) = documents.get_mut(id) else { return };
        if document.set_saved(found.saved) || has_moved && document.is_unsaved() {
            self.buffer_changed(documents, id, now, now);
            self.store_snapshot(documents, id);
        }

        let Resolution { contexts, config, watched, problems, .. } = found.resolution;
        let Ok(document) = documents.get_mut(id) else { return };
        let has_new_config = config != document.config;
        if config.diagnostics != document.config.diagnostics {
            document.outdate();
        }
        document.config = config;
        let has_new_command = document.set_contexts(contexts);
        if has_new_command || has_new_config {
            self.commands.push_back(Command::Configured(id));
            self.prepare_prefix(documents, id, now);
        }
        self.settings_read(documents, id, watched, now);
        self.commands.push_back(Command::ReportProblems(problems));
    }
}
