//! Jobs that run clang-format and clang-tidy.

pub(super) mod child;
mod format;
pub(crate) mod launcher;
mod standby;
mod tidy;

use std::path::{Path, PathBuf};

pub use format::format;
pub use standby::Standby;
pub use tidy::tidy;

/// The file's path as it is spelled if a settings file of one of these names lies above that, or else its real path
/// if one lies above that.
fn path_with_settings(spelled: &Path, names: &[&str]) -> Option<PathBuf> {
    let has_settings = |path: &PathBuf| {
        path.ancestors().skip(1).any(|folder| names.iter().any(|name| folder.join(name).is_file()))
    };
    Some(spelled.to_owned()).filter(has_settings).or_else(|| spelled.canonicalize().ok().filter(has_settings))
}
