//! Finds the units that read each of some files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::input::Overlay;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileId, IncludeGraph, Node, SearchPath, View, Walk};
use crate::project::ProjectUnit;

/// Which units may read some files, in any branch of their conditionals. A unit reads itself.
#[derive(Default)]
pub struct Readers {
    by_file: FxHashMap<PathBuf, Vec<Arc<Path>>>,
}

impl Readers {
    /// In the order in which the units were given.
    pub fn of(&self, file: &Path) -> &[Arc<Path>] {
        self.by_file.get(file).map_or(&[], Vec::as_slice)
    }

    pub fn of_any<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> FxHashSet<Arc<Path>> {
        files.into_iter().flat_map(|file| self.of(file)).cloned().collect()
    }

    /// Few units that together read all of `files`. One that no unit reads stands for itself.
    pub fn cover<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Vec<Arc<Path>> {
        let mut files: Vec<_> = files.into_iter().collect();
        // A source has one reader, which then serves for its headers.
        files.sort_by_key(|file| self.of(file).len() > 1);
        let (mut chosen, mut seen) = (Vec::new(), FxHashSet::default());
        for file in files {
            let readers = self.of(file);
            if !readers.iter().any(|unit| seen.contains(unit)) {
                let unit = readers.first().cloned().unwrap_or_else(|| file.as_path().into());
                chosen.extend(seen.insert(unit.clone()).then_some(unit));
            }
        }
        chosen
    }
}

impl IncludeGraph {
    /// An include that leads nowhere is taken to read each of `files` that has its name, since flags may be a guess.
    pub fn readers(&self, units: &[ProjectUnit], files: &FxHashSet<&Path>, buffers: &[Overlay]) -> Readers {
        let mut walk = Walk::new(self);
        for buffer in buffers {
            walk.overlay(&buffer.path, buffer.text.as_bytes());
        }
        let mut views = FxHashMap::<SearchPath, View>::default();
        let mut wanted = FxHashMap::<FileId, Vec<&Path>>::default();
        let mut readers = Readers::default();
        for unit in units {
            let view =
                views.entry(SearchPath::of(&unit.command)).or_insert_with_key(|search| walk.view(search));
            let mut pending = walk.forced(view, &unit.command);
            pending.extend(walk.file(unit.command.name_of(&unit.path)));
            let mut seen: FxHashSet<_> = pending.iter().copied().collect();
            let name: Arc<Path> = unit.path.as_path().into();
            while let Some(file) = pending.pop() {
                for &path in &*wanted.entry(file).or_insert_with(|| among(files, walk.node(file))) {
                    let known = readers.by_file.entry(path.to_owned()).or_default();
                    known.extend((known.last() != Some(&name)).then(|| name.clone()));
                }
                let included = walk.edges(view, file);
                pending.extend(included.iter().map(|edge| edge.target).filter(|&target| seen.insert(target)));
            }
        }
        readers
    }
}

/// Those of `files` that a node may stand for.
fn among<'a>(files: &FxHashSet<&'a Path>, node: Option<&Node>) -> Vec<&'a Path> {
    match node {
        Some(Node::File { path, .. }) => files.get(&**path).copied().into_iter().collect(),
        Some(Node::Unfound { name }) => files.iter().copied().filter(|it| it.ends_with(&**name)).collect(),
        None => Vec::new(),
    }
}
