//! What a worker remembers from one unit to the next, so that it parses the bodies in a header only once.

use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxHashSet;

use super::trace::Trace;
use crate::clang::{Invocation, Skimmer, Unit};
use crate::protocol::index::Shard;
use crate::protocol::input::Digest;

const SHARDS_KEPT: NonZero<usize> = NonZero::new(256).unwrap();

pub struct Memory {
    skimmer: Option<Arc<Skimmer>>,
    /// The identities of the files that `skimmer` has read.
    read: FxHashSet<[u64; 3]>,
    /// By variant. The next job is sent before the master has heard of these.
    pub(super) shards: LruCache<Digest, Shard>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { skimmer: None, read: FxHashSet::default(), shards: LruCache::new(SHARDS_KEPT) }
    }
}

impl Memory {
    /// Lends out a unit without the bodies of system headers, and of headers that this worker has read before.
    /// `inspect` must call [`Self::skipped`]. `None` if the unit needs a plain parse.
    pub(super) fn skim<T>(
        &mut self,
        invocation: &Invocation,
        inspect: impl FnOnce(&mut Self, &Unit) -> T,
    ) -> Option<T> {
        let mut skimmer = self.skimmer.take().unwrap_or_else(|| {
            self.read.clear();
            Skimmer::new()
        });
        // After a failure it is not known which files were read, so the next skimmer starts afresh.
        let result = Skimmer::inspect(&mut skimmer, invocation.clone(), |unit| inspect(self, unit))?;
        self.skimmer = Some(skimmer);
        Some(result)
    }

    /// The project's headers whose bodies a skim may have skipped.
    pub(super) fn skipped(&mut self, trace: &Trace) -> FxHashSet<Digest> {
        let headers = trace.files.iter().skip(1).filter(|read| !read.is_system);
        headers.filter(|read| !self.read.insert(read.file.identity())).map(|read| read.key).collect()
    }
}
