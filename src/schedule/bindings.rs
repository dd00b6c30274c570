//! Which stateful worker holds each open document.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;

use super::tasks::Parse;
use super::{Report, Scheduler};
use crate::pool::SlotId;
use crate::pool::slot::Kind;

/// How long a document that keeps ending workers stays on its own, after it last did.
pub const PROBATION: Duration = Duration::from_secs(60);
/// An outdated parse is given up after this many times its usual duration.
const PATIENCE_FACTOR: u32 = 10;
pub const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// For a document that has not been parsed yet.
pub const FIRST_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Trusted,
    /// A worker ended during one of its jobs, which may be chance. One good full parse clears it.
    Suspect,
    /// A worker ended during its jobs a second time, or one of its jobs was clearly the cause.
    OnProbation,
}

#[derive(Debug, Default)]
pub struct Document {
    pub slot: Option<SlotId>,
    /// Known from its first job.
    pub path: Option<PathBuf>,
    standing: Standing,
    last_offence: Option<Instant>,
    usual_focused: Option<Duration>,
    usual_full: Option<Duration>,
    /// Replaces [`FIRST_PATIENCE`] once a parse was killed for taking too long.
    first_patience: Option<Duration>,
}

impl Document {
    pub fn is_trusted(&self) -> bool {
        self.standing == Standing::Trusted
    }

    pub fn suspect(&mut self, is_certain: bool, now: Instant) {
        let is_guilty = is_certain || !self.is_trusted() || self.has_offended_lately(now);
        self.standing = if is_guilty { Standing::OnProbation } else { Standing::Suspect };
        self.last_offence = Some(now);
    }

    pub fn note_parse(&mut self, parse: Parse, took: Duration, now: Instant) {
        let usual = if parse == Parse::Full { &mut self.usual_full } else { &mut self.usual_focused };
        *usual = Some(took.max(usual.unwrap_or_default() * 3 / 4));
        if parse == Parse::Full && (self.standing == Standing::Suspect || !self.has_offended_lately(now)) {
            self.standing = Standing::Trusted;
        }
    }

    /// How long a parse may run once its result is no longer wanted.
    pub fn patience(&self, parse: Option<Parse>) -> Duration {
        let Some(full) = self.usual_full else { return self.first_patience.unwrap_or(FIRST_PATIENCE) };
        let focused = self.usual_focused.filter(|_| parse == Some(Parse::Focused));
        // A focused parse may cover as much as a full one.
        (focused.unwrap_or(full) * PATIENCE_FACTOR).max(full * 2).max(LEAST_PATIENCE)
    }

    /// The file may only be slow, and must get a first parse even if the user never stops typing.
    pub fn note_overtaking(&mut self) {
        self.first_patience = Some(self.first_patience.unwrap_or(FIRST_PATIENCE).saturating_mul(2));
    }

    pub fn note_hang(&mut self) {
        self.first_patience = Some(LEAST_PATIENCE);
    }

    fn has_offended_lately(&self, now: Instant) -> bool {
        self.last_offence.is_some_and(|when| now < when + PROBATION)
    }
}

impl Scheduler {
    pub(super) fn bound_slot(&self, document: DocumentId) -> Option<SlotId> {
        self.documents.get(&document)?.slot
    }

    pub(super) fn documents_on(&self, slot: SlotId) -> impl Iterator<Item = (DocumentId, &Document)> {
        let all = self.documents.iter().map(|(&id, document)| (id, document));
        all.filter(move |(_, document)| document.slot == Some(slot))
    }

    /// The document's slot, with its worker started. `None` while no slot can take it.
    pub(super) fn bind(&mut self, id: DocumentId, now: Instant) -> Option<SlotId> {
        let document = self.documents.entry(id).or_default();
        let slot = match document.slot {
            Some(slot) => slot,
            None if document.is_trusted() => self.emptiest_shared_slot()?,
            None => self.clear_isolated_slot()?,
        };
        self.documents.get_mut(&id)?.slot = Some(slot);
        self.pool.start(slot, now);
        Some(slot)
    }

    fn emptiest_shared_slot(&self) -> Option<SlotId> {
        let awake = self.pool.slots_of(Kind::Shared).filter(|(_, slot)| slot.rests_until().is_none());
        let load = |id| self.documents_on(id).count();
        awake.min_by_key(|&(id, slot)| (load(id), slot.worker().is_none())).map(|(id, _)| id)
    }

    /// An isolated slot without a document. If all have one, the one that has been idle longest loses it.
    fn clear_isolated_slot(&mut self) -> Option<SlotId> {
        let awake = self.pool.slots_of(Kind::Isolated).filter(|(_, slot)| slot.rests_until().is_none());
        if let Some(free) = awake.map(|(id, _)| id).find(|&id| self.documents_on(id).next().is_none()) {
            return Some(free);
        }
        let is_awaited = |slot| self.documents_on(slot).any(|(id, _)| self.tasks.queued_for(id).count() > 0);
        let (slot, _) = (self.pool.workers_of(Kind::Isolated))
            .filter(|&(slot, worker)| worker.is_settled && !is_awaited(slot))
            .min_by_key(|(_, worker)| worker.last_active)?;
        self.retire(slot);
        Some(slot)
    }

    /// Ends the isolation of a document that is trusted again. A full parse is due, so no AST is lost.
    pub(super) fn readmit(&mut self, id: DocumentId) {
        if let Some(slot) = self.documents.get(&id).filter(|it| it.is_trusted()).and_then(|it| it.slot)
            && self.pool.kind(slot) == Some(Kind::Isolated)
            && self.pool.worker(slot).is_some_and(|worker| worker.is_idle())
            && self.tasks.queued_for(id).count() == 1
        {
            self.retire(slot);
        }
    }

    /// A worker has dropped a document's ASTs. A job on its way there keeps the binding.
    pub(super) fn note_eviction(&mut self, slot: SlotId, id: DocumentId) {
        let is_in_use = self.tasks_of(id).next().is_some();
        if let Some(document) = self.documents.get_mut(&id).filter(|document| document.slot == Some(slot)) {
            document.slot = document.slot.filter(|_| is_in_use);
            self.reports.push_back(Report::Unbound(id));
        }
    }

    pub(super) fn unbind_all(&mut self, slot: SlotId) {
        for (&id, document) in self.documents.iter_mut().filter(|(_, document)| document.slot == Some(slot)) {
            document.slot = None;
            self.reports.push_back(Report::Unbound(id));
        }
    }
}
