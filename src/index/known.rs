//! Tells each index job which variants of the files that it may meet are indexed already.

use cofferd_worker::jobs::index::file_key;
use cofferd_worker::protocol::index::Variant;
use cofferd_worker::protocol::input::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::scan::{FileId, Walk};

#[derive(Default)]
pub struct Known {
    /// By [`file_key`].
    files: FxHashMap<Digest, FileId>,
    includes: Vec<Vec<FileId>>,
    /// Under `None`, those of files that the scan does not reach: mostly the system's headers.
    variants: FxHashMap<Option<FileId>, Vec<Digest>>,
}

impl Known {
    pub fn new<'a>(
        walk: &Walk,
        includes: Vec<Vec<FileId>>,
        stored: impl Iterator<Item = &'a Variant>,
    ) -> Self {
        let files =
            walk.nodes().iter().zip(0..).filter_map(|(node, id)| Some((file_key(node.path()?), FileId(id))));
        let mut known = Self { files: files.collect(), includes, variants: FxHashMap::default() };
        stored.for_each(|variant| known.add(variant));
        known
    }

    pub fn add(&mut self, variant: &Variant) {
        let file = self.files.get(&file_key(&variant.path)).copied();
        self.variants.entry(file).or_default().push(variant.id);
    }

    /// Those of the files that `starts` lead to, sorted. So a job does not grow with the project.
    pub fn reached_from(&self, starts: &[FileId]) -> Vec<Digest> {
        let (mut seen, mut pending) = (FxHashSet::from_iter(starts.iter().copied()), starts.to_vec());
        while let Some(file) = pending.pop() {
            let includes = self.includes.get(file.0 as usize).into_iter().flatten();
            pending.extend(includes.filter(|&&header| seen.insert(header)));
        }
        let files = seen.into_iter().map(Some).chain([None]);
        let mut variants: Vec<_> =
            files.filter_map(|file| self.variants.get(&file)).flatten().copied().collect();
        variants.sort_unstable();
        variants.dedup();
        variants
    }
}
