//! Turns a string literal with escapes into a raw one.

use super::selection::{Selection, is_written};
use super::{Plan, code, replace, require};
use crate::clang::Kind;

pub fn plan(selection: &Selection) -> Option<Plan> {
    let node = selection
        .path
        .last()
        .filter(|node| node.kind == Kind::StringLiteral && selection.standard() >= 11)?;
    let literal =
        code::pieces(selection.text, node.span).find(|piece| piece.span.contains(selection.span.start))?;
    let mut escaped =
        literal.text.strip_prefix('"')?.strip_suffix('"').filter(|it| it.contains('\\'))?.chars();
    require(is_written(node.cursor))?;
    let mut content = String::new();
    while let Some(character) = escaped.next() {
        content.push(match character {
            '\\' => match escaped.next()? {
                'n' => '\n',
                't' => '\t',
                plain @ ('"' | '\'' | '\\' | '?') => plain,
                _ => return None,
            },
            _ => character,
        });
    }
    // Editors strip the blanks that end a line, and a backslash there joins lines for many tools.
    require(![" \n", "\t\n", "\\\n"].iter().any(|fragile| content.contains(fragile)))?;
    let delimiter =
        (0..=16).map(|length| "x".repeat(length)).find(|it| !content.contains(&format!("){it}\"")))?;
    let gap = if code::before(selection.text, literal.span.start)
        .ends_with(|it: char| it.is_alphanumeric() || "_\"".contains(it))
    {
        " "
    } else {
        ""
    };
    let raw = format!("{gap}R\"{delimiter}({content}){delimiter}\"");
    Some(Plan::new("Convert to raw string", vec![replace(literal.span, raw)]))
}
