//! The worker side of cofferd: everything that runs libclang, and the messages that drive it.
//!
//! Only the `cofferd` package uses this library, so it has no public API: any of it may change at any time.

#![doc(hidden)]

pub mod clang;
mod features;
pub mod generated;
pub mod headers;
pub mod host;
pub mod jobs;
pub mod os;
pub mod parse;
pub mod protocol;
pub mod reduce;
pub mod syntax;
pub mod text;

#[cfg(test)]
mod fixture;
