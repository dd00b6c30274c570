//! Adds the enumerators that a `switch` leaves out.

use rustc_hash::FxHashSet;

use super::printer::Printer;
use super::selection::{Node, Selection};
use super::{FROM_MACRO, HAS_DIRECTIVE, Proposal, Verdict, ast, code, insert, require};
use crate::clang::{Cursor, Kind, Value, Visit};
use crate::text::Edit;

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let switch =
        selection.innermost(|kind| kind == Kind::SwitchStmt).filter(|it| ast::is_written(it.cursor))?;
    let [.., condition, body] = selection.children(switch)[..] else { return None };
    let is_between_statements = selection.path.last()?.span == body.span;
    let is_on_switch = selection.span.start <= body.span.start || is_between_statements;
    let subject =
        ast::stripped(condition.cursor).ty().filter(|_| is_on_switch && body.kind == Kind::CompoundStmt)?;
    let enumeration =
        subject.canonical().declaration()?.definition().filter(|it| it.kind() == Kind::EnumDecl)?;

    // Values are compared in the enumeration's width, whether they were read as signed or not.
    let mask = u64::MAX >> 64u64.checked_sub(enumeration.enum_integer_type()?.size()? * 8)?;
    let edits = match covered_values(body.cursor, mask) {
        Ok(mut covered) => {
            let mut missing = enumeration.children();
            missing.retain(|it| {
                it.kind() == Kind::EnumConstantDecl && covered.insert(it.enumerator_value() as u64 & mask)
            });
            (!missing.is_empty()).then(|| add_cases(selection, body, &missing))?
        }
        Err(reason) => Err(reason),
    };
    Some(Proposal::written("Populate switch", edits))
}

fn covered_values(body: Cursor<'_>, mask: u64) -> Verdict<FxHashSet<u64>> {
    let (mut covered, mut verdict) = (FxHashSet::default(), Ok(()));
    body.walk(|cursor, _| {
        match cursor.kind() {
            Kind::SwitchStmt => return Visit::Skip,
            Kind::DefaultStmt => verdict = Err("The new cases would take values from the default."),
            Kind::CaseStmt => {
                match (cursor.children().len(), cursor.find_child(|_| true).and_then(|it| it.evaluate())) {
                    (2, Some(Value::Signed(value))) => drop(covered.insert(value as u64 & mask)),
                    (2, Some(Value::Unsigned(value))) => drop(covered.insert(value & mask)),
                    _ => verdict = Err("The values of one of the cases are not known."),
                }
            }
            _ => {}
        }
        Visit::Enter
    });
    Ok(verdict.map(|()| covered)?)
}

fn add_cases<'u>(selection: &Selection<'u>, body: Node<'u>, missing: &[Cursor<'u>]) -> Verdict<Vec<Edit>> {
    require(ast::is_written(body.cursor), FROM_MACRO)?;
    require(!code::has_directive(selection.text, body.span), HAS_DIRECTIVE)?;
    selection.require_no_error(body.span)?;
    let printer =
        Printer::inside(selection.file, selection.innermost(Kind::is_function).ok_or(FROM_MACRO)?.cursor);
    let cases = missing.iter().map(|&it| Some(format!("case {}:\n", printer.name(it)?)));
    let lines = cases.collect::<Option<String>>().ok_or("An enumerator cannot be named here.")? + "break;";
    // A jump must not pass an initialisation.
    let declares = body.cursor.children().into_iter().any(|it| ast::unlabelled(it).kind() == Kind::DeclStmt);
    Ok(vec![match declares {
        true => insert(body.span.start + 1, format!("\n{lines}")),
        false => code::add_last(selection.text, body.span, &lines),
    }])
}
