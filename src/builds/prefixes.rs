//! Precompiles what a file reads before a header that the user may edit, and parses the file over that after an edit.

use std::sync::Arc;
use std::time::Instant;

use cofferd_worker::protocol::input::{Digest, DocumentId, Overlay};
use cofferd_worker::protocol::preamble::{PreambleJob, Provided};

use super::{BuildKind, Builds, Command};
use crate::documents::{BuildId, Document, Documents, Need, Prefix, PrefixState, ReadyPreamble};
use crate::schedule::{Failure, Priority, Work};

/// A preamble of this size takes about a second to build. Most headers are opened only to be read, so the prefix of a
/// larger one waits for the first edit.
pub(super) const QUICK_TO_BUILD: u64 = 32 << 20;

impl Builds {
    /// Call it when a file was opened or edited. Of the files that include it, the one that was used last gets a
    /// prefix, in place of any that is being built.
    pub(super) fn prepare_prefix(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        now: Instant,
    ) -> Option<()> {
        let header = documents.get(id).ok()?;
        let includers = documents.iter().filter(|it| it.id != id && it.depends_on(&header.path));
        let includer = includers.max_by_key(|it| it.used_at)?;
        let command = includer.own_command()?.clone();
        let is_quick = includer.bases.ready()?.preamble.size <= QUICK_TO_BUILD;
        let is_worthwhile = header.changed_at.is_some() || is_quick && header.path.starts_with(&command.root);
        let text: Arc<str> = includer.wanted_prefix(&header.path).filter(|_| is_worthwhile)?.into();

        let (id, path, overlays) = (includer.id, includer.path.clone(), documents.overlays_for(includer));
        let job = PreambleJob {
            cache: self.cache.clone()?,
            path: path.clone(),
            text: text.clone(),
            command: command.clone(),
            overlays: overlays.clone(),
            damaged: None,
        };
        let input = Digest::of(&(&job, includer.bases.suspicions()));
        let build = self.begin(id, BuildKind::Prefix { overlays }, now);
        self.commands.push_back(Command::Submit(build, Work::new(job, Priority::Low, path, input)));
        let is_building =
            |it: &&mut Document| matches!(it.prefix, Some(Prefix { state: PrefixState::Building(_), .. }));
        documents.iter_mut().filter(is_building).for_each(|other| other.set_prefix(None));
        documents.get_mut(id).ok()?.set_prefix(Some(Prefix {
            text,
            command,
            state: PrefixState::Building(build),
        }));
        Some(())
    }

    pub(super) fn finish_prefix(
        &mut self,
        documents: &mut Documents,
        build: BuildId,
        overlays: Vec<Overlay>,
        result: Result<Provided, Failure>,
    ) -> Option<()> {
        let prefix = documents.get_mut(build.document).ok()?.prefix.as_mut();
        let prefix =
            prefix.filter(|it| matches!(it.state, PrefixState::Building(wanted) if wanted == build))?;
        prefix.state = PrefixState::Failed;
        let Ok(Provided::Ready(preamble)) = result else { return None };
        let ready = ReadyPreamble::new(prefix.text.clone(), preamble, overlays);
        self.commands.extend([Command::Pin(ready.lease.clone()), Command::TrimCache]);
        prefix.state = PrefixState::Ready(ready);
        Some(())
    }
}

/// Puts a prefix in place of a preamble that is out of date, once its rebuild is due.
pub(super) fn fall_back(
    documents: &mut Documents,
    id: DocumentId,
    needs: &[Need],
    now: Instant,
) -> Option<()> {
    let is_due = |it: &&Document| it.bases.is_suspect() && it.holds_rebuild_until(needs, now).is_none();
    let prefix = documents.prefix_base(documents.get(id).ok().filter(is_due)?)?;
    let document = documents.get_mut(id).ok()?;
    log::info!("parsing {} over a prefix of its preamble", document.path.display());
    document.bases.take_prefix(prefix, now);
    document.outdate();
    Some(())
}
