//! Reads from the text alone which call a caret is in.

use crate::syntax::keywords::takes_condition;
use crate::syntax::lexer::{Lexer, is_word_byte};
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// Where the argument that the caret is in may start.
    pub argument: u32,
    /// How many arguments come before that one.
    pub index: u32,
    /// The name of the function or the constructed class.
    pub name: Span,
    /// What comes before it, such as `a.b->` or `std::`.
    pub access: Span,
}

/// False if the statement that `tree` ends in has no open bracket of any kind.
pub fn may_be_open(tree: &Tree) -> bool {
    tree.unfinished_statement().any(|it| it.is_any(&["(", "{", "<"]))
}

/// `None` unless the innermost bracket at the end of `tree` is clearly that of a call by name.
pub fn innermost(tree: &Tree) -> Option<Call> {
    let opener = tree.open_brackets().next().filter(|it| it.is("("))?;
    let (mut argument, mut index, mut next) = (opener.span().end, 0, opener.next());
    while let Some(node) = next {
        next = match node.text() {
            ";" | ">" => return None,
            "<" => node.angle_partner()?.next(),
            "," => {
                (argument, index) = (node.span().end, index + 1);
                node.next()
            }
            _ => node.next_sibling(),
        };
    }
    let last = opener.previous()?.name_ending_here()?;
    // In `T a(`, the name that matters is the type's.
    let name = match last.previous().filter(|before| before.is(">") || before.is_name()) {
        Some(ty) => ty.name_ending_here()?,
        None => last,
    };
    let access = Span::new(access_start(name)?.span().start, name.span().start);
    Some(Call { argument, index, name: name.span(), access })
}

/// The first token of the object or the qualifier before a name, or that name if it has none.
fn access_start(name: Node) -> Option<Node> {
    let mut start = name;
    while let Some(operator) = start.previous().filter(|it| it.is_any(&[".", "->", "::"])) {
        start =
            operator.backwards().skip(1).take_while(|it| it.is_any(&["(", "["])).last().unwrap_or(operator);
        match start.previous() {
            Some(before) if takes_condition(before.bytes()) => return None,
            Some(before) if before.is(">") || before.is_name() => start = before.name_ending_here()?,
            _ => break,
        }
    }
    Some(start)
}

/// The name in a parameter's label, if it has one.
pub fn parameter_name(label: &str) -> Option<&str> {
    const QUALIFIERS: [&str; 8] =
        ["const", "volatile", "restrict", "struct", "union", "enum", "class", "typename"];
    const NUMBERS: [&str; 7] = ["int", "char", "short", "long", "double", "signed", "unsigned"];
    let declarator = label.split(" = ").next()?;
    // The name of a pointer to a function or an array is in the first parentheses outside of template arguments.
    let outermost =
        |at: &usize| declarator[..*at].matches('<').count() <= declarator[..*at].matches('>').count();
    let end = declarator.match_indices([')', '[']).map(|(at, _)| at).find(outermost);
    let end = end.filter(|_| declarator.ends_with([')', ']'])).unwrap_or(declarator.len());
    let words = Lexer::new(&declarator.as_bytes()[..end]).map(|token| token.span.of(declarator));
    let words: Vec<_> = words.filter(|word| !QUALIFIERS.contains(word) && *word != "...").collect();
    let [.., before, name] = words[..] else { return None };
    (before != "::" && name.bytes().all(is_word_byte) && !NUMBERS.contains(&name)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(&str, &str)> {
        let call = innermost(&Tree::new(text.as_bytes(), Span::from(0..text.len())))?;
        Some((call.access.of(text), &text[call.argument as usize..]))
    }

    #[test]
    fn the_object_or_qualifier_is_found_whole() {
        assert_eq!(read("x = a[1].b(c)->f(g(1, 2), P<a, b>{} + 3"), Some(("a[1].b(c)->", " P<a, b>{} + 3")));
        assert_eq!(read("return (*p).f<int>("), Some(("(*p).", "")));
        assert_eq!(read("g(std::get<0>(t).f(a"), Some(("std::get<0>(t).", "a")));
        assert_eq!(read("const ::n::List<int> list(1,"), Some(("::n::", "")));
    }

    #[test]
    fn what_is_unclear_is_left_to_clang() {
        for text in ["a.f(T<1,", "a.f(P{1,", "a.f(b > c", "a.f((", "if (a) (*p).f(", "a.f(); "] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn a_parameter_s_name_is_told_from_its_type() {
        for label in [
            "int n = f(a)",
            "const T<int> &n",
            "void (*n)(int a)",
            "char n[4]",
            "A &&n...",
            "F<void (int a)> n",
            "decltype(a) n",
        ] {
            assert_eq!(parameter_name(label), Some("n"), "{label}");
        }
        for label in
            ["T", "const T", "a::T", "unsigned int", "T *const", "void (*)(int a)", "F<void (int a)>", "..."]
        {
            assert_eq!(parameter_name(label), None, "{label}");
        }
    }
}
