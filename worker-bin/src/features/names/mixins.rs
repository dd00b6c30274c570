//! Follows a class's bases through templates that derive from their arguments.

use super::symbols::written_class;
use crate::clang::{Cursor, Kind, Type, TypeKind};

/// A template may derive from itself with other arguments.
const DEEPEST: usize = 8;

/// The classes that `base`, if it is an instantiation such as `Logged<Shape>`, derives from through its arguments.
pub(super) fn mixed_in(base: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut found = Vec::new();
    gather(base, &arguments(base.ty(), Some), DEEPEST, &mut found);
    found
}

fn gather<'u>(class: Cursor<'u>, given: &[Option<Type<'u>>], depth: usize, found: &mut Vec<Cursor<'u>>) {
    let written =
        written_class(class).filter(|it| it.kind() == Kind::ClassTemplate && depth > 0 && !given.is_empty());
    let specifiers =
        written.into_iter().flat_map(Cursor::children).filter(|it| it.kind() == Kind::CXXBaseSpecifier);
    let substituted = |ty: Type<'u>| parameter_number(ty).map_or(Some(ty), |number| *given.get(number)?);
    for ty in specifiers.filter_map(Cursor::ty) {
        if parameter_number(ty).is_none() {
            let template = ty.declaration().filter(|_| ty.canonical().kind() != TypeKind::Record);
            template.inspect(|&it| gather(it, &arguments(Some(ty), substituted), depth - 1, found));
        } else if let Some(argument) = substituted(ty).map(Type::canonical)
            && let Some(class) =
                argument.declaration().filter(|it| it.kind().is_record() && !found.contains(it))
        {
            found.push(class);
            gather(class, &arguments(Some(argument), Some), depth - 1, found);
        }
    }
}

/// `None` stands for one that is no type.
fn arguments<'u>(
    ty: Option<Type<'u>>,
    substituted: impl Fn(Type<'u>) -> Option<Type<'u>>,
) -> Vec<Option<Type<'u>>> {
    let count = ty.and_then(Type::template_argument_count).unwrap_or(0);
    (0..count).map(|number| substituted(ty?.template_argument(number)?)).collect()
}

/// Which parameter of the outermost template a type is. libclang tells that only in its spelling.
fn parameter_number(ty: Type<'_>) -> Option<usize> {
    ty.canonical().spelling().strip_prefix("type-parameter-0-")?.parse().ok()
}
