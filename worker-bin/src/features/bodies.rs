//! Finds the function bodies that a focused parse can work on alone, or leave out.
//!
//! A body qualifies when the rest of the file means the same whatever is in it. That rules out `constexpr`
//! functions, deduced return types, and bodies that define macros or leave braces open.

use super::ParsedFile;
use crate::clang::{Cursor, Kind, Visit};
use crate::protocol::analysis::Body;
use crate::protocol::text::Span;
use crate::syntax::focus::{has_whole_conditionals, is_self_contained};
use crate::syntax::lexer::{Lexer, TokenKind};

const ENDS_OF_DECLARATORS: [&[u8]; 5] = [b")", b"const", b"override", b"final", b"noexcept"];

pub fn collect(file: &ParsedFile) -> Vec<Body> {
    let mut finder = Finder { file, constexpr_macros: Vec::new(), bodies: Vec::new() };
    if file.input.includer.is_none() {
        let top_level = file.top_level();
        finder.constexpr_macros =
            top_level.iter().filter_map(|&cursor| finder.constexpr_macro_use(cursor)).collect();
        top_level.into_iter().for_each(|cursor| finder.namespace_member(cursor, 0));
    }
    finder.bodies.sort_by_key(|body| body.span);
    finder.bodies.dedup_by_key(|body| body.span);
    finder.bodies
}

struct Finder<'a> {
    file: &'a ParsedFile,
    /// Where macros are used that may stand for `constexpr`, in order.
    constexpr_macros: Vec<u32>,
    bodies: Vec<Body>,
}

fn may_mean_constexpr(word: &[u8]) -> bool {
    word.windows(9)
        .any(|part| part.eq_ignore_ascii_case(b"constexpr") || part.eq_ignore_ascii_case(b"consteval"))
}

impl Finder<'_> {
    fn constexpr_macro_use(&self, cursor: Cursor<'_>) -> Option<u32> {
        if cursor.kind() != Kind::MacroExpansion || !self.file.is_cxx() {
            return None;
        }
        let definition = cursor.referenced().filter(|definition| !definition.is_function_like_macro())?;
        let (header, span) = definition.extent().place()?;
        may_mean_constexpr(span.of_bytes(self.file.contents(header)))
            .then(|| self.file.offset(cursor.location()))?
    }

    fn namespace_member(&mut self, cursor: Cursor<'_>, open_scopes: u32) {
        let Some(extent) = self.file.span(cursor.extent()).filter(|_| cursor.is_declaration()) else {
            return;
        };
        match cursor.kind() {
            Kind::Namespace | Kind::LinkageSpec | Kind::UnexposedDecl => {
                let members = cursor.children();
                // `namespace a::b {` and `extern "C" void f() {}` share their brace with their one member.
                let shares_end =
                    |member: &Cursor| self.file.span(member.extent()).is_some_and(|it| it.end == extent.end);
                let open_scopes = open_scopes + u32::from(!members.last().is_some_and(shares_end));
                members.into_iter().for_each(|member| self.namespace_member(member, open_scopes));
            }
            kind if kind.is_record() => cursor.walk(|member, _| match member.kind() {
                kind if kind.is_record() || kind == Kind::FriendDecl => Visit::Enter,
                _ => {
                    self.function(member, extent, open_scopes);
                    Visit::Skip
                }
            }),
            _ => self.function(cursor, extent, open_scopes),
        }
    }

    fn function(&mut self, function: Cursor<'_>, declaration: Span, open_scopes: u32) {
        if function.kind().is_function() && function.is_definition() && !function.is_invalid_declaration() {
            self.bodies.extend(self.body(function, declaration, open_scopes));
        }
    }

    fn body(&self, function: Cursor<'_>, declaration: Span, open_scopes: u32) -> Option<Body> {
        let text = self.file.text().as_bytes();
        let extent = self.file.span(function.extent())?;
        let block = function.find_child(|child| child.kind() == Kind::CompoundStmt)?;
        let span = self.file.span(block.extent())?;
        let is_written_here = block.location().expansion() == block.location().place();
        if !is_written_here || !is_self_contained(text, span) {
            return None;
        }
        let lexical_scopes = std::iter::successors(Some(function), |it| it.lexical_parent());
        let is_template = lexical_scopes.chain(function.scopes()).any(|scope| scope.kind().is_template());
        let template = if is_template { Some(self.file.span(function.name_range())?) } else { None };
        let head = Span::new(function.extent().start().expansion()?.offset.min(extent.start), span.start);
        let tokens: Vec<_> =
            Lexer::within(text, head).filter(|token| token.kind != TokenKind::Comment).collect();
        let words = || tokens.iter().map(|token| token.span.of_bytes(text));
        let first_macro = self.constexpr_macros.partition_point(|&offset| offset < head.start);
        let is_constexpr = words().any(may_mean_constexpr)
            || self.constexpr_macros.get(first_macro).is_some_and(|&offset| head.contains(offset));
        // Clang takes a function that only throws for one that does not return.
        let only_throws =
            Lexer::within(text, span).code().nth(1).is_some_and(|it| it.span.of_bytes(text) == b"throw");
        if is_constexpr || only_throws || self.file.is_cxx() && deduces_return_type(words()) {
            return None;
        }
        let is_out_of_line_member = extent == declaration
            && function.semantic_parent().is_some_and(|scope| scope.kind().is_record())
            && function.location().expansion() == function.location().spelling();
        let is_plain = has_whole_conditionals(text, head)
            && !words().any(|word| word == b"template" || word == b"=")
            && starts_declaration(text, head.start);
        // Clang is much quicker over a declaration than over an empty definition.
        let can_be_declaration = function.semantic_parent() == function.lexical_parent()
            && function.kind() != Kind::Constructor
            && words().next_back().is_some_and(|last| ENDS_OF_DECLARATORS.contains(&last));
        let is_made_here =
            |class: Cursor| class.extent().start().expansion() == function.extent().start().expansion();
        let has_own_class =
            function.semantic_parent().is_some_and(|it| it.kind().is_record() && is_made_here(it));
        let case = match &tokens[..] {
            [.., name, _] if has_own_class && is_plain && !is_template && name.kind == TokenKind::Word => {
                Some(name.span)
            }
            _ => None,
        };
        let mut body = Body { span, omissible: span, declaration, open_scopes, template, case };
        if is_out_of_line_member && is_plain && !is_template || case.is_some() {
            body.omissible = Span::new(head.start, span.end);
        } else if is_template
            || !can_be_declaration
            || function.location().expansion() != function.location().spelling()
        {
            body.omissible = body.inside();
        }
        Some(body)
    }
}

/// Whether a function's head has an `auto` that no trailing return type accounts for.
fn deduces_return_type<'a>(words: impl Iterator<Item = &'a [u8]>) -> bool {
    let (mut depth, mut before, mut is_deduced) = (0u32, &b""[..], false);
    for word in words {
        match word {
            b"(" | b"{" => depth += 1,
            b")" | b"}" => depth = depth.saturating_sub(1),
            b"auto" => is_deduced = true,
            b"->" if depth == 0 && before != b"operator" => is_deduced = false,
            _ => {}
        }
        before = word;
    }
    is_deduced
}

/// Whether nothing before `offset` belongs to the declaration there, as an attribute or an empty macro would.
fn starts_declaration(text: &[u8], offset: u32) -> bool {
    let mut before = text[..offset as usize].trim_ascii_end();
    loop {
        let line = before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..].trim_ascii_start();
        if !line.starts_with(b"//") {
            return !before.ends_with(b"]]") && !before.ends_with(b")") || line.starts_with(b"#");
        }
        before = before[..before.len() - line.len()].trim_ascii_end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    /// The marked spans are what a parse focused elsewhere leaves out.
    fn check(source: &str) -> Vec<Body> {
        let fixture = Fixture::new(source);
        let bodies = collect(&fixture.parse());
        let texts =
            |spans: Vec<Span>| spans.iter().map(|span| span.of(&fixture.main().text)).collect::<Vec<_>>();
        assert_eq!(
            texts(bodies.iter().map(|body| body.omissible).collect()),
            texts(fixture.main().spans.clone())
        );
        bodies
    }

    #[test]
    fn only_definitions_that_add_no_name_go_whole() {
        check(
            "#include <stddef.h>
            struct A { A(); int f(); int g() «{ return 1; }» int h(); int i(int); int x; };
            «A::A() :\n#if 1\nx(1)\n#endif\n{ f(); }»
            «int A::f() { return 2; }»
            int A::i(int by = 1) {« return by; »}
            [[nodiscard]] int A::h() {« return 3; »}
            auto free() -> int {« return 4; »}",
        );
    }

    #[test]
    fn bodies_that_other_code_depends_on_are_kept() {
        check(
            "#define FIXED constexpr
            constexpr int a() { return 1; }
            FIXED int b() { return 1; }
            auto c() { return 1; }
            auto d() -> auto { return 1; }
            struct P { P *p; auto operator->() { return p; } };
            void fail() { throw 1; }
            void h() {
            #define H
            }
            #define WRAP(x) x
            WRAP(void i() { })",
        );
    }

    #[test]
    fn templates_keep_their_braces_and_have_names() {
        let source = "template <class T> void e() {« »}
            template <class T> struct F { void f(); void g() {« »} friend void h(F) {« »} };
            template <class T> void F<T>::f() {« »}";
        let text = source.replace(['«', '»'], "");
        let names: Vec<_> = check(source).iter().filter_map(|body| Some(body.template?.of(&text))).collect();
        assert_eq!(names, ["e", "g", "h", "f"]);
    }

    #[test]
    fn a_test_case_goes_whole_with_its_class() {
        check(
            "#define TEST(name) struct name##Test { void run(); }; void name##Test::run()
            #define HANDLER(name) void on_##name()
            «TEST(Adds) { }»
            HANDLER(click) {« »}",
        );
    }

    #[test]
    fn open_scopes_count_braces() {
        let bodies = check(
            "namespace a::b { namespace { extern \"C\" { void f() «{ }» } extern \"C\" void g() «{ }» } }",
        );
        assert_eq!(bodies.iter().map(|body| body.open_scopes).collect::<Vec<_>>(), [3, 2]);
    }
}
