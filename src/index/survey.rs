//! Compares the project on disk with the store, and works out what is to be indexed. It blocks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::jobs::index::layer::Record;
use cofferd_worker::protocol::index::file_key;
use cofferd_worker::protocol::input::{CompileCommand, Digest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::known_variants::KnownVariants;
use super::layers::{BuiltLayer, Header, LayerContents, Layers, command_key};
use super::planner;
use super::planner::GROUP_SIZE;
use super::queue::{StaleUnit, WorkQueue};
use super::store::Store;
use super::transfer::Shard;
use super::watch_filter::WatchFilter;
use crate::modules::{Declarations, Providers};
use crate::project::scan::{FileId, Node, SearchPath, View, Walk};
use crate::project::{Listing, ProjectUnit, Projects};

pub struct Survey {
    pub queue: WorkQueue,
    /// How many units there are to keep indexed.
    pub units: usize,
    /// The units that were skipped and have not changed since.
    pub skipped: Skipped,
    /// The units that the configuration leaves out.
    pub excluded: Vec<PathBuf>,
    pub watch_filter: WatchFilter,
    pub folders: Vec<PathBuf>,
}

/// By [`file_key`], the units that could not be indexed, each with its inputs then.
pub type Skipped = FxHashMap<Digest, (PathBuf, Digest)>;

pub struct Surveyor<'a> {
    pub projects: &'a Projects,
    pub shard: Option<Shard>,
    pub skipped: Skipped,
    /// Where layers go, if they can be had.
    pub precompiled: Option<PathBuf>,
    /// Whether units may be parsed over layers, and without the bodies in known headers.
    pub takes_shortcuts: bool,
    /// libclang's version, if a worker has told it yet.
    pub libclang: Option<String>,
}

impl Surveyor<'_> {
    pub fn survey(self, listing: &Listing, store: &mut Store) -> Survey {
        let mut by_search: BTreeMap<SearchPath, Vec<&ProjectUnit>> = BTreeMap::new();
        let mut sorted: Vec<_> = listing.units.iter().collect();
        sorted.sort_by_key(|unit| unit.path.as_os_str());
        let (included, excluded): (Vec<&ProjectUnit>, Vec<_>) = self
            .shard
            .map_or(&sorted[..], |shard| shard.of(&sorted))
            .iter()
            .partition(|unit| unit.is_indexed);
        // Units that are built alike share their command, which is looked at once.
        let mut by_command: FxHashMap<_, Vec<_>> = FxHashMap::default();
        included
            .into_iter()
            .for_each(|unit| by_command.entry(Arc::as_ptr(&unit.command)).or_default().push(unit));
        let mut digests = FxHashMap::default();
        for (address, units) in by_command {
            let Some(ProjectUnit { command, .. }) = units.first() else { continue };
            digests.insert(address, portable(command));
            by_search.entry(SearchPath::of(command)).or_default().extend(units);
        }
        by_search.values_mut().for_each(|units| units.sort_by_key(|unit| unit.path.as_os_str()));
        let (intact, absent) = self.unshadowed_runs(store);
        let mut scan = Scan {
            walk: Walk::new(self.projects.graph()),
            providers: None,
            intact,
            layers: store.layers(),
            usable: FxHashMap::default(),
            marks: Vec::new(),
            rounds: 0,
            includes: Vec::new(),
            queue: WorkQueue::new(self.precompiled.clone()),
            surveyor: &self,
        };
        scan.queue.takes_shortcuts = self.takes_shortcuts;
        let (mut listed, mut skipped) = (FxHashSet::default(), Skipped::default());
        let mut adopted = FxHashSet::default();
        for (search, units) in &by_search {
            let mut view = scan.walk.view(search);
            let mut stale = Vec::new();
            let mut units: Vec<_> = units.iter().map(|unit| (unit.path.clone(), &unit.command)).collect();
            while let Some((path, command)) = units.pop() {
                let Some(main) = scan.walk.file(command.name_of(&path)) else { continue };
                let (modules, interfaces) = scan.modules(main);
                // An interface that no database lists is indexed with its first importer's command.
                let unlisted =
                    interfaces.iter().filter(|&(path, is_listed)| !is_listed && adopted.insert(path.clone()));
                units.extend(unlisted.map(|(path, _)| (path.clone(), command)));
                let mut starts = [vec![main], scan.walk.forced(&view, command)].concat();
                starts.extend(interfaces.keys().filter_map(|interface| scan.walk.file(interface)));
                let inputs = (digests.get(&Arc::as_ptr(command)), scan.closure(&mut view, &starts));
                let (name, inputs) = (file_key(&path), Digest::of(&inputs));
                listed.insert(name);
                if let Some(failure) = self.skipped.get(&name).filter(|(_, then)| *then == inputs) {
                    skipped.insert(name, failure.clone());
                } else if scan.intact.get(&name) != Some(&inputs) {
                    stale.push(StaleUnit { path, command: command.clone(), inputs, starts, modules });
                }
            }
            scan.plan(&mut view, stale);
            scan.note_includes(&view);
        }

        let Scan { walk, mut queue, includes, .. } = scan;
        for (spelled, real) in walk.linked_spellings() {
            let spellings = self.projects.spellings();
            if let Some(inside) = spellings.in_workspace(spelled) {
                spellings.learn(&inside, real);
            }
        }
        let search_paths = by_search.keys().flat_map(SearchPath::folders);
        let units = by_search.values().flatten().map(|unit| unit.path.as_path());
        let files = units.chain(store.variants().map(|variant| variant.path.as_path()));
        let files = files.chain(absent.iter().map(PathBuf::as_path));
        let (watch_filter, folders) = WatchFilter::of(listing, &walk, search_paths, files);
        if !queue.is_empty() {
            queue.known = KnownVariants::new(&walk, includes, store.variants());
        }
        let units = listed.len();
        store.list(listed);
        let excluded = excluded.into_iter().map(|unit| unit.path.clone()).collect();
        Survey { queue, units, skipped, excluded, watch_filter, folders }
    }

    /// [`Store::intact_runs`], less those for which a new file shadows an include that the scan cannot follow.
    /// With them come the paths where one would.
    fn unshadowed_runs(&self, store: &mut Store) -> (FxHashMap<Digest, Digest>, Vec<PathBuf>) {
        let (mut intact, root) = (store.intact_runs(), self.projects.root().unwrap_or(Path::new("")));
        let mut exists = FxHashMap::default();
        for (run, path) in store.absent() {
            if *exists.entry(path).or_insert_with(|| root.join(path).exists()) {
                intact.remove(&run);
            }
        }
        (intact, exists.into_keys().map(|path| root.join(path)).collect())
    }
}

/// A digest of a command that is the same in every checkout.
fn portable(command: &CompileCommand) -> Digest {
    let paths = [&command.directory, &command.compiler].map(|path| path.to_string_lossy());
    let words = paths.iter().map(|path| &**path).chain(command.flags.iter().map(String::as_str));
    let text = words.collect::<Vec<_>>().join("\0").replace(&*command.root.to_string_lossy(), "\x01");
    Digest::of(&(text, command.language, command.is_header))
}

struct Scan<'a> {
    surveyor: &'a Surveyor<'a>,
    walk: Walk<'a>,
    /// Found when the first unit imports a module.
    providers: Option<Providers>,
    /// The inputs of each run that still holds.
    intact: FxHashMap<Digest, Digest>,
    layers: Layers,
    /// For each existing layer that was tried, by the name of its run, its place in the queue.
    usable: FxHashMap<Digest, Option<usize>>,
    /// For each file: the digest of its path and content, and the last round that reached it.
    marks: Vec<(u64, u32)>,
    rounds: u32,
    /// For each file, what it includes under any search path.
    includes: Vec<Vec<FileId>>,
    queue: WorkQueue,
}

impl Scan<'_> {
    /// The digest of the paths and contents of all files that `starts` lead to.
    fn closure(&mut self, view: &mut View, starts: &[FileId]) -> u64 {
        self.rounds += 1;
        let root = self.surveyor.projects.root().unwrap_or(Path::new(""));
        let (mut sum, mut pending) = (0u64, starts.to_vec());
        while let Some(file) = pending.pop() {
            let unmarked = self.walk.nodes().get(self.marks.len()..).unwrap_or_default();
            self.marks.extend(unmarked.iter().map(|node| match node {
                Node::File { path, source, .. } => {
                    (Digest::of(&(path.strip_prefix(root).unwrap_or(path).as_os_str(), source.content)).0, 0)
                }
                Node::Unfound { name } => (Digest::of(name).0, 0),
            }));
            if let Some((digest, round)) =
                self.marks.get_mut(file.0 as usize).filter(|it| it.1 != self.rounds)
            {
                (sum, *round) = (sum.wrapping_add(*digest), self.rounds);
                pending.extend(self.walk.edges(view, file).iter().map(|edge| edge.target));
            }
        }
        sum
    }

    /// What a unit says about modules, and the interfaces that it imports at any depth. With each of those
    /// comes whether a database lists it.
    fn modules(&mut self, main: FileId) -> (Declarations, BTreeMap<PathBuf, bool>) {
        let own = self.walk.source(main).map(|source| Declarations::of(&source.modules)).unwrap_or_default();
        let (mut interfaces, mut pending) = (BTreeMap::new(), own.imports.clone());
        let projects = self.surveyor.projects;
        while let (Some(name), Some(importer)) = (pending.pop(), self.walk.path(main)) {
            let providers = self.providers.get_or_insert_with(|| Providers::scan(projects, importer));
            if let Some(provider) = providers.find(&name, importer)
                && interfaces.insert(provider.path.clone(), provider.command.is_some()).is_none()
                && let Some(source) = projects.graph().source(&provider.path)
            {
                pending.extend(Declarations::of(&source.modules).imports);
            }
        }
        (own, interfaces)
    }

    fn note_includes(&mut self, view: &View) {
        self.includes.resize(self.walk.nodes().len(), Vec::new());
        for (file, edges) in view.edges() {
            let Some(includes) = self.includes.get_mut(file.0 as usize) else { continue };
            includes.extend(edges.iter().map(|edge| edge.target));
            includes.sort_unstable();
            includes.dedup();
        }
    }

    /// Adds units to the queue, each over the best layer that exists and then over new ones.
    fn plan(&mut self, view: &mut View, mut stale: Vec<StaleUnit>) {
        stale.sort_by_cached_key(|unit| (command_key(&unit.command), unit.path.clone()));
        let mut stale = stale.into_iter().peekable();
        while let Some(command) = stale.peek().map(|unit| command_key(&unit.command)) {
            let alike = std::iter::from_fn(|| stale.next_if(|unit| command_key(&unit.command) == command));
            let mut groups: BTreeMap<Option<usize>, (Vec<_>, Vec<_>)> = BTreeMap::new();
            for unit in alike.take(GROUP_SIZE) {
                let can_be_layered = self.surveyor.takes_shortcuts
                    && self.surveyor.precompiled.is_some()
                    && unit.modules == Declarations::default();
                let main = unit.starts.first().filter(|_| can_be_layered);
                let headers =
                    main.map(|&main| Header::all_of(&mut self.walk, view, main)).unwrap_or_default();
                let base = self.layers.clone().within(command, &headers).find_map(|layer| self.adopt(layer));
                groups.entry(base).or_default().extend([(unit, headers)]);
            }
            for (base, (units, headers)) in groups {
                self.plan_group(view, command, base, units, &headers);
            }
        }
    }

    fn plan_group(
        &mut self,
        view: &mut View,
        command: Digest,
        base: Option<usize>,
        units: Vec<StaleUnit>,
        headers: &[Vec<Header>],
    ) {
        // Take the unit with the fewest `starts`: they are then only itself and its forced includes.
        let Some(first) = units.iter().min_by_key(|unit| unit.starts.len()) else { return };
        let bare = LayerContents { command, ..LayerContents::default() };
        let plan = planner::plan(headers, base.and_then(|base| self.queue.contents(base)).unwrap_or(&bare));
        let mut places = Vec::new();
        let place =
            |places: &[usize], layer: Option<usize>| layer.and_then(|it| places.get(it).copied()).or(base);
        for layer in plan.layers {
            // Only the outermost headers get an `#include`. The others come with them, and may refuse to be
            // included directly.
            let files: FxHashSet<_> = layer.headers.iter().map(|header| header.file).collect();
            let roots = layer.headers.iter().filter(|header| !files.contains(&header.includer.0));
            let text: String = roots.filter_map(|root| root.directive(&self.walk)).collect();
            let starts: Vec<_> = files.into_iter().chain(first.starts.iter().skip(1).copied()).collect();
            let inputs = Digest(self.closure(view, &starts));
            let parent = place(&places, layer.parent);
            places.push(self.queue.add_planned(
                parent,
                first.command.clone(),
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
    fn adopt(&mut self, layer: &Arc<BuiltLayer>) -> Option<usize> {
        let name = file_key(&layer.record);
        *self.usable.entry(name).or_insert_with(|| {
            let chain = || Record::verified_chain(&layer.record, self.surveyor.libclang.as_deref());
            let is_usable = self.intact.contains_key(&name) && chain().is_some();
            is_usable.then(|| self.queue.add_built(layer))
        })
    }
}
