//! Gathers every spelling of the old name in the project, with what the index says of each.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use cofferd_worker::protocol::input::Overlay;
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolId, SymbolKind};
use cofferd_worker::syntax::file_kinds::{FileKind, is_implementation};
use cofferd_worker::syntax::spellings::Context;
use rustc_hash::{FxHashMap, FxHashSet};

use super::family::{Family, files_of, shown};
use super::hazards::{self, Hazards};
use super::search;
use super::triage::{self, Records};
use super::words::{Decision, File};
use crate::features::checker::units::Origin;
use crate::features::merged_index::MergedIndex;
use crate::index::{Site, nearness};
use crate::project::scan::Readers;

/// If more files that are not indexed may mean the symbol, the farther ones are only counted.
const MOST_UNINDEXED: usize = 2000;

/// What the parse of the user's file says of the symbol.
pub struct Subject {
    pub symbol: Symbol,
    pub declared_in: PathBuf,
    /// Whether that file, or a header that it reads, may have the new name already.
    pub may_clash: bool,
}

/// What is to be renamed, and what a helper thread needs to know of the editor.
pub struct Request {
    pub subject: Subject,
    pub new_name: String,
    /// Whether no file can name the symbol but the user's, and the macros that it uses.
    pub is_private: bool,
    pub origin: Origin,
    /// The headers that the user's file reads.
    pub headers: Vec<PathBuf>,
    pub root: Option<PathBuf>,
    /// All that are open.
    pub buffers: Vec<Overlay>,
}

pub struct SpellingList {
    pub request: Request,
    pub family: Family,
    pub files: Vec<File>,
    /// The files that spell the name, have no index and are not read yet.
    pub unindexed: Vec<PathBuf>,
    /// The files in which macros' bodies name a rival.
    pub rival_expansions: Vec<PathBuf>,
    /// Whether an overload that keeps its name is used.
    pub has_used_overload: bool,
    pub hazards: Hazards,
    pub caveats: Vec<String>,
}

impl Request {
    fn buffer(&self, path: &Path) -> Option<&str> {
        self.buffers.iter().find(|it| it.path.as_os_str() == path).map(|it| &*it.text)
    }

    pub fn file(&self, path: &Path) -> Option<File> {
        File::new(path, self.buffer(path), self.root.as_deref().unwrap_or(path))
    }
}

impl SpellingList {
    pub fn of(index: &MergedIndex, mut request: Request) -> Result<Self, String> {
        let family = Family::of(index, request.subject.symbol.clone(), &request.subject.declared_in)?;
        let is_own =
            |site: &Site| site.range.path == request.origin.path && !site.roles.contains(Roles::IN_MACRO);
        request.is_private &= family.sites.iter().all(is_own) && family.declaring_files.len() == 1;
        let mut list = Self {
            hazards: hazards::of(index, &request, &family)?,
            has_used_overload: has_used_overload(index, &family),
            rival_expansions: Vec::new(),
            files: Vec::new(),
            unindexed: Vec::new(),
            caveats: Vec::new(),
            request,
            family,
        };
        let paths = list.spelling_files(index);
        list.read_indexed(index, paths)?;
        list.ensure_written_by_hand()?;
        let is_open = |file: &File| {
            file.words.iter().any(|it| it.spelling.context == Context::MacroBody && it.question.is_some())
        };
        if list.files.iter().any(is_open) {
            let sites: Vec<_> =
                list.family.rivals.iter().flat_map(|it| index.references(it.symbol.id)).collect();
            list.rival_expansions = match list.family.has_macro() {
                true => files_of(&sites),
                false => files_of(sites.iter().filter(|site| site.roles.contains(Roles::IN_MACRO))),
            };
        }
        if !list.request.is_private && index.stored.is_damaged() {
            return Err("the index was damaged, and is being rebuilt; try again".into());
        }
        Ok(list)
    }

    /// The files of the workspace, of the index and of the editor that spell the name, the nearest first.
    fn spelling_files(&mut self, index: &MergedIndex) -> Vec<PathBuf> {
        let Request { subject: Subject { symbol, .. }, origin, root, buffers, .. } = &self.request;
        if self.request.is_private {
            return vec![origin.path.clone()];
        }
        let (mut paths, is_whole) =
            root.as_ref().map_or((Vec::new(), true), |root| search::workspace_files(root, &origin.path));
        if !is_whole {
            self.caveats
                .push(format!("only {} folders of the workspace were searched", search::MOST_FOLDERS));
        }
        paths.extend(index.stored.files().filter(|it| !it.is_system).map(|it| it.path.clone()));
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        paths.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        let mut found = search::matching(&paths, |text| search::spells(text, &symbol.name));

        // A library's header may be open, too.
        let is_ours = |path: &Path| root.as_ref().is_none_or(|root| path.starts_with(root));
        found.extend(buffers.iter().filter(|it| is_ours(&it.path)).map(|it| it.path.clone()));
        found.extend(files_of(&self.family.sites));
        found.sort_by_cached_key(|path| (Reverse(nearness(path, &origin.path)), path.clone()));
        found.dedup();
        found
    }

    fn read_indexed(&mut self, index: &MergedIndex, paths: Vec<PathBuf>) -> Result<(), String> {
        let family = &self.family;
        let unresolved = index.references(SymbolId::unresolved(family.symbol.name.as_bytes()));
        let records = records(index, family, &unresolved);
        let stored = index.stored.current_among(&paths);
        let none = Records::default();
        for path in &paths {
            let is_indexed = index.open_file(path).is_some() || stored.contains(path.as_path());
            if !is_indexed || search::is_assembly(path) {
                self.unindexed.push(path.clone());
                continue;
            }
            let mut file =
                self.request.file(path).ok_or_else(|| format!("{} cannot be read", path.display()))?;
            let records = records.get(path.as_path()).unwrap_or(&none);
            file.words = triage::words(family, &file, Some(records), self.hazards.is_used_by_library)?;
            self.files.extend(is_involved(&file).then_some(file));
        }
        Ok(())
    }

    /// An edit of what a tool declares would last until the next build.
    fn ensure_written_by_hand(&self) -> Result<(), String> {
        let is_generated =
            |site: &&Site| self.files.iter().any(|it| it.is_generated && it.path == site.range.path);
        for member in &self.family.members {
            let (generated, written): (Vec<_>, Vec<_>) = member.declarations.iter().partition(is_generated);
            let is_only_defined = written.iter().all(|site| site.roles.contains(Roles::DEFINITION));
            let is_in_header = |site: &&Site| !is_implementation(&site.range.path);
            let is_dictated = |site: &&Site| {
                written.is_empty()
                    || is_only_defined && is_in_header(site) && !written.iter().any(is_in_header)
            };
            if let Some(site) = generated.into_iter().find(is_dictated) {
                let (name, place) = (&member.symbol.name, shown(site));
                return Err(format!(
                    "`{name}` is declared in a generated file, at {place}; change what that is made from"
                ));
            }
        }
        Ok(())
    }

    /// Reads the files that are not indexed. Those that cannot see the symbol stay in `unindexed`.
    pub fn read_unindexed(&mut self, readers: &Readers) -> Result<(), String> {
        let (family, seers) = (&self.family, readers.of_any(&self.family.declaring_files));
        let is_read_with_it = |path: &Path| readers.of(path).iter().any(|unit| seers.contains(unit));
        let may_see = |path: &PathBuf| {
            is_read_with_it(path) || family.is_linked() || may_rely_on_includer(family, path)
        };
        let (seeing, mut blind): (Vec<_>, Vec<_>) = self.unindexed.drain(..).partition(may_see);
        for path in seeing.iter().take(MOST_UNINDEXED) {
            let Some(mut file) = self.request.file(path) else { continue };
            file.words = triage::words(family, &file, None, self.hazards.is_used_by_library)?;
            if is_read_with_it(path) || may_mean_it_unread(family, &file) {
                self.files.extend((is_involved(&file) && !file.is_generated).then_some(file));
            } else {
                blind.push(file.path);
            }
        }
        if let Some(more) = seeing.len().checked_sub(MOST_UNINDEXED).filter(|&more| more > 0) {
            self.caveats.push(format!(
                "{more} more files spell `{}`, and no database lists them",
                family.symbol.name
            ));
        }
        self.unindexed = blind;
        Ok(())
    }

    /// Fails if a use comes out of a macro whose body stays as it is.
    pub fn ensure_expansions_follow(&self) -> Result<(), String> {
        let written = self.files.iter().filter(|file| !file.is_generated).flat_map(|file| &file.words);
        let mut in_bodies = written.filter(|word| word.spelling.context == Context::MacroBody);
        let is_followed = self.family.has_macro() || in_bodies.any(|word| word.decision != Decision::Leave);
        let is_written = |site: &&Site| !site.roles.contains(Roles::GENERATED);
        match self.family.expansions().find(is_written).filter(|_| !is_followed) {
            Some(site) => Err(format!(
                "a macro that cannot be edited produces a use of `{}` at {}",
                self.family.symbol.name,
                shown(site)
            )),
            None => Ok(()),
        }
    }
}

/// Whether a header may be meant to come after one that declares the symbol.
fn may_rely_on_includer(family: &Family, path: &Path) -> bool {
    let is_beside = family.declaring_files.iter().any(|it| it.parent() == path.parent());
    let is_likely = match FileKind::of(path) {
        FileKind::Source(_) => false,
        FileKind::Header(_) => !search::is_assembly(path) && (is_beside || family.rivals.is_empty()),
        FileKind::Fragment => true,
    };
    is_likely && family.is_declared_in_header()
}

/// Whether a file that reads no declaration of the symbol can mean it all the same. It must then declare it again, in
/// its namespace, or else not declare the name at all.
fn may_mean_it_unread(family: &Family, file: &File) -> bool {
    let namespace = family.symbol.scope.trim_end_matches(':').rsplit(':').next().unwrap_or_default();
    let declares = file.words.iter().any(|word| word.spelling.may_declare);
    family.is_linked() && (namespace.is_empty() || search::spells(&file.text, namespace))
        || !declares && may_rely_on_includer(family, &file.path)
}

fn is_involved(file: &File) -> bool {
    file.words.iter().any(|word| word.decision != Decision::Leave || word.question.is_some())
}

fn records<'a>(
    index: &MergedIndex,
    family: &'a Family,
    unresolved: &'a [Site],
) -> FxHashMap<&'a Path, Records<'a>> {
    let mut files = FxHashMap::<&Path, Records>::default();
    for site in family.sites.iter().filter(|site| !site.roles.intersects(Roles::IMPLICIT | Roles::IN_MACRO)) {
        let record = files.entry(&site.range.path).or_default().entry(site.range.start).or_default();
        // Variants of a header may differ, and the less certain one counts.
        if record.own.is_none() || site.roles.intersects(Roles::DEPENDENT | Roles::INFERRED) {
            record.own = Some(site);
        }
    }
    let mut containers = FxHashMap::default();
    for word in unresolved {
        let record = files.entry(&word.range.path).or_default().entry(word.range.start).or_default();
        // What one variant skips, another may have compiled.
        if record.own.is_none() || word.roles.contains(Roles::DEPENDENT) {
            record.unresolved = Some(record.unresolved.unwrap_or_default() | word.roles);
            record.around = word
                .container
                .and_then(|id| containers.entry(id).or_insert_with(|| index.describe(id)).clone());
        }
    }
    files
}

fn has_used_overload(index: &MergedIndex, family: &Family) -> bool {
    let is_overload = |it: &Symbol| {
        it.kind.is_callable() && it.kind != SymbolKind::Constructor && it.scope == family.symbol.scope
    };
    let own: FxHashSet<_> = family.sites.iter().map(|site| &site.range).collect();
    let is_use = |site: &Site| !site.roles.contains(Roles::DECLARATION) && !own.contains(&site.range);
    let mut overloads = family.rivals.iter().filter(|it| is_overload(&it.symbol));
    overloads.any(|it| index.references(it.symbol.id).iter().any(is_use))
}
