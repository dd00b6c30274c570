//! Finds the statements of a function body that an edit is not in, and that need not be parsed to judge it.

use super::focus::has_whole_conditionals;
use super::lexer::{Lexer, TokenKind};
use crate::protocol::text::Span;

/// Without any of these the body is still well formed, but for the names that they declare.
#[derive(Default)]
pub struct Others {
    /// The outermost statements that end before the edit, in order.
    pub earlier: Vec<Span>,
    /// For each block around the edit, innermost first, the statements from the next one to its closing brace.
    pub tails: Vec<Span>,
}

/// An open bracket.
struct Open {
    /// Whether it is a block of statements, inside nothing but such blocks. A lambda's return type, for one,
    /// may depend on all of its statements.
    is_block: bool,
    /// Whether a block may follow it, as it does the condition of an `if`.
    is_condition: bool,
    /// The end of the first whole statement in it that reaches past the edit.
    cut: Option<u32>,
    /// The start of its unfinished statement.
    statement: Option<u32>,
}

/// Empty if a `goto` could reach into them.
pub fn around(text: &[u8], body: Span, edited: Span) -> Others {
    let mut tokens: Vec<_> =
        Lexer::within(text, body).filter(|token| token.kind != TokenKind::Comment).collect();
    // Which `if` it belongs to depends on the branches taken.
    if tokens
        .windows(2)
        .any(|pair| pair[0].kind == TokenKind::Directive && pair[1].span.of_bytes(text) == b"else")
    {
        return Others::default();
    }
    tokens.retain(|token| token.kind != TokenKind::Directive);
    let word = |index: usize| tokens.get(index).map_or(&[][..], |token| token.span.of_bytes(text));
    let (mut open, mut follows_condition) = (Vec::<(u32, Open)>::new(), false);
    let Others { mut earlier, mut tails } = Others::default();
    for (index, token) in tokens.iter().enumerate() {
        let before = word(index.wrapping_sub(1));
        let is_in_block = open.last().is_none_or(|(_, outer)| outer.is_block);
        let mut ends_statement = word(index) == b";";
        let was_after_condition = std::mem::take(&mut follows_condition);
        if let Some((_, block)) = open.last_mut() {
            block.statement.get_or_insert(token.span.start);
        }
        match word(index) {
            b"goto" => return Others::default(),
            bracket @ (b"{" | b"(" | b"[") => {
                let starts_statement = was_after_condition
                    || matches!(before, b"" | b"{" | b"}" | b";" | b"else" | b"do" | b"try");
                let is_condition = matches!(before, b"if" | b"for" | b"while" | b"switch" | b"catch");
                let is_block = bracket == b"{" && starts_statement && is_in_block;
                open.push((token.span.start, Open { is_block, is_condition, cut: None, statement: None }));
            }
            b"}" | b")" | b"]" => {
                let Some((start, closed)) = open.pop() else { return Others::default() };
                tails.extend(
                    closed.cut.filter(|_| start < edited.end).map(|cut| Span::new(cut, token.span.start)),
                );
                (ends_statement, follows_condition) = (closed.is_block, closed.is_condition);
            }
            _ => {}
        }
        let goes_on = matches!(word(index + 1), b"else" | b"while" | b"catch");
        if let Some((_, block)) = open.last_mut().filter(|(_, it)| it.is_block && ends_statement && !goes_on)
        {
            block.cut = block.cut.or((token.span.end >= edited.end).then_some(token.span.end));
            if let Some(start) = block.statement.take().filter(|_| token.span.end < edited.start) {
                earlier.truncate(earlier.partition_point(|inner| inner.start < start));
                earlier.push(Span::new(start, token.span.end));
            }
        }
    }
    if !open.is_empty() {
        return Others::default();
    }
    [&mut earlier, &mut tails]
        .into_iter()
        .for_each(|list| list.retain(|&it| has_whole_conditionals(text, it)));
    Others { earlier, tails }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    fn check(source: &str) {
        let Marked { text, carets, spans, .. } = Marked::new(source);
        let found = around(text.as_bytes(), Span::from(0..text.len()), Span::at(carets[0]));
        assert_eq!([found.earlier, found.tails].concat(), spans, "{source}");
    }

    #[test]
    fn each_block_around_the_edit_loses_its_later_statements() {
        check("{ «a();» b($0);« c(); if (d) { e(); } »}");
        check("{ if (a) { b$0;« c; »} else { d; }« e; »}");
        check("{ do { a$0;« b; »} while (c);« d; »}");
        check("{ for (a$0; b; c) { d; e; }« f; »}");
    }

    #[test]
    fn earlier_statements_are_whole() {
        check("{ «if (a) { b; } else c;» «int d = [] { e; }();» if (f) { «g;» } else { «h;» i$0;« »}« »}");
        check("{ if (a) b; else c$0;« »}");
    }

    #[test]
    fn lambdas_lists_and_classes_stay_whole() {
        check("{ auto f = [&] { if (a) { b$0; c; } return d; };« e; »}");
        check("{ struct S { int a$0; int b; } s;« c; »}");
    }

    #[test]
    fn jumps_and_conditionals_across_the_edit_keep_everything() {
        check("{ goto end; a$0; end: b; }");
        check("{\n#if A\nif (a) b;\n#else\nif (c) d;\n#endif\nelse e$0; f; }");
        check("{\n#if A\na$0; b;\n#endif\nc; }");
    }
}
