//! Makes an enumeration scoped. The master qualifies the uses of its enumerators, which the index knows.

use super::selection::{Node, Selection};
use super::{Changes, FROM_MACRO, Proposal, Verdict, ast, code, insert, require};
use crate::clang::Kind;
use crate::protocol::changes::NewQualifier;
use crate::text::Span;

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let node = *selection.path.last().filter(|it| it.kind == Kind::EnumDecl && selection.standard() >= 11)?;
    let is_plain =
        node.cursor.is_definition() && !node.cursor.is_scoped_enum() && ast::is_written(node.cursor);
    let is_in_head = !code::has_any(selection.text, Span::new(node.span.start, selection.span.start), &["{"]);
    (is_plain && is_in_head).then(|| Proposal::new("Convert to scoped enum", convert(selection, node), Ok))
}

fn convert(selection: &Selection, node: Node) -> Verdict<Changes> {
    let (text, scope) = (selection.text, node.cursor.spelling());
    let head: Vec<_> = code::pieces(text, node.span).take_while(|it| it.text != "{").collect();
    let keyword = head.first().filter(|it| it.text == "enum").ok_or(FROM_MACRO)?;
    let name = head.iter().find(|it| it.text == scope).ok_or("A scoped enumeration needs a name.")?;
    selection.require_no_error(node.span)?;

    let mut enumerators = node.cursor.children();
    enumerators.retain(|it| it.kind() == Kind::EnumConstantDecl);
    require(enumerators.iter().all(|&it| ast::is_spelled(it)), FROM_MACRO)?;
    let names = enumerators.iter().filter_map(|it| selection.file.span(it.name_range())).collect();

    // The type would become `int`, which changes the values that a bit-field holds and may be too small.
    let mut own = vec![insert(keyword.span.end, " class")];
    let integer = node.cursor.enum_integer_type().map(|it| it.spelling()).unwrap_or_default();
    let exceeds_int =
        integer != "int" && enumerators.iter().any(|it| it.enumerator_unsigned_value() > i32::MAX as u64);
    if !head.iter().any(|it| it.text == ":") && (exceeds_int || has_bit_field(text, &scope)) {
        own.push(insert(name.span.end, format!(" : {integer}")));
    }
    Ok(Changes { own, elsewhere: None, qualifier: Some(NewQualifier { scope, body: node.span, names }) })
}

fn has_bit_field(text: &str, enumeration: &str) -> bool {
    code::mentions(text, enumeration).any(|mention| {
        let mut after = code::pieces_from(text, mention.end);
        after.next().is_some_and(|it| it.is_word()) && after.next().is_some_and(|it| it.text == ":")
    })
}
