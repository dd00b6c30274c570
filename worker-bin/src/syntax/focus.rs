//! Cuts a file down to what a focused parse needs, keeping every offset.

use super::directives::{Directive, DirectiveKind};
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
    for &span in &focus.omitted {
        let is_block = matches!(span.of_bytes(text), [b'{', .., b'}']);
        blank(text, span);
        if is_block {
            text[span.start as usize] = b';';
        }
    }
    if let Reach::Body { end, open_scopes, .. } = focus.reach {
        text.truncate(end as usize);
        // A class's extent stops short of its semicolon, and a spare one does no harm.
        text.extend(b";\n");
        text.extend(std::iter::repeat_n(b'}', open_scopes as usize));
    }
}

/// Whether blanking `span` leaves the directives around it as they were.
pub fn has_whole_conditionals(text: &[u8], span: Span) -> bool {
    let mut directives = Lexer::within(text, span).filter(|token| token.kind == TokenKind::Directive);
    let depth = directives.try_fold(0u32, |depth, token| match Directive::at(text, token.span).kind {
        DirectiveKind::If => Some(depth + 1),
        DirectiveKind::Else => (depth > 0).then_some(depth),
        DirectiveKind::Endif => depth.checked_sub(1),
        _ => None,
    });
    depth == Some(0)
}

/// Whether what is in `body` stays in it: it is one block, whichever branches of its conditionals are taken,
/// and it has no directive whose effect lasts.
pub fn is_self_contained(text: &[u8], body: Span) -> bool {
    // For each open conditional, the depth of braces at its start and at the end of its first branch.
    let (mut depth, mut conditionals) = (0u32, Vec::<(u32, Option<u32>)>::new());
    for token in Lexer::within(text, body) {
        match (token.kind, token.span.of_bytes(text)) {
            (_, b"{") => depth += 1,
            _ if depth == 0 => return false,
            (_, b"}") if depth == 1 => return token.span.end == body.end && conditionals.is_empty(),
            (_, b"}") => depth -= 1,
            (TokenKind::Word, b"_Pragma" | b"__COUNTER__") => return false,
            (TokenKind::Directive, _) => match (Directive::at(text, token.span).kind, conditionals.pop()) {
                (DirectiveKind::If, outer) => conditionals.extend(outer.into_iter().chain([(depth, None)])),
                (DirectiveKind::Else, Some((start, first))) if first.is_none_or(|first| first == depth) => {
                    conditionals.push((start, Some(depth)));
                    depth = start;
                }
                (DirectiveKind::Endif, Some((start, first))) if first.unwrap_or(start) == depth => {}
                _ => return false,
            },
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
    fn conditionals_must_open_and_close_the_same_braces_in_each_branch() {
        assert!(holds("{\n#if A\nif (a) {\n#else\nif (b) {\n#if B\n#endif\n#endif\n} }"));
        for body in [
            "{\n#if A\n{\n#endif\n} }",
            "{\n#if A\n}",
            "{\n#endif\n}",
            "{\n#else\n}",
            "{\n#if A\n{\n#else\n#endif\n} }",
        ] {
            assert!(!holds(body), "{body}");
        }
    }

    #[test]
    fn bodies_that_leak_are_not() {
        for body in ["{ { }", "{ } }", "{ } { }", "{ /* }", "{ // }", "{\n#define A\n}", "{ \"a }"] {
            assert!(!holds(body), "{body}");
        }
    }
}
