//! Puts stale units into the queue, each over the best layer that exists and then over new ones. It blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use cofferd_worker::jobs::index::Word;
use cofferd_worker::jobs::index::layer::Record;
use cofferd_worker::protocol::input::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

use super::commands::{layer_key, macro_settings};
use super::graph::Graph;
use super::layers::{BuiltLayer, Header, LayerContents, Layers};
use super::planner::{self, GROUP_SIZE};
use super::queue::{LayerId, StaleUnit, WorkQueue};
use super::runs::RunName;
use super::scanner::Scanner;
use crate::modules::Declarations;
use crate::project::scan::{FileId, MacroChange, Node, SearchPath};

pub struct Layering<'a, 'g> {
    pub scanner: &'a mut Scanner<'g>,
    pub graph: &'a Graph,
    pub queue: &'a mut WorkQueue,
    pub existing: Layers,
    /// The runs that still hold.
    pub intact: &'a FxHashMap<RunName, Digest>,
    /// libclang's version, if a worker has told it yet.
    pub libclang: Option<&'a str>,
    /// For each existing layer that was tried, its place in the queue.
    pub usable: FxHashMap<RunName, Option<LayerId>>,
    /// For each macro that was asked about, the files that test it or include one that does.
    pub testers: FxHashMap<Word, FxHashSet<FileId>>,
}

impl Layering<'_, '_> {
    pub fn plan(&mut self, stale: Vec<StaleUnit>) {
        let mut by_key: BTreeMap<Digest, Vec<_>> = BTreeMap::new();
        let mut keys = FxHashMap::default();
        for unit in stale {
            if unit.modules == Declarations::default() {
                let key = *keys.entry(Arc::as_ptr(&unit.command)).or_insert_with(|| layer_key(&unit.command));
                by_key.entry(key).or_default().push(unit);
            } else {
                self.queue.add_unit(unit, None);
            }
        }
        let mut tested = FxHashMap::<Word, Vec<FileId>>::default();
        for (file, node) in self.graph.nodes() {
            if let Node::File { source, .. } = node {
                source.tested.iter().for_each(|&word| tested.entry(word).or_default().push(file));
            }
        }
        for (key, units) in by_key {
            // They are in the order of their search paths, and then of their own.
            let (size, mut units) =
                (units.len().div_ceil(units.len().div_ceil(GROUP_SIZE)), units.into_iter());
            while units.len() > 0 {
                let mut groups: BTreeMap<Option<LayerId>, (Vec<_>, Vec<_>)> = BTreeMap::new();
                for unit in units.by_ref().take(size) {
                    let headers = self.headers(&unit, &tested);
                    let is_alike = |layer: &&Arc<BuiltLayer>| layer.contents.has_settings_of(&headers);
                    let existing = self.existing.clone();
                    let base = existing.within(key, &headers).filter(is_alike).find_map(|it| self.adopt(it));
                    groups.entry(base).or_default().extend([(unit, headers)]);
                }
                groups
                    .into_iter()
                    .for_each(|(base, (units, headers))| self.plan_group(key, base, units, &headers));
            }
        }
    }

    /// The headers of a unit that may go into a layer. Each is marked with those of the command's macros that it
    /// tests. One that tests a macro of the unit's own text is left out.
    fn headers(&mut self, unit: &StaleUnit, tested: &FxHashMap<Word, Vec<FileId>>) -> Vec<Header> {
        let (walk, view) = self.scanner.under(&SearchPath::of(&unit.command));
        let mut headers = Header::all_of(walk, view, &unit.starts);
        let mut testers = |name: Word| {
            let direct = tested.get(&name)?;
            self.testers.entry(name).or_insert_with(|| self.graph.above(direct));
            Some(name)
        };
        let mut settings = macro_settings(&unit.command);
        settings.retain(|&(name, _)| testers(name).is_some());
        let last = headers.iter().map(|header| header.offset).max().unwrap_or(0);
        let own =
            unit.starts.first().and_then(|&main| walk.source(main)).into_iter().flat_map(|it| &it.macros);
        let is_early = |it: &&MacroChange| it.is_sure && !it.is_string && it.offset < last;
        let early: Vec<_> = own.filter(is_early).filter(|it| testers(it.name).is_some()).collect();
        let tests =
            |header: &Header, name| self.testers.get(&name).is_some_and(|it| it.contains(&header.file));
        headers.retain(|header| !early.iter().any(|it| it.offset < header.offset && tests(header, it.name)));
        for header in &mut headers {
            let values = settings.iter().filter(|&&(name, _)| tests(header, name));
            header.key.setting = values.fold(0, |sum, (_, value)| sum ^ value.0 as u16);
        }
        headers
    }

    fn plan_group(
        &mut self,
        key: Digest,
        base: Option<LayerId>,
        units: Vec<StaleUnit>,
        headers: &[Vec<Header>],
    ) {
        let bare = LayerContents { command: key, ..LayerContents::default() };
        let plan = planner::plan(headers, base.and_then(|base| self.queue.contents(base)).unwrap_or(&bare));
        let mut places = Vec::new();
        let place =
            |places: &[LayerId], layer: Option<usize>| layer.and_then(|it| places.get(it).copied()).or(base);
        for layer in plan.layers {
            let Some(first) = units.get(layer.unit) else { break };
            // Only the outermost headers get an `#include`. The others come with them, and may refuse to be
            // included directly.
            let files: FxHashSet<_> = layer.headers.iter().map(|header| header.file).collect();
            let roots = layer.headers.iter().filter(|header| !files.contains(&header.includer.0));
            let text: String = roots.filter_map(|root| root.directive(&self.scanner.walk)).collect();
            let starts: Vec<_> = files.into_iter().chain(first.starts.iter().skip(1).copied()).collect();
            let inputs = self.scanner.closure(&SearchPath::of(&first.command), &starts, |_| {});
            let (parent, command) = (place(&places, layer.parent), first.command.clone());
            places.push(self.queue.add_planned(
                parent,
                command,
                text.into(),
                layer.contents,
                (inputs, starts),
            ));
        }
        for (unit, top_layer) in units.into_iter().zip(plan.top_layers) {
            self.queue.add_unit(unit, place(&places, top_layer));
        }
    }

    /// Puts an existing layer into the queue, if it and the file indexes of its headers are up to date.
    fn adopt(&mut self, layer: &Arc<BuiltLayer>) -> Option<LayerId> {
        let name = RunName::of_layer(&layer.record);
        *self.usable.entry(name).or_insert_with(|| {
            let chain = || Record::verified_chain(&layer.record, self.libclang);
            let is_usable = self.intact.contains_key(&name) && chain().is_some();
            is_usable.then(|| self.queue.add_built(layer))
        })
    }
}
