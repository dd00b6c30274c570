//! Looks names up where Clang leaves them open, or hides its answer: in templates and in attributes.

use super::symbols::base_classes;
use super::table::Table;
use super::walk::Frame;
use crate::clang::{Cursor, Kind, Place, Type, Unit};
use crate::features::dependent::{Resolved, only};
use crate::protocol::names::{Modifiers, Roles, SymbolFlags, SymbolId};
use crate::syntax::keywords::is_keyword;
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

pub struct DependentName<'u> {
    pub place: Place<'u>,
    pub resolved: Resolved<'u>,
    /// The member access, if it is one.
    pub node: Option<Cursor<'u>>,
    pub container: Option<SymbolId>,
}

/// The innermost namespace, class or function around a place, else the unit's root.
pub(super) fn innermost_declaration<'u>(unit: &'u Unit, place: Place<'u>) -> Cursor<'u> {
    let is_around = |it: Cursor<'u>| {
        it.is_declaration()
            && it
                .extent()
                .place()
                .is_some_and(|(file, extent)| file == place.file && extent.contains(place.offset))
    };
    std::iter::successors(Some(unit.cursor()), |outer| outer.find_child(is_around))
        .last()
        .unwrap_or(unit.cursor())
}

fn class_of(ty: Type<'_>) -> Option<Cursor<'_>> {
    let ty = ty.non_reference();
    [ty.canonical().non_reference(), ty]
        .into_iter()
        .filter_map(Type::declaration)
        .find(|it| it.kind().is_record())
}

impl<'u> Table<'u, '_> {
    pub(super) fn dependent_member(&mut self, access: Cursor<'u>, parent: &Frame<'u>) -> Option<()> {
        let (place, resolved) = self.resolver.accessed(access)?;
        self.note_dependent(DependentName {
            place,
            resolved,
            node: Some(access),
            container: parent.container,
        });
        Some(())
    }

    /// The name in a using-declaration whose base is dependent. Where the base is unknown, it means itself.
    pub(super) fn inherited_name(
        &mut self,
        using: Cursor<'u>,
        place: Place<'u>,
        parent: &Frame<'u>,
    ) -> Option<()> {
        let class = using.semantic_parent()?;
        let first = *self.resolver.named(class, &using.spelling()).first()?;
        (first.semantic_parent()?.key() == class.key()).then(|| {
            let resolved = Resolved { declarations: vec![using], is_guess: true };
            self.note_dependent(DependentName { place, resolved, node: None, container: parent.container })
        })
    }

    pub(super) fn note_dependent(&mut self, name: DependentName<'u>) {
        if name.resolved.is_guess { self.guesses.push(name) } else { self.add_dependent(name) }
    }

    pub(super) fn add_dependent(&mut self, name: DependentName<'u>) {
        let DependentName { place, resolved: Resolved { declarations, is_guess }, node, container } = name;
        for &target in &declarations {
            let Some(mention) = self.add(place, target, node.unwrap_or(target), container) else { continue };
            mention.modifiers |= Modifiers::DEPENDENT_NAME;
            mention.roles.set(Roles::DEPENDENT, is_guess || declarations.len() > 1);
            mention.roles.set(Roles::CALL, mention.declared.kind.is_callable());
            mention.roles.set(Roles::READ, mention.declared.kind.is_variable());
        }
    }

    /// The specialisation that `name<…>` chooses, where it is the type or the qualifier of `parent`.
    pub(super) fn chosen_specialisation(
        &mut self,
        name: Cursor<'u>,
        template: Cursor<'u>,
        parent: &Frame<'u>,
    ) -> Option<Cursor<'u>> {
        let place = name.location().place()?;
        let text = self.sources[self.source_at(place)?].text;
        let template =
            self.declarations.get(template).filter(|it| !it.flags.contains(SymbolFlags::SYSTEM))?;
        let class = match parent.kind {
            Kind::DeclRefExpr => parent.cursor.referenced()?.semantic_parent()?,
            Kind::CXXBaseSpecifier | Kind::VarDecl | Kind::FieldDecl | Kind::ParmDecl => {
                let ty = parent.cursor.ty()?;
                class_of(ty.pointee().unwrap_or(ty))?
            }
            _ => return None,
        };
        self.declarations.get(class)?.primary.as_ref().filter(|primary| primary.id == template.id)?;
        let start = parent.cursor.extent().start().place()?.offset;
        let is_argument = Span::new(start, place.offset).of_bytes(text).contains(&b'<');
        (!is_argument).then_some(class)
    }

    /// All that `using Base::name` names. Clang leaves out the functions that the class overrides.
    pub(super) fn inherited_by_using(&mut self, using: Cursor<'u>) -> Option<Vec<Cursor<'u>>> {
        let qualifiers = (using.kind() == Kind::UsingDeclaration).then(|| using.children())?;
        let base = qualifiers
            .into_iter()
            .rfind(|it| it.kind() == Kind::TypeRef)
            .and_then(|it| class_of(it.ty()?))?;
        let derived = using.semantic_parent().filter(|it| it.kind().is_record())?;
        let is_base = base_classes(derived).iter().any(|it| it.canonical().key() == base.canonical().key());
        Some(self.resolver.named(base, &using.spelling())).filter(|found| is_base && !found.is_empty())
    }

    /// The names in `alignas(Block)`, `GUARDED_BY(state->mutex)` or `using enum n::E`, which start at `start`.
    pub(super) fn hidden_operands(
        &mut self,
        start: Place<'u>,
        owner: Cursor<'u>,
        parent: &Frame<'u>,
    ) -> Option<()> {
        // A macro that also makes the declaration has its arguments for more than the attribute.
        if owner.location().expansion() == Some(start)
            && self.sources[self.source_of(start.file)?].expansions.contains_key(&start.offset)
        {
            return None;
        }
        let source = &self.sources[self.source_of(start.file)?];
        let (text, first) = (source.text, source.tokens_from(start.offset).nth(1)?);
        let operands = match first.of_bytes(text) {
            b"(" => Tree::of_bracket(text, first.start),
            _ if text[start.offset as usize..].starts_with(b"using") => Tree::of_head(text, first.start),
            _ => return None,
        };
        // The unit's root lists a header's declarations only if that was not precompiled, which must not show.
        let is_always_listed = |it: &Cursor<'u>| {
            it.scopes().any(|scope| scope.kind() != Kind::LinkageSpec && scope.kind() != Kind::EnumDecl)
                || it.location().expansion().is_some_and(|place| place.file == start.file)
        };
        let mut meant: Option<Cursor> = None;
        for word in operands.nodes().filter(|it| it.is_word() && !is_keyword(it.text().as_bytes())) {
            let name = word.text();
            meant = match word.previous().map_or("", Node::text) {
                "::" => meant.and_then(|scope| only(self.resolver.named(scope, name))),
                access @ ("." | "->") => {
                    meant.and_then(|it| self.resolver.member_through(it, access == "->", name))
                }
                _ => self.resolver.visible_from(owner, name).filter(is_always_listed),
            };
            meant.and_then(|it| {
                self.add(Place { offset: word.span().start, ..start }, it, it, parent.container)
            });
        }
        Some(())
    }
}
