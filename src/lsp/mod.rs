//! The Language Server Protocol: framing, types, and conversions to and from them.

pub mod client;
pub mod framing;
pub mod kinds;
pub mod mappings;
pub mod markup;
pub mod rpc;
pub mod types;
pub mod uri;
