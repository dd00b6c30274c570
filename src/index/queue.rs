//! The work that one survey found, and its order: a layer before what stands on it, and open files' neighbours first.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::index::{IndexJob, LayerJob, LayerSource, Subject};
use cofferd_worker::protocol::input::{CompileCommand, Digest};

use super::known_variants::KnownVariants;
use super::layers::{BuiltLayer, LayerContents};
use super::planner::UNITS_TO_BREAK_EVEN;
use super::runs::{Run, RunName};
use crate::modules::Declarations;
use crate::project::scan::FileId;

pub struct StaleUnit {
    pub name: RunName,
    pub path: PathBuf,
    pub command: Arc<CompileCommand>,
    /// The digest of all that it includes.
    pub inputs: Digest,
    /// Itself, then its forced includes, then the interfaces that it imports.
    pub starts: Vec<FileId>,
    pub modules: Declarations,
    /// Whether no database lists it.
    pub is_guessed: bool,
}

/// Names a unit, and sorts by its path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitKey {
    path: OsString,
    pub(super) name: RunName,
}

impl StaleUnit {
    pub fn key(&self) -> UnitKey {
        UnitKey { path: self.path.clone().into(), name: self.name }
    }
}

/// A layer of the queue, by its place.
pub type LayerId = usize;

/// Each with its layer.
type Units = BTreeMap<UnitKey, (StaleUnit, Option<LayerId>)>;

/// No further layer is started while this many units are ready, so that layers are used before they are evicted.
const ENOUGH_READY: usize = 32;

struct Layer {
    parent: Option<LayerId>,
    contents: LayerContents,
    state: LayerState,
}

enum LayerState {
    Pending(Box<Pending>),
    /// With the record that its units use: its own, or if it failed, what its parent has.
    Settled(Option<PathBuf>),
}

struct Pending {
    command: Arc<CompileCommand>,
    text: Arc<str>,
    inputs: Digest,
    starts: Vec<FileId>,
    /// From the job that builds it.
    record: Option<PathBuf>,
    /// From the job that indexes its headers.
    variants: Option<Vec<Digest>>,
    absent: Vec<PathBuf>,
    children: Vec<LayerId>,
    units: Vec<UnitKey>,
}

pub enum NextJob {
    /// Two jobs that can run side by side: one builds a layer, the other indexes its headers.
    /// The digest changes with the layer's files.
    Layer(LayerId, LayerJob, IndexJob, Digest),
    Unit(StaleUnit, IndexJob),
}

#[derive(Default)]
pub struct WorkQueue {
    pub known: KnownVariants,
    precompiled: PathBuf,
    pub takes_shortcuts: bool,
    layers: Vec<Layer>,
    /// The pending layers whose parents have settled, and that were not started yet.
    buildable: VecDeque<LayerId>,
    /// The units whose layers are pending.
    blocked: Units,
    ready: Units,
}

impl WorkQueue {
    pub fn new(precompiled: Option<PathBuf>) -> Self {
        Self { precompiled: precompiled.unwrap_or_default(), ..Self::default() }
    }

    pub fn contents(&self, layer: LayerId) -> Option<&LayerContents> {
        self.layers.get(layer).map(|layer| &layer.contents)
    }

    pub fn add_built(&mut self, layer: &BuiltLayer) -> LayerId {
        let state = LayerState::Settled(Some(layer.record.clone()));
        self.layers.push(Layer { parent: None, contents: layer.contents.clone(), state });
        self.layers.len() - 1
    }

    pub fn add_planned(
        &mut self,
        parent: Option<LayerId>,
        command: Arc<CompileCommand>,
        text: Arc<str>,
        contents: LayerContents,
        (inputs, starts): (Digest, Vec<FileId>),
    ) -> LayerId {
        let id = self.layers.len();
        match self.pending(parent) {
            Some(parent) => parent.children.push(id),
            None => self.buildable.push_back(id),
        }
        let (children, units) = (Vec::new(), Vec::new());
        let pending = Pending {
            command,
            text,
            inputs,
            starts,
            record: None,
            variants: None,
            absent: Vec::new(),
            children,
            units,
        };
        self.layers.push(Layer { parent, contents, state: LayerState::Pending(pending.into()) });
        id
    }

    pub fn add_unit(&mut self, unit: StaleUnit, layer: Option<LayerId>) {
        let key = unit.key();
        if let Some(pending) = self.pending(layer) {
            pending.units.push(key.clone());
            self.blocked.insert(key, (unit, layer));
        } else {
            self.ready.insert(key, (unit, layer));
        }
    }

    /// Takes out a unit that is being indexed, or just was. False unless it is here with these inputs.
    pub fn withdraw(&mut self, key: &UnitKey, inputs: Digest) -> bool {
        let is_alike =
            self.ready.get(key).or(self.blocked.get(key)).is_some_and(|(it, _)| it.inputs == inputs);
        is_alike && self.ready.remove(key).or(self.blocked.remove(key)).is_some()
    }

    /// How many units were not handed out yet.
    pub fn len(&self) -> usize {
        self.ready.len() + self.blocked.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn next(&mut self, open: &[&Path]) -> Option<NextJob> {
        if let Some(place) = open.iter().find_map(|file| self.buildable_under(near(&self.blocked, file)?)) {
            return self.start_layer(place);
        }
        let urgent = open.iter().find_map(|file| near(&self.ready, file));
        if urgent.is_none()
            && self.ready.len() < ENOUGH_READY
            && !self.blocked.is_empty()
            && !self.buildable.is_empty()
        {
            return self.start_layer(0);
        }
        let key = urgent.or(self.ready.keys().next())?.clone();
        let (unit, layer) = self.ready.remove(&key)?;
        Some(self.start_unit(unit, layer))
    }

    pub fn holds(&self, unit: &UnitKey) -> bool {
        self.ready.contains_key(unit) || self.blocked.contains_key(unit)
    }

    /// The pending layers under a unit, its own first.
    pub fn layers_under(&self, unit: &UnitKey) -> impl Iterator<Item = LayerId> {
        let own = self.blocked.get(unit).and_then(|(_, layer)| *layer);
        let all = std::iter::successors(own, |&id| self.layers.get(id)?.parent);
        all.take_while(|&id| self.layers.get(id).is_some_and(|it| matches!(it.state, LayerState::Pending(_))))
    }

    /// The next job towards some units. A layer is started only if it pays for these alone.
    pub fn next_for(&mut self, units: &[UnitKey]) -> Option<NextJob> {
        for key in units {
            let Some(place) = self.buildable_under(key) else { continue };
            let layer = *self.buildable.get(place)?;
            let sharers = units.iter().filter(|other| self.layers_under(other).any(|id| id == layer));
            if sharers.count() as u64 > UNITS_TO_BREAK_EVEN {
                return self.start_layer(place);
            }
            let (unit, _) = self.blocked.remove(key)?;
            self.ready.insert(key.clone(), (unit, self.layers.get(layer)?.parent));
        }
        let (unit, layer) = units.iter().find_map(|key| self.ready.remove(key))?;
        Some(self.start_unit(unit, layer))
    }

    fn start_unit(&self, unit: StaleUnit, layer: Option<LayerId>) -> NextJob {
        let subject = Subject::Unit {
            path: unit.path.clone(),
            command: unit.command.clone(),
            layer: self.record(layer),
        };
        let job = self.job(subject, &unit.starts);
        NextJob::Unit(unit, job)
    }

    /// `starts` are the files from which the subject reaches all others.
    pub fn job(&self, subject: Subject, starts: &[FileId]) -> IndexJob {
        let known = self.known.reached_from(starts);
        IndexJob { subject, known, takes_shortcuts: self.takes_shortcuts, is_awaited: false }
    }

    /// The place among the buildable layers of one that a unit waits for.
    fn buildable_under(&self, unit: &UnitKey) -> Option<usize> {
        let lowest = self.layers_under(unit).last()?;
        self.buildable.iter().position(|&other| other == lowest)
    }

    fn start_layer(&mut self, place: usize) -> Option<NextJob> {
        let id = self.buildable.remove(place)?;
        let Layer { parent, state: LayerState::Pending(pending), .. } = self.layers.get(id)? else {
            return None;
        };
        let Pending { command, text, inputs, starts, .. } = &**pending;
        let source =
            LayerSource { command: command.clone(), text: text.clone(), parent: self.record(*parent) };
        let headers = self.job(Subject::Headers(source.clone()), starts);
        let build = LayerJob { cache: self.precompiled.clone(), source, is_awaited: false };
        Some(NextJob::Layer(id, build, headers, *inputs))
    }

    /// Gives the layer's run, if this was the later of its two jobs.
    pub fn layer_built(&mut self, id: LayerId, record: PathBuf) -> Option<Run> {
        self.pending(Some(id))?.record = Some(record);
        self.complete(id)
    }

    /// Gives the layer's run, if this was the later of its two jobs.
    pub fn layer_indexed(&mut self, id: LayerId, variants: Vec<Digest>, absent: Vec<PathBuf>) -> Option<Run> {
        let pending = self.pending(Some(id))?;
        (pending.variants, pending.absent) = (Some(variants), absent);
        self.complete(id)
    }

    /// Its units, and those of the layers over it, take its parent instead.
    pub fn layer_failed(&mut self, id: LayerId) {
        let record = self.record(self.layers.get(id).and_then(|layer| layer.parent));
        let mut failed = vec![id];
        while let Some(id) = failed.pop() {
            failed.extend(self.settle(id, record.clone()));
        }
    }

    fn complete(&mut self, id: LayerId) -> Option<Run> {
        let pending = self.pending(Some(id))?;
        let (record, variants) = (pending.record.clone()?, pending.variants.take()?);
        let absent = std::mem::take(&mut pending.absent);
        let children = self.settle(id, Some(record.clone()));
        children.into_iter().rev().for_each(|child| self.buildable.push_front(child));
        let layer = self.layers.get(id)?;
        let name = RunName::of_layer(&record);
        Some(Run {
            layer: self.record(layer.parent).map(|parent| RunName::of_layer(&parent)),
            variants,
            absent,
            built: Some(Arc::new(BuiltLayer { record, contents: layer.contents.clone() })),
            ..Run::empty(name)
        })
    }

    /// Frees a pending layer's units, and gives its children.
    fn settle(&mut self, id: LayerId, record: Option<PathBuf>) -> Vec<LayerId> {
        let Some(pending) = self.pending(Some(id)) else { return Vec::new() };
        let (children, units) = (std::mem::take(&mut pending.children), std::mem::take(&mut pending.units));
        self.ready.extend(units.iter().filter_map(|path| self.blocked.remove_entry(path)));
        if let Some(layer) = self.layers.get_mut(id) {
            layer.state = LayerState::Settled(record);
        }
        children
    }

    fn pending(&mut self, layer: Option<LayerId>) -> Option<&mut Pending> {
        if let LayerState::Pending(pending) = &mut self.layers.get_mut(layer?)?.state {
            Some(pending)
        } else {
            None
        }
    }

    fn record(&self, layer: Option<LayerId>) -> Option<PathBuf> {
        if let LayerState::Settled(record) = &self.layers.get(layer?)?.state { record.clone() } else { None }
    }
}

/// A unit with the file's name but for the extension, else one in or below its folder.
fn near<'a>(units: &'a Units, file: &Path) -> Option<&'a UnitKey> {
    let mut stem = file.with_extension("").into_os_string();
    stem.push(".");
    [stem, file.with_file_name("").into_os_string()].into_iter().find_map(|prefix| {
        let (key, _) = units.range(UnitKey { path: prefix.clone(), name: RunName::default() }..).next()?;
        key.path.as_encoded_bytes().starts_with(prefix.as_encoded_bytes()).then_some(key)
    })
}

#[cfg(test)]
mod tests {
    use cofferd_worker::text::Language;

    use super::*;

    #[test]
    fn open_files_come_first_and_a_failed_layer_holds_up_nobody() {
        let (directory, compiler) = ("/".into(), "cc".into());
        let command = Arc::new(CompileCommand {
            root: PathBuf::new(),
            directory,
            compiler,
            flags: Vec::new(),
            language: Language::C,
            is_header: false,
            links: Vec::new(),
        });
        let mut queue = WorkQueue::default();
        let mut layer = |parent| {
            Some(queue.add_planned(
                parent,
                command.clone(),
                "".into(),
                LayerContents::default(),
                Default::default(),
            ))
        };
        let (far, root) = (layer(None), layer(None));
        let top = layer(root);
        for (path, layer) in [("/a/a.c", None), ("/a/b.c", far), ("/n/m.c", root), ("/n/n.c", top)] {
            let (command, inputs) = (command.clone(), Digest::default());
            queue.add_unit(
                StaleUnit {
                    name: RunName::default(),
                    is_guessed: false,
                    path: path.into(),
                    command,
                    inputs,
                    starts: Vec::new(),
                    modules: Declarations::default(),
                },
                layer,
            );
        }
        let next = |queue: &mut WorkQueue| match queue.next(&[Path::new("/n/n.h")]) {
            Some(NextJob::Layer(id, ..)) => format!("layer {id}"),
            Some(NextJob::Unit(unit, _)) => unit.path.display().to_string(),
            None => "none".into(),
        };
        assert_eq!(next(&mut queue), "layer 1");
        queue.layer_failed(1);
        assert_eq!([(); 5].map(|()| next(&mut queue)), ["/n/n.c", "/n/m.c", "layer 0", "/a/a.c", "none"]);
    }
}
