//! The run of statements that a selection stands for, and how control leaves it.

use crate::clang::{Cursor, Kind, TypeKind};
use crate::features::tweaks::ast::{self, SubNode, Subtree};
use crate::features::tweaks::selection::{Node, Selection};
use crate::features::tweaks::{FROM_MACRO, HAS_DIRECTIVE, Verdict, code, require};
use crate::text::Span;

/// Words whose meaning depends on the function that they are in.
const TIED_WORDS: [&str; 7] =
    ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "co_await", "co_yield", "co_return", "decltype"];
/// Parts of the names of the functions that work on their caller's frame.
const TIED_CALLS: [&str; 7] =
    ["alloca", "setjmp", "vfork", "va_start", "va_end", "frame_address", "return_address"];

pub struct Statements<'u> {
    pub span: Span,
    pub trees: Vec<Subtree<'u>>,
    /// The block that they are in, or the statement that they are a branch of.
    pub parent: Node<'u>,
    /// The rest of that block.
    pub later: Span,
}

/// How control leaves the statements.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    AtEnd,
    /// By `return`, on every path.
    Returns,
}

impl<'u> Statements<'u> {
    /// `None` unless the selection is whole statements.
    pub fn selected(selection: &Selection<'u>) -> Option<Self> {
        let wanted = Some(selection.span).filter(|it| !it.is_empty())?;
        let innermost = *selection.path.last()?;
        let (parent, candidates) = match selection.statement() {
            _ if innermost.kind == Kind::CompoundStmt && ast::is_spelled(innermost.cursor) => {
                (innermost, innermost.cursor.children())
            }
            Some((statement, parent)) if parent.kind != Kind::CompoundStmt && !ast::is_label(parent.kind) => {
                (parent, vec![statement.cursor])
            }
            _ => {
                let block = *selection
                    .path
                    .iter()
                    .rfind(|it| it.kind == Kind::CompoundStmt && ast::is_spelled(it.cursor))?;
                (block, block.cursor.children())
            }
        };
        let is_touched = |it: &Cursor<'u>| selection.node(*it).is_some_and(|node| node.span.overlaps(wanted));
        let mut chosen: Vec<_> = candidates.into_iter().filter(is_touched).collect();
        if selection.node(*chosen.first()?)?.span.start < wanted.start {
            chosen[0] = ast::unlabelled(chosen[0]);
        }
        let span = selection.statement_span(chosen[0])?.join(selection.statement_span(*chosen.last()?)?);
        let without_semicolon =
            Span::new(span.start, span.end - u32::from(span.of(selection.text).ends_with(';')));
        let later = Span::new(
            span.end,
            if parent.kind == Kind::CompoundStmt { parent.span.end - 1 } else { span.end }.max(span.end),
        );
        wanted.covers(without_semicolon).then(|| Self {
            span,
            trees: chosen.into_iter().map(Subtree::of).collect(),
            parent,
            later,
        })
    }

    pub fn nodes(&self) -> impl Iterator<Item = SubNode<'_, 'u>> + Clone {
        self.trees.iter().flat_map(Subtree::nodes)
    }

    /// Whether other code of their block runs after them.
    pub fn are_followed(&self, selection: &Selection) -> bool {
        code::pieces(selection.text, self.later).any(|it| it.text != ";")
    }

    /// Their text must mean the same in another function.
    pub fn require_movable(&self, selection: &Selection<'u>, function: Node<'u>) -> Verdict {
        let text = selection.text;
        // A statement that a macro passes through has the span of the macro's argument.
        let start = self.trees[0].root().cursor().extent().start();
        require(start.expansion() == start.place() || !ast::is_written(self.parent.cursor), FROM_MACRO)?;
        require(code::is_balanced(text, self.span), FROM_MACRO)?;
        let has_same_conditions =
            code::keeps_conditions(text, Span::new(function.span.start, self.span.start));
        require(has_same_conditions && code::can_move(text, self.span), HAS_DIRECTIVE)?;
        if code::has_directive(text, self.span) {
            let skipped = selection.file.file().map(|it| selection.file.unit.skipped(it)).unwrap_or_default();
            let may_jump = |it: Span| {
                self.span.covers(it) && code::has_any(text, it, &["return", "goto", "break", "continue"])
            };
            require(!skipped.into_iter().any(may_jump), "Code that another build compiles may jump out.")?;
        }
        let words = code::pieces(text, self.span)
            .filter(|it| TIED_WORDS.contains(&it.text))
            .map(|it| it.text.to_owned());
        let callees =
            self.nodes().filter(|it| it.kind() == Kind::CallExpr).filter_map(|it| ast::callee(it.cursor()));
        let calls =
            callees.map(Cursor::spelling).filter(|name| TIED_CALLS.iter().any(|it| name.ends_with(it)));
        match words.chain(calls).next() {
            Some(word) => Err(format!("'{word}' would mean something else in another function.").into()),
            None => Ok(()),
        }
    }

    /// Control must enter at the top, and leave only at the bottom or always by `return`.
    pub fn exit(&self, selection: &Selection<'u>, function: Node<'u>) -> Verdict<Exit> {
        use Kind::*;
        let mut has_return = false;
        for node in self.nodes().filter(|it| it.cursor().is_statement()) {
            let is_in = |accept: fn(Kind) -> bool| node.ancestors().any(|it| accept(it.kind()));
            let stays_inside = match node.kind() {
                BreakStmt => is_in(|it| ast::is_loop(it) || it == SwitchStmt),
                ContinueStmt => is_in(ast::is_loop),
                CaseStmt | DefaultStmt => is_in(|it| it == SwitchStmt),
                IndirectGotoStmt => false,
                GotoStmt => {
                    let label = node.children().next().and_then(|it| it.cursor().referenced());
                    label
                        .and_then(|it| selection.file.offset(it.location()))
                        .is_some_and(|it| self.span.contains(it))
                }
                LabelStmt => {
                    let outside = [
                        Span::new(function.span.start, self.span.start),
                        Span::new(self.span.end, function.span.end),
                    ];
                    outside.iter().all(|&it| !code::has_any(selection.text, it, &[&node.cursor().spelling()]))
                }
                _ => true,
            };
            require(stays_inside, "A jump leads into or out of the statements.")?;
            has_return |= node.kind() == ReturnStmt && !is_in(|it| it == LambdaExpr);
        }
        if !has_return {
            return Ok(Exit::AtEnd);
        }
        require(
            selection.innermost(|it| it == LambdaExpr).is_none(),
            "The statements return from a lambda.",
        )?;
        if self.trees.last().is_some_and(|it| always_returns(it.root())) {
            return Ok(Exit::Returns);
        }
        let is_void = function.cursor.result_type().is_some_and(|it| it.canonical().kind() == TypeKind::Void);
        let ends_function = self.parent.kind == CompoundStmt
            && self.parent.span.end == function.span.end
            && !self.are_followed(selection);
        require(is_void && ends_function, "The statements return on some paths only.")?;
        Ok(Exit::AtEnd)
    }
}

fn always_returns(statement: SubNode) -> bool {
    let parts: Vec<_> = statement.children().collect();
    match (statement.kind(), &parts[..]) {
        (Kind::ReturnStmt, _) => true,
        (Kind::CompoundStmt, [.., last]) => always_returns(*last),
        (Kind::IfStmt, [_, .., then, otherwise]) => always_returns(*then) && always_returns(*otherwise),
        _ => false,
    }
}
