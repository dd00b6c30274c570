//! The steps that compare what a user would see with what the case expects.

mod answers;
mod diagnostics;
mod files;
mod relations;
