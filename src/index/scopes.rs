//! Keeps apart the projects of one workspace, each of which has its own database.

use std::ops::BitOrAssign;

/// Some of the workspace's projects. Past 64, some count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProjectSet(u64);

impl ProjectSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn of(number: usize) -> Self {
        Self(1 << (number % 64))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// With each of `groups` that meets it, or meets one that does.
    pub fn joined(mut self, mut groups: Vec<Self>) -> Self {
        while let Some(place) = groups.iter().position(|group| group.meets(self)) {
            self |= groups.swap_remove(place);
            groups.retain(|group| group.0 & !self.0 != 0);
        }
        self
    }
}

impl BitOrAssign for ProjectSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
