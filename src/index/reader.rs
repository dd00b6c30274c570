//! Answers questions from one state of the store.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cofferd_worker::protocol::index::{Declared, Key, Mention, Row, Table};
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolId};
use cofferd_worker::protocol::text::FileRange;
use cofferd_worker::protocol::wire;
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;

use super::directory::{Among, Name};
use super::segment::{Segment, StoredVariant};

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

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub symbol: Symbol,
    /// Its definition, else a declaration. For [`Among::Includable`] this is in a header.
    pub site: Site,
    /// How many files use it.
    pub uses: u32,
    pub score: f32,
}

/// A segment, and which of its shards some unit still needs.
pub(super) struct Part {
    pub segment: Arc<Segment>,
    pub is_live: Vec<bool>,
}

#[derive(Default)]
struct Snapshot {
    parts: Vec<Part>,
    met_change: AtomicBool,
}

/// The index as it was at one moment. It is cheap to clone, and its calls read the disk.
///
/// What lies in a file that has changed on disk since is left out. Unsaved buffers are the caller's to lay over it.
#[derive(Clone, Default)]
pub struct Reader(Arc<Snapshot>);

impl Reader {
    pub(super) fn new(parts: Vec<Part>) -> Self {
        Self(Arc::new(Snapshot { parts, met_change: AtomicBool::new(false) }))
    }

    /// False once an answer lacked something, because a file had changed or the store is damaged.
    pub fn is_sound(&self) -> bool {
        !self.0.met_change.load(Ordering::Relaxed)
            && !self.0.parts.iter().any(|part| part.segment.is_damaged())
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
        let live = self.0.parts.iter().flat_map(|part| part.segment.head.variants.iter().zip(&part.is_live));
        let variants: Vec<_> = live
            .filter(|&(file, &is_live)| {
                is_live && file.variant.path.as_os_str() == path && self.is_fresh(file)
            })
            .map(|(file, _)| file.variant.id)
            .collect();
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
        let names = self.0.parts.iter().flat_map(|part| part.segment.head.directory.named(name));
        let mut seen = FxHashSet::default();
        names.filter(|(name, _)| seen.insert(name.id)).filter_map(|(name, _)| self.symbol(name.id)).collect()
    }

    /// Roughly how many files use symbols of this name. It reads nothing from disk.
    pub fn uses_of_name(&self, name: &str) -> u32 {
        let names = self.0.parts.iter().flat_map(|part| part.segment.head.directory.named(name));
        names.fold(0, |sum, (_, uses)| sum.saturating_add(uses))
    }

    /// The best symbols, best first. `score` sees at least those whose names have all the letters of `typed`.
    /// What it gives is raised, up to twofold, for symbols that many files use.
    pub fn search(
        &self,
        typed: &str,
        among: Among,
        limit: usize,
        mut score: impl FnMut(Name) -> Option<f32>,
    ) -> Vec<Hit> {
        let directories = || self.0.parts.iter().map(|part| &part.segment.head.directory).enumerate();
        let mut ranked = Vec::new();
        for (own, directory) in directories() {
            for (name, uses) in directory.candidates(typed, among) {
                let Some(score) = score(name) else { continue };
                let others = directories().filter(|&(index, _)| index != own);
                let uses = others.fold(uses, |sum, (_, other)| sum.saturating_add(other.uses(name.id)));
                // The bits of positive floats are ordered as the floats are.
                let score = (score * popularity(uses)).max(0.0).to_bits();
                ranked.push((score, Reverse(name.name), name.id, uses));
            }
        }
        let mut ranked = std::collections::BinaryHeap::from(ranked);
        let mut seen = FxHashSet::default();
        let hits = std::iter::from_fn(|| ranked.pop()).filter(|&(.., id, _)| seen.insert(id));
        let hits = hits.filter_map(|(score, _, id, uses)| {
            let (symbol, site) = self.foremost(id, among)?;
            Some(Hit { symbol, site, uses, score: f32::from_bits(score) })
        });
        hits.take(limit).collect()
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
        let declared = self.rows::<Declared>(Key::new(Table::Declarations, symbol.0), &is_wanted);
        let used = self.rows::<Vec<Mention>>(Key::new(Table::Uses, symbol.0), &is_wanted);
        let declared = declared.iter().map(|(file, declared)| (*file, &declared.mentions));
        sites(declared.chain(used.iter().map(|(file, mentions)| (*file, mentions))))
    }

    fn rows<T: DeserializeOwned>(
        &self,
        key: Key,
        is_wanted: impl Fn(&StoredVariant) -> bool,
    ) -> Vec<(&StoredVariant, T)> {
        let mut found = Vec::new();
        for Part { segment, is_live } in &self.0.parts {
            let block = segment.block_with(key);
            let rows = Row::all(&block)
                .filter(|row| row.key == key && is_live.get(row.shard as usize) == Some(&true));
            found.extend(rows.filter_map(|row| {
                let file = segment.head.variants.get(row.shard as usize).filter(|file| is_wanted(file))?;
                Some((&**file, wire::decode(row.value).ok()?))
            }));
        }
        found
    }

    fn is_fresh(&self, file: &StoredVariant) -> bool {
        let is_fresh = file.is_fresh();
        self.0.met_change.fetch_or(!is_fresh, Ordering::Relaxed);
        is_fresh
    }
}

/// From 1 for a symbol that nobody uses towards 2.
fn popularity(uses: u32) -> f32 {
    let weight = (uses as f32).sqrt();
    1.0 + weight / (weight + 8.0)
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
