//! What `.clangd` files and the user's `config.yaml` say about one file.

mod file;
mod keys;
mod yaml;

use cofferd_worker::protocol::changes::IncludePolicy;
use std::path::PathBuf;

use regex_lite::Regex;

pub(super) use file::ConfigFile;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub compile_flags: CompileFlags,
    pub diagnostics: Diagnostics,
    pub index: Index,
    pub inlay_hints: InlayHints,
    pub completion: Completion,
    pub hover: Hover,
    pub style: Style,
    pub semantic_tokens: SemanticTokens,
    pub comment_format: CommentFormat,
}

impl Config {
    pub fn include_policy(&self) -> IncludePolicy {
        let config = &self.diagnostics;
        IncludePolicy {
            unused: config.unused_includes && !config.suppresses(Some("unused-includes")),
            missing: config.missing_includes && !config.suppresses(Some("missing-includes")),
            angled: config.analyze_angled_includes,
            ignored: config.ignored_headers.iter().map(|pattern| pattern.as_str().to_owned()).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CompileFlags {
    /// In the order in which they apply.
    pub edits: Vec<FlagEdit>,
    pub database: DatabaseSearch,
    /// Whether a queried compiler's builtin headers are used in place of Clang's.
    pub uses_driver_headers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FlagEdit {
    Compiler(String),
    Remove(Vec<String>),
    Add(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum DatabaseSearch {
    #[default]
    Ancestors,
    In(PathBuf),
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostics {
    /// Codes without `err_` or `-W`, or `*`. See [`Diagnostics::suppresses`].
    pub suppress: Vec<String>,
    pub unused_includes: bool,
    pub missing_includes: bool,
    /// Each matches the end of a header's path.
    pub ignored_headers: Vec<Pattern>,
    pub analyze_angled_includes: bool,
    pub tidy: Tidy,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Self {
            suppress: Vec::new(),
            unused_includes: true,
            missing_includes: false,
            ignored_headers: Vec::new(),
            analyze_angled_includes: false,
            tidy: Tidy::default(),
        }
    }
}

impl Diagnostics {
    /// Whether a diagnostic with this code, as it is sent to the client, is to be left out.
    pub fn suppresses(&self, code: Option<&str>) -> bool {
        self.suppress.iter().any(|name| name == "*" || Some(name.as_str()) == code.map(bare_code))
    }
}

fn bare_code(code: &str) -> &str {
    code.strip_prefix("err_").or(code.strip_prefix("-W")).unwrap_or(code)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tidy {
    /// Globs to apply after those of `.clang-tidy`, in order. One that starts with `-` removes checks.
    pub checks: Vec<String>,
    /// `check.Option` and its value. A later one wins.
    pub options: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub background: bool,
    pub standard_library: bool,
}

impl Default for Index {
    fn default() -> Self {
        Self { background: true, standard_library: true }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct InlayHints {
    pub enabled: bool,
    pub parameter_names: bool,
    pub deduced_types: bool,
    pub designators: bool,
    pub block_end: bool,
    pub default_arguments: bool,
    /// 0 is no limit.
    pub type_name_limit: u32,
}

impl Default for InlayHints {
    fn default() -> Self {
        Self {
            enabled: true,
            parameter_names: true,
            deduced_types: true,
            designators: true,
            block_end: false,
            default_arguments: false,
            type_name_limit: 32,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub header_insertion: bool,
    pub all_scopes: bool,
    pub argument_lists: ArgumentLists,
    pub code_patterns: bool,
    /// Whether macros match fuzzily, rather than only by an exact prefix.
    pub fuzzy_macros: bool,
}

impl Default for Completion {
    fn default() -> Self {
        Self {
            header_insertion: true,
            all_scopes: true,
            argument_lists: ArgumentLists::default(),
            code_patterns: true,
            fuzzy_macros: false,
        }
    }
}

/// What completing a function inserts after its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArgumentLists {
    None,
    OpenDelimiter,
    Delimiters,
    #[default]
    FullPlaceholders,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hover {
    pub show_aka: bool,
    /// 0 is no limit.
    pub macro_contents_limit: u32,
}

impl Default for Hover {
    fn default() -> Self {
        Self { show_aka: true, macro_contents_limit: 2048 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    /// Each matches the end of a header's path.
    pub quoted_headers: Vec<Pattern>,
    pub angled_headers: Vec<Pattern>,
    pub fully_qualified_namespaces: Vec<String>,
}

/// Names as clangd's documentation spells them, such as `LocalVariable` and `Readonly`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SemanticTokens {
    pub disabled_kinds: Vec<String>,
    pub disabled_modifiers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CommentFormat {
    Plaintext,
    Markdown,
    #[default]
    Doxygen,
}

/// A regular expression, with the anchors that its key implies.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// In the syntax of `regex_lite`, anchors included.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

/// Keys that the command line sets. They win over every file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub header_insertion: Option<bool>,
    pub all_scopes: Option<bool>,
    pub argument_lists: Option<ArgumentLists>,
}

impl Overrides {
    pub(super) fn apply(&self, config: &mut Config) {
        let completion = &mut config.completion;
        completion.header_insertion = self.header_insertion.unwrap_or(completion.header_insertion);
        completion.all_scopes = self.all_scopes.unwrap_or(completion.all_scopes);
        completion.argument_lists = self.argument_lists.unwrap_or(completion.argument_lists);
    }
}
