//! The whole session, on a fake clock and with scripted workers. A test decides what ends when.

mod batches;
mod fake_clang;
mod harness;
mod ordering;
mod panics;
mod simulation;
