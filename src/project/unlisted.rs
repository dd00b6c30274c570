//! The units of a project that has only `compile_flags.txt`: every source file of the workspace that it governs.

use std::path::{Path, PathBuf};

use cofferd_worker::text::Language;
use rustc_hash::FxHashSet;

use super::ProjectUnit;
use super::command::Subject;
use super::database::Database;
use super::lookup::{Found, Lookup};
use super::paths::{FileKind, Resolver};

/// The workspace may be a home folder.
pub(super) const MOST_FOLDERS: usize = 5000;
/// A folder with one of these holds what a tool made.
const OUTPUT_MARKS: [&str; 3] = ["CMakeCache.txt", "CACHEDIR.TAG", "meson-info"];

/// Each comes with its flags' file. `databases` are those that are known to be in use, and `workspace` holds the
/// workspace's folders. Also gives the folders that were searched.
pub(super) fn units(
    lookup: &mut Lookup,
    databases: &[Found],
    workspace: &[PathBuf],
) -> (Vec<(ProjectUnit, Found)>, Vec<PathBuf>) {
    let (mut units, mut folders) = (Vec::new(), tops(lookup, databases, workspace));
    let (mut resolver, mut visited) = (Resolver::default(), folders.clone());
    for index in 0..MOST_FOLDERS {
        let Some(folder) = folders.get(index) else { break };
        let (sources, below) = contents(folder, &mut visited);
        folders.extend(below);
        let sources: Vec<_> = sources.iter().map(|path| resolver.named(path)).collect();
        // A folder may have flags or a database of its own.
        let found = sources.first().and_then(|file| lookup.database_of(&lookup.spelling(file), &file.path));
        let Some((found, Database::Flags(recipe))) = found.as_ref().map(|it| (it, &*it.database)) else {
            continue;
        };
        for file in &sources {
            units.push((
                lookup.unit_of(file, recipe, Subject::Any(file.kind(), Language::Cxx), true),
                found.clone(),
            ));
        }
    }
    // A file that is linked elsewhere may need the headers that are beside the link.
    units.sort_by_key(|(unit, _)| unit.command.links.is_empty());
    let mut seen = FxHashSet::default();
    units.retain(|(unit, _)| seen.insert(unit.path.clone()));
    if folders.len() > MOST_FOLDERS {
        log::warn!(
            "Only {MOST_FOLDERS} folders were searched for sources; a compile_commands.json has no limit"
        );
        folders.truncate(MOST_FOLDERS);
    }
    (units, folders)
}

/// The outermost folders of the workspace that flags govern.
fn tops(lookup: &mut Lookup, databases: &[Found], workspace: &[PathBuf]) -> Vec<PathBuf> {
    let has_flags = |found: &Found| matches!(*found.database, Database::Flags(_));
    if !databases.iter().any(has_flags) {
        return Vec::new();
    }
    let is_root_governed = lookup.workspace_database().is_some_and(|found| has_flags(&found));
    let root = lookup.root.as_deref().filter(|_| is_root_governed);
    let folders = databases.iter().filter(|found| has_flags(found)).filter_map(|found| found.path.parent());
    let is_inside = |folder: &&Path| workspace.iter().any(|outer| folder.starts_with(outer));
    let mut tops: Vec<_> = folders.chain(root).filter(is_inside).map(Path::to_owned).collect();
    tops.sort();
    tops.dedup_by(|inner, outer| inner.starts_with(outer));
    tops
}

/// The source files in a folder, and the folders that may hold more. A link to a folder is followed if it leads away
/// from the `visited` trees, which it then joins.
pub(super) fn contents(folder: &Path, visited: &mut Vec<PathBuf>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut sources, mut folders) = (Vec::new(), Vec::new());
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let target = kind.is_symlink().then(|| path.canonicalize().ok()).flatten();
        let is_new = |target: &PathBuf| {
            visited.iter().all(|tree| !target.starts_with(tree) && !tree.starts_with(target))
        };
        if kind.is_file() || target.as_deref().is_some_and(Path::is_file) {
            sources.extend(is_written_source(&path).then_some(path));
        } else if (kind.is_dir() || target.as_ref().is_some_and(is_new)) && !is_output(&path) {
            visited.extend(target);
            folders.push(path);
        }
    }
    (sources, folders)
}

fn is_output(folder: &Path) -> bool {
    // Names such as `builder` only look like a build folder's.
    let is_named_so = ["build", "_build", "out", "node_modules"].iter().any(|name| folder.ends_with(name));
    let is_bazels = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"bazel-"));
    is_named_so || is_bazels || OUTPUT_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// A `.i` file is the preprocessor's output, or is for SWIG.
fn is_written_source(file: &Path) -> bool {
    FileKind::of(file).is_source() && file.extension().is_some_and(|it| it != "i" && it != "ii")
}
