//! What a worker remembers from one unit to the next, so that it parses the bodies in a header only once.

use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxHashSet;

use super::trace::Trace;
use crate::clang::{Invocation, Skimmer, Unit};
use crate::protocol::index::FileIndex;
use crate::protocol::input::Digest;
use crate::syntax::heads::may_have_skippable_body;

const FILE_INDEXES_KEPT: NonZero<usize> = NonZero::new(256).unwrap();
const MOST_CREDIT: i32 = 12;
/// How many skims it takes to win back the time of one that was in vain.
const COST_OF_FAILURE: i32 = 4;

pub struct Memory {
    skimmer: Option<Arc<Skimmer>>,
    /// The identities of the files that `skimmer` has read.
    read: FxHashSet<[u64; 3]>,
    /// Falls with each unit that had to be parsed again, and rises with each other. Below zero, skims do not pay.
    credit: i32,
    /// By variant. The next job is sent before the master has heard of these.
    pub(super) file_indexes: LruCache<Digest, FileIndex>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            skimmer: None,
            read: FxHashSet::default(),
            credit: MOST_CREDIT,
            file_indexes: LruCache::new(FILE_INDEXES_KEPT),
        }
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
        self.credit = MOST_CREDIT.min(self.credit + 1);
        if self.credit < 0 {
            return None;
        }
        let mut skimmer = self.skimmer.take().unwrap_or_else(|| {
            self.read.clear();
            Skimmer::new()
        });
        // After a failure it is not known which files were read, so the next skimmer starts afresh.
        let result = Skimmer::inspect(&mut skimmer, invocation.clone(), |unit| inspect(self, unit))?;
        self.skimmer = Some(skimmer);
        Some(result)
    }

    pub(super) fn note_skim_in_vain(&mut self) {
        self.credit -= COST_OF_FAILURE;
    }

    /// The project's headers whose bodies a skim may have skipped.
    pub(super) fn skipped(&mut self, trace: &Trace) -> FxHashSet<Digest> {
        let headers = trace.files.iter().skip(1).filter(|read| !read.is_system);
        headers
            .filter(|read| !self.read.insert(read.file.identity()) && may_have_skippable_body(read.text))
            .map(|read| read.key)
            .collect()
    }
}
