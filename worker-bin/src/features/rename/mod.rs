//! Whether a symbol can take a new name, as far as one file's AST can tell.
//!
//! A local symbol is renamed here. For any other the master goes on to ask the index.

#[cfg(test)]
mod tests;

use super::dependent::Resolver;
use super::includes::declaring_headers;
use super::names::declarations::{Declarations, Declared};
use super::names::table::{Table, operator_symbol};
use super::targets::meaning;
use crate::clang::{Cursor, Kind};
use crate::parse::{ParsedFile, parse};
use crate::protocol::names::{RenameFacts, RenameQuery, Renamed, Roles, SymbolFlags, SymbolId, SymbolKind};
use crate::syntax::capture;
use crate::syntax::keywords::{is_cxx_keyword, is_shared_keyword};
use crate::syntax::lexer::word_at;
use crate::text::Span;

const SYSTEM_MACROS: [&str; 8] = ["linux", "unix", "i386", "mips", "sparc", "sun", "WIN32", "WIN64"];

pub fn query(file: &ParsedFile, at: Span, query: &RenameQuery) -> RenameFacts {
    match examine(file, at.start, query.new_name.as_deref()) {
        Ok((name, renamed)) => RenameFacts::Possible { name, renamed },
        Err(reason) => RenameFacts::Refused(reason),
    }
}

fn examine(file: &ParsedFile, offset: u32, new_name: Option<&str>) -> Result<(Span, Renamed), String> {
    const NO_SYMBOL: &str = "there is no symbol at this position";
    let meant = meaning(file, offset).ok_or(NO_SYMBOL)?;
    let mut declarations = Declarations::new(&file.unit, Some(file));
    let mut subject = declarations.get(meant.declarations[0]).ok_or(NO_SYMBOL)?;
    if matches!(subject.kind, SymbolKind::Constructor | SymbolKind::Destructor) {
        subject =
            subject.cursor.semantic_parent().and_then(|class| declarations.get(class)).ok_or(NO_SYMBOL)?;
    }
    let subject = subject.primary.clone().unwrap_or(subject);
    let (old, name) = (&subject.name, word_at(file.text().as_bytes(), meant.span.end));
    if operator_symbol(&subject).is_some() {
        return Err("an operator has no name to change".into());
    } else if subject.flags.contains(SymbolFlags::SYSTEM) {
        return Err(format!("`{old}` is declared in a system header, or by the compiler"));
    } else if subject.kind == SymbolKind::Function && old == "main" && subject.scope.prefix.is_empty() {
        return Err("the program starts at `main`".into());
    }
    let is_local = subject.flags.contains(SymbolFlags::LOCAL);
    if let Some(new) = new_name {
        check_spelling(old, new, file.is_cxx())?;
        check_clashes(file, &subject, new)?;
    }
    let renamed = match is_local {
        true => Renamed::Local(local_edits(file, &subject, new_name)?),
        false => Renamed::Shared(subject.symbol()),
    };
    Ok((name, renamed))
}

fn check_spelling(old: &str, new: &str, is_cxx: bool) -> Result<(), String> {
    let is_part = |it: char| it.is_alphanumeric() || it == '_';
    if !new.starts_with(|it: char| is_part(it) && !it.is_numeric()) || !new.chars().all(is_part) {
        Err(format!("`{new}` is not an identifier"))
    } else if is_shared_keyword(new.as_bytes()) || is_cxx && is_cxx_keyword(new.as_bytes()) {
        Err(format!("`{new}` is a keyword"))
    } else if new == old {
        Err("the new name is the same as the old".into())
    } else {
        Ok(())
    }
}

fn check_clashes<'u>(file: &'u ParsedFile, subject: &Declared<'u>, new: &str) -> Result<(), String> {
    if let Some(owner) = subject.cursor.semantic_parent().filter(|_| subject.scope.is_type) {
        let is_class_name = owner.kind().is_record() && owner.spelling() == new;
        if is_class_name || !Resolver::new(&file.unit).named(owner, new).is_empty() {
            return Err(format!("`{new}` is already declared in `{}` or a base of it", owner.spelling()));
        }
    }
    if subject.kind.is_record() && !Resolver::new(&file.unit).named(subject.cursor, new).is_empty() {
        return Err(format!("`{}` has a member named `{new}`", subject.name));
    }
    // libclang cannot look a name up in precompiled headers, so have Clang do it, in a few lines after the text.
    let is_in_namespace = !subject.flags.intersects(SymbolFlags::LOCAL | SymbolFlags::MEMBER);
    if !is_in_namespace && !may_be_macro(file, new) {
        return Ok(());
    }
    let as_macro = format!("{}\n\n#ifdef {new}", file.text());
    let as_name = match file.is_cxx() {
        true => {
            format!("{as_macro}\n#endif\nnamespace cofferd_probe {{ using ::{}{new}", subject.scope.prefix)
        }
        false => format!("{as_macro}\n#endif\n__typeof__({new}"),
    };
    let mut input = file.input.clone();
    input.text = format!("{as_name}{}\n", if file.is_cxx() { "; }" } else { ") *cofferd_probe;" }).into();
    let probe = parse(&input).map_err(|error| error.to_string())?;
    let means_new = |end: &str| {
        let found = meaning(&probe, end.len() as u32).map(|it| it.declarations[0]);
        found.filter(|it| it.spelling() == new)
    };
    if means_new(&as_macro).is_some_and(|it| it.kind() == Kind::MacroDefinition) {
        Err(format!("`{new}` is a macro"))
    } else if is_in_namespace && means_new(&as_name).is_some() {
        Err(format!("`{}{new}` is already declared", subject.scope.prefix))
    } else {
        Ok(())
    }
}

/// False only where that is certain without a parse.
fn may_be_macro(file: &ParsedFile, name: &str) -> bool {
    // The compiler's own macros are reserved names, or short ones for the system, such as `linux` and `WIN32`.
    let is_predefined = name.starts_with('_') || SYSTEM_MACROS.contains(&name);
    let may_be_precompiled = file.preamble.as_ref().is_some_and(|preamble| {
        let directives = Span::new(0, preamble.bound()).of(file.text());
        file.input.includer.is_some()
            || directives.contains(name)
            || !declaring_headers(file, name).is_empty()
    });
    // All of the preprocessor's cursors come before the first declaration.
    let is_last =
        |it: Cursor| it.is_declaration() || it.kind() == Kind::MacroDefinition && it.spelling() == name;
    is_predefined
        || may_be_precompiled
        || file.input.command.flags.iter().any(|flag| flag.contains(name) || flag == "-imacros")
        || file.unit.cursor().find_child(is_last).is_some_and(|it| !it.is_declaration())
}

fn local_edits(file: &ParsedFile, subject: &Declared, new_name: Option<&str>) -> Result<Vec<Span>, String> {
    let (text, old) = (file.text(), &subject.name);
    let line = |offset: u32| text.as_bytes()[..offset as usize].iter().filter(|&&it| it == b'\n').count() + 1;
    let reach = reach_of(file, subject);
    let mut table = Table::of_region(file, reach);
    table.fill();
    let source = table.sources.first().ok_or("the file was not parsed")?;
    let mentions: Vec<_> = source.mentions.iter().filter(|it| it.declared.id == subject.id).collect();
    if let Some(hidden) = mentions.iter().find(|it| !it.is_spelled() || it.roles.contains(Roles::PASTED)) {
        return Err(format!("a macro produces a use of `{old}` at line {}", line(hidden.span.start)));
    }
    let declaration = mentions.iter().find(|it| it.roles.contains(Roles::DECLARATION));
    let declaration = declaration.ok_or_else(|| format!("`{old}` is declared in another file"))?.span;

    // The member of a local class may be reached through a dependent object, as in a generic lambda.
    let spelling = SymbolId::unresolved(old.as_bytes());
    let is_member = subject.flags.contains(SymbolFlags::MEMBER);
    let doubt = source
        .unresolved
        .iter()
        .find(|it| it.symbol == spelling && it.roles.contains(Roles::AFTER_DOT) && is_member);
    if let Some(doubt) = doubt {
        return Err(format!("`{old}` at line {} may be this member", line(doubt.span.start)));
    }
    let guessed = source.unresolved.iter().filter(|it| it.symbol == subject.id);
    let mut edits: Vec<_> = mentions.iter().map(|it| it.span).chain(guessed.map(|it| it.span)).collect();
    edits.sort();
    edits.dedup();
    if let Some(new) = new_name.filter(|_| !is_member) {
        let is_label = subject.kind == SymbolKind::Label;
        let declaration = if is_label { edits[0] } else { declaration };
        let labels = source.mentions.iter().filter(|it| is_label && it.declared.kind == SymbolKind::Label);
        let label =
            labels.filter(|it| reach.covers(it.span) && it.declared.name == new).map(|it| it.span).next();
        if let Some(clash) = label.or_else(|| capture::in_scope_of(text.as_bytes(), reach, declaration, new))
        {
            return Err(format!("`{new}` is already used at line {}", line(clash.start)));
        }
    }
    Ok(edits)
}

/// The part of the file in which a local symbol can be named.
fn reach_of<'u>(file: &'u ParsedFile, subject: &Declared<'u>) -> Span {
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
