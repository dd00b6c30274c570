//! Building C++20 modules.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::{CompileCommand, Overlay};

/// Finds a fresh build of a module's interface in the cache, or makes one.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct ModuleJob {
    /// The folder that holds precompiled files.
    pub cache: PathBuf,
    pub path: PathBuf,
    /// It names the builds of all the modules that this one imports.
    pub command: Arc<CompileCommand>,
    pub overlays: Vec<Overlay>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    pub record: PathBuf,
    /// The module file. Its name changes whenever its content does.
    pub image: PathBuf,
    /// The files that it was built from, and the paths where a new file would change it.
    pub dependencies: Vec<PathBuf>,
    /// The first few, as the compiler printed them.
    pub errors: Vec<String>,
    /// A module with errors serves its importers all the same, but some versions of Clang do not write one.
    pub is_loadable: bool,
    pub was_cached: bool,
}
