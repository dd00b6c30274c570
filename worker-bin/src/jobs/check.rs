//! Checks a file as its compiler would, for a terminal.

use std::sync::LazyLock;

use regex_lite::Regex;
use rustc_hash::FxHashSet;

use super::JobContext;
use super::tools::child;
use crate::clang::diagnostics::Report;
use crate::clang::{File, Invocation, Place, Purpose, Unit};
use crate::protocol::check::{CheckJob, Checked, Level, Message};
use crate::protocol::diagnostic::Severity;
use crate::protocol::job::JobError;
use crate::syntax::lexer::{Lexer, Token, TokenKind};
use crate::text::{Encoding, Span};

const ATTRIBUTES: [&str; 7] = ["alias", "error", "ifunc", "section", "target", "warning", "weakref"];
/// The prefixes of intrinsics that need a feature of the processor.
const INTRINSICS: [&str; 5] = ["_mm_", "_mm256_", "_mm512_", "__builtin_ia32_", "__builtin_arm_"];

/// What Clang says for a target, such as NVPTX, for which it writes only assembly.
const NO_OBJECT_FILES: &str = "unable to interface with target machine";

static PRINTED_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.+?):(\d+):(\d+): )?(?:fatal )?error: (.*?)(?: \[(?:-Werror,)?(-W[^ ]*)\])?$")
        .expect("a valid pattern")
});

pub fn check(job: &CheckJob, context: &JobContext) -> Result<Checked, JobError> {
    let invocation = Invocation::new(&job.command, &job.path, Purpose::Analysis);
    let unit = Unit::parse(&invocation)?;
    // The driver's complaints, about flags that only another compiler knows, have neither place nor category.
    let is_about_code =
        |report: &Report| report.location().place().is_some() || !report.category().is_empty();
    let mut messages: Vec<_> =
        unit.reports().filter(is_about_code).filter_map(|report| message(&unit, job, report)).collect();
    let has_passed = !job.command.is_header && messages.iter().all(|message| message.level != Level::Error);
    if has_passed && (job.generates_code || needs_compiler(&unit, job)) {
        drop(unit);
        messages.extend(compile(job, &invocation, context)?);
    } else {
        super::units::retire(unit);
    }
    Ok(Checked { messages })
}

fn message<'u>(unit: &'u Unit, job: &CheckJob, report: Report<'u>) -> Option<Message> {
    let level = match report.severity()? {
        Severity::Error => Level::Error,
        Severity::Warning => Level::Warning,
        Severity::Information => Level::Note,
    };
    let notes = report.notes().filter_map(|note| message(unit, job, note)).collect();
    let unplaced = Message::error_about(job.path.clone(), report.message());
    let message = Message { level, flag: report.flag(), notes, ..unplaced };
    let Some(place) = report.location().place() else { return Some(message) };
    let range = unit.file_range(place.file, Span::at(place.offset));
    let (line, column) = (range.start.line + 1, range.start.column(Encoding::Utf8) + 1);
    Some(Message { file: range.path, line, column, ..message })
}

/// Whether [`may_fail_later`] holds for the file, for a project header that it includes, or for a module that it imports.
fn needs_compiler(unit: &Unit, job: &CheckJob) -> bool {
    let root = &job.command.root;
    let is_of_project = |&file: &File| {
        let end = Place { file, offset: unit.contents(file).len().saturating_sub(1) as u32 };
        let is_in_root = root.parent().is_some() && unit.path(file).starts_with(root);
        is_in_root || !unit.location(end).is_in_system_header()
    };
    let read: FxHashSet<_> = unit.inclusions().into_iter().map(|inclusion| inclusion.file).collect();
    let mut imported =
        job.module_inputs.iter().filter(|path| path.starts_with(root) || !path.starts_with("/usr"));
    read.into_iter()
        .chain(unit.file(&job.path))
        .filter(is_of_project)
        .any(|file| may_fail_later(unit.contents(file)))
        || imported.any(|path| std::fs::read(path).is_ok_and(|text| may_fail_later(&text)))
        || job.command.values_of("-D").any(|definition| may_fail_later(definition.as_bytes()))
}

/// Whether the text has something that only the code generator or the assembler can find fault with.
fn may_fail_later(text: &[u8]) -> bool {
    let tokens = Lexer::new(text).flat_map(|token| {
        let inside = (token.kind == TokenKind::Directive).then(|| Lexer::within(text, token.span));
        inside.into_iter().flatten().chain([token])
    });
    let spelling =
        |token: Token| str::from_utf8(text.get(token.span.start as usize..token.span.end as usize)?).ok();
    let words: Vec<_> = tokens.filter_map(spelling).collect();
    // The attributes' names are common words, and compiling a file for nothing doubles the time of its check.
    let mut may_be_in_attribute = false;
    words.iter().enumerate().any(|(index, &word)| {
        let after = words.get(index + 1..).unwrap_or_default();
        match (word.trim_matches('_'), after) {
            ("asm" | "musttail", _) => return true,
            ("attribute" | "declspec", _) | ("[", ["[", ..]) => may_be_in_attribute = true,
            (";" | "{" | "}", _) => may_be_in_attribute = false,
            (name, ["(", argument, ..]) if ATTRIBUTES.contains(&name) => {
                let follows_opener = words[..index].last().is_some_and(|before| matches!(*before, "(" | ","));
                return may_be_in_attribute || name != word || follows_opener && argument.starts_with('"');
            }
            _ => {}
        }
        INTRINSICS.iter().any(|start| word.starts_with(start))
    })
}

/// libclang generates no code, so the errors of that stage come from the `clang` of its version.
fn compile(job: &CheckJob, invocation: &Invocation, context: &JobContext) -> Result<Vec<Message>, JobError> {
    let Some(program) = context.installation.own_program("clang") else {
        let major = context.installation.major;
        let text = format!(
            "errors in generating this file's code were not looked for, since clang-{major} is not installed"
        );
        let level = if job.generates_code { Level::Error } else { Level::Warning };
        return Ok(vec![Message { level, ..Message::error_about(job.path.clone(), text) }]);
    };
    // The driver is asked for the front end alone, so that it calls no assembler, bundler or other program.
    let generate = |form| {
        let mut command = super::module::clang(program.clone(), invocation);
        command.args(["-fsyntax-only", "-fintegrated-as", "--offload-host-only"]);
        child::run(command.args(["-Xclang", form, "-Xclang", "-o", "-Xclang", "-"]), "", context)
    };
    let mut finished = generate("-emit-obj")?;
    if finished.errors.contains(NO_OBJECT_FILES) {
        finished = generate("-S")?;
    }
    let error = |line| {
        let found = PRINTED_ERROR.captures(line)?;
        let number = |group| found.get(group)?.as_str().parse().ok();
        let flag = found.get(5).map(|flag| flag.as_str().into());
        let message =
            Message { flag, ..Message::error_about(job.path.clone(), found.get(4)?.as_str().into()) };
        // Assembly outside a function is in a file named `<inline asm>`.
        match found.get(1).and_then(|name| job.command.directory.join(name.as_str()).canonicalize().ok()) {
            Some(file) => Some(Message { file, line: number(2)?, column: number(3)?, ..message }),
            None => Some(message),
        }
    };
    let errors: Vec<_> = finished.errors.lines().filter_map(error).collect();
    // The driver's complaints start with its name, and are not about the code.
    if errors.is_empty() && !matches!(finished.status.code(), Some(0 | 1)) {
        return Err(finished.failure("clang"));
    }
    Ok(errors)
}

#[cfg(test)]
mod tests {
    use super::may_fail_later;

    #[test]
    fn an_attribute_is_told_from_a_function_of_its_name() {
        let attributes = [
            "void f() __attribute__((noinline, section(NAME)));",
            "[[gnu::target(FEATURES)]] void f();",
            "#define ALIAS(name) WRAP(__alias__(#name))",
            "void f() WRAP(error(\"no\"));",
        ];
        let others = ["A() : x(1), target(t) {}", "void f() { log::error(\"no\"); g(section(1)); }"];
        assert_eq!(attributes.map(|text| may_fail_later(text.as_bytes())), [true; 4]);
        assert_eq!(others.map(|text| may_fail_later(text.as_bytes())), [false; 2]);
    }
}
