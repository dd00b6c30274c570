//! The facts of a declaration.

use super::{comments, layout, values, wrapping};
use crate::clang::{Access, Cursor, Kind, Type};
use crate::features::names::declarations::Declarations;
use crate::features::names::functions::{default_argument, parameters};
use crate::features::names::symbols::aliased;
use crate::features::types;
use crate::headers::search_path::{Listings, SearchPath};
use crate::headers::standard;
use crate::parse::ParsedFile;
use crate::protocol::names::{SymbolFlags, SymbolKind};
use crate::protocol::reading::{Hover, Parameter, Seen};
use crate::protocol::structure::Part;

/// A longer initializer, such as a table, is left out of a variable's declaration.
const LONGEST_INITIALIZER: u32 = 1000;

pub(super) fn describe<'u>(file: &'u ParsedFile, cursor: Cursor<'u>) -> Option<Hover> {
    let mut declarations = Declarations::new(&file.unit, Some(file));
    let declared = declarations.get(cursor)?;
    let kind = declared.kind;
    let is_specialization =
        kind.is_record() && cursor.template().is_some() && cursor.kind() != Kind::ClassTemplate;
    let name = if is_specialization { cursor.display_name() } else { declared.name.clone() };
    // A member comes with its class.
    let owner =
        std::iter::once(cursor).chain(cursor.scopes().take_while(|it| it.kind().is_record())).last()?;
    let mut hover = Hover {
        kind: kind_in_words(cursor, kind).into(),
        name: if name.is_empty() { "(anonymous)".into() } else { types::without_places(&name) },
        provider: declarations
            .get(owner)
            .map(|it| provider(file, owner, &it.scope.prefix))
            .unwrap_or_default(),
        documentation: comments::documentation(&file.unit, cursor),
        scope: scope(cursor),
        declaration: declaration(cursor),
        layout: layout::of(&file.unit, cursor),
        ..Hover::default()
    };
    let is_numbered = |it: Cursor| {
        it.location().spelling() != it.location().place()
            && it.spelling().ends_with(|last: char| last.is_ascii_digit())
    };
    hover.may_be_misnumbered = file.input.focus.is_some() && cursor.scopes().chain([cursor]).any(is_numbered);
    let is_cut = file.input.focus.as_ref().is_some_and(|focus| focus.part != Part::Declarations);
    if is_cut && kind != SymbolKind::Namespace && !declared.flags.contains(SymbolFlags::LOCAL) {
        let all = [Some(cursor), Some(cursor.canonical()), cursor.definition()].into_iter().flatten();
        let declarations = all.filter_map(|it| file.span(it.extent())).collect();
        hover.seen = Some(Seen { symbol: declared.id, declarations });
    }
    let ty = match cursor.kind() {
        Kind::TypeAliasTemplateDecl | Kind::TypedefDecl | Kind::TypeAliasDecl => aliased(cursor),
        Kind::NonTypeTemplateParameter | Kind::EnumConstantDecl => cursor.ty(),
        _ => cursor.ty().filter(|_| kind.is_variable()),
    };
    hover.ty = ty.map(types::name);
    if let Some(function) = kind.is_callable().then_some(cursor).or_else(|| call_operator(ty?)) {
        let has_result = !matches!(kind, SymbolKind::Constructor | SymbolKind::Destructor);
        hover.returns = function.result_type().filter(|_| has_result).map(types::name);
        hover.parameters = parameters(function).into_iter().map(parameter).collect();
    }
    match cursor.kind() {
        Kind::VarDecl | Kind::EnumConstantDecl => hover.value = values::of(cursor).unwrap_or_default(),
        kind if kind == Kind::ParmDecl || kind.is_template_parameter() => {
            let function =
                cursor.semantic_parent().filter(|it| it.kind().is_function() || it.kind().is_record());
            hover.function_documentation =
                function.map(|it| comments::documentation(&file.unit, it)).unwrap_or_default();
        }
        _ => {}
    }
    Some(hover)
}

fn parameter(cursor: Cursor<'_>) -> Parameter {
    Parameter {
        ty: cursor.ty().map(types::name).unwrap_or_default(),
        name: cursor.spelling(),
        default: default_argument(cursor),
    }
}

/// The function that a lambda's type stands for.
pub fn call_operator(closure: Type<'_>) -> Option<Cursor<'_>> {
    let class = closure
        .canonical()
        .non_reference()
        .declaration()
        .filter(|it| it.spelling().starts_with("(lambda"))?;
    class.find_child(|member| member.kind().is_function() && member.spelling() == "operator()")
}

fn kind_in_words(cursor: Cursor<'_>, kind: SymbolKind) -> &'static str {
    match kind {
        SymbolKind::Namespace => "namespace",
        SymbolKind::NamespaceAlias => "namespace-alias",
        SymbolKind::Class => "class",
        SymbolKind::Struct => "struct",
        SymbolKind::Union => "union",
        SymbolKind::Enum => "enum",
        SymbolKind::Enumerator => "enumerator",
        SymbolKind::TypeAlias => "type-alias",
        SymbolKind::Concept => "concept",
        SymbolKind::Function => "function",
        SymbolKind::Method => "instance-method",
        SymbolKind::StaticMethod => "static-method",
        SymbolKind::Constructor => "constructor",
        SymbolKind::Destructor => "destructor",
        SymbolKind::Conversion => "conversion-func",
        SymbolKind::Variable => "variable",
        SymbolKind::Field => "field",
        SymbolKind::StaticField => "static-property",
        SymbolKind::Parameter => "param",
        SymbolKind::TemplateParameter => match cursor.kind() {
            Kind::NonTypeTemplateParameter => "non-type-template-param",
            Kind::TemplateTemplateParameter => "template-template-param",
            _ => "template-type-param",
        },
        SymbolKind::Label => "label",
        SymbolKind::Macro => "macro",
        SymbolKind::Module => "module",
        SymbolKind::Using => "using",
    }
}

/// The classes and functions around it, else its namespace.
fn scope(cursor: Cursor<'_>) -> String {
    let (mut locals, mut namespaces) = (Vec::new(), Vec::new());
    for scope in cursor.scopes() {
        match scope.kind() {
            Kind::Namespace if !scope.is_inline_namespace() && !scope.is_anonymous() => {
                namespaces.insert(0, scope.spelling())
            }
            kind if kind.is_record() || kind == Kind::EnumDecl => locals.insert(0, scope.display_name()),
            kind if kind.is_function() => locals.insert(0, scope.spelling()),
            _ => {}
        }
    }
    if locals.is_empty() && !namespaces.is_empty() {
        return format!("namespace {}", namespaces.join("::"));
    }
    types::without_places(&locals.join("::"))
}

fn declaration(cursor: Cursor<'_>) -> String {
    let initializer = cursor.initializer().and_then(|it| it.extent().place());
    let printed = match cursor.kind() {
        Kind::LabelStmt => cursor.spelling() + ":",
        _ if initializer.is_some_and(|(_, span)| span.len() > LONGEST_INITIALIZER) => {
            cursor.printed_without_initializer()
        }
        _ => cursor.printed(),
    };
    let access = match cursor.access().filter(|_| !printed.is_empty()) {
        Some(Access::Public) => "public: ",
        Some(Access::Protected) => "protected: ",
        Some(Access::Private) => "private: ",
        None => "",
    };
    access.to_owned() + &wrapping::declaration(&printed)
}

/// The header to include for a declaration at namespace scope, or a macro. Empty if it is this file's.
pub(super) fn provider<'u>(file: &'u ParsedFile, cursor: Cursor<'u>, scope: &str) -> String {
    // A header that only announces a class does not provide it.
    let location = cursor.definition().filter(|it| it.kind().is_record()).unwrap_or(cursor).location();
    let Some(place) = location.place().filter(|it| !file.is_own(it.file) && cursor.kind() != Kind::Namespace)
    else {
        return String::new();
    };
    let command = &file.input.command;
    let listed = standard::find(command.language, scope, &cursor.spelling())
        .first()
        .filter(|_| file.unit.is_in_library(location));
    let spelled = || {
        let header = file.unit.path(place.file);
        let through_links = || SearchPath::new(command, file.path(), &mut Listings::default()).spell(&header);
        SearchPath::unlisted(command, file.path()).spell(&header).or_else(through_links)
    };
    let is_public = |header: &String| !header.starts_with("<bits/") && !header.starts_with("<__");
    listed
        .map(|name| format!("<{}>", name.header))
        .or_else(|| spelled().filter(is_public))
        .unwrap_or_default()
}
