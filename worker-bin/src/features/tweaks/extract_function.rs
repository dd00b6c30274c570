//! Moves selected statements into a new function, or a new method, and calls it in their place.

use super::head::Head;
use super::selection::{Selection, is_written};
use super::sight::Sight;
use super::speller::Speller;
use super::statements::{Input, Statements, is_address_taken};
use super::{Plan, code, insert, replace, require, traits};
use crate::clang::{Cursor, Kind, TypeKind};
use crate::text::{Edit, Span, edits};

pub fn plan(selection: &Selection) -> Option<Plan> {
    require(!selection.span.is_empty())?;
    let (file, text) = (selection.file, selection.text);
    let node = selection.innermost(Kind::is_function)?;
    let statements = Statements::selected(selection, node)?;
    let (function, head) = (node.cursor, Head::of(file, node.cursor)?);
    require(!selection.has_error_in(node.span))?;
    // An out-of-line method needs a declaration in its class.
    let declaration = match (head.class(), head.qualifier.is_empty()) {
        (Some(_), false) => Some(Head::of(file, function.canonical())?),
        (Some(_), true) => None,
        (None, is_unqualified) => {
            let is_first = function.canonical() == function;
            require(is_unqualified && !statements.needs_access && !(statements.is_recursive && is_first))?;
            require(!function.lexical_parent()?.kind().is_record())?;
            None
        }
    };
    let speller = Speller::beside(function);
    let name = code::fresh_name("extracted", &[text, declaration.as_ref().map_or("", |it| it.text)])?;
    require(!speller.hides(&name))?;

    let (mut parameters, mut arguments, mut rewrites) = (Vec::new(), Vec::new(), Vec::new());
    for input in &statements.inputs {
        let (parameter, argument) =
            pass(selection, &speller, input, (node.span, statements.span), &mut rewrites)?;
        parameters.push(parameter);
        arguments.push(argument);
    }
    let parameters =
        if parameters.is_empty() && !file.is_cxx() { "void".to_owned() } else { parameters.join(", ") };
    let suffix = if function.is_const_method() { " const" } else { "" };
    let (result, receiver, last_line) = match statements.output {
        Some(output) => {
            let receiver = Speller::inside(function).declare(output.ty()?, &output.spelling())?;
            (output.ty(), format!("{receiver} = "), format!("\nreturn {};", output.spelling()))
        }
        None if statements.returns => (function.result_type(), "return ".to_owned(), String::new()),
        None => (None, String::new(), String::new()),
    };
    // A returned local is moved, but through a reference it would be copied.
    require(result.is_none_or(|ty| !traits::is_record(ty) || traits::is_copyable(ty)))?;
    let signature = |qualifier: &str| {
        let declarator = format!("{qualifier}{name}({parameters}){suffix}");
        result
            .map_or_else(|| Some(format!("void {declarator}")), |ty| speller.declare_mutable(ty, &declarator))
    };
    let call = format!("{name}({});", arguments.join(", "));
    let returns_nothing = result.is_some_and(|ty| ty.canonical().kind() == TypeKind::Void);
    let call = if returns_nothing { format!("{call}\nreturn;") } else { receiver + &call };

    let specifier = match head.class() {
        Some(_) if declaration.is_none() && function.is_static_method() => "static ",
        Some(_) if declaration.is_none() || !selection.is_header() => "",
        None if !selection.is_header() || !file.is_cxx() => "static ",
        _ => "inline ",
    };
    rewrites.sort_by_key(|edit: &Edit| edit.span);
    rewrites.dedup();
    let body = edits::apply(statements.span.of(text), &rewrites).0;
    let start = code::declaration_start(text, head.span.start);
    let (outer, inner) = (code::indentation(text, start), code::indentation(text, statements.span.start));
    let definition = format!(
        "{specifier}{} {{\n{inner}{body}{last_line}\n{outer}}}\n\n{outer}",
        signature(head.qualifier.of(text))?
    );
    let plan =
        Plan::new("Extract to function", vec![insert(start, definition), replace(statements.span, call)]);

    let Some(declaration) = declaration else {
        // A signature in a class cannot name the types that are declared further down.
        let is_earlier =
            |it: &Cursor| file.offset(it.canonical().location()).is_none_or(|offset| offset < start);
        return speller.named().iter().all(is_earlier).then_some(plan);
    };
    let sight = Sight::of_declaration(file, declaration.function)?;
    require(speller.named().into_iter().all(|named| sight.sees(named)))?;
    let specifier = if function.is_static_method() { "static " } else { "" };
    let start = code::declaration_start(declaration.text, declaration.span.start);
    let gap = if start < declaration.span.start { "\n\n" } else { "\n" };
    let line = format!("{specifier}{};{gap}{}", signature("")?, code::indentation(declaration.text, start));
    declaration.edit(selection, plan, vec![insert(start, line)])
}

/// The parameter for a variable, and its argument. C has no references, so there the uses are rewritten.
fn pass<'u>(
    selection: &Selection<'u>,
    speller: &Speller<'u>,
    input: &Input<'u>,
    (function, statements): (Span, Span),
    rewrites: &mut Vec<Edit>,
) -> Option<(String, String)> {
    let (text, name, ty) = (selection.text, input.variable.spelling(), input.variable.ty()?);
    let is_parameter = input.variable.kind() == Kind::ParmDecl;
    let has_value = is_parameter || input.variable.initializer().is_some() || !selection.file.is_cxx();
    // Another name for the variable could change it while the statements run.
    let is_unshared =
        !is_address_taken(text, function, &name) && !input.variable.has_global_storage() && !ty.is_volatile();
    let has_alias = function.of(text).contains("[&");
    if traits::is_array(ty) && (is_parameter || !selection.file.is_cxx()) {
        require(input.is_only_read)?;
        let element = ty.element().or(ty.canonical().element())?;
        let lost_const =
            if ty.canonical().is_const() && !element.canonical().is_const() { "const " } else { "" };
        return Some((lost_const.to_owned() + &speller.declare(element, &format!("*{name}"))?, name));
    }
    require(!matches!(ty.canonical().kind(), TypeKind::FunctionProto | TypeKind::FunctionNoProto))?;
    let is_constant = ty.canonical().is_const();
    if traits::is_scalar(ty) && (input.is_only_read && has_value && !has_alias || is_constant) && is_unshared
    {
        return Some((speller.declare(ty, &name)?, name));
    }
    if selection.file.is_cxx() {
        let object =
            if ty.canonical().is_reference() { ty.pointee().or(ty.canonical().pointee())? } else { ty };
        return Some((speller.declare(object, &format!("&{name}"))?, name));
    }
    require(!input.uses.is_empty() && !code::has_any(text, function, &["register"]))?;
    for &usage in &input.uses {
        let start = usage.extent().start();
        require(is_written(usage) || start.spelling() == start.place())?;
        let span = selection.node(usage)?.span;
        let span = Span::new(span.start.checked_sub(statements.start)?, span.end - statements.start);
        rewrites.push(replace(span, format!("(*{name})")));
    }
    // A macro such as `assert` drops its argument in this build, but may keep it in another.
    for word in code::pieces(text, statements).filter(|piece| piece.text == name) {
        let is_member =
            [".", "->"].iter().any(|sign| code::before(text, word.span.start).trim_end().ends_with(sign));
        let found = selection.file.cursor_at(word.span.start);
        if !is_member && found.is_none_or(|it| it.kind() == Kind::MacroExpansion || it.spelling() != name) {
            let span = Span::new(word.span.start - statements.start, word.span.end - statements.start);
            rewrites.push(replace(span, format!("(*{name})")));
        }
    }
    Some((speller.declare(ty, &format!("*{name}"))?, format!("&{name}")))
}
