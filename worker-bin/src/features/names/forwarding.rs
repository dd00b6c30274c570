//! Finds the constructor that a call of `make_unique`, `emplace_back` or their like ends in.
//!
//! A precompiled header has no function bodies to follow, so the class comes from a template argument, and the
//! constructor from the types of the call's arguments.

use super::symbols::written_class;
use crate::clang::{Cursor, Kind, Type, TypeKind, Visit};

pub fn may_construct(function: &str) -> bool {
    matches!(
        function,
        "make_unique"
            | "make_shared"
            | "make_optional"
            | "allocate_shared"
            | "construct_at"
            | "emplace"
            | "emplace_back"
            | "emplace_front"
    )
}

/// The expression that names what a call calls.
pub fn callee_name(call: Cursor<'_>) -> Option<Cursor<'_>> {
    std::iter::successors(Some(call), |it| it.find_child(|_| true))
        .find(|it| matches!(it.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr))
}

/// `None` also where two constructors fit equally well.
pub fn constructor(call: Cursor<'_>) -> Option<Cursor<'_>> {
    let callee = call.referenced()?;
    let name = callee.spelling();
    let (ty, skipped) = match name.as_str() {
        _ if !may_construct(&name) => return None,
        "allocate_shared" | "construct_at" => (callee.template_argument_type(0)?, 1),
        _ if name.starts_with("make_") => (callee.template_argument_type(0)?, 0),
        _ => {
            let container = callee.semantic_parent()?;
            let container_name = container.spelling();
            let takes_position =
                name == "emplace" && matches!(container_name.as_str(), "vector" | "deque" | "list");
            let element = container.ty()?.template_argument(0).filter(|_| !container_name.contains("map"))?;
            (element, usize::from(takes_position))
        }
    };
    let arguments: Vec<_> = call.arguments().skip(skipped).map(Cursor::ty).collect::<Option<_>>()?;
    let mut fits: Vec<(u32, Cursor)> = Vec::new();
    written_class(ty.canonical().declaration()?)?.walk(|member, _| {
        let is_constructor = member.kind() == Kind::Constructor
            || member.kind() == Kind::FunctionTemplate && member.templated_kind() == Kind::Constructor;
        if is_constructor && !member.is_deleted() {
            fits.extend(fit(member, &arguments).map(|score| (score, member)));
        }
        Visit::Skip
    });
    fits.sort_by_key(|&(score, _)| score);
    match fits[..] {
        [.., (second, _), (best, _)] if second == best => None,
        _ => fits.last().map(|&(_, constructor)| constructor),
    }
}

/// Whether Clang declared a member itself, as it does a missing copy constructor.
pub fn is_compiler_made(member: Cursor<'_>) -> bool {
    member.semantic_parent().is_some_and(|class| class.location() == member.location())
}

/// Higher for a closer match.
fn fit(constructor: Cursor<'_>, arguments: &[Type<'_>]) -> Option<u32> {
    let mut parameters = constructor.children();
    parameters.retain(|it| it.kind() == Kind::ParmDecl);
    let defaulted = parameters.get(arguments.len()..)?;
    if defaulted.iter().any(|it| it.initializer().is_none()) {
        return None;
    }
    parameters.iter().zip(arguments).map(|(parameter, &argument)| closeness(parameter.ty()?, argument)).sum()
}

fn closeness(parameter: Type<'_>, argument: Type<'_>) -> Option<u32> {
    use TypeKind::*;
    let [parameter, argument] = [parameter, argument].map(|ty| ty.canonical().non_reference().unqualified());
    let target = |ty: Type| ty.pointee().or(ty.element()).map(|it| it.unqualified().spelling());
    let is_address = |ty: Type| matches!(ty.kind(), Pointer | ConstantArray | NullPtr | FunctionProto);
    let is_fraction = |ty: Type| matches!(ty.kind(), Float | Double | LongDouble);
    match (parameter.kind(), argument.kind()) {
        _ if parameter == argument => Some(8),
        (Pointer, _) if is_address(argument) => {
            Some(if target(parameter) == target(argument) { 7 } else { 4 })
        }
        (Unexposed, _) => Some(5),
        (Record, _) => Some(2),
        (_, Record) => Some(1),
        (Bool, _) => Some(3),
        (Pointer | Enum, _) => None,
        _ if is_address(argument) => None,
        _ => Some(if is_fraction(parameter) == is_fraction(argument) { 6 } else { 4 }),
    }
}
