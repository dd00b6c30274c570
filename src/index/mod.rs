//! The project's index: what every unit declares and refers to, kept on disk and kept current.

mod directory;
mod reader;
mod segment;
pub mod store;

pub use directory::{Among, Name};
pub use reader::{Entry, Hit, Reader, Site};
pub use segment::Run;

pub const AREA: crate::lsp::Area = crate::lsp::Area::EMPTY;

#[derive(Default)]
pub struct Index {}
