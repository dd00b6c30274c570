//! Checks a file as its compiler would, for a terminal.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::JobContext;
use super::tools::child;
use crate::clang::diagnostics::Report;
use crate::clang::{Invocation, Purpose, Unit};
use crate::protocol::check::{CheckJob, Checked, Level, Message};
use crate::protocol::diagnostic::Severity;
use crate::protocol::job::JobError;
use crate::protocol::text::{Encoding, Span};
use crate::syntax::lexer::{Lexer, Token, TokenKind};

const ATTRIBUTES: [&str; 5] = ["alias", "error", "ifunc", "section", "target"];
/// How the names of those begin that need a feature of the processor.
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
    let text = unit.file(&job.path).map_or(&[][..], |file| unit.contents(file));
    let needs_compiler = !job.command.is_header && (job.generates_code || may_fail_later(text));
    if needs_compiler && messages.iter().all(|message| message.level != Level::Error) {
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

/// Whether the text has something that only the code generator or the assembler can find fault with.
fn may_fail_later(text: &[u8]) -> bool {
    let tokens = Lexer::new(text).flat_map(|token| {
        let inside = (token.kind == TokenKind::Directive).then(|| Lexer::within(text, token.span));
        inside.into_iter().flatten().chain([token])
    });
    let spelling =
        |token: Token| str::from_utf8(text.get(token.span.start as usize..token.span.end as usize)?).ok();
    let words: Vec<_> = tokens.filter_map(spelling).collect();
    words.array_windows().any(|&[before, word, after]| match word.trim_matches('_') {
        "asm" | "musttail" => true,
        name if ATTRIBUTES.contains(&name) => matches!(before, "(" | "," | "::") && after == "(",
        _ => INTRINSICS.iter().any(|start| word.starts_with(start)),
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
