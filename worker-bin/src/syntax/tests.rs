use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::brackets::Brackets;
use super::conditionals::{Conditionals, directives_stay_in};
use super::file_kinds::{FileKind, is_implementation, source_extensions};
use super::scopes::Block;
use super::tree::{Node, Tree};
use crate::text::Span;

fn tree(text: &str) -> Tree<'_> {
    Tree::new(text.as_bytes(), Span::from(0..text.len()))
}

fn texts<'t>(nodes: impl IntoIterator<Item = Node<'t>>) -> String {
    nodes.into_iter().map(Node::text).collect::<Vec<_>>().join(" ")
}

/// The text from the first token to its partner.
fn first_pair(text: &str) -> Option<&str> {
    let tree = tree(text);
    let first = tree.first()?;
    Some(first.span().join(first.partner()?.span()).of(text))
}

#[test]
fn half_typed_parentheses_leave_the_braces_paired() {
    assert_eq!(first_pair("{ f(a, [; } }"), Some("{ f(a, [; }"));
    assert_eq!(first_pair("{ ) \"}\" /* } */ } x"), Some("{ ) \"}\" /* } */ }"));
    assert_eq!(first_pair("( { ) x"), None);
}

#[test]
fn each_branch_starts_with_the_same_brackets() {
    let two_heads = "{\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} }";
    assert_eq!(first_pair(two_heads), Some(two_heads));
    assert!(tree(two_heads).is_certain());
    let dead = "{\n#if 0\n} {{\n#endif\n}";
    assert_eq!(first_pair(dead), Some(dead));
    assert!(tree(dead).is_certain());
}

#[test]
fn branches_that_disagree_cannot_be_told() {
    for text in ["#if A\n{\n#endif\n", "#if A\n{\n#else\n(\n#endif\n", "{\n#if A\n#elif B\n}\n#endif\n"] {
        assert!(!tree(text).is_certain(), "{text}");
    }
}

#[test]
fn only_whole_conditionals_stay_in_a_span() {
    let stays = |text: &str| directives_stay_in(text.as_bytes(), Span::from(0..text.len()));
    assert!(stays("a \"#\"\n#if A\n#if B\n#endif\n#else\n#endif\n"));
    for text in ["a\n#if A\n", "a\n#else\n", "a\n#endif\n#if A\n", "a\n#define A\n", "a\n#pragma once"] {
        assert!(!stays(text), "{text}");
    }
}

#[test]
fn open_branches_know_their_conditionals() {
    let text = b"#if A\n#elif 0\n#ifdef B\n";
    let conditionals = Conditionals::at(text, text.len() as u32);
    let facts: Vec<_> = conditionals.open().iter().map(|it| (it.is_first(), it.is_dead())).collect();
    assert_eq!(facts, [(false, true), (true, false)]);
}

#[test]
fn a_tree_may_end_with_a_statement_or_a_bracket() {
    assert_eq!(texts(Tree::of_statement(b"a f(b; c); d;", 2, 99).nodes()), "f ( b ; c ) ;");
    assert_eq!(texts(Tree::of_statement(b"a, b) c", 0, 99).nodes()), "a , b )");
    assert_eq!(texts(Tree::of_bracket(b"f /**/ (a(b)) c", 1).nodes()), "( a ( b ) )");
}

#[test]
fn lists_split_outside_brackets_and_template_arguments() {
    let text = "(M<a, b> c, f(d, e),, g < h)";
    let items = tree(text).first().unwrap().items().unwrap();
    assert_eq!(items.iter().map(|it| it.of(text)).collect::<Vec<_>>(), ["M<a, b> c", "f(d, e)", "", "g < h"]);
}

#[test]
fn qualified_names_are_read_in_both_directions() {
    let tree = tree("return ::a::b<c<(1 > 2)>>::template d<e>::");
    assert_eq!(texts(tree.last().unwrap().qualifier()), "d b a");
    assert_eq!(texts(tree.first_from(7).unwrap().qualified_name()), "a b d");
}

#[test]
fn open_blocks_are_told_by_their_heads() {
    let tree = tree("void f() {} namespace a::b { extern \"C\" { struct S { S() : x{1}, y(2) { g(h(1), i[");
    let blocks: Vec<_> = tree.open_braces().into_iter().map(Node::block).collect();
    assert_eq!(
        blocks,
        [Block::Namespace(vec!["a", "b"]), Block::Linkage, Block::Other, Block::AfterParenthesis]
    );
    assert_eq!(texts(tree.open_braces()[3].head()), "S ( : x { , y (");
    assert_eq!(tree.closers(), "])}}}};");
    assert_eq!(texts(tree.unclosed().take(6)), "[ i , h ( g");
}

#[test]
fn only_a_conditional_that_starts_the_file_is_its_guard() {
    let is_conditional = |text: &str| Conditionals::at(text.as_bytes(), text.len() as u32).is_conditional();
    assert!(!is_conditional("#pragma once\n#ifndef G\n#define G\n"));
    for text in
        ["#ifndef G\n#define H\n", "#include <a>\n#ifndef G\n#define G\n", "#ifndef G\n#define G\n#else\n"]
    {
        assert!(is_conditional(text), "{text}");
    }
}

#[test]
fn a_head_ends_outside_its_brackets() {
    let end = |text: &str| Some(Tree::of_head(text.as_bytes(), 0).first()?.head_end()?.text().to_owned());
    assert_eq!(end("(int a = {}) LOCKS(a, b) { c; }").as_deref(), Some("{"));
    assert_eq!(end("() const; void g() {").as_deref(), Some(";"));
    assert_eq!(end("(int a; void g() {"), None);
}

#[test]
fn every_source_that_a_header_may_have_is_known_as_one() {
    for (extension, language) in source_extensions() {
        assert_eq!(FileKind::of(format!("a.{extension}").as_ref()), FileKind::Source(language));
    }
    assert_eq!(["a.C", "a.cppm", "a.h"].map(|name| is_implementation(name.as_ref())), [true, false, false]);
}

const PIECES: [&str; 24] = [
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    ";",
    ",",
    "::",
    "a",
    " namespace ",
    " template ",
    "\"",
    "/*",
    "*/",
    "\n",
    "\\\n",
    "\n#if A\n",
    "\n#if 0\n",
    "\n#else\n",
    "\n#endif\n",
    "é",
];

/// Brackets that nest, with the number of their pairs.
fn nested() -> impl Strategy<Value = (String, usize)> {
    let leaf = prop::sample::select(&["a", ";", " ", "\"}\"", "/*)*/", "\n#if A\n(b)\n#endif\n"][..]);
    leaf.prop_map(|it| (it.to_owned(), usize::from(it.contains('#')))).prop_recursive(5, 60, 4, |inner| {
        (prop::sample::select(&["()", "[]", "{}"][..]), prop::collection::vec(inner, 0..4)).prop_map(
            |(pair, parts)| {
                let (texts, counts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                (format!("{}{}{}", &pair[..1], texts.concat(), &pair[1..]), 1 + counts.iter().sum::<usize>())
            },
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn brackets_that_nest_are_all_paired((text, pairs) in nested()) {
        let tree = tree(&text);
        let paired = tree.nodes().filter(|it| it.is_opener() && it.partner().and_then(Node::partner) == Some(*it));
        prop_assert_eq!(paired.count(), pairs);
        prop_assert!(tree.is_certain() && tree.open_brackets().next().is_none());
    }

    #[test]
    fn any_pieces_give_a_sound_tree(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..60)) {
        assert_sound(pieces.concat().as_bytes());
    }
}

/// Asks everything of every token. Each walk must end, and keep to the order of the text.
fn assert_sound(text: &[u8]) {
    let tree = Tree::new(text, Span::from(0..text.len()));
    assert!(tree.nodes().map(Node::span).is_sorted_by(|a, b| a.end <= b.start));
    assert!(tree.unclosed().map(Node::span).is_sorted_by(|a, b| a > b));
    assert_eq!(tree.closers().len(), tree.open_brackets().count() + 1);
    let (mut streamed, has_directives) = (Brackets::default(), text.contains(&b'#'));
    for node in tree.nodes() {
        let span = node.span();
        assert!(!span.is_empty() && span.end as usize <= text.len());
        assert_eq!((tree.first_from(span.start), tree.last_before(span.end)), (Some(node), Some(node)));
        assert!(node.parent().is_none_or(|parent| parent.is_opener() && parent.span() < span));
        if let Some(partner) = node.partner() {
            let mut pair = [node, partner];
            pair.sort_by_key(|it| it.span());
            assert!(matches!(&pair.map(Node::text).concat()[..], "()" | "[]" | "{}"));
        }
        assert!(node.onwards().map(Node::span).is_sorted() && node.children().all(|it| it.span() > span));
        assert!(node.backwards().map(Node::span).is_sorted_by(|a, b| a > b));
        let closed = streamed.step(node.bytes(), span);
        assert!(has_directives || closed == node.partner().map(Node::span).filter(|&it| it < span));
        assert!(node.head_end().is_none_or(|end| end.span() >= span));
        assert!(node.items().unwrap_or_default().is_sorted());
        assert!(
            node.qualifier().all(|it| it.span() < span) && node.qualified_name().all(|it| it.span() >= span)
        );
        assert!(
            node.head_span().end == span.start && (node.block() != Block::Linkage || node.head().len() > 1)
        );
        assert_eq!(Tree::of_bracket(text, span.start).first().map(Node::span), Some(span));
    }
}

/// Fuzzes with bytes of any value. `COFFERD_FUZZ_ROUNDS` makes the run longer.
#[test]
fn mutated_code_gives_a_sound_tree() {
    let rounds = std::env::var("COFFERD_FUZZ_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), Vec::new());
    for round in 0..rounds {
        if round % 50 == 0 {
            text = b"#ifdef A\nnamespace n { template <class T> a::b<T>::c f(int d[2]) { R\"x(})x\"; } }\n#endif\n".to_vec();
        }
        let start = random.usize(..=text.len());
        let replaced = start..text.len().min(start + random.usize(..4));
        let piece = if random.bool() { vec![random.u8(..)] } else { random.choice(PIECES).unwrap().into() };
        text.splice(replaced, piece);
        assert_sound(&text);
    }
}
