//! Writes out what a macro stands for.

use super::selection::{Node, Selection};
use super::{HAS_DIRECTIVE, Proposal, Verdict, code, require};
use crate::clang::Kind;
use crate::features::hover::expansion::{self, Expansion};
use crate::syntax::lexer::logical_line_start;
use crate::text::{Edit, Span};

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let (file, text, name) = (selection.file, selection.text, selection.word);
    let line = Span::new(logical_line_start(text.as_bytes(), name.start), name.start).of(text);
    if name.is_empty() || line.trim_start().starts_with('#') {
        return None;
    }
    let expansion = expansion::expand(file, name.start).filter(|it| it.span.covers(selection.span))?;
    Some(Proposal::written(format!("Expand macro '{}'", name.of(text)), expand(selection, &expansion)))
}

fn expand(selection: &Selection, Expansion { span, text: expanded }: &Expansion) -> Verdict<Vec<Edit>> {
    let (text, name) = (selection.text, selection.word.of(selection.text));
    require(!code::has_directive(text, *span), HAS_DIRECTIVE)?;
    require(
        selection.path.iter().all(|node| node.span.start >= span.start || is_plain(selection, node)),
        "It is in the argument of another macro, which may quote or paste it.",
    )?;
    let has = |word| code::has_any(expanded, Span::from(0..expanded.len()), &[word]);
    require(name != "__COUNTER__" && !has("__COUNTER__"), "The counter would stop counting.")?;
    require(!has(name), "The macro names itself, so it would be expanded once more.")?;
    Ok(vec![code::replace_apart(text, *span, expanded)])
}

/// Whether a node does not start with a macro that has the selection among its arguments.
fn is_plain(selection: &Selection, node: &Node) -> bool {
    let start = node.cursor.extent().start();
    let outer = start.expansion().filter(|_| start.spelling() != start.expansion());
    let used =
        outer.and_then(|place| selection.file.cursor_at(place.offset)).and_then(|it| selection.node(it));
    used.is_none_or(|used| used.kind != Kind::MacroExpansion || !used.span.covers(selection.word))
}
