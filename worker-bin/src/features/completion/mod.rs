//! Completion and signature help.

pub mod candidates;
pub mod headers;
pub mod nesting;
pub mod pruning;
pub mod signatures;
pub mod site;
pub mod standard;
