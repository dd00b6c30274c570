//! Finds the statements of a function body that come after an edit, and so need not be parsed to judge it.

use super::lexer::{Lexer, TokenKind};
use crate::protocol::text::Span;

/// An open bracket.
struct Open {
    /// Whether it is a block of statements, inside nothing but such blocks. A lambda's return type, for one,
    /// may depend on all of its statements.
    is_block: bool,
    /// Whether a block may follow it, as it does the condition of an `if`.
    is_condition: bool,
    /// The end of the first whole statement in it that reaches past the edit.
    cut: Option<u32>,
}

/// For each block around `edited_end`, innermost first, the statements from the next one to its closing brace.
/// Without them the body is still well formed. None if a `goto` could reach into them.
pub fn after(text: &[u8], body: Span, edited_end: u32) -> Vec<Span> {
    let tokens: Vec<_> = Lexer::within(text, body).filter(|token| token.kind != TokenKind::Comment).collect();
    let word = |index: usize| tokens.get(index).map_or(&[][..], |token| token.span.of_bytes(text));
    let (mut open, mut tails, mut follows_condition) = (Vec::<(u32, Open)>::new(), Vec::new(), false);
    for (index, token) in tokens.iter().enumerate() {
        let before = word(index.wrapping_sub(1));
        let is_in_block = open.last().is_none_or(|(_, outer)| outer.is_block);
        let mut ends_statement = word(index) == b";";
        let was_after_condition = std::mem::take(&mut follows_condition);
        match word(index) {
            b"goto" => return Vec::new(),
            bracket @ (b"{" | b"(" | b"[") => {
                let starts_statement = was_after_condition
                    || matches!(before, b"" | b"{" | b"}" | b";" | b"else" | b"do" | b"try");
                let is_condition = matches!(before, b"if" | b"for" | b"while" | b"switch" | b"catch");
                let is_block = bracket == b"{" && starts_statement && is_in_block;
                open.push((token.span.start, Open { is_block, is_condition, cut: None }));
            }
            b"}" | b")" | b"]" => {
                let Some((start, closed)) = open.pop() else { return Vec::new() };
                tails.extend(
                    closed.cut.filter(|_| start < edited_end).map(|cut| Span::new(cut, token.span.start)),
                );
                (ends_statement, follows_condition) = (closed.is_block, closed.is_condition);
            }
            _ => {}
        }
        let goes_on = matches!(word(index + 1), b"else" | b"while" | b"catch");
        if let Some((_, block)) = open.last_mut().filter(|(_, it)| it.is_block && ends_statement && !goes_on)
        {
            block.cut = block.cut.or((token.span.end >= edited_end).then_some(token.span.end));
        }
    }
    if !open.is_empty() {
        return Vec::new();
    }
    tails.retain(|&tail| super::focus::has_whole_conditionals(text, tail));
    tails
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    fn check(source: &str) {
        let Marked { text, carets, spans, .. } = Marked::new(source);
        assert_eq!(after(text.as_bytes(), Span::from(0..text.len()), carets[0]), spans, "{source}");
    }

    #[test]
    fn each_block_around_the_edit_loses_its_later_statements() {
        check("{ a(); b($0);« c(); if (d) { e(); } »}");
        check("{ if (a) { b$0;« c; »} else { d; }« e; »}");
        check("{ do { a$0;« b; »} while (c);« d; »}");
        check("{ for (a$0; b; c) { d; e; }« f; »}");
    }

    #[test]
    fn lambdas_lists_and_classes_stay_whole() {
        check("{ auto f = [&] { if (a) { b$0; c; } return d; };« e; »}");
        check("{ struct S { int a$0; int b; } s;« c; »}");
    }

    #[test]
    fn jumps_and_conditionals_across_the_edit_keep_everything() {
        check("{ goto end; a$0; end: b; }");
        check("{\n#if A\na$0; b;\n#endif\nc; }");
    }
}
