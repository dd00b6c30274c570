//! Defines a constructor with a parameter for each field.

use rustc_hash::FxHashMap;

use super::classes::{self, short_name};
use super::printer::Printer;
use super::selection::{Node, Selection};
use super::{Proposal, Verdict, ast, require, traits, values};
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::syntax::keywords::is_keyword;
use crate::text::Edit;

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let class = classes::selected(selection).filter(|class| !classes::is_union(class.cursor))?;
    let mut fields = class.cursor.children();
    fields.retain(|it| it.kind() == Kind::FieldDecl && !it.spelling().is_empty());
    // A list in braces gives its values to an aggregate's first fields, so none of those may be skipped.
    let last = fields.iter().rposition(|&field| !traits::has_initializer(field))?;
    let is_aggregate = classes::is_aggregate(class.cursor);
    let mut wanted = fields[..=last].to_vec();
    wanted.retain(|&field| is_aggregate || !traits::has_initializer(field));
    Some(Proposal::written("Define constructor", define(selection, class, &wanted)))
}

struct Parameter<'u> {
    field: Cursor<'u>,
    declared: String,
    /// What initialises the field.
    value: String,
}

fn define<'u>(selection: &Selection<'u>, class: Node<'u>, fields: &[Cursor<'u>]) -> Verdict<Vec<Edit>> {
    classes::require_room_for_constructor(selection, class)?;
    let (name, members) = (class.cursor.spelling(), class.cursor.children());
    require(!members.iter().any(|it| it.is_anonymous_member()), "The class has an anonymous member.")?;
    let needs_no_arguments = |base| traits::is_dependent(base) || traits::is_default_constructible(base);
    require(traits::bases(&members).into_iter().all(needs_no_arguments), "A base class needs arguments.")?;

    let mut short_names = FxHashMap::default();
    for member in members.iter().filter(|it| it.kind() != Kind::CXXMethod) {
        *short_names.entry(short_name(&member.spelling()).to_owned()).or_default() += 1;
    }
    let mut parameters = Vec::new();
    for &field in fields {
        match parameter(selection, field, &short_names) {
            Some(parameter) => parameters.push(parameter),
            None if traits::can_be_left_out(field) => {}
            None => return Err(format!("No parameter can initialise '{}'.", field.spelling()).into()),
        }
    }
    require(!parameters.is_empty(), "No field can be initialised from a parameter.")?;
    let constructors: Vec<_> = members.iter().copied().filter(|&it| traits::is_constructor(it)).collect();
    require(
        !constructors.iter().any(|&it| is_rival(it, &parameters)),
        "Another constructor takes such arguments.",
    )?;
    let is_aggregate = classes::is_aggregate(class.cursor);
    let suits = |list: &classes::BraceList| list.is_positional && list.length == parameters.len();
    let lists = if is_aggregate { classes::brace_lists(selection.text, &name) } else { Vec::new() };
    let keeps_order = lists.is_empty() || parameters.iter().zip(fields).all(|(it, field)| it.field == *field);
    require(lists.iter().all(suits) && keeps_order, "A list in braces in this file would not suit it.")?;

    // Declaring a constructor takes away the implicit default one, which other code may use.
    let keeps_default = constructors.is_empty() && classes::has_implicit_default_constructor(class.cursor);
    let default = if keeps_default { format!("{name}() = default;\n") } else { String::new() };
    let explicit = if parameters.len() == 1 && !is_aggregate { "explicit " } else { "" };
    let declared: Vec<_> = parameters.iter().map(|it| &*it.declared).collect();
    let initializers: Vec<_> =
        parameters.iter().map(|it| format!("{}({})", it.field.spelling(), it.value)).collect();
    let lines =
        format!("{default}{explicit}{name}({}) : {} {{}}", declared.join(", "), initializers.join(", "));
    Ok(vec![classes::add_public(selection, class, &lines)])
}

/// Whether the new constructor might take a call of an old one.
fn is_rival<'u>(constructor: Cursor<'u>, parameters: &[Parameter<'u>]) -> bool {
    let declared = ast::parameters(constructor);
    let required = declared.iter().filter(|&&it| !traits::has_initializer(it)).count();
    let are_unrelated = |(old, new): (&Cursor<'u>, &Parameter<'u>)| {
        let types = [*old, new.field].map(|it| it.ty().map(|ty| ty.canonical().non_reference()));
        let [Some(old), Some(new)] = types else { return false };
        let is_number = |it: Type| traits::is_arithmetic(it) && it.kind() != TypeKind::Bool;
        is_number(new) && !traits::is_arithmetic(old) && !traits::is_dependent(old)
            || is_number(old) && traits::is_pointer(new)
    };
    !constructor.is_copy_constructor()
        && !constructor.is_move_constructor()
        && (required..=declared.len()).contains(&parameters.len())
        && !declared.iter().zip(parameters).any(are_unrelated)
}

/// The field's type is valid in the class as it is written. `short_names` counts the members that have each.
fn parameter<'u>(
    selection: &Selection<'u>,
    field: Cursor<'u>,
    short_names: &FxHashMap<String, u32>,
) -> Option<Parameter<'u>> {
    let (ty, own_name) = (field.ty().filter(|&it| !traits::is_array(it))?, field.spelling());
    let short = short_name(&own_name);
    let is_free = short.starts_with(char::is_lowercase)
        && !is_keyword(short.as_bytes())
        && short_names.get(short) == Some(&1);
    let name = if is_free { short } else { &own_name };
    let (written, printer) = (ty.unqualified().spelling(), Printer::beside(selection.file, field));
    let (declared, value) = if written.contains("(unnamed") || written.contains("(lambda") {
        return None;
    } else if written.contains(['(', '[']) && !traits::is_record(ty) {
        (printer.like(field).declare_mutable(ty, name).ok()?, name.to_owned())
    } else if traits::is_scalar(ty) || ty.canonical().kind() == TypeKind::LValueReference {
        (format!("{written} {name}"), name.to_owned())
    } else if traits::is_dependent(ty) || traits::is_copyable(ty) {
        (format!("const {written} &{name}"), name.to_owned())
    } else if traits::is_movable(ty)
        && !traits::owned_classes(ty).iter().filter_map(|it| it.ty()).any(traits::is_incomplete)
    {
        (format!("{written} {name}"), values::moved(selection.file, &printer, ty, name).ok()?)
    } else {
        return None;
    };
    Some(Parameter { field, declared, value })
}
