//! The sources that a project has and its database does not list: new ones, another platform's, tests that are off.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use cofferd_worker::os::Stamp;
use rustc_hash::FxHashSet;

use super::ProjectUnit;
use super::command::Subject;
use super::database::{Database, search};
use super::lookup::{Found, Lookup};
use super::paths::{NamedFile, Resolver, likeness};
use super::unlisted::{MOST_FOLDERS, contents};

/// A database that leaves out more is taken to be for a chosen part of the tree.
const MOST_SOURCES: usize = 2000;
/// If more are newer than their database, that comes of a checkout or a copy, and not of someone writing them.
const MOST_NEW: usize = 64;

#[derive(Default)]
pub(super) struct LeftOut {
    pub sources: Vec<PathBuf>,
    /// Those that were written or moved after their database was.
    pub new: Vec<PathBuf>,
    /// Where they were looked for.
    pub folders: Vec<PathBuf>,
}

/// `workspace` holds the workspace's folders, and `listed` the files that are units.
pub(super) fn search(workspace: &[PathBuf], databases: &[Found], listed: &FxHashSet<&OsStr>) -> LeftOut {
    let mut all = LeftOut::default();
    for found in databases.iter().filter(|found| !found.database.entries().is_empty()) {
        let Some(top) = top(workspace, found) else { continue };
        let whole = sources_in(vec![top.to_owned()], true, listed);
        let is_whole = whole.is_some();
        let beside_units = || {
            let folders = found.database.units().filter_map(|entry| entry.file.path.parent());
            let folders: BTreeSet<_> = folders.filter(|folder| folder.starts_with(top)).collect();
            sources_in(folders.into_iter().map(Path::to_owned).collect(), false, listed)
        };
        let (sources, folders) = whole.or_else(beside_units).unwrap_or_default();
        let changed_at = |path: &Path| Stamp::of(path).map(Stamp::changed_at);
        let generated = changed_at(&found.path);
        let new: Vec<_> = sources.iter().filter(|path| changed_at(path) > generated).cloned().collect();
        all.new.extend(Some(new).filter(|new| new.len() <= MOST_NEW).into_iter().flatten());
        all.sources.extend(sources.into_iter().filter(|_| is_whole));
        all.folders.extend(folders);
    }
    all
}

/// The folder of the workspace that a database is for.
fn top<'a>(workspace: &'a [PathBuf], found: &'a Found) -> Option<&'a Path> {
    let holds_units = |folder: &&Path| {
        let is_written_in = |path: &Path| {
            let below = path
                .strip_prefix(folder)
                .ok()
                .and_then(|it| it.parent()?.iter().next().or(Some("".as_ref())));
            below.is_some_and(|below| !search::is_build_folder(below.as_ref()))
        };
        (workspace.iter().any(|own| own == folder) || !search::is_build_folder(folder))
            && found.database.units().any(|entry| is_written_in(&entry.file.path))
    };
    let is_inside = |folder: &&Path| workspace.iter().any(|outer| folder.starts_with(outer));
    let around = found.path.ancestors().skip(1).take_while(is_inside);
    around.chain(workspace.iter().map(PathBuf::as_path)).find(holds_units)
}

/// The sources that are not listed, and the folders that were searched. `None` if there are too many.
fn sources_in(
    mut folders: Vec<PathBuf>,
    descends: bool,
    listed: &FxHashSet<&OsStr>,
) -> Option<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut found, mut visited, mut resolver) = (Vec::new(), folders.clone(), Resolver::default());
    let is_own = |folder: &PathBuf| descends && !search::usual(folder).iter().any(|path| path.exists());
    let is_left_out = |path: &PathBuf| !listed.contains(path.as_os_str());
    let mut searched = 0;
    while let Some(folder) = folders.get(searched) {
        let (sources, below) = contents(folder, &mut visited);
        folders.extend(below.into_iter().filter(is_own));
        found.extend(
            sources.into_iter().filter(is_left_out).map(|it| resolver.resolved(&it)).filter(is_left_out),
        );
        searched += 1;
        if descends && (found.len() > MOST_SOURCES || folders.len() > MOST_FOLDERS) {
            return None;
        }
    }
    Some((found, folders))
}

/// A source with the flags of the unit that is most like it, and the database that they are from.
pub(super) fn guess(lookup: &mut Lookup, in_use: &[Found], path: &Path) -> Option<(ProjectUnit, Found)> {
    let file = NamedFile::new(path);
    let found = lookup.database_of(&lookup.spelling(&file), &file.path)?;
    let found = in_use.iter().find(|other| other.path == found.path)?;
    let Database::Entries(entries) = &*found.database else { return None };
    // Of equals the last is taken, and an open file takes the first.
    let donors = entries.iter().rev().filter(|entry| entry.file.is_c_family());
    let neighbour = donors.max_by_key(|entry| {
        (entry.file.kind().language() == file.kind().language(), likeness(path, &entry.file.path))
    })?;
    let subject = Subject::Borrowing(file.kind(), neighbour.file.kind());
    Some((lookup.unit_of(&file, &neighbour.recipe, subject, true), found.clone()))
}
