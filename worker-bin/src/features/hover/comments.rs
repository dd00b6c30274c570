//! Finds the comment that documents a declaration or a macro.
//!
//! It is read from the text. libclang attaches none to macros, and loads every comment of a preamble to find one.

use crate::clang::{Cursor, Kind, Unit};
pub use crate::syntax::comments::clean;
use crate::syntax::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind};
use crate::text::Span;

/// How many lines of attributes or `template <…>` may lie between a comment and its declaration.
const LINES_BETWEEN: usize = 4;
/// How far from a declaration its comment is looked for, in bytes.
const REACH: usize = 32 * 1024;

/// The comment of a declaration, of another declaration of the same thing, or of a method that it overrides.
/// Empty if there is none.
pub fn documentation<'u>(unit: &'u Unit, declaration: Cursor<'u>) -> String {
    let kind = declaration.kind();
    // What precedes one block of a namespace is seldom about the namespace.
    if matches!(kind, Kind::Namespace | Kind::ParmDecl) || kind.is_template_parameter() {
        return String::new();
    }
    let patterns = std::iter::successors(Some(declaration), |it| it.template()).take(3);
    let inherited = std::iter::successors(Some(declaration), |it| it.overridden().into_iter().next()).skip(1);
    let comment_of = |cursor: Cursor<'u>| {
        let (file, span) = cursor.extent().place()?;
        around(unit.contents(file), span, cursor.kind())
    };
    (patterns.chain(inherited))
        .flat_map(|it| [Some(it), Some(it.canonical()), it.definition()])
        .flatten()
        .find_map(comment_of)
        .unwrap_or_default()
}

/// The cleaned comment of the declaration of this kind at `span`.
pub fn around(text: &[u8], span: Span, kind: Kind) -> Option<String> {
    let cleaned = |raw: &[u8]| Some(clean(&String::from_utf8_lossy(raw))).filter(|it| !it.is_empty());
    let leading = || cleaned(leading(text.get(..span.start as usize)?, kind)?);
    let trailing = || cleaned(trailing(text, span.end)?);
    match kind {
        Kind::FieldDecl | Kind::EnumConstantDecl | Kind::VarDecl | Kind::MacroDefinition => {
            trailing().or_else(leading)
        }
        // After a closing brace, a comment only says what ends there.
        _ => leading().or_else(|| trailing().filter(|_| !span.of_bytes(text).contains(&b'\n'))),
    }
}

/// Where the comment above the declaration of this kind that starts at `start` is.
pub fn leading_span(text: &[u8], start: u32, kind: Kind) -> Option<Span> {
    let comment = leading(text.get(..start as usize)?, kind)?;
    let start = text.element_offset(comment.first()?)?;
    Some(Span::from(start..start + comment.len()))
}

fn split_last_line(text: &[u8]) -> (Option<&[u8]>, &[u8]) {
    memchr::memrchr(b'\n', text).map_or((None, text), |at| (Some(&text[..at]), &text[at + 1..]))
}

/// The comment at the end of `before`, past any attributes.
fn leading(before: &[u8], kind: Kind) -> Option<&[u8]> {
    let before = before.strip_prefix(BYTE_ORDER_MARK).unwrap_or(before);
    let mut rest = &before[before.len().saturating_sub(REACH)..];
    if kind == Kind::MacroDefinition {
        rest = &rest[..memchr::memrchr(b'#', rest)?];
    }
    let mut is_apart = false;
    for distance in 0..=LINES_BETWEEN {
        let (above, line) = split_last_line(rest);
        let line = line.trim_ascii();
        if line.starts_with(b"//") {
            return line_comments(rest).filter(|it| !is_apart || it.trim_ascii_start().starts_with(b"///"));
        }
        if line.ends_with(b"*/") {
            let (earlier, comment) = rest.split_at(memchr::memmem::rfind(rest, b"/*")?);
            let follows_code = !split_last_line(earlier).1.trim_ascii().is_empty();
            let is_licence = is_apart && earlier.is_empty();
            return (!follows_code && !is_licence && !points_back(comment)).then_some(comment);
        }
        let ends_other_code = line.iter().any(|byte| b";{}#".contains(byte))
            || (kind == Kind::EnumConstantDecl && !line.is_empty())
            || (distance > 0 && line.ends_with(b":"));
        if ends_other_code || (is_apart && line.is_empty()) {
            return None;
        }
        is_apart |= distance > 0 && line.is_empty();
        rest = above?;
    }
    None
}

/// The run of `//` lines that ends `text`, unless it goes on from a comment beside the code above.
fn line_comments(text: &[u8]) -> Option<&[u8]> {
    let column_of = |line: &[u8]| memchr::memmem::find(line, b"//");
    let (mut start, mut column, mut rest) = (text.len(), None, Some(text));
    while let Some((above, line)) = rest.map(split_last_line) {
        if !line.trim_ascii_start().starts_with(b"//") {
            if column_of(line) == column {
                return None;
            }
            break;
        }
        (start, column, rest) = (above.map_or(0, |above| above.len() + 1), column_of(line), above);
    }
    Some(&text[start..]).filter(|comment| !points_back(comment.trim_ascii_start()))
}

/// Whether it is of Doxygen's kind for the declaration before it.
fn points_back(comment: &[u8]) -> bool {
    matches!(comment, [_, _, b'/' | b'*' | b'!', b'<', ..])
}

/// The comment on the line where a declaration ends, with the lines that go on below it.
fn trailing(text: &[u8], end: u32) -> Option<&[u8]> {
    let breaks = |from: u32, to: u32| memchr::memchr_iter(b'\n', Span::new(from, to).of_bytes(text)).count();
    let column = |offset: u32| split_last_line(Span::new(0, offset).of_bytes(text)).1.len();
    let mut tokens = Lexer::within(text, Span::new(end, end.saturating_add(REACH as u32)))
        .skip_while(|token| matches!(token.span.of_bytes(text), b";" | b","))
        .take_while(|token| token.kind == TokenKind::Comment)
        .map(|token| token.span);
    let first = tokens.next().filter(|first| breaks(end, first.start) == 0)?;
    let mut whole = first;
    for next in tokens {
        if breaks(whole.end, next.start) != 1 || column(next.start) != column(first.start) {
            break;
        }
        whole.end = next.end;
    }
    Some(whole.of_bytes(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    fn comment(source: &str, kind: Kind) -> Option<String> {
        let marked = Marked::new(source);
        around(marked.text.as_bytes(), marked.spans[0], kind)
    }

    #[test]
    fn a_comment_reaches_over_attributes_but_not_over_code() {
        let found = |source| comment(source, Kind::FunctionDecl);
        assert_eq!(found("\u{feff}// A.\r\n// B.\r\nNODISCARD\r\nAPI «int f()»;").unwrap(), "A.\nB.");
        assert_eq!(found("int a;\n/* A. */\n\n«int f()»;").unwrap(), "A.");
        assert_eq!(found("// A.\nint a;\n«int f()»;"), None);
        assert_eq!(found("// Section\n\n«int f()»;"), None);
        assert_eq!(found("/* Licence */\n\n«int f()»;"), None);
    }

    #[test]
    fn a_comment_beside_a_field_is_that_fields() {
        let found = |source| comment(source, Kind::FieldDecl);
        assert_eq!(found("«int a»; // A,\n       // and more.\n// B.\nint b;").unwrap(), "A,\nand more.");
        assert_eq!(found("int a; // A,\n       // and more.\n«int b»;"), None);
        assert_eq!(found("int a; /* A. */\n«int b»;"), None);
        assert_eq!(comment("// A.\na,\n«b»,", Kind::EnumConstantDecl), None);
        assert_eq!(comment("// A.\n#  define «A 1»", Kind::MacroDefinition).unwrap(), "A.");
    }
}
