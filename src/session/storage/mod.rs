//! Looks after the cache: what is pinned in it, its size, and what to do when it cannot be written.

mod shortages;
mod trimming;

pub(super) use shortages::use_spare_folder;

use super::Session;
use crate::cache::{Cache, Lease};

pub(super) struct Storage {
    cache: Cache,
    /// A clone of each lease that is out.
    leases: Vec<Lease>,
    shortages: shortages::Shortages,
    trimming: trimming::Trimming,
}

impl Storage {
    pub fn new(cache: Cache) -> Self {
        Self { cache, leases: Vec::new(), shortages: Default::default(), trimming: Default::default() }
    }
}

impl Session {
    pub fn cache(&self) -> &Cache {
        &self.storage.cache
    }

    pub(super) fn pin(&mut self, lease: Lease) {
        self.storage.leases.push(lease.clone());
        self.offload(move || lease.pin(), |_, ()| {});
    }
}

/// Ends the leases that nobody else holds any more.
pub(super) fn release_leases(session: &mut Session) {
    let ended: Vec<_> = session.storage.leases.extract_if(.., |lease| lease.is_last()).collect();
    if !ended.is_empty() {
        session.free(ended);
    }
}
