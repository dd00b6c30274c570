//! Catches blocking calls on the loop, in debug builds and so in every test.

use std::cell::Cell;

thread_local! {
    static IS_FORBIDDEN: Cell<bool> = const { Cell::new(false) };
}

/// Restores the rule that held before it, when it is dropped.
pub struct Scope(bool);

impl Drop for Scope {
    fn drop(&mut self) {
        IS_FORBIDDEN.set(self.0);
    }
}

#[must_use]
pub fn forbid() -> Scope {
    Scope(IS_FORBIDDEN.replace(true))
}

/// For a moment at which nothing else could be served anyway.
#[must_use]
pub fn allow() -> Scope {
    Scope(IS_FORBIDDEN.replace(false))
}

/// Call it first in a function that may wait for the disk.
#[track_caller]
pub fn may_block() {
    debug_assert!(!IS_FORBIDDEN.get(), "a blocking call on the loop: move it into an errand");
}
