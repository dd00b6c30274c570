//! Writes a function's definition away from its declaration, from the declaration's own text.

use super::head::{Head, Specifier};
use super::printer::{Printer, namespaces_of, qualifier};
use super::selection::Selection;
use super::source_file::SourceFile;
use super::{
    Changes, FROM_MACRO, Verdict, ast, classes, code, insert, qualify, replace, require, visibility,
};
use crate::clang::{Cursor, Kind, Linkage};
use crate::features::types;
use crate::protocol::changes::FileEdits;
use crate::syntax::conditionals::Conditionals;
use crate::syntax::tree::Tree;
use crate::text::{Edit, Span};

/// What only the first declaration may say, or needs to.
const DECLARATION_ONLY: [&str; 11] = [
    "virtual",
    "static",
    "explicit",
    "extern",
    "inline",
    "visibility",
    "dllimport",
    "dllexport",
    "deprecated",
    "nodiscard",
    "warn_unused_result",
];
/// What a definition must repeat after the parameters.
const REPEATED: [&str; 4] = ["const", "volatile", "noexcept", "throw"];

/// Whether every caller must see the body, or the function is not known to other units.
pub fn must_stay_in_file(head: &Head) -> bool {
    let function = head.function;
    ast::is_templated(function)
        || function.linkage() != Linkage::External
        || function.scopes().any(Cursor::is_inline_namespace)
        || ast::constant_specifier(function).is_some()
        || function.result_type().and_then(types::placeholder).is_some()
        || Conditionals::at(head.text.as_bytes(), head.span.start).is_conditional()
}

pub fn require_definable_outside(head: &Head) -> Verdict {
    require(!ast::is_local(head.function), "A local class must define its methods itself.")?;
    let mut classes = head.function.scopes().filter(|it| it.kind().is_record());
    require(classes.all(|it| !it.is_anonymous()), "The class has no name.")
}

/// Adds the definition with this body to `changes`: in `source`, or else further down in this file.
pub fn add(
    selection: &Selection,
    head: &Head,
    source: Option<&SourceFile>,
    body: &str,
    changes: &mut Changes,
) -> Verdict {
    let namespaces = namespaces_of(head.function);
    let Some(source) = source else {
        let signature = signature(selection, head, namespaces.len(), specifier_in_own_file(selection, head))?;
        changes.own.push(append(head.text, place_in_own_file(selection, head)?, &signature, body));
        return Ok(());
    };
    let (offset, depth) =
        source.place_for(selection, &namespaces).ok_or("The source file has unpaired brackets.")?;
    let edit = append(&source.text, offset, &signature(selection, head, depth, "")?, body);
    let empty = || FileEdits { path: source.path.clone(), text: source.text.clone(), edits: Vec::new() };
    changes.elsewhere.get_or_insert_with(empty).edits.push(edit);
    Ok(())
}

fn append(text: &str, offset: u32, signature: &str, body: &str) -> Edit {
    let end = code::before(text, offset).trim_end().len() as u32;
    let ends_line = text[end as usize..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
    insert(end, format!("\n\n{signature} {body}{}", if ends_line { "" } else { "\n" }))
}

fn specifier_in_own_file(selection: &Selection, head: &Head) -> &'static str {
    let is_inline_anyway =
        ast::is_templated(head.function) || ast::constant_specifier(head.function).is_some();
    match (head.class().is_none() && head.function.is_static(), selection.is_header() && !is_inline_anyway) {
        (true, true) => "static inline ",
        (true, false) => "static ",
        (false, true) => "inline ",
        (false, false) => "",
    }
}

/// After a method's class. A function goes to the end of its namespace, or if an `#if` ends before that, next.
fn place_in_own_file(selection: &Selection, head: &Head) -> Verdict<u32> {
    let text = head.text;
    let is_under_same_conditions = |end: u32| code::keeps_conditions(text, Span::new(head.span.start, end));
    if head.class().is_none() {
        let block = selection.innermost(|kind| matches!(kind, Kind::Namespace | Kind::LinkageSpec));
        let end = block
            .filter(|it| it.span.of(text).ends_with('}'))
            .map_or(text.len() as u32, |it| it.span.end - 1);
        return Ok(if is_under_same_conditions(end) {
            end
        } else {
            code::after_trailing_comment(text, head.span.end)
        });
    }
    let class = selection.file.span(visibility::outermost(head.function).extent()).ok_or(FROM_MACRO)?;
    let semicolon = code::pieces_from(text, class.end).find(|it| it.text == ";").ok_or(FROM_MACRO)?;
    require(is_under_same_conditions(class.end), "The method is under an #if that its class is not.")?;
    Ok(code::after_trailing_comment(text, semicolon.span.end))
}

/// All that precedes the body, at a place that is in the first `depth` of the function's namespaces.
fn signature<'u>(
    selection: &Selection<'u>,
    head: &Head<'u>,
    depth: usize,
    specifier: &str,
) -> Verdict<String> {
    let (file, text, function) = (selection.file, head.text, head.function);
    let namespaces = namespaces_of(function);
    let mut owners: Vec<_> = function.scopes().filter(|it| it.kind().is_record()).collect();
    owners.reverse();
    let templates = owners.iter().filter(|it| it.kind().is_template());
    let headers = templates.map(|&it| Some(classes::template_header(file, it)? + "\n"));
    let headers: String = headers.collect::<Option<_>>().ok_or(FROM_MACRO)?;
    let names = owners.iter().map(|&it| Some(classes::name_with_arguments(file, it)? + "::"));
    let scope = qualifier(&namespaces[depth..]) + &names.collect::<Option<String>>().ok_or(FROM_MACRO)?;

    let mut edits = classes::for_redeclaration(&classes::template_parameters(file, function));
    edits.push(insert(head.lead.start, specifier));
    let is_left_out = |it: &&Specifier| {
        it.has_any(&DECLARATION_ONLY)
            || it.meaning.starts_with('[')
            || it.is_macro && it.meaning.trim().is_empty()
    };
    let (leading, printer) = (head.leading(), Printer::outside(file, function, namespaces[..depth].to_vec()));
    let left_out: Vec<_> = leading.iter().filter(is_left_out).map(|it| code::remove(text, it.span)).collect();
    // `extern "C"` is said once.
    let linkage = code::pieces(text, head.lead)
        .filter(|it| it.text.starts_with("\"C"))
        .map(|it| code::remove(text, it.span));
    let kept = |edit: &Edit| left_out.iter().all(|it| !it.span.contains(edit.span.start));
    edits.extend(qualify::edits(file, function, head.lead, &printer).into_iter().filter(kept).chain(linkage));
    edits.extend(left_out);
    edits.push(insert(head.name.start, scope));
    edits.extend(head.parameter_spans()?.into_iter().map(|(_, default)| replace(default, "")));
    edits.extend(shorten_tail(head));
    Ok(headers + code::edited(text, Span::new(head.span.start, head.end), edits).trim_end())
}

/// Removes `override`, `final`, attributes and `= 0` after the parameters.
fn shorten_tail(head: &Head) -> Vec<Edit> {
    let tail = Tree::new(head.text.as_bytes(), Span::new(head.parameters.end, head.end));
    let outermost = || tail.nodes().filter(|it| it.parent().is_none());
    let type_start =
        outermost().find(|it| it.is_any(&["->", "requires"])).map_or(head.end, |it| it.span().start);
    let is_left_out = |it: &Specifier| match it.span.start < type_start {
        true => !it.has_any(&REPEATED) || it.has_any(&["__attribute__"]),
        false => it.has_any(&["override", "final", "__attribute__"]),
    };
    let mut spans: Vec<_> = head.trailing().into_iter().filter(is_left_out).map(|it| it.span).collect();
    spans.extend(outermost().find(|it| it.is("=")).map(|it| Span::new(it.span().start, head.end)));
    spans.into_iter().map(|span| replace(span, "")).collect()
}
