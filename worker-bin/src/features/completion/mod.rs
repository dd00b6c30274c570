//! Completion and signature help.

pub mod call;
pub mod callee;
pub mod candidates;
pub mod headers;
pub mod pragmas;
pub mod search_path;
pub mod signatures;
pub mod site;
pub mod standard;
pub mod templates;
