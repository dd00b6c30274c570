//! How many Low jobs may run at once.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::pool::Memory;

/// How long the user counts as active after an edit or a reply.
pub const FOREGROUND_LINGER: Duration = Duration::from_millis(750);
pub const MEMORY_INTERVAL: Duration = Duration::from_secs(3);

/// What keeps the allowance where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Cpus,
    Foreground,
    Memory,
    Crashes,
}

pub struct Allowance {
    /// All stateless workers but the reserved one.
    pub most: usize,
    /// What memory feedback and crash backoff leave.
    earned: usize,
    lowered_by: Limit,
    has_requests: bool,
    /// Whether somebody waits for all the Low work, which then never stops altogether.
    pub is_awaited: bool,
    active_until: Instant,
    pub next_reading: Instant,
}

impl Allowance {
    pub fn new(most: usize, now: Instant) -> Self {
        let (lowered_by, has_requests, is_awaited) = (Limit::Cpus, false, false);
        Self {
            most,
            earned: most,
            lowered_by,
            has_requests,
            is_awaited,
            active_until: now,
            next_reading: now,
        }
    }

    pub fn current(&self, now: Instant) -> (usize, Limit) {
        let budget = (((self.most + 1) * 3 + 5) / 10).max(1);
        if (self.has_requests || now < self.active_until) && budget < self.earned {
            (budget, Limit::Foreground)
        } else {
            let allowed = self.earned.max(self.is_awaited.into());
            (allowed, if allowed < self.most { self.lowered_by } else { Limit::Cpus })
        }
    }

    /// When the foreground budget lifts by itself.
    pub fn lifts_at(&self, now: Instant) -> Option<Instant> {
        Some(self.active_until).filter(|&until| !self.has_requests && until > now)
    }

    pub fn note_activity(&mut self, now: Instant) {
        self.active_until = now + FOREGROUND_LINGER;
    }

    pub fn set_requests_in_flight(&mut self, any: bool, now: Instant) {
        if std::mem::replace(&mut self.has_requests, any) {
            self.note_activity(now);
        }
    }

    pub fn note_memory(&mut self, Memory { available, total }: Memory) {
        if available < total / 5 {
            (self.earned, self.lowered_by) = (self.earned.saturating_sub(1), Limit::Memory);
        } else if available > total / 5 * 2 {
            self.earned = (self.earned + 1).min(self.most);
        }
    }

    pub fn note_crash(&mut self) {
        if self.earned > 1 {
            (self.earned, self.lowered_by) = (self.earned * 3 / 4, Limit::Crashes);
        }
    }
}
