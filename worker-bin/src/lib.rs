//! The worker side of cofferd: everything that runs libclang, and the messages that drive it.

pub mod clang;
mod features;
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
