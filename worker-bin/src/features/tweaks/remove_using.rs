//! Removes a using-directive, and qualifies the names that were found through it.

use super::ast::{self, SubNode, Subtree};
use super::printer::namespaces_of;
use super::selection::{Node, Selection};
use super::{FROM_MACRO, Proposal, Verdict, code, insert, qualify, replace};
use crate::clang::{Cursor, Kind};
use crate::features::names::is_instantiation;
use crate::syntax::tree::Tree;
use crate::text::{Edit, Span};

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let directive = selection.innermost(|kind| kind == Kind::UsingDirective)?;
    let checked = ast::is_written(directive.cursor).then_some(()).ok_or(FROM_MACRO.into());
    let write = move |()| Ok(remove(selection, directive)?.into());
    Some(Proposal::new("Remove using namespace, re-qualify names instead", checked, write))
}

fn remove<'u>(selection: &Selection<'u>, directive: Node<'u>) -> Verdict<Vec<Edit>> {
    let (file, text) = (selection.file, selection.text);
    let namespace = nominated(directive.cursor).ok_or(super::HAS_ERROR)?;
    let block = selection.innermost(|kind| kind == Kind::CompoundStmt);
    let reach = Span::new(directive.span.end, block.map_or(text.len() as u32, |it| it.span.end));
    selection.require_no_error(reach)?;

    let written: String = code::pieces(text, directive.span).skip(2).map(|it| it.text).collect();
    let semicolon =
        code::pieces_from(text, directive.span.end).next().filter(|it| it.text == ";").ok_or(FROM_MACRO)?;
    let whole = Span::new(directive.span.start, code::first_visible(text, semicolon.span.end));
    let mut edits = vec![replace(whole, "")];

    let tokens = Tree::new(text.as_bytes(), reach);
    let roots = block.map_or_else(|| file.top_level(), |block| vec![block.cursor]);
    for tree in roots.into_iter().filter(|&it| !it.is_declaration() || !is_instantiation(it)).map(Subtree::of)
    {
        for node in tree.nodes().filter(|it| file.offset(it.cursor().location()).is_some()) {
            let Some((token, _)) = qualify::unqualified_name(node.cursor(), &tokens) else { continue };
            let is_member = ast::targets(node.cursor()).into_iter().any(|it| is_member_of(it, namespace));
            if is_member && !is_inside(selection, node, token.span().start, namespace) {
                edits.push(insert(token.span().start, format!("{written}::")));
            }
        }
    }
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    Ok(edits)
}

/// The namespace that a using-directive or a namespace alias names.
fn nominated(declaration: Cursor<'_>) -> Option<Cursor<'_>> {
    let named = declaration.children().pop()?.referenced()?;
    if named.kind() == Kind::NamespaceAlias { nominated(named) } else { Some(named.canonical()) }
}

fn is_member_of<'u>(declaration: Cursor<'u>, namespace: Cursor<'u>) -> bool {
    let is_transparent = |it: Cursor| match it.kind() {
        Kind::Namespace => it.is_inline_namespace() || it.is_anonymous(),
        Kind::EnumDecl => !it.is_scoped_enum(),
        kind => matches!(kind, Kind::LinkageSpec | Kind::UnexposedDecl),
    };
    let home = declaration.scopes().find(|&it| it.canonical() == namespace || !is_transparent(it));
    home.is_some_and(|it| it.canonical() == namespace) && !qualify::is_hidden_friend(declaration)
}

/// Whether the name at `offset` is looked up in the namespace anyway, as it is after the name of a member.
fn is_inside<'u>(
    selection: &Selection<'u>,
    node: SubNode<'_, 'u>,
    offset: u32,
    namespace: Cursor<'u>,
) -> bool {
    let declarations = node.ancestors().map(SubNode::cursor).filter(|it| it.is_declaration());
    let mut begun = declarations.filter(|it| selection.file.offset(it.location()) < Some(offset));
    begun.any(|it| it.canonical() == namespace || namespaces_of(it).contains(&namespace))
}
