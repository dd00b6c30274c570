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
    /// Each later character starts a word, or follows the one before it.
    rest: Vec<(u32, u64)>,
}

impl Sieve {
    pub fn new(typed: &str, qualifier: &str, must_be_includable: bool) -> Self {
        Self {
            traits: traits(qualifier, must_be_includable),
            first: typed.bytes().next().map_or(0, start),
            rest: typed.bytes().zip(typed.bytes().skip(1)).map(|(a, b)| (start(b), pair(a, b))).collect(),
        }
    }

    pub fn passes(&self, symbol: &Signature) -> bool {
        (self.traits & !symbol.traits) | (self.first & !symbol.starts) == 0
            && self
                .rest
                .iter()
                .all(|(start, pair)| u64::from(symbol.starts & start) | (symbol.pairs & pair) != 0)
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
