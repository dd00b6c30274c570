//! Defines a constructor with a parameter for each field.

use rustc_hash::FxHashMap;

use super::selection::Selection;
use super::speller::Speller;
use super::{Plan, code, require, traits};
use crate::clang::{Cursor, Kind, TypeKind};
use crate::syntax::tree::Tree;
use crate::text::Span;

pub fn plan(selection: &Selection) -> Option<Plan> {
    let class = selection
        .class_head()
        .filter(|class| class.kind != Kind::UnionDecl && !class.cursor.is_anonymous())?;
    let (name, members) = (class.cursor.spelling(), class.cursor.children());
    require(
        class.cursor.templated_kind() != Kind::UnionDecl
            && !members.iter().any(|it| it.is_anonymous_member()),
    )?;
    // `typedef struct { } name;` has no name to give a constructor, and C could not read one.
    require(
        code::pieces(selection.text, class.span).take_while(|it| it.text != "{").any(|it| it.text == name),
    )?;
    require(!class.cursor.scopes().any(|scope| scope.kind() == Kind::LinkageSpec))?;
    require(traits::bases(&members).into_iter().all(traits::is_default_constructible))?;

    let fields: Vec<_> = members.iter().copied().filter(|it| it.kind() == Kind::FieldDecl).collect();
    let mut short_names = FxHashMap::default();
    for member in members.iter().filter(|it| it.kind() != Kind::CXXMethod) {
        *short_names.entry(short_name(&member.spelling()).to_owned()).or_default() += 1;
    }
    let (mut parameters, mut initializers) = (Vec::new(), Vec::new());
    for &field in
        fields.iter().filter(|&&field| !traits::has_initializer(field) && !field.spelling().is_empty())
    {
        match parameter(field, &short_names) {
            Some((parameter, value)) => {
                parameters.push(parameter);
                initializers.push(format!("{}({value})", field.spelling()));
            }
            None => require(traits::can_be_left_out(field))?,
        }
    }
    let count = parameters.len();
    let constructors: Vec<_> =
        members.iter().copied().filter(|&member| traits::is_constructor(member)).collect();
    let is_rival = |it: &Cursor| {
        let declared: Vec<_> = it.children().into_iter().filter(|it| it.kind() == Kind::ParmDecl).collect();
        let required = declared.iter().filter(|&&it| !traits::has_initializer(it)).count();
        !it.is_copy_constructor() && !it.is_move_constructor() && (required..=declared.len()).contains(&count)
    };
    require(count > 0 && !constructors.iter().any(is_rival) && !selection.has_error_in(class.span))?;
    require(!constructors.is_empty() || takes_over_braces(selection, &name, count, fields.len()))?;

    // Declaring a constructor takes away the implicit default one, which other code may use.
    let keeps_default = constructors.is_empty()
        && (class.kind.is_template() || fields.iter().all(|&field| traits::can_be_left_out(field)));
    let default = if keeps_default { format!("{name}() = default;\n") } else { String::new() };
    let explicit = if count == 1 && !constructors.is_empty() { "explicit " } else { "" };
    let lines =
        format!("{default}{explicit}{name}({}) : {} {{}}", parameters.join(", "), initializers.join(", "));
    Some(Plan::new("Define constructor", vec![selection.add_public(class, &lines)]))
}

fn short_name(name: &str) -> &str {
    name.strip_prefix("m_").unwrap_or(name).trim_matches('_')
}

/// The parameter for a field and the value that initialises it. The type is valid in the class as it is written.
/// `short_names` counts the members that have each short name.
fn parameter(field: Cursor<'_>, short_names: &FxHashMap<String, u32>) -> Option<(String, String)> {
    let (ty, own_name) = (field.ty()?, field.spelling());
    let short = short_name(&own_name);
    let is_free = short.starts_with(char::is_lowercase)
        && !crate::syntax::keywords::is_keyword(short.as_bytes())
        && short_names.get(short) == Some(&1);
    let name = if is_free { short } else { &own_name };
    let written = ty.unqualified().spelling();
    require(!traits::is_array(ty))?;
    if written.contains(['(', '[']) && !traits::is_record(ty) {
        Some((Speller::beside(field).declare_mutable(ty, name)?, name.to_owned()))
    } else if written.contains("(unnamed") || written.contains("(lambda") {
        None
    } else if traits::is_scalar(ty) || ty.canonical().kind() == TypeKind::LValueReference {
        Some((format!("{written} {name}"), name.to_owned()))
    } else if traits::standard_name(ty).is_some_and(|class| class == "unique_ptr") {
        require(
            traits::owned_classes(ty).iter().all(|it| it.template().is_some() || it.definition().is_some()),
        )?;
        Some((format!("{written} {name}"), format!("std::move({name})")))
    } else {
        let is_dependent = ty.canonical().kind() == TypeKind::Unexposed;
        (is_dependent || traits::is_copyable(ty))
            .then(|| (format!("const {written} &{name}"), name.to_owned()))
    }
}

/// Whether each list in braces that this file initialises the class with will suit the constructor.
fn takes_over_braces(selection: &Selection, name: &str, parameters: usize, fields: usize) -> bool {
    let text = selection.text;
    let suits = |mention: Span| {
        let head = Tree::of_head(text.as_bytes(), mention.end);
        let mut rest = head.first()?.onwards().peekable();
        rest.next_if(|it| it.is_word());
        let is_array = rest.next_if(|it| it.is("[")).is_some();
        rest.next_if(|it| it.is("="));
        let braces = Tree::of_bracket(text.as_bytes(), rest.next().filter(|it| it.is("{"))?.span().start);
        let open = braces.first()?;
        let (list, count) = (Span::new(open.span().end, open.partner()?.span().start), open.items()?.len());
        let is_positional = !is_array && !list.of(text).trim_start().starts_with('.');
        Some(
            count == 0
                || is_positional && count == parameters && count == fields
                || list.of(text).contains(';'),
        )
    };
    code::mentions(text, name).all(|mention| suits(mention) != Some(false))
}
