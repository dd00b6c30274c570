//! What statements declare for the code after them. In a function of their own, all of that dies sooner.

use super::inputs::{is_constant, require_type_known_outside};
use super::statements::Statements;
use crate::clang::{Cursor, Kind};
use crate::features::tweaks::ast::{self, SubNode};
use crate::features::tweaks::effects::{Use, use_of};
use crate::features::tweaks::lifetimes::{self, Holder};
use crate::features::tweaks::selection::Selection;
use crate::features::tweaks::values::{self, Category};
use crate::features::tweaks::{HAS_ERROR, Verdict, code, require, traits};
use crate::parse::ParsedFile;
use crate::syntax::tree::Tree;

/// The one variable that later code uses, if there is one. It becomes the result.
pub fn find<'u>(selection: &Selection<'u>, statements: &Statements<'u>) -> Verdict<Option<Cursor<'u>>> {
    let file = selection.file;
    let later = Tree::new(selection.text.as_bytes(), statements.later);
    let roots = statements.trees.iter().map(|it| it.root());
    let declared: Vec<_> =
        roots.filter(|it| it.kind() == Kind::DeclStmt).flat_map(SubNode::children).collect();
    // A structured binding and an enumeration declare the names below them.
    let is_name =
        |it: &SubNode| it.cursor().is_declaration() && !matches!(it.kind(), Kind::ParmDecl | Kind::FieldDecl);
    let names = declared.iter().flat_map(|&it| [it].into_iter().chain(it.children())).filter(is_name);
    let mut used = names.filter(|it| code::bare_uses(&later, &it.cursor().spelling()).next().is_some());
    let output = used.next();
    require(
        used.next().is_none(),
        "Later code uses more than one of the names that the statements declare.",
    )?;
    if let Some(output) = output {
        require_type_known_outside(output.cursor())?;
        require_returnable(file, output)?;
    }

    let variables =
        declared.iter().filter(|it| ast::is_variable(it.cursor()) && !it.cursor().has_global_storage());
    for &variable in variables.filter(|it| !is_alias(file, **it)) {
        let (cursor, ty) = (variable.cursor(), variable.ty().ok_or(HAS_ERROR)?.non_reference());
        let is_handed_over = output == Some(variable) && traits::standard_name(ty).is_some();
        let is_guard = lifetimes::has_cleanup(file, cursor)
            || !is_handed_over && lifetimes::destruction_matters(file, ty);
        let is_address = |it: &SubNode<'_, 'u>| use_of(file, *it) == Use::Address;
        let addresses = uses_of(statements, cursor).filter(is_address).collect();
        if is_guard || is_kept(file, statements, addresses, output.map(SubNode::cursor)) {
            return Err(
                format!("'{}' would die sooner, which the program could notice.", cursor.spelling()).into()
            );
        }
    }
    let is_in_own_block = |it: &SubNode| it.ancestors().any(|it| it.kind() == Kind::CompoundStmt);
    let literals =
        statements.nodes().filter(|it| it.kind() == Kind::CompoundLiteralExpr && !is_in_own_block(it));
    let addresses = literals.filter(|&it| use_of(file, it) == Use::Address).collect();
    require(
        !is_kept(file, statements, addresses, output.map(SubNode::cursor)),
        "A compound literal would die while it is still in use.",
    )?;
    Ok(output.map(SubNode::cursor))
}

fn require_returnable<'u>(file: &'u ParsedFile, output: SubNode<'_, 'u>) -> Verdict {
    let (variable, ty) = (output.cursor(), output.ty().ok_or(HAS_ERROR)?);
    let is_plain = output.kind() == Kind::VarDecl && !variable.has_global_storage() && !is_constant(variable);
    let is_value = traits::is_scalar(ty) || traits::is_record(ty) && !lifetimes::copying_matters(file, ty);
    if is_plain && variable.initializer().is_some() && (is_value || is_alias(file, output)) {
        return Ok(());
    }
    Err(format!("Later code uses '{}', which cannot be a function's result.", variable.spelling()).into())
}

/// Whether it is a reference to an object that lives elsewhere, and not to a temporary that it keeps alive.
fn is_alias<'u>(file: &'u ParsedFile, variable: SubNode<'_, 'u>) -> bool {
    let initializer =
        variable.children().last().filter(|it| it.cursor().is_expression()).map(SubNode::stripped);
    let object = variable.ty().filter(|it| it.is_reference()).map(|it| it.non_reference());
    initializer.zip(object).is_some_and(|(initializer, object)| {
        let is_converted = traits::is_scalar(object)
            && initializer.ty().map(|it| it.unqualified()) != Some(object.unqualified());
        !is_converted && values::category(file, initializer) == Some(Category::Lvalue)
    })
}

fn uses_of<'t, 'u>(
    statements: &'t Statements<'u>,
    variable: Cursor<'u>,
) -> impl Iterator<Item = SubNode<'t, 'u>> {
    let is_meant = move |it: Cursor<'u>| {
        it == variable || variable.kind() == Kind::UnexposedDecl && variable.children().contains(&it)
    };
    let names = statements.nodes().filter(|it| matches!(it.kind(), Kind::DeclRefExpr | Kind::VariableRef));
    names.filter(move |it| it.cursor().referenced().is_some_and(is_meant))
}

/// Whether one of these addresses may still be held once the statements have run.
fn is_kept<'t, 'u>(
    file: &'u ParsedFile,
    statements: &'t Statements<'u>,
    mut addresses: Vec<SubNode<'t, 'u>>,
    output: Option<Cursor<'u>>,
) -> bool {
    let mut holders = Vec::new();
    while let Some(address) = addresses.pop() {
        match lifetimes::holder_of(file, address) {
            Holder::Nobody => {}
            Holder::Unknown => return true,
            Holder::Variable(holder) if Some(holder) == output || holder.has_global_storage() => return true,
            Holder::Variable(holder) if holders.contains(&holder) => {}
            Holder::Variable(holder) => {
                holders.push(holder);
                addresses.extend(uses_of(statements, holder));
            }
        }
    }
    false
}
