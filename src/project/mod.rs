//! Compile commands and configuration. Everything here may block, and so runs on helper threads.

pub mod config;
mod model;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::input::{CompileCommand, Language};

pub use config::Config;
pub use model::*;

pub struct Projects {
    options: ProjectOptions,
}

impl Projects {
    pub fn new(options: ProjectOptions) -> Self {
        Self { options }
    }

    /// `file` is absolute, with symbolic links resolved.
    pub fn resolve(&self, file: &Path) -> Resolution {
        let command = Arc::new(CompileCommand {
            directory: file.parent().unwrap_or(file).into(),
            compiler: "/usr/bin/clang".into(),
            flags: self.options.fallback_flags.clone(),
            language: Language::Cxx,
            is_header: false,
        });
        let contexts = vec![Context { command, includer: None, origin: Origin::Fallback }];
        Resolution { contexts, config: Arc::default(), watched: Vec::new(), problems: Vec::new() }
    }

    pub fn units(&self) -> Listing {
        Listing::default()
    }

    /// Does no I/O, so the master may call it.
    pub fn set_commands(&self, _commands: Vec<ClientCommand>) {}

    /// Does no I/O, so the master may call it.
    pub fn files_changed(&self, _paths: &[PathBuf]) {}
}
