//! The symbols that are renamed together, and the others of their name.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::syntax::file_kinds::is_implementation;
use rustc_hash::FxHashSet;

use crate::features::merged_index::MergedIndex;
use crate::index::{Entry, Site};

/// One symbol, with the methods that it overrides or is overridden by, and all that one word names along with it.
pub struct Family {
    /// The one that the user pointed at.
    pub symbol: Symbol,
    pub members: Vec<Entry>,
    /// The occurrences of them all.
    pub sites: Vec<Site>,
    /// The other symbols of that name.
    pub rivals: Vec<Entry>,
    pub declaring_files: Vec<PathBuf>,
}

pub fn shown(site: &Site) -> String {
    format!("{}:{}", site.range.path.display(), site.range.start.line + 1)
}

/// The files of some sites, each once.
pub fn files_of<'a>(sites: impl IntoIterator<Item = &'a Site>) -> Vec<PathBuf> {
    let mut seen = FxHashSet::default();
    let paths = sites.into_iter().map(|site| &site.range.path);
    paths.filter(|path| seen.insert(path.as_os_str())).cloned().collect()
}

/// Whether only the files that declare it, or include one that does, can name it.
pub fn is_file_local(symbol: &Symbol) -> bool {
    symbol.flags.contains(SymbolFlags::INTERNAL) || symbol.kind == SymbolKind::Macro
}

impl Family {
    pub fn of(index: &MergedIndex, symbol: Symbol, declared_in: &Path) -> Result<Self, String> {
        let name = symbol.name.clone();
        let mut rivals = index.named(&name);
        rivals.retain(|it| it.symbol.kind != SymbolKind::Constructor);
        let mut pending = vec![symbol.id];
        let mut family =
            Self { symbol, members: Vec::new(), sites: Vec::new(), rivals, declaring_files: Vec::new() };
        while let Some(id) = pending.pop() {
            if !family.has(id) {
                family.add(index, id, &mut pending)?;
            }
        }
        family.declaring_files = files_of(family.members.iter().flat_map(|it| &it.declarations));
        if !family.is_declared_in(declared_in) {
            family.declaring_files.push(declared_in.into());
        }
        let is_pasted = |site: &&Site| site.roles.contains(Roles::PASTED | Roles::IN_MACRO);
        match family.sites.iter().find(is_pasted) {
            Some(site) => Err(format!("a macro pastes `{name}` together at {}", shown(site))),
            None => family.ensure_saved(index).map(|()| family),
        }
    }

    /// Adds a member, and puts those that it brings along into `pending`.
    fn add(&mut self, index: &MergedIndex, id: SymbolId, pending: &mut Vec<SymbolId>) -> Result<(), String> {
        let name = &self.symbol.name;
        let entry = match index.symbol(id) {
            Some(entry) if !entry.symbol.flags.contains(SymbolFlags::SYSTEM) => entry,
            _ if id != self.symbol.id => {
                return Err(format!("`{name}` overrides a method that is declared outside the project"));
            }
            _ if self.symbol.flags.contains(SymbolFlags::VIRTUAL) => {
                return Err(format!(
                    "no index tells what `{name}` overrides; open the file that declares it"
                ));
            }
            _ => Entry { symbol: self.symbol.clone(), declarations: Vec::new() },
        };
        if entry.symbol.kind == SymbolKind::Method {
            pending.extend(&entry.symbol.bases);
            pending.extend(index.derived(id).iter().map(|it| it.symbol.id));
        }
        let sites = index.references(id);
        self.rivals.retain(|it| it.symbol.id != id);
        pending.extend(self.sharing_a_word(index, &entry, &sites));
        self.sites.extend(sites);
        self.members.push(entry);
        Ok(())
    }

    /// The rivals that one word names along with `member`: a C struct as C++ sees it, two things that a macro makes
    /// of one argument, or a function and the macro that wraps it.
    fn sharing_a_word(&self, index: &MergedIndex, member: &Entry, sites: &[Site]) -> Vec<SymbolId> {
        let place = |site: &Site| (site.range.path.clone(), site.range.start);
        let declared: FxHashSet<_> = member.declarations.iter().map(place).collect();
        let is_shared = |site: &&Site| site.roles.intersects(Roles::PASTED | Roles::IN_MACRO);
        let in_macros: FxHashSet<_> = sites.iter().filter(is_shared).map(place).collect();
        let is_pasted = sites.iter().any(|site| site.roles.contains(Roles::PASTED));
        let is_macro = |entry: &Entry| entry.symbol.kind == SymbolKind::Macro;
        let shares = |rival: &&Entry| {
            let is_in_same_file = |site: &Site| declared.iter().any(|(path, _)| *path == site.range.path);
            let is_beside = rival.declarations.iter().any(is_in_same_file);
            if rival.declarations.iter().any(|site| declared.contains(&place(site))) {
                true
            } else if is_macro(member) || is_macro(rival) {
                is_beside && !(member.symbol.flags | rival.symbol.flags).contains(SymbolFlags::MEMBER)
            } else {
                let is_same_word =
                    |site: &Site| site.roles.contains(Roles::PASTED) && in_macros.contains(&place(site));
                is_pasted && index.references(rival.symbol.id).iter().any(is_same_word)
            }
        };
        let of_project = self.rivals.iter().filter(|it| !it.symbol.flags.contains(SymbolFlags::SYSTEM));
        of_project.filter(shares).map(|it| it.symbol.id).collect()
    }

    /// Closed files refer to what is on disk, which an unsaved change may have made another symbol.
    fn ensure_saved(&self, index: &MergedIndex) -> Result<(), String> {
        let name = &self.symbol.name;
        let is_replaced = |stored: &Entry| {
            self.members.iter().any(|member| member.symbol.scope == stored.symbol.scope)
                && index.symbol(stored.symbol.id).is_none()
                && !index.references(stored.symbol.id).is_empty()
        };
        let replaced = index.stored.named(name).into_iter().find(is_replaced);
        replaced.and_then(|it| it.declarations.into_iter().next()).map_or(Ok(()), |site| {
            Err(format!("save {} first, since its `{name}` has changed", site.range.path.display()))
        })
    }

    pub fn has(&self, id: SymbolId) -> bool {
        self.members.iter().any(|member| member.symbol.id == id)
    }

    pub fn has_macro(&self) -> bool {
        self.members.iter().any(|member| member.symbol.kind == SymbolKind::Macro)
    }

    pub fn is_member(&self) -> bool {
        self.symbol.flags.contains(SymbolFlags::MEMBER)
    }

    /// Whether a file can use it without reading a declaration that we know of.
    pub fn is_linked(&self) -> bool {
        self.members.iter().any(|it| is_linked(&it.symbol))
    }

    pub fn is_declared_in(&self, path: &Path) -> bool {
        self.declaring_files.iter().any(|it| it == path)
    }

    pub fn is_declared_in_header(&self) -> bool {
        !self.declaring_files.iter().all(|it| is_implementation(it))
    }

    /// Where a macro's body names it.
    pub fn expansions(&self) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(|site| site.roles.contains(Roles::IN_MACRO))
    }

    /// The files in which a macro's body may come to name it. The index has no macro that another one expands to.
    pub fn files_with_expansions(&self) -> Vec<PathBuf> {
        if self.has_macro() { files_of(&self.sites) } else { files_of(self.expansions()) }
    }
}

/// Whether the linker knows it, and by a name that has no class in it.
pub fn is_linked(symbol: &Symbol) -> bool {
    matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable) && !is_file_local(symbol)
}
