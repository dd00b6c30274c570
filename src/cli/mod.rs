//! The command line: clangd's flags and our subcommands.

mod mappings;
mod options;

pub use mappings::PathMappings;
pub use options::{CompletionStyle, Options};

/// The release of clangd that cofferd stands in for. Editors turn features on by it.
const CLANGD_VERSION: &str = "22.1.0";

/// For `serverInfo`. Qt Creator needs it to start with clangd's words.
pub fn server_version() -> String {
    format!("clangd version {CLANGD_VERSION} compatible (cofferd {})", env!("CARGO_PKG_VERSION"))
}
