//! Facts about the name, keyword or expression at a place.

pub mod comments;
pub mod declarations;
pub mod expansion;
mod layout;
#[cfg(test)]
mod tests;
mod values;
mod wrapping;

use crate::clang::{Cursor, Kind, Type};
use crate::features::names::functions::takes;
use crate::features::names::symbols::is_variable_pattern;
use crate::features::targets::Meaning;
use crate::features::{includes, preprocessor, selection, targets, types};
use crate::parse::ParsedFile;
use crate::protocol::reading::{Hover, HoverQuery, TypeName};
use crate::syntax::lexer::{Lexer, word_at};
use crate::text::Span;

pub fn query(file: &ParsedFile, at: Span, query: &HoverQuery) -> Option<Hover> {
    let offset = at.start;
    let word = word_at(file.text().as_bytes(), offset);
    if let Some(hover) = of_include(file, offset) {
        return Some(hover);
    }
    let cursor = || file.cursor_at(if word.is_empty() { offset } else { word.start });
    let meaning = targets::meaning(file, offset);
    let meant = meaning.as_ref().and_then(|it| Some((it, likeliest(file, it)?)));
    let (span, hover) = match (meant, word.of(file.text())) {
        (Some((it, definition)), _) if definition.kind() == Kind::MacroDefinition => {
            (it.span, of_macro(file, definition, it.span, query.macro_limit as usize))
        }
        (Some((it, declaration)), _) => (it.span, of_name(file, declaration, it)?),
        (None, keyword @ ("override" | "final")) => (word, of_specifier(file, keyword, word)?),
        (None, keyword @ ("auto" | "decltype")) => {
            (word, of_type(file, "type-alias", keyword, targets::deduced_type(file, word.start)?))
        }
        (None, "this") => {
            (word, of_type(file, "", "this", cursor().filter(|it| it.kind() == Kind::CXXThisExpr)?.ty()?))
        }
        (None, _) => return of_expression(file, cursor()?, offset),
    };
    Some(Hover { span, ..hover })
}

/// Of the overloads that a call in a template may mean, the first that takes its arguments.
fn likeliest<'u>(file: &'u ParsedFile, meaning: &Meaning<'u>) -> Option<Cursor<'u>> {
    let fitting = || {
        let path = selection::near_ancestors(file, meaning.node, meaning.span);
        let count = path.iter().rfind(|(node, _)| node.kind() == Kind::CallExpr)?.0.arguments().count();
        meaning.declarations.iter().find(|&&it| it.kind().is_function() && takes(it, count))
    };
    meaning.declarations.get(1).and_then(|_| fitting()).or(meaning.declarations.first()).copied()
}

fn of_include(file: &ParsedFile, offset: u32) -> Option<Hover> {
    let line =
        Span::new(0, offset + 1).of_bytes(file.text().as_bytes()).rsplit(|&byte| byte == b'\n').next()?;
    let in_rest = line.contains(&b'#').then(|| preprocessor::includes(file))?;
    let in_preamble =
        file.preamble.iter().filter(|_| file.input.includer.is_none()).flat_map(|it| &it.analysis.includes);
    let include = in_preamble.chain(&in_rest).find(|include| include.directive.touches(offset))?;
    let path = include.target.as_ref()?;
    Some(Hover {
        span: include.span,
        name: path.file_name()?.to_string_lossy().into(),
        declaration: path.to_string_lossy().into(),
        provided: includes::provided(file, include),
        ..Hover::default()
    })
}

fn of_name<'u>(file: &'u ParsedFile, declaration: Cursor<'u>, meaning: &Meaning<'u>) -> Option<Hover> {
    let span = meaning.span;
    let path = || selection::near_ancestors(file, meaning.node, span);
    let is_use = file.offset(declaration.location()) != Some(span.start);
    match declaration.kind() {
        Kind::ClassTemplate if is_use => declarations::describe(
            file,
            targets::specialisation(file, declaration, span, &path()).unwrap_or(declaration),
        ),
        Kind::VarDecl if is_variable_pattern(declaration) => {
            let template = file.unit.cursor_at_location(declaration.location()).unwrap_or(declaration);
            Some(Hover { ty: declaration.ty().map(types::name), ..declarations::describe(file, template)? })
        }
        Kind::VarDecl | Kind::ParmDecl | Kind::FieldDecl | Kind::EnumConstantDecl | Kind::UnexposedDecl
            if is_use =>
        {
            let (mut hover, path) = (declarations::describe(file, declaration)?, path());
            hover.passing = values::passing(file, &path);
            let used = path.last().map(|&(node, _)| node).filter(|node| node.is_expression());
            if hover.value.is_empty() && declaration.kind() != Kind::ParmDecl {
                hover.value = used.and_then(values::of).unwrap_or_default();
            }
            Some(hover)
        }
        // Inside a template its own name means the class or alias, so show the template around that.
        Kind::StructDecl | Kind::ClassDecl | Kind::UnionDecl | Kind::TypeAliasDecl => {
            let template = match declaration.kind() {
                Kind::TypeAliasDecl if !is_use => {
                    path().into_iter().map(|(node, _)| node).rfind(|it| it.kind().is_template())
                }
                _ => declaration.find_child(Cursor::is_declaration).and_then(Cursor::semantic_parent),
            };
            let is_its_own = |it: &Cursor| it.spelling() == declaration.spelling() && it.kind().is_template();
            declarations::describe(file, template.filter(is_its_own).unwrap_or(declaration))
        }
        _ => declarations::describe(file, declaration),
    }
}

/// `override` or `final`, with the methods that it overrides.
fn of_specifier(file: &ParsedFile, keyword: &str, span: Span) -> Option<Hover> {
    let path = selection::ancestors(file, span);
    let [.., (owner, _), (attribute, _)] = path[..] else { return None };
    let qualified =
        |base: Cursor| Some(format!("`{}::{}`", base.semantic_parent()?.display_name(), base.spelling()));
    let bases: Vec<_> = owner.overridden().into_iter().filter_map(qualified).collect();
    let documentation =
        if bases.is_empty() { String::new() } else { format!("Overrides {}.", bases.join(", ")) };
    let hover =
        Hover { name: keyword.into(), declaration: keyword.into(), documentation, ..Hover::default() };
    matches!(attribute.kind(), Kind::CXXOverrideAttr | Kind::CXXFinalAttr).then_some(hover)
}

fn of_type<'u>(file: &'u ParsedFile, kind: &str, keyword: &str, ty: Type<'u>) -> Hover {
    let TypeName { written, aka } = types::name(ty);
    let class = ty.canonical().declaration();
    let declaration = match aka {
        _ if matches!(written.as_str(), "auto" | "decltype(auto)") => "/* not deduced */".into(),
        Some(aka) => format!("{written} // aka: {aka}"),
        None => written,
    };
    let documentation = class.map(|class| comments::documentation(&file.unit, class)).unwrap_or_default();
    Hover { kind: kind.into(), name: keyword.into(), documentation, declaration, ..Hover::default() }
}

fn of_macro<'u>(file: &'u ParsedFile, definition: Cursor<'u>, span: Span, limit: usize) -> Hover {
    let fits = |text: &String| limit == 0 || text.len() < limit;
    let written = expansion::written_definition(file, definition).replace('\r', "");
    let mut hover = Hover {
        kind: "macro".into(),
        name: definition.spelling(),
        provider: declarations::provider(file, definition, ""),
        documentation: comments::documentation(&file.unit, definition),
        declaration: format!(
            "#define {}",
            Some(written).filter(fits).unwrap_or_else(|| definition.spelling() + " …")
        ),
        ..Hover::default()
    };
    let Some(expansion) = expansion::expand(file, span.start) else { return hover };
    let is_in_directive = expansion::directive_around(file.text(), span.start).is_some();
    // In an `#if` there is no expression to evaluate, so a macro that expands to a number shows that as its value.
    let is_number =
        expansion.text.starts_with(|it: char| it.is_ascii_digit()) && !expansion.text.contains(' ');
    if is_in_directive && hover.declaration.ends_with(&expansion.text) {
        return hover;
    } else if is_in_directive && is_number {
        return Hover { value: expansion.text, ..hover };
    }
    if fits(&expansion.text) && !expansion.text.is_empty() {
        hover.declaration += &format!("\n\n// Expands to\n{}", wrapping::statements(&expansion.text));
    }
    let path = selection::ancestors(file, expansion.span);
    let whole = path.into_iter().filter(|&(_, span)| span == expansion.span).map(|(node, _)| node);
    if let Some(expression) =
        whole.take_while(|it| it.is_expression()).find(|it| it.kind() != Kind::UnexposedExpr)
    {
        hover.ty = expression.ty().map(types::name);
        hover.value = values::of(expression).unwrap_or_default();
    }
    hover
}

/// A literal or an operator has a hover only if there is more to say than what is written.
fn of_expression<'u>(file: &'u ParsedFile, cursor: Cursor<'u>, offset: u32) -> Option<Hover> {
    let extent = file.span(cursor.extent()).filter(|_| cursor.is_expression())?;
    let span = Lexer::within(file.text().as_bytes(), extent).code().find(|it| it.span.touches(offset))?.span;
    let mut hover = Hover { span, ..Hover::default() };
    let passing = || values::passing(file, &selection::near_ancestors(file, cursor, extent));
    match cursor.kind() {
        _ if matches!(span.of(file.text()), "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
            let name = std::iter::successors(Some(cursor), |it| it.find_child(|_| true)).last()?;
            (hover.kind, hover.name, hover.value) =
                ("variable".into(), span.of(file.text()).into(), name.spelling());
            hover.ty = name.ty().map(types::name);
        }
        Kind::StringLiteral => {
            (hover.name, hover.passing) = ("string-literal".into(), passing());
            (hover.ty, hover.layout) = (cursor.ty().map(types::name), cursor.ty().and_then(layout::of_type));
        }
        Kind::IntegerLiteral
        | Kind::FloatingLiteral
        | Kind::CharacterLiteral
        | Kind::CXXBoolLiteralExpr
        | Kind::CXXNullPtrLiteralExpr => (hover.name, hover.passing) = ("literal".into(), Some(passing()?)),
        _ => {
            (hover.name, hover.value) = ("expression".into(), values::of(cursor)?);
            (hover.ty, hover.passing) = (cursor.ty().map(types::name), passing());
        }
    }
    Some(hover)
}
