//! Finds, from the text alone, where a new name would be confused with one that is there already.

use crate::syntax::blocks::Blocks;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

fn is_unqualified(previous: &[u8]) -> bool {
    !matches!(previous, b"." | b"->" | b"::")
}

/// An unqualified `name` in the block of a local `declaration`, which lies within `reach`.
pub fn in_scope_of(text: &[u8], reach: Span, declaration: Span, name: &str) -> Option<Span> {
    let mut blocks = Blocks::default();
    let mut previous: &[u8] = b"";
    for span in Lexer::within(text, reach).code().map(|token| token.span) {
        let token = span.of_bytes(text);
        blocks.step(token);
        if span == declaration || token == name.as_bytes() && is_unqualified(previous) {
            blocks.declare(span);
            if blocks.visible().any(|&it| it == declaration) {
                if let Some(&clash) = blocks.visible().find(|&&it| it != declaration) {
                    return Some(clash);
                }
            } else if span.start > declaration.start {
                return None;
            }
        }
        previous = token;
    }
    None
}

/// The first of the sorted `uses` that a parameter or local variable called `name` would hide.
pub fn hidden_use(text: &[u8], uses: &[u32], name: &str) -> Option<u32> {
    let mut blocks = Blocks::default();
    // The depth of the outermost function body that is open.
    let (mut body, mut follows_parameters) = (None, false);
    let mut previous: &[u8] = b"";
    for span in Lexer::new(text).code().map(|token| token.span) {
        let token = span.of_bytes(text);
        blocks.step(token);
        let is_in_function = body.is_some();
        match token {
            b")" => follows_parameters = true,
            b"{" if std::mem::take(&mut follows_parameters) => body = body.or(Some(blocks.depth())),
            b"}" => body = body.filter(|&depth| depth <= blocks.depth()),
            b";" | b"class" | b"struct" | b"namespace" => follows_parameters = false,
            _ if !is_unqualified(previous) => {}
            _ if token == name.as_bytes() && (is_in_function || blocks.is_in_parentheses()) => {
                blocks.declare(())
            }
            _ if is_in_function
                && blocks.visible().next().is_some()
                && uses.binary_search(&span.start).is_ok() =>
            {
                return Some(span.start);
            }
            _ => {}
        }
        previous = token;
    }
    None
}
