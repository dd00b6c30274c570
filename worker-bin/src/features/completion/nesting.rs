//! Finds from the text alone the namespaces, templates and brackets that are open at a place.

use crate::protocol::text::Span;
use crate::syntax::lexer::{Lexer, TokenKind};

/// A brace that is open.
#[derive(Default)]
struct Block {
    /// The part of its declaration or statement that comes before it.
    head: Span,
    is_namespace: bool,
    /// The using-directives and namespace aliases in it so far, and the macros that open or close namespaces.
    lookups: String,
    /// What the using-directives name.
    used: Vec<String>,
}

pub struct Nesting<'a> {
    text: &'a [u8],
    /// The file first.
    blocks: Vec<Block>,
}

impl<'a> Nesting<'a> {
    pub fn at(text: &'a [u8], offset: u32) -> Self {
        let mut blocks = vec![Block::default()];
        let mut statement: Vec<Span> = Vec::new();
        let mut tokens = Lexer::new(Span::new(0, offset).of_bytes(text)).code().peekable();
        while let Some(token) = tokens.next() {
            let words = |count: usize| statement.iter().take(count).map(|word| word.of_bytes(text));
            let head = statement
                .first()
                .map_or(Span::at(token.span.start), |first| Span::new(first.start, token.span.start));
            let Some(block) = blocks.last_mut() else { break };
            match token.span.of_bytes(text) {
                b"{" => {
                    let is_named = words(3).skip_while(|&word| word != b"namespace").count() > 1;
                    blocks.push(Block { head, is_namespace: is_named, ..Block::default() });
                }
                b"}" => close(text, &mut blocks),
                b";" if words(2).any(|word| word == b"namespace") => {
                    block.lookups += &format!("{}\n;", String::from_utf8_lossy(head.of_bytes(text)));
                    if words(1).eq([b"using"]) {
                        let name = words(usize::MAX).skip(2).collect::<Vec<_>>().concat();
                        block.used.push(String::from_utf8_lossy(&name).trim_start_matches(':').to_owned());
                    }
                }
                b";" => {}
                word if token.kind == TokenKind::Word && statement.is_empty() && moves_namespace(word) => {
                    let mut call = token.span;
                    if tokens.peek().is_some_and(|next| next.span.of_bytes(text) == b"(") {
                        let closer = tokens.find(|next| next.span.of_bytes(text) == b")");
                        call = closer.map_or(call, |closer| call.join(closer.span));
                    }
                    block.lookups += &format!("{}\n", String::from_utf8_lossy(call.of_bytes(text)));
                }
                _ => {
                    statement.push(token.span);
                    continue;
                }
            }
            statement.clear();
        }
        if let Some(first) = statement.first() {
            blocks.push(Block { head: Span::new(first.start, offset), ..Block::default() });
        }
        Self { text, blocks }
    }

    /// Code that opens the same namespaces and makes the same names visible, and declares nothing.
    pub fn skeleton(&self) -> String {
        let opener =
            |block: &Block| if block.is_namespace { opener(self.text, block) } else { String::new() };
        self.blocks.iter().map(|block| opener(block) + &block.lookups).collect()
    }

    /// The namespaces that using-directives have opened, as they are written.
    pub fn used_namespaces(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().flat_map(|block| &block.used).map(String::as_str)
    }

    /// The qualifiers in the name of the function being defined: `a` and `B` in `void a::B::f() {`.
    pub fn definition_qualifiers(&self) -> Vec<String> {
        let called = self.blocks.iter().find_map(|block| {
            let words = self.words(block.head);
            let name = words.iter().position(|word| word.of_bytes(self.text) == b"(")?;
            Some(words[..name.saturating_sub(1)].to_vec())
        });
        let before_name = called.unwrap_or_default();
        let pairs = before_name.rchunks_exact(2).take_while(|pair| pair[1].of_bytes(self.text) == b"::");
        let mut names: Vec<_> =
            pairs.map(|pair| String::from_utf8_lossy(pair[0].of_bytes(self.text)).into_owned()).collect();
        names.reverse();
        names
    }

    fn words(&self, span: Span) -> Vec<Span> {
        Lexer::within(self.text, span).code().map(|token| token.span).collect()
    }

    /// Whether the place is in a declaration at namespace level, before any parameter list or initializer.
    pub fn is_in_declarator(&self) -> bool {
        let [outer @ .., statement] = &self.blocks[..] else { return false };
        let opens_scope = |block: &Block| block.is_namespace || is_transparent(self.text, block);
        let ends_name = |word: &Span| matches!(word.of_bytes(self.text), b"(" | b"=" | b"using");
        outer.iter().skip(1).all(opens_scope) && !self.words(statement.head).iter().any(ends_name)
    }

    pub fn may_be_in_class(&self) -> bool {
        let is_function = |head: &[Span]| head.last().is_some_and(|last| last.of_bytes(self.text) == b")");
        let opens_scope = |block: &&Block| block.is_namespace || is_transparent(self.text, block);
        let outermost = self.blocks.iter().skip(1).find(|block| !opens_scope(block));
        outermost.is_some_and(|block| !is_function(&self.words(block.head)))
    }

    /// Whether the place may be in a template or a generic lambda.
    pub fn is_generic(&self) -> bool {
        let mut words = self.blocks.iter().flat_map(|block| self.words(block.head));
        words.any(|word| matches!(word.of_bytes(self.text), b"template" | b"auto"))
    }

    /// Replacements, in order, that turn the templates around the place into ordinary code, with an empty
    /// class for each type parameter.
    pub fn without_templates(&self) -> Vec<(Span, String)> {
        self.blocks.iter().filter_map(|block| self.without_template(&self.words(block.head))).collect()
    }

    fn without_template(&self, head: &[Span]) -> Option<(Span, String)> {
        let is = |word: &Span, spelling: &str| word.of_bytes(self.text) == spelling.as_bytes();
        let first = head.iter().position(|word| is(word, "template"))?;
        let (mut rest, mut stand_ins, mut span) = (&head[first..], String::new(), head[first]);
        while let [keyword, opener, list @ ..] = rest
            && is(keyword, "template")
            && is(opener, "<")
        {
            let (mut depth, mut from) = (0, 0);
            let closer = list.iter().enumerate().position(|(index, word)| {
                match word.of_bytes(self.text) {
                    b"<" | b"(" => depth += 1,
                    b">" | b")" => depth -= 1,
                    _ => {}
                }
                if depth < 0 || depth == 0 && is(word, ",") {
                    stand_ins += &self.stand_in(&list[from..index]).unwrap_or_default();
                    from = index + 1;
                }
                depth < 0
            })?;
            (rest, span) = (&list[closer + 1..], span.join(list[closer]));
        }
        // `A<T>::f(` and `struct A<T *>` stay valid as explicit specialisations.
        let declarator = rest.split(|word| is(word, "(") || is(word, ":")).next()?;
        let is_specialisation = match declarator {
            [key, _, opener, ..] if is(key, "struct") || is(key, "class") => is(opener, "<"),
            [.., closer, scope, _] => is(closer, ">") && is(scope, "::"),
            _ => false,
        };
        Some((span, stand_ins + if is_specialisation { "template <> " } else { "" }))
    }

    fn stand_in(&self, parameter: &[Span]) -> Option<String> {
        let words = parameter.iter().map(|word| String::from_utf8_lossy(word.of_bytes(self.text)));
        let words: Vec<_> = words.take_while(|word| word != "=").collect();
        let [first, .., name] = &words[..] else { return None };
        let is_number = ["int", "bool", "auto", "unsigned", "long", "char", "short"]
            .contains(&first.as_ref())
            || words[words.len() - 2].ends_with("_t");
        Some(match first.as_ref() {
            "template" => format!("template <class...> struct {name} {{}}; "),
            _ if is_number => format!("static const int {name} = 1; "),
            _ => format!("struct {name} {{}}; "),
        })
    }
}

fn opener(text: &[u8], block: &Block) -> String {
    format!("{}\n{{", String::from_utf8_lossy(block.head.of_bytes(text)).trim_end())
}

/// Whether a block is an unnamed namespace or a linkage block, whose names are seen from outside.
fn is_transparent(text: &[u8], block: &Block) -> bool {
    let head = Lexer::within(text, block.head).code().take(3).map(|token| token.span.of_bytes(text));
    matches!(head.collect::<Vec<_>>()[..], [b"namespace"] | [b"extern", _])
}

/// Ends the innermost block. What a namespace has opened is still open when it is entered again.
fn close(text: &[u8], blocks: &mut Vec<Block>) {
    if let [.., outer, inner] = &mut blocks[..] {
        if is_transparent(text, inner) {
            outer.lookups += &inner.lookups;
            outer.used.append(&mut inner.used);
        } else if inner.is_namespace && !inner.lookups.is_empty() {
            outer.lookups += &format!("{}{}}}", opener(text, inner), inner.lookups);
        }
        blocks.pop();
    }
}

/// Whether a word looks like a macro that opens or closes a namespace, such as `QT_BEGIN_NAMESPACE`.
fn moves_namespace(word: &[u8]) -> bool {
    let has = |parts: &[&[u8]]| word.split(|&byte| byte == b'_').any(|part| parts.contains(&part));
    word.first().is_some_and(|first| !first.is_ascii_lowercase())
        && has(&[b"NAMESPACE", b"NS"])
        && has(&[b"BEGIN", b"END", b"OPEN", b"CLOSE", b"START", b"USING"])
}

/// The code among `tokens`, less the brackets that are closed and all in them.
pub fn unclosed(text: &[u8], tokens: Lexer) -> Vec<Span> {
    let (mut kept, mut openers) = (Vec::new(), Vec::new());
    for token in tokens.code() {
        match token.span.of_bytes(text) {
            b")" | b"}" | b"]" => kept.truncate(openers.pop().unwrap_or(kept.len())),
            spelling => {
                openers.extend(matches!(spelling, b"(" | b"{" | b"[").then_some(kept.len()));
                kept.push(token.span);
            }
        }
    }
    kept
}

/// What closes every bracket that is open at `offset`, so that a new declaration can follow.
pub fn closers(text: &[u8], offset: u32) -> Vec<u8> {
    let open = unclosed(text, Lexer::new(Span::new(0, offset).of_bytes(text)));
    let closer = |token: &Span| match token.of_bytes(text) {
        b"(" => &b")"[..],
        b"[" => b"]",
        b"{" => b"}",
        _ => b"",
    };
    open.iter().rev().flat_map(closer).chain(b";").copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_end(text: &str) -> Nesting<'_> {
        Nesting::at(text.as_bytes(), text.len() as u32)
    }

    #[test]
    fn the_skeleton_keeps_only_what_changes_lookup() {
        let nesting = at_end(
            "namespace gone { int a; } LIB_NAMESPACE_BEGIN namespace x::y { namespace { using namespace std; }
             void f() { using namespace no; } void n::C::g() { if (a) { namespace fs = a::b; ",
        );
        assert_eq!(
            nesting.skeleton().replace('\n', " "),
            "LIB_NAMESPACE_BEGIN namespace x::y {using namespace std ;namespace fs = a::b ;"
        );
        assert_eq!(nesting.used_namespaces().collect::<Vec<_>>(), ["std"]);
        assert_eq!(nesting.definition_qualifiers(), ["n", "C"]);
    }
}
