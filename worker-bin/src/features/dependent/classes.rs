//! Follows a written type to its class, and looks members up in that.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use super::written::Written;
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, Kind, Type, Visit};
use crate::features::names::symbols::{aliased, is_alias, written_class};

/// A type, with the arguments of the template that it is written in.
#[derive(Clone, Default)]
pub struct Bound<'u> {
    pub written: Written<'u>,
    pub bindings: Bindings<'u>,
}

impl<'u> Bound<'u> {
    pub fn free(written: Written<'u>) -> Self {
        Self { written, bindings: Bindings::default() }
    }

    fn with(&self, written: &Written<'u>) -> Self {
        Self { written: written.clone(), bindings: self.bindings.clone() }
    }

    /// The type that Clang knows behind it, if it is no more than a template parameter.
    pub fn argument(&self) -> Option<Type<'u>> {
        match &self.written {
            Written::Const(inner) => self.with(inner).argument(),
            Written::Named(name) if name.members.is_empty() => match self.bindings.get(name.head)?.written {
                Written::Concrete(ty) => Some(ty),
                _ => None,
            },
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Bindings<'u>(Option<Rc<Binding<'u>>>);

struct Binding<'u> {
    /// In the template's first declaration, and in its definition.
    parameter: [Cursor<'u>; 2],
    argument: Bound<'u>,
    earlier: Bindings<'u>,
}

impl<'u> Bindings<'u> {
    fn get(&self, parameter: Cursor<'u>) -> Option<&Bound<'u>> {
        let mut all = std::iter::successors(self.0.as_deref(), |it| it.earlier.0.as_deref());
        Some(&all.find(|it| it.parameter.iter().any(|it| it.key() == parameter.key()))?.argument)
    }

    /// Adds a template's parameters, bound to `arguments` or else to their defaults.
    fn bind(mut self, template: Cursor<'u>, mut arguments: impl Iterator<Item = Bound<'u>>) -> Self {
        let [first, defined] =
            [template.canonical(), template.definition().unwrap_or(template)].map(template_parameters);
        for parameter in first.into_iter().zip(defined).map(<[_; 2]>::from) {
            let default = || Bound { written: Written::Default(parameter), bindings: self.clone() };
            let argument = arguments.next().unwrap_or_else(default);
            self = Self(Some(Binding { parameter, argument, earlier: self }.into()));
        }
        self
    }
}

/// What a type comes to.
pub struct Object<'u> {
    pub shape: Shape<'u>,
    pub is_const: bool,
}

pub enum Shape<'u> {
    /// A class or an enumeration.
    Class(Cursor<'u>, Bindings<'u>),
    /// A pointer, an array or a standard iterator.
    Pointer(Bound<'u>),
}

pub struct Found<'u> {
    /// Never empty.
    pub declarations: Vec<Cursor<'u>>,
    /// Those of the class that declares them.
    pub bindings: Bindings<'u>,
}

#[derive(Default)]
pub struct Members<'u> {
    pub(super) by_name: FxHashMap<String, Vec<Cursor<'u>>>,
    pub(super) bases: Vec<Written<'u>>,
    /// The using-declarations that name members of dependent bases.
    inherited: FxHashMap<String, Cursor<'u>>,
}

impl<'u> Resolver<'u> {
    /// The members of that name that an object of a type can use, those of its own constness first.
    pub(super) fn member_of(&mut self, ty: &Bound<'u>, name: &str) -> Option<Found<'u>> {
        let Object { shape: Shape::Class(class, bindings), is_const } = self.evaluate(ty)? else {
            return None;
        };
        let mut found = self.find(class, &bindings, name)?;
        let fits = |it: &Cursor| it.is_const_method() || it.is_static_method();
        if is_const && found.declarations.iter().any(fits) {
            found.declarations.retain(fits);
        }
        found.declarations.sort_by_key(|it| it.is_const_method());
        Some(found)
    }

    pub(super) fn find(
        &mut self,
        scope: Cursor<'u>,
        bindings: &Bindings<'u>,
        name: &str,
    ) -> Option<Found<'u>> {
        self.find_below(scope, bindings, name, &mut FxHashSet::default())
    }

    /// A scope as it is written, and its own members.
    pub(super) fn members_in(&mut self, scope: Cursor<'u>) -> Option<(Cursor<'u>, Rc<Members<'u>>)> {
        let written = match scope.kind().is_record() {
            true => written_class(scope).or_else(|| first_specialisation(scope))?,
            false => scope,
        };
        let members = self.members.entry(written.key()).or_insert_with(|| members_of(written).into());
        Some((written, members.clone()))
    }

    fn find_below(
        &mut self,
        scope: Cursor<'u>,
        bindings: &Bindings<'u>,
        name: &str,
        seen: &mut FxHashSet<NodeKey>,
    ) -> Option<Found<'u>> {
        let (written, members) = self.members_in(scope)?;
        seen.insert(written.key()).then_some(())?;
        if let Some(found) = members.by_name.get(name) {
            return Some(Found { declarations: found.clone(), bindings: bindings.clone() });
        }
        if written.kind().is_record() && written.spelling() == name {
            return Some(Found { declarations: vec![written], bindings: bindings.clone() });
        }
        let had_guessed = self.has_guessed;
        let in_base = members.bases.iter().find_map(|base| {
            self.has_guessed = had_guessed;
            match self.evaluate(&Bound { written: base.clone(), bindings: bindings.clone() })?.shape {
                Shape::Class(base, bindings) => self.find_below(base, &bindings, name, seen),
                Shape::Pointer(_) => None,
            }
        });
        in_base.or_else(|| {
            let using = *members.inherited.get(name)?;
            self.has_guessed = true;
            Some(Found { declarations: vec![using], bindings: bindings.clone() })
        })
    }

    pub(super) fn evaluate(&mut self, bound: &Bound<'u>) -> Option<Object<'u>> {
        self.step()?;
        let shape = match &bound.written {
            Written::Unknown => return None,
            Written::Const(inner) => {
                return Some(Object { is_const: true, ..self.evaluate(&bound.with(inner))? });
            }
            Written::Default(declarations) => {
                let default = declarations.iter().find_map(|&it| Written::default_of(it))?;
                return self.evaluate(&bound.with(&default));
            }
            Written::Named(name) => {
                let arguments = name.arguments.iter().map(|it| bound.with(it));
                let mut object = self.denoted(name.head, bound.bindings.clone(), arguments)?;
                for (member, arguments) in &name.members {
                    let Shape::Class(class, bindings) = object.shape else { return None };
                    let Found { declarations, bindings } = self.find(class, &bindings, member)?;
                    self.has_guessed = true;
                    object =
                        self.denoted(declarations[0], bindings, arguments.iter().map(|it| bound.with(it)))?;
                }
                return Some(object);
            }
            Written::Pointer(target) => Shape::Pointer(bound.with(target)),
            Written::Concrete(ty) => {
                let class = ty.declaration()?;
                let argument = |index| ty.template_argument(index).map(|it| Written::of(it, class));
                let arguments = (0..).map(|index| Bound::free(argument(index).unwrap_or_default()));
                let bindings = match class.template().filter(|it| it.kind() == Kind::ClassTemplate) {
                    Some(template) => bound.bindings.clone().bind(template, arguments),
                    None => bound.bindings.clone(),
                };
                Shape::Class(class, bindings)
            }
        };
        Some(Object { shape, is_const: false })
    }

    /// The type that a declaration's name stands for, with `arguments` after it.
    fn denoted(
        &mut self,
        declaration: Cursor<'u>,
        bindings: Bindings<'u>,
        arguments: impl Iterator<Item = Bound<'u>>,
    ) -> Option<Object<'u>> {
        let class = |bindings| Some(Object { shape: Shape::Class(declaration, bindings), is_const: false });
        let bound = match declaration.kind() {
            Kind::ClassTemplate => return class(bindings.bind(declaration, arguments)),
            kind if kind.is_record() || kind == Kind::EnumDecl => return class(bindings),
            Kind::TemplateTypeParameter => bindings.get(declaration).cloned().unwrap_or_else(|| {
                self.has_guessed = true;
                Bound { written: Written::Default([declaration; 2]), bindings }
            }),
            Kind::TemplateTemplateParameter => {
                self.has_guessed = true;
                let default = declaration.find_child(|it| it.kind() == Kind::TemplateRef)?.referenced()?;
                return self.step().and_then(|()| self.denoted(default, bindings, arguments));
            }
            Kind::TypeAliasTemplateDecl => self.type_of(declaration, bindings.bind(declaration, arguments)),
            Kind::UsingDeclaration => {
                let found = self.find(declaration.semantic_parent()?, &bindings, &declaration.spelling())?;
                let member = Some(found.declarations[0]).filter(|it| it.kind() != Kind::UsingDeclaration)?;
                return self.step().and_then(|()| self.denoted(member, found.bindings, arguments));
            }
            _ if is_alias(declaration) => self
                .standard_alias(declaration, &bindings)
                .unwrap_or_else(|| self.type_of(declaration, bindings)),
            _ => return None,
        };
        self.evaluate(&bound)
    }

    /// The standard says what its containers' member types lead to. Their definitions get there through traits
    /// that only a compiler can follow.
    fn standard_alias(&mut self, alias: Cursor<'u>, bindings: &Bindings<'u>) -> Option<Bound<'u>> {
        let name = alias.spelling();
        let plain = name.trim_start_matches("const_");
        let is_indirect = matches!(plain, "iterator" | "reverse_iterator" | "pointer");
        if !is_indirect && plain != "reference" || !alias.location().is_in_system_header() {
            return None;
        }
        let class = alias.semantic_parent().filter(|it| it.kind().is_record())?;
        let element = ["value_type", "element_type"].iter().find_map(|it| self.find(class, bindings, it))?;
        let Bound { written, bindings } = self.type_of(element.declarations[0], element.bindings);
        let written = written.const_if(plain != name);
        Some(Bound {
            written: if is_indirect { Written::Pointer(written.into()) } else { written },
            bindings,
        })
    }

    /// The type that a declaration has, returns or is an alias of.
    pub(super) fn type_of(&mut self, declaration: Cursor<'u>, bindings: Bindings<'u>) -> Bound<'u> {
        let written = self.types.entry(declaration.key()).or_insert_with(|| {
            let owner = match declaration.kind() {
                Kind::TypeAliasTemplateDecl => declaration.find_child(is_alias),
                _ => None,
            };
            declared_type(declaration)
                .map(|ty| Written::of(ty, owner.unwrap_or(declaration)))
                .unwrap_or_default()
        });
        Bound { written: written.clone(), bindings }
    }
}

pub fn declared_type(declaration: Cursor<'_>) -> Option<Type<'_>> {
    match declaration.kind().is_function() {
        true => declaration.result_type(),
        false => aliased(declaration).or_else(|| declaration.ty()),
    }
}

fn template_parameters(template: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut parameters = Vec::new();
    template.walk(|child, _| {
        let is_parameter = child.kind().is_template_parameter();
        parameters.extend(is_parameter.then_some(child));
        if is_parameter { Visit::Skip } else { Visit::Stop }
    });
    parameters
}

/// It stands in for a template that is only declared, as `function` is.
fn first_specialisation(template: Cursor<'_>) -> Option<Cursor<'_>> {
    let first = template.canonical().key();
    template.lexical_parent()?.find_child(|it| {
        it.kind() == Kind::ClassTemplatePartialSpecialization
            && it.template().is_some_and(|it| it.canonical().key() == first)
    })
}

fn members_of(scope: Cursor<'_>) -> Members<'_> {
    let mut members = Members::default();
    scope.walk(|member, _| {
        let kind = member.kind();
        let mut add = |it| members.by_name.entry(member.spelling()).or_default().push(it);
        match kind {
            Kind::CXXBaseSpecifier => members.bases.extend(member.ty().map(|ty| Written::of(ty, member))),
            Kind::UsingDeclaration if member.ty().is_some() => {
                members.inherited.extend([(member.spelling(), member)])
            }
            Kind::UsingDeclaration => {
                let set = member.find_child(|it| it.kind() == Kind::OverloadedDeclRef);
                let named =
                    set.into_iter().flat_map(Cursor::overloads).map(|it| it.definition().unwrap_or(it));
                named.filter(|&it| is_alias(it)).for_each(add);
            }
            _ if member.is_declaration() && kind != Kind::Constructor => add(member),
            _ => {}
        }
        let is_open = member.is_anonymous_member() || kind == Kind::EnumDecl && !member.is_scoped_enum();
        if is_open { Visit::Enter } else { Visit::Skip }
    });
    members
}
