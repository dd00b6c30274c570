//! Cuts a file down to what one function body needs, keeping every offset.

use super::lexer::{Lexer, TokenKind};
use crate::protocol::input::Focus;
use crate::protocol::text::Span;

/// Overwrites `span` with spaces, keeping its line ends so that line numbers hold.
pub fn blank(text: &mut [u8], span: Span) {
    for byte in text.get_mut(span.range()).unwrap_or_default() {
        *byte = if matches!(*byte, b'\n' | b'\r') { *byte } else { b' ' };
    }
}

pub fn narrow(text: &mut Vec<u8>, focus: &Focus) {
    text.truncate(focus.end as usize);
    focus.omitted.iter().for_each(|&span| blank(text, span));
    // A class's extent stops short of its semicolon, and a spare one does no harm.
    text.extend(b";\n");
    text.extend(std::iter::repeat_n(b'}', focus.open_scopes as usize));
}

/// Whether `body` is one block with balanced brackets and no directive, so that what is in it stays in it.
pub fn is_self_contained(text: &[u8], body: Span) -> bool {
    let mut closers = Vec::new();
    for token in Lexer::within(text, body) {
        if closers.is_empty() && token.span.start != body.start {
            return false;
        }
        match (token.kind, token.span.of_bytes(text)) {
            (TokenKind::Directive, _) | (TokenKind::Word, b"_Pragma" | b"__COUNTER__") => return false,
            (_, b"{") => closers.push(b'}'),
            (_, b"(") => closers.push(b')'),
            (_, b"[") => closers.push(b']'),
            (_, &[closer @ (b'}' | b')' | b']')]) => {
                if closers.pop() != Some(closer) {
                    return false;
                }
                if token.span.end == body.end {
                    return closers.is_empty() && closer == b'}';
                }
            }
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
        for body in ["{ { }", "{ } }", "{ } { }", "{ f( }", "{ /* }", "{ // }", "{\n#define A\n}", "{ \"a }"]
        {
            assert!(!holds(body), "{body}");
        }
    }
}
