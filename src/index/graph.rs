//! Who includes whom under any of the project's search paths, as one survey found it.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use crate::project::scan::{FileId, Node};

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    /// By [`FileId`]. A unit includes the files that its command forces.
    includes: Vec<Vec<FileId>>,
    includers: OnceLock<Vec<Vec<FileId>>>,
}

impl Graph {
    pub fn add(&mut self, file: FileId, included: impl IntoIterator<Item = FileId>) {
        self.includes.resize(self.includes.len().max(file.0 as usize + 1), Vec::new());
        if let Some(includes) = self.includes.get_mut(file.0 as usize) {
            includes.extend(included);
            includes.sort_unstable();
            includes.dedup();
        }
    }

    pub fn with_nodes(self, nodes: Vec<Node>) -> Self {
        Self { nodes, ..self }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (FileId, &Node)> {
        (0..).map(FileId).zip(&self.nodes)
    }

    pub fn node(&self, file: FileId) -> Option<&Node> {
        self.nodes.get(file.0 as usize)
    }

    pub fn includers(&self, file: FileId) -> &[FileId] {
        let reversed = || {
            let mut includers = vec![Vec::new(); self.nodes.len()];
            for (includer, includes) in (0..).map(FileId).zip(&self.includes) {
                for included in includes {
                    includers.get_mut(included.0 as usize).into_iter().for_each(|it| it.push(includer));
                }
            }
            includers
        };
        self.includers.get_or_init(reversed).get(file.0 as usize).map_or(&[], Vec::as_slice)
    }

    /// Adds `starts` to `seen`, and all that they include at any depth.
    pub fn reach_down(&self, starts: &[FileId], seen: &mut FxHashSet<FileId>) {
        reach(starts, seen, |file| self.includes.get(file.0 as usize).map_or(&[], Vec::as_slice));
    }

    /// `starts`, and all that include one of them at any depth.
    pub fn above(&self, starts: &[FileId]) -> FxHashSet<FileId> {
        let mut seen = FxHashSet::default();
        reach(starts, &mut seen, |file| self.includers(file));
        seen
    }
}

fn reach<'a>(starts: &[FileId], seen: &mut FxHashSet<FileId>, next: impl Fn(FileId) -> &'a [FileId]) {
    let mut pending: Vec<_> = starts.iter().copied().filter(|&file| seen.insert(file)).collect();
    while let Some(file) = pending.pop() {
        pending.extend(next(file).iter().filter(|&&other| seen.insert(other)));
    }
}
