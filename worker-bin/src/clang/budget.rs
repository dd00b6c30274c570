//! Bounds every walk along cursors and types.
//!
//! Clang's graphs have cycles, and templates can nest without end, so no walk is trusted to finish. Each cursor and
//! type that the wrappers hand out costs the thread one step. A thread that runs out of steps, or of its share of
//! the stack, panics. That ends one feature or one job, where a hang or an overflow would end the worker.

use std::cell::Cell;

use clang_sys::*;

use super::Unit;
use crate::os;

/// About a second of work. It covers what is read from a precompiled header, which a unit's size does not show.
const BASE_STEPS: u64 = 10_000_000;
const STEPS_PER_AST_BYTE: u64 = 1;

thread_local! {
    static STEPS_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
    /// The stack grows down, and may reach this address.
    static STACK_LIMIT: Cell<usize> = const { Cell::new(0) };
}

/// The stack that a thread needs for Clang. Only the pages that are touched cost memory, but all count against
/// `ulimit -v`.
fn stack_size() -> usize {
    (os::address_space() / 32).min(256 << 20)
}

/// A thread with a stack that is deep enough for Clang.
pub fn thread() -> std::thread::Builder {
    std::thread::Builder::new().name("job".into()).stack_size(stack_size())
}

/// Gives this thread the budget for a piece of work that does not grow with a unit.
pub fn renew() {
    STEPS_LEFT.set(BASE_STEPS);
    // The rest is for libclang's own recursion, below our deepest frame.
    STACK_LIMIT.set(stack_address().saturating_sub(stack_size() / 4));
}

impl Unit {
    /// Gives this thread the budget for one pass over this unit.
    pub fn renew_budget(&self) {
        renew();
        let is_ast = |kind| [CXTUResourceUsage_AST, CXTUResourceUsage_PreprocessingRecord].contains(&kind);
        STEPS_LEFT.set(BASE_STEPS + STEPS_PER_AST_BYTE * self.memory(is_ast));
    }
}

/// Takes one step. It may panic, so a libclang callback calls it only through [`super::cursor::Callback`].
#[inline]
pub(super) fn spend() {
    let Some(left) = STEPS_LEFT.get().checked_sub(1) else { give_up("took too many steps") };
    STEPS_LEFT.set(left);
    if stack_address() < STACK_LIMIT.get() {
        give_up("went too deep");
    }
}

#[cold]
fn give_up(how: &str) -> ! {
    // What runs while the stack unwinds must not panic again.
    STEPS_LEFT.set(u64::MAX);
    STACK_LIMIT.set(0);
    panic!("a walk through the AST {how}")
}

#[inline]
fn stack_address() -> usize {
    let local = 0u8;
    (&raw const local).addr()
}
