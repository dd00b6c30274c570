//! Collects changes to files until they stop, so that a branch switch is one wave of work.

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

pub struct Gathering {
    /// `None` if it is not known what changed.
    changed: Option<FxHashSet<PathBuf>>,
    sources: usize,
    began: Instant,
    /// Only source files count, since a build writes others for as long as it runs.
    last_source: Instant,
}

impl Gathering {
    pub fn new(now: Instant) -> Self {
        Self { changed: Some(FxHashSet::default()), sources: 0, began: now, last_source: now }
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

    /// When to act, unless more changes come.
    pub fn due(&self) -> Instant {
        let lull = if self.sources < MANY_SOURCES { LULL } else { LONG_LULL };
        (self.last_source + lull).min(self.began + LONGEST)
    }

    pub fn into_paths(self) -> Option<Vec<PathBuf>> {
        self.changed.map(Vec::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the batches, `gap` apart and of 20 files each, are in the first wave.
    fn first_wave(extension: &str, gap: Duration) -> u32 {
        let start = Instant::now();
        let mut gathering = Gathering::new(start);
        let joins = |batch: &u32| {
            let (now, due) = (start + gap * *batch, gathering.due());
            gathering.add(Some((0..20).map(|it| format!("/{batch}/{it}.{extension}").into()).collect()), now);
            now < due
        };
        (0..1000).take_while(joins).count() as u32
    }

    #[test]
    fn a_checkout_is_awaited_for_a_while_and_a_build_is_not() {
        assert_eq!(first_wave("cc", Duration::from_millis(5)), 1000);
        assert_eq!(first_wave("h", Duration::from_millis(400)), 25);
        assert_eq!(first_wave("o", Duration::from_millis(20)), 3);
    }

    #[test]
    fn one_saved_file_hardly_waits() {
        let now = Instant::now();
        let mut gathering = Gathering::new(now);
        gathering.add(Some(vec!["/a.cc".into(); 100]), now);
        assert_eq!(gathering.due(), now + LULL);
        assert_eq!(gathering.into_paths(), Some(vec!["/a.cc".into()]));
    }
}
