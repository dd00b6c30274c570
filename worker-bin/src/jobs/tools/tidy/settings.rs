//! Chooses the checks of a run, and their options.

use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};
use yaml_rust2::{Yaml, YamlLoader};

use super::{PROGRAM, report};
use crate::jobs::JobContext;
use crate::jobs::tools::{child, path_with_settings};
use crate::protocol::changes::TidyJob;
use crate::protocol::job::JobError;

/// What clangd runs in a project that has chosen no checks.
const DEFAULT_CHECKS: &str = "readability-misleading-indentation,readability-deleted-default,\
    bugprone-integer-division,bugprone-sizeof-expression,bugprone-suspicious-missing-comma,\
    bugprone-unused-raii,bugprone-unused-return-value,misc-unused-using-decls,misc-unused-alias-decls,\
    misc-definitions-in-headers";

/// The compiler's warnings and the includes are reported already. The static analyzer takes minutes,
/// and has options that read and write files.
const NEVER_RUN: &str = "-clang-diagnostic-*,-misc-include-cleaner,-clang-analyzer-*";

/// The settings that a project may choose besides checks and their options. Others, such as `ExtraArgs`,
/// could bring back the compiler flags that write files or load code.
const HARMLESS_SETTINGS: [&str; 4] =
    ["WarningsAsErrors", "HeaderFileExtensions", "ImplementationFileExtensions", "User"];

/// The checks that a run over a preamble would get wrong, under each of their names.
const NEED_THE_HEADERS: &[&str] = &[
    // They read the leading directives, or ask which macros were ever defined.
    "bugprone-macro-parentheses",
    "bugprone-not-null-terminated-result",
    "bugprone-reserved-identifier",
    "bugprone-suspicious-include",
    "cert-dcl37-c",
    "cert-dcl51-cpp",
    "cppcoreguidelines-macro-to-enum",
    "cppcoreguidelines-macro-usage",
    "google-readability-todo",
    "hicpp-deprecated-headers",
    "llvm-header-guard",
    "llvm-include-order",
    "llvmlibc-restrict-system-libc-headers",
    "misc-header-include-cycle",
    "misc-misleading-bidirectional",
    "modernize-deprecated-headers",
    "modernize-macro-to-enum",
    "portability-restrict-system-includes",
    "readability-avoid-unconditional-preprocessor-if",
    "readability-duplicate-include",
    "readability-redundant-preprocessor",
    "readability-use-concise-preprocessor-directives",
    // They compare the file's declarations with all others.
    "bugprone-forward-declaration-namespace",
    "cert-dcl54-cpp",
    "hicpp-new-delete-operators",
    "misc-confusable-identifiers",
    "misc-new-delete-overloads",
    "readability-inconsistent-declaration-parameter-name",
    // They look into the bodies of the functions that are called.
    "bugprone-exception-escape",
    "bugprone-infinite-loop",
    "bugprone-signal-handler",
    "cert-msc54-cpp",
    "cert-sig30-c",
    "misc-const-correctness",
    "misc-no-recursion",
    "openmp-exception-escape",
];

/// The whole configuration of a run, so that clang-tidy reads none of the project's during it.
#[derive(Clone)]
pub struct Settings {
    /// Globs, of which the last that matches a check decides.
    checks: Vec<String>,
    others: Value,
}

impl Settings {
    pub fn of(program: &Path, job: &TidyJob, context: &JobContext) -> Result<Self, JobError> {
        let project = project_settings(program, &job.spelling, context)?;
        let is_choice = |glob: &&str| !matches!(*glob, "" | "clang-diagnostic-*" | "clang-analyzer-*");
        let globs = project["Checks"].as_str().unwrap_or_default().split([',', '\n']).map(str::trim);
        let mut checks: Vec<_> = globs.filter(is_choice).collect();
        if checks.is_empty() {
            checks.push(DEFAULT_CHECKS);
        }
        checks.extend(job.checks.iter().map(String::as_str).chain([NEVER_RUN]));

        let chosen = project["CheckOptions"].as_hash().into_iter().flatten();
        let options: Map<_, _> = (chosen.filter_map(|(key, value)| Some((key.as_str()?, to_json(value)?))))
            .chain(job.options.iter().map(|(key, value)| (key.as_str(), json!(value))))
            .filter(|(key, _)| !key.starts_with("clang-analyzer"))
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        let mut others = json!({"CheckOptions": options});
        for key in HARMLESS_SETTINGS {
            if let Some(value) = to_json(&project[key]) {
                others[key] = value;
            }
        }
        let checks =
            checks.iter().flat_map(|list| list.split(',')).map(|glob| glob.trim().to_owned()).collect();
        Ok(Self { checks, others })
    }

    /// Turns off the chosen checks that cannot run over a preamble, and returns them.
    pub fn leave_out_those_that_need_headers(&mut self) -> Vec<String> {
        let chosen = NEED_THE_HEADERS.iter().filter(|check| self.enables(check));
        let left_out: Vec<_> = chosen.map(|&check| check.to_owned()).collect();
        self.checks.extend(left_out.iter().map(|check| format!("-{check}")));
        left_out
    }

    fn enables(&self, check: &str) -> bool {
        let matches = |glob: &&String| {
            glob::Pattern::new(glob.trim_start_matches('-').trim()).is_ok_and(|glob| glob.matches(check))
        };
        self.checks.iter().rfind(matches).is_some_and(|glob| !glob.starts_with('-'))
    }

    pub fn to_json(&self) -> String {
        let mut all = self.others.clone();
        all["Checks"] = self.checks.join(",").into();
        all.to_string()
    }
}

/// The `.clang-tidy` files above `path`, as clang-tidy itself reads and merges them.
fn project_settings(program: &Path, path: &Path, context: &JobContext) -> Result<Yaml, JobError> {
    let Some(path) = path_with_settings(path, &[".clang-tidy"]) else { return Ok(Yaml::Null) };
    let dumped = child::run(Command::new(program).arg("--dump-config").arg(path).arg("--"), "", context)?;
    let documents = YamlLoader::load_from_str(&dumped.output).ok();
    let is_sound = dumped.status.success() && !dumped.errors.contains("Error parsing");
    documents.and_then(|mut it| it.pop()).filter(|_| is_sound).ok_or_else(|| dumped.failure(PROGRAM))
}

fn to_json(value: &Yaml) -> Option<Value> {
    match value {
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        scalar => report::text_of(scalar).map(Value::from),
    }
}
