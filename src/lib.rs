//! cofferd, a C and C++ language server. This package is the master: it speaks LSP and never calls libclang.

pub mod cli;
pub mod driver;
pub mod index;
pub mod pool;
pub mod project;
pub mod schedule;
