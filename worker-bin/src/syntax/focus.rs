//! Cuts a file down to what a focused parse needs, keeping every offset.

use super::lexer::{Lexer, TokenKind};
use crate::protocol::input::{Focus, Reach};
use crate::protocol::text::Span;

/// Overwrites `span` with spaces, keeping its line ends so that line numbers hold.
pub fn blank(text: &mut [u8], span: Span) {
    for byte in text.get_mut(span.range()).unwrap_or_default() {
        *byte = if matches!(*byte, b'\n' | b'\r') { *byte } else { b' ' };
    }
}

pub fn narrow(text: &mut Vec<u8>, focus: &Focus) {
    focus.omitted.iter().for_each(|&span| blank(text, span));
    if let Reach::Body { end, open_scopes } = focus.reach {
        text.truncate(end as usize);
        // A class's extent stops short of its semicolon, and a spare one does no harm.
        text.extend(b";\n");
        text.extend(std::iter::repeat_n(b'}', open_scopes as usize));
    }
}

/// Whether `body` is one block with balanced braces and no directive, so that what is in it stays in it.
pub fn is_self_contained(text: &[u8], body: Span) -> bool {
    let mut depth = 0u32;
    for token in Lexer::within(text, body) {
        match (token.kind, token.span.of_bytes(text)) {
            (TokenKind::Directive, _) | (TokenKind::Word, b"_Pragma" | b"__COUNTER__") => return false,
            (_, b"{") => depth += 1,
            _ if depth == 0 => return false,
            (_, b"}") if depth == 1 => return token.span.end == body.end,
            (_, b"}") => depth -= 1,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(body: &str) -> bool {
        is_self_contained(body.as_bytes(), Span::from(0..body.len()))
    }

    #[test]
    fn balanced_bodies_are_self_contained() {
        assert!(holds("{ if (a[0]) { f(\"}\"); } // }\n}"));
    }

    #[test]
    fn bodies_that_leak_are_not() {
        for body in ["{ { }", "{ } }", "{ } { }", "{ /* }", "{ // }", "{\n#define A\n}", "{ \"a }"] {
            assert!(!holds(body), "{body}");
        }
    }
}
