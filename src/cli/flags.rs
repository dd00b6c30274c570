//! Every flag: its name, what it takes, and what it does.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::text::Encoding;
use log::LevelFilter;

use super::parse::{Action, CommandLine};
use crate::options::CompletionStyle;
use crate::project::config::ArgumentLists;
use crate::schedule::TransportChoice;

pub enum Takes {
    /// Nothing, or `=` and a truth value.
    Switch(fn(&mut CommandLine, bool)),
    /// `=` and a value, or the next argument. The text names the value in the help.
    Value(&'static str, fn(&mut CommandLine, &str) -> Result<(), String>),
}
use Takes::{Switch, Value};

pub struct Flag {
    pub name: &'static str,
    pub takes: Takes,
    pub help: &'static str,
}

const fn flag(name: &'static str, help: &'static str, takes: Takes) -> Flag {
    Flag { name, takes, help }
}

/// A flag that stores its value, as `$read` gives it, in a field.
macro_rules! value {
    ($shown:literal, $($field:ident).+ = $read:expr) => {
        Value($shown, |line, text| $read(text).map(|value| line.$($field).+ = value))
    };
}

macro_rules! switch {
    ($($field:ident).+) => {
        Switch(|line, is_on| line.$($field).+ = is_on.into())
    };
}

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    flag("compile-commands-dir", "Use only the database in this folder",
        value!("DIR", options.project.compile_commands_dir = |text| absolute(text).map(Some))),
    flag("compile_args_from", "With lsp, read no database from disk (filesystem)",
        value!("lsp|filesystem", options.project.reads_databases =
            |text| choice(text, &[("lsp", false), ("filesystem", true)]))),
    flag("query-driver", "Compilers that may be run, to ask for their headers, target and macros",
        Value("GLOB,...", |line, text| {
            line.options.project.query_driver.extend(text.split(',').map(|glob| glob.trim().into()));
            Ok(())
        })),
    flag("resource-dir", "Where Clang's builtin headers are",
        value!("DIR", options.project.resource_dir = |text| absolute(text).map(Some))),
    flag("strong-workspace-mode", "Run fallback commands in the workspace's folder (off)",
        switch!(options.project.falls_back_in_root)),
    flag("enable-config", "Read .clangd files and the user's config.yaml (on)",
        switch!(options.project.enable_config)),
    flag("background-index", "Index the whole project, and keep the index (on)", switch!(options.background_index)),
    flag("clang-tidy", "Run clang-tidy's checks (on)", switch!(options.clang_tidy)),
    flag("shortcuts", "Read only the part of a file that an edit or a request needs (on)", switch!(options.shortcuts)),
    flag("completion-style", "One item for each overload, or one for each name",
        value!("detailed|bundled", options.completion_style = |text| {
            choice(text, &[("detailed", CompletionStyle::Detailed), ("bundled", CompletionStyle::Bundled)]).map(Some)
        })),
    flag("all-scopes-completion", "Offer the names of other namespaces (on)",
        switch!(options.project.overrides.all_scopes)),
    flag("function-arg-placeholders", "Complete a call with its parameters (on)",
        Switch(|line, is_on| {
            // On is clangd's default, which leaves the choice to the configuration.
            line.options.project.overrides.argument_lists = (!is_on).then_some(ArgumentLists::Delimiters);
        })),
    flag("header-insertion", "Add the #include that a completed name needs (iwyu)",
        value!("iwyu|never", options.project.overrides.header_insertion =
            |text| choice(text, &[("iwyu", None), ("never", Some(false))]))),
    flag("header-insertion-decorators", "Mark the items that add an #include (on)",
        switch!(options.header_insertion_decorators)),
    flag("limit-results", "Most completions and symbols; 0 for all (100)", value!("N", options.limit_results = limit)),
    flag("limit-references", "Most references; 0 for all (1000)", value!("N", options.limit_references = limit)),
    flag("rename-file-limit", "Most files that a rename may change; 0 for all (0)",
        value!("N", options.rename_file_limit = limit)),
    flag("fallback-style", "The format of a project without a .clang-format (LLVM)",
        value!("STYLE", options.fallback_style = |text: &str| Ok(text.into()))),
    flag("offset-encoding", "Count columns so, whatever the editor offers",
        value!("utf-8|utf-16|utf-32", options.offset_encoding = |text| {
            choice(text, &[("utf-8", Encoding::Utf8), ("utf-16", Encoding::Utf16), ("utf-32", Encoding::Utf32)])
                .map(Some)
        })),
    flag("path-mappings", "Translate between the editor's paths and the server's",
        value!("CLIENT=SERVER,...", options.path_mappings = str::parse)),
    flag("log", "How much to write to standard error (error)",
        value!("error|info|verbose", log_level = |text| {
            choice(text, &[("error", LevelFilter::Warn), ("info", LevelFilter::Info), ("verbose", LevelFilter::Debug)])
                .map(Some)
        })),
    flag("pretty", "Indent the JSON that is sent (off)", switch!(options.pretty)),
    flag("j", "How many CPUs to use (all)", value!("N", options.pool.jobs = |text| positive(text).map(Some))),
    flag("workers", "Run Clang in worker processes or on threads (auto)",
        value!("auto|process|in-process", options.pool.transport = |text| {
            use TransportChoice::{Auto, InProcess, Process};
            choice(text, &[("auto", Auto), ("process", Process), ("in-process", InProcess)])
        })),
    flag("worker-path", "The program to run as a worker (this one)",
        value!("FILE", options.pool.worker_path = |text| absolute(text).map(Some))),
    flag("job-timeout", "Stop a job that runs longer (120)",
        value!("SECONDS", options.pool.job_timeout = seconds)),
    flag("worker-memory", "Stop a worker that grows larger (half of the memory, 8192 at most)",
        value!("MIB", options.pool.worker_memory_mib = |text| positive(text).map(|size| Some(size.get() as u64)))),
    flag("check", "Parse one file, log its errors, and exit with 3 if it has any",
        value!("FILE", action = |text| absolute(text).map(Action::Check))),
    flag("check-warnings", "With --check, log warnings too", switch!(checks_warnings)),
    flag("json", "With a command, print its result as JSON", switch!(as_json)),
    flag("generate-code", "With check, compile every file, not only those with assembly, intrinsics and the like",
        switch!(options.generates_code)),
    flag("shard", "With index, take only the Kth of N parts of the project",
        value!("K/N", options.transfer.shard = |text: &str| text.parse().map(Some))),
    flag("export", "With index, write the result to a file",
        value!("FILE", options.transfer.export = |text| absolute(text).map(Some))),
    flag("import", "With index, start from exported files",
        Value("FILES", |line, text| absolute(text).map(|file| line.options.transfer.imports.push(file)))),
    flag("version", "Print the version", Switch(|line, _| line.action = Action::Version)),
    flag("help", "Print this help", Switch(|line, _| line.action = Action::Help)),
];

pub const OTHER_NAMES_OF_HELP: [&str; 4] = ["h", "help-hidden", "help-list", "help-list-hidden"];

/// clangd's flags that mean nothing here, and that need a value.
pub const IGNORED_WITH_VALUE: &str = "\
    background-index-priority check-lines check-tidy-time completion-parse index-file input-mirror-file \
    input-style pch-storage project-root ranking-model remote-index-address tweaks";

/// Those that take a value only after `=`.
pub const IGNORED: &str = "\
    async-preamble check-completion check-locations clang-tidy-checks collect-main-file-refs crash-pragmas \
    cross-file-rename debug-origin enable-test-uri-scheme experimental-modules-support folding-ranges \
    include-cleaner-stdlib include-ineligible-results index inlay-hints lit-test malloc-trim \
    parse-forwarding-functions print-all-options print-options recovery-ast recovery-ast-type stdio \
    suggest-missing-includes sync use-dirty-headers hidden-features import-insertions";

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        format!("'{text}' is not one of {}", names.join(", "))
    })
}

fn absolute(text: &str) -> Result<PathBuf, String> {
    std::path::absolute(text).map_err(|_| "it needs a path".into())
}

fn limit(text: &str) -> Result<usize, String> {
    let number = text.parse().map_err(|_| format!("'{text}' is not a whole number"))?;
    Ok(if number == 0 { usize::MAX } else { number })
}

fn positive(text: &str) -> Result<NonZeroUsize, String> {
    let number = text.parse::<u32>().ok().and_then(|number| NonZeroUsize::new(number as usize));
    number.ok_or(format!("'{text}' is not a whole number above 0"))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds > 0.0 && *seconds < f64::from(u32::MAX));
    seconds.map(Duration::from_secs_f64).ok_or(format!("'{text}' is not a number of seconds above 0"))
}
