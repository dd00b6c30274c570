//! Writes out what a macro stands for.

use super::selection::Selection;
use super::{HAS_DIRECTIVE, Proposal, Verdict, ast, code, require};
use crate::features::hover::expansion::{self, Expansion};
use crate::syntax::lexer::logical_line_start;
use crate::text::{Edit, Span};

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let (file, text, name) = (selection.file, selection.text, selection.word);
    let line = Span::new(logical_line_start(text.as_bytes(), name.start), name.start).of(text);
    if name.is_empty() || line.trim_start().starts_with('#') {
        return None;
    }
    let expansion = expansion::expand(file, name.start)?;
    Some(Proposal::written(format!("Expand macro '{}'", name.of(text)), expand(selection, &expansion)))
}

fn expand(selection: &Selection, Expansion { span, text: expanded }: &Expansion) -> Verdict<Vec<Edit>> {
    let (text, name) = (selection.text, selection.word.of(selection.text));
    require(!code::has_directive(text, *span), HAS_DIRECTIVE)?;
    require(!is_quoted(selection), "It is in the argument of another macro, which quotes or pastes it.")?;
    let has = |word| code::has_any(expanded, Span::from(0..expanded.len()), &[word]);
    require(name != "__COUNTER__" && !has("__COUNTER__"), "The counter would stop counting.")?;
    require(!has(name), "The macro names itself, so it would be expanded once more.")?;
    Ok(vec![code::replace_apart(text, *span, expanded)])
}

/// Whether a macro that has the selection among its arguments quotes or pastes it, which leaves its name standing.
fn is_quoted(selection: &Selection) -> bool {
    let (file, word) = (selection.file, selection.word);
    let starts = selection
        .path
        .iter()
        .filter(|it| !ast::is_written(it.cursor))
        .filter_map(|it| it.cursor.extent().start().expansion());
    let mut outer: Vec<_> = starts.map(|place| place.offset).filter(|&start| start < word.start).collect();
    outer.dedup();
    let keeps_name = |it: Expansion| it.span.covers(word) && it.text.contains(word.of(selection.text));
    outer.into_iter().filter_map(|start| expansion::expand(file, start)).any(keeps_name)
}
