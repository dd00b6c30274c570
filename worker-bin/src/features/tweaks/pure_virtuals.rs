//! Declares overrides for the pure virtual methods that a class inherits.

use rustc_hash::FxHashSet;

use super::printer::{Printer, function_suffix};
use super::selection::Selection;
use super::{Proposal, Verdict, ast, classes, traits};
use crate::clang::{Cursor, Kind, Type};

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let class = classes::selected(selection)?;
    let pure = Some(inherited(class.cursor)).filter(|all| !all.is_empty())?;
    let write = move |()| {
        let (printer, mut signatures) = (Printer::inside(selection.file, class.cursor), FxHashSet::default());
        let mut lines = Vec::new();
        for (method, base) in pure {
            // One override serves the like methods of two bases.
            let signature = method.ty().map(|it| it.canonical().spelling().replace(" noexcept", ""));
            if signatures.insert((method.spelling(), signature)) {
                lines.push(declaration(&printer, method, base)?);
            }
        }
        Ok(vec![classes::add_public(selection, class, &lines.join("\n"))].into())
    };
    Some(Proposal::new("Override pure virtual methods", selection.require_no_error(class.span), write))
}

/// The pure virtual methods that nothing overrides, each with its class.
fn inherited(class: Cursor<'_>) -> Vec<(Cursor<'_>, Cursor<'_>)> {
    let (mut overridden, mut seen, mut followed) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    let (mut pure, mut pending) = (Vec::new(), vec![class]);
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
            if method.is_pure_virtual() && current != class {
                pure.push((method, current));
            }
        }
    }
    pure.retain(|(method, _)| !overridden.contains(&method.usr()));
    pure
}

/// The override of a method of `base`.
fn declaration<'u>(printer: &Printer<'u>, method: Cursor<'u>, base: Cursor<'u>) -> Verdict<String> {
    let declare = |origin: Cursor<'u>, ty: Option<Type<'u>>, name: &str| {
        let ty = ty.ok_or(super::HAS_ERROR)?;
        printer
            .like(origin)
            .declare(ty, name)
            .or_else(|reason| instantiate(printer, ty, name, base).ok_or(reason))
    };
    let parameter = |it: Cursor<'u>| match it.ty().and_then(Type::element) {
        element @ Some(_) => declare(it, element, &format!("*{}", it.spelling())),
        None => declare(it, it.ty(), &it.spelling()),
    };
    let mut parameters: Vec<_> = method.arguments().map(parameter).collect::<Verdict<_>>()?;
    parameters.extend(method.is_variadic().then(|| "...".to_owned()));

    // GCC takes no attribute, such as a calling convention, between the parameters and `override`.
    let suffix = method.ty().map(function_suffix).unwrap_or_default();
    let (attributes, qualifiers) = suffix.split_at(
        suffix
            .rfind("__attribute__")
            .map_or(0, |start| suffix[start..].rfind("))").map_or(start, |end| start + end + 2)),
    );
    let declarator = format!("{}({}){qualifiers}", method.spelling(), parameters.join(", "));
    let declared = match method.kind() {
        Kind::ConversionFunction => declarator,
        _ => declare(method, method.result_type(), &declarator)?,
    };
    let specifier = ast::constant_specifier(method).filter(|it| *it == "consteval ").unwrap_or_default();
    Ok(format!("{attributes} {specifier}{declared} override;").trim_start().to_owned())
}

/// libclang shows the members of `Base<int>` only as its template has them, so this puts in the argument
/// where a type is a template parameter, or a pointer or reference to one.
fn instantiate<'u>(printer: &Printer<'u>, ty: Type<'u>, name: &str, base: Cursor<'u>) -> Option<String> {
    base.template().filter(|it| it.kind() == Kind::ClassTemplate)?;
    let text = ty.canonical().spelling();
    let (before, after) = text.split_once("type-parameter-0-")?;
    let (index, signs) = after.split_at(after.find(' ').unwrap_or(after.len()));
    let argument =
        base.ty()?.template_argument(index.parse().ok()?).filter(|it| !it.canonical().is_reference())?;
    let declarator = signs.chars().all(|it| " *&".contains(it)).then(|| format!("{}{name}", signs.trim()))?;
    match before {
        "" => printer.declare(argument, &declarator).ok(),
        "const " if traits::is_pointer(argument) => {
            printer.declare_mutable(argument, &format!("const {declarator}")).ok()
        }
        "const " => Some(format!("const {}", printer.declare_mutable(argument, &declarator).ok()?)),
        _ => None,
    }
}
