//! Decides about the words that are spelled like a symbol but that Clang gave no meaning.
//!
//! They are in templates, in macros' bodies, in skipped branches and in arguments that a macro drops, such as
//! those of `assert`. Each is edited if it can mean nothing else, left if it cannot be the symbol, and otherwise
//! stops the rename.

use std::cmp::Ordering;
use std::path::Path;

use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags, SymbolId, SymbolKind};
use rustc_hash::FxHashSet;

use super::plan::{Family, shown};
use crate::features::counterpart::is_source;
use crate::features::merged_index::MergedIndex;
use crate::index::{Entry, Site};

/// How well a symbol explains a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// It is a member of a class that the code around the word may derive from.
    Inherited,
    Visible,
    /// It is a member of the class around the word, or a macro, and so hides the rest.
    Innermost,
}

/// The words to edit too.
pub fn resolve(index: &MergedIndex, symbol: &Symbol, family: &Family) -> Result<Vec<Site>, String> {
    let name = &symbol.name;
    let words = index.references(SymbolId::unresolved(name.as_bytes()));
    let produced = family.sites.iter().find(|site| site.roles.contains(Roles::IN_MACRO));
    if words.is_empty() && produced.is_none() {
        return Ok(Vec::new());
    }
    let mut namesakes = index.named(name);
    namesakes.retain(|it| !family.has(&it.symbol) && it.symbol.kind != SymbolKind::Constructor);
    let related = related_files(index, symbol, family);
    let known: FxHashSet<_> = family.sites.iter().map(|site| &site.range).collect();

    let mut edits = Vec::new();
    for word in words.into_iter().filter(|word| !known.contains(&word.range)) {
        let around = word.container.and_then(|id| index.describe(id));
        let best = |entries: &[Entry]| {
            entries.iter().map(|it| fit(it, &word, around.as_ref())).max().unwrap_or(Fit::None)
        };
        let (own, other) = (best(&family.members), best(&namesakes));
        let is_related = related.contains(word.range.path.as_path());
        let is_dependent = word.roles.contains(Roles::DEPENDENT)
            && word.roles.intersects(Roles::AFTER_DOT | Roles::QUALIFIED | Roles::CALL);
        let is_in_directive = word.roles.contains(Roles::IN_MACRO) && symbol.kind != SymbolKind::Macro;
        match own.cmp(&other) {
            _ if own == Fit::None => {}
            _ if is_dependent => {
                return Err(format!("`{name}` in the template at {} may be this symbol", shown(&word)));
            }
            // Its macro gives this symbol nowhere.
            _ if is_in_directive && produced.is_none() && (other != Fit::None || !is_related) => {}
            Ordering::Less if !is_in_directive => {}
            Ordering::Greater if own > Fit::Inherited || is_related || is_in_directive => edits.push(word),
            _ if is_related || is_in_directive => {
                return Err(format!(
                    "`{name}` at {} is not compiled there, and may be this symbol",
                    shown(&word)
                ));
            }
            _ => {}
        }
    }
    match produced {
        Some(site) if !edits.iter().any(|word| word.roles.contains(Roles::IN_MACRO)) => {
            Err(format!("a macro from outside the project produces a use of `{name}` at {}", shown(site)))
        }
        _ => Ok(edits),
    }
}

/// The files that name the symbol, or the class that it is a member of.
fn related_files(index: &MergedIndex, symbol: &Symbol, family: &Family) -> FxHashSet<Box<Path>> {
    let declarations = family.members.iter().flat_map(|member| &member.declarations);
    let classes: FxHashSet<_> = declarations
        .filter_map(|site| site.container)
        .filter(|_| symbol.flags.contains(SymbolFlags::MEMBER))
        .collect();
    let of_classes: Vec<_> = classes.into_iter().flat_map(|class| index.references(class)).collect();
    family.sites.iter().chain(&of_classes).map(|site| site.range.path.as_path().into()).collect()
}

/// `around` is the function or class that the word is in.
fn fit(entry: &Entry, word: &Site, around: Option<&Symbol>) -> Fit {
    let Entry { symbol, declarations } = entry;
    let is_file_local = symbol.flags.contains(SymbolFlags::INTERNAL) || symbol.kind == SymbolKind::Macro;
    let is_elsewhere = |site: &Site| is_source(&site.range.path) && site.range.path != word.range.path;
    let is_member = symbol.flags.contains(SymbolFlags::MEMBER);
    let is_dependent = word.roles.contains(Roles::DEPENDENT);
    // A header's template or macro can come to mean what only its user declares.
    let reaches_out = is_dependent || word.roles.contains(Roles::IN_MACRO);
    let fit_if = |holds: bool| if holds { Fit::Visible } else { Fit::None };
    if is_file_local
        && !declarations.is_empty()
        && declarations.iter().all(is_elsewhere)
        && (!reaches_out || is_source(&word.range.path))
    {
        Fit::None
    } else if symbol.kind == SymbolKind::Macro {
        Fit::Innermost
    } else if word.roles.contains(Roles::CALL) {
        fit_if(symbol.kind == SymbolKind::Function)
    } else if word.roles.contains(Roles::AFTER_DOT) || word.roles.contains(Roles::QUALIFIED) && is_dependent {
        fit_if(is_member)
    } else if word.roles.intersects(Roles::QUALIFIED | Roles::IN_MACRO) || !is_member {
        Fit::Visible
    } else {
        match around.filter(|it| it.kind.is_record() || it.flags.contains(SymbolFlags::MEMBER)) {
            Some(around) if format!("{}{}::", around.scope, around.name).starts_with(&symbol.scope) => {
                Fit::Innermost
            }
            Some(_) => Fit::Inherited,
            None => Fit::None,
        }
    }
}
