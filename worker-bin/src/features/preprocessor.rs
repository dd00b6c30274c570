//! What the preprocessor did with a file: the includes that it followed and the lines that it skipped.

use std::path::{Path, PathBuf};

use super::ParsedFile;
use super::hover::expansion;
use crate::clang::{Kind, Visit};
use crate::parse::search::Search;
use crate::protocol::analysis::Include;
use crate::syntax::directives::Directive;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

pub fn includes(file: &ParsedFile) -> Vec<Include> {
    let mut includes = Vec::new();
    file.unit.cursor().walk(|cursor, _| {
        let directive =
            (cursor.kind() == Kind::InclusionDirective).then(|| file.span(cursor.extent())).flatten();
        if let Some(directive) = directive.filter(|&span| file.region.covers(span)) {
            let read = Directive::at(file.text().as_bytes(), directive);
            let span = read.header().or_else(|| read.words().next()).unwrap_or(directive);
            includes.push(Include {
                span,
                directive,
                target: cursor.included_file().map(|header| file.unit.path(header)),
            });
        }
        // All of the preprocessor's cursors come before the first declaration.
        if cursor.is_declaration() { Visit::Stop } else { Visit::Skip }
    });
    includes
}

/// What this parse looked for. `main` is the name under which Clang read the file.
pub fn search<'u>(file: &'u ParsedFile, main: &Path) -> Search<'u> {
    Search::replay(&file.unit, &file.input.command, main, |place| expansion::expand_in_any_file(file, place))
}

/// The headers and embedded files that this parse read, and the paths where a new one would change it.
pub fn headers(file: &ParsedFile) -> Vec<PathBuf> {
    let search = search(file, file.path());
    let mut headers: Vec<_> = search.read.into_keys().chain(search.embedded).chain(search.absent).collect();
    headers.sort();
    headers
}

pub fn inactive(file: &ParsedFile) -> Vec<Span> {
    let text = file.text().as_bytes();
    let skipped = file.file().map(|own| file.unit.skipped(own)).unwrap_or_default();
    let lines_inside = |skipped: Span| {
        let opening = Lexer::new(text.get(skipped.start as usize..)?).next()?;
        let after_opening = (skipped.start + opening.span.end) as usize;
        let start = after_opening + memchr::memchr(b'\n', text.get(after_opening..)?)? + 1;
        let end = match text.get(..skipped.end as usize) {
            Some(before_end) => memchr::memrchr(b'\n', before_end)?,
            None => text.len(),
        };
        let end = end - usize::from(text[..end].ends_with(b"\r"));
        let span = Span::new((start as u32).max(file.region.start), (end as u32).min(file.region.end));
        (!span.is_empty()).then_some(span)
    };
    skipped.into_iter().filter_map(lines_inside).collect()
}
