//! A few bits for each symbol, which rule out most of those that a search cannot match.

use cofferd_worker::protocol::input::Digest;

/// Each symbol has 128 bits, in four groups that start at these offsets: whether it is includable, the names of the
/// scopes around it, the characters that may start a word of its name, and its pairs of adjacent characters.
const INCLUDABLE: usize = 0;
const SCOPES: usize = 1;
const STARTS: usize = 32;
const PAIRS: usize = 64;
const BITS: usize = 128;

/// For each bit, the symbols that have it, 64 to a word. So a search reads only the bits that it asks about.
#[derive(Debug, Default)]
pub struct NameFilter {
    count: usize,
    words: Vec<u64>,
}

impl NameFilter {
    /// Each symbol comes as its name, its scope, and whether it is includable.
    pub fn of<'a>(symbols: impl ExactSizeIterator<Item = (&'a str, &'a str, bool)>) -> Self {
        let (count, width) = (symbols.len(), symbols.len().div_ceil(64));
        let mut words = vec![0; BITS * width];
        for (index, (name, scope, is_includable)) in symbols.enumerate() {
            let starts = word_starts(name);
            for bit in
                scope_bits(scope, is_includable).chain(starts.map(start)).chain(neighbours(name).map(pair))
            {
                words
                    .get_mut(bit * width + index / 64)
                    .into_iter()
                    .for_each(|word| *word |= 1 << (index % 64));
            }
        }
        Self { count, words }
    }

    /// The places of the symbols that pass, in order.
    pub fn passing(&self, probe: &Probe) -> impl Iterator<Item = usize> {
        let groups = (0..self.count.div_ceil(64)).map(|group| (group, self.passing_in(group, probe)));
        let places = groups.flat_map(|(group, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * group + rest.trailing_zeros() as usize)
        });
        places.take_while(|&place| place < self.count)
    }

    pub fn passes(&self, place: usize, probe: &Probe) -> bool {
        self.passing_in(place / 64, probe) >> (place % 64) & 1 == 1
    }

    fn passing_in(&self, group: usize, probe: &Probe) -> u64 {
        let word = |bit: usize| self.words.get(bit * self.count.div_ceil(64) + group).copied().unwrap_or(0);
        probe.0.iter().fold(u64::MAX, |passing, &(one, other)| passing & (word(one) | word(other)))
    }
}

/// What a symbol's bits must be for it to match a search. Each entry names two bits, of which at least one must be
/// set.
pub struct Probe(Vec<(usize, usize)>);

impl Probe {
    pub fn new(typed: &str, qualifier: &str, must_be_includable: bool) -> Self {
        let needed = scope_bits(qualifier, must_be_includable).chain(typed.bytes().next().map(start));
        // Each later character starts a word, or follows the one before it.
        let later = neighbours(typed).map(|both| (start(both.1), pair(both)));
        Self(needed.map(|bit| (bit, bit)).chain(later).take(BITS).collect())
    }
}

/// The characters at which a word of `name` may start: all but the small letters that follow a letter or a digit.
fn word_starts(name: &str) -> impl Iterator<Item = u8> {
    let may_start =
        |&(before, byte): &(u8, u8)| !(byte.is_ascii_lowercase() && before.is_ascii_alphanumeric());
    name.bytes().take(1).chain(neighbours(name).filter(may_start).map(|(_, byte)| byte))
}

fn neighbours(name: &str) -> impl Iterator<Item = (u8, u8)> {
    name.bytes().zip(name.bytes().skip(1))
}

/// Letters of either case share a bit, and other characters have the six that are left.
fn start(byte: u8) -> usize {
    STARTS
        + usize::from(if byte.is_ascii_alphabetic() {
            byte.to_ascii_lowercase() - b'a'
        } else {
            26 + byte % 6
        })
}

fn pair((first, second): (u8, u8)) -> usize {
    let both = u32::from_le_bytes([first.to_ascii_lowercase(), second.to_ascii_lowercase(), 0, 0]);
    PAIRS + (both.wrapping_mul(0x9E37_79B1) >> 26) as usize
}

fn scope_bits(scope: &str, is_includable: bool) -> impl Iterator<Item = usize> {
    let names = scope.split(':').filter(|name| !name.is_empty());
    let digests = names.map(|name| Digest::of_content(name.to_ascii_lowercase().as_bytes()).0 as usize);
    let bits = digests.flat_map(|digest| [digest, digest >> 16]).map(|it| SCOPES + it % (STARTS - SCOPES));
    bits.chain(is_includable.then_some(INCLUDABLE))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::features::completion::fuzzy::Pattern;

    fn word(longest: usize) -> impl Strategy<Value = String> {
        let letter = prop::sample::select(&['a', 'b', 'A', 'B', '1', '_', 'é'][..]);
        prop::collection::vec(letter, 0..=longest).prop_map(String::from_iter)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn every_match_passes(typed in word(3), name in word(8)) {
            let passes = NameFilter::of([(&*name, "a::db::c::", true)].into_iter()).passes(0, &Probe::new(&typed, "Db::", false));
            prop_assert!(passes || Pattern::new(&typed).score(&name).is_none());
        }
    }

    #[test]
    fn other_names_scopes_and_members_do_not() {
        let others = std::iter::repeat_n(("x", "", false), 100);
        let all: Vec<_> = others.chain([("getFileName", "db::", false)]).collect();
        let symbols = NameFilter::of(all.into_iter());
        let passing = |typed, scope, is_includable| {
            Vec::from_iter(symbols.passing(&Probe::new(typed, scope, is_includable)))
        };
        assert_eq!((passing("gfn", "db::", false), passing("", "", false).len()), (vec![100], 101));
        assert_eq!(
            [passing("ile", "", false), passing("gfn", "net::", false), passing("gfn", "", true)],
            [[0; 0]; 3]
        );
    }
}
