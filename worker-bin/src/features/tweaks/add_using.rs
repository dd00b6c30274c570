//! Replaces a name's namespace qualifier with a using-declaration.

use super::selection::{Selection, is_local, is_written};
use super::speller::{Speller, namespaces_of, qualifier};
use super::{Plan, code, insert, replace, require};
use crate::clang::{Cursor, Kind};
use crate::features::includes;
use crate::syntax::lexer::word_at;
use crate::text::Span;

pub fn plan(selection: &Selection) -> Option<Plan> {
    let (file, text) = (selection.file, selection.text);
    let (written, name) = qualified_name(selection)?;
    let (word, scope) = (name.of(text), Span::new(written.start, name.start));
    let usage = file.cursor_at(name.start).filter(|&it| !it.is_declaration() && is_written(it))?;
    let target = usage.referenced().filter(|it| it.is_declaration() && it.spelling() == word)?;
    let home = qualifier(&namespaces_of(target));
    let is_excepted = |namespace: &String| home.starts_with(&format!("{}::", namespace.trim_matches(':')));
    require(
        target.kind() != Kind::Namespace && !selection.setting.qualified_namespaces.iter().any(is_excepted),
    )?;

    // Clang warns of these two without their qualifier.
    require(!(home == "std::" && matches!(word, "move" | "forward")))?;

    // The declaration goes in the innermost namespace block, which must be where the code looks names up.
    let is_block = |kind| matches!(kind, Kind::Namespace | Kind::LinkageSpec);
    let depth = selection.path.iter().take_while(|node| is_block(node.kind)).count();
    let (block, user) =
        (depth.checked_sub(1).map(|index| selection.path[index]), *selection.path.get(depth)?);
    let here = qualifier(&namespaces_of(user.cursor));
    require(
        user.cursor.is_declaration() && !matches!(user.kind, Kind::UsingDeclaration | Kind::UsingDirective),
    )?;
    require(!here.starts_with(&home) && block.is_none_or(|it| it.kind == Kind::Namespace))?;
    require(
        here == block.map(|it| qualifier(&namespaces_of(it.cursor)) + &named(it.cursor)).unwrap_or_default(),
    )?;
    require(
        !code::has_any(text, Span::new(user.span.start, written.start), &["friend", "using"])
            || user.kind.is_function(),
    )?;

    // The short name must mean nothing yet: not in this file, nor in a header, nor in a class around the use.
    let is_bare = |mention: Span| {
        let before = code::before(text, mention.start).trim_end();
        let is_prose = Span::new(code::line_start(text, mention.start), mention.start).of(text).trim_start();
        !["::", ".", "->"].iter().any(|sign| before.ends_with(sign))
            && !is_prose.starts_with("//")
            && !is_prose.starts_with("#include")
    };
    require(!code::mentions(text, word).any(is_bare))?;
    let is_declared = |scope: &str| {
        file.survey().is_some_and(|survey| includes::declares(survey, &format!("{scope}{word}")))
    };
    require(!is_declared(&here) && file.input.base.as_ref().is_none_or(|_| file.survey().is_some()))?;
    let owner = selection.innermost(|kind| kind.is_function() || kind.is_record()).unwrap_or(user);
    require(!Speller::inside(owner.cursor).hides(word))?;

    let siblings = block.map_or_else(|| file.unit.cursor(), |block| block.cursor).children();
    let earlier = siblings.into_iter().filter(|it| it.is_declaration()).filter_map(|it| selection.node(it));
    let earlier: Vec<_> = earlier.take_while(|it| it.span.end <= user.span.start).collect();
    let declaration = format!("using {};", written.of(text));
    let is_settled = |from: u32| {
        let changes_lookup = earlier.iter().any(|it| {
            it.span.start >= from && matches!(it.kind, Kind::UsingDirective | Kind::NamespaceAlias)
        });
        let is_declared_since =
            file.offset(target.canonical().location()).is_some_and(|offset| offset >= from);
        !changes_lookup && !is_declared_since && !code::has_directive(text, Span::new(from, user.span.start))
    };
    let last_using = earlier.iter().rfind(|it| it.kind == Kind::UsingDeclaration && is_settled(it.span.end));
    let edit = match last_using {
        Some(using) => {
            let end =
                code::after_trailing_comment(text, code::pieces_from(text, using.span.end).next()?.span.end);
            insert(end, format!("\n{declaration}"))
        }
        None => {
            let first = earlier.first().into_iter().chain([&user]).find(|it| is_settled(it.span.start))?;
            let start = earlier
                .iter()
                .chain([&user])
                .filter(|it| it.span.overlaps(first.span))
                .map(|it| it.cursor.extent().start());
            let start = start.filter_map(|it| it.expansion()).map(|place| place.offset).min()?;
            insert(code::declaration_start(text, start), format!("{declaration}\n\n"))
        }
    };
    Some(Plan::new(
        format!("Add using-declaration for {word} and remove qualifier"),
        vec![edit, replace(scope, "")],
    ))
}

fn named(namespace: Cursor<'_>) -> String {
    if namespace.is_anonymous() || namespace.is_inline_namespace() {
        String::new()
    } else {
        qualifier(&[namespace])
    }
}

/// The namespaces at the selection with the first name after them, and that name.
fn qualified_name(selection: &Selection) -> Option<(Span, Span)> {
    let (text, bytes) = (selection.text, selection.text.as_bytes());
    require(selection.standard() > 0 && !selection.is_header() && !selection.word.is_empty())?;
    let mut first = selection.word;
    while let Some(before) = code::before(text, first.start).strip_suffix("::") {
        first = Some(word_at(bytes, before.len() as u32)).filter(|word| !word.is_empty())?;
    }
    let is_namespace = |word: Span| {
        let reference = selection
            .file
            .cursor_at(word.start)
            .filter(|&it| it.kind() == Kind::NamespaceRef && is_written(it));
        reference.and_then(Cursor::referenced).is_some_and(|namespace| !is_local(namespace))
    };
    let mut name = first;
    while text[name.end as usize..].starts_with("::") && is_namespace(name) {
        name = word_at(bytes, name.end + 2);
    }
    let is_member = code::before(text, first.start).ends_with(['.', '>'])
        && !code::before(text, first.start).ends_with(">>");
    (name != first && !name.is_empty() && !is_member && selection.span.end <= name.end)
        .then_some((first.join(name), name))
}
