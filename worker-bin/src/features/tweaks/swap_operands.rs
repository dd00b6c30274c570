//! Exchanges the operands of a built-in operator, where the result stays the same.

use super::ast::{self, Subtree};
use super::effects::{Effects, Locals};
use super::selection::{Node, Selection};
use super::{FROM_MACRO, HAS_DIRECTIVE, Proposal, Verdict, code, require, traits};
use crate::clang::Kind;
use crate::text::{Edit, Span};

/// The operators that can have their operands exchanged, with the others that bind as tightly.
const LEVELS: [&[&str]; 9] = [
    &["*", "/", "%"],
    &["+", "-"],
    &["<", ">", "<=", ">="],
    &["==", "!="],
    &["&"],
    &["^"],
    &["|"],
    &["&&"],
    &["||"],
];

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let innermost = selection.node(ast::stripped(selection.path.last()?.cursor))?;
    if innermost.kind == Kind::BinaryOperator {
        return propose_for(selection, innermost);
    }
    // In an operand, it is the nearest operator around that has a mirror image.
    let mut around = selection.path.iter().rev().take_while(|it| it.cursor.is_expression());
    let has_mirror = |it: &&Node<'u>| {
        it.kind == Kind::BinaryOperator && mirrored(&ast::operator(selection.file, it.cursor)).is_some()
    };
    propose_for(selection, *around.find(has_mirror)?)
}

/// The operator that gives the same result from exchanged operands.
fn mirrored(operator: &str) -> Option<&str> {
    match operator {
        "<" => Some(">"),
        ">" => Some("<"),
        "<=" => Some(">="),
        ">=" => Some("<="),
        "+" | "*" | "==" | "!=" | "&" | "^" | "|" | "&&" | "||" => Some(operator),
        _ => None,
    }
}

fn propose_for<'u>(selection: &'u Selection<'u>, node: Node<'u>) -> Option<Proposal<'u>> {
    let [left, right] = selection.children(node)[..] else { return None };
    let between = (left.span.end <= right.span.start).then(|| Span::new(left.span.end, right.span.start))?;
    let sign = code::pieces(selection.text, between).map(|it| it.span).reduce(Span::join)?;
    let operator =
        Some(ast::operator(selection.file, node.cursor)).filter(|it| it == sign.of(selection.text))?;
    let title = (!matches!(&*operator, "=" | ",")).then(|| format!("Swap operands to {operator}"))?;
    let write = move |edits: Vec<Edit>| selection.require_unquoted(node.span).map(|()| edits.into());
    Some(Proposal::new(title, swap(selection, node, [left, right], sign), write))
}

fn swap<'u>(
    selection: &Selection<'u>,
    node: Node<'u>,
    [left, right]: [Node<'u>; 2],
    sign: Span,
) -> Verdict<Vec<Edit>> {
    let (text, operator) = (selection.text, sign.of(selection.text));
    let mirrored = mirrored(operator).ok_or("That would change the result.")?;
    let is_dependent = [left, right].iter().filter_map(|it| it.cursor.ty()).any(traits::is_dependent);
    require(!is_dependent, "The operator depends on a template's arguments.")?;
    require(!code::has_directive(text, node.span), HAS_DIRECTIVE)?;
    require(selection.has_whole_macros(left.span) && selection.has_whole_macros(right.span), FROM_MACRO)?;
    selection.require_no_error(node.span)?;
    require_any_order(selection, node, operator)?;

    let moved_right = match needs_parentheses(selection, left, operator) {
        true => format!("({})", left.span.of(text)),
        false => left.span.of(text).to_owned(),
    };
    let gaps = [Span::new(left.span.end, sign.start), Span::new(sign.end, right.span.start)];
    let [before, after] = gaps.map(|gap| if gap.is_empty() { " " } else { gap.of(text) });
    let swapped = [right.span.of(text), before, mirrored, after, &moved_right].concat();
    Ok(vec![code::replace_apart(text, left.span.join(right.span), &swapped)])
}

fn require_any_order<'u>(selection: &Selection<'u>, node: Node<'u>, operator: &str) -> Verdict {
    let (file, tree) = (selection.file, Subtree::of(node.cursor));
    let effects: Vec<_> = tree.root().children().map(|operand| Effects::of(file, [operand])).collect();
    let [left, right] = &effects[..] else { return Err(FROM_MACRO.into()) };
    if matches!(operator, "&&" | "||") {
        let can_swap = left.is_pure() && right.can_run_unguarded(left);
        return require(can_swap, "The left operand decides whether the right one runs.");
    }
    let function = selection.innermost(Kind::is_function).unwrap_or(node);
    require(
        left.commutes_with(right, &Locals::of(file, function.cursor)),
        "One operand may change what the other reads.",
    )
}

/// Operators group to the left, so a left operand of the same level would fall apart on the right.
fn needs_parentheses<'u>(selection: &Selection<'u>, left: Node<'u>, operator: &str) -> bool {
    let inner = ast::stripped(left.cursor);
    if inner.kind() != Kind::BinaryOperator || ast::span(selection.file, inner) != Some(left.span) {
        return false;
    }
    let own = ast::operator(selection.file, inner);
    let groups_any_way = own == operator && matches!(operator, "&&" | "||");
    !groups_any_way && LEVELS.iter().any(|level| level.contains(&operator) && level.contains(&&*own))
}
