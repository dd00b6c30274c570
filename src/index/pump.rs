//! Feeds a wave to the workers, a few jobs at a time, and gathers what they find.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cofferd_worker::protocol::index::{IndexJob, IndexedUnit, LayerJob, Shard, Subject, file_key};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::{JobError, TypedJob};
use rustc_hash::FxHashMap;

use super::keeper;
use super::segment::Run;
use super::survey::Skipped;
use super::wave::{LayerId, Order, StaleUnit, Wave};
use crate::lsp::types::MessageType;
use crate::modules::{self, Claim, Demand, Supply};
use crate::schedule::{Cause, Failure, Priority, Ticket};
use crate::session::{Owner, Session, Task};

/// Past this many bytes of results that wait to be written, no job is started.
const MOST_UNWRITTEN: usize = 64 << 20;
/// So many skipped units get a message each. The rest share one.
const SKIPS_TOLD: usize = 3;

#[derive(Default)]
pub struct Pump {
    wave: Wave,
    /// By [`file_key`], each with its path and inputs.
    running: FxHashMap<Digest, (Wait, PathBuf, Digest)>,
    /// By layer, and by whether the job builds it or indexes it.
    layer_jobs: FxHashMap<(LayerId, bool), Ticket>,
    results: Results,
    skipped: Skipped,
    /// Since progress began.
    done: usize,
    newly_skipped: Vec<PathBuf>,
}

/// What a running unit waits for.
enum Wait {
    Modules(Claim),
    Job(Ticket),
}

/// What is not in the store yet.
#[derive(Default)]
struct Results {
    runs: Vec<Run>,
    shards: Vec<Shard>,
    bytes: usize,
    /// The units that the runs are of, with their inputs.
    units: Vec<(PathBuf, Digest)>,
}

impl Pump {
    /// How many units have no result yet.
    pub fn left(&self) -> usize {
        self.wave.len() + self.running.len()
    }

    pub fn done(&self) -> usize {
        self.done
    }

    pub fn is_idle(&self) -> bool {
        self.left() == 0 && self.layer_jobs.is_empty() && !self.has_results()
    }

    pub fn has_results(&self) -> bool {
        !self.results.runs.is_empty() || !self.results.shards.is_empty()
    }

    pub fn take_results(&mut self) -> (Vec<Run>, Vec<Shard>) {
        let Results { runs, shards, .. } = std::mem::take(&mut self.results);
        (runs, shards)
    }

    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }

    pub fn forget_skipped(&mut self) {
        self.skipped.clear();
    }

    fn keep(&mut self, shards: Vec<Shard>) {
        for shard in shards {
            self.wave.known.add(&shard.variant);
            self.results.bytes += shard.rows.len();
            self.results.shards.push(shard);
        }
    }
}

/// Goes on with another wave, and gives back the one before. What is done or running is not done again.
pub fn begin(session: &mut Session, mut wave: Wave, mut skipped: Skipped) -> Wave {
    let pump = &mut session.index.pump;
    for (path, inputs) in &pump.results.units {
        wave.withdraw(path, *inputs);
        skipped.extend(pump.skipped.remove_entry(&file_key(path)).filter(|(_, (_, then))| then == inputs));
    }
    pump.results.shards.iter().for_each(|shard| wave.known.add(&shard.variant));
    let outdated = pump.running.extract_if(|_, (_, path, inputs)| !wave.withdraw(path, *inputs));
    let mut waits: Vec<_> = outdated.map(|(_, (wait, ..))| wait).collect();
    waits.extend(pump.layer_jobs.drain().map(|(_, ticket)| Wait::Job(ticket)));
    pump.skipped = skipped;
    let before = std::mem::replace(&mut pump.wave, wave);
    // A job that the new wave submits too is shared, and so goes on.
    feed(session);
    for wait in waits {
        match wait {
            Wait::Modules(claim) => modules::release(session, claim),
            Wait::Job(ticket) => session.release(ticket),
        }
    }
    keeper::report_progress(session);
    before
}

pub fn feed(session: &mut Session) {
    loop {
        let pump = &mut session.index.pump;
        let width = session.scheduler.cpus() + 1;
        if pump.running.len() + pump.layer_jobs.len() >= width || pump.results.bytes > MOST_UNWRITTEN {
            return;
        }
        let open: Vec<_> = session.documents.iter().map(|document| document.path.as_path()).collect();
        match pump.wave.next(&open) {
            Some(Order::Layer(layer, build, headers, inputs)) => {
                start_layer(session, layer, build, headers, inputs)
            }
            Some(Order::Unit(unit, job)) if unit.modules.imports.is_empty() => {
                start_unit(session, unit, job, None)
            }
            Some(Order::Unit(unit, job)) => start_importer(session, unit, job),
            None => return,
        }
    }
}

fn task<J>(job: J, subject: &Path, input: Digest) -> Task<J> {
    Task { job, priority: Priority::Low, subject: subject.to_owned(), input, affinity: None }
}

/// The pump goes on after each job, even if `done` panics.
fn submit<J: TypedJob>(
    session: &mut Session,
    task: Task<J>,
    done: impl FnOnce(&mut Session, Result<J::Output, Failure>) + 'static,
) -> Ticket {
    session.submit(task, move |session, result| {
        session.isolate(Owner::Nobody, |session| done(session, result));
        session.isolate(Owner::Nobody, keeper::tend);
        session.isolate(Owner::Nobody, feed);
    })
}

fn start_layer(session: &mut Session, layer: LayerId, build: LayerJob, headers: IndexJob, inputs: Digest) {
    let subject = build.source.command.directory.join("shared headers");
    let input = |kind| Digest::of(&(kind, &build.source, inputs));
    let (headers, input) = (task(headers, &subject, input("headers")), input("layer"));
    let building = submit(session, task(build, &subject, input), move |session, result| {
        session.index.pump.layer_jobs.remove(&(layer, true));
        let run = result.map(|built| session.index.pump.wave.layer_built(layer, built.record));
        end_layer_job(session, (layer, true), run);
    });
    let indexing = submit(session, headers, move |session, result| {
        watch_absent(session, &result);
        let pump = &mut session.index.pump;
        pump.layer_jobs.remove(&(layer, false));
        let run = result.map(|IndexedUnit { variants, shards, absent, .. }| {
            pump.keep(shards);
            pump.wave.layer_indexed(layer, variants, absent)
        });
        end_layer_job(session, (layer, false), run);
    });
    session.index.pump.layer_jobs.extend([((layer, true), building), ((layer, false), indexing)]);
}

/// Listens for new files where a job looked for headers that the scan knows nothing of.
fn watch_absent(session: &mut Session, result: &Result<IndexedUnit, Failure>) {
    let root = session.client.root.as_deref().unwrap_or(Path::new(""));
    let paths: Vec<_> =
        result.iter().flat_map(|indexed| &indexed.absent).map(|path| root.join(path)).collect();
    if !paths.is_empty() {
        paths.iter().for_each(|path| session.index.interest.add(path));
        session.watch(paths.iter().map(PathBuf::as_path));
    }
}

fn end_layer_job(session: &mut Session, job: (LayerId, bool), run: Result<Option<Run>, Failure>) {
    let pump = &mut session.index.pump;
    match run {
        Ok(run) => pump.results.runs.extend(run),
        Err(failure) => {
            log::info!("Some units will do without a layer of shared headers: {failure}");
            pump.wave.layer_failed(job.0);
            if let Some(other) = pump.layer_jobs.remove(&(job.0, !job.1)) {
                session.release(other);
            }
        }
    }
}

fn start_importer(session: &mut Session, unit: StaleUnit, job: IndexJob) {
    let (path, inputs) = (unit.path.clone(), unit.inputs);
    let (command, declarations) = (unit.command.clone(), unit.modules.clone());
    let demand = Demand { path: path.clone(), command, declarations, overlays: Vec::new() };
    let claim = modules::require(session, demand, Priority::Low, move |session, supply| {
        let subject = Subject::Unit { path: unit.path.clone(), command: supply.command.clone(), layer: None };
        start_unit(session, unit, IndexJob { subject, ..job }, Some(supply));
    });
    session.index.pump.running.insert(file_key(&path), (Wait::Modules(claim), path, inputs));
}

/// `supply` keeps the unit's modules in the cache until the job ends.
fn start_unit(session: &mut Session, unit: StaleUnit, job: IndexJob, supply: Option<Supply>) {
    let (path, inputs) = (unit.path.clone(), unit.inputs);
    let bare = match &job.subject {
        Subject::Unit { path, command, layer: Some(_) } => {
            Some(Subject::Unit { path: path.clone(), command: command.clone(), layer: None })
        }
        _ => None,
    };
    let (time, input) = (SystemTime::now(), Digest::of(&("index", &job.subject, inputs)));
    let ticket = submit(session, task(job, &path, input), move |session, result| {
        drop(supply);
        watch_absent(session, &result);
        let (pump, name) = (&mut session.index.pump, file_key(&unit.path));
        pump.running.remove(&name);
        let mut run =
            Run { name, inputs, time, layer: None, variants: Vec::new(), absent: Vec::new(), built: None };
        match (result, bare) {
            (Ok(IndexedUnit { variants, shards, layer, absent }), _) => {
                pump.keep(shards);
                (run.variants, run.layer, run.absent) = (variants, layer.as_deref().map(file_key), absent);
            }
            // The layer may be what Clang could not bear.
            (Err(failure), Some(subject)) if is_crash(&failure) => {
                let job = pump.wave.job(subject, &[]);
                return start_unit(session, unit, job, None);
            }
            (Err(failure), _) => {
                // This run hides what an earlier one found, and is out of date at the next start.
                run.inputs = Digest::default();
                pump.skipped.insert(name, (unit.path.clone(), inputs));
                tell_skipped(session, &unit.path, &failure);
            }
        }
        let pump = &mut session.index.pump;
        pump.results.runs.push(run);
        pump.results.units.push((unit.path, inputs));
        pump.done += 1;
        keeper::report_progress(session);
    });
    session.index.pump.running.insert(file_key(&path), (Wait::Job(ticket), path, inputs));
}

fn is_crash(failure: &Failure) -> bool {
    matches!(failure, Failure::Job(JobError::Crashed))
        || matches!(failure, Failure::Defeated(defeat) if matches!(defeat.cause, Cause::Crash(_)))
}

fn tell_skipped(session: &mut Session, unit: &Path, failure: &Failure) {
    log::warn!("{} is not indexed: {failure}", unit.display());
    // The scheduler tells the user when no job can run at all.
    if !matches!(failure, Failure::NoClang(_)) {
        session.index.pump.newly_skipped.push(unit.to_owned());
        if session.index.pump.newly_skipped.len() <= SKIPS_TOLD {
            session.show_once(MessageType::Warning, &format!("{} is not indexed. {failure}", unit.display()));
        }
    }
}

/// Everything is indexed and stored.
pub fn conclude(session: &mut Session) {
    session.index.pump.done = 0;
    let skipped = std::mem::take(&mut session.index.pump.newly_skipped);
    if let Some(untold @ [first, ..]) = skipped.get(SKIPS_TOLD..) {
        let (count, first) = (untold.len(), first.display());
        let text =
            format!("More files are not indexed: {count} in all, starting with {first}. The log says why.");
        session.show_once(MessageType::Warning, &text);
    }
}
