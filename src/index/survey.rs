//! Compares the project on disk with the store, and works out what is to be indexed. It blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::index::file_key;
use cofferd_worker::protocol::input::{CompileCommand, Digest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::Backlog;
use super::commands::portable;
use super::known_variants::KnownVariants;
use super::layering::Layering;
use super::queue::{StaleUnit, WorkQueue};
use super::runs::{Listed, RunName};
use super::scanner::Scanner;
use super::scopes::ProjectSet;
use super::store::Store;
use super::transfer::Shard;
use super::watch_filter::WatchFilter;
use crate::project::scan::{Node, SearchPath};
use crate::project::{Inventory, Member, Problem, Projects, Standing};

pub struct Survey {
    pub queue: WorkQueue,
    /// How many files the databases list to keep indexed.
    pub units: usize,
    /// The units that were skipped and have not changed since.
    pub skipped: Skipped,
    /// The units that the configuration leaves out.
    pub excluded: Vec<PathBuf>,
    pub watch_filter: WatchFilter,
    pub folders: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

/// The units that could not be indexed, each with its inputs then.
pub type Skipped = FxHashMap<RunName, (PathBuf, Digest)>;

pub struct Surveyor<'a> {
    pub projects: &'a Projects,
    pub shard: Option<Shard>,
    pub skipped: Skipped,
    /// The sources that are to be indexed though no database lists them.
    pub adopted: BTreeSet<PathBuf>,
    /// Where layers go, if they can be had.
    pub precompiled: Option<PathBuf>,
    /// Whether units may be parsed over layers, and without the bodies in known headers.
    pub takes_shortcuts: bool,
    /// libclang's version, if a worker has told it yet.
    pub libclang: Option<String>,
}

impl Surveyor<'_> {
    pub fn survey(mut self, store: &mut Store) -> Survey {
        self.adopted.extend(store.runs().all().filter_map(|run| run.guessed.clone()));
        let Inventory { listing, mut members, left_out } = self.projects.inventory(&self.adopted);
        members.retain(|member| self.shard.is_none() || member.standing != Standing::Guessed);
        members.sort_by(|a, b| a.unit.path.as_os_str().cmp(b.unit.path.as_os_str()));
        let files: Vec<_> = members.chunk_by(|a, b| a.unit.path.as_os_str() == b.unit.path).collect();
        let (included, excluded): (Vec<&[Member]>, Vec<_>) =
            (self.shard.map_or(&files[..], |it| it.of(&files)).iter())
                .partition(|commands| commands.iter().all(|member| member.unit.is_indexed));
        let is_listed = |commands: &&[Member]| commands.iter().all(|it| it.standing != Standing::Guessed);
        let (listed, guessed): (Vec<_>, Vec<_>) = included.into_iter().partition(is_listed);

        let (intact, absent) = self.unshadowed_runs(store);
        let mut comparison = Comparison::new(&self, &intact);
        let listed: Vec<_> = listed.into_iter().flat_map(|commands| comparison.distinct(commands)).collect();
        comparison.add(listed);
        let units = comparison.listed.keys().map(|name| name.file).collect::<FxHashSet<_>>().len();
        // A source that a unit includes, as in a unity build, is no unit itself.
        let read = comparison.scanner.walk.nodes().iter().filter_map(Node::path).map(file_key);
        let read: FxHashSet<_> = read.collect();
        comparison.add(
            guessed.into_iter().flatten().filter(|it| !read.contains(&file_key(&it.unit.path))).collect(),
        );
        let left_out =
            left_out.into_iter().filter(|path| !read.contains(&file_key(path)) && self.shard.is_none());
        let left_out =
            left_out.filter_map(|path| Some((self.projects.graph().source(&path)?, path))).collect();

        let Comparison { mut scanner, listed, skipped, stale, search_paths, .. } = comparison;
        store.list(listed, intact.keys().copied().collect(), left_out);
        let queue = self.queue(stale, &mut scanner, store, &intact);
        for (spelled, real) in scanner.walk.linked_spellings() {
            let spellings = self.projects.spellings();
            if let Some(inside) = spellings.in_workspace(spelled) {
                spellings.learn(&inside, real);
            }
        }
        let files = members.iter().map(|member| &member.unit.path).chain(store.variants().map(|it| &it.path));
        let files = files.chain(&absent).map(PathBuf::as_path);
        let search_paths = search_paths.iter().flat_map(SearchPath::folders);
        let (watch_filter, folders) = WatchFilter::of(&listing, &scanner.walk, search_paths, files);
        let excluded =
            excluded.into_iter().filter(is_listed).filter_map(|it| Some(it.first()?.unit.path.clone()));
        Survey {
            queue,
            units,
            skipped,
            excluded: excluded.collect(),
            watch_filter,
            folders,
            problems: listing.problems,
        }
    }

    /// Also tells the store what its readers lack.
    fn queue(
        &self,
        stale: Vec<StaleUnit>,
        scanner: &mut Scanner,
        store: &mut Store,
        intact: &FxHashMap<RunName, Digest>,
    ) -> WorkQueue {
        let mut queue = WorkQueue::new(self.precompiled.clone());
        queue.takes_shortcuts = self.takes_shortcuts;
        if stale.is_empty() {
            return queue;
        }
        let graph = Arc::new(scanner.take_graph());
        store.expect(Backlog::new(graph.clone(), &stale, &store.runs().missing()));
        queue.known = KnownVariants::new(graph.clone(), store.known_variants().into_iter());
        if self.takes_shortcuts && self.precompiled.is_some() {
            let (existing, libclang, (usable, testers)) =
                (store.layers(), self.libclang.as_deref(), Default::default());
            Layering {
                scanner,
                graph: &graph,
                queue: &mut queue,
                existing,
                intact,
                libclang,
                usable,
                testers,
            }
            .plan(stale);
        } else {
            stale.into_iter().for_each(|unit| queue.add_unit(unit, None));
        }
        queue
    }

    /// [`Store::intact_runs`], less those for which a new file shadows an include that the scan cannot follow.
    /// With them come the paths where one would.
    fn unshadowed_runs(&self, store: &mut Store) -> (FxHashMap<RunName, Digest>, Vec<PathBuf>) {
        store.trust(self.projects.graph());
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

/// Compares units with their runs.
struct Comparison<'a> {
    surveyor: &'a Surveyor<'a>,
    /// The inputs of each run that still holds.
    intact: &'a FxHashMap<RunName, Digest>,
    scanner: Scanner<'a>,
    /// The number of each project.
    projects: FxHashMap<Digest, usize>,
    /// The interfaces of modules that no database lists, and that were taken as units.
    interfaces: FxHashSet<PathBuf>,
    search_paths: Vec<SearchPath>,
    listed: Listed,
    skipped: Skipped,
    stale: Vec<StaleUnit>,
}

impl<'a> Comparison<'a> {
    fn new(surveyor: &'a Surveyor, intact: &'a FxHashMap<RunName, Digest>) -> Self {
        let (projects, interfaces, search_paths, listed, skipped, stale) = Default::default();
        let scanner = Scanner::new(surveyor.projects);
        Self { surveyor, intact, scanner, projects, interfaces, search_paths, listed, skipped, stale }
    }

    /// Of one file's commands, the first and each that gives it other code.
    fn distinct<'m>(&mut self, commands: &'m [Member]) -> Vec<&'m Member> {
        let mut seen = FxHashSet::default();
        let is_new =
            |member: &&Member| commands.len() == 1 || seen.insert(self.scanner.configuration(&member.unit));
        commands.iter().filter(is_new).collect()
    }

    fn add(&mut self, members: Vec<&Member>) {
        // Units that are built alike share their command, which is looked at once.
        let mut by_command: FxHashMap<_, Vec<_>> = FxHashMap::default();
        members
            .into_iter()
            .for_each(|it| by_command.entry(Arc::as_ptr(&it.unit.command)).or_default().push(it));
        let mut by_search: BTreeMap<SearchPath, Vec<(&Member, Digest)>> = BTreeMap::new();
        for alike in by_command.into_values() {
            let Some(command) = alike.first().map(|member| &member.unit.command) else { continue };
            let digest = portable(command);
            by_search
                .entry(SearchPath::of(command))
                .or_default()
                .extend(alike.iter().map(|&it| (it, digest)));
        }
        for (search, mut members) in by_search {
            members.sort_by_key(|&(member, digest)| (member.unit.path.as_os_str(), digest));
            for (member, digest) in members {
                let mut paths = vec![member.unit.path.clone()];
                while let Some(path) = paths.pop() {
                    let name = RunName { file: file_key(&path), command: digest };
                    paths.extend(self.compare(&search, member, path, name).into_iter().flatten());
                }
            }
            self.search_paths.push(search);
        }
    }

    /// Gives the interfaces that no database lists, which are indexed with their first importer's command.
    fn compare(
        &mut self,
        search: &SearchPath,
        member: &Member,
        path: PathBuf,
        name: RunName,
    ) -> Option<Vec<PathBuf>> {
        let command: Arc<CompileCommand> = member.unit.command.clone();
        let mut starts = self.scanner.starts(search, &path, &command)?;
        let (modules, interfaces) = self.scanner.modules(*starts.first()?);
        starts.extend(interfaces.keys().filter_map(|interface| self.scanner.walk.file(interface)));
        let inputs = self.scanner.closure(search, &starts, |_| {});
        let count = self.projects.len();
        let number = member.project.map(|project| *self.projects.entry(project).or_insert(count));
        self.listed.insert(name, number.map_or(ProjectSet::ALL, ProjectSet::of));
        if let Some(failure) = self.surveyor.skipped.get(&name).filter(|(_, then)| *then == inputs) {
            self.skipped.insert(name, failure.clone());
        } else if self.intact.get(&name) != Some(&inputs) {
            let is_guessed = member.standing == Standing::Guessed;
            self.stale.push(StaleUnit { name, path, command, inputs, starts, modules, is_guessed });
        }
        let is_new = |(path, is_listed): &(PathBuf, bool)| !is_listed && self.interfaces.insert(path.clone());
        Some(interfaces.into_iter().filter(is_new).map(|(path, _)| path).collect())
    }
}
