//! Declares overrides for the pure virtual methods that a class inherits.

use rustc_hash::FxHashSet;

use super::selection::Selection;
use super::speller::Speller;
use super::{Plan, require, traits};
use crate::clang::{Cursor, Kind, Type};

pub fn plan(selection: &Selection) -> Option<Plan> {
    let class = selection.class_head()?;
    let (mut overridden, mut seen, mut signatures) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    let mut followed = FxHashSet::default();
    let (mut pure, mut pending) = (Vec::new(), vec![class.cursor]);
    while let Some(current) = pending.pop() {
        let members = traits::members(current);
        pending.extend(
            traits::bases(&members)
                .into_iter()
                .rev()
                .filter_map(Type::declaration)
                .filter(|&it| seen.insert(it)),
        );
        for method in members.into_iter().filter(|it| it.is_virtual() && it.kind() != Kind::Destructor) {
            let mut above = method.overridden();
            while let Some(base) = above.pop() {
                overridden.extend(base.template().map(Cursor::usr));
                // Diamonds of bases lead to one method by very many ways.
                if followed.insert(base) {
                    overridden.insert(base.usr());
                    above.extend(base.overridden());
                }
            }
            if method.is_pure_virtual() && current != class.cursor {
                pure.push((method, current));
            }
        }
    }
    pure.retain(|(method, _)| !overridden.contains(&method.usr()));
    let speller = Speller::inside(class.cursor);
    let mut lines = Vec::new();
    for (method, base) in pure {
        let (line, signature) = declaration(&speller, method, base)?;
        lines.extend(signatures.insert((method.spelling(), signature)).then_some(line));
    }
    require(!lines.is_empty() && !selection.has_error_in(class.span))?;
    Some(Plan::new("Override pure virtual methods", vec![selection.add_public(class, &lines.join("\n"))]))
}

/// The override of a method of `base`, and what tells it from its overloads.
fn declaration<'u>(speller: &Speller<'u>, method: Cursor<'u>, base: Cursor<'u>) -> Option<(String, String)> {
    let declare =
        |ty: Type<'u>, name: &str| speller.declare(ty, name).or_else(|| instantiate(speller, ty, name, base));
    let parameter = |it: Cursor<'u>| match it.ty()?.element() {
        Some(element) => declare(element, &format!("*{}", it.spelling())),
        None => declare(it.ty()?, &it.spelling()),
    };
    let mut parameters: Vec<_> = method.arguments().map(parameter).collect::<Option<_>>()?;
    parameters.extend(method.is_variadic().then(|| "...".to_owned()));

    let full = method.ty()?.canonical().spelling();
    let mut bare = full.as_str();
    for qualifier in [" noexcept", " throw()", " &&", " &", " volatile", " const"] {
        bare = bare.strip_suffix(qualifier).unwrap_or(bare);
    }
    require(bare.ends_with(')') && !bare.contains("noexcept("))?;
    let declarator = format!("{}({}){}", method.spelling(), parameters.join(", "), &full[bare.len()..]);
    let declared = match method.kind() {
        Kind::ConversionFunction => declarator,
        _ => declare(method.result_type()?, &declarator)?,
    };
    Some((declared + " override;", full.trim_end_matches(" noexcept").to_owned()))
}

/// libclang shows the members of `Base<int>` only as its template has them, so this puts in the argument
/// where a type is a template parameter, or a pointer or reference to one.
fn instantiate<'u>(speller: &Speller<'u>, ty: Type<'u>, name: &str, base: Cursor<'u>) -> Option<String> {
    require(base.template()?.kind() == Kind::ClassTemplate)?;
    let text = ty.canonical().spelling();
    let (before, after) = text.split_once("type-parameter-0-")?;
    let (index, signs) = after.split_at(after.find(' ').unwrap_or(after.len()));
    let argument =
        base.ty()?.template_argument(index.parse().ok()?).filter(|it| !it.canonical().is_reference())?;
    require(signs.chars().all(|it| " *&".contains(it)))?;
    match before {
        "" => speller.declare(argument, &format!("{}{name}", signs.trim())),
        "const " if traits::is_pointer(argument) => {
            speller.declare_mutable(argument, &format!("const {}{name}", signs.trim()))
        }
        "const " => {
            Some(format!("const {}", speller.declare_mutable(argument, &format!("{}{name}", signs.trim()))?))
        }
        _ => None,
    }
}
