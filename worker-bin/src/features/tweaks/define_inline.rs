//! Moves a function's body to its declaration.

use rustc_hash::FxHashSet;

use super::head::Head;
use super::selection::{Selection, is_local, subtree, targets};
use super::sight::Sight;
use super::{Plan, code, insert, replace, require, traits};
use crate::clang::{Cursor, Kind};
use crate::text::Span;

pub fn plan(selection: &Selection) -> Option<Plan> {
    let (file, text) = (selection.file, selection.text);
    let definition = Head::selected(selection)?;
    let (body, first) = (definition.body?, definition.function.canonical());
    require(first != definition.function && !first.location().is_in_system_header())?;
    require(first.lexical_parent()?.canonical() == first.semantic_parent()?.canonical())?;
    let declaration = Head::of(file, first).filter(|head| head.body.is_none())?;
    let is_elsewhere = declaration.path != file.path();
    // Callers in C, and those that never see the header, need the symbol that `inline` would take away.
    let is_c_function = !file.is_cxx() || !first.usr().contains('#');
    require(!(is_elsewhere && is_c_function))?;
    require(!code::has_directive(text, body))?;
    // `extern "C" void f() {}` would leave its first two words behind.
    require(
        selection
            .path
            .iter()
            .all(|it| it.span.end != body.end || it.kind.is_function() || !it.cursor.is_declaration()),
    )?;
    require(means_the_same_there(selection, &definition, body, &Sight::of_body(file, first)?))?;
    require(!selection.has_error_in(definition.span))?;

    let mut edits =
        vec![replace(Span::new(declaration.end, declaration.span.end), format!(" {}", body.of(text)))];
    let names = definition.function.arguments().zip(first.arguments());
    let spans = definition.parameter_spans()?.into_iter().zip(declaration.parameter_spans()?);
    let renamed = spans.zip(names).filter(|(_, (new, old))| {
        let is_const = |it: &Cursor| it.ty().is_some_and(|ty| ty.is_const());
        new.spelling() != old.spelling() || is_const(new) != is_const(old)
    });
    edits.extend(renamed.map(|(((_, new), (_, old)), _)| replace(old, new.of(text))));

    let start = code::declaration_start(text, definition.span.start);
    let comment = Span::new(start, definition.span.start);
    require(code::pieces(text, comment).next().is_none())?;
    let needs_inline =
        is_elsewhere && declaration.class().is_none() && !declaration.lead().any(|it| it.text == "inline");
    let line_start = code::line_start(declaration.text, declaration.span.start);
    let comment_at = line_start + code::indentation(declaration.text, declaration.span.start).len() as u32;
    edits.insert(0, insert(comment_at, comment.of(text)));
    edits.insert(1, insert(declaration.span.start, if needs_inline { "inline " } else { "" }));
    edits.retain(|edit| !edit.text.is_empty());

    let removed = Span::new(start, code::first_visible(text, body.end));
    declaration.edit(
        selection,
        Plan::new("Move function body to declaration", vec![replace(removed, "")]),
        edits,
    )
}

/// Whether all that the definition uses, by name or not, is known at the declaration.
fn means_the_same_there<'u>(
    selection: &Selection<'u>,
    definition: &Head<'u>,
    body: Span,
    sight: &Sight<'u>,
) -> bool {
    let (text, function) = (selection.text, definition.function);
    let mut classes = FxHashSet::default();
    for (cursor, _) in subtree(function) {
        if !targets(cursor).into_iter().all(|target| is_local(target) || sight.sees(target)) {
            return false;
        }
        cursor.ty().into_iter().for_each(|ty| traits::classes_in(ty, &mut |class| classes.insert(class)));
    }
    if matches!(function.kind(), Kind::Constructor | Kind::Destructor) {
        let fields = definition.class().and_then(Cursor::ty).map(|class| class.fields()).unwrap_or_default();
        classes.extend(fields.iter().filter_map(|field| field.ty()).flat_map(traits::owned_classes));
    }
    let words = || code::pieces(text, definition.parameters.join(body)).filter(|piece| piece.is_word());
    let is_shorthand = |it: Cursor<'u>| match it.kind() {
        Kind::UsingDirective => !sight.sees_exactly(it),
        Kind::UsingDeclaration => !sight.sees_exactly(it) && words().any(|word| word.text == it.spelling()),
        _ => false,
    };
    let namespaces =
        selection.path.iter().filter(|node| node.kind == Kind::Namespace).map(|node| node.cursor);
    let mut distinct = FxHashSet::default();
    let mut macros = (words().filter(|word| distinct.insert(word.text)))
        .filter_map(|word| selection.file.cursor_at(word.span.start))
        .filter(|cursor| cursor.kind() == Kind::MacroExpansion)
        .filter_map(Cursor::referenced);
    classes.into_iter().all(|class| is_local(class) || sight.sees_whole(class))
        && namespaces
            .chain([selection.file.unit.cursor()])
            .all(|scope| scope.find_child(is_shorthand).is_none())
        && macros.all(|definition| sight.sees_exactly(definition))
}
