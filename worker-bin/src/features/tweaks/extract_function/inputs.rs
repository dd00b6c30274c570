//! The variables that statements take from the function around them, and how each is passed.

use super::statements::Statements;
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::features::tweaks::ast::{self, SubNode};
use crate::features::tweaks::effects::{Locals, Use, use_of};
use crate::features::tweaks::printer::Printer;
use crate::features::tweaks::selection::{Node, Selection, require_no_quote};
use crate::features::tweaks::{FROM_MACRO, HAS_ERROR, Verdict, code, lifetimes, replace, require, traits};
use crate::features::types;
use crate::syntax::lexer::word_at;
use crate::syntax::tree::{self, Tree};
use crate::text::{Edit, Span};

pub struct Input<'t, 'u> {
    pub variable: Cursor<'u>,
    /// Empty if only code that this build does not compile names it.
    pub uses: Vec<SubNode<'t, 'u>>,
}

/// A parameter with its argument, and the edits that the statements need for it.
pub struct Passing {
    pub parameter: String,
    pub argument: String,
    pub rewrites: Vec<Edit>,
}

/// In the order of their declarations.
pub fn find<'t, 'u>(
    selection: &Selection<'u>,
    statements: &'t Statements<'u>,
    function: Node<'u>,
) -> Verdict<Vec<Input<'t, 'u>>> {
    let mut inputs: Vec<Input> = Vec::new();
    for node in statements.nodes().filter(|it| it.kind() != Kind::CallExpr) {
        for variable in ast::targets(node.cursor())
            .into_iter()
            .filter(|&it| ast::is_local(it) && !it.kind().is_function())
        {
            let offset = selection.file.offset(variable.location());
            if offset.is_none_or(|it| statements.span.contains(it) || !function.span.contains(it)) {
                continue;
            }
            if !ast::is_variable(variable) {
                return Err(format!("'{}' is only known inside this function.", variable.spelling()).into());
            }
            require_type_known_outside(variable)?;
            if is_constant(variable) && needs_constant(node) {
                return Err(format!("As a parameter, '{}' would be no constant.", variable.spelling()).into());
            }
            match inputs.iter_mut().find(|it| it.variable == variable) {
                Some(input) => input.uses.push(node),
                None => inputs.push(Input { variable, uses: vec![node] }),
            }
        }
    }
    // The walk misses a few places, such as the first clause of a `switch`, and a macro may drop its argument.
    let tokens = Tree::new(selection.text.as_bytes(), statements.span);
    let declared: Vec<_> = statements
        .nodes()
        .map(SubNode::cursor)
        .filter(|it| it.is_declaration())
        .map(Cursor::spelling)
        .collect();
    for variable in variables_in_scope(selection, statements.span) {
        let name = variable.spelling();
        let is_known = declared.contains(&name) || inputs.iter().any(|it| it.variable.spelling() == name);
        if !is_known && code::bare_uses(&tokens, &name).next().is_some() {
            inputs.push(Input { variable, uses: Vec::new() });
        }
    }
    inputs.sort_by_key(|it| selection.file.offset(it.variable.location()));
    Ok(inputs)
}

/// A lambda's type, or a local class, cannot be in the signature of another function.
pub fn require_type_known_outside(variable: Cursor<'_>) -> Verdict {
    let class = variable.ty().and_then(|ty| types::layers(ty.canonical()).last()?.declaration());
    match class.is_some_and(ast::is_local) {
        true => {
            Err(format!("The type of '{}' is only known inside this function.", variable.spelling()).into())
        }
        false => Ok(()),
    }
}

/// What the blocks around `span` declare before it, the nearest first.
pub fn declarations_in_scope<'u>(selection: &Selection<'u>, span: Span) -> Vec<Cursor<'u>> {
    let scopes =
        selection.path.iter().skip_while(|it| !it.kind.is_function()).filter(|it| !span.covers(it.span));
    let earlier = scopes.flat_map(|&scope| selection.children(scope)).filter(|it| it.span.end <= span.start);
    let statements = earlier.map(|it| ast::unlabelled(it.cursor));
    let declared =
        statements.flat_map(|it| if it.kind() == Kind::DeclStmt { it.children() } else { vec![it] });
    declared.filter(|it| it.is_declaration()).collect::<Vec<_>>().into_iter().rev().collect()
}

fn variables_in_scope<'u>(selection: &Selection<'u>, span: Span) -> impl Iterator<Item = Cursor<'u>> {
    declarations_in_scope(selection, span)
        .into_iter()
        .filter(|it| matches!(it.kind(), Kind::VarDecl | Kind::ParmDecl))
}

/// Whether a variable can stand where the language needs a constant, which a parameter cannot.
pub fn is_constant(variable: Cursor<'_>) -> bool {
    variable.kind() == Kind::VarDecl
        && variable.ty().is_some_and(|ty| ty.canonical().is_const())
        && variable.evaluate().is_some()
}

fn needs_constant(mut node: SubNode) -> bool {
    while let Some(parent) = node.parent() {
        let is_initializer =
            || parent.cursor().initializer().is_some_and(|it| it.key() == node.cursor().key());
        match parent.kind() {
            Kind::StaticAssert | Kind::EnumDecl | Kind::DeclRefExpr | Kind::LambdaExpr => return true,
            Kind::CaseStmt => return node.is_first_child(),
            Kind::VarDecl => return !is_initializer() || parent.cursor().has_global_storage(),
            _ => node = parent,
        }
    }
    false
}

impl<'u> Input<'_, 'u> {
    /// By value only if nothing can tell the copy from the variable.
    pub fn pass(
        &self,
        selection: &Selection<'u>,
        statements: Span,
        printer: &Printer<'u>,
        locals: &Locals<'u>,
    ) -> Verdict<Passing> {
        let (file, name) = (selection.file, self.variable.spelling());
        let ty = self.variable.ty().ok_or(HAS_ERROR)?;
        let plain =
            |parameter: String| Ok(Passing { parameter, argument: name.clone(), rewrites: Vec::new() });
        let declare = |signs: &str| self.declare(printer.like(self.variable), ty, &format!("{signs}{name}"));

        let is_parameter = self.variable.kind() == Kind::ParmDecl;
        let is_read = |it: &SubNode<'_, 'u>| matches!(use_of(file, *it), Use::Read | Use::Unevaluated);
        let decays = |it: &SubNode| {
            it.ancestors()
                .find(|it| it.kind() != Kind::ParenExpr)
                .is_some_and(|it| it.kind() == Kind::UnexposedExpr)
        };
        if traits::is_array(ty) && (is_parameter || !file.is_cxx()) && self.uses.iter().all(decays) {
            return plain(if is_parameter { declare("") } else { printer.declare_decayed(ty, &name) }?);
        }
        let has_value = is_parameter || self.variable.initializer().is_some() || !file.is_cxx();
        let is_uncompiled = self.uses.is_empty()
            && !ty.canonical().is_const()
            && self.may_be_changed_unseen(selection, statements);
        if traits::is_scalar(ty)
            && has_value
            && !is_uncompiled
            && self.uses.iter().all(is_read)
            && locals.is_unaliased(self.variable)
        {
            return plain(declare("")?);
        }
        if file.is_cxx() {
            require(
                !self.is_returned() || !lifetimes::copying_matters(file, ty),
                "The result would be copied once more, which the program could notice.",
            )?;
            return plain(declare("&")?);
        }
        Ok(Passing {
            parameter: declare("*")?,
            argument: format!("&{name}"),
            rewrites: self.dereferences(selection, statements)?,
        })
    }

    /// Declares the object that the variable is or refers to. An array parameter is a pointer.
    fn declare(&self, printer: &Printer<'u>, ty: Type<'u>, declarator: &str) -> Verdict<String> {
        let is_function =
            matches!(ty.canonical().kind(), TypeKind::FunctionProto | TypeKind::FunctionNoProto);
        match ty {
            _ if ty.canonical().is_reference() => {
                printer.declare(ty.pointee().or(ty.canonical().pointee()).ok_or(HAS_ERROR)?, declarator)
            }
            _ if is_function => printer.declare(ty, &format!("*{declarator}")),
            _ if self.variable.kind() == Kind::ParmDecl && traits::is_array(ty) => {
                printer.declare_decayed(ty, declarator)
            }
            _ => printer.declare(ty, declarator),
        }
    }

    /// Whether a `return` gives the object itself away. From a reference, it makes a copy.
    fn is_returned(&self) -> bool {
        let is_implicit = |it: &SubNode| match it.kind() {
            Kind::CallExpr => ast::callee(it.cursor())
                .is_some_and(|callee| callee.is_copy_constructor() || callee.is_move_constructor()),
            kind => matches!(kind, Kind::UnexposedExpr | Kind::ParenExpr),
        };
        let mut receivers = self.uses.iter().filter_map(|it| it.ancestors().find(|it| !is_implicit(it)));
        !self.variable.has_global_storage()
            && self.variable.ty().is_some_and(traits::is_record)
            && receivers.any(|it| it.kind() == Kind::ReturnStmt)
    }

    fn may_be_changed_unseen(&self, selection: &Selection, statements: Span) -> bool {
        code::has_directive(selection.text, statements)
            || code::has_any(selection.text, statements, &["switch"])
    }

    /// C has no references, so each use must follow a pointer.
    fn dereferences(&self, selection: &Selection<'u>, statements: Span) -> Verdict<Vec<Edit>> {
        let (file, name) = (selection.file, self.variable.spelling());
        require(self.uses.iter().all(|it| ast::is_spelled(it.cursor())), FROM_MACRO)?;
        self.uses.iter().try_for_each(|&it| require_unquoted(selection, it, &name))?;
        let compiled: Vec<_> =
            self.uses.iter().filter_map(|it| file.offset(it.cursor().location())).collect();
        // A macro such as `assert` drops its argument in this build, but may keep it in another.
        let is_uncompiled = |offset| {
            file.cursor_at(offset).is_none_or(|it| it.kind() == Kind::MacroExpansion || it.spelling() != name)
        };
        let tokens = Tree::new(selection.text.as_bytes(), statements);
        let uses = code::bare_uses(&tokens, &name)
            .filter(|it| compiled.contains(&it.span().start) || is_uncompiled(it.span().start));
        let rewrite = |word: tree::Node| match word.next().filter(|it| it.is(".")) {
            Some(dot) => replace(dot.span(), "->"),
            None => replace(word.span(), format!("(*{name})")),
        };
        Ok(uses.map(rewrite).collect())
    }
}

/// A string that a macro makes of its argument would show the rewritten use.
fn require_unquoted<'u>(selection: &Selection<'u>, usage: SubNode<'_, 'u>, name: &str) -> Verdict {
    let start = usage.cursor().extent().start();
    let Some(call) = start.expansion().filter(|&it| Some(it) != start.place()) else { return Ok(()) };
    let made = usage.ancestors().filter(|it| it.cursor().extent().start().expansion() == Some(call)).last();
    let macro_name = word_at(selection.text.as_bytes(), call.offset).of(selection.text);
    require_no_quote(macro_name, made.unwrap_or(usage).cursor(), |string| code::has_word(string, name))
}
