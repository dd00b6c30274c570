//! Finds a document something to be parsed over while its preamble is built: a layer of the index, or else a skim.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::{Base, DocumentId, Overlay};

use super::{Builds, Command, DiskWork};
use crate::documents::{BuildId, Document, Documents, SkimTiming};

const SLOW_SKIM: Duration = Duration::from_millis(300);

/// How a parse that started at `began` went, if it is a skim.
pub(super) fn skim_timing(documents: &Documents, id: DocumentId, began: Instant, now: Instant) -> SkimTiming {
    let is_edited_header =
        |other: &Document| other.id != id && other.changed_at >= Some(began) && other.may_be_included();
    if documents.iter().any(is_edited_header) {
        SkimTiming::Overtaken
    } else if now - began > SLOW_SKIM {
        SkimTiming::Slow
    } else {
        SkimTiming::Quick
    }
}

impl Builds {
    /// Call it when a `preamble` turns out not to be in the cache.
    pub(super) fn find_stopgap(&mut self, documents: &Documents, preamble: BuildId) -> Option<()> {
        let document = documents.get(preamble.document).ok().filter(|it| it.bases.wants_stopgap())?;
        let command =
            document.contexts.current().filter(|context| context.includer.is_none())?.command.clone();
        let file = Overlay { path: document.path.clone(), text: document.text.shared() };
        let unsaved = documents.overlays_for(document);
        // No skim while the user types in one of the file's headers, whose own parses need the CPU more.
        let may_skim =
            document.bases.ready().is_none() || unsaved.iter().all(|it| !document.depends_on(&it.path));
        self.commands.push_back(Command::UseDisk(DiskWork::FindLayer {
            preamble,
            file,
            command,
            unsaved,
            may_skim,
        }));
        Some(())
    }

    pub(super) fn take_stopgap(
        &self,
        documents: &mut Documents,
        preamble: BuildId,
        layer: Option<PathBuf>,
        may_skim: bool,
    ) {
        let builds = documents.iter().filter(|document| document.bases.building.is_some()).count();
        let has_idle_cpu = 2 * builds <= self.cpus;
        let skim = (may_skim && has_idle_cpu).then_some(Base::Skim);
        if let Some(stopgap) = layer.map(Base::Layer).or(skim)
            && let Ok(document) = documents.get_mut(preamble.document)
            && document.bases.building == Some(preamble)
        {
            log::info!("parsing {} over {stopgap:?}", document.path.display());
            if document.bases.take_stopgap(stopgap) {
                document.outdate();
            }
        }
    }
}
