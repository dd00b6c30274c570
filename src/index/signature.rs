//! A few bits for each symbol, which rule out most of those that a search cannot match.

use cofferd_worker::protocol::input::Digest;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Signature {
    /// The characters that may start a word of the name.
    starts: u32,
    /// The names of the scopes around it, and [`INCLUDABLE`].
    traits: u32,
    /// The characters that follow each other in the name.
    pairs: u64,
}

const INCLUDABLE: u32 = 1 << 31;

impl Signature {
    pub fn of(name: &str, scope: &str, is_includable: bool) -> Self {
        let mut signature = Self { traits: traits(scope, is_includable), ..Self::default() };
        let mut before = b' ';
        for byte in name.bytes() {
            if !(byte.is_ascii_lowercase() && before.is_ascii_alphanumeric()) {
                signature.starts |= start(byte);
            }
            signature.pairs |= pair(before, byte);
            before = byte;
        }
        signature
    }
}

/// What the signature of a match must have.
pub struct Sieve {
    traits: u32,
    first: u32,
    /// For each later character, its bit as the start of a word and as following the one before it. One will do.
    steps: Vec<(u32, u64)>,
}

impl Sieve {
    pub fn new(typed: &str, qualifier: &str, must_be_includable: bool) -> Self {
        let pairs = typed.bytes().zip(typed.bytes().skip(1));
        Self {
            traits: traits(qualifier, must_be_includable),
            first: typed.bytes().next().map_or(0, start),
            steps: pairs.map(|(before, byte)| (start(byte), pair(before, byte))).collect(),
        }
    }

    pub fn passes(&self, symbol: &Signature) -> bool {
        let allows =
            |&(start, pair): &(u32, u64)| u64::from(symbol.starts & start) | (symbol.pairs & pair) != 0;
        let has_all = (self.traits & !symbol.traits) | (self.first & !symbol.starts) == 0;
        // Each of the first tests alone fails too irregularly for the processor to predict a branch on it.
        let (early, late) = self.steps.split_at(self.steps.len().min(3));
        early.iter().fold(has_all, |passes, step| passes & allows(step)) && late.iter().all(allows)
    }
}

/// Letters of either case share a bit, and other characters have the six that are left.
fn start(byte: u8) -> u32 {
    1 << if byte.is_ascii_alphabetic() { byte.to_ascii_lowercase() - b'a' } else { 26 + byte % 6 }
}

fn pair(first: u8, second: u8) -> u64 {
    let both = u32::from_le_bytes([first.to_ascii_lowercase(), second.to_ascii_lowercase(), 0, 0]);
    1 << (both.wrapping_mul(0x9E37_79B1) >> 26)
}

fn traits(scope: &str, is_includable: bool) -> u32 {
    let names = scope.split(':').filter(|name| !name.is_empty());
    let digests = names.map(|name| Digest::of_content(name.to_ascii_lowercase().as_bytes()).0);
    let own = if is_includable { INCLUDABLE } else { 0 };
    digests.fold(own, |bits, digest| bits | 1 << (digest % 31) | 1 << ((digest >> 32) % 31))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::lsp::completion::fuzzy::Pattern;

    fn word(longest: usize) -> impl Strategy<Value = String> {
        let letter = prop::sample::select(&['a', 'b', 'A', 'B', '1', '_', 'é'][..]);
        prop::collection::vec(letter, 0..=longest).prop_map(String::from_iter)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn every_match_passes(typed in word(3), name in word(8)) {
            let passes = Sieve::new(&typed, "Db::", false).passes(&Signature::of(&name, "a::db::c::", true));
            prop_assert!(passes || Pattern::new(&typed).score(&name).is_none());
        }
    }

    #[test]
    fn other_names_scopes_and_members_do_not() {
        let symbol = Signature::of("getFileName", "db::", false);
        let passes = |typed, scope, is_includable| Sieve::new(typed, scope, is_includable).passes(&symbol);
        assert!(passes("gfn", "db::", false));
        assert!(!passes("ile", "", false) && !passes("gfn", "net::", false) && !passes("gfn", "", true));
    }
}
