//! What the command line decides.

use std::path::PathBuf;

use cofferd_worker::text::Encoding;

use crate::lsp::mappings::PathMappings;
use crate::project::ProjectOptions;

/// The release of clangd that cofferd stands in for. Editors turn features on by it.
pub const CLANGD_VERSION: &str = "22.1.0";

/// For `serverInfo`. Qt Creator needs it to start with clangd's words.
pub fn server_version() -> String {
    format!("clangd version {CLANGD_VERSION} compatible (cofferd {})", env!("CARGO_PKG_VERSION"))
}

/// How a server behaves. The default is that of `cofferd` with no flag.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) project: ProjectOptions,
    pub(crate) pool: crate::schedule::Settings,
    pub(crate) background_index: bool,
    pub(crate) transfer: crate::index::Transfer,
    /// Whether `cofferd check` compiles every file.
    pub(crate) generates_code: bool,
    pub(crate) clang_tidy: bool,
    /// Whether less than a whole file may be read where that gives the same result.
    pub(crate) shortcuts: bool,
    /// Without one, the client's capabilities decide.
    pub(crate) completion_style: Option<CompletionStyle>,
    pub(crate) header_insertion_decorators: bool,
    /// The three limits are `usize::MAX` where the command line says 0.
    pub(crate) limit_results: usize,
    pub(crate) limit_references: usize,
    pub(crate) rename_file_limit: usize,
    pub(crate) fallback_style: String,
    pub(crate) offset_encoding: Option<Encoding>,
    pub(crate) path_mappings: PathMappings,
    pub(crate) pretty: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            project: ProjectOptions { user_config: user_config(), ..ProjectOptions::default() },
            pool: Default::default(),
            background_index: true,
            transfer: Default::default(),
            generates_code: false,
            clang_tidy: true,
            shortcuts: true,
            completion_style: None,
            header_insertion_decorators: true,
            limit_results: 100,
            limit_references: 1000,
            rename_file_limit: usize::MAX,
            fallback_style: "LLVM".into(),
            offset_encoding: None,
            path_mappings: PathMappings::default(),
            pretty: false,
        }
    }
}

fn user_config() -> Option<PathBuf> {
    let folder = if cfg!(target_os = "macos") {
        std::env::home_dir()?.join("Library/Preferences")
    } else {
        let chosen =
            std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?
    };
    Some(folder.join("clangd/config.yaml"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionStyle {
    /// One item for each overload.
    Detailed,
    /// One item for each name.
    Bundled,
}
