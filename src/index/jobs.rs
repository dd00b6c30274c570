//! Hands the queue to the workers, a few jobs at a time, and gathers what they find.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use cofferd_worker::protocol::index::{FileIndex, IndexJob, IndexedUnit, LayerJob, Subject};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::{JobError, Output};
use rustc_hash::{FxHashMap, FxHashSet};

use super::queue::{LayerId, NextJob, StaleUnit, UnitKey, WorkQueue};
use super::runs::{Run, RunName};
use super::survey::Skipped;
use super::{Command, IndexJobId};
use crate::modules::{BuiltModules, Importer};
use crate::project::Problem;
use crate::schedule::{Cause, Failure, Priority, Work, typed};

/// Past this many bytes of results that wait to be written, no job is started.
const MOST_UNWRITTEN: usize = 64 << 20;
/// So many skipped units get a message each. The rest share one.
const SKIPS_TOLD: usize = 3;

type Commands = VecDeque<Command>;

#[derive(Default)]
pub struct Jobs {
    queue: WorkQueue,
    running: FxHashMap<IndexJobId, Running>,
    /// Those of them that a request has waited for.
    awaited: FxHashSet<IndexJobId>,
    /// Those that the queue no longer wants. They are cancelled only after its own jobs are submitted, so that one
    /// which it submits too is shared, and goes on.
    outdated: Vec<IndexJobId>,
    ids_issued: u64,
    unwritten: Unwritten,
    skipped: Skipped,
    /// Since progress began.
    done: usize,
    newly_skipped: Vec<PathBuf>,
}

enum Running {
    /// Builds a layer.
    Layer(LayerId),
    /// Indexes a layer's headers.
    Headers(LayerId),
    /// A unit waits for its modules, and then has this job.
    Importer(StaleUnit, IndexJob),
    /// `_modules` keeps the unit's modules in the cache until the job ends.
    Unit { unit: StaleUnit, is_layered: bool, _modules: Option<BuiltModules> },
}

impl Running {
    fn unit(&self) -> Option<&StaleUnit> {
        match self {
            Self::Importer(unit, _) | Self::Unit { unit, .. } => Some(unit),
            Self::Layer(_) | Self::Headers(_) => None,
        }
    }
}

/// What is not in the store yet.
#[derive(Default)]
struct Unwritten {
    runs: Vec<Run>,
    file_indexes: Vec<FileIndex>,
    bytes: usize,
    /// The units that the runs are of, with their inputs.
    units: Vec<(UnitKey, Digest)>,
}

impl Jobs {
    /// How many units have no result yet.
    pub fn left(&self) -> usize {
        self.queue.len() + self.running.values().filter_map(Running::unit).count()
    }

    pub fn done(&self) -> usize {
        self.done
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.running.is_empty() && !self.has_results()
    }

    pub fn has_results(&self) -> bool {
        !self.unwritten.runs.is_empty() || !self.unwritten.file_indexes.is_empty()
    }

    pub fn take_results(&mut self) -> (Vec<Run>, Vec<FileIndex>) {
        let Unwritten { runs, file_indexes, .. } = std::mem::take(&mut self.unwritten);
        (runs, file_indexes)
    }

    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }

    pub fn forget_skipped(&mut self) {
        self.skipped.clear();
    }

    /// Goes on with another queue, and gives back the one before. What is done or running is not done again.
    pub fn replace_queue(&mut self, mut queue: WorkQueue, mut skipped: Skipped) -> WorkQueue {
        for (key, inputs) in &self.unwritten.units {
            queue.withdraw(key, *inputs);
            let failure = self.skipped.remove_entry(&key.name);
            skipped.extend(failure.filter(|(_, (_, inputs_then))| inputs_then == inputs));
        }
        self.unwritten.file_indexes.iter().for_each(|it| queue.known.add(&it.variant.path, it.variant.id));
        let mut is_wanted =
            |job: &Running| job.unit().is_some_and(|unit| queue.withdraw(&unit.key(), unit.inputs));
        self.outdated.extend(self.running.extract_if(|_, job| !is_wanted(job)).map(|(id, _)| id));
        self.skipped = skipped;
        std::mem::replace(&mut self.queue, queue)
    }

    /// Whether a unit has no result yet.
    pub fn holds(&self, key: &UnitKey) -> bool {
        self.queue.holds(key) || self.running.values().filter_map(Running::unit).any(|it| it.name == key.name)
    }

    /// Keeps each CPU busy with the `wanted` units, at high priority. Without any, it keeps one job more than there
    /// are CPUs submitted.
    pub fn submit_more(&mut self, cpus: usize, wanted: &[UnitKey], open: &[&Path], commands: &mut Commands) {
        self.promote(wanted, commands);
        while self.unwritten.bytes <= MOST_UNWRITTEN {
            let urgent = (self.awaited.len() < cpus).then(|| self.queue.next_for(wanted)).flatten();
            let is_awaited = urgent.is_some();
            let has_room = self.awaited.is_empty() && self.running.len() <= cpus;
            match urgent.or_else(|| has_room.then(|| self.queue.next(open))?) {
                Some(NextJob::Layer(layer, build, headers, inputs)) => {
                    let (build, headers) =
                        (LayerJob { is_awaited, ..build }, IndexJob { is_awaited, ..headers });
                    self.start_layer(layer, build, headers, inputs, commands)
                }
                Some(NextJob::Unit(unit, job)) if unit.modules.imports.is_empty() => {
                    self.start_unit(unit, IndexJob { is_awaited, ..job }, None, commands)
                }
                Some(NextJob::Unit(unit, job)) => {
                    self.require_modules(unit, IndexJob { is_awaited, ..job }, commands)
                }
                None => break,
            }
        }
        commands.extend(self.outdated.drain(..).map(Command::Cancel));
    }

    pub fn take_modules(&mut self, id: IndexJobId, built: BuiltModules, commands: &mut Commands) {
        if let Some(Running::Importer(unit, job)) = self.running.remove(&id) {
            let subject =
                Subject::Unit { path: unit.path.clone(), command: built.command.clone(), layer: None };
            self.start_unit(unit, IndexJob { subject, ..job }, Some(built), commands);
        }
    }

    /// Takes a job's result. Returns the paths where the job looked for a header in vain.
    pub fn finish(
        &mut self,
        id: IndexJobId,
        result: Result<Output, Failure>,
        commands: &mut Commands,
    ) -> Vec<PathBuf> {
        let absent =
            if let Ok(Output::Index(indexed)) = &result { indexed.absent.clone() } else { Vec::new() };
        match self.running.remove(&id) {
            Some(Running::Layer(layer)) => {
                let run = typed::<LayerJob>(result).map(|built| self.queue.layer_built(layer, built.record));
                self.finish_layer_job(layer, run);
            }
            Some(Running::Headers(layer)) => {
                let run = typed::<IndexJob>(result).map(
                    |IndexedUnit { variants, file_indexes, absent, .. }| {
                        self.keep(file_indexes);
                        self.queue.layer_indexed(layer, variants, absent)
                    },
                );
                self.finish_layer_job(layer, run);
            }
            Some(Running::Unit { unit, is_layered, .. }) => match typed::<IndexJob>(result) {
                // The layer may have caused the crash, so try again without it.
                Err(failure) if is_layered && is_crash(&failure) => {
                    let subject =
                        Subject::Unit { path: unit.path.clone(), command: unit.command.clone(), layer: None };
                    self.start_unit(unit, self.queue.job(subject, &[]), None, commands);
                }
                result => self.finish_unit(unit, result, commands),
            },
            Some(Running::Importer(..)) | None => {}
        }
        absent
    }

    /// Everything is indexed and stored.
    pub fn conclude(&mut self, commands: &mut Commands) {
        self.done = 0;
        let skipped = std::mem::take(&mut self.newly_skipped);
        if let Some(untold @ [first, ..]) = skipped.get(SKIPS_TOLD..) {
            let (count, first) = (untold.len(), first.display());
            commands.push_back(warning(format!(
                "More files are not indexed: {count} in all, starting with {first}. The log says why."
            )));
        }
    }

    /// Raises the priority of the running jobs that the `wanted` units need.
    fn promote(&mut self, wanted: &[UnitKey], commands: &mut Commands) {
        self.awaited.retain(|id| self.running.contains_key(id));
        let is_needed = |job: &Running, key: &UnitKey| match job {
            Running::Layer(layer) | Running::Headers(layer) => {
                self.queue.layers_under(key).any(|it| it == *layer)
            }
            Running::Unit { unit, .. } => unit.name == key.name,
            Running::Importer(..) => false,
        };
        for (&id, _) in self.running.iter().filter(|(_, job)| wanted.iter().any(|key| is_needed(job, key))) {
            commands.extend(self.awaited.insert(id).then_some(Command::Promote(id)));
        }
    }

    fn add(&mut self, job: Running, is_awaited: bool) -> IndexJobId {
        self.ids_issued += 1;
        let id = IndexJobId(self.ids_issued);
        self.running.insert(id, job);
        self.awaited.extend(is_awaited.then_some(id));
        id
    }

    fn start_layer(
        &mut self,
        layer: LayerId,
        build: LayerJob,
        headers: IndexJob,
        inputs: Digest,
        commands: &mut Commands,
    ) {
        let subject = build.source.command.directory.join("shared headers");
        let [build_input, headers_input] =
            ["layer", "headers"].map(|kind| Digest::of(&(kind, &build.source, inputs)));
        let is_awaited = build.is_awaited;
        let build = Work::new(build, priority(is_awaited), subject.clone(), build_input);
        commands.push_back(Command::Submit(self.add(Running::Layer(layer), is_awaited), build));
        let headers = Work::new(headers, priority(is_awaited), subject, headers_input);
        commands.push_back(Command::Submit(self.add(Running::Headers(layer), is_awaited), headers));
    }

    fn finish_layer_job(&mut self, layer: LayerId, run: Result<Option<Run>, Failure>) {
        match run {
            Ok(run) => self.unwritten.runs.extend(run),
            Err(failure) => {
                log::info!("Some units will do without a layer of shared headers: {failure}");
                self.queue.layer_failed(layer);
                let is_other_half =
                    |job: &Running| matches!(*job, Running::Layer(id) | Running::Headers(id) if id == layer);
                self.outdated.extend(self.running.extract_if(|_, job| is_other_half(job)).map(|(id, _)| id));
            }
        }
    }

    fn require_modules(&mut self, unit: StaleUnit, job: IndexJob, commands: &mut Commands) {
        let importer = Importer {
            path: unit.path.clone(),
            command: unit.command.clone(),
            declarations: unit.modules.clone(),
            overlays: Vec::new(),
        };
        let is_awaited = job.is_awaited;
        commands
            .push_back(Command::RequireModules(self.add(Running::Importer(unit, job), is_awaited), importer));
    }

    fn start_unit(
        &mut self,
        unit: StaleUnit,
        job: IndexJob,
        modules: Option<BuiltModules>,
        commands: &mut Commands,
    ) {
        let is_layered = matches!(job.subject, Subject::Unit { layer: Some(_), .. });
        let input = Digest::of(&("index", &job.subject, unit.inputs));
        let is_awaited = job.is_awaited;
        let work = Work::new(job, priority(is_awaited), unit.path.clone(), input);
        commands.push_back(Command::Submit(
            self.add(Running::Unit { unit, is_layered, _modules: modules }, is_awaited),
            work,
        ));
    }

    fn finish_unit(
        &mut self,
        unit: StaleUnit,
        result: Result<IndexedUnit, Failure>,
        commands: &mut Commands,
    ) {
        let (name, guessed) = (unit.name, unit.is_guessed.then(|| unit.path.clone()));
        let run = match result {
            Ok(IndexedUnit { variants, file_indexes, layer, absent }) => {
                self.keep(file_indexes);
                Run {
                    inputs: unit.inputs,
                    layer: layer.as_deref().map(RunName::of_layer),
                    variants,
                    absent,
                    ..Run::empty(name)
                }
            }
            Err(failure) => {
                self.skipped.insert(name, (unit.path.clone(), unit.inputs));
                self.tell_skipped(&unit.path, &failure, commands);
                // An empty run hides the unit's old results, and makes the next start index it again.
                Run::empty(name)
            }
        };
        self.unwritten.runs.push(Run { guessed, ..run });
        self.unwritten.units.push((unit.key(), unit.inputs));
        self.done += 1;
    }

    fn keep(&mut self, file_indexes: Vec<FileIndex>) {
        for file_index in file_indexes {
            self.queue.known.add(&file_index.variant.path, file_index.variant.id);
            self.unwritten.bytes += file_index.rows.len();
            self.unwritten.file_indexes.push(file_index);
        }
    }

    fn tell_skipped(&mut self, unit: &Path, failure: &Failure, commands: &mut Commands) {
        log::warn!("{} is not indexed: {failure}", unit.display());
        // The scheduler tells the user when no job can run at all.
        if !matches!(failure, Failure::NoClang(_)) {
            self.newly_skipped.push(unit.to_owned());
            if self.newly_skipped.len() <= SKIPS_TOLD {
                commands.push_back(warning(format!("{} is not indexed. {failure}", unit.display())));
            }
        }
    }
}

fn priority(is_awaited: bool) -> Priority {
    if is_awaited { Priority::High } else { Priority::Low }
}

fn warning(text: String) -> Command {
    Command::ReportProblems(vec![Problem::Warning(text)])
}

fn is_crash(failure: &Failure) -> bool {
    matches!(failure, Failure::Job(JobError::Crashed))
        || matches!(failure, Failure::Defeated(defeat) if matches!(defeat.cause, Cause::Crash(_)))
}
