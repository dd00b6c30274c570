//! Jobs that run clang-format and clang-tidy.

pub(super) mod child;
pub mod edits;
mod excerpt;
mod format;
mod standby;
mod tidy;
mod tidy_report;

pub use format::format;
pub use standby::Standby;
pub use tidy::tidy;
