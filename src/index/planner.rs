//! Plans layers for units whose commands are alike: picks the common set of headers that saves most, and repeats.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layers::{Header, LayerContents};

/// A layer is parsed twice, once to be saved and once for its function bodies. Without it the first unit
/// would have done the latter.
pub const UNITS_TO_BREAK_EVEN: u64 = 2;
/// What writing and loading a layer costs whatever it holds, in bytes of headers parsed.
const OVERHEAD: u64 = 600_000;
/// Each layer under a unit slows every lookup of a name.
const DEEPEST: u32 = 6;
/// Units are planned this many at a time, so that planning stays linear.
pub const GROUP_SIZE: usize = 512;

pub struct PlannedLayer {
    /// An earlier one of the plan; `None` for the base that the plan started from.
    pub parent: Option<usize>,
    pub contents: LayerContents,
    /// The unit whose command it is built with.
    pub unit: usize,
    /// Those that its parent lacks, in that unit's order.
    pub headers: Vec<Header>,
}

#[derive(Default)]
pub struct LayerPlan {
    pub layers: Vec<PlannedLayer>,
    /// For each unit, its deepest layer.
    pub top_layers: Vec<Option<usize>>,
}

/// A set of headers, by their numbers within one group.
#[derive(Clone)]
struct Set(Vec<u64>);

impl Set {
    fn of(numbers: impl Iterator<Item = usize>, size: usize) -> Self {
        let mut words = vec![0; size.div_ceil(64)];
        numbers.for_each(|number| words[number / 64] |= 1 << (number % 64));
        Self(words)
    }

    fn contains(&self, number: usize) -> bool {
        self.0[number / 64] >> (number % 64) & 1 == 1
    }

    fn without<'a>(&'a self, other: &'a Set) -> impl Iterator<Item = usize> + 'a {
        self.0.iter().zip(&other.0).enumerate().flat_map(|(index, (own, other))| {
            let words = std::iter::successors(Some(own & !other), |word| Some(word & word.wrapping_sub(1)));
            words.take_while(|&word| word != 0).map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}

struct LayerPlanner<'a> {
    units: &'a [Vec<Header>],
    /// Each unit's headers, as a list and as a set.
    numbered: Vec<(Vec<usize>, Set)>,
    weights: Vec<u64>,
    plan: LayerPlan,
}

/// `units` holds each unit's headers. All of them include those of `base`.
pub fn plan(units: &[Vec<Header>], base: &LayerContents) -> LayerPlan {
    let units = &with_common_standard_headers(units);
    let (mut numbers, mut weights) = (FxHashMap::default(), Vec::new());
    let mut number = |header: &Header| {
        *numbers.entry(header.key).or_insert_with(|| {
            weights.push(header.weight);
            weights.len() - 1
        })
    };
    let lists: Vec<Vec<_>> = units.iter().map(|headers| headers.iter().map(&mut number).collect()).collect();
    let held = Set::of(base.headers.iter().filter_map(|key| numbers.get(key).copied()), weights.len());
    let numbered =
        lists.into_iter().map(|list| (list.clone(), Set::of(list.into_iter(), weights.len()))).collect();
    let plan = LayerPlan { layers: Vec::new(), top_layers: vec![None; units.len()] };
    let mut planner = LayerPlanner { units, numbered, weights, plan };
    planner.split((0..units.len()).collect(), None, base, &held);
    planner.plan
}

/// Gives each unit that uses the C++ library all of its headers that several use, so that one layer holds them.
fn with_common_standard_headers(units: &[Vec<Header>]) -> Vec<Vec<Header>> {
    let (mut counts, mut common) = (FxHashMap::<_, u64>::default(), Vec::new());
    for header in units.iter().flatten().filter(|header| header.key.is_standard) {
        let count = counts.entry(header.key).or_default();
        *count += 1;
        common.extend((*count == UNITS_TO_BREAK_EVEN).then_some(*header));
    }
    let extend = |own: &Vec<Header>| {
        let has_standard = own.iter().any(|header| header.key.is_standard);
        let keys: FxHashSet<_> = own.iter().map(|header| header.key).collect();
        own.iter()
            .chain(common.iter().filter(|it| has_standard && !keys.contains(&it.key)))
            .copied()
            .collect()
    };
    units.iter().map(extend).collect()
}

impl LayerPlanner<'_> {
    /// Gives `units`, which stand on `parent`, as many further layers as pay.
    fn split(&mut self, mut units: Vec<usize>, parent: Option<usize>, base: &LayerContents, held: &Set) {
        while let Some((marker, common)) = self.best_set(&units, held).filter(|_| base.depth < DEEPEST) {
            let sharers: Vec<_> =
                units.extract_if(.., |unit| self.numbered[*unit].1.contains(marker)).collect();
            let Some(&first) = sharers.first() else { return };
            let ordered = self.units[first].iter().zip(&self.numbered[first].0);
            let new = ordered.filter(|&(_, &number)| common.contains(number) && !held.contains(number));
            let headers: Vec<_> = new.map(|(header, _)| *header).collect();
            let contents = LayerContents {
                command: base.command,
                headers: base
                    .headers
                    .iter()
                    .copied()
                    .chain(headers.iter().map(|header| header.key))
                    .collect(),
                weight: base.weight + headers.iter().map(|header| header.weight).sum::<u64>(),
                depth: base.depth + 1,
            };
            let layer = Some(self.plan.layers.len());
            self.plan.layers.push(PlannedLayer { parent, contents: contents.clone(), unit: first, headers });
            sharers.iter().for_each(|&unit| self.plan.top_layers[unit] = layer);
            self.split(sharers, layer, &contents, &common);
        }
    }

    /// Tries each header, with all that the units that include it have in common. Gives the best of those.
    fn best_set(&self, units: &[usize], held: &Set) -> Option<(usize, Set)> {
        let mut candidates: Vec<Option<(u64, Set)>> = vec![None; self.weights.len()];
        for (_, set) in units.iter().map(|&unit| &self.numbered[unit]) {
            for header in set.without(held) {
                let (count, common) = candidates[header].get_or_insert_with(|| (0, set.clone()));
                *count += 1;
                common.0.iter_mut().zip(&set.0).for_each(|(common, own)| *common &= own);
            }
        }
        let saving = |(marker, candidate): (usize, Option<(u64, Set)>)| {
            let (count, common) = candidate.filter(|(count, _)| *count > UNITS_TO_BREAK_EVEN)?;
            let weight: u64 = common.without(held).map(|header| self.weights[header]).sum();
            Some((((count - UNITS_TO_BREAK_EVEN) * weight).checked_sub(OVERHEAD)?, marker, common))
        };
        let best = candidates.into_iter().enumerate().filter_map(saving).max_by_key(|&(saving, ..)| saving);
        best.map(|(_, marker, common)| (marker, common))
    }
}

#[cfg(test)]
mod tests {
    use cofferd_worker::protocol::input::Digest;

    use super::*;
    use crate::index::layers::HeaderKey;
    use crate::project::scan::FileId;

    /// A capital letter is a header that is worth a layer, and a small one is not.
    fn headers(letters: &str) -> Vec<Header> {
        let header = |letter: u8| Header {
            file: FileId(letter.into()),
            key: HeaderKey { file: Digest(letter.into()), setting: 0, is_standard: false },
            weight: if letter.is_ascii_uppercase() { 2 * OVERHEAD } else { 1 },
            includer: (FileId(0), 0),
            is_system: false,
            offset: 0,
        };
        letters.bytes().map(header).collect()
    }

    #[test]
    fn shared_headers_become_a_tree_of_layers() {
        let units = ["xAB", "ABxy", "BAx", "Ay", "Ay", "Ay", "AC", "AC", "Z"].map(headers);
        let LayerPlan { layers, top_layers } = plan(&units, &LayerContents::default());
        let letters = |layer: &PlannedLayer| {
            layer.headers.iter().map(|it| it.key.file.0 as u8 as char).collect::<String>()
        };
        let layers: Vec<_> = layers.iter().map(|layer| (layer.parent, letters(layer))).collect();
        assert_eq!(layers, [(None, "A".into()), (Some(0), "xB".into())]);
        assert_eq!(top_layers, [[Some(1); 3], [Some(0); 3], [Some(0), Some(0), None]].concat());
    }
}
