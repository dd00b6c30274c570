//! Gathers the places that a rename edits, and the reasons why they may not be all.

use std::path::PathBuf;

use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags, SymbolKind};
use cofferd_worker::text::FileRange;

use super::{clashes, doubts};
use crate::documents::Document;
use crate::features::counterpart::is_source;
use crate::features::merged_index::MergedIndex;
use crate::index::{Entry, Site};

/// Members that the language or the standard library uses by name, where no index sees it.
const PROTOCOL_NAMES: [&str; 24] = [
    "begin",
    "end",
    "lock",
    "unlock",
    "try_lock",
    "lock_shared",
    "unlock_shared",
    "try_lock_shared",
    "await_ready",
    "await_suspend",
    "await_resume",
    "await_transform",
    "promise_type",
    "get_return_object",
    "initial_suspend",
    "final_suspend",
    "unhandled_exception",
    "return_void",
    "return_value",
    "yield_value",
    "value_type",
    "difference_type",
    "iterator_category",
    "is_transparent",
];

/// Which files' occurrences are known.
pub enum Coverage {
    /// The only one that can name the symbol.
    OwnFile,
    OpenFiles,
    /// All but the units that Clang could not parse.
    Project {
        skipped: Vec<PathBuf>,
    },
}

/// What is renamed: one symbol, or methods that override one another.
pub struct Family {
    pub members: Vec<Entry>,
    /// The occurrences of them all.
    pub sites: Vec<Site>,
}

impl Family {
    pub fn has(&self, symbol: &Symbol) -> bool {
        self.members.iter().any(|member| member.symbol.id == symbol.id)
    }
}

/// Whether no file but `document` can name the symbol.
pub fn is_private_to(document: &Document, symbol: &Symbol) -> bool {
    let analysis = document.analysis();
    let first = analysis.occurrences.iter().find(|it| it.symbol == symbol.id);
    // A file that is included further down could use it.
    let last_include = analysis.includes.last().map_or(0, |it| it.span.end);
    let is_own_kind =
        symbol.flags.contains(SymbolFlags::INTERNAL) && !symbol.flags.contains(SymbolFlags::VIRTUAL);
    let is_included = document.contexts.current().is_none_or(|context| context.includer.is_some());
    is_own_kind
        && is_source(&document.path)
        && !is_included
        && first.is_some_and(|it| it.roles.contains(Roles::DECLARATION) && it.span.start >= last_include)
}

pub fn shown(site: &Site) -> String {
    format!("{}:{}", site.range.path.display(), site.range.start.line + 1)
}

pub fn edits(
    index: &MergedIndex,
    symbol: &Symbol,
    new_name: &str,
    coverage: Coverage,
) -> Result<Vec<FileRange>, String> {
    let name = &symbol.name;
    if symbol.flags.contains(SymbolFlags::MEMBER) && PROTOCOL_NAMES.contains(&name.as_str()) {
        return Err(format!("the language or the standard library may use `{name}` by that name"));
    }
    let family = family(index, symbol)?;
    check_coverage(index, &family, name, &coverage)?;
    for site in &family.sites {
        if site.roles.contains(Roles::PASTED) {
            return Err(format!("a macro pastes `{name}`, or makes other names of it, at {}", shown(site)));
        } else if site.roles.contains(Roles::DEPENDENT) {
            return Err(format!(
                "`{name}` at {} may also mean another symbol, as in a template",
                shown(site)
            ));
        }
    }
    let spelled =
        family.sites.iter().filter(|site| !site.roles.intersects(Roles::IMPLICIT | Roles::IN_MACRO));
    let mut edits: Vec<Site> = spelled.cloned().chain(doubts::resolve(index, symbol, &family)?).collect();
    edits.sort_by(|a, b| {
        (a.range.path.as_os_str(), a.range.start).cmp(&(b.range.path.as_os_str(), b.range.start))
    });
    edits.dedup_by(|a, b| a.range == b.range);
    clashes::check(index, symbol, &family, &edits, new_name)?;
    if matches!(coverage, Coverage::Project { .. }) && !index.stored.is_sound() {
        return Err("files changed on disk meanwhile; try again".into());
    }
    Ok(edits.into_iter().map(|site| site.range).collect())
}

fn family(index: &MergedIndex, symbol: &Symbol) -> Result<Family, String> {
    let (mut ids, mut members) = (vec![symbol.id], Vec::<Entry>::new());
    while let Some(&id) = ids.get(members.len()) {
        let entry = index.symbol(id).filter(|entry| !entry.symbol.flags.contains(SymbolFlags::SYSTEM));
        let entry = entry.ok_or_else(|| match id == symbol.id {
            true => format!("`{}` is declared in a file that no index covers", symbol.name),
            false => format!("`{}` overrides a method that is declared outside the project", symbol.name),
        })?;
        if symbol.kind == SymbolKind::Method {
            let derived = index.derived(id).into_iter().map(|it| it.symbol.id);
            for related in entry.symbol.bases.iter().copied().chain(derived) {
                if !ids.contains(&related) {
                    ids.push(related);
                }
            }
        }
        members.push(entry);
    }
    Ok(Family { members, sites: ids.into_iter().flat_map(|id| index.references(id)).collect() })
}

fn check_coverage(
    index: &MergedIndex,
    family: &Family,
    name: &str,
    coverage: &Coverage,
) -> Result<(), String> {
    let mut declarations = family.members.iter().flat_map(|member| &member.declarations);
    match coverage {
        Coverage::OwnFile => Ok(()),
        Coverage::OpenFiles => {
            declarations.find(|site| !is_source(&site.range.path)).map_or(Ok(()), |site| {
                let header = site.range.path.display();
                Err(format!("other files may use `{name}` from {header}, and the project has no index"))
            })
        }
        Coverage::Project { skipped } => {
            let mentions_name = |path: &&PathBuf| {
                std::fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, name.as_bytes()).is_some())
            };
            if let Some(unit) = skipped.iter().find(mentions_name) {
                return Err(format!("{} may use `{name}`, but could not be indexed", unit.display()));
            }
            // Closed files refer to what is on disk, which an unsaved change may have made another symbol.
            let is_replaced = |stored: &Entry| {
                index.symbol(stored.symbol.id).is_none()
                    && family.members.iter().any(|member| member.symbol.scope == stored.symbol.scope)
            };
            let replaced = index.stored.named(name).into_iter().find(is_replaced);
            replaced.and_then(|it| it.declarations.into_iter().next()).map_or(Ok(()), |site| {
                Err(format!("save {} first, since its `{name}` has changed", site.range.path.display()))
            })
        }
    }
}
