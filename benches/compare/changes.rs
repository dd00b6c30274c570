//! Code actions and clang-tidy.

pub fn run(_runner: &mut crate::runner::Runner) {}
