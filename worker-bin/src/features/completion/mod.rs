//! Completion and signature help.

pub mod call;
pub mod callee;
pub mod candidates;
pub mod globals;
pub mod headers;
pub mod nesting;
pub mod pragmas;
pub mod pruning;
pub mod search_path;
pub mod signatures;
pub mod site;
pub mod standard;
