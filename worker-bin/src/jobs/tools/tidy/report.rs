//! Reads the findings that clang-tidy exports.

use std::path::PathBuf;

use yaml_rust2::{Yaml, YamlLoader};

use crate::features::diagnostics::{fix_title, token_at};
use crate::headers::include_block::IncludeBlock;
use crate::parse::preamble::Record;
use crate::protocol::analysis::Analysis;
use crate::protocol::diagnostic::{Diagnostic, Fix, Note, Severity, Source, Tag};
use crate::protocol::input::ParseInput;
use crate::protocol::job::JobError;
use crate::syntax::lexer::word_at;
use crate::syntax::lines::Lines;
use crate::text::{Edit, FileRange, Location, Span, edits};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub input: &'a ParseInput,
    /// What the run was over.
    pub preamble: Option<&'a Record>,
}

impl Reader<'_> {
    pub fn read(self, report: &str) -> Result<Vec<Diagnostic>, JobError> {
        let documents = YamlLoader::load_from_str(report)
            .map_err(|error| JobError::Failed(format!("clang-tidy's report cannot be read: {error}")))?;
        let entries = documents.iter().flat_map(|document| items(&document["Diagnostics"]));
        // Clang's complaints about a precompiled header have no place in any file.
        let is_unplaced_error = |entry: &Yaml| {
            entry["DiagnosticName"].as_str() == Some("clang-diagnostic-error")
                && self.path_of(&entry["DiagnosticMessage"]).is_none()
        };
        if self.preamble.is_some() && entries.clone().any(is_unplaced_error) {
            return Err(JobError::BadBase);
        }
        let mut findings: Vec<_> = entries.filter_map(|entry| self.finding(entry)).collect();
        findings.sort_by_key(|finding| finding.span.start);
        Ok(findings)
    }

    fn path_of(self, entry: &Yaml) -> Option<PathBuf> {
        let path = self.input.command.directory.join(entry["FilePath"].as_str().filter(|it| !it.is_empty())?);
        let is_own = path == self.input.path || self.preamble.is_some_and(|preamble| preamble.header == path);
        Some(if is_own { self.input.path.clone() } else { path.canonicalize().unwrap_or(path) })
    }

    /// The span of a range or a replacement, if it is in the job's file.
    fn span_of(self, entry: &Yaml, offset_key: &str) -> Option<Span> {
        let start = number(&entry[offset_key])?;
        let span = Span::new(start, start.checked_add(number(&entry["Length"])?)?);
        (self.path_of(entry)? == self.input.path && self.input.text.get(span.range()).is_some())
            .then_some(span)
    }

    fn location(self, message: &Yaml) -> Option<Location> {
        let (path, offset) = (self.path_of(message)?, number(&message["FileOffset"])?);

        if path == self.input.path {
            let mut ranges = items(&message["Ranges"]).iter().filter_map(|it| self.span_of(it, "FileOffset"));
            let marked = ranges.find(|range| range.contains(offset));
            return Some(Location::Here(
                marked.unwrap_or_else(|| token_at(self.input.text.as_bytes(), offset)),
            ));
        }
        let text = std::fs::read(&path).ok()?;
        let (lines, span) = (Lines::of_file(&text), token_at(&text, offset));
        let (start, end) = (lines.point(&text, span.start), lines.point(&text, span.end));
        Some(Location::Elsewhere(FileRange { path, start, end }))
    }

    /// A fix that also edits another file is left out, since half of it would break the code.
    fn fix(self, message: &Yaml) -> Option<Fix> {
        let edit = |replacement: &Yaml| {
            let text = edits::with_line_ends_of(&self.input.text, &text_of(&replacement["ReplacementText"])?);
            Some(Edit { span: self.span_of(replacement, "Offset")?, text })
        };
        let mut edits: Vec<_> = items(&message["Replacements"]).iter().map(edit).collect::<Option<_>>()?;
        if self.preamble.is_some() {
            edits = edits.into_iter().filter_map(|edit| self.with_include_placed(edit)).collect();
        }
        edits.sort_by_key(|edit| edit.span);
        let message = text_of(&message["Message"]).filter(|_| !edits.is_empty())?;
        Some(Fix { title: fix_title(&self.input.text, &edits, message), edits })
    }

    fn finding(self, entry: &Yaml) -> Option<Diagnostic> {
        let check = entry["DiagnosticName"].as_str().filter(|name| !name.starts_with("clang-diagnostic-"))?;
        let (message, notes) = (&entry["DiagnosticMessage"], items(&entry["Notes"]));
        let Location::Here(span) = self.location(message)? else { return None };
        if self.is_in_foreign_macro(message, notes) {
            return None;
        }
        let severity =
            if entry["Level"].as_str() == Some("Error") { Severity::Error } else { Severity::Warning };
        let note = |note| Some(Note { location: self.location(note), message: text_of(&note["Message"])? });
        let tag = if check.starts_with("misc-unused-") {
            Some(Tag::Unnecessary)
        } else {
            check.starts_with("modernize-").then_some(Tag::Deprecated)
        };
        Some(Diagnostic {
            code: Some(check.to_owned()),
            tag,
            notes: notes.iter().filter_map(note).collect(),
            fixes: [message].into_iter().chain(notes).filter_map(|message| self.fix(message)).collect(),
            ..Diagnostic::new(span, severity, Source::Tidy, text_of(&message["Message"])?)
        })
    }

    /// Over a preamble clang-tidy sees no includes, so it adds one that may be there, and at the very top.
    fn with_include_placed(self, edit: Edit) -> Option<Edit> {
        match edit.text.trim().strip_prefix("#include ").filter(|_| edit.span.is_empty()) {
            Some(header) => IncludeBlock::of(&self.input.text, &Analysis::default(), 0).insertion(header),
            None => Some(edit),
        }
    }

    /// Whether the finding's token is written in the definition of another file's macro.
    ///
    /// A finding in a macro's definition is placed on that macro's name, and has a note inside the definition.
    fn is_in_foreign_macro(self, message: &Yaml, notes: &[Yaml]) -> bool {
        let (text, mut place) = (&*self.input.text, message);
        for note in notes {
            let word = word_at(text.as_bytes(), number(&place["FileOffset"]).unwrap_or_default()).of(text);
            if note["Message"].as_str() == Some(&format!("expanded from macro '{word}'")) {
                if self.path_of(note).as_ref() != Some(&self.input.path) {
                    return true;
                }
                place = note;
            }
        }
        false
    }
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
