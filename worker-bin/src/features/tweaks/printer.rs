//! Writes types and names so that they mean the same at another place.
//!
//! Clang prints a type as it was written, such as `iterator`, which is only right where it was written.

use std::cell::{Cell, OnceCell, RefCell};

use rustc_hash::FxHashSet;

use super::ast::{self, Subtree};
use super::visibility::Visibility;
use super::{Verdict, code, qualify, require, traits};
use crate::clang::{Access, Cursor, Kind, Type, TypeKind, Value};
use crate::features::{includes, types};
use crate::parse::ParsedFile;
use crate::syntax::keywords::is_reserved;
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

pub struct Printer<'u> {
    file: &'u ParsedFile,
    /// The namespaces around the place, outermost first.
    namespaces: Vec<Cursor<'u>>,
    /// The classes and functions around the place.
    owners: Vec<Cursor<'u>>,
    /// The classes and functions whose private and local names may be used there.
    friends: Vec<Cursor<'u>>,
    members: OnceCell<Members<'u>>,
    /// What is known at the place, if that is less than the parse has seen.
    visibility: Option<Visibility<'u>>,
    /// The declaration whose type is being printed. Its text has the names of constants and aliases.
    origin: Cell<Option<Cursor<'u>>>,
    named: RefCell<Vec<Cursor<'u>>>,
}

/// What the owners declare or inherit.
#[derive(Default)]
struct Members<'u> {
    names: FxHashSet<String>,
    bases: FxHashSet<Cursor<'u>>,
}

/// The namespaces around a declaration that a qualified name must mention, outermost first.
pub fn namespaces_of(declaration: Cursor<'_>) -> Vec<Cursor<'_>> {
    named_namespaces(declaration.scopes())
}

/// The same of the place where a declaration is written.
pub fn namespaces_around(declaration: Cursor<'_>) -> Vec<Cursor<'_>> {
    named_namespaces(std::iter::successors(declaration.lexical_parent(), |it| it.lexical_parent()))
}

fn named_namespaces<'u>(scopes: impl Iterator<Item = Cursor<'u>>) -> Vec<Cursor<'u>> {
    let is_named =
        |it: &Cursor| it.kind() == Kind::Namespace && !it.is_anonymous() && !it.is_inline_namespace();
    let mut namespaces: Vec<_> = scopes.filter(is_named).map(Cursor::canonical).collect();
    namespaces.reverse();
    namespaces
}

pub fn qualifier(scopes: &[Cursor<'_>]) -> String {
    scopes.iter().map(|scope| scope.spelling() + "::").collect()
}

fn has_reserved_word(text: &str) -> bool {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').any(is_reserved)
}

impl<'u> Printer<'u> {
    /// For code inside a class or a function.
    pub fn inside(file: &'u ParsedFile, owner: Cursor<'u>) -> Self {
        let mut printer = Self::beside(file, owner);
        printer.owners.push(owner);
        printer.friends.push(owner);
        printer
    }

    /// For a declaration in the same scope as `neighbour`.
    pub fn beside(file: &'u ParsedFile, neighbour: Cursor<'u>) -> Self {
        let printer = Self::outside(file, neighbour, namespaces_of(neighbour));
        Self { owners: printer.friends.clone(), ..printer }
    }

    /// For what precedes the name in a declaration, which may be outside the scope that it belongs to.
    pub fn before_name(file: &'u ParsedFile, declaration: Cursor<'u>) -> Self {
        let parent = |it: Option<Cursor<'u>>| it.map(Cursor::canonical);
        if parent(declaration.lexical_parent()) == parent(declaration.semantic_parent()) {
            return Self::beside(file, declaration);
        }
        Self::outside(file, declaration, namespaces_around(declaration))
    }

    /// For what precedes the name where `member` is defined in `namespaces`, outside its class.
    pub fn outside(file: &'u ParsedFile, member: Cursor<'u>, namespaces: Vec<Cursor<'u>>) -> Self {
        let friends = member.scopes().filter(|it| it.kind().is_record() || it.kind().is_function()).collect();
        let (owners, members, origin, named) = Default::default();
        Self { file, namespaces, owners, friends, members, visibility: None, origin, named }
    }

    pub fn limited_to(self, visibility: Option<Visibility<'u>>) -> Self {
        Self { visibility, ..self }
    }

    /// The declarations that the types printed so far name.
    pub fn named(&self) -> Vec<Cursor<'u>> {
        self.named.borrow().clone()
    }

    /// Takes the names of constants and aliases from this declaration, for the types that are printed next.
    pub fn like(&self, origin: Cursor<'u>) -> &Self {
        self.origin.set(Some(origin));
        self
    }

    /// A declaration of `name`, which may be any declarator.
    pub fn declare(&self, ty: Type<'u>, name: &str) -> Verdict<String> {
        self.explained(ty, self.as_is(ty, name))
    }

    /// The same without an outermost `const`.
    pub fn declare_mutable(&self, ty: Type<'u>, name: &str) -> Verdict<String> {
        self.explained(ty, self.wrap(ty, name, false))
    }

    /// Declares what an array decays to.
    pub fn declare_decayed(&self, array: Type<'u>, declarator: &str) -> Verdict<String> {
        let Some(element) = array.element() else {
            // An alias such as `va_list` decays by itself in a parameter.
            require(!declarator.starts_with(['*', '&']), "A variable's type cannot be passed on.")?;
            return self.declare(array, declarator);
        };
        let lost_const =
            if array.canonical().is_const() && !element.canonical().is_const() { "const " } else { "" };
        match traits::is_pointer(element) {
            true => self.declare(element, &format!("{lost_const}*{declarator}")),
            false => Ok(lost_const.to_owned() + &self.declare(element, &format!("*{declarator}"))?),
        }
    }

    fn explained(&self, ty: Type<'u>, declared: Option<String>) -> Verdict<String> {
        let reason = || format!("The type '{}' has no name that can be used there.", types::spelled(ty));
        Ok(declared.ok_or_else(reason)?.trim_end().to_owned())
    }

    fn as_is(&self, ty: Type<'u>, name: &str) -> Option<String> {
        Some(self.wrap(ty, name, ty.canonical().is_const())?.trim_end().to_owned())
    }

    fn wrap(&self, ty: Type<'u>, name: &str, is_const: bool) -> Option<String> {
        let canonical = ty.canonical();
        let qualifiers = [(is_const, "const "), (canonical.is_volatile(), "volatile ")];
        let qualifiers: String = qualifiers.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect();
        if let Some((alias, aliased)) = alias_of(ty) {
            return match self.alias_name(alias, aliased).filter(|_| !aliased.canonical().is_const()) {
                Some(spelled) => Some(format!("{qualifiers}{spelled} {name}")),
                None => self.wrap(aliased, name, is_const),
            };
        }
        let grouped = if name.starts_with(['*', '&']) { format!("({name})") } else { name.to_owned() };
        let sign = match canonical.kind() {
            TypeKind::Pointer => format!("*{qualifiers}"),
            TypeKind::LValueReference => "&".to_owned(),
            TypeKind::RValueReference => "&&".to_owned(),
            TypeKind::MemberPointer => {
                let class = self.leaf(canonical.member_class()?)?;
                let (pointee, name) = (canonical.pointee()?, format!("{class}::*{qualifiers}{name}"));
                let needs_group = pointee.result().is_some() || traits::is_array(pointee);
                return self.as_is(pointee, &if needs_group { format!("({name})") } else { name });
            }
            TypeKind::ConstantArray | TypeKind::IncompleteArray => {
                let element = ty.element().or(canonical.element())?;
                let length =
                    canonical.array_length().map(|it| self.constant(&it.to_string())).unwrap_or_default();
                return self.wrap(
                    element,
                    &format!("{grouped}[{length}]"),
                    is_const || element.canonical().is_const(),
                );
            }
            TypeKind::FunctionProto => return self.function(ty, &grouped),
            _ => return Some(format!("{qualifiers}{} {name}", self.leaf(ty)?)),
        };
        self.as_is(ty.pointee().or(canonical.pointee())?, &format!("{sign}{name}"))
    }

    fn function(&self, ty: Type<'u>, name: &str) -> Option<String> {
        let mut parameters: Vec<_> = ty.parameters().map(|it| self.as_is(it, "")).collect::<Option<_>>()?;
        parameters.extend(ty.is_variadic_function().then(|| "...".to_owned()));
        let parameters = if parameters.is_empty() && !self.file.is_cxx() {
            "void".to_owned()
        } else {
            parameters.join(", ")
        };
        self.as_is(ty.result()?, &format!("{name}({parameters}){}", function_suffix(ty)))
    }

    fn alias_name(&self, alias: Cursor<'u>, aliased: Type<'u>) -> Option<String> {
        let parent = alias.semantic_parent()?;
        // `std::vector<int>::value_type` is a worse name than `int`, but `iterator` has no better one.
        let has_plain_name = parent.template().is_some()
            && alias.spelling() != "size_type"
            && !has_reserved_word(&aliased.canonical().spelling().replace("__cxx11", ""));
        let is_dependent = parent.kind().is_template() || aliased.canonical().kind() == TypeKind::Unexposed;
        if has_plain_name || is_dependent { None } else { self.name(alias) }
    }

    /// The name of a type that is no pointer, array or function.
    fn leaf(&self, ty: Type<'u>) -> Option<String> {
        let canonical = ty.canonical().unqualified();
        if let Some(class) = canonical.declaration() {
            return self.class_name(ty, class).or_else(|| self.alias_in_origin(canonical));
        }
        let has_size_t = || {
            self.file.header_facts().is_some_and(|header_facts| includes::declares(header_facts, "size_t"))
        };
        match canonical.kind() {
            _ if ty.unqualified().spelling() == "__size_t" && has_size_t() => Some("size_t".to_owned()),
            TypeKind::NullPtr => Some("decltype(nullptr)".to_owned()),
            TypeKind::Void | TypeKind::Complex => Some(canonical.spelling()),
            _ => traits::is_arithmetic(canonical).then(|| canonical.spelling()),
        }
    }

    fn class_name(&self, ty: Type<'u>, class: Cursor<'u>) -> Option<String> {
        let canonical = ty.canonical().unqualified();
        let full = canonical.spelling();
        let is_real = matches!(canonical.kind(), TypeKind::Record | TypeKind::Enum)
            && !class.is_anonymous()
            && !full.contains("(lambda")
            && !full.contains(Type::ELISION);
        if !is_real || !self.can_name(class) {
            return None;
        }
        match full.replace("__cxx11::", "").as_str() {
            _ if !self.file.is_cxx() => return Some(full),
            "std::basic_string<char>" => return Some("std::string".to_owned()),
            "std::basic_string_view<char>" => return Some("std::string_view".to_owned()),
            _ => {}
        }
        // As in `struct stat`, a function may hide the class.
        let keyword = if ty.unqualified().spelling().starts_with("struct ") { "struct " } else { "" };
        Some(format!("{keyword}{}{}", self.name(class)?, self.template_arguments(ty, &full)?))
    }

    /// `full` is Clang's spelling of the canonical type, which leaves default arguments out.
    fn template_arguments(&self, ty: Type<'u>, full: &str) -> Option<String> {
        let tree = Tree::of(full.as_bytes());
        let Some(close) = tree.last().filter(|it| it.is(">")) else { return Some(String::new()) };
        let argument = |(item, index): (Span, u32)| match ty.canonical().template_argument(index) {
            Some(canonical) => {
                let written =
                    ty.template_argument(index).filter(|it| it.canonical() == canonical.canonical());
                self.as_is(written.unwrap_or(canonical), "")
            }
            None => Some(self.constant(&item.of(full).replace("(anonymous namespace)::", "")))
                .filter(|value| !has_reserved_word(value)),
        };
        let items = close.angle_partner()?.items()?.into_iter().zip(0..);
        Some(format!("<{}>", items.map(argument).collect::<Option<Vec<_>>>()?.join(", ")))
    }

    /// The expression that the origin has for an array's length or a template's argument, else the value itself.
    fn constant(&self, value: &str) -> String {
        let number = value.trim_end_matches(['U', 'L']).parse::<i128>().ok();
        let has_value = |it: &Cursor| match it.evaluate() {
            Some(Value::Signed(own)) => number == Some(own.into()),
            Some(Value::Unsigned(own)) => number == Some(own.into()),
            _ => false,
        };
        let expressions = self.origin.get().map(expressions_in_type).unwrap_or_default();
        let written: FxHashSet<_> =
            expressions.into_iter().filter(has_value).map(|it| self.expression(it)).collect();
        match Vec::from_iter(written).as_slice() {
            [Some(only)] => only.clone(),
            _ => value.to_owned(),
        }
    }

    fn expression(&self, expression: Cursor<'u>) -> Option<String> {
        let (text, span) = ast::text_and_span(self.file, expression)?;
        let tree = Subtree::of(expression);
        let mut named = tree.nodes().flat_map(|it| ast::targets(it.cursor()));
        let start = expression.extent().start();
        let is_usable =
            start.expansion() == start.place() && named.all(|it| self.can_name(it) && !ast::is_templated(it));
        is_usable.then(|| code::edited(text, span, qualify::edits(self.file, expression, span, self)))
    }

    /// A template's result loses the alias that its argument had, as the result of `std::find` does.
    fn alias_in_origin(&self, canonical: Type<'u>) -> Option<String> {
        let tree = Subtree::of(self.origin.get()?);
        let alike = tree.nodes().filter(|it| it.ty().is_some_and(|ty| ty.unqualified() == canonical));
        let mut aliases = alike.filter_map(|it| alias_of(it.cursor().ty()?));
        aliases.find_map(|(alias, aliased)| self.alias_name(alias, aliased))
    }

    fn can_name(&self, declaration: Cursor<'u>) -> bool {
        let is_friend = |scope: Cursor<'u>| self.friends.iter().any(|it| it.canonical() == scope.canonical());
        let is_reachable = |(member, scope): (Cursor<'u>, Cursor<'u>)| match member.access() {
            _ if scope.kind() == Kind::EnumDecl => true,
            _ if scope.kind().is_function() => is_friend(scope),
            Some(Access::Private) => is_friend(scope),
            Some(Access::Protected) => is_friend(scope) || self.members().bases.contains(&scope.canonical()),
            _ => true,
        };
        let mut nested = [declaration].into_iter().chain(declaration.scopes()).zip(declaration.scopes());
        let is_known =
            self.visibility.as_ref().is_none_or(|it| it.knows(declaration.template().unwrap_or(declaration)));
        let is_usable = is_known && !is_private_to_library(declaration) && nested.all(is_reachable);
        self.named.borrow_mut().extend(is_usable.then_some(declaration));
        is_usable
    }

    /// A declaration's name, as qualified as it must be.
    pub fn name(&self, declaration: Cursor<'u>) -> Option<String> {
        self.can_name(declaration).then(|| Some(self.qualifier_of(declaration)? + &declaration.spelling()))?
    }

    /// What must precede a declaration's name.
    pub fn qualifier_of(&self, declaration: Cursor<'u>) -> Option<String> {
        if !self.file.is_cxx() {
            return Some(String::new());
        }
        let is_holder = |it: &Cursor| {
            it.kind().is_record() && !it.is_anonymous_member()
                || it.kind().is_function()
                || it.is_scoped_enum()
        };
        match declaration.scopes().find(is_holder) {
            None => Some(self.namespace_qualifier(declaration)),
            Some(holder) if holder.kind().is_function() || self.is_in_scope(holder) => Some(String::new()),
            Some(holder) if ast::is_templated(holder) => {
                let own_name = super::classes::name_with_arguments(self.file, holder)?;
                Some(format!("{}{own_name}::", self.qualifier_of(holder)?))
            }
            Some(holder) => Some(self.leaf(holder.ty()?.canonical())? + "::"),
        }
    }

    /// The class or its template, if the place belongs to one of its members but is outside its scope.
    pub fn left_class(&self, class: Cursor<'u>) -> Option<Cursor<'u>> {
        self.friends.iter().copied().find(|it| self.owners.is_empty() && it.location() == class.location())
    }

    fn is_in_scope(&self, class: Cursor<'u>) -> bool {
        let is_base = |it: Cursor<'u>| self.members().bases.contains(&it.canonical());
        self.owners.iter().any(|it| it.canonical() == class.canonical()) || is_base(class)
    }

    fn namespace_qualifier(&self, declaration: Cursor<'u>) -> String {
        let home = namespaces_of(declaration);
        let shared = home.iter().zip(&self.namespaces).take_while(|(home, here)| home == here).count();
        // A base's own name is one of its members, and means that base.
        let is_hidden = |from: usize| {
            let first = *home.get(from).unwrap_or(&declaration);
            self.hides(&first.spelling()) && !self.members().bases.contains(&first.canonical())
        };
        match (0..=shared).rev().find(|&from| !is_hidden(from)) {
            Some(from) => qualifier(&home[from..]),
            None => format!("::{}", qualifier(&home)),
        }
    }

    /// Whether a class or function around the place gives `name` a meaning of its own.
    pub fn hides(&self, name: &str) -> bool {
        self.members().names.contains(name)
    }

    fn members(&self) -> &Members<'u> {
        self.members.get_or_init(|| {
            let (mut found, mut pending) = (Members::default(), self.owners.clone());
            while let Some(scope) = pending.pop() {
                let members = match scope.kind().is_function() {
                    true => Subtree::of(scope).nodes().skip(1).map(|it| it.cursor()).collect(),
                    false => traits::members(scope),
                };
                for base in traits::bases(&members).into_iter().filter_map(Type::declaration) {
                    if found.bases.insert(base.canonical()) {
                        found.names.extend(base.template().is_none().then(|| base.spelling()));
                        pending.push(base);
                    }
                }
                let enumerations =
                    members.iter().filter(|it| it.kind() == Kind::EnumDecl && !it.is_scoped_enum());
                let declared = enumerations.flat_map(|it| it.children()).chain(members.iter().copied());
                let named = declared.filter(|&it| it.is_declaration() && !traits::is_constructor(it));
                found.names.extend(named.map(Cursor::spelling));
            }
            found
        })
    }
}

fn alias_of(ty: Type<'_>) -> Option<(Cursor<'_>, Type<'_>)> {
    let alias = ty.declaration().filter(|it| matches!(it.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl))?;
    Some((alias, alias.aliased_type()?))
}

/// Whether only the compiler and its libraries may use this name. A project's own reserved names are its own affair.
fn is_private_to_library(declaration: Cursor<'_>) -> bool {
    let is_library = declaration.location().is_in_system_header() || declaration.location().place().is_none();
    let mut scopes = declaration.scopes().filter(|it| !it.is_inline_namespace());
    is_library && (is_reserved(&declaration.spelling()) || scopes.any(|it| is_reserved(&it.spelling())))
}

/// The expressions that are written in a declaration's type, or for `auto` in that of the function that it calls.
fn expressions_in_type(declaration: Cursor<'_>) -> Vec<Cursor<'_>> {
    let initializer = declaration.initializer();
    let is_deduced = declaration.ty().and_then(types::placeholder).is_some();
    let source = initializer.filter(|_| is_deduced).and_then(|it| ast::stripped(it).referenced());
    let owner = source.unwrap_or(declaration);
    let is_initializer =
        |it: &Cursor| owner.initializer().is_some_and(|initializer| initializer.key() == it.key());
    owner.children().into_iter().filter(|it| it.is_expression() && !is_initializer(it)).collect()
}

/// What follows the parameters in a function's type: its calling convention, its qualifiers and `noexcept`.
pub fn function_suffix(ty: Type<'_>) -> String {
    let full = ty.canonical().spelling();
    let tree = Tree::of(full.as_bytes());
    let is_suffix = |it: &Node| {
        it.is_any(&["const", "volatile", "&", "&&", "noexcept", "throw", "__attribute__"])
            || it.is("(")
                && it.previous().is_some_and(|word| word.is_any(&["noexcept", "throw", "__attribute__"]))
    };
    let first = tree.last().and_then(|last| last.backwards().take_while(is_suffix).last());
    first.map(|it| format!(" {}", &full[it.span().start as usize..])).unwrap_or_default()
}
