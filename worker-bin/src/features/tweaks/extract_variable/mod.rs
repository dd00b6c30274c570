//! Gives a selected expression a name, just before its statement.

mod expression;
mod timing;
mod variable;

use self::expression::Expression;
use self::variable::Variable;
use super::ast::{self, Subtree};
use super::selection::{Node, Selection};
use super::{FROM_MACRO, HAS_DIRECTIVE, Proposal, Verdict, code, insert, require};
use crate::clang::Kind;
use crate::text::{Edit, Span};

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let innermost = selection.path.last().filter(|_| !selection.span.is_empty())?;
    let (statement, parent) = selection.statement()?;
    if !innermost.cursor.is_expression() && ast::is_written(statement.cursor) {
        return None;
    }
    let tree = Subtree::of(statement.cursor);
    let expression = Expression::selected(selection, &tree)?;
    Some(Proposal::written(
        "Extract subexpression to variable",
        extract(selection, &expression, statement, parent),
    ))
}

fn extract<'u>(
    selection: &Selection<'u>,
    expression: &Expression<'_, 'u>,
    statement: Node<'u>,
    parent: Node<'u>,
) -> Verdict<Vec<Edit>> {
    let (text, span) = (selection.text, expression.span);
    let function = selection.innermost(Kind::is_function).ok_or(FROM_MACRO)?;
    let start = statement_start(selection, statement, parent)?;
    require(selection.has_whole_macros(span), FROM_MACRO)?;
    require(!code::has_directive(text, Span::new(start, span.end)), HAS_DIRECTIVE)?;
    selection.require_no_error(statement.span)?;
    require_names_known(selection, expression, Span::new(start, statement.span.end))?;

    let name = code::fresh_name("placeholder", |name| code::has_word(function.span.of(text), name));
    let variable = Variable::of(selection, expression, function, &name)?;
    timing::require_can_run_first(selection, expression, function, variable.is_reference)?;
    let needs_block = needs_block(selection, statement, parent, &variable)?;
    let opening = if needs_block { "{\n" } else { "" };
    let mut edits = match expression.is_whole_statement() && start == span.start {
        true => vec![insert(start, format!("{opening}{}", variable.declaration))],
        false => {
            let indentation = code::indentation(text, start);
            let definition = format!("{opening}{}{};\n{indentation}", variable.declaration, span.of(text));
            vec![insert(start, definition), code::replace_apart(text, span, &variable.usage)]
        }
    };
    if needs_block {
        let end = selection.statement_span(statement.cursor).ok_or(FROM_MACRO)?.end;
        edits.push(insert(code::after_trailing_comment(text, end), "\n}"));
    }
    Ok(edits)
}

/// Where the statement starts in the text. A macro that makes it must make no other.
fn statement_start<'u>(selection: &Selection<'u>, statement: Node<'u>, parent: Node<'u>) -> Verdict<u32> {
    if ast::is_written(statement.cursor)
        || !ast::is_written(parent.cursor) && ast::is_spelled(statement.cursor)
    {
        return Ok(statement.span.start);
    }
    let start_of = |node: &Node| node.cursor.extent().start().expansion().map(|place| place.offset);
    let start = start_of(&statement).filter(|&start| start > parent.span.start).ok_or(FROM_MACRO)?;
    let from_same_macro = selection.children(parent).into_iter().filter(|it| start_of(it) == Some(start));
    require(from_same_macro.count() == 1, FROM_MACRO)?;
    Ok(start)
}

fn require_names_known<'u>(
    selection: &Selection<'u>,
    expression: &Expression<'_, 'u>,
    statement: Span,
) -> Verdict {
    let nodes = expression.parts().into_iter().flat_map(|part| part.descendants());
    let is_in_statement = |offset: u32| statement.contains(offset) && !expression.span.contains(offset);
    let mut named = nodes.flat_map(|it| ast::targets(it.cursor()));
    match named.find(|it| selection.file.offset(it.location()).is_some_and(is_in_statement)) {
        Some(later) => Err(format!("The statement itself declares '{}'.", later.spelling()).into()),
        None => Ok(()),
    }
}

/// Whether the variable and the statement need braces of their own.
fn needs_block<'u>(
    selection: &Selection<'u>,
    statement: Node<'u>,
    parent: Node<'u>,
    variable: &Variable,
) -> Verdict<bool> {
    let must_die_here = variable.must_die_with_statement && statement.kind != Kind::ReturnStmt;
    require(
        !must_die_here || statement.cursor.is_expression(),
        "The object would be destroyed later, which the program could notice.",
    )?;
    if parent.kind != Kind::CompoundStmt && !ast::is_label(parent.kind) {
        return Ok(true);
    }
    let siblings = selection.children(parent);
    // In C++ a jump must not pass an initialisation. Old C has declarations only at the start of a block.
    let is_jumped_over =
        siblings.iter().any(|it| it.span.start > statement.span.start && ast::is_label(it.kind));
    let follows_statement =
        siblings.iter().any(|it| it.span.end <= statement.span.start && it.kind != Kind::DeclStmt);
    let is_misplaced = ast::is_label(parent.kind)
        || if selection.file.is_cxx() {
            is_jumped_over
        } else {
            follows_statement && wants_declarations_first(selection)
        };
    let needs_block = (is_misplaced || must_die_here) && statement.kind != Kind::DeclStmt;
    let has_literal =
        || Subtree::of(statement.cursor).nodes().any(|it| it.kind() == Kind::CompoundLiteralExpr);
    require(!needs_block || !has_literal(), "In a new block, the compound literal would die sooner.")?;
    Ok(needs_block)
}

fn wants_declarations_first(selection: &Selection) -> bool {
    const FLAGS: [&str; 5] = [
        "-Wdeclaration-after-statement",
        "-Werror=declaration-after-statement",
        "-std=c89",
        "-std=c90",
        "-ansi",
    ];
    selection.file.input.command.flags.iter().any(|flag| FLAGS.contains(&&**flag))
}
