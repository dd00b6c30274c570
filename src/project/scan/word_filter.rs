//! A Bloom filter of the words in a file. It rules out nearly all files that do not spell a name.

use cofferd_worker::jobs::index::Word;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// With these, one word in a hundred passes though it is not there.
const BITS_PER_WORD: usize = 10;
const PROBES: u64 = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordFilter(Box<[u8]>);

impl WordFilter {
    pub fn of(words: &FxHashSet<Word>) -> Self {
        let mut bytes = vec![0; (words.len() * BITS_PER_WORD).div_ceil(8)];
        let size = bytes.len();
        for (place, mask) in words.iter().flat_map(|&word| bits(word, size)) {
            bytes.get_mut(place).into_iter().for_each(|byte| *byte |= mask);
        }
        Self(bytes.into())
    }

    pub fn may_hold(&self, word: Word) -> bool {
        bits(word, self.0.len()).all(|(place, mask)| self.0.get(place).is_some_and(|byte| byte & mask != 0))
    }
}

/// A word's bits among `size` bytes, each as a byte's place and a mask.
fn bits(word: Word, size: usize) -> impl Iterator<Item = (usize, u8)> {
    let spread = u64::from(word.0).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (0..PROBES).map(move |probe| {
        let hash = u64::from(word.0.wrapping_add(((spread >> 32) * probe) as u32));
        let bit = (hash * 8 * size as u64) >> 32;
        ((bit / 8) as usize, 1 << (bit % 8))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_own_words_pass_and_few_others() {
        let words = |range: std::ops::Range<u32>| range.map(|number| Word::of(format!("name{number}")));
        let filter = WordFilter::of(&words(0..500).collect());
        assert!(words(0..500).all(|word| filter.may_hold(word)));
        assert!(words(500..10_500).filter(|&word| filter.may_hold(word)).count() < 200);
        assert!(!WordFilter::default().may_hold(Word::of("any")));
    }
}
