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

use cofferd_worker::protocol::index::{FileIndex, Variant, file_key};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::rows::Row;
use cofferd_worker::protocol::shortage::Shortage;
use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::Backlog;
use super::layers::Layers;
use super::merge::Merge;
use super::reader::{Outstanding, Part, Reader};
use super::runs::{Listed, Run, RunName, Runs};
use super::scopes::ProjectSet;
use super::segment::{Head, Segment, Storage, StoredVariant, Writer};
use crate::cache::Pin;
use crate::project::scan::{IncludeGraph, Source};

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
    runs: Runs,
    /// The variants that came to the same as a stored one, each with that one.
    aliases: FxHashMap<Digest, Digest>,
    /// The runs that matched the disk at the last survey.
    intact: FxHashSet<RunName>,
    outstanding: Outstanding,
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
            runs: Runs::default(),
            aliases: FxHashMap::default(),
            intact: FxHashSet::default(),
            outstanding: Outstanding::default(),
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

    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    fn insert(&mut self, segment: Arc<Segment>) {
        for run in &segment.head.runs {
            if self.runs.get(run.name).is_none_or(|other| other.time <= run.time) {
                self.aliases.extend(run.aliases.iter().copied());
                self.runs.insert(run.clone());
            }
        }
        self.segments.push(segment);
        self.segments.sort_by_key(|segment| Reverse(segment.size()));
    }

    pub fn reader(&self) -> Reader {
        let mut live = FxHashMap::default();
        for (run, projects) in self.runs.live().into_values() {
            run.variants.iter().for_each(|&id| *live.entry(id).or_insert(ProjectSet::NONE) |= projects);
        }
        let parts = self.segments.iter().map(|segment| {
            let needs = segment.head.variants.iter().map(|file| live.remove(&file.variant.id));
            Part {
                segment: segment.clone(),
                projects: needs.map(|it| it.unwrap_or(ProjectSet::NONE)).collect(),
            }
        });
        Reader::new(parts.collect(), self.outstanding.clone())
    }

    /// Takes what a survey found: the units, the runs that match the disk, and the sources that are no units.
    pub fn list(
        &mut self,
        units: Listed,
        intact: FxHashSet<RunName>,
        left_out: Arc<[(Arc<Source>, PathBuf)]>,
    ) {
        self.runs.list(units);
        (self.intact, self.outstanding) = (intact, Outstanding { left_out, ..Outstanding::default() });
    }

    /// Takes the units that the same survey found stale.
    pub fn expect(&mut self, backlog: Backlog) {
        self.outstanding.units = backlog.units().collect();
        self.outstanding.backlog = Some(Arc::new(backlog));
    }

    /// Spares reading the files that the scan has read.
    pub fn trust(&self, scan: &IncludeGraph) {
        self.stored().for_each(|file| file.trust(|path| scan.scanned(path)));
    }

    fn stored(&self) -> impl Iterator<Item = &Arc<StoredVariant>> {
        self.segments.iter().flat_map(|segment| &segment.head.variants)
    }

    /// Every variant that need not be extracted again, with its file.
    pub fn known_variants(&self) -> Vec<(&Path, Digest)> {
        let paths: FxHashMap<_, _> = self.variants().map(|it| (it.id, it.path.as_path())).collect();
        let aliases = self.aliases.iter().filter_map(|(&alias, stored)| Some((*paths.get(stored)?, alias)));
        aliases.chain(paths.iter().map(|(&id, &path)| (path, id))).collect()
    }

    /// Every stored variant, whether a unit needs it or not.
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.stored().map(|file| &file.variant)
    }

    /// The layers that were built, whether or not the cache still has them.
    pub fn layers(&self) -> Layers {
        self.runs.all().filter_map(|run| run.built.clone()).collect()
    }

    /// Drops damaged segments. Gives the inputs of each run whose file indexes are all there and match the disk.
    pub fn intact_runs(&mut self) -> FxHashMap<RunName, Digest> {
        if !std::mem::replace(&mut self.is_verified, true) {
            self.segments.iter().for_each(|segment| drop(segment.verify()));
        }
        let damaged: Vec<_> = self.segments.extract_if(.., |segment| segment.is_damaged()).collect();
        self.has_lost_segment |= !damaged.is_empty();
        for path in damaged.iter().filter_map(|segment| segment.path()) {
            log::warn!("{} is damaged, so its files will be indexed again", path.display());
            remove(path);
        }
        let needed: FxHashSet<_> = self.runs.all().flat_map(|run| &run.variants).collect();
        let files =
            self.stored().filter(|it| needed.contains(&it.variant.id) && it.is_fresh().unwrap_or(false));
        let fresh: FxHashSet<_> = files.map(|it| it.variant.id).collect();
        let whole: FxHashSet<_> = (self.runs.all())
            .filter(|run| run.variants.iter().all(|variant| fresh.contains(variant)))
            .map(|run| run.name)
            .collect();
        let is_intact = |run: &&Arc<Run>| {
            self.runs
                .with_layers(run)
                .all(|it| whole.contains(&it.name) && it.layer.is_none_or(|it| whole.contains(&it)))
        };
        self.runs.all().filter(is_intact).map(|run| (run.name, run.inputs)).collect()
    }

    /// Each run's name with each [`Run::absent`] path of it and of the layers under it.
    pub fn absent(&self) -> impl Iterator<Item = (RunName, &Path)> {
        self.runs.all().flat_map(|run| {
            let paths = self.runs.with_layers(run).flat_map(|it| &it.absent);
            paths.map(|path| (run.name, path.as_path()))
        })
    }

    /// Writes a segment. Nothing is dropped, since running jobs count on the variants that they were told of.
    pub fn add(&mut self, runs: Vec<Run>, mut file_indexes: Vec<FileIndex>) {
        let mut present: FxHashSet<_> = self.variants().map(|variant| variant.id).collect();
        let results: FxHashSet<_> = file_indexes.iter().map(|it| it.summary.result).collect();
        let alike = self.stored().filter(|it| results.contains(&it.summary.result));
        let mut by_result: FxHashMap<_, _> =
            alike.map(|it| ((file_key(&it.variant.path), it.summary.result), it.variant.id)).collect();
        file_indexes.retain(|FileIndex { variant, summary, .. }| {
            if present.contains(&variant.id) {
                return false;
            }
            let stored = *by_result.entry((file_key(&variant.path), summary.result)).or_insert(variant.id);
            self.aliases.extend((stored != variant.id).then_some((variant.id, stored)));
            stored == variant.id && present.insert(stored)
        });
        let numbered = file_indexes.iter().zip(0..);
        let mut rows: Vec<_> = numbered
            .flat_map(|(it, variant)| Row::all(&it.rows).map(move |row| Row { variant, ..row }))
            .collect();
        rows.sort_unstable_by_key(|row| (row.key, row.variant));
        let stored = |it: &FileIndex| Arc::new(StoredVariant::new(it.variant.clone(), it.summary.clone()));
        let variants: Vec<_> = file_indexes.iter().map(stored).collect();
        let runs: Vec<_> = runs.into_iter().map(|run| self.take_run(run, &present)).collect();
        self.write(|output| {
            let mut writer = Writer::new(output, variants.clone(), runs.clone());
            rows.iter().try_for_each(|&row| writer.push(row))?;
            writer.finish()
        });
        self.bound_segments();
    }

    /// It replaces the stored run whatever their times, in case the clock was set back.
    fn take_run(&mut self, mut run: Run, present: &FxHashSet<Digest>) -> Arc<Run> {
        for variant in run.variants.iter_mut().filter(|variant| !present.contains(variant)) {
            if let Some(&stored) = self.aliases.get(variant) {
                run.aliases.push((std::mem::replace(variant, stored), stored));
            }
        }
        self.outstanding.note(&run);
        let run = Arc::new(Run { time: SystemTime::now(), ..run });
        self.runs.insert(run.clone());
        run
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
            self.runs.prune(|name| self.intact.contains(&name));
            self.aliases = self.runs.all().flat_map(|run| &run.aliases).copied().collect();
            self.merge(first, Some(self.runs.all().flat_map(|run| &run.variants).copied().collect()));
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
            |run: &&Arc<Run>| self.runs.get(run.name).is_some_and(|latest| Arc::ptr_eq(latest, run));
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

#[cfg(test)]
impl Store {
    pub(super) fn outstanding(&self) -> &Outstanding {
        &self.outstanding
    }

    /// A reader that has only some of the units.
    pub(super) fn reader_with(&mut self, units: Listed, outstanding: Outstanding) -> Reader {
        self.runs.list(units);
        self.outstanding = outstanding;
        self.reader()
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
