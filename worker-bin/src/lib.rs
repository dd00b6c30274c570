//! The worker side of cofferd: everything that runs libclang, and the messages that drive it.

pub mod clang;
pub mod features;
pub mod host;
pub mod jobs;
pub mod os;
pub mod protocol;
pub mod reduce;
pub mod syntax;

#[cfg(test)]
mod fixture;
