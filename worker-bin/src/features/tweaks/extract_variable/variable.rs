//! Chooses between a copy and a reference, so that no object is copied more often or dies at another time.

use super::expression::{Expression, is_implicit};
use crate::clang::{Cursor, Kind, Type, TypeKind, Value};
use crate::features::tweaks::ast::{self, SubNode};
use crate::features::tweaks::effects::{Use, use_of};
use crate::features::tweaks::printer::{Printer, function_suffix};
use crate::features::tweaks::selection::{Node, Selection};
use crate::features::tweaks::values::{self, Category};
use crate::features::tweaks::{HAS_ERROR, Verdict, lifetimes, require, traits};
use crate::parse::ParsedFile;
use crate::text::Span;

const OUTLIVES_TEMPORARY: &str = "The variable would outlive a temporary that it may point into.";

pub struct Variable {
    /// All that precedes the expression.
    pub declaration: String,
    /// What takes the expression's place.
    pub usage: String,
    /// It refers to an object, and is no copy.
    pub is_reference: bool,
    /// It holds a temporary whose destructor must still run at the end of the statement.
    pub must_die_with_statement: bool,
}

/// What the code around an expression does with it.
#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    /// It initialises another object of its type.
    Object,
    Result,
    RValueReference,
    Other,
}

impl Variable {
    pub fn of<'u>(
        selection: &Selection<'u>,
        expression: &Expression<'_, 'u>,
        function: Node<'u>,
        name: &str,
    ) -> Verdict<Self> {
        let (file, node) = (selection.file, expression.node());
        let ty = node.cursor().ty().ok_or(HAS_ERROR)?;
        if traits::is_dependent(ty) {
            return Self::dependent(file, expression, function, name);
        }
        let category = values::category(file, node)
            .ok_or("It cannot be told whether the expression names an object.")?;
        let converted = node
            .ancestors()
            .find(|it| it.kind() != Kind::ParenExpr)
            .filter(|it| it.kind() == Kind::UnexposedExpr);
        let is_copy = category == Category::Prvalue || is_only_read(file, expression, converted.is_some());
        let is_constant = expression.run.is_none()
            && matches!(node.cursor().evaluate(), Some(Value::Signed(_) | Value::Unsigned(_)));
        let becomes_pointer = converted.and_then(SubNode::ty).is_some_and(traits::is_pointer);
        require(!(traits::is_integer(ty) && becomes_pointer), "Only a literal zero is a null pointer.")?;
        require(!is_promoted_bit_field(node, is_copy), "A variable cannot stand for this bit-field.")?;
        require_temporaries_unneeded(file, expression, is_copy)?;

        let printer = Printer::inside(file, function.cursor);
        let (receiver, callee) = receiver_of(file, node);
        let is_temporary = category == Category::Prvalue && traits::is_record(ty) && file.is_cxx();
        let is_passed_on = matches!(receiver, Receiver::Object | Receiver::Result);
        require(
            !(is_temporary && is_passed_on && lifetimes::copying_matters(file, ty)),
            "The object would be copied once more, which the program could notice.",
        )?;
        let is_worth_moving = traits::is_record(ty) && (lifetimes::is_owner(ty) || !traits::is_copyable(ty));
        let is_moved = match receiver {
            _ if category == Category::Lvalue || selection.standard() < 11 || ty.canonical().is_const() => {
                false
            }
            Receiver::Object => is_worth_moving,
            Receiver::Result => is_worth_moving && !is_copy,
            Receiver::RValueReference => {
                is_worth_moving || !callee.is_some_and(|it| it.location().is_in_system_header())
            }
            Receiver::Other => false,
        };
        // What is left of a library's object after a move does nothing when it dies.
        let is_emptied = is_moved && is_passed_on && traits::standard_name(ty).is_some();
        let must_die_with_statement = is_temporary && !is_emptied && lifetimes::destruction_matters(file, ty);

        let constant = if is_constant && is_copy && !is_moved && file.is_cxx() { "const " } else { "" };
        let (declaration, usage) = match (selection.standard(), is_copy) {
            (11.., true) => (format!("{constant}auto {name} = "), name.to_owned()),
            (11.., false) if category == Category::Xvalue => (format!("auto &&{name} = "), name.to_owned()),
            (11.., false) => (format!("auto &{name} = "), name.to_owned()),
            (_, true) if traits::is_array(ty) => {
                (format!("{} = ", printer.declare_decayed(ty, name)?), name.to_owned())
            }
            (_, true) => (format!("{constant}{} = ", printer.declare_mutable(ty, name)?), name.to_owned()),
            (0, false) => {
                (format!("{} = &", printer.declare(ty, &format!("*{name}"))?), format!("(*{name})"))
            }
            (_, false) => (format!("{} = ", printer.declare(ty, &format!("&{name}"))?), name.to_owned()),
        };
        let usage = if is_moved { values::moved(file, &printer, ty, name)? } else { usage };
        Ok(Self { declaration, usage, is_reference: !is_copy, must_die_with_statement })
    }

    /// In a template, a forwarding reference is right for any type and category.
    fn dependent<'u>(
        file: &'u ParsedFile,
        expression: &Expression<'_, 'u>,
        function: Node<'u>,
        name: &str,
    ) -> Verdict<Self> {
        let node = expression.node();
        let may_be_temporary =
            |it: SubNode| it.kind() == Kind::CallExpr && !it.ty().is_some_and(traits::is_scalar);
        require(!node.descendants().skip(1).any(may_be_temporary), OUTLIVES_TEMPORARY)?;
        require(!expression.is_whole_statement(), "The expression may have no value.")?;
        let receiver = node.ancestors().find(|it| it.kind() != Kind::ParenExpr);
        let is_passed_on = receiver.is_some_and(|it| match it.kind() {
            Kind::BinaryOperator => ast::operator(file, it.cursor()) == "=" && !node.is_first_child(),
            kind => matches!(kind, Kind::CallExpr | Kind::VarDecl | Kind::ReturnStmt | Kind::InitListExpr),
        });
        let is_returned = receiver.is_some_and(|it| it.kind() == Kind::ReturnStmt);
        let before = Span::new(function.span.start, expression.span.start).of(file.text());
        require(
            !(is_returned && before.contains("decltype(auto)")),
            "The function would return a reference to the variable.",
        )?;
        let is_forwarded = is_passed_on && !names_object(node);
        let usage = if is_forwarded { values::forwarded(file, name) } else { name.to_owned() };
        Ok(Self {
            declaration: format!("auto &&{name} = "),
            usage,
            is_reference: false,
            must_die_with_statement: false,
        })
    }
}

/// Whether the form of a dependent expression says that it is an lvalue, as a variable's name is.
fn names_object(node: SubNode) -> bool {
    match node.kind() {
        Kind::DeclRefExpr => true,
        Kind::MemberRefExpr | Kind::ParenExpr => node.children().next().is_none_or(names_object),
        _ => false,
    }
}

/// Whether a copy serves as well as the object that the expression names.
fn is_only_read<'u>(file: &'u ParsedFile, expression: &Expression<'_, 'u>, is_converted: bool) -> bool {
    let node = expression.node();
    let Some(ty) = node.ty() else { return false };
    let is_read = |it: &SubNode<'_, 'u>| matches!(use_of(file, *it), Use::Read | Use::Unevaluated);
    // `std::min(a + 1, b)` may refer to a temporary.
    let is_borrowed = node.stripped().kind() == Kind::CallExpr
        && ty.is_const()
        && !is_bound(node)
        && node.descendants().skip(1).any(|it| is_lent_temporary(file, it));
    match ty {
        _ if traits::is_scalar(ty) => {
            expression.uses.iter().all(is_read) || is_borrowed || expression.is_whole_statement()
        }
        _ if traits::is_array(ty) => {
            is_converted
                && expression.uses.len() == 1
                && node.parent().and_then(SubNode::ty).is_some_and(traits::is_pointer)
        }
        _ => is_converted && !file.is_cxx() && expression.uses.iter().all(is_read),
    }
}

/// Whether a variable, a result or a pointer takes the node. If that does not just read it, it keeps its address.
fn is_bound(node: SubNode) -> bool {
    let receiver = node.ancestors().find(|it| !matches!(it.kind(), Kind::ParenExpr | Kind::UnexposedExpr));
    receiver.is_some_and(|it| matches!(it.kind(), Kind::VarDecl | Kind::ReturnStmt | Kind::UnaryOperator))
}

/// Whether the node is a temporary that a call may give back a reference to.
fn is_lent_temporary<'u>(file: &'u ParsedFile, node: SubNode<'_, 'u>) -> bool {
    let (value, call) = (node.stripped(), node.parent().filter(|it| it.kind() == Kind::CallExpr));
    let parameter = call.and_then(|call| values::parameter_type(call.cursor(), node.cursor()));
    let plain = |it: SubNode<'_, 'u>| it.ty().map(|ty| ty.canonical().unqualified());
    let is_object = values::category(file, value) == Some(Category::Lvalue) && plain(value) == plain(node);
    let is_made_record = node.kind() == Kind::CallExpr && node.ty().is_some_and(traits::is_record);
    !is_object && (is_made_record || parameter.is_some_and(Type::is_reference))
}

/// Nothing can refer to a bit-field, and a narrow unsigned one computes as an `int`.
fn is_promoted_bit_field(node: SubNode, is_copy: bool) -> bool {
    let field = Some(node.stripped())
        .filter(|it| it.kind() == Kind::MemberRefExpr)
        .and_then(|it| it.cursor().referenced());
    let is_wide = node
        .ty()
        .is_some_and(|ty| ty.kind() != TypeKind::Int && ty.size() >= Some(4) && traits::is_integer(ty));
    let is_in_arithmetic =
        node.ancestors().find(|it| !matches!(it.kind(), Kind::UnexposedExpr | Kind::ParenExpr));
    let is_in_arithmetic =
        is_in_arithmetic.is_some_and(|it| matches!(it.kind(), Kind::BinaryOperator | Kind::UnaryOperator));
    field.and_then(Cursor::bit_width).is_some() && (!is_copy || is_wide && is_in_arithmetic)
}

/// The node with the conversions and the elided copies around it.
fn with_conversions<'t, 'u>(file: &'u ParsedFile, node: SubNode<'t, 'u>) -> SubNode<'t, 'u> {
    let is_copy = |it: SubNode| {
        ast::callee(it.cursor()).is_some_and(|it| it.is_copy_constructor() || it.is_move_constructor())
    };
    let is_around = |it: &SubNode<'t, 'u>| match it.kind() {
        Kind::UnexposedExpr | Kind::ParenExpr => true,
        Kind::CallExpr => ast::is_elided_copy(it.cursor()) || is_copy(*it) && is_implicit(file, *it),
        _ => false,
    };
    node.ancestors().take_while(is_around).last().unwrap_or(node)
}

/// With the function that it is passed to, if any.
fn receiver_of<'u>(file: &'u ParsedFile, node: SubNode<'_, 'u>) -> (Receiver, Option<Cursor<'u>>) {
    let outer = with_conversions(file, node);
    let Some(parent) = outer.parent() else { return (Receiver::Other, None) };
    let by_type = |ty: Option<Type>| match ty.map(|it| it.canonical().kind()) {
        Some(TypeKind::RValueReference) => Receiver::RValueReference,
        Some(TypeKind::LValueReference) | None => Receiver::Other,
        Some(_) => Receiver::Object,
    };
    let callee = ast::callee(parent.cursor());
    let receiver = match parent.kind() {
        Kind::CallExpr => match by_type(values::parameter_type(parent.cursor(), outer.cursor())) {
            // These are there even where the class does not declare them.
            Receiver::RValueReference if callee.is_some_and(|it| it.is_defaulted()) => Receiver::Object,
            receiver => receiver,
        },
        Kind::MemberRefExpr
            if callee.and_then(Cursor::ty).is_some_and(|it| function_suffix(it).contains("&&")) =>
        {
            Receiver::RValueReference
        }
        Kind::VarDecl => by_type(parent.cursor().ty()),
        Kind::ReturnStmt => Receiver::Result,
        Kind::InitListExpr | Kind::ConditionalOperator | Kind::CXXThrowExpr | Kind::CXXNewExpr => {
            Receiver::Object
        }
        _ => Receiver::Other,
    };
    (receiver, callee)
}

/// The temporaries inside the expression will die before the rest of the statement runs.
fn require_temporaries_unneeded<'u>(
    file: &'u ParsedFile,
    expression: &Expression<'_, 'u>,
    is_copy: bool,
) -> Verdict {
    let node = expression.node();
    if !file.is_cxx() || node.kind() == Kind::LambdaExpr {
        return Ok(());
    }
    let receiver = with_conversions(file, node).parent();
    // A value that is only stored or returned outlives them already.
    let is_last_step = receiver.is_none_or(|it| match it.kind() {
        Kind::VarDecl | Kind::ReturnStmt => true,
        Kind::BinaryOperator => {
            ast::operator(file, it.cursor()) == "="
                && it.parent().is_none_or(|it| it.kind() == Kind::UnexposedExpr)
        }
        _ => false,
    });
    let may_point = !is_copy || !is_last_step && node.ty().is_some_and(lifetimes::can_hold_address);
    let is_temporary = |it: &SubNode<'_, 'u>| {
        it.kind() == Kind::CallExpr
            && it.ty().is_some_and(traits::is_record)
            && values::category(file, *it) == Some(Category::Prvalue)
            && ast::span(file, it.cursor()) != Some(expression.span)
            && !it
                .ancestors()
                .take_while(|above| *above != node)
                .any(|above| above.kind() == Kind::LambdaExpr)
            && it.parent().is_some_and(|above| above.kind() != Kind::CXXNewExpr)
    };
    for temporary in expression.parts().into_iter().flat_map(SubNode::descendants).filter(is_temporary) {
        let ty = temporary.ty().ok_or(HAS_ERROR)?;
        require(
            is_last_step || !lifetimes::destruction_matters(file, ty),
            "A temporary would be destroyed sooner, which the program could notice.",
        )?;
        let is_view = is_copy && lifetimes::can_hold_address(ty) && !lifetimes::is_owner(ty);
        require(!may_point || is_view || is_key(file, temporary), OUTLIVES_TEMPORARY)?;
    }
    Ok(())
}

/// Whether a temporary only tells a method which part of its own object to give, as in `map["key"]`.
fn is_key<'u>(file: &'u ParsedFile, temporary: SubNode<'_, 'u>) -> bool {
    let argument = with_conversions(file, temporary);
    let Some(call) = argument.parent().filter(|it| it.kind() == Kind::CallExpr && !argument.is_first_child())
    else {
        return false;
    };
    let Some(method) = ast::callee(call.cursor()).filter(|it| it.kind() == Kind::CXXMethod) else {
        return false;
    };
    let gives_part = method.location().is_in_system_header()
        || method.result_type().is_some_and(|it| it.canonical().is_reference());
    gives_part
        && (method.location().is_in_system_header()
            || call.ty().map(Type::unqualified) != temporary.ty().map(Type::unqualified))
}
