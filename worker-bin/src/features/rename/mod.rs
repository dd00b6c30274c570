//! Finds the symbol that a rename is of, and what one file's AST can tell about it.
//!
//! The places of a local symbol are found here. For any other the master goes on to search the project.

mod local;
#[cfg(test)]
mod tests;

use super::checker::references::{self, Scope};
use super::includes::declaring_headers;
use super::names::declarations::Declarations;
use super::names::table::operator_symbol;
use super::targets::meaning;
use crate::clang::{Cursor, Kind};
use crate::parse::ParsedFile;
use crate::protocol::names::{
    LocalCheck, LocalRename, RenameFacts, RenameQuery, Renamed, SymbolFlags, SymbolKind,
};
use crate::syntax::keywords::{is_cxx_keyword, is_shared_keyword};
use crate::syntax::lexer::{logical_line_start, word_at};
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
    let word = word_at(file.text().as_bytes(), offset);
    if let Some((definition, places)) = local::macro_parameter(file.text(), word) {
        if let Some(new) = new_name {
            check_spelling(word.of(file.text()), new, false)?;
            if definition.words().skip(1).any(|it| it.of(file.text()) == new) {
                return Err(format!("the macro already has a `{new}`"));
            }
        }
        let local = LocalRename { declaration: places[0], places, check: LocalCheck::None, function: None };
        return Ok((word, Renamed::Local(local)));
    }
    let meant = meaning(file, offset).map(|it| (it.declarations[0], it.span));
    let (meant, span) =
        meant.or_else(|| Some((meaning_in_expansions(file, word)?, word))).ok_or(NO_SYMBOL)?;
    let mut declarations = Declarations::new(&file.unit, Some(file));
    let mut subject = declarations.get(meant).ok_or(NO_SYMBOL)?;
    if matches!(subject.kind, SymbolKind::Constructor | SymbolKind::Destructor) {
        subject =
            subject.cursor.semantic_parent().and_then(|class| declarations.get(class)).ok_or(NO_SYMBOL)?;
    }
    let subject = subject.primary.clone().unwrap_or(subject);
    let (old, name) = (&subject.name, word_at(file.text().as_bytes(), span.end));
    if operator_symbol(&subject).is_some() {
        return Err("an operator has no name to change".into());
    } else if subject.flags.contains(SymbolFlags::SYSTEM) {
        return Err(format!("`{old}` is declared in a system header, or by the compiler"));
    } else if subject.kind == SymbolKind::Function && old == "main" && subject.scope.prefix.is_empty() {
        return Err("the program starts at `main`".into());
    }
    if let Some(new) = new_name {
        check_spelling(old, new, file.is_cxx())?;
    }
    let renamed = if subject.flags.contains(SymbolFlags::LOCAL) {
        let mut local = local::places(file, &subject, new_name)?;
        if new_name.is_some_and(|new| may_be_in_headers(file, new, Sought::Macro)) {
            local.check = local.check.max(LocalCheck::OwnFile);
        }
        Renamed::Local(local)
    } else {
        let sought = if subject.flags.contains(SymbolFlags::MEMBER) { Sought::Macro } else { Sought::Any };
        let may_clash = new_name.is_some_and(|new| may_be_in_headers(file, new, sought));
        let first = if subject.cursor.is_declaration() { subject.cursor.canonical() } else { subject.cursor };
        let declared_in = file.unit.path(first.location().place().ok_or(NO_SYMBOL)?.file);
        Renamed::Shared { symbol: subject.symbol(), declared_in, may_clash }
    };
    Ok((name, renamed))
}

/// What a word in a macro's body, such as an entry of an X-macro, first comes to mean in this unit.
fn meaning_in_expansions(file: &ParsedFile, word: Span) -> Option<Cursor<'_>> {
    let line = Span::new(logical_line_start(file.text().as_bytes(), word.start), word.start).of(file.text());
    if word.is_empty() || !line.trim_start().starts_with('#') {
        return None;
    }
    let mut found = None;
    references::walk(&file.unit, Scope::Written, |node, target| {
        let place = node.location().spelling().filter(|it| found.is_none() && it.offset == word.start);
        if place.is_some_and(|it| file.unit.with_path(it.file, |path| path == file.input.path)) {
            found = Some(target).filter(|it| it.spelling() == word.of(file.text()));
        }
    });
    found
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sought {
    Macro,
    /// A macro, or a declaration outside classes and functions.
    Any,
}

/// Whether the compiler, the command or a header may give `name` a meaning. False only where that is certain.
fn may_be_in_headers(file: &ParsedFile, name: &str, sought: Sought) -> bool {
    // The compiler's own macros are reserved names, or short ones for the system, such as `linux` and `WIN32`.
    let is_predefined = name.starts_with('_') || SYSTEM_MACROS.contains(&name);
    let may_be_precompiled = file.preamble.as_ref().is_some_and(|preamble| {
        let directives = Span::new(0, preamble.bound()).of(file.text());
        file.input.includer.is_some()
            || directives.contains(name)
            || !declaring_headers(file, name).is_empty()
    });
    // All of the preprocessor's cursors come before the first declaration.
    let ends_search = |it: Cursor| match it.kind() {
        Kind::MacroDefinition => it.spelling() == name,
        Kind::InclusionDirective => sought == Sought::Any && it.included_file().is_some(),
        _ => it.is_declaration(),
    };
    is_predefined
        || may_be_precompiled
        || file.input.command.flags.iter().any(|flag| flag.contains(name) || flag == "-imacros")
        || file.unit.cursor().find_child(ends_search).is_some_and(|it| !it.is_declaration())
}
