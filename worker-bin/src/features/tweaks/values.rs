//! Value categories. libclang does not tell them, so they follow from an expression's form.

use super::ast::{self, SubNode};
use super::printer::Printer;
use super::{Verdict, code, traits};
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::features::includes;
use crate::parse::ParsedFile;
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Lvalue,
    Xvalue,
    Prvalue,
}

/// `None` if the form does not tell.
pub fn category<'u>(file: &'u ParsedFile, node: SubNode<'_, 'u>) -> Option<Category> {
    use Category::*;
    let of_result = |ty: Type| match ty.canonical().kind() {
        TypeKind::LValueReference => Lvalue,
        TypeKind::RValueReference => Xvalue,
        _ => Prvalue,
    };
    let (cursor, first) = (node.cursor(), node.children().next());
    Some(match node.kind() {
        Kind::DeclRefExpr | Kind::MemberRefExpr if cursor.referenced()?.kind() == Kind::EnumConstantDecl => {
            Prvalue
        }
        Kind::MemberRefExpr => match first.filter(|it| it.ty().is_some_and(traits::is_record)) {
            Some(object) if category(file, object.stripped())? != Lvalue => Xvalue,
            _ => Lvalue,
        },
        Kind::DeclRefExpr | Kind::ArraySubscriptExpr | Kind::StringLiteral | Kind::CXXTypeidExpr => Lvalue,
        Kind::CompoundAssignOperator if file.is_cxx() => Lvalue,
        Kind::UnaryOperator | Kind::BinaryOperator => match &*ast::operator(file, cursor) {
            "*" if node.kind() == Kind::UnaryOperator => Lvalue,
            "++" | "--" if file.is_cxx() && first?.cursor().extent().start() != cursor.extent().start() => {
                Lvalue
            }
            "=" | ".*" | "->*" if file.is_cxx() => Lvalue,
            "," | "" => return None,
            _ => Prvalue,
        },
        Kind::ParenExpr => category(file, first?)?,
        Kind::CallExpr if ast::is_elided_copy(cursor) => Prvalue,
        Kind::CallExpr => match ast::callee(cursor) {
            Some(callee) => of_result(callee.result_type()?),
            None => of_result(first?.ty()?.pointee()?.result()?),
        },
        Kind::ConditionalOperator => {
            let is_lvalue = |branch: SubNode<'_, 'u>| {
                // A conversion that only adds `const` leaves the object what it is.
                let is_converted =
                    branch.kind() == Kind::UnexposedExpr && !branch.ty().is_some_and(Type::is_const);
                !is_converted && category(file, branch.stripped()) == Some(Lvalue)
            };
            if file.is_cxx() && node.children().skip(1).all(is_lvalue) { Lvalue } else { Prvalue }
        }
        kind if ast::is_cast(kind) => cast_category(file, node).unwrap_or(Prvalue),
        _ => Prvalue,
    })
}

/// That of a cast to a reference. A cast's own type does not show the reference.
fn cast_category<'u>(file: &'u ParsedFile, cast: SubNode<'_, 'u>) -> Option<Category> {
    let (text, span) = ast::text_and_span(file, cast.cursor())?;
    let operand = cast.children().last()?.cursor().extent().start().place()?.offset;
    let target = code::pieces(text, Span::new(span.start, operand));
    match target.map(|it| it.text).filter(|it| !matches!(*it, "(" | ")" | ">")).last()? {
        "&" => Some(Category::Lvalue),
        "&&" => Some(Category::Xvalue),
        _ => {
            let alias = cast.children().find(|it| it.kind() == Kind::TypeRef).and_then(SubNode::ty)?;
            (alias.kind() == TypeKind::LValueReference).then_some(Category::Lvalue)
        }
    }
}

/// Code that makes an rvalue of the variable `name`.
pub fn moved<'u>(file: &'u ParsedFile, printer: &Printer<'u>, ty: Type<'u>, name: &str) -> Verdict<String> {
    if has_utility(file) {
        return Ok(format!("std::move({name})"));
    }
    Ok(format!("static_cast<{}>({name})", printer.declare(ty, "&&")?))
}

/// Code that gives the forwarding reference `name` the category of what it was bound to.
pub fn forwarded(file: &ParsedFile, name: &str) -> String {
    format!("{}<decltype({name})>({name})", if has_utility(file) { "std::forward" } else { "static_cast" })
}

fn has_utility(file: &ParsedFile) -> bool {
    file.header_facts().is_some_and(|header_facts| includes::declares_standard(header_facts, "forward"))
}

/// The type of the parameter that a call passes `argument` to.
pub fn parameter_type<'u>(call: Cursor<'u>, argument: Cursor<'u>) -> Option<Type<'u>> {
    let callee = ast::callee(call);
    let function =
        callee.and_then(Cursor::ty).or_else(|| call.children().first()?.ty()?.canonical().pointee())?;
    let index = call.arguments().position(|it| it.key() == argument.key())?;
    // The object of a member operator counts among the call's arguments.
    let is_operator_method = callee.is_some_and(|it| it.kind() == Kind::CXXMethod)
        && call.arguments().count() > function.parameters().count()
        && !function.is_variadic_function();
    function.parameters().nth(index.checked_sub(usize::from(is_operator_method))?).map(Type::canonical)
}
