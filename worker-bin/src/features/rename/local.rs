//! Finds every place that names a symbol which only one function or one macro can name.

use crate::features::ParsedFile;
use crate::features::hover::comments;
use crate::features::names::declarations::{Declarations, Declared};
use crate::features::names::table::{Mention, Source, Table};
use crate::protocol::names::{LocalCheck, LocalRename, Roles, SymbolFlags, SymbolKind};
use crate::syntax::blocks::Blocks;
use crate::syntax::conditionals::{Branch, Conditionals};
use crate::syntax::directives::Directive;
use crate::syntax::lexer::{Lexer, TokenKind, logical_line_start};
use crate::syntax::spellings::{self, Access, Context, Spelling};
use crate::text::Span;

/// Each use of the parameter `word` in its macro's definition. `None` if it is no such parameter.
pub fn macro_parameter(text: &str, word: Span) -> Option<(Directive<'_>, Vec<Span>)> {
    let (bytes, line) = (text.as_bytes(), logical_line_start(text.as_bytes(), word.start));
    let hash = Lexer::within(bytes, Span::new(line, word.start)).code().next()?.span;
    (hash.of(text) == "#").then_some(())?;
    let token = Lexer::from_line(bytes, line).find(|it| it.kind == TokenKind::Directive)?;
    let directive = Directive::at(bytes, token.span);
    let (_, parameters, body) = directive.definition()?;
    let is_it = |it: &Span| it.of(text) == word.of(text);
    let in_body = directive.words().filter(|it| body.covers(*it));
    let places: Vec<_> =
        [parameters.into_iter().find(is_it)?].into_iter().chain(in_body.filter(is_it)).collect();
    places.contains(&word).then_some((directive, places))
}

pub fn places<'u>(
    file: &'u ParsedFile,
    subject: &Declared<'u>,
    new: Option<&str>,
) -> Result<LocalRename, String> {
    let (text, old, scope) = (file.text().as_bytes(), &subject.name, scope_of(file, subject));
    let mut table = Table::of_region(file, scope);
    table.fill();
    // A label's identity depends on whether a table meets it or a `goto` first.
    let is_it = |it: &&Mention<'u>| {
        it.declared.kind == SymbolKind::Label && it.declared.cursor.location() == subject.cursor.location()
    };
    let label = table.sources.iter().flat_map(|source| &source.mentions).find(is_it);
    let subject = label.map_or(subject, |it| &it.declared);
    let source = table.sources.first().ok_or("the file was not parsed")?;
    let mentions: Vec<_> = source.mentions.iter().filter(|it| it.declared.id == subject.id).collect();
    let hidden = mentions.iter().find(|it| !it.is_spelled());
    // A macro that the function defines for itself follows the variable.
    let mut in_macros = hidden.map_or(Vec::new(), |_| spellings::in_source(text, scope, old));
    in_macros.retain(|it| it.context == Context::MacroBody && it.access == Access::Plain);
    if let Some(hidden) = hidden.filter(|_| in_macros.is_empty()) {
        let line = memchr::memchr_iter(b'\n', Span::new(0, hidden.span.start).of_bytes(text)).count() + 1;
        return Err(format!("a macro produces a use of `{old}` at line {line}"));
    }
    let declaration = mentions.iter().find(|it| it.roles.contains(Roles::DECLARATION));
    let declaration = declaration.ok_or_else(|| format!("`{old}` is declared in another file"))?.span;
    let unexplained = unexplained(source, subject, scope);
    let spells_new = |new: &str| {
        let is_produced = source.mentions.iter().any(|it| it.declared.name == new);
        is_produced || spellings::whole_words(text, scope, new.as_bytes()).next().is_some()
    };
    let needs_check = !unexplained.is_empty()
        || hidden.is_some()
        || mentions.iter().any(|it| it.roles.intersects(Roles::PASTED | Roles::DEPENDENT))
        || new.is_some_and(spells_new);
    let check = match subject.flags.contains(SymbolFlags::MEMBER) && file.is_cxx() {
        true => LocalCheck::WithHeaders,
        false if needs_check => LocalCheck::OwnFile,
        false => LocalCheck::None,
    };

    let mut places: Vec<_> = mentions.iter().filter(|it| it.is_spelled()).map(|it| it.span).collect();
    places.extend(unexplained.into_iter().chain(in_macros.iter().map(|it| it.span)));
    if subject.kind == SymbolKind::Parameter {
        places.extend(above_function(text, scope, old));
    }
    places.extend(documentation(file, subject).into_iter().flatten());
    places.sort();
    places.dedup();
    let function = subject.cursor.semantic_parent().filter(|_| subject.kind == SymbolKind::Parameter);
    let function = function.and_then(|it| Declarations::new(&file.unit, Some(file)).get(it));
    Ok(LocalRename { places, declaration, check, function: function.map(|it| it.id) })
}

/// The spellings that Clang gave no meaning, and at which the subject is the innermost declaration of its name.
/// They are in skipped code, dropped arguments, pragmas, attributes, assembly and old-style parameter lists.
fn unexplained(source: &Source, subject: &Declared, scope: Span) -> Vec<Span> {
    let has_its_name = |it: &&Mention| it.is_spelled() && it.declared.name == subject.name;
    let known: Vec<_> = source.mentions.iter().filter(has_its_name).collect();
    let (is_label, is_member) =
        (subject.kind == SymbolKind::Label, subject.flags.contains(SymbolFlags::MEMBER));
    let fits = |it: &Spelling| match (it.context, it.access) {
        (Context::AssemblyLabel, _) => is_label,
        (Context::Code, _) if it.is_label => is_label,
        (Context::Code | Context::Pragma, Access::Plain) => true,
        (Context::Code | Context::Pragma, Access::Member) => is_member,
        (Context::Code, Access::Tag) => subject.kind.is_record() || subject.kind == SymbolKind::Enum,
        _ => false,
    };
    // An argument that a macro only pastes into another name is neither known nor unresolved.
    let is_pasted = |it: &Spelling| {
        it.context == Context::Code
            && source.expansions.iter().any(|(&start, &end)| Span::new(start, end).covers(it.span))
            && source.unresolved.iter().all(|word| word.span != it.span)
    };
    let mut open = spellings::in_source(source.text, scope, &subject.name);
    open.retain(|it| fits(it) && known.binary_search_by_key(&it.span, |mention| mention.span).is_err());
    open.retain(|it| !is_pasted(it));
    // A label is known in all of its function, and an old-style parameter is listed before it is declared.
    if open.is_empty() || known.iter().all(|it| it.declared.id == subject.id) {
        let declared_at = known.first().map_or(0, |it| it.span.start);
        let is_visible = is_label || is_member || subject.kind == SymbolKind::Parameter;
        open.retain(|it| is_visible || it.span.start > declared_at);
        if is_visible {
            return open.into_iter().map(|it| it.span).collect();
        }
    }
    // Labels and other names do not hide each other.
    let mut found: Vec<_> = open.extract_if(.., |it| it.is_label).map(|it| it.span).collect();
    let is_in_block =
        |it: &&&Mention| it.roles.contains(Roles::DECLARATION) && it.declared.kind != SymbolKind::Label;
    let mut declarations = known.iter().filter(is_in_block).peekable();
    let (mut blocks, mut open) = (Blocks::default(), open.into_iter().peekable());
    for token in source.lexer() {
        if token.kind != TokenKind::Directive {
            blocks.step(token.span.of_bytes(source.text));
        }
        while let Some(declaration) = declarations.next_if(|it| it.span.start < token.span.end) {
            blocks.declare(declaration.declared.id);
        }
        while let Some(word) = open.next_if(|it| it.span.start < token.span.end) {
            found.extend((blocks.visible().next() == Some(&subject.id)).then_some(word.span));
        }
    }
    found
}

/// Where a parameter is named before its function starts: in the heads that the earlier branches of an `#if` have
/// for the same body, and in a pragma such as `omp declare simd`.
fn above_function(text: &[u8], function: Span, name: &str) -> Vec<Span> {
    let mut regions = Vec::from_iter(earlier_heads(text, function));
    let mut end = logical_line_start(text, function.start);
    while let Some(start) = end.checked_sub(1).map(|it| logical_line_start(text, it)) {
        let line = Span::new(start, end);
        let words: Vec<_> =
            line.of_bytes(text).split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).collect();
        if !matches!(words[..], [b"#pragma", b"omp", b"declare", b"simd" | b"variant", ..]) {
            break;
        }
        regions.push(line);
        end = start;
    }
    let found = regions.into_iter().flat_map(|region| spellings::in_source(text, region, name));
    let is_bare =
        |it: &Spelling| matches!(it.context, Context::Code | Context::Pragma) && it.access == Access::Plain;
    found.filter(is_bare).map(|it| it.span).collect()
}

/// The earlier branches of a conditional that starts before a function and ends inside it.
fn earlier_heads(text: &[u8], function: Span) -> Option<Span> {
    // Most functions have no directive, and then the text before them is not read.
    Directive::all(function.of_bytes(text)).next()?;
    let branch = *Conditionals::at(text, function.start).open().last()?;
    let is_same = |it: &Branch| it.opening.span == branch.opening.span;
    let lasts = Conditionals::at(text, function.end).open().iter().any(is_same);
    (!lasts).then(|| Span::new(branch.opening.span.start, branch.start.span.start))
}

/// Where the comment above a parameter's function names it.
fn documentation<'u>(file: &'u ParsedFile, subject: &Declared<'u>) -> Option<Vec<Span>> {
    let is_parameter = matches!(subject.kind, SymbolKind::Parameter | SymbolKind::TemplateParameter);
    let owner = subject.cursor.semantic_parent().filter(|_| is_parameter)?;
    let text = file.text().as_bytes();
    let comment = comments::leading_span(text, file.span(owner.extent())?.start, owner.kind())?;
    Some(spellings::documented_parameters(text, comment, &subject.name))
}

/// The part of the file in which a local symbol can be named.
fn scope_of<'u>(file: &'u ParsedFile, subject: &Declared<'u>) -> Span {
    let within_owner = || {
        let owner = subject.scope.function.or(subject.cursor.semantic_parent())?.extent();
        // A lambda's captures and a template's parameters come before their function.
        let (declared, span) = (file.offset(subject.cursor.location())?, file.span(owner)?);
        // One that ends in a macro's argument may go on in the later ones.
        let is_whole = span.end > declared && owner.end().place() == owner.end().expansion();
        is_whole.then(|| span.join(Span::at(declared)))
    };
    within_owner().unwrap_or(file.region)
}
