//! The index on disk: a folder of [`Segment`]s, with no manifest and no lock.
//!
//! A file index is named by all that it was made from, so it is true wherever it is found. A segment that is lost
//! or damaged only leaves some units without their file indexes, and those are indexed again. Servers on one
//! project can therefore add, merge and delete segments without knowing of each other.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cofferd_worker::protocol::index::{FileIndex, Row, Variant};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::shortage::Shortage;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layers::Layers;
use super::merge::Merge;
use super::reader::{Part, Reader};
use super::segment::{Head, Run, Segment, Storage, StoredVariant, Writer};
use crate::cache::Pin;

const EXTENSION: &str = "segment";
/// With more segments than this, some are merged even while units are being indexed.
const MOST_SEGMENTS: usize = 12;
/// When indexing ends, a segment stays apart only if it is this many times larger than all smaller ones.
const SIZE_RATIO: u64 = 4;
/// An unfinished file of this age was left by a server that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
/// How often a folder is listed while another server's merges take its segments away.
const LISTINGS: u32 = 4;

pub struct Store {
    /// `None` if there is no cache.
    folder: Option<PathBuf>,
    /// `None` until the folder exists.
    pin: Option<Pin>,
    /// Largest first.
    segments: Vec<Arc<Segment>>,
    /// The latest of each name.
    runs: FxHashMap<Digest, Arc<Run>>,
    /// The names of the units that count. Until the project is listed, all do.
    listed: Option<FxHashSet<Digest>>,
    /// Whether the blocks of the segments found at the start have all been read once.
    is_verified: bool,
    /// What last kept a write from reaching the cache.
    shortage: Option<Shortage>,
    /// Whether a damaged segment was dropped, since [`Store::take_loss`] was last called.
    has_lost_segment: bool,
}

impl Store {
    /// Reads only the segments' heads. A folder that cannot be read is an empty store.
    pub fn open(folder: Option<PathBuf>) -> Self {
        crate::blocking::may_block();
        let pin = folder.as_deref().and_then(pin);
        let mut has_lost_segment = false;
        let segments = folder
            .as_deref()
            .and_then(|folder| (0..LISTINGS).find_map(|_| segments_in(folder, &mut has_lost_segment)))
            .unwrap_or_default();
        let mut store = Self {
            folder,
            pin,
            segments: Vec::new(),
            runs: FxHashMap::default(),
            listed: None,
            is_verified: false,
            shortage: None,
            has_lost_segment,
        };
        segments.into_iter().for_each(|segment| store.insert(segment));
        store
    }

    /// Whether a damaged segment was dropped since the last call.
    pub fn take_loss(&mut self) -> bool {
        std::mem::take(&mut self.has_lost_segment)
    }

    pub fn segments(&self) -> &[Arc<Segment>] {
        &self.segments
    }

    /// What keeps some segments out of the cache.
    pub fn shortage(&self) -> Option<Shortage> {
        let size: u64 = self.segments.iter().filter(|it| it.path().is_none()).map(|it| it.size()).sum();
        self.shortage.filter(|_| size > 0).map(|shortage| match shortage {
            Shortage::Disk { needed } => Shortage::Disk { needed: needed + size },
            other => other,
        })
    }

    pub fn run(&self, name: Digest) -> Option<&Run> {
        self.runs.get(&name).map(|run| &**run)
    }

    fn insert(&mut self, segment: Arc<Segment>) {
        for run in &segment.head.runs {
            if self.runs.get(&run.name).is_none_or(|other| other.time <= run.time) {
                self.runs.insert(run.name, run.clone());
            }
        }
        self.segments.push(segment);
        self.segments.sort_by_key(|segment| Reverse(segment.size()));
    }

    pub fn reader(&self) -> Reader {
        let mut live = self.live_variants();
        let parts = self.segments.iter().map(|segment| {
            let is_live = segment.head.variants.iter().map(|file| live.remove(&file.variant.id)).collect();
            Part { segment: segment.clone(), is_live }
        });
        Reader::new(parts.collect())
    }

    /// Hides every other unit. What they had stays until a merge, in case the database comes back.
    pub fn list(&mut self, units: FxHashSet<Digest>) {
        self.listed = Some(units);
    }

    /// Every stored variant, whether a unit needs it or not.
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.segments.iter().flat_map(|segment| &segment.head.variants).map(|file| &file.variant)
    }

    /// The layers that were built, whether or not the cache still has them.
    pub fn layers(&self) -> Layers {
        self.runs.values().filter_map(|run| run.built.clone()).collect()
    }

    /// Drops damaged segments. Gives the inputs of each run whose file indexes are all there and match the disk.
    pub fn intact_runs(&mut self) -> FxHashMap<Digest, Digest> {
        if !std::mem::replace(&mut self.is_verified, true) {
            self.segments.iter().for_each(|segment| drop(segment.verify()));
        }
        let damaged: Vec<_> = self.segments.extract_if(.., |segment| segment.is_damaged()).collect();
        self.has_lost_segment |= !damaged.is_empty();
        for path in damaged.iter().filter_map(|segment| segment.path()) {
            log::warn!("{} is damaged, so its files will be indexed again", path.display());
            remove(path);
        }
        let needed: FxHashSet<_> = self.runs.values().flat_map(|run| &run.variants).collect();
        let files = self.segments.iter().flat_map(|segment| &segment.head.variants);
        let files = files.filter(|it| needed.contains(&it.variant.id) && it.is_fresh().unwrap_or(false));
        let fresh: FxHashSet<_> = files.map(|it| it.variant.id).collect();
        let whole: FxHashSet<_> = (self.runs.values())
            .filter(|run| run.variants.iter().all(|variant| fresh.contains(variant)))
            .map(|run| run.name)
            .collect();
        let is_intact = |run: &&Arc<Run>| {
            self.with_layers(run)
                .all(|it| whole.contains(&it.name) && it.layer.is_none_or(|it| whole.contains(&it)))
        };
        self.runs.values().filter(is_intact).map(|run| (run.name, run.inputs)).collect()
    }

    /// Each run's name with each [`Run::absent`] path of it and of the layers under it.
    pub fn absent(&self) -> impl Iterator<Item = (Digest, &Path)> {
        self.runs.values().flat_map(|run| {
            let paths = self.with_layers(run).flat_map(|it| &it.absent);
            paths.map(|path| (run.name, path.as_path()))
        })
    }

    /// A run, and the runs of the layers under it.
    fn with_layers<'a>(&'a self, run: &'a Arc<Run>) -> impl Iterator<Item = &'a Arc<Run>> {
        std::iter::successors(Some(run), |run| self.runs.get(&run.layer?)).take(self.runs.len())
    }

    fn live_runs(&self) -> FxHashMap<Digest, &Arc<Run>> {
        let is_listed =
            |run: &&Arc<Run>| self.listed.as_ref().is_none_or(|listed| listed.contains(&run.name));
        self.runs
            .values()
            .filter(is_listed)
            .flat_map(|run| self.with_layers(run))
            .map(|run| (run.name, run))
            .collect()
    }

    fn live_variants(&self) -> FxHashSet<Digest> {
        self.live_runs().values().flat_map(|run| &run.variants).copied().collect()
    }

    /// Writes a segment. Nothing is dropped, since running jobs count on the variants that they were told of.
    pub fn add(&mut self, runs: Vec<Run>, mut file_indexes: Vec<FileIndex>) {
        let mut present: FxHashSet<_> = self.variants().map(|variant| variant.id).collect();
        file_indexes.retain(|file_index| present.insert(file_index.variant.id));
        let numbered = file_indexes.iter().zip(0..);
        let mut rows: Vec<_> = numbered
            .flat_map(|(it, variant)| Row::all(&it.rows).map(move |row| Row { variant, ..row }))
            .collect();
        rows.sort_unstable_by_key(|row| (row.key, row.variant));
        let variants: Vec<_> =
            file_indexes.iter().map(|it| Arc::new(StoredVariant::new(it.variant.clone()))).collect();
        let time = SystemTime::now();
        let runs: Vec<_> = runs.into_iter().map(|run| Arc::new(Run { time, ..run })).collect();
        // These replace the stored runs whatever their times, in case the clock was set back.
        self.runs.extend(runs.iter().map(|run| (run.name, run.clone())));
        self.write(|output| {
            let mut writer = Writer::new(output, variants.clone(), runs.clone());
            rows.iter().try_for_each(|&row| writer.push(row))?;
            writer.finish()
        });
        self.bound_segments();
    }

    /// Writes a segment that is made of others. Fails unless that reached the cache.
    pub fn add_merged(&mut self, merge: &Merge) -> io::Result<()> {
        let written = self.write(|output| merge.write(output)).filter(|segment| segment.path().is_some());
        written.ok_or(io::Error::other("it could not be copied to the cache"))?;
        self.bound_segments();
        Ok(())
    }

    fn bound_segments(&mut self) {
        if self.segments.len() > MOST_SEGMENTS {
            self.merge(self.first_to_merge(1).min(MOST_SEGMENTS / 2), None);
        }
    }

    /// Merges the small segments, without what no unit needs, and those that have not reached the cache. No index
    /// job may be running.
    pub fn compact(&mut self) {
        let small = Some(self.first_to_merge(SIZE_RATIO)).filter(|first| first + 1 < self.segments.len());
        let unsaved = self.segments.iter().position(|it| it.path().is_none() && self.folder.is_some());
        if let Some(first) = small.into_iter().chain(unsaved).min() {
            self.runs = self.live_runs().into_iter().map(|(name, run)| (name, run.clone())).collect();
            self.merge(first, Some(self.live_variants()));
        }
    }

    fn first_to_merge(&self, ratio: u64) -> usize {
        let mut smaller: u64 = self.segments.iter().map(|segment| segment.size()).sum();
        let stays = |segment: &&Arc<Segment>| {
            smaller -= segment.size();
            segment.size() > ratio * smaller
        };
        self.segments.iter().take_while(stays).count()
    }

    /// Replaces the segments from `first` on with one that has their `kept` variants, or all of them.
    fn merge(&mut self, first: usize, kept: Option<FxHashSet<Digest>>) {
        let inputs = self.segments.split_off(first.min(self.segments.len()));
        let mut present: FxHashSet<_> = self.variants().map(|variant| variant.id).collect();
        let is_latest =
            |run: &&Arc<Run>| self.runs.get(&run.name).is_some_and(|latest| Arc::ptr_eq(latest, run));
        let runs = inputs.iter().flat_map(|it| &it.head.runs).filter(is_latest).cloned().collect();
        let merge = Merge::new(&inputs, runs, |file| {
            let id = file.variant.id;
            (kept.as_ref().is_none_or(|kept| kept.contains(&id)) && present.insert(id)).then(|| file.clone())
        });
        let merged = self.write(|output| merge.write(output));
        match merged {
            Some(merged) if merged.path().is_some() => {
                inputs.iter().filter_map(|it| it.path()).for_each(remove)
            }
            Some(_) => {}
            None => self.segments.extend(inputs),
        }
        self.segments.sort_by_key(|segment| Reverse(segment.size()));
    }

    /// Writes to the cache, else to a temporary file, else to memory. `None` if `fill` met a damaged input.
    fn write(&mut self, fill: impl Fn(&mut dyn Write) -> io::Result<Head>) -> Option<Arc<Segment>> {
        let kept = || {
            let folder = self.folder.as_deref().ok_or(io::ErrorKind::NotFound)?;
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::Builder::new().prefix("").rand_bytes(12).tempfile_in(folder)?;
            let (head, path) = (fill(&mut file)?, file.path().with_extension(EXTENSION));
            Ok(Segment::new(head, Storage::Kept(file.persist(&path)?, path)))
        };
        let mut shortage = None;
        let temporary = |error: io::Error| {
            shortage = Shortage::of(&error);
            // Where there is no cache at all, the user has been told.
            self.folder.iter().for_each(|it| log::warn!("Cannot write to {}: {error}", it.display()));
            let mut file = tempfile::tempfile()?;
            Ok(Segment::new(fill(&mut file)?, Storage::Temporary(file)))
        };
        let in_memory = |_: io::Error| {
            let mut bytes = Vec::new();
            io::Result::Ok(Segment::new(fill(&mut bytes)?, Storage::Memory(bytes)))
        };
        let segment = Arc::new(kept().or_else(temporary).or_else(in_memory).ok()?);
        self.shortage = shortage.or(self.shortage);
        self.pin = self.pin.take().or_else(|| pin(self.folder.as_deref()?));
        self.insert(segment.clone());
        Some(segment)
    }
}

/// `None` if one went away meanwhile.
fn segments_in(folder: &Path, has_met_damage: &mut bool) -> Option<Vec<Arc<Segment>>> {
    let mut segments = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension() != Some(EXTENSION.as_ref()) {
            let age = entry.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > ABANDONED_AFTER) {
                remove(&path);
            }
            continue;
        }
        match Segment::open(&path) {
            Ok(segment) => segments.push(Arc::new(segment)),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                *has_met_damage = true;
                remove(&path);
            }
            Err(error) if error.kind() == io::ErrorKind::Unsupported => remove(&path),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return None,
            Err(error) => log::warn!("Cannot read {}: {error}", path.display()),
        }
    }
    Some(segments)
}

/// Another server may have been first, and a read-only cache keeps its files.
fn remove(path: &Path) {
    std::fs::remove_file(path).ok();
}

fn pin(folder: &Path) -> Option<Pin> {
    Pin::new(folder, folder).ok()
}
