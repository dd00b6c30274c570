//! Hides `export` from libclang, whose cursors show nothing of what is exported.

use super::lexer::blank;
use super::tree::{Node, Tree};
use crate::text::Span;

/// The `export` keywords before declarations, and the braces of `export { … }`. None unless this is a module's interface.
pub fn spans(text: &[u8]) -> Vec<Span> {
    let is_keyword = |at: usize| text[at + "export".len()..].trim_ascii_start().starts_with(b"module");
    if !memchr::memmem::find_iter(text, b"export").any(is_keyword) {
        return Vec::new();
    }
    let tree = Tree::new(text, Span::from(0..text.len()));
    let mut found = Vec::new();
    for keyword in tree.nodes().filter(|node| node.is("export")) {
        let Some(next) = keyword.next().filter(|next| !next.is_any(&["module", "import"])) else { continue };
        found.push(keyword.span());
        if next.is("{") {
            found.extend([next].into_iter().chain(next.partner()).map(Node::span));
        }
    }
    found.sort_unstable();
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
