//! Jobs that run clang-format and clang-tidy.

pub(super) mod child;
pub mod edits;
mod format;
mod tidy;
mod tidy_report;

pub use format::format;
pub use tidy::tidy;
