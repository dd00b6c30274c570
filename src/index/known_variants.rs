//! Tells each index job which variants of the files that it may meet are indexed already.

use std::path::Path;
use std::sync::Arc;

use cofferd_worker::protocol::index::file_key;
use cofferd_worker::protocol::input::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use crate::project::scan::FileId;

#[derive(Default)]
pub struct KnownVariants {
    graph: Arc<Graph>,
    /// The [`file_key`] of each file of the scan. A file and the links to it have one key.
    keys: Vec<Option<Digest>>,
    /// By the keys of the files that the scan reaches.
    variants: FxHashMap<Digest, Vec<Digest>>,
    /// The variants of all other files: mostly the system's headers.
    unscanned: Vec<Digest>,
}

impl KnownVariants {
    pub fn new<'a>(graph: Arc<Graph>, stored: impl Iterator<Item = (&'a Path, Digest)>) -> Self {
        let keys: Vec<_> = graph.nodes().map(|(_, node)| node.path().map(file_key)).collect();
        let variants = keys.iter().flatten().map(|&key| (key, Vec::new())).collect();
        let mut known = Self { graph, keys, variants, unscanned: Vec::new() };
        stored.for_each(|(path, variant)| known.add(path, variant));
        known
    }

    pub fn add(&mut self, path: &Path, variant: Digest) {
        self.variants.get_mut(&file_key(path)).unwrap_or(&mut self.unscanned).push(variant);
    }

    /// Those of the files that `starts` lead to, sorted. So a job does not grow with the project.
    pub fn reached_from(&self, starts: &[FileId]) -> Vec<Digest> {
        let mut seen = FxHashSet::default();
        self.graph.reach_down(starts, &mut seen);
        let keys = seen.into_iter().filter_map(|file| *self.keys.get(file.0 as usize)?);
        let scanned = keys.filter_map(|key| self.variants.get(&key)).flatten();
        let mut variants: Vec<_> = scanned.chain(&self.unscanned).copied().collect();
        variants.sort_unstable();
        variants.dedup();
        variants
    }
}
