//! Gives a selected expression a name, just before its statement.

use super::selection::{Node, Selection, is_local, is_written, subtree, targets};
use super::speller::Speller;
use super::{Plan, code, insert, replace, require, traits};
use crate::clang::{Cursor, Kind, Type, TypeKind, Value};
use crate::text::Span;

pub fn plan(selection: &Selection) -> Option<Plan> {
    require(!selection.span.is_empty())?;
    let (text, path) = (selection.text, &selection.path[..]);
    // In `T(a)` the cast stands for the constructor's call.
    let is_cast = |node: &Node| {
        node.kind == Kind::CXXFunctionalCastExpr && path.last().is_some_and(|last| last.span == node.span)
    };
    let path = path.iter().position(is_cast).map_or(path, |cast| &path[..=cast]);
    let expression = *path.last().filter(|node| node.cursor.is_expression())?;
    require(selection.span.covers(expression.span) && is_worth_a_name(selection, expression))?;
    let function = selection.innermost(Kind::is_function)?;
    let block = path.iter().rposition(|node| node.kind == Kind::CompoundStmt)?;
    let (statement, chain) = (path[block + 1], &path[block + 1..]);
    // The nodes of implicit conversions have the span of their operand.
    let (around, conversions) = chain.split_at(chain.iter().position(|node| node.span == expression.span)?);
    require(is_written(path[block].cursor) && chain.iter().all(|&node| is_spelled_out(selection, node)))?;
    require(
        chain.windows(2).take(around.len()).all(|pair| can_hoist(selection, pair[0], pair[1], expression)),
    )?;

    let head = Span::new(function.span.start, path[block].span.start);
    let is_label = |node: &Node| matches!(node.kind, Kind::CaseStmt | Kind::DefaultStmt | Kind::LabelStmt);
    // A jump must not pass an initialisation.
    require(
        !selection
            .children(path[block])
            .iter()
            .any(|it| it.span.start > statement.span.start && is_label(it)),
    )?;
    require(selection.standard() > 11 || !code::has_any(text, head, &["constexpr"]))?;
    require(!code::has_directive(text, Span::new(statement.span.start, expression.span.end)))?;
    let mut used = subtree(expression.cursor).into_iter().flat_map(|(cursor, _)| targets(cursor));
    let lead = Span::new(statement.span.start, expression.span.start);
    require(
        !used.any(|it| selection.file.offset(it.location()).is_some_and(|offset| lead.contains(offset))),
    )?;
    require(!selection.has_error_in(statement.span))?;

    let name = code::fresh_name("placeholder", &[text])?;
    let (declaration, usage) = declare(selection, around, conversions, lead, &name)?;
    let title = "Extract subexpression to variable";
    if around.is_empty() {
        return Some(Plan::new(title, vec![insert(statement.span.start, format!("{declaration} = "))]));
    }
    let start = statement.span.start;
    require(!code::before(text, start).trim_end().ends_with("]]"))?;
    let definition =
        format!("{declaration} = {};\n{}", expression.span.of(text), code::indentation(text, start));
    let gap =
        if code::before(text, expression.span.start).ends_with(char::is_alphanumeric) { " " } else { "" };
    Some(Plan::new(title, vec![insert(start, definition), replace(expression.span, gap.to_owned() + &usage)]))
}

fn is_worth_a_name(selection: &Selection, node: Node) -> bool {
    use Kind::*;
    match node.kind {
        BinaryOperator => !matches!(selection.operator(node), None | Some("=" | "," | ".*" | "->*")),
        MemberRefExpr => {
            code::has_any(selection.text, node.span, &[".", "->"])
                && node
                    .cursor
                    .referenced()
                    .is_some_and(|field| field.kind() == FieldDecl && field.bit_width().is_none())
        }
        // A constructor's node may begin at the name of the variable or at a brace, and a cast covers the other kind.
        CallExpr => {
            !node.span.of(selection.text).starts_with('{')
                && node.cursor.referenced().is_none_or(|callee| {
                    let names_type = node.cursor.find_child(|it| it.is_reference()).is_some();
                    !callee.spelling().ends_with("operator=") && (callee.kind() != Constructor || names_type)
                })
        }
        UnaryOperator => !code::has_any(selection.text, node.span, &["++", "--"]),
        ParenExpr => selection.children(node).iter().all(|&inner| is_worth_a_name(selection, inner)),
        LambdaExpr => !code::pieces(selection.text, node.span)
            .take_while(|it| it.text != "]")
            .skip(2)
            .any(|it| it.text == "="),
        IntegerLiteral | FloatingLiteral | StringLiteral | CharacterLiteral | CXXBoolLiteralExpr
        | UnaryExpr => true,
        ArraySubscriptExpr | ConditionalOperator | CXXNewExpr | CStyleCastExpr | CXXFunctionalCastExpr => {
            true
        }
        CXXStaticCastExpr | CXXDynamicCastExpr | CXXReinterpretCastExpr | CXXConstCastExpr => true,
        _ => false,
    }
}

/// Whether the text shows the node's structure, though an operand may be a macro.
fn is_spelled_out(selection: &Selection, node: Node) -> bool {
    let start = node.cursor.extent().start();
    match node.kind {
        Kind::UnexposedExpr => true,
        Kind::BinaryOperator => start.expansion() == start.place() && selection.operator(node).is_some(),
        Kind::DeclStmt => start.expansion() == start.place(),
        _ => is_written(node.cursor),
    }
}

/// Whether `child` runs exactly once whenever `parent` does, after nothing that could change `expression`.
fn can_hoist<'u>(selection: &Selection<'u>, parent: Node<'u>, child: Node<'u>, expression: Node<'u>) -> bool {
    use Kind::*;
    let mut earlier = selection.children(parent);
    earlier.retain(|it| it.span.end <= child.span.start && !it.cursor.is_reference());
    let between = Span::new(parent.span.start, child.span.start);
    let lead = || code::pieces(selection.text, between).map(|piece| piece.text).collect::<Vec<_>>();
    let runs_once = match parent.kind {
        BinaryOperator => {
            earlier.is_empty() || !matches!(selection.operator(parent), Some("&&" | "||" | ","))
        }
        ConditionalOperator => earlier.is_empty(),
        IfStmt | SwitchStmt => lead().len() == 2,
        ForStmt => lead().len() == 2,
        VarDecl => {
            !parent.cursor.has_global_storage()
                && parent
                    .cursor
                    .initializer()
                    .and_then(|it| selection.node(it))
                    .is_some_and(|it| it.span == child.span)
        }
        CallExpr => {
            parent.cursor.referenced().is_none_or(|callee| !callee.spelling().starts_with("__builtin"))
        }
        CXXNewExpr
        | CStyleCastExpr
        | CXXFunctionalCastExpr
        | CXXStaticCastExpr
        | CXXDynamicCastExpr
        | CXXReinterpretCastExpr
        | CXXConstCastExpr => child.span.end + 1 >= parent.span.end,
        // Implicit nodes add no text. Those that do, such as `a ?: b` and designators, have rules of their own.
        UnexposedExpr => parent.span == child.span,
        MemberRefExpr => parent.span.start == child.span.start,
        ParenExpr
        | UnaryOperator
        | CompoundAssignOperator
        | ArraySubscriptExpr
        | InitListExpr
        | CXXThrowExpr => true,
        CXXDeleteExpr | ReturnStmt | DeclStmt => true,
        _ => false,
    };
    let changes_something = |node: &Node<'u>| has_effects(selection, *node);
    let is_independent = || {
        let reads_only_own = |(cursor, _): (Cursor<'u>, _)| {
            let is_own = |it: Cursor| {
                is_local(it)
                    && it.ty().is_some_and(traits::is_arithmetic)
                    && code::mentions(between.of(selection.text), &it.spelling()).next().is_none()
            };
            targets(cursor).into_iter().all(|it| it.kind() == EnumConstantDecl || is_own(it))
        };
        subtree(expression.cursor).into_iter().all(reads_only_own)
    };
    // An assignment evaluates its right side first.
    let assigns = code::pieces(selection.text, between).last().is_some_and(|sign| sign.text == "=")
        && matches!(parent.kind, BinaryOperator | CallExpr)
        || parent.kind == CompoundAssignOperator;
    let reorders = !assigns && earlier.iter().any(changes_something) && !is_independent()
        || has_effects(selection, expression) && is_ordered(parent.kind) && !earlier.is_empty();
    runs_once && !reorders
}

/// Whether the parts of such a node run from left to right.
fn is_ordered(kind: Kind) -> bool {
    matches!(kind, Kind::InitListExpr | Kind::DeclStmt)
}

fn has_effects<'u>(selection: &Selection<'u>, root: Node<'u>) -> bool {
    subtree(root.cursor).into_iter().any(|(cursor, _)| match (cursor.kind(), selection.node(cursor)) {
        (Kind::CallExpr, _) => {
            !cursor.referenced().is_some_and(|it| it.is_const_method() || it.kind() == Kind::Constructor)
        }
        (Kind::BinaryOperator, Some(node)) => matches!(selection.operator(node), None | Some("=")),
        (Kind::UnaryOperator, Some(node)) => code::has_any(selection.text, node.span, &["++", "--"]),
        (kind, _) => matches!(kind, Kind::CompoundAssignOperator | Kind::CXXDeleteExpr | Kind::StmtExpr),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Category {
    /// It names an object.
    Object,
    /// It makes a value.
    Value,
}

/// libclang does not tell the value category, so it follows from the form. `None` if it does not.
fn category(selection: &Selection, node: Node) -> Option<Category> {
    let of_type = |ty: Type| match ty.canonical().kind() {
        TypeKind::LValueReference => Some(Category::Object),
        TypeKind::RValueReference => None,
        _ => Some(Category::Value),
    };
    let children = selection.children(node);
    let written = node.span.of(selection.text);
    match node.kind {
        Kind::MemberRefExpr | Kind::ArraySubscriptExpr | Kind::StringLiteral => Some(Category::Object),
        Kind::UnaryOperator if written.starts_with('*') => Some(Category::Object),
        Kind::ParenExpr => category(selection, *children.first()?),
        Kind::CallExpr => match node.cursor.referenced().filter(|callee| callee.kind().is_function()) {
            Some(callee) => of_type(callee.result_type()?),
            None => of_type(children.first()?.cursor.ty()?.canonical().pointee()?.result()?),
        },
        // Both branches are converted, or else the result may be one of the two objects.
        Kind::ConditionalOperator => {
            let is_value = |it: &Node| {
                it.kind == Kind::UnexposedExpr
                    || is_worth_a_name(selection, *it) && category(selection, *it) == Some(Category::Value)
            };
            children.iter().skip(1).any(is_value).then_some(Category::Value)
        }
        Kind::CStyleCastExpr
        | Kind::CXXStaticCastExpr
        | Kind::CXXDynamicCastExpr
        | Kind::CXXReinterpretCastExpr
        | Kind::CXXConstCastExpr => {
            let target = Span::new(node.span.start, children.last()?.span.start);
            (!code::has_any(selection.text, target, &["&", "&&"])).then_some(Category::Value)
        }
        _ => Some(Category::Value),
    }
}

/// The variable's declaration up to its `=`, and what replaces the expression.
fn declare<'u>(
    selection: &Selection<'u>,
    around: &[Node<'u>],
    conversions: &[Node<'u>],
    lead: Span,
    name: &str,
) -> Option<(String, String)> {
    let (&expression, conversions) = conversions.split_last()?;
    let (ty, category) = (expression.cursor.ty()?, category(selection, expression)?);
    let converted = conversions.last().and_then(|node| node.cursor.ty());
    let is_integer = matches!(expression.cursor.evaluate(), Some(Value::Signed(_) | Value::Unsigned(_)));
    // A literal zero is also a null pointer, and a literal in braces may narrow.
    require(!(is_integer && conversions.iter().filter_map(|it| it.cursor.ty()).any(traits::is_pointer)))?;
    require(is_integer || !code::has_any(selection.text, lead, &["constexpr", "constinit"]))?;
    require(
        is_integer
            || expression.cursor.evaluate().is_none()
            || !code::has_any(selection.text, lead, &["{"])
            || traits::is_array(ty),
    )?;

    // What points into a temporary would outlive it.
    let mut inner =
        subtree(expression.cursor).into_iter().skip(1).filter(|(cursor, _)| cursor.kind() == Kind::CallExpr);
    let makes_temporary = |(call, parent): (Cursor<'u>, Cursor)| {
        let is_class = call.ty().is_some_and(traits::is_record) && parent.kind() != Kind::CXXNewExpr;
        is_class
            && selection.node(call).is_none_or(|it| {
                it.span != expression.span && self::category(selection, it) != Some(Category::Object)
            })
    };
    let is_read = converted.is_some_and(|it| !it.is_const() && traits::is_scalar(it));
    // `std::min(a + 1, b)` may refer to a temporary too.
    let is_lent = expression.kind == Kind::CallExpr && ty.canonical().is_const() && traits::is_scalar(ty);
    require(!is_lent || around.last().is_none_or(|parent| parent.kind != Kind::UnaryOperator || is_read))?;
    let is_copy = category == Category::Value || is_lent || is_read && !traits::is_record(ty);
    let stands_alone = is_copy && (traits::is_arithmetic(ty) || traits::is_plain_container(ty));
    require(stands_alone || expression.kind == Kind::LambdaExpr || !inner.any(makes_temporary))?;
    require(traits::is_scalar(ty) || traits::is_record(ty) || traits::is_array(ty) && is_read)?;

    let mut usage = name.to_owned();
    if category == Category::Value && !around.is_empty() {
        let parent =
            around.iter().rfind(|node| node.kind != Kind::ParenExpr && node.kind != Kind::UnexposedExpr)?;
        let callee = parent
            .cursor
            .referenced()
            .filter(|_| matches!(parent.kind, Kind::CallExpr | Kind::MemberRefExpr));
        let takes_temporary =
            callee.and_then(Cursor::ty).is_some_and(|it| it.canonical().spelling().contains("&&"))
                && !callee.is_some_and(|it| traits::is_standard(it) || it.is_move_constructor());
        let is_bound = parent.kind == Kind::VarDecl
            && parent.cursor.ty()?.canonical().kind() == TypeKind::RValueReference;
        if takes_temporary || is_bound || parent.kind != Kind::MemberRefExpr && !traits::is_copyable(ty) {
            require(
                traits::standard_name(ty).is_some_and(|it| it == "unique_ptr" || traits::is_copyable(ty)),
            )?;
            usage = format!("std::move({name})");
        }
    }
    // Before C++17 even the initialisation moves.
    let is_movable =
        || traits::is_copyable(ty) || traits::standard_name(ty).is_some_and(|it| it == "unique_ptr");
    require(category == Category::Object || selection.standard() >= 17 || is_movable())?;
    let constant = if is_integer && is_copy && selection.file.is_cxx() { "const " } else { "" };
    if selection.standard() >= 11 {
        return Some((format!("{constant}auto{} {name}", if is_copy { "" } else { "&" }), usage));
    }
    require(is_copy)?;
    let speller = Speller::inside(selection.innermost(Kind::is_function)?.cursor);
    let declared = speller.declare_mutable(if traits::is_array(ty) { converted? } else { ty }, name)?;
    Some((constant.to_owned() + &declared, usage))
}
