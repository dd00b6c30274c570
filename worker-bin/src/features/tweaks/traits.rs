//! What can be done with a value of some type. Where libclang cannot tell, the answer is no.

use crate::clang::{Access, Cursor, Kind, Type, TypeKind};

/// How many levels of members and template arguments are looked into.
const DEEPEST: u32 = 6;

/// A number, a truth value or an enumerator.
pub fn is_arithmetic(ty: Type<'_>) -> bool {
    use TypeKind::*;
    let kind = ty.canonical().kind();
    matches!(
        kind,
        Bool | CharU | UChar | Char16 | Char32 | UShort | UInt | ULong | ULongLong | UInt128 | Enum
    ) || matches!(
        kind,
        CharS | SChar | WChar | Short | Int | Long | LongLong | Int128 | Float | Double | LongDouble
    )
}

pub fn is_pointer(ty: Type<'_>) -> bool {
    matches!(ty.canonical().kind(), TypeKind::Pointer | TypeKind::MemberPointer | TypeKind::NullPtr)
}

pub fn is_scalar(ty: Type<'_>) -> bool {
    is_arithmetic(ty) || is_pointer(ty)
}

pub fn is_record(ty: Type<'_>) -> bool {
    ty.canonical().kind() == TypeKind::Record
}

pub fn is_array(ty: Type<'_>) -> bool {
    ty.canonical().element().is_some()
}

pub fn is_integer(ty: Type<'_>) -> bool {
    use TypeKind::*;
    is_arithmetic(ty) && !matches!(ty.canonical().kind(), Enum | Float | Double | LongDouble)
}

/// Whether an expression's type is unknown until a template is instantiated.
pub fn is_dependent(ty: Type<'_>) -> bool {
    matches!(ty.canonical().kind(), TypeKind::Dependent | TypeKind::Auto) || ty.is_dependent()
}

/// A class that has only been declared. A template that is not instantiated yet may still be.
pub fn is_incomplete(ty: Type<'_>) -> bool {
    let class = ty.canonical().declaration().filter(|_| is_record(ty));
    class.is_some_and(|class| class.template().unwrap_or(class).definition().is_none() && ty.size().is_none())
}

pub fn is_standard(declaration: Cursor<'_>) -> bool {
    declaration
        .scopes()
        .filter(|scope| scope.kind() == Kind::Namespace)
        .last()
        .is_some_and(|it| it.spelling() == "std")
}

/// The name of a class of the standard library.
pub fn standard_name(ty: Type<'_>) -> Option<String> {
    ty.canonical().declaration().filter(|&class| is_standard(class)).map(Cursor::spelling)
}

/// A standard container of plain values, which points nowhere and does nothing visible when it dies.
pub fn is_plain_container(ty: Type<'_>) -> bool {
    let count = match standard_name(ty).as_deref() {
        Some("basic_string" | "vector" | "deque" | "list" | "set" | "unordered_set" | "array") => 1,
        Some("map" | "unordered_map" | "pair") => 2,
        _ => return false,
    };
    type_arguments(ty).take(count).all(|it| is_arithmetic(it) || is_plain_container(it))
}

pub fn type_arguments(ty: Type<'_>) -> impl Iterator<Item = Type<'_>> {
    ty.canonical().template_arguments()
}

/// What a class declares. An implicit instantiation shows no members, so those of its template stand in.
pub fn members(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    let own = class.definition().map(Cursor::children).unwrap_or_default();
    let pattern = class.template().and_then(Cursor::definition).filter(|_| own.is_empty());
    pattern.map_or(own, Cursor::children)
}

/// The types of the bases among a class's members.
pub fn bases<'u>(members: &[Cursor<'u>]) -> Vec<Type<'u>> {
    members
        .iter()
        .filter(|it| it.kind() == Kind::CXXBaseSpecifier)
        .filter_map(|it| Some(it.ty()?.canonical()))
        .collect()
}

pub fn is_constructor(member: Cursor<'_>) -> bool {
    member.kind() == Kind::Constructor || member.templated_kind() == Kind::Constructor
}

pub fn is_copyable(ty: Type<'_>) -> bool {
    is_copyable_within(ty, DEEPEST)
}

fn is_copyable_within(ty: Type<'_>, depth: u32) -> bool {
    let ty = ty.canonical();
    let part = |part| depth > 0 && is_copyable_within(part, depth - 1);
    let Some(class) = ty.declaration().filter(|_| is_record(ty)) else {
        return ty.element().map_or(is_scalar(ty) || ty.kind() == TypeKind::LValueReference, part);
    };
    let members = members(class);
    let copy = members.iter().find(|member| member.is_copy_constructor());
    let is_usable =
        |it: &Cursor| !it.is_deleted() && !it.is_explicit() && it.access() == Some(Access::Public);
    if copy.is_some_and(|copy| !is_usable(copy))
        || copy.is_none() && members.iter().any(|it| it.is_move_constructor())
    {
        return false;
    }
    match standard_name(ty).as_deref() {
        Some(
            "basic_string" | "shared_ptr" | "weak_ptr" | "function" | "allocator" | "less" | "hash"
            | "equal_to",
        ) => true,
        // A container declares that it can be copied even when its elements cannot.
        Some(_) if copy.is_some() => type_arguments(ty).all(part),
        _ if copy.is_some_and(|copy| !copy.is_defaulted()) => true,
        _ => {
            ty.size().is_some()
                && ty.fields().iter().filter_map(|it| it.ty()).chain(bases(&members)).all(part)
        }
    }
}

/// The types of a class's fields and bases.
pub fn parts(ty: Type<'_>) -> Vec<Type<'_>> {
    let members = ty.canonical().declaration().map(members).unwrap_or_default();
    ty.canonical().fields().iter().filter_map(|field| field.ty()).chain(bases(&members)).collect()
}

/// Whether a field needs no initialiser in a constructor.
pub fn can_be_left_out(field: Cursor<'_>) -> bool {
    can_be_left_out_within(field, DEEPEST)
}

fn can_be_left_out_within(field: Cursor<'_>, depth: u32) -> bool {
    has_initializer(field)
        || field
            .ty()
            .is_some_and(|ty| !ty.canonical().is_const() && is_default_constructible_within(ty, depth))
}

pub fn has_initializer(field: Cursor<'_>) -> bool {
    let is_plain = field.bit_width().is_none() && !field.ty().is_some_and(is_array);
    let end = |cursor: Cursor| cursor.extent().end().place().map(|place| place.offset);
    is_plain && field.find_child(|child| child.is_expression() && end(child) == end(field)).is_some()
}

pub fn is_default_constructible(ty: Type<'_>) -> bool {
    is_default_constructible_within(ty, DEEPEST)
}

fn is_default_constructible_within(ty: Type<'_>, depth: u32) -> bool {
    let ty = ty.canonical();
    let part = |part| depth > 0 && is_default_constructible_within(part, depth - 1);
    let Some(class) = ty.declaration().filter(|_| is_record(ty)) else {
        return ty.element().map_or(is_scalar(ty), part);
    };
    let members = members(class);
    if let Some(default) = members.iter().find(|member| member.is_default_constructor()) {
        return !default.is_deleted() && default.access() != Some(Access::Private);
    }
    match standard_name(ty).as_deref() {
        Some("unique_ptr" | "basic_string") => true,
        Some("pair" | "tuple") => type_arguments(ty).all(part),
        _ => {
            ty.size().is_some()
                && !members.iter().any(|&member| is_constructor(member))
                && ty.fields().into_iter().all(|field| depth > 0 && can_be_left_out_within(field, depth - 1))
                && bases(&members).into_iter().all(part)
        }
    }
}

/// The classes and enumerations that a type is made of, through pointers, arrays and template arguments.
pub fn classes_in<'u>(ty: Type<'u>, found: &mut impl FnMut(Cursor<'u>) -> bool) {
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop().map(Type::canonical) {
        pending
            .extend([ty.pointee(), ty.element(), ty.result()].into_iter().flatten().chain(ty.parameters()));
        if ty.declaration().is_some_and(&mut *found) {
            pending.extend(type_arguments(ty));
        }
    }
}

/// The classes that constructing or destroying a member of this type may need whole, as `unique_ptr` does.
pub fn owned_classes(ty: Type<'_>) -> Vec<Cursor<'_>> {
    let arguments = type_arguments(ty).filter(|&argument| is_record(argument));
    arguments.flat_map(|it| it.declaration().into_iter().chain(owned_classes(it))).collect()
}

/// Whether a class has a move constructor of its own.
pub fn is_movable(ty: Type<'_>) -> bool {
    let members = ty.canonical().declaration().map(members).unwrap_or_default();
    members
        .iter()
        .any(|it| it.is_move_constructor() && !it.is_deleted() && it.access() == Some(Access::Public))
}

/// Whether `return {};` suits a result of this type. Library classes that are not instantiated yet go by their names.
pub fn can_return_empty_braces(ty: Type<'_>) -> bool {
    const EMPTY_BY_DEFAULT: &str = "basic_string basic_string_view deque function list map optional set shared_ptr span \
        unique_ptr unordered_map unordered_set vector weak_ptr";
    let members = ty.canonical().declaration().filter(|_| is_record(ty)).map(members).unwrap_or_default();
    standard_name(ty).is_some_and(|name| EMPTY_BY_DEFAULT.split(' ').any(|it| it == name))
        || is_default_constructible(ty)
            && !members.iter().any(|it| it.is_default_constructor() && it.is_explicit())
}
