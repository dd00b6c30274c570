//! What an expression evaluates to, and how a call receives it.

use crate::clang::{Cursor, Kind, Type, TypeKind, Value};
use crate::features::names::functions::parameters;
use crate::features::types;
use crate::parse::ParsedFile;
use crate::protocol::reading::{Passing, PassingMode};
use crate::text::Span;

/// The value of an enumerator, or of a variable or expression that is a constant number.
pub(super) fn of(cursor: Cursor<'_>) -> Option<String> {
    use TypeKind::*;
    let ty = cursor.ty()?.canonical().non_reference();
    let enumeration = ty.declaration().filter(|it| it.kind() == Kind::EnumDecl);
    let stored = enumeration.and_then(Cursor::enum_integer_type).map_or(ty, Type::canonical);
    let is_unsigned =
        matches!(stored.kind(), Bool | CharU | UChar | Char16 | Char32 | UShort | UInt | ULong | ULongLong);
    let is_signed = matches!(stored.kind(), CharS | SChar | WChar | Short | Int | Long | LongLong);
    if !(is_unsigned || is_signed || matches!(stored.kind(), Float | Double | LongDouble)) {
        return None;
    }
    let of_enumerator = |it: Cursor| match is_unsigned {
        true => i128::from(it.enumerator_unsigned_value()),
        false => i128::from(it.enumerator_value()),
    };
    let number = match cursor.kind() {
        // In a template, Clang has not worked the values out.
        Kind::EnumConstantDecl if cursor.scopes().any(|it| it.kind().is_template()) => return None,
        Kind::EnumConstantDecl => return Some(with_hex(of_enumerator(cursor))),
        _ => match cursor.evaluate()? {
            Value::Signed(number) => i128::from(number),
            Value::Unsigned(number) => i128::from(number),
            Value::Float(number) if stored.kind() == Float => return Some(format!("{:?}", number as f32)),
            Value::Float(number) => return Some(format!("{number:?}")),
            Value::Text(_) => return None,
        },
    };
    let is_it = |it: Cursor| it.kind() == Kind::EnumConstantDecl && of_enumerator(it) == number;
    Some(match enumeration.and_then(|enumeration| enumeration.find_child(is_it)) {
        Some(enumerator) => format!("{} ({number})", enumerator.spelling()),
        None if ty.kind() == Bool => (number != 0).to_string(),
        None => with_hex(number),
    })
}

fn with_hex(number: i128) -> String {
    match number {
        0..10 => number.to_string(),
        _ if number < 0 && number >= i32::MIN.into() => format!("{number} ({:#x})", number as u32),
        _ => format!("{number} ({:#x})", number as u64),
    }
}

/// How the call around it receives the last node of `path`, if that is a whole argument.
pub(super) fn passing<'u>(file: &'u ParsedFile, path: &[(Cursor<'u>, Span)]) -> Option<Passing> {
    let &(argument, span) = path.last()?;
    let &(call, _) =
        path.iter().rfind(|&&(_, outer)| outer != span).filter(|(it, _)| it.kind() == Kind::CallExpr)?;
    let callee =
        call.referenced().filter(|it| it.kind().is_function() && !it.spelling().starts_with("operator"))?;
    let index = call.arguments().position(|it| file.span(it.extent()) == Some(span))?;
    let parameter = *parameters(callee).get(index)?;
    let (wanted, given) = (parameter.ty()?, argument.ty()?);
    let mode = match wanted.canonical() {
        ty if !ty.is_reference() => PassingMode::Value,
        ty if ty.non_reference().is_const() => PassingMode::ConstReference,
        _ => PassingMode::Reference,
    };
    let essence = |ty: Type<'u>| {
        let ty = ty.canonical().non_reference();
        ty.pointee().or(ty.element()).map_or((false, ty.unqualified()), |target| (true, target.unqualified()))
    };
    let converted_to =
        (essence(wanted) != essence(given) && types::is_known(wanted)).then(|| types::spelled(wanted));
    // Which later declaration the call refers to depends on what the parse has left out.
    let declared = parameters(callee.canonical()).get(index).map(|first| first.spelling());
    let name = declared.filter(|name| !name.is_empty()).unwrap_or_else(|| parameter.spelling());
    Some(Passing { mode, parameter: name, converted_to })
}
