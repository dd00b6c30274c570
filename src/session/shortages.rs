//! Tells the user when the disk or the file descriptors run out, and redoes what failed once that is over.

use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::os;
use cofferd_worker::protocol::shortage::Shortage;
use tempfile::TempDir;

use super::{Owner, Session, Timer, invalidation};
use crate::lsp::types::MessageType;

/// How often it is checked whether a shortage is over. This doubles each time that one was, since the work that
/// is redone may be what brings it back.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Shortages {
    /// While the cache's disk is full, the bytes that the smallest failed write needs.
    room_needed: Option<u64>,
    lacks_descriptors: bool,
    next_check: Option<Timer>,
    recoveries: u32,
    /// Holds modules while the disk is full, since no file that imports one can be parsed without it.
    spare: Option<TempDir>,
}

impl Shortages {
    pub fn spare_folder(&self) -> Option<PathBuf> {
        self.spare.as_ref().map(|folder| folder.path().to_owned())
    }
}

impl Session {
    pub fn note_shortage(&mut self, shortage: Shortage) {
        let shortages = &mut self.shortages;
        let message = match shortage {
            Shortage::Disk { needed } => {
                shortages.room_needed = Some(needed.min(shortages.room_needed.unwrap_or(u64::MAX)));
                let cache = self.cache.folder("").unwrap_or_default();
                format!("The disk is full, so cofferd is slower until there is room in {}", cache.display())
            }
            Shortage::Descriptors => {
                shortages.lacks_descriptors = true;
                "cofferd has run out of file descriptors, so its results may be incomplete until some are free. \
                 Raise the limit of open files (ulimit -n)."
                    .into()
            }
        };
        self.show_once(MessageType::Warning, &message);
        plan_check(self);
    }

    /// Where modules are built. `None` if there is no cache.
    pub fn module_folder(&mut self) -> Option<PathBuf> {
        let shortages = &mut self.shortages;
        let is_full = shortages.room_needed.is_some();
        if is_full && shortages.spare.is_none() {
            let place = os::spare_folder(Shortage::LEAST_ROOM);
            let mut private = tempfile::Builder::new();
            private.prefix("cofferd-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            shortages.spare = place.and_then(|place| private.tempdir_in(place).ok());
        }
        shortages.spare_folder().filter(|_| is_full).or_else(|| self.cache.precompiled())
    }
}

fn plan_check(session: &mut Session) {
    let Shortages { room_needed, lacks_descriptors, next_check, recoveries, .. } = session.shortages;
    if next_check.is_none() && (room_needed.is_some() || lacks_descriptors) {
        let pause = SHORTEST_PAUSE.saturating_mul(2u32.saturating_pow(recoveries)).min(LONGEST_PAUSE);
        session.shortages.next_check = session.isolate(Owner::Nobody, |session| session.after(pause, check));
    }
}

fn check(session: &mut Session) {
    let wanted = session.cache.precompiled().zip(session.shortages.room_needed);
    let look =
        move || (wanted.is_some_and(|(cache, bytes)| os::has_room(&cache, bytes)), !os::lacks_descriptors());
    session.offload(look, |session, (has_room, has_descriptors)| {
        let shortages = &mut session.shortages;
        let regained_room = shortages.room_needed.take_if(|_| has_room).is_some();
        let regained_descriptors = has_descriptors && std::mem::take(&mut shortages.lacks_descriptors);
        shortages.next_check = None;
        if regained_room || regained_descriptors {
            shortages.recoveries += 1;
            session.scheduler.end_outage();
            crate::index::retry(session);
            invalidation::note(session, None);
        }
        plan_check(session);
    });
}
