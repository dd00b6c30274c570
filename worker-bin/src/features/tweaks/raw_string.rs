//! Turns a string literal with escapes into a raw one.

use super::selection::Selection;
use super::{Proposal, Verdict, ast, code, require};
use crate::clang::Kind;

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let node =
        selection.path.last().filter(|it| it.kind == Kind::StringLiteral && selection.standard() >= 11)?;
    let literal =
        code::pieces(selection.text, node.span).find(|it| it.span.contains(selection.span.start))?;
    let escaped = literal.text.strip_prefix('"')?.strip_suffix('"').filter(|it| it.contains('\\'))?;
    let edits =
        require(ast::is_written(node.cursor), "It is in the argument of a macro, which may quote it.")
            .and_then(|()| raw(escaped))
            .map(|raw| vec![code::replace_apart(selection.text, literal.span, &raw)]);
    Some(Proposal::written("Convert to raw string", edits))
}

fn raw(escaped: &str) -> Verdict<String> {
    const CANNOT_HOLD: &str = "A raw string cannot hold one of these characters.";
    let (mut content, mut rest) = (String::new(), escaped.chars());
    while let Some(character) = rest.next() {
        content.push(match character {
            '\\' => match rest.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some(plain @ ('"' | '\'' | '\\' | '?')) => plain,
                _ => return Err(CANNOT_HOLD.into()),
            },
            _ => character,
        });
    }
    // Editors strip the blanks that end a line, and a backslash there joins lines for many tools.
    let is_fragile = [" \n", "\t\n", "\\\n"].iter().any(|it| content.contains(it));
    require(!is_fragile, "A line would end in a blank or a backslash.")?;
    let mut delimiters = (0..=16).map(|length| "x".repeat(length));
    let delimiter = delimiters.find(|it| !content.contains(&format!("){it}\""))).ok_or(CANNOT_HOLD)?;
    Ok(format!("R\"{delimiter}({content}){delimiter}\""))
}
