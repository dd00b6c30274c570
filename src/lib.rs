//! cofferd, a C and C++ language server. This package is the master: it speaks LSP and never calls libclang.
//!
//! To embed it, call [`run_if_worker`] first in `main`, and then [`serve`] with two streams, on a thread of its
//! own. `docs/examples/embed.rs` does. With [`Signals::Leave`] it installs no signal handler. It never installs a
//! logger, and waits for no child process but its own.

mod blocking;
mod builds;
mod cache;
mod cli;
mod documents;
mod driver;
mod features;
mod index;
mod lsp;
mod modules;
mod options;
mod pool;
mod project;
mod schedule;
mod session;
mod terminal;

pub use cofferd_worker::host::run_if_worker;
pub use driver::{Signals, Streams, serve};
pub use options::Options;

/// For the executable, the tests and the benchmarks. It may change at any time.
#[doc(hidden)]
pub mod internals {
    pub use crate::cli::run;
    pub use crate::driver::workers;
    pub use crate::lsp::{framing, uri};
    pub use crate::schedule::{Priority, Report, Scheduler, Settings, Work};
}
