//! cofferd, a C and C++ language server. This package is the master: it speaks LSP and never calls libclang.

pub mod cache;
pub mod cli;
pub mod documents;
pub mod driver;
pub mod index;
pub mod lsp;
pub mod modules;
pub mod pool;
pub mod project;
pub mod schedule;
pub mod session;
