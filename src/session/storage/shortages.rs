//! Tells the user when the disk or the file descriptors run out, and redoes what failed once that is over.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::os;
use cofferd_worker::protocol::shortage::Shortage;
use tempfile::TempDir;

use crate::lsp::types::MessageType;
use crate::session::{Owner, Session, Timer, indexing};

/// The pause between checks of whether a shortage is over. It doubles each time that one ends, since the work that
/// is redone may bring the shortage back.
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
        let shortages = &mut self.storage.shortages;
        let message = match shortage {
            Shortage::Disk { needed } => {
                shortages.room_needed = Some(needed.min(shortages.room_needed.unwrap_or(u64::MAX)));
                let cache = self.storage.cache.folder("").unwrap_or_default();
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
        choose_module_folder(self);
        plan_check(self);
    }
}

/// Builds modules in a temporary folder while the disk is full, if one can be had. `then` follows in any case.
pub fn use_spare_folder(session: &mut Session, then: impl FnOnce(&mut Session) + 'static) {
    let is_missing = session.storage.shortages.spare.is_none();
    let make = move || {
        let place = if is_missing { os::spare_folder(Shortage::LEAST_ROOM) } else { None }?;
        tempfile::Builder::new()
            .prefix("cofferd-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(place)
            .ok()
    };
    session.try_offload(make, |session, made| {
        let mut made = made.flatten();
        let shortages = &mut session.storage.shortages;
        shortages.spare = shortages.spare.take().or_else(|| made.take());
        session.free(made);
        choose_module_folder(session);
        then(session);
    });
}

fn choose_module_folder(session: &mut Session) {
    let shortages = &session.storage.shortages;
    let spare = if shortages.room_needed.is_some() { shortages.spare_folder() } else { None };
    let folder = spare.or_else(|| session.cache().precompiled());
    session.importing.modules.set_folder(folder);
}

fn plan_check(session: &mut Session) {
    let Shortages { room_needed, lacks_descriptors, next_check, recoveries, .. } = session.storage.shortages;
    if next_check.is_none() && (room_needed.is_some() || lacks_descriptors) {
        let pause = SHORTEST_PAUSE.saturating_mul(2u32.saturating_pow(recoveries)).min(LONGEST_PAUSE);
        session.storage.shortages.next_check =
            session.isolate(Owner::Nobody, |session| session.after(pause, check));
    }
}

fn check(session: &mut Session) {
    let wanted = session.cache().precompiled().zip(session.storage.shortages.room_needed);
    let look =
        move || (wanted.is_some_and(|(cache, bytes)| os::has_room(&cache, bytes)), !os::lacks_descriptors());
    session.offload(look, |session, (has_room, has_descriptors)| {
        let shortages = &mut session.storage.shortages;
        let regained_room = shortages.room_needed.take_if(|_| has_room).is_some();
        let regained_descriptors = has_descriptors && std::mem::take(&mut shortages.lacks_descriptors);
        shortages.next_check = None;
        if regained_room || regained_descriptors {
            shortages.recoveries += 1;
            session.scheduler.end_outage();
            choose_module_folder(session);
            indexing::drive(session, |index, _| index.retry());
            session.files_changed(None);
        }
        plan_check(session);
    });
}
