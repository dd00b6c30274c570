//! Moves a function's body out of its class or its header.

use super::head::{self, Head};
use super::selection::Selection;
use super::source_file::SourceFile;
use super::{Changes, HAS_DIRECTIVE, Proposal, Verdict, ast, code, definition, insert, replace, require};
use crate::clang::Cursor;
use crate::text::Span;

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let function = head::selected(selection)?.cursor;
    let is_in_class = function.lexical_parent()?.kind().is_record();
    let is_free_in_header = selection.is_header() && !function.semantic_parent()?.kind().is_record();
    if !function.is_definition() || !is_in_class && !is_free_in_header {
        return None;
    }
    let write =
        move |(head, source): (Head<'u>, Option<SourceFile>)| move_body(selection, &head, source.as_ref());
    Some(Proposal::new("Move function body to out-of-line", check(selection, function), write))
}

/// The head, and the source file if the body can go there.
fn check<'u>(selection: &Selection<'u>, function: Cursor<'u>) -> Verdict<(Head<'u>, Option<SourceFile>)> {
    let head = Head::of(selection.file, function)?;
    definition::require_definable_outside(&head)?;
    let is_friend =
        function.lexical_parent().is_some_and(|it| it.kind().is_record()) && head.class().is_none();
    require(!is_friend, "Outside its class, a friend would be found by more calls.")?;
    require(code::can_move(head.text, head.span), HAS_DIRECTIVE)?;
    selection.require_no_error(head.span)?;

    let is_inline_by_macro =
        || head.leading().iter().any(|it| it.is_macro && it.has_any(&["inline", "__inline__", "__inline"]));
    let must_stay = !selection.is_header() || definition::must_stay_in_file(&head) || is_inline_by_macro();
    let source = (!must_stay).then(|| SourceFile::of(selection)).flatten();
    if head.class().is_none() {
        require(!must_stay, "The callers of this function need its body in the header.")?;
        require(source.is_some(), "The header has no source file.")?;
        let first = function.canonical();
        require(
            first == function || !code::has_word(&first.printed(), "inline"),
            "An earlier declaration says that it is inline.",
        )?;
        require(head.qualifier.is_empty(), "The function is defined outside its namespace.")?;
    }
    Ok((head, source))
}

fn move_body(selection: &Selection, head: &Head, source: Option<&SourceFile>) -> Verdict<Changes> {
    let (text, body) = (head.text, head.body.ok_or(super::FROM_MACRO)?);
    // A comment before the body stays with the declaration.
    let start = code::before(text, body.start).trim_end().len() as u32;
    let end = body.end + u32::from(text[body.end as usize..].starts_with(';'));
    let is_in_comment = Span::new(head.end, start).of(text).contains("//");
    let mut own =
        vec![insert(if is_in_comment { head.end } else { start }, ";"), replace(Span::new(start, end), "")];
    if !ast::is_templated(head.function) {
        own.extend(
            code::pieces(text, head.lead)
                .filter(|it| it.text == "inline")
                .map(|it| code::remove(text, it.span)),
        );
    }
    let mut changes = Changes::from(own);
    definition::add(selection, head, source, body.of(text), &mut changes)?;
    Ok(changes)
}
