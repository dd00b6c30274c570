//! What a mention does with its symbol: declares, defines, reads, writes or calls it.

use super::declarations::Declared;
use super::pointers;
use super::style::is_constant;
use super::table::{Mention, Source, operator_symbol};
use super::walk::Frame;
use crate::clang::{Cursor, Kind, TypeKind};
use crate::protocol::names::{Modifiers, Roles, SymbolFlags, SymbolKind};

pub fn of_declaration(declared: &Declared) -> Roles {
    let cursor = declared.cursor;
    let is_definition = match declared.kind {
        SymbolKind::Label | SymbolKind::Concept | SymbolKind::NamespaceAlias => true,
        SymbolKind::Variable => is_defining_variable(cursor),
        SymbolKind::Namespace => false,
        kind => {
            cursor.is_definition() || kind.is_callable() && (cursor.is_defaulted() || cursor.is_deleted())
        }
    };
    if is_definition { Roles::DECLARATION | Roles::DEFINITION } else { Roles::DECLARATION }
}

/// Clang does not count `int count;` at the top of a C file, though nothing else may define it.
pub fn is_defining_variable(variable: Cursor<'_>) -> bool {
    variable.is_definition()
        || variable.kind() == Kind::VarDecl
            && variable.definition().is_none()
            && !variable.is_declared_extern()
            && variable.semantic_parent().is_some_and(|parent| parent.kind() == Kind::TranslationUnit)
}

/// Fills in the roles and modifiers of a reference. `stack` holds the cursors around it.
pub fn classify<'u>(
    mention: &mut Mention<'u>,
    source: &Source<'u>,
    stack: &[Frame<'u>],
    wants_modifiers: bool,
) {
    let (declared, node) = (&mention.declared, mention.node);
    let Some(parent) = stack.last() else { return };
    if declared.kind.is_callable() {
        let is_in_call = stack.iter().rev().take(2).any(|frame| frame.kind == Kind::CallExpr);
        let is_callee = !mention.is_spelled()
            || operator_symbol(declared).is_some()
            || matches!(source.token_after(mention.span), b"(" | b"<" | b")") && !is_argument(node, stack);
        mention.roles.set(Roles::CALL, is_in_call && is_callee);
    } else if node.kind() == Kind::VariableRef && node.location() == declared.cursor.location() {
        mention.roles |= Roles::DECLARATION | Roles::DEFINITION;
    } else if node.kind() == Kind::MemberRef && parent.kind.is_function() {
        mention.roles |= Roles::WRITE;
    } else if declared.kind.is_variable() {
        let is_called =
            !declared.flags.contains(SymbolFlags::LOCAL) && pointers::is_called(declared.cursor, stack);
        mention.roles |= access(mention, source, parent);
        mention.roles.set(Roles::CALL, is_called);
        if wants_modifiers && mention.is_spelled() {
            mention.modifiers |= mutable_passing(mention, stack).unwrap_or_default();
        }
    }
}

fn is_argument<'u>(node: Cursor<'u>, stack: &[Frame<'u>]) -> bool {
    let (call, passed) = match stack {
        [.., call] if call.kind == Kind::CallExpr => (call, node),
        [.., call, passed] => (call, passed.cursor),
        _ => return false,
    };
    call.cursor.arguments().any(|argument| argument.key() == passed.key())
}

fn access(mention: &Mention, source: &Source, parent: &Frame) -> Roles {
    let is_step = |text: &[u8]| matches!(text, b"++" | b"--");
    let follows_step = || {
        let start = parent.cursor.location().place().and_then(|it| source.tokens_from(it.offset).next());
        start.is_some_and(|start| is_step(start.of_bytes(source.text)))
    };
    let may_assign =
        matches!(parent.kind, Kind::BinaryOperator | Kind::CompoundAssignOperator | Kind::CallExpr)
            || mention.node.kind() == Kind::MemberRef;
    if !mention.is_spelled() || !may_assign && parent.kind != Kind::UnaryOperator {
        return Roles::READ;
    }
    match source.token_after(mention.span) {
        b"=" if may_assign => Roles::WRITE,
        b"+=" | b"-=" | b"*=" | b"/=" | b"%=" | b"&=" | b"|=" | b"^=" | b"<<=" | b">>=" if may_assign => {
            Roles::READ | Roles::WRITE
        }
        next if is_step(next) => Roles::READ | Roles::WRITE,
        _ if matches!(parent.kind, Kind::UnaryOperator | Kind::CallExpr) && follows_step() => {
            Roles::READ | Roles::WRITE
        }
        _ => Roles::READ,
    }
}

/// Whether a variable is an argument through which the callee may change it.
fn mutable_passing<'u>(mention: &Mention<'u>, stack: &[Frame<'u>]) -> Option<Modifiers> {
    let (call, argument) = match stack {
        [.., call] if call.kind == Kind::CallExpr => (call.cursor, mention.node),
        [.., call, wrapper] if call.kind == Kind::CallExpr => {
            matches!(wrapper.kind, Kind::UnexposedExpr | Kind::UnaryOperator)
                .then_some((call.cursor, wrapper.cursor))?
        }
        _ => return None,
    };
    let callee = call.referenced().filter(|it| it.kind().is_function())?;
    let parameters: Vec<_> = callee.ty()?.parameters().collect();
    let mut position = call.arguments().position(|it| it.key() == argument.key())?;
    if callee.kind() == Kind::CXXMethod
        && call.arguments().count() > parameters.len()
        && !callee.is_variadic()
    {
        // A member operator's object counts as an argument, but has no parameter.
        position = position.checked_sub(1)?;
    }
    let parameter = parameters.get(position)?.canonical();
    match parameter.kind() {
        _ if parameter.pointee().is_some_and(is_constant) => None,
        TypeKind::LValueReference => Some(Modifiers::USED_AS_MUTABLE_REFERENCE),
        TypeKind::Pointer => Some(Modifiers::USED_AS_MUTABLE_POINTER),
        _ => None,
    }
}
