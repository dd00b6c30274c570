//! Every name in a file, and what it means.

pub(super) mod declarations;
pub mod forwarding;
pub(super) mod functions;
mod gaps;
mod identity;
mod lookup;
mod macros;
mod mixins;
mod pointers;
mod punctuation;
mod style;
pub(super) mod symbols;
pub(super) mod table;
#[cfg(test)]
mod tests;
pub(super) mod usage;
mod walk;
mod words;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use self::declarations::Declarations;
use self::table::{Mention, Source, Table, operator_symbol};

pub use self::walk::is_instantiation;
use crate::clang::{File, Unit};
use crate::parse::ParsedFile;
use crate::protocol::names::{
    Modifiers, Occurrence, Roles, Symbol, SymbolFlags, SymbolId, SymbolKind, Token, TokenType,
};
use crate::syntax::file_kinds::is_implementation;
use crate::text::Span;

#[derive(Default)]
pub struct Names {
    pub occurrences: Vec<Occurrence>,
    pub tokens: Vec<Token>,
    /// The symbols of the occurrences, but for local ones. Empty for a focused parse.
    pub symbols: Vec<Symbol>,
    /// For each of `symbols`, the other files that declare it: those of its definition, of the declaration
    /// that was referred to, and of its first one. A symbol that this file declares lists this file too.
    pub declaring_files: FxHashMap<SymbolId, Vec<PathBuf>>,
}

pub fn collect(file: &ParsedFile) -> Names {
    let mut table = Table::of_region(file, file.region);
    table.fill();
    let Some(source) = table.sources.first() else { return Names::default() };
    let mut names = Names {
        occurrences: occurrences(source, true),
        tokens: tokens(&file.unit, source),
        ..Names::default()
    };
    if file.input.focus.is_none() {
        names.symbols = symbols_of(source, &mut table.declarations, false);
        names.declaring_files = declaring_files(source, &table.declarations);
    }
    names
}

/// What the project's index keeps of one file.
pub struct FileNames<'u> {
    pub file: File<'u>,
    /// Sorted, and without those of local symbols.
    pub occurrences: Vec<Occurrence>,
    /// Each symbol of a resolved occurrence, once.
    pub symbols: Vec<Symbol>,
}

/// The names in each file that the unit parsed itself and `accept` takes. `accept` is asked once per file.
/// `None` if `should_stop` said so.
pub fn of_unit<'u>(
    unit: &'u Unit,
    accept: &mut dyn FnMut(File<'u>) -> bool,
    should_stop: &dyn Fn() -> bool,
) -> Option<Vec<FileNames<'u>>> {
    let has_stopped = std::cell::Cell::new(false);
    let should_stop = || {
        has_stopped.set(has_stopped.get() || should_stop());
        has_stopped.get()
    };
    let mut table = Table::of_files(unit, accept, &should_stop);
    // No cursor leads to a unit whose code is all inactive.
    unit.cursor().extent().start().place().and_then(|start| table.open(start.file));
    table.fill();
    let files = table.sources.iter().map(|source| {
        (!should_stop()).then(|| FileNames {
            file: source.file,
            occurrences: occurrences(source, false),
            symbols: symbols_of(source, &mut table.declarations, true),
        })
    });
    files.collect::<Option<_>>().filter(|_| !has_stopped.get())
}

fn is_shared(mention: &Mention) -> bool {
    !mention.declared.flags.contains(SymbolFlags::LOCAL)
}

/// Of those with one span, the one that the token means most comes first.
fn occurrences(source: &Source, with_locals: bool) -> Vec<Occurrence> {
    let mut all: Vec<_> =
        source.mentions.iter().filter(|it| with_locals || is_shared(it)).map(Mention::occurrence).collect();
    let is_word = |it: &&Occurrence| it.symbol == SymbolId::unresolved(it.span.of_bytes(source.text));
    all.extend(source.unresolved.iter().filter(|it| with_locals || is_word(it)));
    all.sort_by_key(|occurrence| occurrence.span.start);
    all
}

fn symbols_of<'u>(
    source: &Source<'u>,
    declarations: &mut Declarations<'u>,
    with_details: bool,
) -> Vec<Symbol> {
    let (mut symbols, mut positions) = (Vec::new(), FxHashMap::default());
    let is_source = with_details && declarations.unit.with_path(source.file, is_implementation);
    for Mention { declared, roles, .. } in source.mentions.iter().filter(|it| is_shared(it)) {
        let position = *positions.entry(declared.id).or_insert_with(|| {
            symbols.push(declared.symbol());
            symbols.len() - 1
        });
        let symbol = &mut symbols[position];
        if roles.contains(Roles::DECLARATION) {
            symbol.flags |= declared.flags;
            let bases: Vec<_> =
                declarations.bases(declared).into_iter().filter(|it| !symbol.bases.contains(it)).collect();
            symbol.bases.extend(bases);
            if with_details && symbol.details.is_none() && !declared.flags.contains(SymbolFlags::INTERNAL) {
                let has_body = declared.kind.is_callable() || declared.kind == SymbolKind::Variable;
                let details = match is_source {
                    true if has_body && roles.contains(Roles::DEFINITION) => {
                        symbols::comment(declared.cursor, source.text)
                    }
                    false if !declared.flags.contains(SymbolFlags::MEMBER) => {
                        Some(symbols::details(declared, source.text))
                    }
                    _ => None,
                };
                symbol.details = details.map(Box::new);
            }
        }
    }
    for (function, holder) in &source.stored {
        let holders = positions.get(function).map(|&position| &mut symbols[position].holders);
        holders
            .into_iter()
            .filter(|holders| !holders.contains(holder))
            .for_each(|holders| holders.push(*holder));
    }
    symbols
}

fn declaring_files<'u>(
    source: &Source<'u>,
    declarations: &Declarations<'u>,
) -> FxHashMap<SymbolId, Vec<PathBuf>> {
    let mut files: FxHashMap<_, Vec<PathBuf>> = FxHashMap::default();
    let mut seen = rustc_hash::FxHashSet::default();
    for Mention { declared, .. } in
        source.mentions.iter().filter(|it| is_shared(it) && seen.insert(it.declared.cursor.key()))
    {
        let (cursor, files) = (declared.cursor, files.entry(declared.id).or_default());
        for declaration in [cursor.definition(), Some(cursor), Some(cursor.canonical())].into_iter().flatten()
        {
            declarations.with_path(declaration, |path| {
                if !files.iter().any(|known| known.as_os_str() == path.as_os_str()) {
                    files.push(path.to_owned());
                }
            });
        }
    }
    files
}

fn tokens(unit: &Unit, source: &Source) -> Vec<Token> {
    // A dependent name keeps its colour whatever its instantiations make of it, so its token comes first.
    let mut tokens = source.keywords.clone();
    for same_span in source.mentions.chunk_by(|a, b| a.span == b.span) {
        tokens.extend(token(same_span, source.text));
    }
    tokens.extend(punctuation::tokens(source, unit.skipped(source.file)));
    tokens.sort_by_key(|token| token.span.start);
    tokens.dedup_by(|later, kept| later.span.start < kept.span.end);
    tokens
}

/// The token for the mentions of one span.
fn token(mentions: &[Mention], text: &[u8]) -> Option<Token> {
    let best = mentions.first().filter(|it| it.is_spelled())?;
    let (declared, mut span) = (&best.declared, best.span);
    let (mut ty, mut modifiers) = (declared.token, declared.modifiers | best.modifiers);
    modifiers.set(Modifiers::DECLARATION, best.roles.contains(Roles::DECLARATION));
    let has_definitions = declared.kind.is_callable()
        || declared.kind.is_record()
        || declared.kind.is_variable() && declared.kind != SymbolKind::Field
        || matches!(declared.kind, SymbolKind::Enum | SymbolKind::TemplateParameter | SymbolKind::Concept);
    modifiers.set(Modifiers::DEFINITION, has_definitions && best.roles.contains(Roles::DEFINITION));
    if declared.kind == SymbolKind::Destructor {
        span.start = crate::syntax::lexer::word_at(text, span.end).start;
    } else if let Some(symbol) = operator_symbol(declared) {
        if span.of_bytes(text).starts_with(b"operator") {
            span = Span::new(span.start + "operator".len() as u32, span.end);
        }
        if span.is_empty() || symbol.starts_with([' ', '"']) {
            return None;
        }
        ty = TokenType::Operator;
        modifiers &= Modifiers::DECLARATION | Modifiers::DEFINITION;
        modifiers.set(Modifiers::USER_DEFINED, !best.roles.contains(Roles::DECLARATION));
    } else if declared.kind == SymbolKind::TypeAlias && modifiers.contains(Modifiers::DEPENDENT_NAME) {
        ty = TokenType::Type;
    } else if best.roles.contains(Roles::DEPENDENT) {
        let mut candidates = mentions.iter().filter(|it| it.roles.contains(Roles::DEPENDENT));
        modifiers = candidates.clone().fold(modifiers, |shared, it| shared & it.declared.modifiers);
        if candidates.any(|it| it.declared.token != ty) {
            ty = TokenType::Unknown;
        }
    }
    Some(Token { span, ty, modifiers })
}
