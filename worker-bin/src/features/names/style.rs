//! The type and modifiers of a name's semantic token, as clangd chooses them.

use super::declarations::{Declarations, Scope};
use super::symbols::aliased;
use crate::clang::{Cursor, Kind, Linkage, Type, TypeKind};
use crate::protocol::names::{Modifiers, SymbolFlags, SymbolKind, TokenType};

pub fn of_declaration(
    cursor: Cursor<'_>,
    kind: SymbolKind,
    flags: SymbolFlags,
    scope: &Scope,
) -> (TokenType, Modifiers) {
    let token = match kind {
        SymbolKind::Macro => return (TokenType::Macro, Modifiers::GLOBAL_SCOPE),
        SymbolKind::Using => {
            let is_type = cursor.ty().is_some_and(|ty| ty.kind() != TypeKind::Dependent);
            let token = if is_type { TokenType::Type } else { TokenType::Unknown };
            return (token, Modifiers::DEPENDENT_NAME | Modifiers::CLASS_SCOPE);
        }
        SymbolKind::Label => return (TokenType::Label, Modifiers::empty()),
        SymbolKind::Namespace | SymbolKind::NamespaceAlias | SymbolKind::Module => TokenType::Namespace,
        SymbolKind::Class | SymbolKind::Struct | SymbolKind::Union => TokenType::Class,
        SymbolKind::Constructor | SymbolKind::Destructor => TokenType::Class,
        SymbolKind::Enum => TokenType::Enum,
        SymbolKind::Enumerator => TokenType::EnumConstant,
        SymbolKind::TypeAlias => aliased(cursor).and_then(token_of_type).unwrap_or(TokenType::Typedef),
        SymbolKind::Concept => TokenType::Concept,
        SymbolKind::Function => TokenType::Function,
        SymbolKind::Method | SymbolKind::Conversion => TokenType::Method,
        SymbolKind::StaticMethod => TokenType::StaticMethod,
        SymbolKind::Variable if scope.function.is_some() => TokenType::LocalVariable,
        SymbolKind::Variable => TokenType::Variable,
        SymbolKind::Field => TokenType::Field,
        SymbolKind::StaticField => TokenType::StaticField,
        SymbolKind::Parameter => TokenType::Parameter,
        SymbolKind::TemplateParameter => TokenType::TemplateParameter,
    };
    let mut modifiers = match kind {
        SymbolKind::Parameter => Modifiers::FUNCTION_SCOPE,
        _ if scope.is_type && !is_in_enum(cursor, kind) => Modifiers::CLASS_SCOPE,
        _ if scope.function.is_some() => Modifiers::FUNCTION_SCOPE,
        SymbolKind::TemplateParameter => Modifiers::empty(),
        _ if cursor.linkage() == Linkage::External => Modifiers::GLOBAL_SCOPE,
        _ => Modifiers::FILE_SCOPE,
    };
    let is_static = matches!(kind, SymbolKind::StaticMethod | SymbolKind::StaticField)
        || token == TokenType::LocalVariable && cursor.is_static();
    let is_abstract = flags.contains(SymbolFlags::PURE_VIRTUAL) || kind.is_record() && cursor.is_abstract();
    let is_special = matches!(kind, SymbolKind::Constructor | SymbolKind::Destructor);
    modifiers.set(Modifiers::READONLY, is_readonly(cursor, kind));
    modifiers.set(Modifiers::STATIC, is_static);
    modifiers.set(Modifiers::ABSTRACT, is_abstract);
    modifiers.set(Modifiers::CONSTRUCTOR_OR_DESTRUCTOR, is_special);
    modifiers.set(Modifiers::VIRTUAL, flags.contains(SymbolFlags::VIRTUAL));
    modifiers.set(Modifiers::DEPRECATED, flags.contains(SymbolFlags::DEPRECATED));
    modifiers.set(Modifiers::DEFAULT_LIBRARY, flags.contains(SymbolFlags::SYSTEM));
    (token, modifiers)
}

/// The token of an `auto` or `decltype` that stands for `ty`.
pub fn of_deduced<'u>(ty: Type<'u>, declarations: &mut Declarations<'u>) -> Option<(TokenType, Modifiers)> {
    let token = token_of_type(ty)?;
    let modifiers = match ty.canonical().declaration().and_then(|it| declarations.get(it)) {
        Some(declared) => declared.modifiers - Modifiers::ABSTRACT - Modifiers::DEPRECATED,
        None if token == TokenType::Primitive => Modifiers::GLOBAL_SCOPE | Modifiers::DEFAULT_LIBRARY,
        None => Modifiers::empty(),
    };
    Some((token, modifiers | Modifiers::DEDUCED))
}

fn is_in_enum(cursor: Cursor<'_>, kind: SymbolKind) -> bool {
    kind == SymbolKind::Enumerator && !cursor.scopes().any(|scope| scope.kind().is_record())
}

fn token_of_type(ty: Type<'_>) -> Option<TokenType> {
    use TypeKind::*;
    let canonical = ty.canonical();
    match canonical.kind() {
        Record if canonical.declaration()?.is_anonymous() && canonical.spelling().contains("(lambda at ") => {
            None
        }
        Record => Some(TokenType::Class),
        Enum => Some(TokenType::Enum),
        Void | Bool | CharU | UChar | Char16 | Char32 | UShort | UInt | ULong | ULongLong | UInt128
        | CharS | SChar | WChar | Short | Int | Long | LongLong | Int128 | Float | Double | LongDouble
        | NullPtr => Some(TokenType::Primitive),
        Unexposed if ty.kind() == Unexposed => {
            let spelling = canonical.unqualified().spelling();
            let position = spelling.strip_prefix("type-parameter-").filter(|rest| !rest.contains([':', '<']));
            position.map(|_| TokenType::TemplateParameter)
        }
        _ => None,
    }
}

fn is_readonly(cursor: Cursor<'_>, kind: SymbolKind) -> bool {
    match kind {
        SymbolKind::Enumerator => true,
        SymbolKind::TemplateParameter => cursor.kind() == Kind::NonTypeTemplateParameter,
        SymbolKind::Method | SymbolKind::Conversion => cursor.is_const_method(),
        SymbolKind::Function | SymbolKind::StaticMethod => cursor.result_type().is_some_and(is_constant),
        _ => kind.is_variable() && cursor.ty().is_some_and(is_constant),
    }
}

/// Whether a value is `const`, or leads to one that is.
pub fn is_constant(ty: Type<'_>) -> bool {
    std::iter::successors(Some(ty.canonical()), |ty| ty.pointee().or_else(|| ty.element()))
        .any(Type::is_const)
}
