//! Writes types and names so that they mean the same at another place.
//!
//! Clang prints a type as it was written, such as `iterator`, which is only right where it was written.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashSet;

use super::selection::subtree;
use super::{require, traits};
use crate::clang::{Access, Cursor, Kind, Type, TypeKind};
use crate::syntax::lexer::{is_word_byte, word_at};

pub struct Speller<'u> {
    /// The namespaces around the place, each followed by `::`.
    namespaces: String,
    /// The classes and functions whose private and local names can be used there.
    inside: Vec<Cursor<'u>>,
    /// Names that mean something else there than in the namespace.
    hidden: OnceCell<FxHashSet<String>>,
    named: RefCell<Vec<Cursor<'u>>>,
}

/// The namespaces around a declaration that a qualified name must mention, outermost first.
pub fn namespaces_of(declaration: Cursor<'_>) -> Vec<Cursor<'_>> {
    let is_named =
        |it: &Cursor| it.kind() == Kind::Namespace && !it.is_anonymous() && !it.is_inline_namespace();
    let mut namespaces: Vec<_> = declaration.scopes().filter(is_named).collect();
    namespaces.reverse();
    namespaces
}

pub fn qualifier(scopes: &[Cursor<'_>]) -> String {
    scopes.iter().map(|scope| scope.spelling() + "::").collect()
}

fn is_reserved(text: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.any(|word| matches!(word.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..]))
}

impl<'u> Speller<'u> {
    /// For code inside a class or a function.
    pub fn inside(owner: Cursor<'u>) -> Self {
        let mut speller = Self::beside(owner);
        speller.inside.push(owner);
        speller
    }

    /// For a declaration in the same scope as `neighbour`.
    pub fn beside(neighbour: Cursor<'u>) -> Self {
        Self::in_namespaces(neighbour, &namespaces_of(neighbour))
    }

    /// For the definition of `member` in only some of its namespaces.
    pub fn in_namespaces(member: Cursor<'u>, namespaces: &[Cursor<'u>]) -> Self {
        let inside = member.scopes().filter(|it| it.kind().is_record() || it.kind().is_function()).collect();
        Self { namespaces: qualifier(namespaces), inside, hidden: OnceCell::new(), named: RefCell::default() }
    }

    /// The declarations that the types spelled so far name.
    pub fn named(&self) -> Vec<Cursor<'u>> {
        self.named.borrow().clone()
    }

    /// A declaration of `name`, which may be any declarator. `None` if the type has no name there.
    pub fn declare(&self, ty: Type<'u>, name: &str) -> Option<String> {
        Some(self.wrap(ty, name, ty.canonical().is_const())?.trim_end().to_owned())
    }

    /// The same without an outermost `const`.
    pub fn declare_mutable(&self, ty: Type<'u>, name: &str) -> Option<String> {
        self.wrap(ty, name, false)
    }

    fn wrap(&self, ty: Type<'u>, name: &str, is_const: bool) -> Option<String> {
        let canonical = ty.canonical();
        let qualifiers = [(is_const, "const "), (canonical.is_volatile(), "volatile ")];
        let qualifiers: String = qualifiers.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect();
        if let Some(alias) =
            ty.declaration().filter(|it| matches!(it.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl))
        {
            let aliased = alias.aliased_type()?;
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
            TypeKind::ConstantArray => {
                let element = ty.element().or(canonical.element())?;
                let name = format!("{grouped}[{}]", canonical.array_length()?);
                return self.wrap(element, &name, is_const || element.canonical().is_const());
            }
            TypeKind::FunctionProto => {
                require(canonical.spelling().ends_with(')') && !canonical.is_variadic_function())?;
                let parameters: Vec<_> =
                    canonical.parameters().map(|it| self.declare(it, "")).collect::<Option<_>>()?;
                let parameters =
                    if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
                return self.declare(canonical.result()?, &format!("{grouped}({parameters})"));
            }
            _ => return Some(format!("{qualifiers}{} {name}", self.shorten(&self.leaf(canonical)?))),
        };
        self.declare(ty.pointee().or(canonical.pointee())?, &format!("{sign}{name}"))
    }

    fn alias_name(&self, alias: Cursor<'u>, aliased: Type<'u>) -> Option<String> {
        let (name, parent) = (alias.spelling(), alias.semantic_parent()?);
        // `std::vector<int>::value_type` is a worse name than `int`, but `iterator` has no better one.
        let has_plain_name = parent.template().is_some() && !is_reserved(&aliased.canonical().spelling());
        let is_template_pattern =
            parent.kind().is_template() || aliased.canonical().kind() == TypeKind::Unexposed;
        require(!is_reserved(&name) && !is_template_pattern && (!has_plain_name || name == "size_type"))?;
        self.name(alias).filter(|spelled| !is_reserved(spelled))
    }

    /// The full name of a type that is no pointer, array or function.
    fn leaf(&self, canonical: Type<'u>) -> Option<String> {
        require(
            traits::is_arithmetic(canonical)
                || traits::is_record(canonical)
                || canonical.kind() == TypeKind::Void,
        )?;
        let (mut seen, mut is_nameable) = (FxHashSet::default(), true);
        traits::classes_in(canonical, &mut |class| {
            is_nameable &= self.can_name(class);
            seen.insert(class)
        });
        let text = canonical.unqualified().spelling().replace("(anonymous namespace)::", "");
        let is_real = !["(lambda", "(unnamed", "(anonymous", "type-parameter-", "__va_list", Type::ELISION]
            .iter()
            .any(|it| text.contains(it));
        (is_nameable && is_real).then(|| text.replace("std::basic_string<char>", "std::string"))
    }

    fn can_name(&self, declaration: Cursor<'u>) -> bool {
        self.named.borrow_mut().push(declaration);
        let is_inside = |scope: Cursor<'u>| self.inside.iter().any(|it| it.canonical() == scope.canonical());
        [declaration].into_iter().chain(declaration.scopes()).zip(declaration.scopes()).all(
            |(member, scope)| {
                let is_hidden =
                    scope.kind().is_function() || member.access().is_some_and(|it| it != Access::Public);
                !is_hidden || is_inside(scope) || scope.kind() == Kind::EnumDecl
            },
        )
    }

    /// The name of an alias or an enumerator, as qualified as it must be.
    pub fn name(&self, declaration: Cursor<'u>) -> Option<String> {
        require(self.can_name(declaration))?;
        let is_inside = |scope: &Cursor<'u>| self.inside.contains(scope);
        let holder = declaration
            .scopes()
            .find(|it| it.kind().is_record() || it.kind().is_function() || it.is_scoped_enum());
        let scope = match holder {
            Some(holder)
                if holder.kind().is_function() || holder.kind().is_template() && is_inside(&holder) =>
            {
                String::new()
            }
            Some(holder) => self.leaf(holder.ty()?.canonical())? + "::",
            None => qualifier(&namespaces_of(declaration)),
        };
        Some(self.shorten(&(scope + &declaration.spelling())))
    }

    /// Drops the place's own namespaces from each name in `text`.
    fn shorten(&self, text: &str) -> String {
        if self.namespaces.is_empty() {
            return text.to_owned();
        }
        let (mut short, mut done) = (String::new(), 0);
        for (start, found) in text.match_indices(&self.namespaces) {
            let starts_name =
                !text[..start].bytes().last().is_some_and(|byte| is_word_byte(byte) || byte == b':');
            let next = word_at(text.as_bytes(), (start + found.len()) as u32).of(text);
            if starts_name && !self.hides(next) {
                short.push_str(&text[done..start]);
                done = start + found.len();
            }
        }
        short + &text[done..]
    }

    /// Whether a class or function around the place gives `name` a meaning of its own.
    pub fn hides(&self, name: &str) -> bool {
        self.hidden.get_or_init(|| self.inner_names()).contains(name)
    }

    fn inner_names(&self) -> FxHashSet<String> {
        let (mut names, mut seen, mut pending) =
            (FxHashSet::default(), FxHashSet::default(), self.inside.clone());
        while let Some(scope) = pending.pop() {
            let members = match scope.kind().is_function() {
                true => subtree(scope).into_iter().skip(1).map(|(cursor, _)| cursor).collect(),
                false => traits::members(scope),
            };
            let bases = traits::bases(&members).into_iter().filter_map(Type::declaration);
            for base in bases.filter(|&base| seen.insert(base)) {
                // A base's own name is a member of it.
                names.extend((qualifier(&namespaces_of(base)) != self.namespaces).then(|| base.spelling()));
                pending.push(base);
            }
            let enumerators =
                members.iter().filter(|it| it.kind() == Kind::EnumDecl).flat_map(|it| it.children());
            let declared = enumerators.chain(members.iter().copied());
            names.extend(
                declared
                    .filter(|&it| it.is_declaration() && !traits::is_constructor(it))
                    .map(Cursor::spelling),
            );
        }
        names
    }
}
