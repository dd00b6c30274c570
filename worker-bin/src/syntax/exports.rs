//! Hides `export` from libclang, whose cursors show nothing of what is exported.

use super::focus::blank;
use super::lexer::Lexer;
use crate::protocol::text::Span;

/// The `export` keywords before declarations, and the braces of `export { … }`. None unless this is a module's interface.
pub fn spans(text: &[u8]) -> Vec<Span> {
    let is_keyword = |at: usize| text[at + "export".len()..].trim_ascii_start().starts_with(b"module");
    if !memchr::memmem::find_iter(text, b"export").any(is_keyword) {
        return Vec::new();
    }
    let (mut found, mut open_is_export, mut export) = (Vec::new(), Vec::new(), None);
    for token in Lexer::new(text).code() {
        let (word, before) = (token.span.of_bytes(text), export.take());
        found.extend(before.filter(|_| word != b"module" && word != b"import"));
        match word {
            b"export" => export = Some(token.span),
            b"{" => {
                open_is_export.push(before.is_some());
                found.extend(before.map(|_| token.span));
            }
            b"}" if open_is_export.pop() == Some(true) => found.push(token.span),
            _ => {}
        }
    }
    found
}

/// Blanks them, keeping every offset. A file's own parse does not depend on what it exports.
pub fn hide(text: &mut std::borrow::Cow<[u8]>) {
    spans(text).into_iter().for_each(|span| blank(text.to_mut(), span));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(text: &str) -> String {
        let mut bytes = text.as_bytes().into();
        hide(&mut bytes);
        String::from_utf8(bytes.into_owned()).unwrap()
    }

    #[test]
    fn only_declarations_lose_their_export() {
        assert_eq!(
            hidden(
                "export module m; export import n; export int a; export { struct B {}; } export namespace c {}"
            ),
            "export module m; export import n;        int a;          struct B {};          namespace c {}"
        );
        assert_eq!(hidden("int export;"), "int export;");
    }
}
