//! Safe, owning wrappers around libclang's C API.
//!
//! Everything that points into a translation unit borrows it, and every thread that calls in here has
//! called [`Library::attach`]. Those two facts make the calls sound.

pub mod budget;
pub mod completion;
mod cursor;
pub mod diagnostics;
pub mod indexer;
mod kinds;
mod library;
mod linked_buffers;
mod locating;
pub mod mapped_pages;
mod printing;
mod skim;
mod source;
mod top_level;
mod types;
mod unit;
mod wrap;

pub use cursor::{Access, Cursor, Linkage, Value, Visit};
pub use kinds::{Kind, TypeKind};
pub use library::{Library, Recovery};
pub use skim::Skimmer;
pub use source::{File, Place, SourceLocation, SourceRange};
pub use types::Type;
pub use unit::{Inclusion, Invocation, Purpose, Unit};
