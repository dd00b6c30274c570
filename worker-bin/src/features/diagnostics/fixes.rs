//! Clang's fix-its, as edits with a title.

use crate::clang::diagnostics::Report;
use crate::parse::ParsedFile;
use crate::protocol::diagnostic::Fix;
use crate::text::Edit;

/// How many characters of code a title quotes.
const LONGEST_QUOTE: usize = 50;

/// A diagnostic's message says what is wrong, so the title describes the edit instead.
pub(super) fn of_diagnostic(file: &ParsedFile, report: Report<'_>) -> Option<Fix> {
    let edits = edits(file, report)?;
    Some(Fix { title: title(file.text(), &edits, report.message()), edits })
}

/// Describes a single edit of `text`. Several go by their diagnostic's `message`.
pub fn title(text: &str, edits: &[Edit], message: String) -> String {
    match edits {
        [edit] => match (edit.span.of(text), edit.text.as_str()) {
            ("", new) => format!("insert '{}'", quote(new)),
            (old, "") => format!("remove '{}'", quote(old)),
            (old, new) => format!("change '{}' to '{}'", quote(old), quote(new)),
        },
        _ => message,
    }
}

pub(super) fn of_note(file: &ParsedFile, note: Report<'_>) -> Option<Fix> {
    Some(Fix { edits: edits(file, note)?, title: note.message() })
}

/// `None` unless every replacement is in text written in this file, since half of a fix would break the code.
fn edits(file: &ParsedFile, report: Report<'_>) -> Option<Vec<Edit>> {
    let edits = report.replacements().map(|(range, text)| {
        let is_written_here = range.start().spelling() == range.start().place();
        let span =
            file.span(range).filter(|span| is_written_here && !(span.is_empty() && text.is_empty()))?;
        Some(Edit { span, text })
    });
    edits.collect::<Option<Vec<_>>>().filter(|edits| !edits.is_empty())
}

fn quote(code: &str) -> String {
    let shown: String =
        code.chars().take_while(|it| !matches!(it, '\n' | '\r')).take(LONGEST_QUOTE).collect();
    if shown.len() == code.len() { shown } else { shown + "…" }
}
