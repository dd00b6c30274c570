//! Answers questions from one state of the store.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use cofferd_worker::protocol::index::{Variant, file_key};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolId};
use cofferd_worker::protocol::rows::{Declared, Key, Mention, Row, Table};
use cofferd_worker::protocol::shortage::Shortage;
use cofferd_worker::protocol::wire;
use cofferd_worker::text::FileRange;
use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::Backlog;
use super::runs::{Run, RunName};
use super::scopes::ProjectSet;
use super::segment::{Segment, StoredVariant};
use super::symbol_table::{Among, Name, SymbolTable};
use crate::project::scan::Source;

/// Of the symbols with one name, such as `size`, only so many of the most used count towards its uses.
const SAME_NAMES_COUNTED: usize = 16;

/// A place where a symbol is named.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub range: FileRange,
    pub roles: Roles,
    /// The function, class or global variable that it is written in.
    pub container: Option<SymbolId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub symbol: Symbol,
    /// Sorted and never empty. Definitions are among them.
    pub declarations: Vec<Site>,
}

/// A segment, and for each of its file indexes, the projects that need it.
pub(super) struct Part {
    pub segment: Arc<Segment>,
    pub projects: Vec<ProjectSet>,
}

/// What the store lacks of the project.
#[derive(Clone, Default)]
pub(super) struct Outstanding {
    /// `None` once all its units are stored.
    pub backlog: Option<Arc<Backlog>>,
    /// Those of its units that are not stored yet, each with its inputs.
    pub units: FxHashMap<RunName, Digest>,
    /// The sources that no database lists, and that nothing has asked for.
    pub left_out: Arc<[(Arc<Source>, PathBuf)]>,
}

impl Outstanding {
    /// A unit that failed has a run without inputs.
    pub fn note(&mut self, run: &Run) {
        if self.units.get(&run.name).is_some_and(|inputs| [*inputs, Digest::default()].contains(&run.inputs))
        {
            self.units.remove(&run.name);
        }
        self.backlog.take_if(|_| self.units.is_empty());
    }
}

/// What one segment has under a key.
struct Rows<'a> {
    part: &'a Part,
    key: Key,
    bytes: Vec<u8>,
}

impl Part {
    fn rows(&self, key: Key) -> Rows<'_> {
        Rows { part: self, key, bytes: self.segment.block_with(key) }
    }
}

impl<'a> Rows<'a> {
    fn rows(&self) -> impl Iterator<Item = (&'a StoredVariant, Row<'_>)> {
        let Part { segment, projects } = self.part;
        let rows =
            Row::all(&self.bytes).skip_while(|row| row.key != self.key).take_while(|row| row.key == self.key);
        let live =
            rows.filter(|row| projects.get(row.variant as usize).is_some_and(|it| *it != ProjectSet::NONE));
        live.filter_map(|row| Some((&**segment.head.variants.get(row.variant as usize)?, row)))
    }
}

#[derive(Default)]
struct Shared {
    parts: Vec<Part>,
    outstanding: Outstanding,
    /// By [`file_key`]. Empty unless files belong to different projects.
    projects: OnceLock<FxHashMap<Digest, ProjectSet>>,
    met_change: AtomicBool,
    failed_opens: AtomicUsize,
}

/// The index as it was at one moment. It is cheap to clone, and its calls read the disk.
///
/// What lies in a file that has changed on disk since is left out. Unsaved buffers are the caller's to lay over it.
#[derive(Clone, Default)]
pub struct Reader(Arc<Shared>);

impl Reader {
    pub(super) fn new(parts: Vec<Part>, outstanding: Outstanding) -> Self {
        Self(Arc::new(Shared { parts, outstanding, ..Shared::default() }))
    }

    pub(super) fn backlog(&self) -> Option<&Backlog> {
        self.0.outstanding.backlog.as_deref()
    }

    pub(super) fn left_out(&self) -> &[(Arc<Source>, PathBuf)] {
        &self.0.outstanding.left_out
    }

    /// Whether a unit is stale, and its new run is not stored yet.
    pub(super) fn awaits(&self, unit: RunName) -> bool {
        self.0.outstanding.units.contains_key(&unit)
    }

    /// The projects whose units read a file. One that is not indexed may be of any.
    pub fn projects_of(&self, path: &Path) -> ProjectSet {
        let gather = || {
            let (mut files, first) =
                (FxHashMap::default(), self.live().next().map(|(_, _, projects)| projects));
            if self.live().any(|(_, _, projects)| Some(projects) != first) {
                for (_, file, projects) in self.live() {
                    *files.entry(file_key(&file.variant.path)).or_insert(ProjectSet::NONE) |= projects;
                }
            }
            files
        };
        let files = self.0.projects.get_or_init(gather);
        (!files.is_empty()).then(|| files.get(&file_key(path)).copied()).flatten().unwrap_or(ProjectSet::ALL)
    }

    /// The projects in which a symbol is the one that it is in `origin`: those that share a file that declares it.
    pub fn projects_sharing(&self, symbol: SymbolId, origin: ProjectSet) -> ProjectSet {
        if origin == ProjectSet::ALL {
            return origin;
        }
        let blocks = self.blocks(symbol, Table::Declarations);
        origin.joined(
            blocks.iter().flat_map(Rows::rows).map(|(it, _)| self.projects_of(&it.variant.path)).collect(),
        )
    }

    /// False once an answer lacked something, because a file had changed or the store is damaged.
    pub fn is_sound(&self) -> bool {
        !self.0.met_change.load(Ordering::Relaxed) && !self.is_damaged()
    }

    pub fn is_damaged(&self) -> bool {
        self.0.parts.iter().any(|part| part.segment.is_damaged())
    }

    /// How often a file was left out of an answer, because no descriptor was free to check it.
    pub fn failed_opens(&self) -> usize {
        self.0.failed_opens.load(Ordering::Relaxed)
    }

    /// Each variant that some unit needs. Its file may have changed since.
    pub fn files(&self) -> impl Iterator<Item = &Variant> {
        self.live_variants().map(|file| &file.variant)
    }

    /// The files among `paths` that are indexed as they are on disk.
    pub fn current_among<'a>(&self, paths: &'a [PathBuf]) -> FxHashSet<&'a Path> {
        let wanted: FxHashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let is_current = |file: &StoredVariant| file.is_fresh().unwrap_or(false);
        let known =
            self.live_variants().filter_map(|file| Some((*wanted.get(file.variant.path.as_path())?, file)));
        known.filter(|(_, file)| is_current(file)).map(|(path, _)| path).collect()
    }

    fn live_variants(&self) -> impl Iterator<Item = &StoredVariant> {
        self.live().map(|(_, file, _)| file)
    }

    /// Each with its segment and its place there, and with the projects that need it.
    fn live(&self) -> impl Iterator<Item = ((&Segment, usize), &StoredVariant, ProjectSet)> {
        let all = self.0.parts.iter().flat_map(|Part { segment, projects }| {
            let files = segment.head.variants.iter().zip(projects).enumerate();
            files.map(move |(place, (file, &projects))| ((&**segment, place), &**file, projects))
        });
        all.filter(|&(_, _, projects)| projects != ProjectSet::NONE)
    }

    /// `None` if no indexed file declares it.
    pub fn symbol(&self, symbol: SymbolId) -> Option<Entry> {
        let mut rows = self.declared(symbol);
        rows.retain(|(file, ..)| self.is_fresh(file));
        let declarations = sites(rows.iter().map(|(file, _, mentions)| (*file, mentions)));
        rows.into_iter()
            .map(|(_, symbol, _)| symbol)
            .reduce(complete)
            .map(|symbol| Entry { symbol, declarations })
    }

    /// Every occurrence, declarations too, sorted. It also takes a [`SymbolId::unresolved`].
    pub fn references(&self, symbol: SymbolId) -> Vec<Site> {
        self.occurrences(symbol, |file| self.is_fresh(file))
    }

    /// The same in some of the files. No other is looked at.
    pub fn references_in(&self, symbol: SymbolId, is_wanted: impl Fn(&Path) -> bool) -> Vec<Site> {
        self.occurrences(symbol, |file| is_wanted(&file.variant.path) && self.is_fresh(file))
    }

    /// The occurrences that are wanted, in the files nearest to `origin` that hold `enough` of them. Only those
    /// files are looked at, however many name the symbol.
    pub fn references_near(
        &self,
        symbol: SymbolId,
        origin: &Path,
        enough: usize,
        is_wanted: impl Fn(&Site) -> bool,
    ) -> Vec<Site> {
        let blocks = self.blocks_naming(symbol);
        let rows: Vec<_> = blocks.iter().flat_map(Rows::rows).collect();
        let places = rows.iter().map(|(file, _)| file.variant.path.as_path());
        let mut nearest: BinaryHeap<_> =
            places.zip(0usize..).map(|(path, row)| (nearness(path, origin), Reverse(path), row)).collect();
        let mut found = Vec::new();
        while let Some(&(_, path, _)) = nearest.peek().filter(|_| found.len() < enough) {
            let in_file =
                std::iter::from_fn(|| Some(PeekMut::pop(nearest.peek_mut().filter(|it| it.1 == path)?).2));
            let fresh = in_file.filter_map(|row| rows.get(row)).filter(|(file, _)| self.is_fresh(file));
            found.extend(sites_in(fresh.copied()).into_iter().filter(&is_wanted));
        }
        found
    }

    /// What [`Table::Links`] has for a symbol, in the files that are wanted.
    pub fn linked(&self, symbol: SymbolId, is_wanted: impl Fn(&Path) -> bool) -> Vec<SymbolId> {
        let blocks = self.blocks(symbol, Table::Links);
        let rows = blocks.iter().flat_map(Rows::rows);
        let rows = rows.filter(|(file, _)| is_wanted(&file.variant.path) && self.is_fresh(file));
        let mut linked: Vec<_> =
            rows.flat_map(|(_, row)| wire::decode::<Vec<_>>(row.value)).flatten().collect();
        linked.sort_unstable();
        linked.dedup();
        linked
    }

    /// Every occurrence in a file, in order.
    pub fn in_file(&self, path: &Path) -> Vec<(SymbolId, Site)> {
        let mut found = Vec::new();
        for ((segment, place), file, _) in self.live() {
            if file.variant.path.as_os_str() == path && self.is_fresh(file) {
                let blocks = segment.blocks_of(place);
                for row in
                    blocks.iter().flat_map(|it| Row::all(it)).filter(|row| row.variant as usize == place)
                {
                    found.extend(row.mentions().map(|mention| (row.key.symbol, site(file, &mention))));
                }
            }
        }
        found.sort_unstable_by_key(|(symbol, it)| {
            (it.range.start, *symbol, it.range.end, it.roles, it.container)
        });
        found.dedup_by_key(|(symbol, site)| (site.range.start, *symbol, site.range.end, site.roles));
        found
    }

    /// The symbols with exactly this name, once for each segment, though they may be gone. It reads nothing from disk.
    pub fn names(&self, name: &str) -> impl Iterator<Item = Name<'_>> {
        self.symbol_tables().flat_map(move |table| table.named(name)).map(|(name, _)| name)
    }

    /// The symbols with exactly this name.
    pub fn named(&self, name: &str) -> Vec<Entry> {
        let names = self.symbol_tables().flat_map(|table| table.named(name));
        let mut seen = FxHashSet::default();
        names.filter(|(name, _)| seen.insert(name.id)).filter_map(|(name, _)| self.symbol(name.id)).collect()
    }

    /// Roughly how many files use symbols of this name. It reads nothing from disk.
    pub fn uses_of_name(&self, name: &str) -> u32 {
        let names = self.symbol_tables().flat_map(|table| table.named(name).take(SAME_NAMES_COUNTED));
        names.fold(0, |sum, (_, uses)| sum.saturating_add(uses))
    }

    pub(super) fn symbol_tables(&self) -> impl Iterator<Item = &SymbolTable> {
        self.0.parts.iter().map(|part| &part.segment.head.symbols)
    }

    /// A symbol at its most telling declaration. It looks at one file, however many declare the symbol.
    pub fn foremost(&self, symbol: SymbolId, among: Among) -> Option<(Symbol, Site)> {
        let rows = self.declared(symbol).into_iter();
        let mut rows = rows.filter(|(file, ..)| among == Among::All || file.variant.is_header);
        let (file, symbol, mentions) = rows.find(|(file, ..)| self.is_fresh(file))?;
        let mention = mentions.iter().min_by_key(|mention| !mention.roles.contains(Roles::DEFINITION))?;
        Some((symbol, site(file, mention)))
    }

    /// Those of files with a definition first.
    fn declared(&self, id: SymbolId) -> Vec<(&StoredVariant, Symbol, Vec<Mention>)> {
        let mut found = Vec::new();
        for part in &self.0.parts {
            let Some((Name { name, scope, .. }, _)) = part.segment.head.symbols.get(id) else { continue };
            for (file, row) in part.rows(Key { symbol: id, table: Table::Declarations }).rows() {
                let Some(Declared { kind, flags, bases, details }) = row.declared() else { continue };
                let (name, scope) = (name.into(), scope.into());
                let symbol = Symbol { id, kind, flags, name, scope, bases, holders: Vec::new(), details };
                found.push((file, symbol, row.mentions().collect::<Vec<_>>()));
            }
        }
        found.sort_by_key(|&(file, _, ref mentions)| {
            (!mentions.iter().any(|it| it.roles.contains(Roles::DEFINITION)), file.variant.path.as_os_str())
        });
        found
    }

    fn occurrences(&self, symbol: SymbolId, is_wanted: impl Fn(&StoredVariant) -> bool) -> Vec<Site> {
        let blocks = self.blocks_naming(symbol);
        sites_in(blocks.iter().flat_map(Rows::rows).filter(|(file, _)| is_wanted(file)))
    }

    fn blocks_naming(&self, symbol: SymbolId) -> Vec<Rows<'_>> {
        let tables = [Table::Declarations, Table::Uses].into_iter();
        tables.flat_map(|table| self.blocks(symbol, table)).collect()
    }

    fn blocks(&self, symbol: SymbolId, table: Table) -> Vec<Rows<'_>> {
        self.0.parts.iter().map(|part| part.rows(Key { symbol, table })).collect()
    }

    fn is_fresh(&self, file: &StoredVariant) -> bool {
        let is_fresh = file.is_fresh().unwrap_or_else(|error| {
            self.0.failed_opens.fetch_add(Shortage::of(&error).is_some().into(), Ordering::Relaxed);
            false
        });
        self.0.met_change.fetch_or(!is_fresh, Ordering::Relaxed);
        is_fresh
    }
}

/// How many folders two absolute paths have in common, and one more if they are the same.
pub fn nearness(path: &Path, origin: &Path) -> usize {
    let (path, origin) = (path.as_os_str().as_encoded_bytes(), origin.as_os_str().as_encoded_bytes());
    let shared = path.iter().zip(origin).take_while(|(a, b)| a == b);
    shared.filter(|&(&byte, _)| byte == b'/').count() + usize::from(path == origin)
}

/// The [`sites`] in rows of declarations and of uses.
fn sites_in<'a>(rows: impl Iterator<Item = (&'a StoredVariant, Row<'a>)>) -> Vec<Site> {
    let decoded: Vec<_> = rows.map(|(file, row)| (file, row.mentions().collect())).collect();
    sites(decoded.iter().map(|(file, mentions)| (*file, mentions)))
}

/// Adds what another file's declaration knows.
fn complete(mut symbol: Symbol, other: Symbol) -> Symbol {
    symbol.flags |= other.flags;
    symbol.details = symbol.details.or(other.details);
    for base in other.bases {
        if !symbol.bases.contains(&base) {
            symbol.bases.push(base);
        }
    }
    symbol
}

fn site(file: &StoredVariant, mention: &Mention) -> Site {
    let range = FileRange { path: file.variant.path.clone(), start: mention.start, end: mention.end };
    let container = mention.container.and_then(|place| file.summary.containers.get(place as usize).copied());
    Site { range, roles: mention.roles, container }
}

/// Sorted, and once each, though several variants of a file may hold the same.
fn sites<'a>(rows: impl Iterator<Item = (&'a StoredVariant, &'a Vec<Mention>)>) -> Vec<Site> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|(file, _)| file.variant.path.as_os_str());
    let mut sites = Vec::new();
    for same_file in rows.chunk_by(|(a, _), (b, _)| a.variant.path.as_os_str() == b.variant.path) {
        let mut mentions: Vec<_> = same_file
            .iter()
            .flat_map(|&(file, mentions)| mentions.iter().map(move |it| (file, it)))
            .collect();
        let container =
            |file: &StoredVariant, it: &Mention| file.summary.containers.get(it.container? as usize).copied();
        mentions.sort_by_key(|(file, it)| (it.start, it.end, it.roles, container(file, it)));
        mentions.dedup_by_key(|(_, it)| (it.start, it.end, it.roles));
        sites.extend(mentions.into_iter().map(|(file, mention)| site(file, mention)));
    }
    sites
}
