//! Completion and signature help.

pub mod headers;
pub mod standard;
