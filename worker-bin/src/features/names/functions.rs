//! The parameters of functions, and the names in calls.

use crate::clang::{Cursor, Kind};

/// A function's parameters, also a template's.
pub fn parameters(function: Cursor<'_>) -> Vec<Cursor<'_>> {
    if function.kind() != Kind::FunctionTemplate {
        return function.arguments().collect();
    }
    function.children().into_iter().filter(|it| it.kind() == Kind::ParmDecl).collect()
}

/// Whether a function can be called with this many arguments.
pub fn takes(function: Cursor<'_>, count: usize) -> bool {
    let all = parameters(function);
    let is_optional = |it: &Cursor| is_pack(*it) || it.initializer().is_some();
    let takes_more = function.is_variadic() || all.iter().any(|&it| is_pack(it));
    all.get(count..).map_or(takes_more, |rest| rest.iter().all(is_optional))
}

pub fn is_pack(parameter: Cursor<'_>) -> bool {
    parameter.ty().is_some_and(|ty| ty.spelling().ends_with("..."))
}

/// A parameter's default, as code.
pub fn default_argument(parameter: Cursor<'_>) -> Option<String> {
    parameter.initializer()?;
    parameter.printed().split_once(" = ").map(|(_, value)| value.into())
}

/// The name that a call starts with, also in parentheses. For a prefix operator that is its symbol.
pub fn written_callee<'u>(call: Cursor<'u>) -> Option<Cursor<'u>> {
    let first = call.find_child(|_| true)?;
    let is_argument = call.arguments().next().is_some_and(|it| it.key() == first.key());
    let is_wrapper = |it: &&Cursor| matches!(it.kind(), Kind::ParenExpr | Kind::UnexposedExpr);
    let inner = |it: &Cursor<'u>| Some(it).filter(is_wrapper)?.find_child(Cursor::is_expression);
    let name = std::iter::successors(Some(first), inner).last()?;
    (!is_argument && matches!(name.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr)).then_some(name)
}
