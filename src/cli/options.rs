//! What the command line decides.

use cofferd_worker::protocol::text::Encoding;

use super::PathMappings;
use crate::project::ProjectOptions;

#[derive(Clone, Debug)]
pub struct Options {
    pub project: ProjectOptions,
    pub pool: crate::schedule::Settings,
    pub background_index: bool,
    pub transfer: crate::index::Transfer,
    pub clang_tidy: bool,
    /// Without one, the client's capabilities decide.
    pub completion_style: Option<CompletionStyle>,
    pub header_insertion_decorators: bool,
    /// The three limits are `usize::MAX` where the command line says 0.
    pub limit_results: usize,
    pub limit_references: usize,
    pub rename_file_limit: usize,
    pub fallback_style: String,
    pub offset_encoding: Option<Encoding>,
    pub path_mappings: PathMappings,
    pub pretty: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            project: ProjectOptions::default(),
            pool: Default::default(),
            background_index: true,
            transfer: Default::default(),
            clang_tidy: true,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionStyle {
    /// One item for each overload.
    Detailed,
    /// One item for each name.
    Bundled,
}
