//! Reads the signatures of a call from a parsed file, which is quicker than a completion and has whole comments.

use super::overloads;
use crate::clang::completion::{Chunk, CompletionText};
use crate::clang::{Cursor, Kind};
use crate::features::hover::comments;
use crate::parse::ParsedFile;
use crate::protocol::completion::{Callee, CalleeQuery, Signature};
use crate::text::Span;

pub fn query(file: &ParsedFile, name: Span, query: &CalleeQuery) -> Option<Callee> {
    let is_use = |it: &Cursor| matches!(it.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr);
    let (used, name) = (file.cursor_at(name.start).filter(is_use)?.referenced()?, name.of(file.text()));
    let (declarations, is_final) = match used.kind() {
        Kind::FunctionDecl if !file.is_cxx() => (vec![used], true),
        Kind::CXXMethod => {
            let pattern = std::iter::successors(Some(used), |it| it.template()).take(3).last()?;
            let mut same_named = pattern.semantic_parent()?.children();
            same_named.retain(|member| member.is_declaration() && member.spelling() == name);
            let is_final =
                same_named.len() == 1 || query.argument == 0 && all_take_object_of(used, &same_named);
            (same_named, is_final)
        }
        // The overloads in a namespace cannot be listed.
        _ => return None,
    };
    let signature = |declaration: Cursor| {
        let is_named = declaration.kind().is_function() && declaration.spelling() == name;
        let mut signature = overloads::declared(name, CompletionText::of(declaration).filter(|_| is_named)?);
        signature.active = Some(query.argument).filter(|&it| (it as usize) < signature.parameters.len());
        Some(Signature { documentation: comments::documentation(&file.unit, declaration), ..signature })
    };
    let usable = declarations.into_iter().filter(|it| !it.is_deleted());
    let mut signatures: Vec<_> = usable.map(signature).collect::<Option<_>>()?;
    if is_final {
        overloads::arrange(&mut signatures);
    }
    Some(Callee { is_final: is_final && !signatures.is_empty(), signatures })
}

/// Whether each of `methods` can be called on an object that `used` was called on.
fn all_take_object_of(used: Cursor, methods: &[Cursor]) -> bool {
    let is_mutable = !used.is_const_method() && !used.is_static_method();
    let is_reference_only = |method| {
        let mut chunks = CompletionText::of(method).into_iter().flat_map(CompletionText::chunks);
        chunks.any(|chunk| matches!(chunk, Chunk::Informative(text) if text.contains('&')))
    };
    methods
        .iter()
        .all(|&it| (is_mutable || it.is_const_method() || it.is_static_method()) && !is_reference_only(it))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    /// The signatures that need no completion.
    fn labels(source: &str) -> Vec<String> {
        let fixture = Fixture::new(source);
        let file = fixture.parse();
        let labels = |&name: &Span| {
            let callee =
                query(&file, name, &CalleeQuery { argument: 0 }).filter(|it| it.is_final).unwrap_or_default();
            callee.signatures.into_iter().map(|it| it.label).collect::<Vec<_>>().join(" | ")
        };
        fixture.main().spans.iter().map(labels).collect()
    }

    #[test]
    fn a_call_is_answered_for_if_no_overload_can_be_ruled_out() {
        let found = labels(
            "template <class T, int N> struct B {
                void put(const T &item, int count = 1) const;
                T &at(); const T &at() const; void at(char *) = delete;
            };
            struct D : B<int, 1> { using B::at; int at(int); template <class... A> void make(A &&...all); };
            void free(int);
            void f(D d, B<int, 1> b, const B<int, 1> c) { d.«put»(1); d.«make»(1, 2); b.«at»(); c.«at»(); d.«at»(1); «free»(1); }",
        );
        let [put, make] = ["put(const T &item, int count = 1) -> void", "make(A &&all...) -> void"];
        assert_eq!(found, [put, make, "at() -> T & | at() -> const T &", "", "", ""]);
        let found = labels("//- a.c\nint g(int n, ...), (*p)(int); void f(void) { «g»(1); «p»(1); }");
        assert_eq!(found, ["g(int n, ...) -> int", ""]);
    }
}
