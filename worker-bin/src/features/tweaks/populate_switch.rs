//! Adds the enumerators that a `switch` leaves out.

use rustc_hash::FxHashSet;

use super::selection::{Selection, is_written};
use super::speller::Speller;
use super::{Plan, code, insert, require};
use crate::clang::{Kind, Value, Visit};

pub fn plan(selection: &Selection) -> Option<Plan> {
    let switch = selection.innermost(|kind| kind == Kind::SwitchStmt)?;
    let [.., condition, body] = selection.children(switch)[..] else { return None };
    let is_between_statements = selection.path.last()?.span == body.span;
    require(selection.span.end <= body.span.start || is_between_statements)?;
    require(body.kind == Kind::CompoundStmt && is_written(switch.cursor) && is_written(body.cursor))?;
    let mut subject = condition.cursor;
    while let (Kind::UnexposedExpr | Kind::ParenExpr, [inner]) = (subject.kind(), &subject.children()[..]) {
        subject = *inner;
    }
    let enumeration =
        subject.ty()?.canonical().declaration()?.definition().filter(|it| it.kind() == Kind::EnumDecl)?;

    // Values are compared in the enumeration's width, whether they were read as signed or not.
    let mask = u64::MAX >> 64u64.checked_sub(enumeration.enum_integer_type()?.size()? * 8)?;
    let (mut covered, mut is_known) = (FxHashSet::default(), true);
    body.cursor.walk(|cursor, _| {
        match cursor.kind() {
            Kind::SwitchStmt => return Visit::Skip,
            Kind::DefaultStmt => is_known = false,
            Kind::CaseStmt => {
                match (cursor.children().len(), cursor.find_child(|_| true).and_then(|it| it.evaluate())) {
                    (2, Some(Value::Signed(value))) => drop(covered.insert(value as u64 & mask)),
                    (2, Some(Value::Unsigned(value))) => drop(covered.insert(value & mask)),
                    _ => is_known = false,
                }
            }
            _ => {}
        }
        Visit::Enter
    });
    require(is_known && !code::has_directive(selection.text, body.span))?;

    let speller = Speller::inside(selection.innermost(Kind::is_function)?.cursor);
    let enumerators = enumeration.children().into_iter().filter(|it| it.kind() == Kind::EnumConstantDecl);
    let missing = enumerators.filter(|it| covered.insert(it.enumerator_value() as u64 & mask));
    let name = |it| if selection.file.is_cxx() { speller.name(it) } else { Some(it.spelling()) };
    let cases: String = missing.map(|it| Some(format!("case {}:\n", name(it)?))).collect::<Option<_>>()?;
    require(!cases.is_empty() && !selection.has_error_in(body.span))?;
    // A jump must not pass an initialisation.
    let declares = selection.children(body).iter().any(|statement| {
        let labelled = std::iter::successors(Some(statement.cursor), |it| {
            (it.kind() == Kind::CaseStmt).then(|| it.children().pop())?
        });
        labelled.last().is_some_and(|it| it.kind() == Kind::DeclStmt)
    });
    let lines = format!("{cases}break;");
    let edit = if declares {
        insert(body.span.start + 1, format!("\n{lines}"))
    } else {
        selection.add_last(body.span, &lines)
    };
    Some(Plan::new("Populate switch", vec![edit]))
}
