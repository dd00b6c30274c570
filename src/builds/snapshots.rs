//! Stores a slow file's results, and starts from them when it is next opened.

use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::protocol::SOURCE_DIGEST;
use cofferd_worker::protocol::input::{Digest, DocumentId};

use super::{Builds, Command, DiskWork};
use crate::cache::Snapshot;
use crate::documents::{Document, Documents};

/// A file that is both shorter and quicker to parse than this gains nothing.
const WORTHWHILE_LENGTH: usize = 16 << 10;
const WORTHWHILE_TIME: Duration = Duration::from_millis(50);

impl Builds {
    /// Call it when a document may have settled.
    pub(super) fn store_snapshot(&mut self, documents: &Documents, id: DocumentId) {
        let Ok(document) = documents.get(id) else { return };
        let is_slow =
            document.parse_time > WORTHWHILE_TIME || document.text.as_str().len() > WORTHWHILE_LENGTH;
        let is_being_typed = document.is_unsaved() && !document.history.is_empty();
        if is_slow
            && !is_being_typed
            && document.is_settled()
            && let Some(path) = self.snapshot_path(documents, document)
        {
            let diagnostics = document.parses.diagnostics().to_vec();
            let snapshot =
                Snapshot { text: document.text.shared(), analysis: document.analysis().clone(), diagnostics };
            self.commands.push_back(Command::UseDisk(DiskWork::StoreSnapshot {
                document: id,
                snapshot,
                path,
            }));
        }
    }

    /// Call it when a document's first full parse starts.
    pub(super) fn load_snapshot(&mut self, documents: &Documents, id: DocumentId) {
        if let Ok(document) = documents.get(id)
            && document.history.is_empty()
            && !document.is_analysed()
            && let Some(path) = self.snapshot_path(documents, document)
        {
            let epoch = document.parses.epoch();
            self.commands.push_back(Command::UseDisk(DiskWork::LoadSnapshot { document: id, epoch, path }));
        }
    }

    pub(super) fn restore_snapshot(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        epoch: u64,
        snapshot: Snapshot,
    ) {
        let reads_unsaved =
            documents.iter().any(|it| it.is_unsaved() && snapshot.analysis.headers.contains(&it.path));
        if !reads_unsaved
            && let Ok(document) = documents.get_mut(id)
            && document.parses.epoch() == epoch
            && document.restore(snapshot)
        {
            self.commands.push_back(Command::Analysed(id));
        }
    }

    /// Named after all that the results depend on but the file's own text. `None` while an unsaved header counts too.
    fn snapshot_path(&self, documents: &Documents, document: &Document) -> Option<PathBuf> {
        let input = document.input(document.exact_base()?, None, documents.overlays_for(document))?;
        let reads_unsaved = input.overlays.iter().any(|overlay| document.depends_on(&overlay.path));
        if !document.takes_shortcuts() || input.includer.is_some() || reads_unsaved {
            return None;
        }
        let policy = format!("{:?}", document.config.include_policy());
        let key = Digest::of(&(SOURCE_DIGEST, input.path, input.command, input.base, policy));
        Some(self.cache.as_ref()?.join(format!("{key}.snapshot")))
    }
}
