//! Qualifies the names in code that is copied to a place where they would not be found.

use super::ast::{self, Subtree};
use super::printer::Printer;
use super::{classes, insert};
use crate::clang::{Cursor, Kind};
use crate::parse::ParsedFile;
use crate::syntax::tree::{Node, Tree};
use crate::text::{Edit, Span};

/// The token with which `cursor` names a declaration, if no qualifier or object precedes it, and that declaration.
/// `tokens` are those of the file that the cursor is in.
pub fn unqualified_name<'t, 'u>(cursor: Cursor<'u>, tokens: &'t Tree) -> Option<(Node<'t>, Cursor<'u>)> {
    use Kind::*;
    if !matches!(cursor.kind(), TypeRef | TemplateRef | NamespaceRef | DeclRefExpr | OverloadedDeclRef) {
        return None;
    }
    let location = cursor.location();
    let place = location.place().filter(|&place| location.spelling() == Some(place))?;
    let token = tokens.first_from(place.offset).filter(|it| it.span().start == place.offset)?;
    let target = *ast::targets(cursor).first()?;
    // After an arrow, a type is a trailing result type.
    let is_result = cursor.is_reference() && token.previous().is_some_and(|it| it.is("->"));
    ((is_unqualified(token) || is_result) && token.is(&target.spelling())).then_some((token, target))
}

pub fn is_unqualified(word: Node<'_>) -> bool {
    word.previous().is_none_or(|it| !it.is_any(&["::", ".", "->", "~", "template"]))
}

/// Whether only argument-dependent lookup finds this function, because a class declares it as its friend.
pub fn is_hidden_friend(function: Cursor<'_>) -> bool {
    function.kind().is_function()
        && function.lexical_parent().is_some_and(|it| it.kind().is_record())
        && function.semantic_parent().is_some_and(|it| !it.kind().is_record())
}

/// The edits that let the names in `span`, a part of `root`, be found at the printer's place.
pub fn edits<'u>(file: &'u ParsedFile, root: Cursor<'u>, span: Span, printer: &Printer<'u>) -> Vec<Edit> {
    let Some((text, _)) = ast::text_and_span(file, root) else { return Vec::new() };
    let (tokens, tree) = (Tree::new(text.as_bytes(), span), Subtree::of(root));
    let names = tree.nodes().filter_map(|it| unqualified_name(it.cursor(), &tokens));
    let mut edits: Vec<_> = names.flat_map(|(token, target)| qualify(file, token, target, printer)).collect();
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    edits
}

fn qualify<'u>(file: &'u ParsedFile, token: Node, target: Cursor<'u>, printer: &Printer<'u>) -> Vec<Edit> {
    let needs_none =
        target.kind().is_template_parameter() || ast::is_local(target) || is_hidden_friend(target);
    let Some(mut qualifier) = printer.qualifier_of(target).filter(|_| !needs_none) else { return Vec::new() };
    let is_type = target.kind().is_record()
        || matches!(
            target.kind(),
            Kind::EnumDecl | Kind::TypedefDecl | Kind::TypeAliasDecl | Kind::TypeAliasTemplateDecl
        );
    if is_type && !qualifier.is_empty() && target.scopes().any(|it| it.kind().is_template()) {
        if target.kind().is_template() {
            qualifier.push_str("template ");
        }
        if token.previous().is_none_or(|it| !it.is("typename")) {
            qualifier.insert_str(0, "typename ");
        }
    }
    let mut edits = vec![insert(token.span().start, qualifier)];
    // Inside a class template its bare name stands for the whole type.
    if let Some(class) = printer.left_class(target).filter(|_| token.next().is_none_or(|it| !it.is("<"))) {
        let full = classes::name_with_arguments(file, class).unwrap_or_default();
        edits.extend(full.strip_prefix(token.text()).map(|arguments| insert(token.span().end, arguments)));
    }
    edits.retain(|edit| !edit.text.is_empty());
    edits
}
