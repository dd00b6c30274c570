//! Tells each index job which variants of the files that it may meet are indexed already.

use cofferd_worker::protocol::index::{Variant, file_key};
use cofferd_worker::protocol::input::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::scan::{FileId, Walk};

#[derive(Default)]
pub struct KnownVariants {
    /// The [`file_key`] of each file of the scan. A file and the links to it have one key.
    keys: Vec<Option<Digest>>,
    includes: Vec<Vec<FileId>>,
    /// By the keys of the files that the scan reaches.
    variants: FxHashMap<Digest, Vec<Digest>>,
    /// The variants of all other files: mostly the system's headers.
    unscanned: Vec<Digest>,
}

impl KnownVariants {
    pub fn new<'a>(
        walk: &Walk,
        includes: Vec<Vec<FileId>>,
        stored: impl Iterator<Item = &'a Variant>,
    ) -> Self {
        let keys: Vec<_> = walk.nodes().iter().map(|node| node.path().map(file_key)).collect();
        let variants = keys.iter().flatten().map(|&key| (key, Vec::new())).collect();
        let mut known = Self { keys, includes, variants, unscanned: Vec::new() };
        stored.for_each(|variant| known.add(variant));
        known
    }

    pub fn add(&mut self, variant: &Variant) {
        self.variants.get_mut(&file_key(&variant.path)).unwrap_or(&mut self.unscanned).push(variant.id);
    }

    /// Those of the files that `starts` lead to, sorted. So a job does not grow with the project.
    pub fn reached_from(&self, starts: &[FileId]) -> Vec<Digest> {
        let (mut seen, mut pending) = (FxHashSet::from_iter(starts.iter().copied()), starts.to_vec());
        while let Some(file) = pending.pop() {
            let includes = self.includes.get(file.0 as usize).into_iter().flatten();
            pending.extend(includes.filter(|&&header| seen.insert(header)));
        }
        let keys = seen.into_iter().filter_map(|file| *self.keys.get(file.0 as usize)?);
        let scanned = keys.filter_map(|key| self.variants.get(&key)).flatten();
        let mut variants: Vec<_> = scanned.chain(&self.unscanned).copied().collect();
        variants.sort_unstable();
        variants.dedup();
        variants
    }
}
