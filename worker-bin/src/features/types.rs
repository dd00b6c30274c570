//! Types as a reader wants to see them.

use crate::clang::{Cursor, Type, TypeKind};
use crate::protocol::reading::TypeName;
use crate::syntax::tree::{Node, Tree};

/// Its spelling, without the places of lambdas and unnamed records.
pub fn spelled(ty: Type<'_>) -> String {
    without_places(&ty.spelling())
}

/// Its spelling, and what that stands for if it is more than the same names in full.
pub fn name(ty: Type<'_>) -> TypeName {
    let (written, canonical) = (spelled(ty), spelled(ty.canonical()));
    if written.starts_with("decltype(") && is_known(ty) {
        return TypeName { written: canonical, aka: None };
    }
    let bare =
        |text: &str| without_scopes(text).replace("struct ", "").replace("enum ", "").replace("union ", "");
    let tells_more = bare(&written) != bare(&canonical) && !canonical.contains("type-parameter-");
    TypeName { written, aka: tells_more.then_some(canonical) }
}

/// As short as an inlay hint needs it. `context` is any cursor of the unit.
pub fn brief(ty: Type<'_>, context: Cursor<'_>) -> String {
    ty.printed_without_scopes(context).unwrap_or_else(|| without_scopes(&spelled(ty)))
}

/// Whether a declared type is the same in every instantiation, with any `auto` deduced.
pub fn is_known(ty: Type<'_>) -> bool {
    let core = layers(ty.canonical()).last().unwrap_or(ty);
    !matches!(core.kind(), TypeKind::Auto | TypeKind::Dependent | TypeKind::Unexposed) && !ty.is_dependent()
}

/// The type, what it points or refers to, and so on.
pub fn layers(ty: Type<'_>) -> impl Iterator<Item = Type<'_>> {
    std::iter::successors(Some(ty), |ty| ty.pointee())
}

/// The part of a declared type that comes before its `*` and `&`.
pub fn specified(ty: Type<'_>) -> Option<Type<'_>> {
    layers(ty).find(|layer| !layer.is_reference() && layer.kind() != TypeKind::Pointer)
}

/// The `auto` or `decltype(auto)` in a declared type. It spells as the type that was deduced.
pub fn placeholder(ty: Type<'_>) -> Option<Type<'_>> {
    specified(ty).filter(|core| core.kind() == TypeKind::Auto)
}

/// Turns `(lambda at a.cc:1:2)` into `(lambda)`.
pub fn without_places(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once(" at ") {
        let ends_place = |&(at, _): &(usize, &str)| after[..at].ends_with(|last: char| last.is_ascii_digit());
        let Some((end, _)) = after.match_indices(')').find(ends_place) else { break };
        let what = before.rsplit('(').next().unwrap_or_default();
        if !["lambda", "unnamed", "anonymous"].iter().any(|it| what.starts_with(it)) {
            kept.extend([before, " at "]);
            text = after;
            continue;
        }
        kept.push_str(before);
        text = &after[end..];
    }
    kept + text
}

/// Turns `std::vector<a::B>::iterator` into `iterator`, and `std::vector<a::B>` into `vector<B>`.
fn without_scopes(text: &str) -> String {
    let (tree, mut kept, mut start) = (Tree::of(text.as_bytes()), text.to_owned(), u32::MAX);
    for colons in tree.nodes().rev().filter(|it| it.is("::")) {
        // A `::` inside a scope's template arguments was removed with that scope.
        if colons.span().start < start {
            start = scope_before(colons).unwrap_or(colons).span().start;
            kept.replace_range(start as usize..colons.span().end as usize, "");
        }
    }
    kept
}

/// The first token of `a<b>`, `f(int)` or `(anonymous namespace)` before a `::`.
fn scope_before(colons: Node<'_>) -> Option<Node<'_>> {
    let last = colons.previous_sibling()?;
    if !last.is("(") {
        return last.name_ending_here();
    }
    last.previous().filter(|it| it.is_word() && it.span().end == last.span().start).or(Some(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_and_places_are_left_out() {
        assert_eq!(without_scopes("const std::map<a::K, (anonymous namespace)::V> &"), "const map<K, V> &");
        assert_eq!(without_scopes("std::vector<a::B>::iterator"), "iterator");
        assert_eq!(without_places("f(\"meet at noon\", 1)"), "f(\"meet at noon\", 1)");
        assert_eq!(without_places("Box<(lambda at /a (b)/c.cc:1:20)> *"), "Box<(lambda)> *");
    }
}
