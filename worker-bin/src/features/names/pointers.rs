//! Function pointers: which functions are stored in a member or a global variable, and where it is called.

use super::symbols::base_classes;
use super::walk::Frame;
use crate::clang::{Cursor, Kind, Type, TypeKind};

/// What a function is stored in, by an initialiser or an assignment. `stack` holds the cursors around its name.
pub(super) fn holder<'u>(stack: &[Frame<'u>]) -> Option<Cursor<'u>> {
    for (depth, frame) in stack.iter().enumerate().rev() {
        let is_in_list = || stack[..depth].last().is_some_and(|outer| outer.kind == Kind::InitListExpr);
        match frame.kind {
            Kind::UnexposedExpr if is_in_list() => {
                if let Some(member) = designated(frame.cursor).last() {
                    return Some(*member);
                }
            }
            Kind::InitListExpr => {
                let ty = frame.cursor.ty()?.canonical();
                if ty.kind() == TypeKind::Record {
                    return by_position(ty, frame);
                }
            }
            Kind::BinaryOperator if frame.visited == 2 => return assigned(frame.cursor),
            Kind::ConditionalOperator if frame.visited > 1 => {}
            Kind::VarDecl | Kind::FieldDecl => return Some(frame.cursor),
            kind if passes_on(kind) => {}
            _ => return None,
        }
    }
    None
}

/// Whether a variable is a function pointer, or an array of them, that the expression around it calls.
pub(super) fn is_called<'u>(variable: Cursor<'u>, stack: &[Frame<'u>]) -> bool {
    let is_around =
        |it: &&Frame| passes_on(it.kind) || it.kind == Kind::ArraySubscriptExpr && it.visited == 1;
    let outer = stack.iter().rev().find(|frame| !is_around(frame));
    let Some(call) = outer.filter(|frame| frame.kind == Kind::CallExpr && frame.visited == 1) else {
        return false;
    };
    let innermost = std::iter::successors(variable.ty().map(Type::canonical), |ty| ty.element()).last();
    let points_to_function = innermost.and_then(Type::pointee).and_then(Type::result).is_some();
    // The first child of a constructor's or an operator's call is an argument.
    points_to_function && call.cursor.referenced().is_none_or(|callee| !callee.kind().is_function())
}

/// Whether an expression of this kind has the same function for its value as its operand.
fn passes_on(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        UnexposedExpr
            | ParenExpr
            | UnaryOperator
            | CStyleCastExpr
            | CXXStaticCastExpr
            | CXXReinterpretCastExpr
    )
}

/// The members in the designators of a value in braces, the outermost first.
fn designated(value: Cursor<'_>) -> Vec<Cursor<'_>> {
    let parts = if value.kind() == Kind::UnexposedExpr { value.children() } else { Vec::new() };
    parts.into_iter().filter(|part| part.kind() == Kind::MemberRef).filter_map(Cursor::referenced).collect()
}

/// The member that the value which is being visited initialises. `None` if braces were left out before it.
fn by_position<'u>(record: Type<'u>, list: &Frame<'u>) -> Option<Cursor<'u>> {
    let is_padding = |field: &Cursor| field.bit_width().is_some() && field.spelling().is_empty();
    let fields: Vec<_> = record.fields().into_iter().filter(|field| !is_padding(field)).collect();
    let values = list.cursor.children();
    let (mut next, mut member) = (0, None);
    for &value in values.get(base_classes(record.declaration()?).len()..list.visited as usize)? {
        match designated(value)[..] {
            [] => {
                let ty = fields.get(next)?.ty()?.canonical();
                let is_aggregate = ty.kind() == TypeKind::Record || ty.element().is_some();
                let is_whole = matches!(value.kind(), Kind::InitListExpr | Kind::StringLiteral)
                    || value.ty().is_some_and(|own| own.canonical().unqualified() == ty.unqualified());
                if is_aggregate && !is_whole {
                    return None;
                }
            }
            [named] => next = fields.iter().position(|field| field.key() == named.key())?,
            _ => return None,
        }
        (member, next) = (fields.get(next).copied(), next + 1);
    }
    member
}

/// What an assignment writes to, or for an element of an array, that array.
fn assigned(operation: Cursor<'_>) -> Option<Cursor<'_>> {
    // Of the other operators, only the comma gives a pointer to a function.
    if operation.ty()?.canonical().kind() != TypeKind::Pointer || operation.spelling() == "," {
        return None;
    }
    let is_around =
        |it: &Cursor| matches!(it.kind(), Kind::UnexposedExpr | Kind::ParenExpr | Kind::ArraySubscriptExpr);
    let mut left = std::iter::successors(operation.find_child(|_| true), |it| it.find_child(|_| true));
    let target = left.find(|it| !is_around(it))?;
    matches!(target.kind(), Kind::MemberRefExpr | Kind::DeclRefExpr).then(|| target.referenced())?
}
