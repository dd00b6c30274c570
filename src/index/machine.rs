//! Decides what the index does next. Events and the time go in, and commands come out.
//!
//! The store is lent to one helper thread at a time: to open it, to write to it, to survey the disk, or to compact it.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use cofferd_worker::protocol::shortage::Shortage;

use super::jobs::Jobs;
use super::store::Store;
use super::store_work::{StoreDone, StoreWork};
use super::survey::Survey;
use super::watch_filter::WatchFilter;
use super::{Command, Completeness, Event, Layers, Reader, Setup, UnitKey};

/// While units are being indexed, their results are written this often.
pub(super) const WRITE_INTERVAL: Duration = Duration::from_secs(2);
/// Watches miss things, so an index in use is compared with the disk this often.
pub(super) const SURVEY_INTERVAL: Duration = Duration::from_secs(5);
/// In a large project that is done more rarely, to take no more than one part in this many of the time.
const SURVEY_SHARE: u32 = 100;
/// From a use of the index to that check, so that it does not compete with the request.
pub(super) const CHECK_DELAY: Duration = Duration::from_millis(250);
const MOST_PROGRESS_REPORTS: usize = 500;

#[derive(Default)]
enum StoreState {
    /// There is no background index.
    #[default]
    Off,
    Idle(Box<Store>),
    Opening,
    Writing,
    Surveying {
        began: Instant,
        /// Whether something is known to have changed. Otherwise it only makes sure.
        has_cause: bool,
        /// Files that changed during the survey. Only its result tells whether they matter.
        changed_meanwhile: Vec<PathBuf>,
    },
    Compacting,
}

/// Units that are indexed before all others, for as long as a request holds this.
#[derive(Clone)]
pub struct Demand(Arc<Batch>);

struct Batch {
    units: Vec<UnitKey>,
    /// How many units the request has had before these, and how many it needs in all.
    progress: (usize, usize),
}

#[derive(Default)]
pub struct Index {
    setup: Option<Arc<Setup>>,
    store: StoreState,
    jobs: Jobs,
    reader: Reader,
    layers: Layers,
    watch_filter: WatchFilter,
    wants_survey: bool,
    /// Whether a survey is wanted only to make sure that the watches have missed nothing.
    wants_check: bool,
    demands: Vec<Weak<Batch>>,
    /// What was last reported of them.
    demand_progress: Option<(usize, usize)>,
    /// The sources that are to be indexed though no database lists them.
    adopted: BTreeSet<PathBuf>,
    wants_compaction: bool,
    /// From the loss of a damaged segment until its units are indexed again.
    is_repairing: bool,
    is_progress_shown: bool,
    shortage: Option<Shortage>,
    /// Until then, results are gathered rather than written.
    next_write: Option<Instant>,
    /// From when a use of the index calls for another survey. `None` before the first.
    next_survey: Option<Instant>,
    /// The readers that requests were given, each with the time to check on it.
    reads: VecDeque<(Instant, Reader)>,
    units: usize,
    /// The units that the configuration leaves out.
    excluded: Vec<PathBuf>,
    commands: VecDeque<Command>,
}

/// Input. [`Index::advance`] must follow each of these calls.
impl Index {
    pub fn start(&mut self, setup: Setup) {
        let setup = Arc::new(setup);
        self.setup = Some(setup.clone());
        (self.wants_survey, self.wants_compaction) = (true, true);
        self.lend(StoreState::Opening, StoreWork::Open(setup));
    }

    /// Compares the index with the disk and the compile commands, and indexes what differs.
    pub fn refresh(&mut self) {
        self.wants_survey = true;
    }

    /// Puts some units ahead of the others.
    pub fn demand(&mut self, units: Vec<UnitKey>, done: usize, total: usize) -> Demand {
        let demand = Demand(Arc::new(Batch { units, progress: (done, total) }));
        self.demands.push(Arc::downgrade(&demand.0));
        demand
    }

    /// Indexes sources that no database lists, from now on.
    pub fn adopt(&mut self, sources: impl IntoIterator<Item = PathBuf>) {
        sources.into_iter().for_each(|path| self.wants_survey |= self.adopted.insert(path));
    }

    /// Indexes the units that failed again, and stores what could not be stored.
    pub fn retry(&mut self) {
        self.jobs.forget_skipped();
        (self.wants_survey, self.wants_compaction) = (true, true);
    }

    /// `None` if it is not known which.
    pub fn files_changed(&mut self, paths: Option<&[PathBuf]>) {
        let Some(paths) = paths else { return self.refresh() };
        if paths.iter().any(|path| self.watch_filter.may_matter(path)) {
            self.refresh();
        } else if let StoreState::Surveying { changed_meanwhile, .. } = &mut self.store {
            changed_meanwhile.extend_from_slice(paths);
        }
    }

    pub fn handle(&mut self, event: Event, now: Instant) {
        let done_before = self.jobs.done();
        match event {
            Event::StoreDone(Some(done)) => self.take_store_back(done, now),
            Event::StoreDone(None) => {
                log::error!("The index has stopped, because of a bug in cofferd");
                self.store = StoreState::Off;
                self.jobs.replace_queue(Default::default(), Default::default());
                self.note_idle();
            }
            Event::JobDone(id, result) => {
                let absent = self.jobs.finish(id, result, &mut self.commands);
                self.watch_absent(absent);
            }
            Event::ModulesBuilt(id, built) => self.jobs.take_modules(id, built, &mut self.commands),
        }
        if self.jobs.done() != done_before {
            self.report_progress();
        }
    }

    /// Must be called once [`Index::next_deadline`] has passed. While `are_files_changing`, a survey is about to be
    /// asked for anyway.
    pub fn tick(&mut self, are_files_changing: bool, now: Instant) {
        self.next_write.take_if(|due| *due <= now);
        while let Some((_, used)) = self.reads.pop_front_if(|(due, _)| *due <= now) {
            let is_due = self.next_survey.is_some_and(|due| due <= now || !used.is_sound());
            self.wants_check |= is_due && !self.is_building() && !are_files_changing;
            self.commands.push_back(Command::free(used));
        }
    }

    /// Starts all that can start. The neighbours of the `open` files are indexed first.
    pub fn advance(&mut self, open: &[&Path], now: Instant) {
        let Some(setup) = self.setup.clone() else { return };
        self.demands.retain(|demand| demand.strong_count() > 0);
        self.use_store(&setup, now);
        let demands = self.demands.iter().rev().filter_map(Weak::upgrade);
        let wanted: Vec<_> = demands.flat_map(|batch| batch.units.clone()).collect();
        self.jobs.submit_more(setup.cpus, &wanted, open, &mut self.commands);
        self.report_demand();
    }
}

/// Output.
impl Index {
    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.reads.front().map(|(due, _)| *due).into_iter().chain(self.next_write).min()
    }

    /// A reader for one request. Soon after, the disk is surveyed if that is due or the request met a change.
    pub fn read(&mut self, now: Instant) -> Reader {
        self.reads.push_back((now + CHECK_DELAY, self.reader.clone()));
        self.peek()
    }

    /// A reader whose use leads to no survey. It takes `&mut self` so that the features, which see only `&Index`,
    /// cannot read the disk on the loop.
    pub fn peek(&mut self) -> Reader {
        self.reader.clone()
    }

    /// Roughly how many files use symbols of this name.
    pub fn uses_of_name(&self, name: &str) -> u32 {
        self.reader.uses_of_name(name)
    }

    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    /// Whether readers have what an earlier run stored. They have, a moment after `initialize`.
    pub fn is_loaded(&self) -> bool {
        !matches!(self.store, StoreState::Opening)
    }

    /// Whether readers know which units they lack.
    pub fn is_surveyed(&self) -> bool {
        match self.store {
            StoreState::Off => true,
            StoreState::Opening | StoreState::Surveying { has_cause: true, .. } => false,
            _ => !self.wants_survey,
        }
    }

    /// Whether readers have all of a demand's units that can be indexed.
    pub fn has_met(&self, demand: &Demand) -> bool {
        !self.is_building() || !self.awaits_any(&demand.0.units)
    }

    fn awaits_any(&self, units: &[UnitKey]) -> bool {
        units.iter().any(|unit| self.reader.awaits(unit.name))
    }

    /// Whether readers have anything at all.
    pub fn has_results(&self) -> bool {
        self.reader.files().next().is_some()
    }

    pub fn has_adopted(&self, source: &Path) -> bool {
        self.adopted.contains(source)
    }

    /// Whether readers may lack what is on its way.
    pub fn is_building(&self) -> bool {
        match self.store {
            StoreState::Off => false,
            StoreState::Idle(_) | StoreState::Compacting => {
                self.wants_survey || self.wants_check || !self.jobs.is_idle()
            }
            StoreState::Opening | StoreState::Writing | StoreState::Surveying { .. } => true,
        }
    }

    /// Whether a damaged segment was found, and is still in use.
    pub fn is_damaged(&self) -> bool {
        self.reader.is_damaged()
    }

    /// Whether readers have all that any damaged segment held.
    pub fn is_whole(&self) -> bool {
        !self.is_damaged() && !self.is_repairing
    }

    /// How many units are known to be out of date so far.
    pub fn units_left(&self) -> usize {
        self.jobs.left()
    }

    /// What keeps some segments out of the cache.
    pub fn shortage(&self) -> Option<Shortage> {
        self.shortage
    }

    pub fn completeness(&self) -> Completeness {
        if matches!(self.store, StoreState::Off) {
            Completeness::Off
        } else if self.is_building() {
            Completeness::Building { left: self.jobs.left() }
        } else {
            let failed = self.jobs.skipped().values().map(|(path, _)| path.clone()).collect();
            Completeness::Complete { units: self.units, failed, excluded: self.excluded.clone() }
        }
    }
}

impl Index {
    /// Lends an idle store to the work that is needed most.
    fn use_store(&mut self, setup: &Arc<Setup>, now: Instant) {
        let store = match std::mem::take(&mut self.store) {
            StoreState::Idle(store) => store,
            other => return self.store = other,
        };
        self.wants_survey |= setup.projects.uses_others_than(&self.watch_filter.databases);
        let wants_survey = self.wants_survey || self.wants_check;
        let is_ready =
            |it: Arc<Batch>| self.awaits_any(&it.units) && !it.units.iter().any(|it| self.jobs.holds(it));
        let is_awaited = || self.demands.iter().filter_map(Weak::upgrade).any(is_ready);
        let is_write_due = self.next_write.is_none() || wants_survey || self.jobs.left() == 0;
        if self.jobs.has_results() && (is_write_due || is_awaited()) {
            (self.next_write, self.wants_compaction) = (Some(now + WRITE_INTERVAL), true);
            let (runs, file_indexes) = self.jobs.take_results();
            self.lend(StoreState::Writing, StoreWork::Write(store, runs, file_indexes));
        } else if wants_survey {
            let has_cause = std::mem::take(&mut self.wants_survey);
            self.wants_check = false;
            let (skipped, adopted) = (self.jobs.skipped().clone(), self.adopted.clone());
            let is_first = self.next_survey.is_none();
            let work = StoreWork::Survey { store, setup: setup.clone(), skipped, adopted, is_first };
            self.lend(StoreState::Surveying { began: now, has_cause, changed_meanwhile: Vec::new() }, work);
        } else if self.jobs.is_idle() && std::mem::take(&mut self.wants_compaction) {
            self.lend(StoreState::Compacting, StoreWork::Compact(store));
        } else {
            self.store = StoreState::Idle(store);
        }
        if !self.is_building() {
            self.note_idle();
        }
    }

    fn lend(&mut self, state: StoreState, work: StoreWork) {
        self.store = state;
        self.commands.push_back(Command::UseStore(work));
    }

    fn take_store_back(&mut self, StoreDone { mut store, reader, layers, survey }: StoreDone, now: Instant) {
        self.shortage = store.shortage();
        self.is_repairing |= store.take_loss();
        self.layers = layers;
        let outdated = std::mem::replace(&mut self.reader, reader);
        match (std::mem::replace(&mut self.store, StoreState::Idle(store)), survey) {
            (StoreState::Surveying { began, changed_meanwhile, .. }, Some(survey)) => {
                self.wants_survey |=
                    changed_meanwhile.iter().any(|path| survey.watch_filter.may_matter(path));
                self.next_survey = Some(now + SURVEY_INTERVAL.max((now - began) * SURVEY_SHARE));
                self.take_survey(*survey, now - began);
                self.commands.push_back(Command::free(outdated));
            }
            (StoreState::Writing, _) => {
                self.commands.extend(self.shortage.map(Command::NoteShortage));
                self.commands.extend([Command::TrimCache, Command::free(outdated)]);
            }
            (StoreState::Compacting, _) => {
                self.commands.extend(self.shortage.map(Command::NoteShortage));
                // Indexing has ended, and a large project leaves far more free memory behind than it keeps.
                self.commands.push_back(Command::Free(Box::new(|| {
                    drop(outdated);
                    cofferd_worker::os::return_free_memory();
                })));
            }
            _ => self.commands.push_back(Command::free(outdated)),
        }
    }

    fn take_survey(&mut self, survey: Survey, took: Duration) {
        let Survey { queue, units, skipped, excluded, watch_filter, folders, problems } = survey;
        let level = if queue.is_empty() { log::Level::Debug } else { log::Level::Info };
        log::log!(level, "{} of {units} units are to be indexed, found in {took:?}", queue.len());
        // An editor that waits for the index must hear of it once, even if there is nothing to do.
        let is_news = self.units == 0 && units > 0 || !queue.is_empty();
        if is_news && !std::mem::replace(&mut self.is_progress_shown, true) {
            self.commands.push_back(Command::BeginProgress);
        }
        (self.units, self.excluded) = (units, excluded);
        let old_filter = std::mem::replace(&mut self.watch_filter, watch_filter);
        let old_queue = self.jobs.replace_queue(queue, skipped);
        self.commands.extend([Command::WatchFolders(folders), Command::free((old_filter, old_queue))]);
        self.report_progress();
        self.commands.push_back(Command::ReportProblems(problems));
    }

    /// Listens for new files where a job looked for headers that the scan knows nothing of.
    fn watch_absent(&mut self, absent: Vec<PathBuf>) {
        if absent.is_empty() {
            return;
        }
        let root = self.setup.as_ref().and_then(|setup| setup.projects.root()).unwrap_or(Path::new(""));
        let paths: Vec<_> = absent.iter().map(|path| root.join(path)).collect();
        paths.iter().for_each(|path| self.watch_filter.add(path));
        self.commands.push_back(Command::WatchFiles(paths));
    }

    fn report_demand(&mut self) {
        let mut unmet = self.demands.iter().filter_map(Weak::upgrade).filter(|it| self.awaits_any(&it.units));
        let latest = unmet.next_back().filter(|_| self.is_building());
        let progress = latest.map(|batch| {
            let (done, total) = batch.progress;
            (done + batch.units.iter().filter(|unit| !self.jobs.holds(unit)).count(), total)
        });
        if std::mem::replace(&mut self.demand_progress, progress) != progress {
            self.commands.push_back(Command::ReportDemand(progress));
        }
    }

    fn report_progress(&mut self) {
        let (done, total) = (self.jobs.done(), self.jobs.done() + self.jobs.left());
        if self.is_progress_shown && done.is_multiple_of(total / MOST_PROGRESS_REPORTS + 1) {
            self.commands.push_back(Command::ReportProgress { done, total });
        }
    }

    /// Everything is indexed and stored.
    fn note_idle(&mut self) {
        self.is_repairing = false;
        if std::mem::take(&mut self.is_progress_shown) {
            self.jobs.conclude(&mut self.commands);
            self.commands.push_back(Command::EndProgress);
        }
    }
}
