//! What the whole-server tests and the benchmarks share.

// Each of those programs uses only a part.
#![allow(dead_code)]

pub mod client;
pub mod processes;
pub mod project;
pub mod shortcuts;
pub mod sweep;
pub mod vitals;
