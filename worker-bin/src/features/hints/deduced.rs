//! The types that the compiler deduced.

use rustc_hash::FxHashMap;

use super::Collector;
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::features::hover::declarations::call_operator;
use crate::features::targets::deduced::keyword_of;
use crate::features::types;
use crate::protocol::reading::{Hint, HintKind};
use crate::syntax::lexer::word_at;
use crate::syntax::tree::Tree;
use crate::text::Span;

impl<'u> Collector<'u> {
    pub(super) fn variable(&mut self, variable: Cursor<'u>) -> Option<()> {
        let ty = variable.ty()?;
        if types::placeholder(ty).is_none() {
            return self.decltype(variable);
        }
        // In a template, `auto` is not deduced yet.
        if !types::is_known(ty) && !variable.is_invalid_declaration() {
            let (likely, is_const) = self.resolver.likely_type(variable.initializer()?)?;
            let keeps_const = is_const && (ty.is_reference() || ty.is_const()) && likely.pointee().is_none();
            let label = [if keeps_const { "const " } else { "" }, &types::brief(likely, variable)].concat();
            if likely.kind() == TypeKind::Void || label.contains("type-parameter-") || label.starts_with('<')
            {
                return None;
            }
            self.hints.push(Hint { span: self.name_of(variable)?, kind: HintKind::Type, alias: None, label });
            return Some(());
        }
        self.add_type(self.name_of(variable)?, HintKind::Type, ty, variable)
    }

    /// A lambda's capture, which may declare a variable.
    pub(super) fn capture(&mut self, capture: Cursor<'u>) -> Option<()> {
        self.variable(capture.referenced().filter(|it| it.location() == capture.location())?)
    }

    pub(super) fn binding(&mut self, binding: Cursor<'u>, parent: Cursor<'u>) -> Option<()> {
        let is_binding = parent.kind() == Kind::UnexposedDecl && parent.spelling().starts_with('[');
        // As written, the type would be some `tuple_element<…>::type`.
        let ty = binding.ty().filter(|_| is_binding)?.canonical();
        self.add_type(self.name_of(binding)?, HintKind::Type, ty, binding)
    }

    /// The types of `auto` parameters, where all of the instantiations agree on them.
    pub(super) fn auto_parameters(&mut self, instantiations: &[Cursor<'u>]) {
        let mut deduced: FxHashMap<Span, Option<Cursor<'u>>> = FxHashMap::default();
        for parameter in
            instantiations.iter().filter(|it| it.kind().is_function()).flat_map(|it| it.arguments())
        {
            let head = self.file.span(parameter.extent()).map_or("", |span| span.of(self.file.text()));
            let is_auto =
                head.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == "auto");
            let Some(name) = self.name_of(parameter).filter(|_| is_auto && !head.contains("...")) else {
                continue;
            };
            let canonical = |it: Cursor<'u>| it.ty().map(Type::canonical);
            let known = deduced.entry(name).or_insert(Some(parameter));
            *known = known.filter(|&first| canonical(first) == canonical(parameter));
        }
        for (name, parameter) in deduced.into_iter().filter_map(|(name, it)| Some((name, it?))) {
            parameter.ty().and_then(|ty| self.add_type(name, HintKind::Type, ty, parameter));
        }
    }

    pub(super) fn function(&mut self, function: Cursor<'u>) -> Option<()> {
        let result = function.result_type().filter(|&ty| types::placeholder(ty).is_some())?;
        let name = function.name_range();
        let end = self.file.span(function.extent())?.end;
        let closer = self.parameters_end(Span::new(self.file.span(name)?.end, end))?;
        self.written(name.start())?;
        self.add_type(closer, HintKind::ReturnType, result, function)
    }

    pub(super) fn lambda(&mut self, lambda: Cursor<'u>) -> Option<()> {
        let start = self.written(lambda.extent().start())?;
        let body = self.written(lambda.find_child(|it| it.kind() == Kind::CompoundStmt)?.location())?;
        let result = call_operator(lambda.ty()?)?.result_type()?;
        self.add_type(self.parameters_end(Span::new(start, body))?, HintKind::ReturnType, result, lambda)
    }

    fn decltype(&mut self, variable: Cursor<'u>) -> Option<()> {
        let core = types::layers(variable.ty()?).last()?;
        if core.kind() != TypeKind::Unexposed || core.declaration().is_some() {
            return None;
        }
        let name = self.name_of(variable)?;
        let (keyword, ty) = keyword_of(variable, self.file.text().as_bytes())?;
        let closer = self.parameters_end(Span::new(keyword.end, name.start))?;
        self.add_type(closer, HintKind::Type, ty.canonical().unqualified(), variable)
    }

    fn name_of(&self, declaration: Cursor<'u>) -> Option<Span> {
        let name = word_at(self.file.text().as_bytes(), self.written(declaration.location())?);
        (name.of(self.file.text()) == declaration.spelling()).then_some(name)
    }

    /// The `)` of the first parentheses in a head, else the `]` of its captures. `None` if it has a `->` after them.
    fn parameters_end(&self, head: Span) -> Option<Span> {
        let tree = Tree::of_head(Span::new(0, head.end).of_bytes(self.file.text().as_bytes()), head.start);
        let find = |wanted| tree.first()?.onwards().find(|it| it.is(wanted));
        let opener = find("(").or_else(|| find("[")).filter(|_| find("->").is_none())?;
        Some(opener.partner()?.span())
    }

    fn add_type(&mut self, span: Span, kind: HintKind, ty: Type<'u>, context: Cursor<'u>) -> Option<()> {
        if !types::is_known(ty) || context.is_invalid_declaration() {
            return None;
        }
        let written = types::brief(ty, context);
        let (label, alias) = match stands_for_argument(ty) {
            true => (types::brief(ty.canonical(), context), Some(written)),
            false => (written, None),
        };
        self.hints.push(Hint { span, kind, alias: alias.filter(|alias| *alias != label), label });
        Some(())
    }
}

/// Whether a type's aliases lead to a template's argument or a `decltype`, as `value_type` does. Such an alias says
/// less than the type itself, while one like `size_t` or `iterator` says more.
fn stands_for_argument(ty: Type<'_>) -> bool {
    let Some(core) = types::layers(ty).last() else { return false };
    match core.declaration() {
        Some(alias) if matches!(alias.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl) => {
            alias.aliased_type().is_some_and(stands_for_argument)
        }
        Some(_) => false,
        // Of the types that libclang does not expose, one that a using-declaration brought in keeps its name.
        None => {
            matches!(core.kind(), TypeKind::Unexposed | TypeKind::Auto) && {
                let spelling = core.spelling();
                spelling.contains('(') || spelling == core.canonical().spelling()
            }
        }
    }
}
