//! The features: a parsed file goes in, and plain data in byte offsets comes out.

pub mod ast;
pub mod completion;
pub mod dependent;
pub mod diagnostics;
pub mod hints;
pub mod hover;
pub mod includes;
pub mod names;
pub mod outline;
pub mod preprocessor;
pub mod rename;
pub mod selection;
pub mod structure;
pub mod targets;
pub mod tweaks;
mod types;

use crate::parse::ParsedFile;
