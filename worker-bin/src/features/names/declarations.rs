//! What is known of each declaration that a name refers to, worked out once.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::identity::{is_specialisation, specialisation_id};
use super::style;
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, Kind, Linkage, Unit};
use crate::parse::ParsedFile;
use crate::protocol::names::{Modifiers, SymbolFlags, SymbolId, SymbolKind, TokenType};

pub struct Declared<'u> {
    /// As Clang resolved it, so perhaps an instantiation.
    pub cursor: Cursor<'u>,
    pub id: SymbolId,
    pub kind: SymbolKind,
    pub flags: SymbolFlags,
    /// Empty if it has none.
    pub name: String,
    pub scope: Rc<Scope<'u>>,
    /// The class template that this is an explicit or partial specialisation of.
    pub primary: Option<Rc<Declared<'u>>>,
    pub token: TokenType,
    pub modifiers: Modifiers,
}

/// A namespace, class or function, as what its members are in.
#[derive(Clone, Default)]
pub struct Scope<'u> {
    pub(super) id: u64,
    /// What qualifies a member's name.
    pub prefix: String,
    /// The outermost function around the members.
    pub function: Option<Cursor<'u>>,
    pub is_type: bool,
    pub is_template: bool,
}

pub struct Declarations<'u> {
    pub unit: &'u Unit,
    own: Option<&'u ParsedFile>,
    declared: FxHashMap<NodeKey, Option<Rc<Declared<'u>>>>,
    scopes: FxHashMap<NodeKey, Rc<Scope<'u>>>,
}

impl<'u> Declarations<'u> {
    pub fn new(unit: &'u Unit, own: Option<&'u ParsedFile>) -> Self {
        Self { unit, own, declared: FxHashMap::default(), scopes: FxHashMap::default() }
    }

    /// `None` for a cursor that declares no symbol.
    pub fn get(&mut self, cursor: Cursor<'u>) -> Option<Rc<Declared<'u>>> {
        if let Some(known) = self.declared.get(&cursor.key()) {
            return known.clone();
        }
        let declared = self.describe(cursor).map(Rc::new);
        self.declared.insert(cursor.key(), declared.clone());
        declared
    }

    /// Lends the real path of the file that a declaration is in.
    pub(super) fn with_path<T>(&self, cursor: Cursor<'u>, read: impl FnOnce(&Path) -> T) -> Option<T> {
        let file = cursor.location().place()?.file;
        Some(match self.own.filter(|own| own.is_own(file)) {
            Some(own) => read(own.path()),
            None => self.unit.with_path(file, read),
        })
    }

    fn describe(&mut self, cursor: Cursor<'u>) -> Option<Declared<'u>> {
        let kind = symbol_kind(cursor)?;
        let scope = match kind {
            SymbolKind::Macro => Rc::default(),
            _ => self.scope_of(cursor),
        };
        let kind = if kind == SymbolKind::Variable && scope.is_type { SymbolKind::StaticField } else { kind };
        let name = name_of(cursor, kind);
        let flags = flags_of(self.unit, cursor, kind, &scope);
        let template = cursor.template().filter(|it| kind.is_record() && it.kind().is_template());
        let template = template.filter(|_| cursor.kind() != Kind::ClassTemplate).and_then(|it| self.get(it));
        let (id, primary) = match template {
            Some(template) if is_specialisation(cursor) => {
                (specialisation_id(template.id, cursor), Some(template))
            }
            Some(template) => (template.id, template.primary.clone()),
            None => (self.identify(cursor, kind, flags, &name, &scope), None),
        };
        let (token, modifiers) = style::of_declaration(cursor, kind, flags, &scope);
        Some(Declared { cursor, id, kind, flags, name, scope, primary, token, modifiers })
    }

    fn scope_of(&mut self, member: Cursor<'u>) -> Rc<Scope<'u>> {
        let Some(parent) = member.semantic_parent() else { return Rc::default() };
        let is_block_extern = parent.kind().is_function()
            && matches!(member.kind(), Kind::VarDecl | Kind::FunctionDecl)
            && member.linkage() == Linkage::External
            && !member.is_static();
        if is_block_extern { self.scope_of(parent) } else { self.inside(parent) }
    }

    /// The scope that `parent` gives its members.
    pub(super) fn inside(&mut self, parent: Cursor<'u>) -> Rc<Scope<'u>> {
        if let Some(known) = self.scopes.get(&parent.key()) {
            return known.clone();
        }
        let scope = self.open(parent);
        self.scopes.insert(parent.key(), scope.clone());
        scope
    }

    fn open(&mut self, parent: Cursor<'u>) -> Rc<Scope<'u>> {
        let kind = parent.kind();
        let is_transparent = match kind {
            Kind::TranslationUnit => return Rc::default(),
            Kind::EnumDecl => !parent.is_scoped_enum(),
            Kind::Namespace => false,
            _ if kind.is_record() => parent.is_anonymous_member(),
            _ => !kind.is_function(),
        };
        let Some(declared) = (!is_transparent).then(|| self.get(parent)).flatten() else {
            return self.scope_of(parent);
        };
        let outer = &declared.scope;
        let is_written = !declared.name.is_empty() && !parent.is_inline_namespace();
        Rc::new(Scope {
            id: declared.id.0,
            prefix: if is_written {
                [&outer.prefix, &declared.name, "::"].concat()
            } else {
                outer.prefix.clone()
            },
            function: outer.function.or(kind.is_function().then_some(parent)),
            is_type: kind.is_record() || kind == Kind::EnumDecl,
            is_template: outer.is_template || kind.is_template(),
        })
    }
}

fn symbol_kind(cursor: Cursor<'_>) -> Option<SymbolKind> {
    let kind = match cursor.kind() {
        Kind::FunctionTemplate | Kind::ClassTemplate | Kind::ClassTemplatePartialSpecialization => {
            cursor.templated_kind()
        }
        kind => kind,
    };
    Some(match kind {
        Kind::Namespace => SymbolKind::Namespace,
        Kind::NamespaceAlias => SymbolKind::NamespaceAlias,
        Kind::ClassDecl => SymbolKind::Class,
        Kind::StructDecl => SymbolKind::Struct,
        Kind::UnionDecl => SymbolKind::Union,
        // `using enum E` has this kind too, but no type.
        Kind::EnumDecl if cursor.ty().is_some() => SymbolKind::Enum,
        Kind::EnumConstantDecl => SymbolKind::Enumerator,
        Kind::TypedefDecl | Kind::TypeAliasDecl | Kind::TypeAliasTemplateDecl => SymbolKind::TypeAlias,
        Kind::ConceptDecl => SymbolKind::Concept,
        Kind::FunctionDecl => SymbolKind::Function,
        Kind::CXXMethod if cursor.is_static_method() => SymbolKind::StaticMethod,
        Kind::CXXMethod => SymbolKind::Method,
        Kind::Constructor => SymbolKind::Constructor,
        Kind::Destructor => SymbolKind::Destructor,
        Kind::ConversionFunction => SymbolKind::Conversion,
        Kind::FieldDecl => SymbolKind::Field,
        Kind::VarDecl => SymbolKind::Variable,
        Kind::ParmDecl => SymbolKind::Parameter,
        Kind::LabelStmt => SymbolKind::Label,
        Kind::MacroDefinition => SymbolKind::Macro,
        Kind::UsingDeclaration if cursor.ty().is_some() => SymbolKind::Using,
        Kind::UnexposedDecl if cursor.spelling().starts_with("<deduction guide") => SymbolKind::Function,
        // Variable templates and structured bindings have no kind of their own.
        Kind::UnexposedDecl if cursor.spelling().starts_with(|it: char| it.is_alphabetic() || it == '_') => {
            SymbolKind::Variable
        }
        _ if kind.is_template_parameter() => SymbolKind::TemplateParameter,
        _ => return None,
    })
}

fn name_of(cursor: Cursor<'_>, kind: SymbolKind) -> String {
    if (kind.is_record() || kind == SymbolKind::Enum) && cursor.is_anonymous() {
        return String::new();
    }
    let mut name = cursor.spelling();
    if matches!(kind, SymbolKind::Constructor | SymbolKind::Destructor) {
        name.truncate(name.find('<').unwrap_or(name.len()));
    }
    name
}

fn flags_of<'u>(unit: &'u Unit, cursor: Cursor<'u>, kind: SymbolKind, scope: &Scope) -> SymbolFlags {
    // A local class is kept, since its methods may override those of a class that other files know.
    let is_local = matches!(kind, SymbolKind::Parameter | SymbolKind::TemplateParameter | SymbolKind::Label)
        || scope.function.is_some() && !kind.is_record() && !(scope.is_type && cursor.is_virtual());
    let location = if is_local { cursor.location() } else { cursor.canonical().location() };
    let is_virtual = scope.is_type && kind.is_callable() && cursor.is_virtual();
    let mut flags = SymbolFlags::empty();
    flags.set(SymbolFlags::LOCAL, is_local);
    flags.set(SymbolFlags::MEMBER, scope.is_type);
    flags.set(
        SymbolFlags::INTERNAL,
        !is_local && (scope.function.is_some() || cursor.linkage() == Linkage::Internal),
    );
    flags.set(SymbolFlags::SYSTEM, unit.is_in_library(location) || !is_local && location.place().is_none());
    flags.set(SymbolFlags::DEPRECATED, cursor.is_deprecated());
    flags.set(SymbolFlags::TEMPLATE, cursor.kind().is_template());
    flags.set(SymbolFlags::VIRTUAL, is_virtual);
    flags.set(SymbolFlags::PURE_VIRTUAL, is_virtual && cursor.is_pure_virtual());
    flags
}

/// What a function was instantiated from, through every level of templates; any other function is its own.
pub fn pattern(function: Cursor<'_>) -> Cursor<'_> {
    std::iter::successors(Some(function), |it| it.template().filter(|pattern| pattern.key() != it.key()))
        .last()
        .unwrap_or(function)
}
