//! Answers questions from one state of the store.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use cofferd_worker::protocol::index::{Declared, Key, Mention, Row, Table, Variant};
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolId};
use cofferd_worker::protocol::shortage::Shortage;
use cofferd_worker::protocol::wire;
use cofferd_worker::text::FileRange;
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;

use super::segment::{Segment, StoredVariant};
use super::symbol_table::{Among, SymbolTable};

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

/// A segment, and which of its file indexes some unit still needs.
pub(super) struct Part {
    pub segment: Arc<Segment>,
    pub is_live: Vec<bool>,
}

/// What one segment has under a key.
struct Rows<'a> {
    part: &'a Part,
    key: Key,
    bytes: Vec<u8>,
}

impl<'a> Rows<'a> {
    fn rows(&self) -> impl Iterator<Item = (&'a StoredVariant, Row<'_>)> {
        let Part { segment, is_live } = self.part;
        let rows = Row::all(&self.bytes).filter(|row| row.key == self.key);
        let live = rows.filter(|row| is_live.get(row.variant as usize) == Some(&true));
        live.filter_map(|row| Some((&**segment.head.variants.get(row.variant as usize)?, row)))
    }
}

#[derive(Default)]
struct Shared {
    parts: Vec<Part>,
    met_change: AtomicBool,
    failed_opens: AtomicUsize,
}

/// The index as it was at one moment. It is cheap to clone, and its calls read the disk.
///
/// What lies in a file that has changed on disk since is left out. Unsaved buffers are the caller's to lay over it.
#[derive(Clone, Default)]
pub struct Reader(Arc<Shared>);

impl Reader {
    pub(super) fn new(parts: Vec<Part>) -> Self {
        Self(Arc::new(Shared { parts, ..Shared::default() }))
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
        let all = self.0.parts.iter().flat_map(|part| part.segment.head.variants.iter().zip(&part.is_live));
        all.filter(|&(_, &is_live)| is_live).map(|(file, _)| &**file)
    }

    /// `None` if no indexed file declares it.
    pub fn symbol(&self, symbol: SymbolId) -> Option<Entry> {
        let mut rows = self.declared(symbol);
        rows.retain(|(file, _)| self.is_fresh(file));
        let declarations = sites(rows.iter().map(|(file, declared)| (*file, &declared.mentions)));
        rows.into_iter()
            .map(|(_, declared)| declared.symbol)
            .reduce(complete)
            .map(|symbol| Entry { symbol, declarations })
    }

    /// Every occurrence, declarations too, sorted. It also takes a [`SymbolId::unresolved`].
    pub fn references(&self, symbol: SymbolId) -> Vec<Site> {
        self.occurrences(symbol, |file| self.is_fresh(file))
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

    /// The classes that derive directly from a class, or the methods that directly override a method.
    pub fn derived(&self, base: SymbolId) -> Vec<SymbolId> {
        let rows = self.rows::<Vec<SymbolId>>(Key::new(Table::Derived, base.0), |file| self.is_fresh(file));
        let mut derived: Vec<_> = rows.into_iter().flat_map(|(_, derived)| derived).collect();
        derived.sort_unstable();
        derived.dedup();
        derived
    }

    /// Every occurrence in a file, in order.
    pub fn in_file(&self, path: &Path) -> Vec<(SymbolId, Site)> {
        let is_it = |file: &&StoredVariant| file.variant.path.as_os_str() == path && self.is_fresh(file);
        let variants: Vec<_> = self.live_variants().filter(is_it).map(|file| file.variant.id).collect();
        let is_wanted = |file: &StoredVariant| variants.contains(&file.variant.id);
        let lists = variants.iter().flat_map(|id| self.rows(Key::new(Table::Contents, id.0), is_wanted));
        let symbols: FxHashSet<SymbolId> = lists.flat_map(|(_, symbols): (_, Vec<_>)| symbols).collect();
        let mut found: Vec<_> = (symbols.into_iter())
            .flat_map(|symbol| {
                self.occurrences(symbol, is_wanted).into_iter().map(move |site| (symbol, site))
            })
            .collect();
        found.sort_unstable_by_key(|(symbol, site)| (site.range.start, *symbol));
        found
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
        let mut rows = rows.filter(|(file, _)| among == Among::All || file.variant.is_header);
        let (file, Declared { symbol, mentions }) = rows.find(|(file, _)| self.is_fresh(file))?;
        let mention = mentions.iter().min_by_key(|mention| !mention.roles.contains(Roles::DEFINITION))?;
        Some((symbol, site(file, mention)))
    }

    /// Those of files with a definition first.
    fn declared(&self, symbol: SymbolId) -> Vec<(&StoredVariant, Declared)> {
        let mut rows = self.rows::<Declared>(Key::new(Table::Declarations, symbol.0), |_| true);
        rows.sort_by_key(|&(file, ref declared)| {
            (
                !declared.mentions.iter().any(|it| it.roles.contains(Roles::DEFINITION)),
                file.variant.path.as_os_str(),
            )
        });
        rows
    }

    fn occurrences(&self, symbol: SymbolId, is_wanted: impl Fn(&StoredVariant) -> bool) -> Vec<Site> {
        let blocks = self.blocks_naming(symbol);
        sites_in(blocks.iter().flat_map(Rows::rows).filter(|(file, _)| is_wanted(file)))
    }

    fn blocks_naming(&self, symbol: SymbolId) -> Vec<Rows<'_>> {
        let tables = [Table::Declarations, Table::Uses].into_iter();
        tables.flat_map(|table| self.blocks(Key::new(table, symbol.0))).collect()
    }

    fn rows<T: DeserializeOwned>(
        &self,
        key: Key,
        is_wanted: impl Fn(&StoredVariant) -> bool,
    ) -> Vec<(&StoredVariant, T)> {
        let blocks = self.blocks(key);
        let rows = blocks.iter().flat_map(Rows::rows).filter(|(file, _)| is_wanted(file));
        rows.filter_map(|(file, row)| Some((file, wire::decode(row.value).ok()?))).collect()
    }

    fn blocks(&self, key: Key) -> Vec<Rows<'_>> {
        self.0.parts.iter().map(|part| Rows { part, key, bytes: part.segment.block_with(key) }).collect()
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
    let mentions = |row: Row| match row.key.is_in(Table::Declarations) {
        true => wire::decode::<Declared>(row.value).ok().map(|declared| declared.mentions),
        false => wire::decode(row.value).ok(),
    };
    let decoded: Vec<_> = rows.filter_map(|(file, row)| Some((file, mentions(row)?))).collect();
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
    Site { range, roles: mention.roles, container: mention.container }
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
        mentions.sort_by_key(|(_, it)| (it.start, it.end, it.roles, it.container));
        mentions.dedup_by_key(|(_, it)| (it.start, it.end, it.roles));
        sites.extend(mentions.into_iter().map(|(file, mention)| site(file, mention)));
    }
    sites
}
