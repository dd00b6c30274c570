//! Reads a call's signature from a parsed file, where there are no overloads for Clang to choose from.

use super::signatures;
use crate::clang::completion::CompletionText;
use crate::clang::{Cursor, Kind};
use crate::features::ParsedFile;
use crate::features::hover::comments;
use crate::protocol::completion::Signature;
use crate::protocol::text::Span;

pub fn query(file: &ParsedFile, name: Span) -> Option<Signature> {
    let is_use = |it: &Cursor| matches!(it.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr);
    let used = file.cursor_at(name.start).filter(is_use)?.referenced()?;
    let name = Some(name.of(file.text())).filter(|&name| name == used.spelling())?;
    let declared = match used.kind() {
        Kind::FunctionDecl if !file.is_cxx() => used,
        Kind::CXXMethod => {
            let pattern = std::iter::successors(Some(used), |it| it.template()).take(3).last()?;
            let mut namesakes = pattern.semantic_parent()?.children();
            namesakes.retain(|member| member.is_declaration() && member.spelling() == name);
            <[_; 1]>::try_from(namesakes).ok()?[0]
        }
        // The overloads in a namespace cannot be listed.
        _ => return None,
    };
    let signature = signatures::declared(name, CompletionText::of(declared)?);
    let documentation = comments::documentation(&file.unit, declared);
    (signature.label.contains('(')).then_some(Signature { documentation, ..signature })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    fn labels(source: &str) -> Vec<Option<String>> {
        let fixture = Fixture::new(source);
        let file = fixture.parse();
        fixture.main().spans.iter().map(|&name| Some(query(&file, name)?.label)).collect()
    }

    #[test]
    fn only_a_function_without_overloads_is_answered_for() {
        let found = labels(
            "template <class T> struct B { void put(const T &item, int count = 1) const; int two(); int two(T); };
            struct D : B<int> { using B::two; int two(int, int); template <class... A> void make(A &&...all); };
            void free(int);
            void f(D d) { d.«put»(1); d.«make»(1, 2); d.B::«two»(); d.«two»(1, 2); «free»(1); }",
        );
        let [put, make] = ["put(const T &item, int count = 1) -> void", "make(A &&all...) -> void"];
        assert_eq!(found, [Some(put.into()), Some(make.into()), None, None, None]);
        let found = labels("//- a.c\nint g(int n, ...), (*p)(int); void f(void) { «g»(1); «p»(1); }");
        assert_eq!(found, [Some("g(int n, ...) -> int".into()), None]);
    }
}
