//! Writes out the type that `auto` or `decltype` stands for.

use super::ast::{self, Subtree};
use super::printer::Printer;
use super::selection::{Node, Selection};
use super::values::{self, Category};
use super::{FROM_MACRO, HAS_ERROR, Proposal, Verdict, code, replace, require, traits};
use crate::clang::{Cursor, Kind, Type};
use crate::features::types;
use crate::syntax::tree::{self, Tree};
use crate::text::{Edit, Span};

const DEPENDENT: &str = "The type depends on a template's arguments.";
const NEEDS_ALIAS: &str = "This type could only be written here through an alias.";
/// Stands for the declared name while a type is printed.
const NAME: &str = "@";

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let (text, word) = (selection.text, selection.word);
    if !matches!(word.of(text), "auto" | "decltype") || selection.standard() < 11 {
        return None;
    }
    let edit = match decltype_operand(selection) {
        Some((whole, operand)) if operand.of(text) != "auto" => expand_decltype(selection, whole, operand),
        _ => {
            let declaration = selection.path.iter().rfind(|it| it.cursor.is_declaration())?;
            let name =
                selection.file.offset(declaration.cursor.location()).filter(|&name| word.end <= name)?;
            expand_auto(selection, *declaration, name)
        }
    };
    Some(Proposal::written("Replace with deduced type", edit.map(|edit| vec![edit])))
}

/// The whole `decltype(…)` that starts at the selection, and what is in its parentheses.
fn decltype_operand(selection: &Selection) -> Option<(Span, Span)> {
    let is_decltype = selection.word.of(selection.text) == "decltype";
    let tokens = is_decltype.then(|| Tree::of_bracket(selection.text.as_bytes(), selection.word.end))?;
    let open = tokens.first().filter(|it| it.is("("))?;
    let (first, close) = (open.next()?, open.partner()?);
    Some((selection.word.join(close.span()), first.span().join(close.previous()?.span())))
}

fn printer_here<'u>(selection: &Selection<'u>) -> Verdict<Printer<'u>> {
    let declaration = selection.path.iter().rfind(|it| it.cursor.is_declaration()).ok_or(HAS_ERROR)?.cursor;
    let is_after_name = |it: &Node| selection.file.offset(it.cursor.location()) < Some(selection.span.start);
    let printer = match selection.innermost(Kind::is_function) {
        Some(function) if is_after_name(&function) => Printer::inside(selection.file, function.cursor),
        Some(function) => Printer::before_name(selection.file, function.cursor),
        None => Printer::before_name(selection.file, declaration),
    };
    printer.like(declaration);
    Ok(printer)
}

/// A class that is declared later, such as in the lambda that initialises the variable, has no name yet.
fn require_known<'u>(selection: &Selection<'u>, printer: &Printer<'u>) -> Verdict {
    let is_in_class = selection.innermost(Kind::is_record).is_some();
    let is_later = |it: Cursor| selection.file.offset(it.canonical().location()) > Some(selection.span.start);
    let is_unknown = |it| is_later(it) && (!is_in_class || ast::is_local(it));
    require(!printer.named().into_iter().any(is_unknown), "The type is declared further down.")
}

fn has_next_declarator(selection: &Selection, declaration: Node) -> bool {
    matches!(declaration.kind, Kind::VarDecl | Kind::FieldDecl | Kind::TypedefDecl)
        && code::token_at(selection.text.as_bytes(), declaration.span.end) == Some(",")
}

/// `name` is where the declared name starts.
fn expand_auto<'u>(selection: &Selection<'u>, node: Node<'u>, name: u32) -> Verdict<Edit> {
    let (text, declaration) = (selection.text, node.cursor);
    require(ast::is_spelled(declaration), FROM_MACRO)?;
    require(!declaration.is_invalid_declaration(), HAS_ERROR)?;
    require(node.kind != Kind::UnexposedDecl, "A structured binding must be declared with auto.")?;
    let ty = if node.kind.is_function() {
        deduced_result(selection, node)?
    } else {
        declaration.ty().ok_or(HAS_ERROR)?
    };
    require(types::is_known(ty), DEPENDENT)?;

    // The `const` before `auto`, and the signs after it, are part of the type that replaces it.
    let tokens = Tree::new(text.as_bytes(), Span::new(node.span.start.min(selection.word.start), name));
    let keyword = tokens.nodes().find(|it| it.is_any(&["auto", "decltype"])).ok_or(FROM_MACRO)?;
    let is_qualifier = |it: &tree::Node| it.is_any(&["const", "volatile"]);
    let first = keyword.backwards().skip(1).take_while(is_qualifier).last().unwrap_or(keyword);
    let end = keyword.onwards().skip(1).find(|it| !is_qualifier(it) && !it.is_any(&["(", "*", "&", "&&"]));
    let span = Span::new(first.span().start, end.map_or(name, |it| it.span().start));

    let printer = printer_here(selection)?;
    let implies_const = node.kind == Kind::VarDecl && tokens.nodes().any(|it| it.is("constexpr"));
    let declared = if implies_const { printer.declare_mutable(ty, NAME) } else { printer.declare(ty, NAME) }?;
    require_known(selection, &printer)?;
    let (before, after) = declared.split_once(NAME).ok_or(NEEDS_ALIAS)?;
    if has_next_declarator(selection, node) {
        let specified =
            types::placeholder(ty).filter(|it| it.canonical().pointee().is_none()).ok_or(NEEDS_ALIAS)?;
        let last = keyword.next().filter(|it| it.is("(")).unwrap_or(keyword).group_end().ok_or(HAS_ERROR)?;
        let qualifiers = last.onwards().skip(1).take_while(is_qualifier).last().unwrap_or(last);
        let is_mutable = implies_const && specified == ty;
        let written =
            if is_mutable { printer.declare_mutable(specified, "") } else { printer.declare(specified, "") };
        return Ok(replace(first.span().join(qualifiers.span()), written?));
    }
    if after.is_empty() {
        return Ok(replace(span, before));
    }
    require(node.kind == Kind::VarDecl, NEEDS_ALIAS)?;
    let name = Span::new(span.end, name + declaration.spelling().len() as u32);
    Ok(replace(span.join(name), [before, name.of(text), after].concat()))
}

fn deduced_result<'u>(selection: &Selection<'u>, function: Node<'u>) -> Verdict<Type<'u>> {
    let result = function.cursor.result_type().ok_or(HAS_ERROR)?;
    let head = Tree::of_head(selection.text.as_bytes(), selection.word.start);
    let has_arrow = head.first().is_some_and(|first| first.onwards().any(|it| it.is("->")));
    require(!has_arrow, "The result type is written after the parameters.")?;
    let is_only = function.cursor.canonical() == function.cursor && function.cursor.is_definition();
    require(is_only, "The function's other declarations would have to change too.")?;
    Ok(result)
}

fn expand_decltype(selection: &Selection, whole: Span, operand: Span) -> Verdict<Edit> {
    let (file, text) = (selection.file, selection.text);
    let around = *selection.path.iter().rfind(|it| it.span.covers(whole)).ok_or(HAS_ERROR)?;
    let tree = Subtree::of(around.cursor);
    let mut expressions = tree.nodes().filter(|it| it.cursor().is_expression());
    let node = expressions.find(|it| ast::span(file, it.cursor()) == Some(operand)).ok_or(HAS_ERROR)?;
    let node = if node.kind() == Kind::UnexposedExpr { node.stripped() } else { node };

    // A bare name gives the type that it is declared with.
    let named =
        node.cursor().referenced().filter(|_| matches!(node.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr));
    let ty = named.unwrap_or(node.cursor()).ty().ok_or(HAS_ERROR)?;
    require(!traits::is_dependent(ty), DEPENDENT)?;
    let sign =
        match values::category(file, node).ok_or("It cannot be told whether the type is a reference.")? {
            Category::Lvalue if named.is_none() => "&",
            Category::Xvalue if named.is_none() => "&&",
            _ => "",
        };
    let printer = printer_here(selection)?;
    let declared = printer.like(named.unwrap_or(node.cursor())).declare(ty, &format!("{sign}{NAME}"))?;
    require_known(selection, &printer)?;

    let previous = code::pieces(text, Span::new(around.span.start, whole.start)).last().map(|it| it.text);
    let next = code::token_at(text.as_bytes(), whole.end).unwrap_or_default();
    let is_whole_type = matches!(next, ">" | ")" | "," | ";");
    let is_plain = declared.ends_with(&format!(" {NAME}")) && !declared.contains(['*', '&']);
    let binds_alike =
        !matches!(previous, Some("const" | "volatile")) && !has_next_declarator(selection, around);
    require(is_plain || binds_alike && (declared.ends_with(NAME) || is_whole_type), NEEDS_ALIAS)?;
    Ok(code::replace_apart(text, whole, declared.replace(NAME, "").trim_end()))
}
