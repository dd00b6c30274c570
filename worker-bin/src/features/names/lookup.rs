//! Looks names up where Clang leaves them open, or hides its answer: in templates and in attributes.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::{base_classes, written_class};
use super::table::{Source, Table};
use super::walk::Frame;
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, Kind, Place, Type, TypeKind, Unit, Visit};
use crate::protocol::names::{Modifiers, Roles, SymbolFlags};
use crate::protocol::text::Span;
use crate::syntax::lexer::is_word_byte;

/// How far a chain such as `a.b().c` is followed.
const LONGEST_CHAIN: u32 = 16;

type ByName<'u> = FxHashMap<String, Vec<Cursor<'u>>>;

#[derive(Default)]
pub struct Members<'u>(FxHashMap<NodeKey, Rc<ByName<'u>>>);

impl<'u> Members<'u> {
    /// The declarations of `name` in a scope, or else in the first of its base classes that has any.
    pub fn named(&mut self, scope: Cursor<'u>, name: &str) -> Vec<Cursor<'u>> {
        let (mut pending, mut seen) = (vec![scope], FxHashSet::default());
        while let Some(scope) = pending.pop() {
            let is_class = scope.kind().is_record();
            let written = if is_class {
                written_class(scope).or_else(|| first_specialisation(scope))
            } else {
                Some(scope)
            };
            let Some(written) = written.filter(|it| seen.insert(it.key())) else { continue };
            if let Some(found) =
                self.0.entry(written.key()).or_insert_with(|| by_name(written).into()).get(name)
            {
                return found.clone();
            }
            pending.extend(is_class.then(|| base_classes(written)).into_iter().flatten().rev());
        }
        Vec::new()
    }

    /// What an unqualified name means in a declaration, unless it is overloaded.
    pub fn visible_from(&mut self, owner: Cursor<'u>, name: &str) -> Option<Cursor<'u>> {
        let scopes = std::iter::successors(Some(owner), |scope| scope.semantic_parent());
        only(scopes.map(|scope| self.named(scope, name)).find(|found| !found.is_empty())?)
    }

    /// The name in a dependent member access, and what the primary template has by that name.
    fn accessed(
        &mut self,
        access: Cursor<'u>,
        source: &Source<'u>,
        depth: u32,
    ) -> Option<(Span, Vec<Cursor<'u>>)> {
        let object = access.find_child(Cursor::is_expression)?;
        let end = object.extent().end().place().filter(|it| it.file == source.file)?;
        let mut tokens = source.tokens_from(end.offset).filter(|it| it.of_bytes(source.text) != b"template");
        let (operator, name) = (tokens.next()?.of_bytes(source.text), tokens.next()?);
        let ty = self.type_of(object, source, depth)?;
        let class = match operator {
            b"." => class_of(ty)?,
            b"->" => class_of(self.pointee(ty)?)?,
            _ => return None,
        };
        let mut members = self.named(class, str::from_utf8(name.of_bytes(source.text)).ok()?);
        let is_const = operator == b"." && object.ty().is_some_and(Type::is_const);
        members.sort_by_key(|member| member.is_const_method() != is_const);
        Some((name, members))
    }

    fn type_of(&mut self, expression: Cursor<'u>, source: &Source<'u>, depth: u32) -> Option<Type<'u>> {
        let is_known = |ty: &Type| !matches!(ty.non_reference().kind(), TypeKind::Dependent | TypeKind::Auto);
        let own = expression.ty().filter(|ty| is_known(ty) || class_of(*ty).is_some());
        if own.is_some() && expression.kind() != Kind::MemberRefExpr {
            return own;
        }
        let (depth, operand) = (depth.checked_sub(1)?, expression.find_child(Cursor::is_expression));
        let declaration = match expression.kind() {
            Kind::DeclRefExpr | Kind::MemberRefExpr => match expression.referenced() {
                Some(set) if set.kind() == Kind::OverloadedDeclRef => set.overloads().next()?,
                Some(declaration) => declaration,
                None => *self.accessed(expression, source, depth)?.1.first()?,
            },
            Kind::CallExpr
                if operand.and_then(Cursor::referenced).is_some_and(|it| it.spelling() == "move") =>
            {
                return self.type_of(expression.arguments().next()?, source, depth);
            }
            Kind::ParenExpr | Kind::UnexposedExpr | Kind::CallExpr => {
                return self.type_of(operand?, source, depth);
            }
            Kind::ArraySubscriptExpr | Kind::UnaryOperator => {
                return self.type_of(operand?, source, depth).and_then(|ty| self.pointee(ty));
            }
            _ => return None,
        };
        let declared =
            if declaration.kind().is_function() { declaration.result_type() } else { declaration.ty() };
        declared.filter(is_known).or_else(|| self.type_of(declaration.initializer()?, source, depth))
    }

    /// What `*`, `->` or `[]` gives. For a class template that is taken to be its first argument.
    fn pointee(&mut self, ty: Type<'u>) -> Option<Type<'u>> {
        let ty = ty.canonical().non_reference();
        ty.pointee().or(ty.element()).or_else(|| {
            let class = class_of(ty).filter(|it| !it.spelling().contains("map"))?;
            let is_indirect = ["operator->", "operator[]"].iter().any(|it| !self.named(class, it).is_empty());
            ty.template_argument(0).filter(|_| is_indirect)
        })
    }
}

/// It stands in for a template that is only declared, as `function` is.
fn first_specialisation(template: Cursor<'_>) -> Option<Cursor<'_>> {
    let first = template.canonical().key();
    template.lexical_parent()?.find_child(|it| {
        it.kind() == Kind::ClassTemplatePartialSpecialization
            && it.template().is_some_and(|it| it.canonical().key() == first)
    })
}

fn only(found: Vec<Cursor<'_>>) -> Option<Cursor<'_>> {
    found.first().copied().filter(|first| found.len() == 1 || !first.kind().is_function())
}

fn by_name(scope: Cursor<'_>) -> ByName<'_> {
    let mut members = ByName::default();
    scope.walk(|member, _| {
        let kind = member.kind();
        if member.is_declaration() && !matches!(kind, Kind::UsingDeclaration | Kind::Constructor) {
            members.entry(member.spelling()).or_default().push(member);
        }
        if kind == Kind::UsingDeclaration {
            let set = member.find_child(|it| it.kind() == Kind::OverloadedDeclRef);
            let named = set.into_iter().flat_map(Cursor::overloads).map(|it| it.definition().unwrap_or(it));
            named
                .filter(|&it| is_alias(it))
                .for_each(|it| members.entry(member.spelling()).or_default().push(it));
        }
        let is_open = member.is_anonymous_member() || kind == Kind::EnumDecl && !member.is_scoped_enum();
        if is_open { Visit::Enter } else { Visit::Skip }
    });
    members
}

pub(super) fn is_alias(declaration: Cursor<'_>) -> bool {
    matches!(declaration.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl)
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
    /// What the primary template has by the name in a dependent member access.
    pub fn members_accessed(&mut self, access: Cursor<'u>) -> Vec<Cursor<'u>> {
        self.accessed(access).map(|(_, members)| members).unwrap_or_default()
    }

    /// The type that a dependent expression has in the primary templates.
    pub fn likely_type(&mut self, expression: Cursor<'u>) -> Option<Type<'u>> {
        let source = &self.sources[self.source_of(expression.extent().end().place()?.file)?];
        self.members.type_of(expression, source, LONGEST_CHAIN)
    }

    fn accessed(&mut self, access: Cursor<'u>) -> Option<(Place<'u>, Vec<Cursor<'u>>)> {
        let file = access.extent().end().place()?.file;
        let source = &self.sources[self.source_of(file)?];
        let (name, members) = self.members.accessed(access, source, LONGEST_CHAIN)?;
        Some((Place { file, offset: name.start }, members))
    }

    pub(super) fn dependent_member(&mut self, access: Cursor<'u>, parent: &Frame<'u>) -> Option<()> {
        let (place, members) = self.accessed(access)?;
        for &member in &members {
            let Some(mention) = self.add(place, member, access, parent.container) else { continue };
            mention.modifiers |= Modifiers::DEPENDENT_NAME;
            mention.roles.set(Roles::DEPENDENT, members.len() > 1);
            mention.roles.set(Roles::CALL, mention.declared.kind.is_callable());
            mention.roles.set(Roles::READ, mention.declared.kind.is_variable());
        }
        Some(())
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
        Some(self.members.named(base, &using.spelling())).filter(|found| is_base && !found.is_empty())
    }

    /// The names in `alignas(Block)`, `GUARDED_BY(state->mutex)` or `using enum n::E`, which start at `start`.
    pub(super) fn hidden_operands(
        &mut self,
        start: Place<'u>,
        owner: Cursor<'u>,
        parent: &Frame<'u>,
    ) -> Option<()> {
        let source = &self.sources[self.source_of(start.file)?];
        let (text, mut depth) = (source.text, 0u32);
        let mut tokens = source.tokens_from(start.offset).skip(1).peekable();
        let is_bracketed = tokens.peek()?.of_bytes(text) == b"(";
        if !is_bracketed && !text[start.offset as usize..].starts_with(b"using") {
            return None;
        }
        let operands = tokens.take_while(|token| {
            match token.of_bytes(text) {
                b"(" => depth += 1,
                b")" => depth = depth.saturating_sub(1),
                b";" => return false,
                _ => {}
            }
            depth > 0 || !is_bracketed
        });
        let (mut previous, mut meant): (&[u8], Option<Cursor>) = (b"", None);
        for token in operands {
            let word = token.of_bytes(text);
            if let (true, Ok(name)) = (word.iter().all(|&it| is_word_byte(it)), str::from_utf8(word)) {
                let ty = meant.and_then(Cursor::ty);
                let scope = match previous {
                    b"::" => Some(meant),
                    b"." => Some(ty.and_then(class_of)),
                    b"->" => Some(ty.and_then(|ty| self.members.pointee(ty)).and_then(class_of)),
                    _ => None,
                };
                meant = match scope {
                    Some(scope) => scope.and_then(|scope| only(self.members.named(scope, name))),
                    None => self.members.visible_from(owner, name),
                };
                meant.and_then(|it| {
                    self.add(Place { offset: token.start, ..start }, it, it, parent.container)
                });
            }
            previous = word;
        }
        Some(())
    }
}
