//! Walks a whole unit for its declarations and references.

use crate::clang::{Cursor, Kind, Unit, Visit};
use crate::features::names::is_instantiation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The names that are written outside system headers.
    Written,
    /// Also the calls that are not spelled, and every function that was instantiated, of any header.
    Compiled,
}

/// Gives `visit` each node that names or declares something, with that declaration. A method names those that it
/// overrides too.
pub fn walk<'u>(unit: &'u Unit, scope: Scope, mut visit: impl FnMut(Cursor<'u>, Cursor<'u>)) {
    unit.renew_budget();
    unit.cursor().walk(|node, parent| {
        if parent.kind() == Kind::TranslationUnit {
            let is_wanted = match node.is_declaration() && is_instantiation(node) {
                true => scope == Scope::Compiled,
                false => !node.location().is_in_system_header(),
            };
            if !is_wanted {
                return Visit::Skip;
            }
        }
        if let Some(target) = named_by(node).filter(|it| scope == Scope::Compiled || !is_implicit_callee(*it))
        {
            visit(node, target);
        }
        if node.kind() == Kind::CXXMethod {
            node.overridden().into_iter().for_each(|base| visit(node, base));
        }
        Visit::Enter
    });
}

fn named_by(node: Cursor<'_>) -> Option<Cursor<'_>> {
    match node.kind() {
        Kind::MacroDefinition | Kind::LabelStmt => Some(node),
        Kind::MacroExpansion | Kind::LabelRef => node.referenced(),
        Kind::DeclRefExpr
        | Kind::MemberRefExpr
        | Kind::SizeOfPackExpr
        | Kind::MemberRef
        | Kind::NamespaceRef
        | Kind::TemplateRef
        | Kind::TypeRef
        | Kind::VariableRef => node.referenced().filter(|it| it.is_declaration()),
        // Any other callee is a node of its own.
        Kind::CallExpr => node.referenced().filter(|it| it.kind() == Kind::Constructor),
        Kind::UsingDeclaration | Kind::UsingDirective | Kind::CXXAccessSpecifier => None,
        _ => node.is_declaration().then_some(node),
    }
}

/// Copies and conversions come and go when an expression moves, and have no place of their own.
fn is_implicit_callee(target: Cursor<'_>) -> bool {
    matches!(target.kind(), Kind::Constructor | Kind::ConversionFunction)
}
