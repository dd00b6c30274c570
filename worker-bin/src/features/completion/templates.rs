//! Rewrites the templates around a place as ordinary code, so that Clang can complete their dependent members.

use crate::syntax::lexer::Lexer;
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

/// The heads of the blocks that are open at the end of `tree`, and of the statement there.
fn heads<'t>(tree: &'t Tree) -> impl Iterator<Item = Vec<Node<'t>>> {
    let last = tree.last().filter(|last| !last.is_any(&["{", ";"]));
    let outermost =
        |last: Node<'t>| std::iter::successors(Some(last), |it| it.parent().filter(|it| !it.is("{"))).last();
    tree.open_braces().into_iter().chain(last.and_then(outermost)).map(Node::head)
}

/// Whether the end of `tree` may be in a template or a generic lambda.
pub fn is_generic(tree: &Tree) -> bool {
    heads(tree).flatten().flat_map(|it| it.children().chain([it])).any(|it| it.is_any(&["template", "auto"]))
}

/// Replacements, in order, that put an empty class in the place of each type parameter.
pub fn replacements(text: &[u8], tree: &Tree) -> Vec<(Span, String)> {
    heads(tree).filter_map(|head| without_template(text, &head)).collect()
}

fn without_template(text: &[u8], head: &[Node]) -> Option<(Span, String)> {
    let first = *head.iter().find(|it| it.is("template"))?;
    let (mut last, mut stand_ins, mut next) = (first, String::new(), Some(first));
    while let Some(opener) = next.filter(|it| it.is("template")).and_then(Node::next).filter(|it| it.is("<"))
    {
        stand_ins.extend(opener.items()?.into_iter().filter_map(|parameter| stand_in(text, parameter)));
        last = opener.angle_partner()?;
        next = last.next();
    }
    // `A<T>::f(` and `struct A<T *>` stay valid as explicit specialisations.
    let rest = head.iter().filter(|it| it.span() > last.span()).map(|it| it.text());
    let declarator: Vec<_> = rest.take_while(|&word| word != "(" && word != ":").collect();
    let is_specialisation = matches!(declarator[..], ["struct" | "class", _, "<", ..] | [.., ">", "::", _]);
    Some((first.span().join(last.span()), stand_ins + if is_specialisation { "template <> " } else { "" }))
}

fn stand_in(text: &[u8], parameter: Span) -> Option<String> {
    let words =
        Lexer::within(text, parameter).code().map(|word| String::from_utf8_lossy(word.span.of_bytes(text)));
    let words: Vec<_> = words.take_while(|word| word != "=").collect();
    let [first, .., name] = &words[..] else { return None };
    let is_number = ["int", "bool", "auto", "unsigned", "long", "char", "short"].contains(&first.as_ref())
        || words[words.len() - 2].ends_with("_t");
    Some(match first.as_ref() {
        "template" => format!("template <class...> struct {name} {{}}; "),
        _ if is_number => format!("static const int {name} = 1; "),
        _ => format!("struct {name} {{}}; "),
    })
}
