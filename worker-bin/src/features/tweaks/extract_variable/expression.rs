//! Finds the expression that a selection stands for.

use crate::clang::{Kind, Type, TypeKind};
use crate::features::tweaks::ast::{self, SubNode, Subtree};
use crate::features::tweaks::selection::Selection;
use crate::features::tweaks::traits;
use crate::parse::ParsedFile;
use crate::text::Span;

pub struct Expression<'t, 'u> {
    pub span: Span,
    /// Its node, once for each time that a macro uses it. Never empty.
    pub uses: Vec<SubNode<'t, 'u>>,
    /// Set if only some operands of the node are selected, as in the middle of a sum.
    pub run: Option<Run<'t, 'u>>,
}

pub struct Run<'t, 'u> {
    pub before: Vec<SubNode<'t, 'u>>,
    pub selected: Vec<SubNode<'t, 'u>>,
}

impl<'t, 'u> Expression<'t, 'u> {
    /// The smallest expression of a statement that covers the selection, if that is worth a name.
    pub fn selected(selection: &Selection<'u>, statement: &'t Subtree<'u>) -> Option<Self> {
        let file = selection.file;
        let has_semicolon = selection.span.of(selection.text).ends_with(';');
        let wanted = Span::new(selection.span.start, selection.span.end - u32::from(has_semicolon));
        let mut covering: Vec<_> = (statement.nodes().filter(|it| it.cursor().is_expression()))
            .filter_map(|it| Some((it, span_of(file, it).filter(|span| span.covers(wanted))?)))
            .filter(|&(node, _)| !is_implicit(file, node) && !is_callee(node))
            .collect();
        let span = covering.iter().map(|(_, span)| *span).min_by_key(|span| span.len())?;
        covering.retain(|(_, own)| *own == span);

        let mut uses: Vec<SubNode> = Vec::new();
        for (node, _) in covering {
            let is_known = |it: &SubNode| {
                it.cursor().key() == node.cursor().key() || node.ancestors().any(|above| above == *it)
            };
            if !uses.iter().any(is_known) {
                uses.push(node);
            }
        }
        let run = Run::of(file, uses[0], wanted).filter(|_| uses.len() == 1);
        let operands = run.iter().flat_map(|run| &run.selected).filter_map(|&it| span_of(file, it));
        let span = operands.reduce(Span::join).unwrap_or(span);
        // What a range-for does with its iterators has the place of its colon.
        let is_written = span.of(selection.text) != ":" && !is_in_statement_macro(file, uses[0], span);
        (is_written && is_worth_a_name(selection, uses[0])).then_some(Self { span, uses, run })
    }

    pub fn node(&self) -> SubNode<'t, 'u> {
        self.uses[0]
    }

    /// The nodes whose text moves.
    pub fn parts(&self) -> Vec<SubNode<'t, 'u>> {
        self.run.as_ref().map_or_else(|| vec![self.node()], |run| run.selected.clone())
    }

    pub fn is_whole_statement(&self) -> bool {
        self.run.is_none() && self.node().ancestors().all(|it| it.kind() == Kind::UnexposedExpr)
    }
}

impl<'t, 'u> Run<'t, 'u> {
    /// The operands that `wanted` touches, in a chain of one operator whose grouping does not matter.
    fn of(file: &'u ParsedFile, chain: SubNode<'t, 'u>, wanted: Span) -> Option<Self> {
        let ty = chain.ty().filter(|&it| chain.kind() == Kind::BinaryOperator && traits::is_integer(it))?;
        let sign = Some(ast::operator(file, chain.cursor()))
            .filter(|it| matches!(&**it, "+" | "*" | "&" | "|" | "^" | "&&" | "||"))?;
        let is_link = |it: SubNode<'_, 'u>| {
            it.kind() == Kind::BinaryOperator
                && it.ty() == Some(ty)
                && ast::operator(file, it.cursor()) == sign
        };
        let (mut operands, mut rest) = (Vec::new(), chain);
        while is_link(rest) {
            operands.push(rest.children().last()?);
            rest = rest.children().next()?;
        }
        operands.push(rest);
        operands.reverse();
        let selected = operands.split_off(
            operands.iter().position(|&it| span_of(file, it).is_some_and(|span| span.overlaps(wanted)))?,
        );
        // Alone, narrower operands would be computed in a narrower type.
        let is_as_wide = |it: &SubNode| it.stripped().ty().map(Type::unqualified) == Some(ty);
        let keeps_type =
            matches!(ty.kind(), TypeKind::Int | TypeKind::Bool) || selected.iter().take(2).any(is_as_wide);
        (!operands.is_empty() && selected.len() > 1 && keeps_type)
            .then_some(Self { before: operands, selected })
    }
}

/// Whatever the body of a macro holds has the span of the macro's use.
fn is_in_statement_macro(file: &ParsedFile, node: SubNode, span: Span) -> bool {
    let mut statements = node.ancestors().map(SubNode::cursor).filter(|it| it.is_statement());
    statements.any(|it| file.offset(it.extent().start()) == Some(span.start))
}

fn span_of(file: &ParsedFile, node: SubNode) -> Option<Span> {
    ast::span(file, node.cursor())
}

/// Whether the node has no text of its own at its span: a conversion, or a macro's operator between two uses of one
/// argument.
pub fn is_implicit(file: &ParsedFile, node: SubNode) -> bool {
    let span = span_of(file, node);
    let alike =
        || node.children().filter(|&it| it.cursor().is_expression() && span_of(file, it) == span).count();
    let referenced = || node.cursor().referenced().map(|it| it.kind());
    match node.kind() {
        Kind::UnexposedExpr => alike() == 1 && node.children().count() == 1,
        Kind::CallExpr | Kind::MemberRefExpr if referenced() == Some(Kind::ConversionFunction) => alike() > 0,
        Kind::CallExpr if ast::is_elided_copy(node.cursor()) => true,
        Kind::CallExpr if referenced() == Some(Kind::Constructor) => alike() > 0 && !names_type(node),
        _ => alike() > 1 && ast::is_spelled(node.cursor()) && !ast::is_written(node.cursor()),
    }
}

fn names_type(call: SubNode) -> bool {
    call.children().any(|it| it.cursor().is_reference())
}

/// A selected function's name stands for its call.
fn is_callee(node: SubNode) -> bool {
    let is_name = matches!(node.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr);
    is_name && ast::targets(node.cursor()).first().is_some_and(|it| it.kind().is_function()) && {
        let call = node.ancestors().find(|it| it.kind() != Kind::UnexposedExpr);
        call.is_some_and(|it| {
            it.kind() == Kind::CallExpr && it.cursor().referenced() == node.cursor().referenced()
        })
    }
}

fn is_worth_a_name<'u>(selection: &Selection<'u>, node: SubNode<'_, 'u>) -> bool {
    use Kind::*;
    let has_value = node.ty().is_some_and(|ty| !matches!(ty.kind(), TypeKind::Void | TypeKind::Overload));
    has_value
        && match node.kind() {
            DeclRefExpr
            | CXXThisExpr
            | GNUNullExpr
            | InitListExpr
            | PackExpansionExpr
            | CompoundAssignOperator => false,
            MemberRefExpr => node.children().any(|it| it.cursor().is_expression()),
            BinaryOperator => ast::operator(selection.file, node.cursor()) != "=",
            // A constructor's node may begin at the name of the variable, or at a brace.
            CallExpr => ast::callee(node.cursor()).is_none_or(|it| {
                it.spelling() != "operator=" && (it.kind() != Constructor || names_type(node))
            }),
            _ => true,
        }
}
