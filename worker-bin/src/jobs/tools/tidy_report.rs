//! Reads the findings that clang-tidy exports.

use std::path::PathBuf;

use yaml_rust2::{Yaml, YamlLoader};

use crate::features::diagnostics::{fix_title, token_at};
use crate::protocol::changes::TidyJob;
use crate::protocol::diagnostic::{Diagnostic, Fix, Note, Severity, Source, Tag};
use crate::protocol::job::JobError;
use crate::syntax::lines::Lines;
use crate::text::{Edit, FileRange, Location, Span, edits};

pub fn read(report: &str, job: &TidyJob) -> Result<Vec<Diagnostic>, JobError> {
    let documents = YamlLoader::load_from_str(report)
        .map_err(|error| JobError::Failed(format!("clang-tidy's report cannot be read: {error}")))?;
    let entries = documents.iter().flat_map(|document| items(&document["Diagnostics"]));
    let mut findings: Vec<_> = entries.filter_map(|entry| finding(entry, job)).collect();
    findings.sort_by_key(|finding| finding.span.start);
    Ok(findings)
}

fn items(list: &Yaml) -> &[Yaml] {
    list.as_vec().map_or(&[], Vec::as_slice)
}

/// A scalar as text, whichever type YAML takes it for.
pub fn text_of(scalar: &Yaml) -> Option<String> {
    match scalar {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(truth) => Some(truth.to_string()),
        _ => None,
    }
}

fn number(scalar: &Yaml) -> Option<u32> {
    scalar.as_i64()?.try_into().ok()
}

fn path_of(entry: &Yaml, job: &TidyJob) -> Option<PathBuf> {
    let path = job.command.directory.join(entry["FilePath"].as_str().filter(|it| !it.is_empty())?);
    Some(if path == job.path { path } else { path.canonicalize().unwrap_or(path) })
}

/// The span of a range or a replacement, if it is in the job's file.
fn span_of(entry: &Yaml, offset_key: &str, job: &TidyJob) -> Option<Span> {
    let start = number(&entry[offset_key])?;
    let span = Span::new(start, start.checked_add(number(&entry["Length"])?)?);
    (path_of(entry, job)? == job.path && job.text.get(span.range()).is_some()).then_some(span)
}

fn location(message: &Yaml, job: &TidyJob) -> Option<Location> {
    let (path, offset) = (path_of(message, job)?, number(&message["FileOffset"])?);

    if path == job.path {
        let mut ranges = items(&message["Ranges"]).iter().filter_map(|it| span_of(it, "FileOffset", job));
        let marked = ranges.find(|range| range.contains(offset));
        return Some(Location::Here(marked.unwrap_or_else(|| token_at(job.text.as_bytes(), offset))));
    }
    let text = std::fs::read(&path).ok()?;
    let (lines, span) = (Lines::of_file(&text), token_at(&text, offset));
    let (start, end) = (lines.point(&text, span.start), lines.point(&text, span.end));
    Some(Location::Elsewhere(FileRange { path, start, end }))
}

/// A fix that also edits another file is left out, since half of it would break the code.
fn fix(message: &Yaml, job: &TidyJob) -> Option<Fix> {
    let edit = |replacement: &Yaml| {
        let text = edits::with_line_ends_of(&job.text, &text_of(&replacement["ReplacementText"])?);
        Some(Edit { span: span_of(replacement, "Offset", job)?, text })
    };
    let mut edits: Vec<_> = items(&message["Replacements"]).iter().map(edit).collect::<Option<_>>()?;
    edits.sort_by_key(|edit| edit.span);
    let message = text_of(&message["Message"]).filter(|_| !edits.is_empty())?;
    Some(Fix { title: fix_title(&job.text, &edits, message), edits })
}

fn finding(entry: &Yaml, job: &TidyJob) -> Option<Diagnostic> {
    let check = entry["DiagnosticName"].as_str().filter(|name| !name.starts_with("clang-diagnostic-"))?;
    let (message, notes) = (&entry["DiagnosticMessage"], items(&entry["Notes"]));
    let Location::Here(span) = location(message, job)? else { return None };
    let severity = if entry["Level"].as_str() == Some("Error") { Severity::Error } else { Severity::Warning };
    let note = |note| Some(Note { location: location(note, job), message: text_of(&note["Message"])? });
    let tag = if check.starts_with("misc-unused-") {
        Some(Tag::Unnecessary)
    } else {
        check.starts_with("modernize-").then_some(Tag::Deprecated)
    };
    Some(Diagnostic {
        code: Some(check.to_owned()),
        tag,
        notes: notes.iter().filter_map(note).collect(),
        fixes: [message].into_iter().chain(notes).filter_map(|message| fix(message, job)).collect(),
        ..Diagnostic::new(span, severity, Source::Tidy, text_of(&message["Message"])?)
    })
}
