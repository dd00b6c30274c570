//! The messages between the master and its workers: plain data, in byte offsets.
//!
//! bincode is not self-describing, so nothing here may use untagged enums or skipped fields.

pub mod analysis;
pub mod changes;
pub mod check;
pub mod checker;
pub mod completion;
pub mod diagnostic;
pub mod index;
pub mod input;
pub mod job;
pub mod modules;
pub mod names;
pub mod preamble;
pub mod query;
pub mod reading;
pub mod rows;
pub mod shortage;
pub mod structure;
pub mod wire;
pub mod worker;

/// Changes with the worker's source. It versions the handshake and everything cached, so that no build
/// misreads another's data.
pub const SOURCE_DIGEST: &str = env!("COFFERD_SOURCE_DIGEST");
