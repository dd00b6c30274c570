//! Builds a document's preamble, or finds it in the cache.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::{Digest, DocumentId, Overlay};
use cofferd_worker::protocol::preamble::{PreambleJob, Provided};

use super::{BuildKind, Builds, Command};
use crate::documents::{BuildId, Document, Documents, ReadyPreamble};
use crate::schedule::{Failure, Priority, Work};

/// A build that has taken this long holds up no other.
pub(super) const SLOW_BUILD: Duration = Duration::from_secs(10);

impl Builds {
    /// Each build holds an AST of all of a file's headers. So when a header has changed, the files that are out of view
    /// take turns on half of the CPUs. Returns the time until which this one waits at most.
    pub(super) fn waits_for_turn(
        &self,
        documents: &Documents,
        id: DocumentId,
        now: Instant,
    ) -> Option<Instant> {
        documents
            .get(id)
            .ok()
            .filter(|it| it.bases.ready().is_some() && documents.view.since(id).is_none())?;
        let builds = self.running.values().filter(|it| matches!(it.kind, BuildKind::Preamble { .. }));
        let ends: Vec<_> = builds.map(|build| build.began + SLOW_BUILD).filter(|&end| end > now).collect();
        ends.iter().copied().min().filter(|_| ends.len() >= (self.cpus / 2).max(1))
    }

    pub(super) fn start_preamble(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        priority: Priority,
        now: Instant,
    ) -> Option<()> {
        let document = documents.get(id).ok()?;
        let context = document.contexts.current()?;
        let directives: Arc<str> = document.directives()?.into();
        let Some(cache) = self.cache.clone() else {
            documents.get_mut(id).ok()?.bases.abandon(directives);
            self.commands.push_back(Command::PreambleReady);
            return None;
        };
        let overlays = documents.overlays_for(document);
        let job = PreambleJob {
            cache,
            path: context.includer.as_ref().map_or(&document.path, |includer| &includer.path).clone(),
            text: directives.clone(),
            command: context.command.clone(),
            overlays: overlays.clone(),
            damaged: document.bases.damaged(),
        };
        let input = Digest::of(&(&job, document.bases.suspicions()));
        let build = self.begin(id, BuildKind::Preamble { directives, overlays }, now);
        self.commands
            .push_back(Command::Submit(build, Work::new(job, priority, document.path.clone(), input)));
        documents.get_mut(id).ok()?.bases.building = Some(build);
        Some(())
    }

    /// Returns whether the document has a new preamble.
    pub(super) fn finish_preamble(
        &mut self,
        documents: &mut Documents,
        build: BuildId,
        directives: Arc<str>,
        overlays: Vec<Overlay>,
        result: Result<Provided, Failure>,
    ) -> bool {
        let Ok(document) = documents.get_mut(build.document) else { return false };
        // A header may have changed in the same turn, before the job could be cancelled.
        if document.bases.building.take_if(|wanted| *wanted == build).is_none() {
            return false;
        }
        match result {
            Ok(Provided::Ready(preamble)) => {
                self.install_preamble(document, ReadyPreamble::new(directives, preamble, overlays));
                return true;
            }
            Ok(Provided::Building) => document.bases.abandon(directives),
            Err(Failure::Job(error)) => {
                log::warn!("{} is parsed without a preamble: {error}", document.path.display());
                document.bases.abandon(directives);
                document.outdate();
            }
            Err(Failure::NoClang(why)) => document.fail(why),
            Err(failure) => document.defeat_preamble(directives, failure.to_string()),
        }
        false
    }

    fn install_preamble(&mut self, document: &mut Document, ready: ReadyPreamble) {
        self.commands.push_back(Command::Pin(ready.lease.clone()));
        if ready.preamble.was_cached {
            self.preambles.reused += 1;
        } else {
            self.preambles.built += 1;
            self.commands.push_back(Command::TrimCache);
        }
        // One that was built from a buffer in mid-typing will never be asked for again.
        if let Some(old) = document.bases.ready()
            && !old.overlays.is_empty()
            && old.preamble.record != ready.preamble.record
        {
            old.lease.mark_spent();
        }
        if document.bases.install(ready) {
            document.outdate();
        }
    }
}
