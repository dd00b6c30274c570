//! Decides when the cache is trimmed: at the start, when it has grown, and when less of it is in use.

use std::time::{Duration, SystemTime};

use crate::cache::SIZE_LIMIT;
use crate::session::{Session, Timer};

/// A file this new may be about to be pinned, or still being written.
const GRACE: Duration = Duration::from_secs(60);

/// For the folder that stands in for a full disk, which may be in memory.
const SPARE_LIMIT: u64 = 64 << 20;

#[derive(Default)]
pub(super) enum Trimming {
    #[default]
    Idle,
    Running {
        must_repeat: bool,
    },
    /// The cache is too large, and what could go is too new.
    Waiting(Timer),
}

impl Session {
    /// Brings the cache back within its size.
    pub fn trim_cache(&mut self) {
        match std::mem::replace(&mut self.storage.trimming, Trimming::Running { must_repeat: false }) {
            Trimming::Idle => {}
            Trimming::Running { .. } => {
                return self.storage.trimming = Trimming::Running { must_repeat: true };
            }
            Trimming::Waiting(timer) => self.cancel_timer(timer),
        }
        let folders = [
            (self.cache().precompiled(), SIZE_LIMIT),
            (self.cache().indexes(), SIZE_LIMIT),
            (self.storage.shortages.spare_folder(), SPARE_LIMIT),
        ];
        let trim = move || {
            let mut is_unfinished = false;
            for (folder, limit) in folders {
                let Some(folder) = folder.filter(|folder| folder.exists()) else { continue };
                match crate::cache::trim(&folder, limit, SystemTime::now() - GRACE) {
                    Ok(has_more) => is_unfinished |= has_more,
                    Err(error) => log::warn!("cannot trim {}: {error}", folder.display()),
                }
            }
            is_unfinished
        };
        self.try_offload(trim, |session, is_unfinished| {
            if let Trimming::Running { must_repeat: true } = std::mem::take(&mut session.storage.trimming) {
                session.trim_cache();
            } else if is_unfinished == Some(true) {
                session.storage.trimming = Trimming::Waiting(session.after(GRACE, Session::trim_cache));
            }
        });
    }
}
