//! Finds the best symbols for what the user typed, in a time that hardly grows with the project.
//!
//! Where very many match, only the most used and those that start with the typed text are ranked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cofferd_worker::protocol::names::{Symbol, SymbolId};
use rustc_hash::FxHashSet;

use super::name_filter::Probe;
use super::{Among, Name, Reader, Site};

/// For each wanted symbol, so many matches of each segment are ranked.
const MATCHES_PER_HIT: usize = 16;
const FEWEST_MATCHES: usize = 1000;
/// For each wanted symbol, so many of the best matches have their uses counted in all segments.
const FINALISTS_PER_HIT: usize = 4;
const FEWEST_FINALISTS: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub symbol: Symbol,
    /// Its definition, else a declaration. For [`Among::Includable`] this is in a header.
    pub site: Site,
    /// How many files use it.
    pub uses: u32,
    pub score: f32,
}

/// Greater is better. Scores are held as bits, which for positive floats are ordered as the floats are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match<'a> {
    score: u32,
    name: Reverse<&'a str>,
    id: SymbolId,
    likeness: u32,
    uses: u32,
}

impl<'a> Match<'a> {
    fn new(name: &'a str, id: SymbolId, likeness: f32, uses: u32) -> Self {
        let score = (likeness * popularity(uses)).max(0.0).to_bits();
        Self { score, name: Reverse(name), id, likeness: likeness.to_bits(), uses }
    }
}

impl Reader {
    /// The best symbols, best first. `typed` may start with some of their scopes, as in `a::b::name`. `score` sees
    /// those that may match it. What it gives is raised, up to twofold, for symbols that many files use.
    pub fn search(
        &self,
        typed: &str,
        among: Among,
        limit: usize,
        mut score: impl FnMut(Name) -> Option<f32>,
    ) -> Vec<Hit> {
        let (qualifier, typed) = typed.rsplit_once("::").unwrap_or(("", typed));
        let probe = Probe::new(typed, qualifier, among == Among::Includable);
        let mut most = limit.saturating_mul(MATCHES_PER_HIT).max(FEWEST_MATCHES);
        loop {
            let (mut matches, mut is_cut) = (Vec::new(), false);
            for table in self.symbol_tables() {
                let mut rate = |(it, uses)| score(it).map(|likeness| rated(it, likeness, uses));
                let before = matches.len();
                matches.extend(table.by_use(&probe).filter_map(&mut rate).take(most));
                if matches.len() - before == most {
                    is_cut = true;
                    matches.extend(table.by_name(typed, most, &probe).filter_map(rate));
                }
            }
            let hits = self.best(matches.into(), among, limit);
            // Matches in files that have changed are dropped, so look at more if too few are left.
            if hits.len() == limit || !is_cut {
                return hits;
            }
            most = most.saturating_mul(MATCHES_PER_HIT);
        }
    }

    fn best(&self, mut matches: BinaryHeap<Match>, among: Among, limit: usize) -> Vec<Hit> {
        let (mut hits, mut seen) = (Vec::new(), FxHashSet::default());
        while hits.len() < limit && !matches.is_empty() {
            let unseen = std::iter::from_fn(|| matches.pop()).filter(|it| seen.insert(it.id));
            let finalists = unseen.take(limit.saturating_mul(FINALISTS_PER_HIT).max(FEWEST_FINALISTS));
            let recount = |it| self.recounted(it);
            let mut finalists: BinaryHeap<_> = finalists.map(recount).collect();
            let found =
                std::iter::from_fn(|| finalists.pop()).filter_map(|Match { id, score, uses, .. }| {
                    let (symbol, site) = self.foremost(id, among)?;
                    Some(Hit { symbol, site, uses, score: f32::from_bits(score) })
                });
            hits.extend(found.take(limit - hits.len()));
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits
    }

    fn recounted<'a>(&self, found: Match<'a>) -> Match<'a> {
        let uses = self.symbol_tables().fold(0, |sum, it| it.uses(found.id).saturating_add(sum));
        Match::new(found.name.0, found.id, f32::from_bits(found.likeness), uses)
    }
}

fn rated(symbol: Name<'_>, likeness: f32, uses: u32) -> Match<'_> {
    Match::new(symbol.name, symbol.id, likeness, uses)
}

/// From 1 for a symbol that nobody uses towards 2.
fn popularity(uses: u32) -> f32 {
    let weight = (uses as f32).sqrt();
    1.0 + weight / (weight + 8.0)
}
