//! When it matters that an object dies at another time, or is copied once more.
//!
//! Where a destructor's body is not known, a class that declares how it is copied is taken to be a value, whose
//! death only frees memory. Any other class with a destructor is taken to be a guard.

use super::ast::{self, SubNode, Subtree};
use super::effects::{Use, use_of};
use super::{code, traits};
use crate::clang::{Access, Cursor, Kind, Type, TypeKind};
use crate::parse::ParsedFile;

/// How many levels of members are looked into.
const DEEPEST: u32 = 5;

/// Parts of the names of the standard classes that do more than free memory when they die.
const STANDARD_GUARDS: [&str; 8] =
    ["lock", "thread", "fstream", "filebuf", "future", "promise", "scope_", "syncstream"];
/// The library functions that only manage memory.
const MEMORY_FUNCTIONS: [&str; 8] =
    ["exchange", "forward", "free", "malloc", "memcpy", "move", "size", "swap"];
/// The C library's functions that keep a pointer which they are given.
const KEEPERS: [&str; 7] =
    ["fmemopen", "pthread_create", "putenv", "setbuf", "setvbuf", "strtok", "strtok_r"];

/// Whether the program can notice when an object of this type is destroyed.
pub fn destruction_matters<'u>(file: &'u ParsedFile, ty: Type<'u>) -> bool {
    destruction_matters_within(file, ty, DEEPEST)
}

fn destruction_matters_within<'u>(file: &'u ParsedFile, ty: Type<'u>, depth: u32) -> bool {
    let ty = ty.canonical();
    let in_part = |part| depth > 0 && destruction_matters_within(file, part, depth - 1);
    let Some(class) = ty.declaration().filter(|_| traits::is_record(ty)) else {
        return ty.element().is_some_and(in_part);
    };
    if traits::is_incomplete(ty) {
        return true;
    }
    if ty.is_plain_data() || traits::is_plain_container(ty) {
        return false;
    }
    let destructor =
        |class: Cursor<'u>| traits::members(class).into_iter().find(|it| it.kind() == Kind::Destructor);
    if let Some(name) = traits::standard_name(ty) {
        let mut arguments = traits::type_arguments(ty);
        let is_polymorphic =
            |it: Type<'u>| it.declaration().and_then(destructor).is_some_and(Cursor::is_virtual);
        let has_own_deleter =
            |it: Type| traits::standard_name(it).is_none_or(|name| name != "default_delete");
        return match &*name {
            "unique_ptr" | "shared_ptr" => {
                arguments.next().is_none_or(|it| in_part(it) || is_polymorphic(it))
                    || arguments.any(has_own_deleter)
            }
            _ => STANDARD_GUARDS.iter().any(|guard| name.contains(guard)) || arguments.any(in_part),
        };
    }
    let is_noticed = |destructor: Cursor<'u>| match ast::body(destructor) {
        Some(body) => !only_manages_memory(file, body, &in_part),
        None => !declares_copy(class),
    };
    destructor(class).filter(|it| !it.is_defaulted()).is_some_and(is_noticed)
        || traits::parts(ty).into_iter().any(in_part)
}

/// Whether an object of this type may own storage, which a move hands over and its death frees.
pub fn is_owner(ty: Type<'_>) -> bool {
    is_owner_within(ty, DEEPEST)
}

fn is_owner_within(ty: Type<'_>, depth: u32) -> bool {
    let Some(class) = ty.canonical().declaration().filter(|_| traits::is_record(ty)) else { return false };
    if let Some(name) = traits::standard_name(ty) {
        let is_wrapper = matches!(&*name, "pair" | "tuple" | "optional" | "array");
        let is_view =
            ["iterator", "view", "span", "duration", "time_point"].iter().any(|it| name.contains(it));
        return if is_wrapper { traits::type_arguments(ty).any(is_owner) } else { !is_view };
    }
    traits::members(class).iter().any(|it| it.kind() == Kind::Destructor && !it.is_defaulted())
        || traits::parts(ty).into_iter().any(|part| depth == 0 || is_owner_within(part, depth - 1))
}

fn declares_copy(class: Cursor<'_>) -> bool {
    let is_usable = |it: &Cursor| !it.is_deleted() && it.access() == Some(Access::Public);
    traits::members(class).iter().any(|it| it.is_copy_constructor() && is_usable(it))
}

/// Whether the program can notice that an object of this type is copied or moved.
pub fn copying_matters<'u>(file: &'u ParsedFile, ty: Type<'u>) -> bool {
    let class = ty.canonical().declaration().filter(|&class| !traits::is_standard(class));
    let members = class.map(traits::members).unwrap_or_default().into_iter();
    let mut bodies =
        members.filter(|it| it.is_copy_constructor() || it.is_move_constructor()).filter_map(ast::body);
    bodies.any(|body| !only_manages_memory(file, body, &|_| false))
}

/// Whether a special member's body touches nothing but its objects' own fields and the heap.
fn only_manages_memory<'u>(
    file: &'u ParsedFile,
    body: Cursor<'u>,
    is_guard: &dyn Fn(Type<'u>) -> bool,
) -> bool {
    let reaches_out = |node: SubNode<'_, 'u>| {
        let target = || node.cursor().referenced();
        match node.kind() {
            Kind::CallExpr => ast::callee(node.cursor()).is_none_or(|it| {
                it.kind() != Kind::Constructor && !MEMORY_FUNCTIONS.contains(&&*it.spelling())
            }),
            Kind::DeclRefExpr => {
                target().is_some_and(|it| it.has_global_storage() && !node.ty().is_some_and(Type::is_const))
            }
            Kind::CXXDeleteExpr => node.children().filter_map(|it| it.ty()?.pointee()).any(is_guard),
            Kind::MemberRefExpr if use_of(file, node) == Use::Write => {
                let is_through_pointer =
                    |it: SubNode| it.kind() != Kind::CXXThisExpr && it.ty().is_some_and(traits::is_pointer);
                node.children().any(is_through_pointer)
                    || target().and_then(Cursor::ty).is_some_and(Type::is_reference)
            }
            Kind::UnaryOperator | Kind::ArraySubscriptExpr => use_of(file, node) == Use::Write,
            _ => false,
        }
    };
    !Subtree::of(body).nodes().any(reaches_out)
}

/// Whether a value of this type can point into another object.
pub fn can_hold_address(ty: Type<'_>) -> bool {
    can_hold_address_within(ty, DEEPEST)
}

fn can_hold_address_within(ty: Type<'_>, depth: u32) -> bool {
    let ty = ty.canonical();
    let in_part = |part| depth == 0 || can_hold_address_within(part, depth - 1);
    if traits::is_arithmetic(ty) || traits::is_plain_container(ty) || ty.kind() == TypeKind::Void {
        return false;
    }
    let Some(class) = ty.declaration().filter(|_| traits::is_record(ty)) else {
        return ty.element().is_none_or(in_part);
    };
    // A class that destroys and copies what its pointers lead to owns that.
    let is_value =
        traits::members(class).iter().any(|it| it.kind() == Kind::Destructor && !it.is_defaulted())
            && declares_copy(class);
    traits::is_standard(class) || !is_value && traits::parts(ty).into_iter().any(in_part)
}

/// Whether a function runs when the variable goes out of scope, by `__attribute__((cleanup))`.
pub fn has_cleanup<'u>(file: &'u ParsedFile, variable: Cursor<'u>) -> bool {
    const HARMLESS: [&str; 4] = ["unused", "aligned", "alignas", "uninitialized"];
    // The name of an attribute in a macro cannot always be read, so any that is not known counts.
    let is_harmless = |attribute: Cursor<'u>| {
        let place = attribute.extent().start().spelling();
        let name = place.and_then(|place| code::token_at(file.contents(place.file), place.offset));
        attribute.kind() == Kind::AlignedAttr
            || name.is_some_and(|name| HARMLESS.iter().any(|it| name.contains(it)))
    };
    variable.find_child(|child| child.is_attribute() && !is_harmless(child)).is_some()
}

/// Where an address is still held once its statement has run.
pub enum Holder<'u> {
    Nobody,
    Variable(Cursor<'u>),
    Unknown,
}

/// Follows an expression that is an address, or that holds one, up through its statement.
pub fn holder_of<'u>(file: &'u ParsedFile, mut node: SubNode<'_, 'u>) -> Holder<'u> {
    node = node.ancestors().filter(|it| it.kind() == Kind::LambdaExpr).last().unwrap_or(node);
    while let Some(parent) = node.parent() {
        let cursor = parent.cursor();
        let can_hold = parent.ty().is_none_or(can_hold_address);
        match parent.kind() {
            Kind::VarDecl | Kind::UnexposedDecl if can_hold => return Holder::Variable(cursor),
            Kind::BinaryOperator if ast::operator(file, cursor) == "=" => {
                return if can_hold && !node.is_first_child() { Holder::Unknown } else { Holder::Nobody };
            }
            Kind::CallExpr if ast::is_elided_copy(cursor) => {}
            Kind::CallExpr if may_keep(file, parent, node) => return Holder::Unknown,
            Kind::CallExpr => {
                let result = ast::callee(cursor).and_then(Cursor::result_type);
                if !can_hold && !result.is_some_and(|it| it.canonical().is_reference()) {
                    break;
                }
            }
            Kind::UnexposedExpr if !can_hold && use_of(file, node) == Use::Read => break,
            _ if !cursor.is_expression() => break,
            _ => {}
        }
        node = parent;
    }
    Holder::Nobody
}

/// Whether a call may store the address that `argument` is or holds, other than in its result.
fn may_keep<'u>(file: &'u ParsedFile, call: SubNode<'_, 'u>, argument: SubNode<'_, 'u>) -> bool {
    let Some(callee) = ast::callee(call.cursor()) else { return true };
    let name = callee.spelling();
    let is_method = callee.kind() == Kind::CXXMethod && !callee.is_static_method();
    let is_object = is_method && argument.is_first_child();
    let class = callee.semantic_parent().filter(|_| is_method).and_then(Cursor::ty);
    let is_holder = argument.ty().is_some_and(can_hold_address);
    if callee.location().is_in_system_header() || name.starts_with("__builtin") || name == "operator=" {
        let stores = !is_object
            && !callee.is_const_method()
            && name != "operator<<"
            && class.is_some_and(can_hold_address);
        return stores && is_holder || KEEPERS.contains(&&*name);
    }
    if let Some(body) = ast::body(callee).filter(|_| !callee.is_virtual()) {
        let tree = Subtree::of(body);
        let passes_on = |node: SubNode<'_, 'u>| match node.kind() {
            Kind::BinaryOperator => {
                node.ty().is_some_and(can_hold_address) && ast::operator(file, node.cursor()) == "="
            }
            Kind::CallExpr => node.cursor().arguments().filter_map(Cursor::ty).any(can_hold_address),
            _ => false,
        };
        return tree.nodes().any(passes_on);
    }
    // By convention an object does not hand itself out, and a reference to `const` is only borrowed.
    let is_borrowed = argument.ty().is_some_and(|it| it.is_const() && !traits::is_pointer(it));
    // A string or a container of numbers that a function gets by pointer is where it puts its result.
    let is_result =
        !is_method && argument.ty().and_then(Type::pointee).is_some_and(traits::is_plain_container);
    !is_object && !is_borrowed && !is_result && callee.kind() != Kind::Constructor
}
