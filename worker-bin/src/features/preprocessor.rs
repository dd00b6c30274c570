//! What the preprocessor did with a file: the includes that it followed and the lines that it skipped.

use std::path::PathBuf;

use super::ParsedFile;
use crate::clang::{Kind, Visit};
use crate::protocol::analysis::Include;
use crate::protocol::text::Span;
use crate::syntax::directives::Directive;
use crate::syntax::lexer::Lexer;

/// The file's own includes, and every header that this parse looked up.
pub fn includes(file: &ParsedFile) -> (Vec<Include>, Vec<PathBuf>) {
    let (mut includes, mut headers) = (Vec::new(), Vec::new());
    file.unit.cursor().walk(|cursor, _| {
        match cursor.kind() {
            Kind::InclusionDirective => {
                let target = cursor.included_file().map(|header| file.unit.path(header));
                match &target {
                    Some(header) => headers.push(header.clone()),
                    None => headers.extend(search_folders(file).map(|folder| folder.join(cursor.spelling()))),
                }
                if let Some(directive) = file.span(cursor.extent()).filter(|&span| file.region.covers(span)) {
                    let read = Directive::at(file.text().as_bytes(), directive);
                    let span = read.header().or_else(|| read.words().next()).unwrap_or(directive);
                    includes.push(Include { span, directive, target });
                }
            }
            // All of the preprocessor's cursors come before the first declaration.
            _ if cursor.is_declaration() => return Visit::Stop,
            _ => {}
        }
        Visit::Skip
    });
    headers.sort();
    headers.dedup();
    (includes, headers)
}

fn search_folders(file: &ParsedFile) -> impl Iterator<Item = PathBuf> {
    let command = &file.input.command;
    let named = ["-iquote", "-I", "-isystem"].into_iter().flat_map(|flag| command.folders_of(flag));
    file.path().parent().map(PathBuf::from).into_iter().chain(named)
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
