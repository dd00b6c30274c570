//! The likely uses of a symbol in code that Clang gave no meaning: inactive branches, the arguments that a macro
//! drops, and the bodies of macros.

use std::cell::LazyCell;
use std::path::Path;

use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::syntax::file_kinds::is_implementation;
use rustc_hash::FxHashSet;

use crate::features::merged_index::MergedIndex;
use crate::index::Site;

/// Where other symbols have the name too, only the words in the files that declare it or have a `certain` use count.
pub fn uses(index: &MergedIndex, symbol: &Symbol, certain: &[Site]) -> Vec<Site> {
    if matches!(symbol.kind, SymbolKind::Constructor | SymbolKind::Namespace) {
        return Vec::new();
    }
    // Most names are no such word anywhere, and then none of these is needed.
    let declarations =
        LazyCell::new(|| index.symbol(symbol.id).map(|it| it.declarations).unwrap_or_default());
    let own_files = LazyCell::new(|| -> FxHashSet<&Path> {
        certain.iter().chain(&*declarations).map(|site| site.range.path.as_path()).collect()
    });
    let is_unique = LazyCell::new(|| !is_private(symbol, &declarations) && !has_rival(index, symbol));
    let projects = LazyCell::new(|| index.projects_sharing(symbol.id));
    let is_macro = symbol.kind == SymbolKind::Macro;
    let mut words = index.words(&symbol.name, |path| {
        own_files.contains(path)
            || (is_macro || *is_unique) && index.stored.projects_of(path).meets(*projects)
    });
    words.retain(|word| match word.roles {
        roles if roles.contains(Roles::DEPENDENT) => false,
        // A directive may be there for whichever macro of the name its includer defines.
        roles if is_macro => {
            roles.contains(Roles::IN_MACRO) || *is_unique || own_files.contains(word.range.path.as_path())
        }
        _ => fits(index, symbol, word),
    });
    words
}

/// Whether only one source can name it.
fn is_private(symbol: &Symbol, declarations: &[Site]) -> bool {
    (symbol.flags.contains(SymbolFlags::INTERNAL) || symbol.kind == SymbolKind::Macro)
        && declarations.iter().any(|site| is_implementation(&site.range.path))
}

/// Whether another symbol could be written in the same way.
fn has_rival(index: &MergedIndex, symbol: &Symbol) -> bool {
    let is_rival = |id: SymbolId, kind, flags: SymbolFlags| {
        id != symbol.id
            && kind != SymbolKind::Constructor
            && !(flags ^ symbol.flags).contains(SymbolFlags::MEMBER)
    };
    let mut open = index.open_symbols().filter(|other| other.name == symbol.name);
    index.stored.names(&symbol.name).any(|it| is_rival(it.id, it.kind, it.flags))
        || open.any(|it| is_rival(it.id, it.kind, it.flags))
}

/// Whether the tokens around a word let it be the symbol.
fn fits(index: &MergedIndex, symbol: &Symbol, word: &Site) -> bool {
    if !symbol.flags.contains(SymbolFlags::MEMBER) {
        return !word.roles.contains(Roles::AFTER_DOT);
    }
    let is_inside_class = |around: Symbol| {
        format!("{}{}::", around.scope, around.name).starts_with(&symbol.scope) && !symbol.scope.is_empty()
    };
    word.roles.intersects(Roles::AFTER_DOT | Roles::QUALIFIED)
        || word.container.and_then(|id| index.describe(id)).is_some_and(is_inside_class)
}
