//! cofferd, a C and C++ language server. This package is the master: it speaks LSP and never calls libclang.
//!
//! To embed it, call [`serve`] with two streams, on a thread of its own. `docs/examples/embed.rs` does.
//! It installs no logger, no signal handler unless asked, and waits for no child process but its own.
//!
//! Only the items at this level are a stable interface.

#[doc(hidden)]
pub mod cache;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod documents;
#[doc(hidden)]
pub mod driver;
#[doc(hidden)]
pub mod index;
#[doc(hidden)]
pub mod lsp;
#[doc(hidden)]
pub mod modules;
#[doc(hidden)]
pub mod pool;
#[doc(hidden)]
pub mod project;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod terminal;

pub use cli::Options;
pub use cofferd_worker::host::run_if_worker;
pub use driver::{Signals, Streams, serve};
pub use schedule::TransportChoice;
