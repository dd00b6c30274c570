//! Writes out what `auto` or a macro stands for.

use super::selection::{Node, Selection, is_written};
use super::speller::Speller;
use super::{Plan, code, replace, require};
use crate::clang::Kind;
use crate::features::hover::expansion::{self, Expansion};
use crate::text::Span;

const SPECIFIERS: [&str; 9] =
    ["const", "static", "constexpr", "constinit", "inline", "thread_local", "extern", "friend", "consteval"];

pub fn deduced_type(selection: &Selection) -> Option<Plan> {
    let (text, word) = (selection.text, selection.word);
    require(matches!(word.of(text), "auto" | "decltype") && selection.standard() >= 11)?;
    let node = selection.innermost(|kind| kind == Kind::VarDecl || kind.is_function())?;
    let declaration = node.cursor;
    let name = selection.file.offset(declaration.location()).filter(|_| is_written(declaration))?;
    let pieces: Vec<_> = code::pieces(text, Span::new(node.span.start, name)).collect();
    let first = pieces.iter().position(|piece| !SPECIFIERS.contains(&piece.text))?;
    let (specifiers, written) = pieces.split_at(first);
    let written: Vec<_> = written.iter().map(|piece| piece.text).collect();
    let (["auto", signs @ ..] | ["decltype", "(", "auto", ")", signs @ ..]) = &written[..] else {
        return None;
    };
    require(word.start >= pieces[first].span.start && word.end <= name)?;
    require(signs.iter().all(|sign| matches!(*sign, "const" | "*" | "&" | "&&")))?;
    // The `const` before `auto` is part of the type that replaces it.
    let has_const = specifiers.last().is_some_and(|piece| piece.text == "const");
    let start = pieces[first - usize::from(has_const)].span.start;
    require(!code::has_any(text, Span::new(node.span.start, start), &["const"]))?;

    let (ty, speller) = if node.kind == Kind::VarDecl {
        require(code::pieces_from(text, node.span.end).next()?.text != ",")?;
        let function = selection.innermost(Kind::is_function);
        (
            declaration.ty()?,
            function.map_or_else(|| Speller::beside(declaration), |it| Speller::inside(it.cursor)),
        )
    } else {
        // Other declarations would have to change too, and a trailing result type is not deduced.
        let body = selection.children(node).pop().filter(|body| body.kind == Kind::CompoundStmt)?;
        require(
            declaration.canonical() == declaration
                && !code::has_any(text, Span::new(name, body.span.start), &["->"]),
        )?;
        (declaration.result_type()?, Speller::beside(declaration))
    };
    let is_constexpr = node.kind == Kind::VarDecl && specifiers.iter().any(|piece| piece.text == "constexpr");
    let declared = if is_constexpr { speller.declare_mutable(ty, "@") } else { speller.declare(ty, "@") }?;
    // A class that is declared later, such as in the lambda that initialises the variable, has no name yet.
    let is_earlier = |offset: u32| offset < start;
    require(
        speller
            .named()
            .iter()
            .all(|it| selection.file.offset(it.canonical().location()).is_none_or(is_earlier)),
    )?;
    let edit = replace(Span::new(start, name), declared.strip_suffix('@')?);
    Some(Plan::new("Replace with deduced type", vec![edit]))
}

pub fn macro_use(selection: &Selection) -> Option<Plan> {
    let (file, text, name) = (selection.file, selection.text, selection.word);
    require(!name.is_empty() && file.cursor_at(name.start)?.kind() == Kind::MacroExpansion)?;
    let Expansion { span, text: expanded } = expansion::expand(file, name.start)?;
    let line = Span::new(code::line_start(text, span.start), span.start).of(text);
    require(
        span.covers(selection.span)
            && !line.trim_start().starts_with('#')
            && !code::has_directive(text, span),
    )?;
    require(!code::before(text, code::line_start(text, span.start)).trim_end().ends_with('\\'))?;
    // An outer macro may quote or paste its argument.
    require(selection.path.iter().all(|node| node.span.start >= span.start || is_plain(selection, node)))?;
    // A macro that names itself would be expanded once more, and a counter would stop counting.
    let whole = Span::from(0..expanded.len());
    require(
        !code::has_any(&expanded, whole, &[name.of(text), "__COUNTER__"]) && name.of(text) != "__COUNTER__",
    )?;
    let gap = |neighbour: Option<char>| {
        if neighbour.is_some_and(|it| !it.is_whitespace() && !"()[]{};,".contains(it)) { " " } else { "" }
    };
    let (left, right) =
        (code::before(text, span.start).chars().next_back(), text[span.end as usize..].chars().next());
    let edit = replace(span, format!("{}{expanded}{}", gap(left), gap(right)));
    Some(Plan::new(format!("Expand macro '{}'", name.of(text)), vec![edit]))
}

/// Whether a node does not start with a macro that has the selection among its arguments.
fn is_plain(selection: &Selection, node: &Node) -> bool {
    let start = node.cursor.extent().start();
    let outer = start.expansion().filter(|_| start.spelling() != start.expansion());
    let used =
        outer.and_then(|place| selection.file.cursor_at(place.offset)).and_then(|it| selection.node(it));
    used.is_none_or(|used| used.kind != Kind::MacroExpansion || !used.span.covers(selection.word))
}
