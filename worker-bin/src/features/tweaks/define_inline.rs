//! Moves a function's body to its declaration.

use rustc_hash::FxHashSet;

use super::ast::{self, Subtree};
use super::head::{self, Head};
use super::printer::Printer;
use super::selection::Selection;
use super::visibility::Visibility;
use super::{
    Changes, FROM_MACRO, HAS_DIRECTIVE, Proposal, Verdict, classes, code, insert, qualify, replace, require,
    traits,
};
use crate::clang::{Cursor, Kind};
use crate::protocol::changes::IndexCondition;
use crate::syntax::conditionals::Conditionals;
use crate::text::{Edit, Span};

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let function = head::selected(selection)?.cursor;
    if !function.is_definition() || function.canonical() == function || function.template().is_some() {
        return None;
    }
    let checked = Move::of(selection, function);
    // A file that declares the function for itself would find no symbol for an inline one.
    let condition = checked
        .as_ref()
        .ok()
        .filter(|it| it.becomes_inline())
        .map(|it| IndexCondition::DeclaredOnce(it.definition.name));
    let proposal = Proposal::new("Move function body to declaration", checked, |it| it.write(selection));
    Some(Proposal { condition, ..proposal })
}

struct Move<'u> {
    definition: Head<'u>,
    declaration: Head<'u>,
    /// What the body can name at the declaration.
    visibility: Visibility<'u>,
}

impl<'u> Move<'u> {
    fn of(selection: &Selection<'u>, function: Cursor<'u>) -> Verdict<Self> {
        let (file, text, first) = (selection.file, selection.text, function.canonical());
        require(!first.location().is_in_system_header(), "The declaration is in a system header.")?;
        let is_in_own_scope =
            first.lexical_parent().map(Cursor::canonical) == first.semantic_parent().map(Cursor::canonical);
        require(is_in_own_scope, "The function is first declared as a friend, or in another function.")?;
        let (definition, declaration) = (Head::of(file, function)?, Head::of(file, first)?);
        require(declaration.body.is_none(), "The declaration has a body.")?;
        require(!first.is_pure_virtual(), "A pure virtual method cannot have a body in its class.")?;
        let is_elsewhere = declaration.path != file.path();
        let is_c_function = !file.is_cxx() || !first.usr().contains('#');
        require(
            !(is_elsewhere && is_c_function),
            "Callers in C need the symbol, which an inline function does not give.",
        )?;

        let has_same_conditions = match is_elsewhere {
            true => !Conditionals::at(text.as_bytes(), definition.span.start).is_conditional(),
            false => code::keeps_conditions(text, declaration.span.join(definition.span)),
        };
        require(has_same_conditions && code::can_move(text, definition.span), HAS_DIRECTIVE)?;
        // Another unit may not define the macros that a conditional tests.
        require(!is_elsewhere || !code::has_directive(text, definition.span), HAS_DIRECTIVE)?;
        selection.require_no_error(definition.span)?;
        let visibility = Visibility::of_body(file, first).ok_or(FROM_MACRO)?;
        let found = Self { definition, declaration, visibility };
        match found.first_unknown() {
            Some(unknown) => Err(format!("'{}' is not known at the declaration.", unknown.spelling()).into()),
            None => Ok(found),
        }
    }

    fn becomes_inline(&self) -> bool {
        self.declaration.path != self.definition.path
            && self.declaration.class().is_none()
            && !ast::is_templated(self.declaration.function)
    }

    /// What the definition uses, by name or not, and the declaration's place does not know.
    fn first_unknown(&self) -> Option<Cursor<'u>> {
        let (function, visibility) = (self.definition.function, &self.visibility);
        let mut needed_whole = Vec::new();
        for node in Subtree::of(function).nodes() {
            let is_own = |it: Cursor| {
                ast::is_local(it)
                    || it.kind().is_template_parameter()
                    || it.spelling().starts_with("__builtin")
            };
            let mut targets = ast::targets(node.cursor()).into_iter();
            if let Some(unknown) = targets.find(|&it| !is_own(it) && !visibility.knows(it)) {
                return Some(unknown);
            }
            // Clang only warns when it deletes an incomplete class, and skips the destructor.
            let is_deleted = node.parent().is_some_and(|it| it.kind() == Kind::CXXDeleteExpr);
            let ty = node.ty().and_then(|it| if is_deleted { it.pointee() } else { Some(it) });
            let is_object = node.cursor().is_expression() && node.kind() == Kind::CallExpr
                || node.kind() == Kind::VarDecl;
            needed_whole.extend(
                ty.filter(|&it| traits::is_record(it) && (is_deleted || is_object))
                    .and_then(|it| it.declaration()),
            );
        }
        if matches!(function.kind(), Kind::Constructor | Kind::Destructor) {
            let parts = self.definition.class().and_then(Cursor::ty).map(traits::parts).unwrap_or_default();
            let owners = parts
                .into_iter()
                .filter(|&it| traits::standard_name(it).is_none_or(|name| name != "shared_ptr"));
            needed_whole.extend(owners.flat_map(traits::owned_classes));
        }
        let is_unknown = |class: &Cursor<'u>| {
            !ast::is_local(*class) && !visibility.knows_complete(class.template().unwrap_or(*class))
        };
        needed_whole.into_iter().find(is_unknown)
    }

    fn write(self, selection: &Selection<'u>) -> Verdict<Changes> {
        let (text, Self { definition, declaration, .. }) = (selection.text, &self);
        self.require_macros_known(selection)?;
        let mut rewrites = self.renamed_template_parameters(selection)?;
        if self.depends_on_using(selection) {
            let (printer, code) = (
                Printer::inside(selection.file, declaration.function),
                Span::new(definition.parameters.start, definition.span.end),
            );
            rewrites.extend(qualify::edits(selection.file, definition.function, code, &printer));
        }
        let moved = |span: Span| {
            code::edited(
                text,
                span,
                rewrites.iter().filter(|it| span.contains(it.span.start)).cloned().collect(),
            )
        };

        let start = code::declaration_start(text, definition.span.start);
        let comment = Span::new(start, definition.span.start);
        require(
            code::pieces(text, comment).next().is_none(),
            "The definition has an attribute or a linkage of its own.",
        )?;
        let comment_start = code::line_start(declaration.text, declaration.span.start)
            + code::indentation(declaration.text, declaration.span.start).len() as u32;
        let mut edits = vec![
            insert(comment_start, comment.of(text)),
            insert(declaration.lead.start, self.further_specifiers()),
        ];

        let parameters =
            ast::parameters(definition.function).into_iter().zip(ast::parameters(declaration.function));
        let spans = definition.parameter_spans()?.into_iter().zip(declaration.parameter_spans()?);
        for ((new, old), ((new_span, _), (old_span, _))) in parameters.zip(spans) {
            let is_const = |it: Cursor| it.ty().is_some_and(|ty| ty.is_const());
            if new.spelling() != old.spelling() || is_const(new) != is_const(old) {
                edits.push(replace(old_span, moved(new_span)));
            }
        }
        let semicolon = Span::new(declaration.span.end - 1, declaration.span.end);
        edits.push(replace(
            semicolon,
            format!(" {}", moved(Span::new(definition.end, definition.span.end)).trim_start()),
        ));

        let removed = code::remove(text, Span::new(start, definition.span.end));
        Ok(Changes {
            own: vec![removed],
            elsewhere: Some(declaration.edit(selection, edits)?),
            qualifier: None,
        })
    }

    /// `inline`, and the attributes that only the definition has.
    fn further_specifiers(&self) -> String {
        let (text, declaration) = (self.definition.text, &self.declaration);
        let is_missing = |word: &str| !code::has_any(declaration.text, declaration.lead, &[word]);
        let mut own = self.definition.leading();
        own.retain(|it| it.has_any(&["inline", "__attribute__"]) && declaration.class().is_none());
        own.retain(|it| code::token_at(text.as_bytes(), it.span.start).is_some_and(is_missing));
        let needs_inline =
            self.becomes_inline() && is_missing("inline") && !own.iter().any(|it| it.has_any(&["inline"]));
        let words = own.iter().map(|it| it.span.of(text)).chain(needs_inline.then_some("inline"));
        words.map(|word| format!("{word} ")).collect()
    }

    /// Gives the template parameters in the definition the names that they have at the declaration.
    fn renamed_template_parameters(&self, selection: &Selection<'u>) -> Verdict<Vec<Edit>> {
        let first = self.declaration.function;
        let mut templates: Vec<_> =
            [first].into_iter().chain(first.scopes()).filter(|it| it.kind().is_template()).collect();
        templates.reverse();
        let declared: Vec<_> =
            templates.into_iter().flat_map(|it| classes::template_parameters(selection.file, it)).collect();
        let defined = classes::template_parameters(selection.file, self.definition.function);
        let mut edits = Vec::new();
        for (old, new) in
            defined.iter().rev().zip(declared.iter().rev()).filter(|(old, new)| old.name != new.name)
        {
            let code = Span::new(self.definition.parameters.start, self.definition.span.end);
            let uses: Vec<_> = code::pieces(selection.text, code).filter(|it| it.text == old.name).collect();
            require(new.is_named || uses.is_empty(), "A template parameter has no name at the declaration.")?;
            edits.extend(uses.iter().map(|it| replace(it.span, &new.name)));
        }
        Ok(edits)
    }

    /// Whether a using-directive or a using-declaration is in force here, but not at the declaration.
    fn depends_on_using(&self, selection: &Selection<'u>) -> bool {
        let is_unknown = |it: Cursor<'u>| {
            matches!(it.kind(), Kind::UsingDirective | Kind::UsingDeclaration)
                && !self.visibility.knows_exactly(it)
        };
        let namespaces =
            selection.path.iter().filter(|node| node.kind == Kind::Namespace).map(|node| node.cursor);
        namespaces.chain([selection.file.unit.cursor()]).any(|scope| scope.find_child(is_unknown).is_some())
    }

    fn require_macros_known(&self, selection: &Selection<'u>) -> Verdict {
        let mut distinct = FxHashSet::default();
        let code = Span::new(self.definition.parameters.start, self.definition.span.end);
        let words = code::pieces(selection.text, code).filter(|it| it.is_word() && distinct.insert(it.text));
        let uses = words
            .filter_map(|it| selection.file.cursor_at(it.span.start))
            .filter(|it| it.kind() == Kind::MacroExpansion);
        match uses.filter_map(Cursor::referenced).find(|&it| !self.visibility.knows_exactly(it)) {
            Some(unknown) => {
                Err(format!("'{}' is not defined at the declaration.", unknown.spelling()).into())
            }
            None => Ok(()),
        }
    }
}
