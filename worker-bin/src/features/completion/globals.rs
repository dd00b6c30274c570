//! Blanks what is costly to parse in the declarations before a function, and tells a completion nothing.

use rustc_hash::FxHashMap;

use super::nesting;
use super::pruning::{DEFINERS, NO_VALUE};
use crate::protocol::text::Span;
use crate::syntax::focus::blank;
use crate::syntax::lexer::{Lexer, TokenKind, is_word_byte};

/// A macro that heads this many blocks registers tests or the like, whose made-up names nobody writes.
const REGISTRATIONS: usize = 20;

pub fn thin(text: &mut [u8], end: u32) {
    drop_registrations(text, end);
    drop_global_values(text, end);
}

/// Leaves out each `TEST(a, b) {…}`, which is a whole class to Clang.
fn drop_registrations(text: &mut [u8], end: u32) {
    let tokens =
        Lexer::new(Span::new(0, end).of_bytes(text)).filter(|token| token.kind != TokenKind::Comment);
    let mut by_macro: FxHashMap<&[u8], Vec<Span>> = FxHashMap::default();
    // The statement so far, in a namespace, without what is in its brackets.
    let (mut head, mut depth, mut has_directive) = (Vec::<Span>::new(), 0u32, false);
    for token in tokens {
        let word = token.span.of_bytes(text);
        let words = || head.iter().map(|it| it.of_bytes(text)).collect::<Vec<_>>();
        match word {
            _ if token.kind == TokenKind::Directive => has_directive = !head.is_empty(),
            b"{" if depth == 0
                && (words().contains(&&b"namespace"[..]) || matches!(words()[..], [b"extern", _])) =>
            {
                head.clear()
            }
            b"(" | b"{" => {
                head.extend((depth == 0).then_some(token.span));
                depth += 1;
            }
            b")" => depth = depth.saturating_sub(1),
            b"}" if depth > 1 => depth -= 1,
            b"}" | b";" if depth == 0 || word == b"}" => {
                if let [name, b"(", b"{"] = words()[..]
                    && !has_directive
                    && !name.iter().any(u8::is_ascii_lowercase)
                {
                    by_macro.entry(name).or_default().push(head[0].join(token.span));
                }
                (depth, has_directive) = (0, false);
                head.clear();
            }
            _ => head.extend((depth == 0).then_some(token.span)),
        }
    }
    let spans: Vec<_> =
        by_macro.into_values().filter(|spans| spans.len() >= REGISTRATIONS).flatten().collect();
    spans.into_iter().for_each(|span| blank(text, span));
}

/// Leaves out the initializers of strings and containers before `end`, which Clang would try to evaluate.
fn drop_global_values(text: &mut [u8], end: u32) {
    let tokens = nesting::unclosed(text, Lexer::new(Span::new(0, end).of_bytes(text)));
    let statements = tokens.split_inclusive(|token| token.of_bytes(text) == b";");
    let values: Vec<_> = statements.filter_map(|statement| global_value(text, statement)).collect();
    for value in values {
        blank(text, value);
        text[value.start as usize..][..NO_VALUE.len()].copy_from_slice(NO_VALUE.as_bytes());
    }
}

/// `tokens` lack their closed brackets, so they may begin with the heads of function definitions.
fn global_value(text: &[u8], tokens: &[Span]) -> Option<Span> {
    let word = |token: &Span| str::from_utf8(token.of_bytes(text)).unwrap_or_default();
    let (semicolon, tokens) = tokens.split_last().filter(|(last, _)| word(last) == ";")?;
    let mut parts = tokens.chunk_by(|left, right| {
        word(left) != "{" && !Span::new(left.end, right.start).of_bytes(text).contains(&b'}')
    });
    let (name, head) = parts.next_back()?.split(|token| word(token) == "=").next()?.split_last()?;
    let value = Span::new(name.end, semicolon.start);
    let first = Lexer::within(text, value).code().take(2).map(|token| word(&token.span));
    let is_costly = match first.collect::<Vec<_>>()[..] {
        ["(" | "{" | "=", literal] if literal.starts_with('"') => true,
        ["{" | "=", _] => head.iter().any(|token| word(token) == "<"),
        _ => false,
    };
    let is_other = |token: &Span| {
        DEFINERS.contains(&word(token))
            || ["template", "constexpr", "auto", "operator", "("].contains(&word(token))
    };
    let is_variable = !head.is_empty()
        && !head.iter().chain([name]).any(is_other)
        && word(name).bytes().all(is_word_byte)
        && !tokens.iter().any(|token| token.start > name.start && matches!(word(token), "," | "("));
    (is_costly && is_variable && !value.of_bytes(text).contains(&b'#')).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_macro_that_heads_many_blocks_outside_classes_goes() {
        let (tests, getters) =
            ("TEST(a, b) { f([] {}); }".repeat(REGISTRATIONS), "GET(a) {}".repeat(REGISTRATIONS));
        let kept =
            format!("struct A {{ {getters} }}; FUNCTION(f) {{}} TEST(a, c) {{\n#define B\n}} TEST(a, d) ");
        let mut text = format!("namespace n {{ {tests} {kept}{{ }}").into_bytes();
        let end = text.len() as u32 - 3;
        thin(&mut text, end);
        assert_eq!(
            String::from_utf8(text).unwrap(),
            format!("namespace n {{ {} {kept}{{ }}", " ".repeat(tests.len()))
        );
    }

    #[test]
    fn only_costly_global_values_go() {
        let dropped = |code: &str| {
            let mut text = code.as_bytes().to_vec();
            drop_global_values(&mut text, code.len() as u32);
            String::from_utf8(text).unwrap().replace(' ', "")
        };
        assert_eq!(
            dropped("namespace n { void f() {} S a(\"x\"); M<A, B> b = {{1, 2}};"),
            "namespacen{voidf(){}Sa=$;M<A,B>b=$;"
        );
        for code in [
            "const int n = 3;",
            "V<int> f(int a);",
            "char a[] = \"x\";",
            "struct D : B<int>, C { int x; };",
            "using A = B<int>;",
            "constexpr V<int> v{1};",
            "S a = \"x\", b;",
            "V<int> &operator=(V<int>) = delete;",
            "static_assert(\"x\");",
            "F<void()> f = [] { g();",
            "extern \"C\" { int a; };",
        ] {
            assert_eq!(dropped(code), code.replace(' ', ""));
        }
    }
}
