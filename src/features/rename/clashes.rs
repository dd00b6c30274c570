//! Finds what already has the new name, anywhere that the renamed symbol is used.

use std::path::Path;

use cofferd_worker::protocol::names::{Symbol, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::syntax::capture;
use cofferd_worker::syntax::lines::Lines;
use cofferd_worker::text::{Encoding, Point};
use rustc_hash::FxHashSet;

use super::plan::{Family, shown};
use crate::features::counterpart::is_source;
use crate::features::merged_index::MergedIndex;
use crate::index::{Entry, Site};

/// `edits` are sorted.
pub fn check(
    index: &MergedIndex,
    symbol: &Symbol,
    family: &Family,
    edits: &[Site],
    new_name: &str,
) -> Result<(), String> {
    let namesakes = index.named(new_name);
    let edited: FxHashSet<&Path> = edits.iter().map(|site| site.range.path.as_path()).collect();
    let own_scopes: Vec<String> = match namesakes.is_empty() {
        true => Vec::new(),
        false => family.members.iter().flat_map(|member| scopes_with(index, member)).collect(),
    };
    let is_confined =
        symbol.flags.contains(SymbolFlags::INTERNAL) && edited.iter().all(|path| is_source(path));
    for Entry { symbol: other, declarations } in &namesakes {
        let is_file_local = other.flags.contains(SymbolFlags::INTERNAL) || other.kind == SymbolKind::Macro;
        let is_apart =
            |site: &Site| is_source(&site.range.path) && !edited.contains(site.range.path.as_path());
        let is_out_of_sight =
            (is_file_local || is_confined) && !declarations.is_empty() && declarations.iter().all(is_apart);
        if is_out_of_sight || other.kind == SymbolKind::Constructor {
            continue;
        }
        let is_either_macro = symbol.kind == SymbolKind::Macro || other.kind == SymbolKind::Macro;
        let is_in_scope = |uses: &[Site], scope: &str| {
            let containers: FxHashSet<SymbolId> = uses.iter().filter_map(|site| site.container).collect();
            let mut around = containers.into_iter().filter_map(|id| index.describe(id));
            around.any(|it| format!("{}{}::", it.scope, it.name).starts_with(scope))
        };
        // The inner of two names hides the outer one from the code in its scope.
        let hides = match (other.scope.starts_with(&symbol.scope), symbol.scope.starts_with(&other.scope)) {
            (true, false) => is_in_scope(edits, &other.scope),
            (false, true) => is_in_scope(&index.references(other.id), &symbol.scope),
            _ => false,
        };
        if is_either_macro || hides || own_scopes.contains(&other.scope) {
            let place = declarations.first().map(|site| format!(" at {}", shown(site))).unwrap_or_default();
            return Err(format!("`{}{new_name}` is already declared{place}", other.scope));
        }
    }
    let mut files = edits.chunk_by(|a, b| a.range.path.as_os_str() == b.range.path);
    files.try_for_each(|edits| check_file(index, edits, &symbol.name, new_name))
}

/// The scope of a symbol, and for a member those of the classes that inherit it.
fn scopes_with(index: &MergedIndex, entry: &Entry) -> Vec<String> {
    let class = entry
        .declarations
        .iter()
        .find_map(|site| site.container)
        .filter(|_| entry.symbol.flags.contains(SymbolFlags::MEMBER));
    let heirs = class.into_iter().flat_map(|class| index.descendants(class));
    heirs
        .map(|it| format!("{}{}::", it.symbol.scope, it.symbol.name))
        .chain([entry.symbol.scope.clone()])
        .collect()
}

/// Checks that the old name is at each edit, and that no local variable would hide the new one there.
fn check_file(index: &MergedIndex, edits: &[Site], old_name: &str, new_name: &str) -> Result<(), String> {
    let Some(path) = edits.first().map(|site| &site.range.path) else { return Ok(()) };
    let (text, lines) = match index.open_file(path) {
        Some(open) => (open.text.as_str().as_bytes().to_vec(), open.text.lines().clone()),
        None => {
            let text = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
            let lines = Lines::of_file(&text);
            (text, lines)
        }
    };
    // A byte that is not UTF-8 takes more than one column, so count from the line's start.
    let offset = |point: Point| {
        let line = lines.line(&text, point.line);
        let places =
            memchr::memmem::find_iter(line.of_bytes(&text), old_name).map(|at| line.start + at as u32);
        let column = point.column(Encoding::Utf32);
        places.skip_while(|&at| at - line.start < column).find(|&at| lines.point(&text, at) == point)
    };
    let mut uses = Vec::new();
    for site in edits {
        let start = offset(site.range.start)
            .filter(|&start| lines.point(&text, start + old_name.len() as u32) == site.range.end);
        uses.push(start.ok_or_else(|| format!("`{old_name}` is not spelled out at {}", shown(site)))?);
    }
    let hidden = memchr::memmem::find(&text, new_name.as_bytes())
        .and_then(|_| capture::hidden_use(&text, &uses, new_name));
    hidden.map_or(Ok(()), |offset| {
        Err(format!("another `{new_name}` is in scope at {}:{}", path.display(), lines.line_of(offset) + 1))
    })
}
