//! Collects changes to files until they stop, so that a branch switch is one round of work.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::project::FileKind;

/// How long no source file must have changed.
const LULL: Duration = Duration::from_millis(60);
/// The same once it is clear that a tool is at work, which may pause.
const LONG_LULL: Duration = Duration::from_millis(500);
const MANY_SOURCES: usize = 16;
/// A tool that never stops must not hold up the user's own changes for good.
const LONGEST: Duration = Duration::from_secs(10);
/// More changed files than this are not told apart.
const DISTINCT_CHANGES: usize = 4096;

pub struct Batch {
    /// `None` if it is not known what changed.
    changed: Option<FxHashSet<PathBuf>>,
    sources: usize,
    began: Instant,
    /// Only source files count, since a build writes others for as long as it runs.
    last_source: Instant,
    /// Set if the user waits for one of the changes.
    wanted_at: Option<Instant>,
}

impl Batch {
    pub fn new(now: Instant) -> Self {
        Self {
            changed: Some(FxHashSet::default()),
            sources: 0,
            began: now,
            last_source: now,
            wanted_at: None,
        }
    }

    pub fn add(&mut self, paths: Option<Vec<PathBuf>>, now: Instant) {
        let Some(paths) = paths else {
            (self.changed, self.sources, self.last_source) = (None, MANY_SOURCES, now);
            return;
        };
        for path in paths.into_iter().take(DISTINCT_CHANGES + 1) {
            let is_source = FileKind::is_c_family(&path);
            if self.changed.as_mut().is_none_or(|changed| changed.insert(path)) && is_source {
                (self.sources, self.last_source) = (self.sources + 1, now);
            }
        }
        self.changed.take_if(|changed| changed.len() > DISTINCT_CHANGES);
    }

    pub fn hurry(&mut self, due: Instant) {
        self.wanted_at.get_or_insert(due);
    }

    /// When to act, unless more changes come.
    pub fn due(&self) -> Instant {
        let lull = if self.sources < MANY_SOURCES { LULL } else { LONG_LULL };
        let quiet = (self.last_source + lull).min(self.began + LONGEST);
        self.wanted_at.map_or(quiet, |wanted| wanted.min(quiet))
    }

    pub fn into_paths(self) -> Option<Vec<PathBuf>> {
        self.changed.map(Vec::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the bursts, `gap` apart and of 20 files each, are in the first batch.
    fn first_batch(extension: &str, gap: Duration) -> u32 {
        let start = Instant::now();
        let mut batch = Batch::new(start);
        let joins = |burst: &u32| {
            let (now, due) = (start + gap * *burst, batch.due());
            batch.add(Some((0..20).map(|it| format!("/{burst}/{it}.{extension}").into()).collect()), now);
            now < due
        };
        (0..1000).take_while(joins).count() as u32
    }

    #[test]
    fn a_checkout_is_awaited_for_a_while_and_a_build_is_not() {
        assert_eq!(first_batch("cc", Duration::from_millis(5)), 1000);
        assert_eq!(first_batch("h", Duration::from_millis(400)), 25);
        assert_eq!(first_batch("o", Duration::from_millis(20)), 3);
    }

    #[test]
    fn one_saved_file_hardly_waits() {
        let now = Instant::now();
        let mut batch = Batch::new(now);
        batch.add(Some(vec!["/a.cc".into(); 100]), now);
        assert_eq!(batch.due(), now + LULL);
        assert_eq!(batch.into_paths(), Some(vec!["/a.cc".into()]));
    }
}
