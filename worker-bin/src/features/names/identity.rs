//! Gives each symbol a number that is the same in every unit and run, and after edits elsewhere.
//!
//! Clang's USRs will not do alone: some hold byte offsets, those of file-local names hold only the file's base
//! name, and each instantiation has its own. So a symbol is its scope and its name, and only functions, which
//! can be overloaded, draw on a USR. A template and its instantiations are one symbol.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use super::declarations::{Declarations, Scope, pattern};
use super::symbols::is_apart_from;
use crate::clang::{Cursor, Kind, Value, Visit};
use crate::protocol::names::{SymbolFlags, SymbolId, SymbolKind};
use crate::syntax::file_kinds::is_implementation;

impl<'u> Declarations<'u> {
    pub(super) fn identify(
        &mut self,
        cursor: Cursor<'u>,
        kind: SymbolKind,
        flags: SymbolFlags,
        name: &str,
        scope: &Scope<'u>,
    ) -> SymbolId {
        let mut hasher = Xxh3Default::new();
        (name_space(kind), name).hash(&mut hasher);
        if flags.contains(SymbolFlags::LOCAL) || scope.function.is_some() {
            self.hash_position(cursor, scope, &mut hasher);
            return SymbolId(hasher.finish());
        }
        let mut first = cursor.canonical();
        if kind.is_callable() {
            first = pattern(cursor).canonical();
            // A conversion's name depends on the instantiation, and a C function's scope does not count.
            hasher = Xxh3Default::new();
            (first.usr(), scope.is_type.then_some(scope.id)).hash(&mut hasher);
            if !flags.contains(SymbolFlags::SYSTEM) {
                hash_constraints(first, &mut hasher);
            }
        } else {
            scope.id.hash(&mut hasher);
        }
        if name.is_empty() && kind != SymbolKind::Namespace {
            let fields = cursor.ty().map(|ty| ty.fields()).unwrap_or_default();
            fields.iter().for_each(|field| field.spelling().hash(&mut hasher));
        }
        if !scope.is_type && kind != SymbolKind::Namespace {
            // Several system headers may define one macro, and the first to be included wins.
            let is_own_macro = kind == SymbolKind::Macro && !flags.contains(SymbolFlags::SYSTEM);
            let is_file_local = flags.contains(SymbolFlags::INTERNAL) || is_own_macro || name.is_empty();
            let lacks_linkage =
                matches!(kind, SymbolKind::TypeAlias | SymbolKind::Enumerator | SymbolKind::NamespaceAlias);
            self.with_path(first, |path| {
                if is_file_local || lacks_linkage && is_implementation(path) {
                    self.unit.portable(path).as_os_str().hash(&mut hasher);
                }
            });
        }
        SymbolId(hasher.finish())
    }

    /// A local symbol is told by its distance from its function's name, which edits outside do not change.
    fn hash_position(&mut self, cursor: Cursor<'u>, scope: &Scope<'u>, hasher: &mut impl Hasher) {
        let offset = |cursor: Cursor| cursor.location().place().map_or(0, |place| place.offset);
        let owner = scope.function.or_else(|| cursor.semantic_parent().filter(|_| scope.is_type));
        let owner_id = owner.and_then(|owner| self.get(owner)).map(|owner| owner.id);
        let first = if cursor.is_declaration() { cursor.canonical() } else { cursor };
        let distance = offset(first).wrapping_sub(owner.map_or(0, offset));
        (owner_id, owner.is_some_and(Cursor::is_definition), distance).hash(hasher);
        // A function's explicit specialisations share its id.
        owner.filter(|it| it.kind().is_function() && it.template().is_some()).map(Cursor::usr).hash(hasher);
        if owner.is_none() {
            self.with_path(cursor, |path| self.unit.portable(path).as_os_str().hash(hasher));
        }
    }
}

/// Whether a class with a template was written out, rather than instantiated.
pub fn is_specialisation(class: Cursor<'_>) -> bool {
    // An explicit instantiation is elsewhere too, but it shows no members though its template has some.
    class.kind() == Kind::ClassTemplatePartialSpecialization
        || class.template().is_some_and(|template| is_apart_from(class, template))
            && (class.find_child(Cursor::is_declaration).is_some() || !has_members(class))
}

/// Whether the template behind an instantiation would give it members.
fn has_members(class: Cursor<'_>) -> bool {
    let is_member = |it: Cursor| it.is_declaration() && !it.kind().is_template_parameter();
    class.template().and_then(Cursor::definition).is_some_and(|it| it.find_child(is_member).is_some())
}

pub fn specialisation_id(template: SymbolId, class: Cursor<'_>) -> SymbolId {
    let mut hasher = Xxh3Default::new();
    (template, class.canonical().usr()).hash(&mut hasher);
    SymbolId(hasher.finish())
}

/// Symbols of one name and scope differ if this does, as `struct point` and `typedef struct point point` do.
fn name_space(kind: SymbolKind) -> u8 {
    match kind {
        SymbolKind::Class | SymbolKind::Struct | SymbolKind::Union | SymbolKind::Enum => 0,
        SymbolKind::Macro => 1,
        SymbolKind::Label => 2,
        _ => 3,
    }
}

/// Overloads that differ only in their constraints share a USR.
fn hash_constraints(function: Cursor<'_>, hasher: &mut impl Hasher) {
    let in_template = || function.semantic_parent().is_some_and(|parent| parent.kind().is_template());
    if !function.kind().is_template() && !in_template() {
        return;
    }
    // A constructor's initialisers are expressions too, and each follows the name of what it initialises.
    let mut is_initializer = false;
    function.walk(|node, parent| {
        let kind = node.kind();
        if parent.key() == function.key() {
            is_initializer |= node.is_reference() && function.kind() == Kind::Constructor;
            return match kind {
                Kind::MemberRef | Kind::CompoundStmt => Visit::Stop,
                Kind::TemplateTypeParameter => Visit::Enter,
                _ if node.is_expression() && !is_initializer && is_boolean(node) => {
                    hash_constraint_node(node, hasher);
                    Visit::Enter
                }
                _ => Visit::Skip,
            };
        }
        let is_concept = || node.referenced().is_some_and(|it| it.kind() == Kind::ConceptDecl);
        if parent.kind() == Kind::TemplateTypeParameter && !is_concept() {
            return Visit::Skip;
        }
        hash_constraint_node(node, hasher);
        Visit::Enter
    });
}

fn is_boolean(expression: Cursor<'_>) -> bool {
    use crate::clang::TypeKind::{Bool, Dependent};
    expression.ty().is_some_and(|ty| matches!(ty.canonical().kind(), Bool | Dependent))
}

fn hash_constraint_node(node: Cursor<'_>, hasher: &mut impl Hasher) {
    node.kind().hash(hasher);
    match node.kind() {
        // From libclang 19 on, an operator's spelling is its symbol.
        Kind::TemplateRef | Kind::OverloadedDeclRef | Kind::BinaryOperator => node.spelling().hash(hasher),
        Kind::IntegerLiteral => {
            if let Some(Value::Signed(value)) = node.evaluate() {
                value.hash(hasher);
            }
        }
        _ => {}
    }
}
