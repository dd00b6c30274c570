//! Whether an expression can run once, before the rest of its statement.

use super::expression::Expression;
use crate::clang::{Kind, Value};
use crate::features::tweaks::ast::{self, SubNode};
use crate::features::tweaks::effects::{Effects, Locals};
use crate::features::tweaks::selection::{Node, Selection};
use crate::features::tweaks::{Verdict, code, require, traits};
use crate::parse::ParsedFile;
use crate::text::Span;

const REORDERED: &str = "It would run before code that it depends on, or that depends on it.";

pub fn require_can_run_first<'u>(
    selection: &Selection<'u>,
    expression: &Expression<'_, 'u>,
    function: Node<'u>,
    is_reference: bool,
) -> Verdict {
    let file = selection.file;
    let (own, locals) = (Effects::of(file, expression.parts()), Locals::of(file, function.cursor));
    require(!own.jumps(), "The expression may jump.")?;
    let is_asserted = selection.macro_around(expression.span).is_some_and(|(name, _)| name == "assert");
    require(!is_asserted || !own.changes_something(), "It would run even where assertions are off.")?;
    selection.require_unquoted(expression.span)?;

    let mut timings: Vec<_> =
        expression.uses.iter().map(|&it| Timing::of(file, it)).collect::<Verdict<_>>()?;
    if let Some(run) = &expression.run {
        timings[0].follow_operands(&ast::operator(file, expression.node().cursor()), run.before.clone());
    }
    if timings.iter().any(|it| !it.is_unevaluated) {
        timings.retain(|it| !it.is_unevaluated);
    }
    require(timings.len() == 1 || own.is_pure(), "The macro runs it more than once.")?;
    let moved = if is_reference { &Effects::of(file, address_part(expression.node())) } else { &own };
    let always_runs = timings.iter().any(|it| it.guard.is_none());
    for timing in timings {
        if let Some(guard) = timing.guard.filter(|_| !always_runs) {
            let is_safe = own.can_run_unguarded(&Effects::of(file, guard)) && !own.may_read_unset();
            require(is_safe, "It would run even where it is now skipped.")?;
        }
        if let Some(repeating) = timing.repeating {
            let is_fresh_object = expression.node().ty().is_some_and(traits::is_record)
                && expression.node().kind() != Kind::MemberRefExpr;
            let is_invariant = own.is_pure()
                && !is_fresh_object
                && !Effects::of(file, [repeating]).may_affect(&own, &locals);
            require(is_invariant, "It would run once, and not on each turn of the loop.")?;
        }
        require(Effects::of(file, timing.sequenced).commutes_with(moved, &locals), REORDERED)?;
        // The program cannot count on the order of these, though its compiler keeps to one.
        let unsequenced = Effects::of(file, timing.unsequenced);
        let are_both_changing = own.changes_something() && unsequenced.changes_something();
        let conflict = own.assigns_to(&unsequenced) || unsequenced.assigns_to(moved);
        require(!conflict && (!are_both_changing || own.commutes_with(&unsequenced, &locals)), REORDERED)?;
    }
    Ok(())
}

/// What must be computed to find an object. Naming a variable or its field reads neither.
fn address_part<'t, 'u>(node: SubNode<'t, 'u>) -> Option<SubNode<'t, 'u>> {
    match (node.stripped().kind(), node.stripped().children().next()) {
        (Kind::DeclRefExpr, _) | (Kind::MemberRefExpr, None) => None,
        (Kind::MemberRefExpr, Some(object)) if object.ty().is_some_and(traits::is_record) => {
            address_part(object)
        }
        (Kind::MemberRefExpr, pointer) => pointer,
        _ => Some(node),
    }
}

/// When a node runs within its statement.
#[derive(Default)]
struct Timing<'t, 'u> {
    /// What runs before it.
    sequenced: Vec<SubNode<'t, 'u>>,
    /// What may run before it.
    unsequenced: Vec<SubNode<'t, 'u>>,
    /// If it may be skipped, the code that always runs and decides that.
    guard: Option<Vec<SubNode<'t, 'u>>>,
    /// The outermost loop that runs it again.
    repeating: Option<SubNode<'t, 'u>>,
    is_unevaluated: bool,
}

impl<'t, 'u> Timing<'t, 'u> {
    fn of(file: &'u ParsedFile, mut node: SubNode<'t, 'u>) -> Verdict<Self> {
        let mut timing = Self::default();
        while let Some(parent) = node.parent() {
            require(parent.kind() != Kind::LambdaExpr, "The expression is a part of a lambda's head.")?;
            timing.climb(file, node, parent);
            node = parent;
        }
        if timing.is_unevaluated {
            timing.guard = Some(Vec::new());
        }
        Ok(timing)
    }

    fn climb(&mut self, file: &'u ParsedFile, child: SubNode<'t, 'u>, parent: SubNode<'t, 'u>) {
        use Kind::*;
        // A condition's variable is listed twice.
        let earlier: Vec<_> =
            parent.children().take_while(|it| *it != child).filter(|it| !holds(*it, child)).collect();
        let is_last = parent.children().last() == Some(child);
        match parent.kind() {
            UnaryExpr | CXXTypeidExpr | RequiresExpr => self.is_unevaluated = true,
            BinaryOperator | CompoundAssignOperator => match &*ast::operator(file, parent.cursor()) {
                sign if sign == "=" || parent.kind() == CompoundAssignOperator => {
                    self.follow_assignment(child, parent)
                }
                sign => self.follow_operands(sign, earlier),
            },
            ConditionalOperator => self.follow_condition(earlier.into_iter().take(1).collect()),
            CallExpr => self.follow_call(child, parent, earlier),
            ArraySubscriptExpr => self.unsequenced.extend(earlier),
            VarDecl if parent.cursor().initializer().is_none_or(|it| it.key() != child.cursor().key()) => {
                self.is_unevaluated |= !parent.ty().is_some_and(traits::is_array);
            }
            VarDecl if parent.cursor().has_global_storage() => self.guard = Some(Vec::new()),
            kind if ast::is_cast(kind) => self.is_unevaluated |= !is_last,
            SwitchStmt if earlier.iter().all(|it| it.cursor().evaluate().is_some()) => {}
            IfStmt | SwitchStmt | UnexposedExpr | GenericSelectionExpr
                if earlier.iter().any(|it| it.cursor().is_expression()) =>
            {
                self.follow_condition(earlier);
            }
            kind if ast::is_loop(kind) => self.follow_loop(file, child, parent, earlier),
            _ => {
                if Effects::of(file, earlier.clone()).jumps() {
                    self.guard = Some(Vec::new());
                }
                self.sequenced.extend(earlier);
            }
        }
    }

    fn follow_operands(&mut self, sign: &str, earlier: Vec<SubNode<'t, 'u>>) {
        match sign {
            "&&" | "||" => self.follow_condition(earlier),
            "," | "<<" | ">>" => self.sequenced.extend(earlier),
            _ => self.unsequenced.extend(earlier),
        }
    }

    fn follow_condition(&mut self, conditions: Vec<SubNode<'t, 'u>>) {
        if let Some(&first) = conditions.first() {
            self.guard = Some(vec![first]);
        }
        self.sequenced.extend(conditions);
    }

    /// The right side runs first.
    fn follow_assignment(&mut self, child: SubNode<'t, 'u>, assignment: SubNode<'t, 'u>) {
        self.sequenced.extend(assignment.children().last().filter(|it| *it != child));
    }

    fn follow_call(&mut self, child: SubNode<'t, 'u>, call: SubNode<'t, 'u>, earlier: Vec<SubNode<'t, 'u>>) {
        let callee = ast::callee(call.cursor());
        match callee.map(|it| it.spelling()).unwrap_or_default().as_str() {
            "__builtin_constant_p" => self.is_unevaluated = true,
            "operator=" | "operator+=" | "operator-=" => self.follow_assignment(child, call),
            "operator<<" | "operator>>" => self.sequenced.extend(earlier),
            _ => {
                // The object of a call comes before its arguments, which matters if it is itself the result of a call.
                let has_call = |it: &SubNode| it.descendants().any(|it| it.kind() == Kind::CallExpr);
                for part in earlier {
                    let is_object =
                        part.kind() == Kind::MemberRefExpr && part.is_first_child() && has_call(&part);
                    if is_object { &mut self.sequenced } else { &mut self.unsequenced }.push(part);
                }
            }
        }
    }

    fn follow_loop(
        &mut self,
        file: &'u ParsedFile,
        child: SubNode<'t, 'u>,
        parent: SubNode<'t, 'u>,
        earlier: Vec<SubNode<'t, 'u>>,
    ) {
        let last = parent.children().last();
        let (runs_once, may_be_skipped) = match parent.kind() {
            Kind::CXXForRangeStmt => (last != Some(child), last == Some(child)),
            Kind::WhileStmt => (false, last == Some(child)),
            Kind::DoStmt => {
                let is_false = matches!(
                    last.and_then(|it| it.cursor().evaluate()),
                    Some(Value::Signed(0) | Value::Unsigned(0))
                );
                (is_false, last == Some(child))
            }
            _ => match clause_of_for(file, child, parent) {
                Some(clause) => (clause == 0, clause > 1),
                None => (false, true),
            },
        };
        self.repeating = if runs_once { self.repeating } else { Some(parent) };
        if may_be_skipped {
            self.guard = Some(Vec::new());
        }
        self.sequenced.extend(earlier.into_iter().filter(|it| it.kind() != Kind::VarDecl));
    }
}

fn holds(outer: SubNode, inner: SubNode) -> bool {
    outer.kind() == Kind::VarDecl
        && inner.descendants().take(2).any(|it| it.cursor().key() == outer.cursor().key())
}

/// How many semicolons of a `for` precede one of its children. `None` if a macro writes them.
fn clause_of_for(file: &ParsedFile, child: SubNode, parent: SubNode) -> Option<usize> {
    let (start, end) =
        (file.span(parent.cursor().extent())?.start, file.span(child.cursor().extent())?.start);
    let before =
        ast::is_written(parent.cursor()).then(|| code::pieces(file.text(), Span::new(start, end)))?;
    Some(before.filter(|it| it.text == ";").count())
}
