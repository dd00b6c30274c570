//! Matches what the user typed against names.
//!
//! Each typed character matches either the start of a segment (`get`, `File` and `name` in `getFile_name`) or the
//! character after the previous match, in either case. So `gfn` and `file` match that name, and `ile` does not.

/// Matches are looked for this far into a name.
const LONGEST_NAME: usize = 128;
const IMPOSSIBLE: u16 = u16::MAX;

const LATE_START: u16 = 14;
const JUMP: u16 = 8;
const SKIPPED_SEGMENT: u16 = 2;
/// A capital is typed on purpose, while a small letter may only be laziness.
const CAPITAL_FOR_SMALL: u16 = 8;
const SMALL_FOR_CAPITAL: u16 = 3;
/// The cost at which a score halves.
const HALVING_COST: f32 = 10.0;

/// What the user typed.
#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a>(&'a [u8]);

impl<'a> Pattern<'a> {
    pub fn new(typed: &'a str) -> Self {
        Self(typed.as_bytes())
    }

    /// `None` if `name` does not match. A prefix scores 1, the whole name 2, and looser matches less than 1.
    pub fn score(self, name: &str) -> Option<f32> {
        let name = name.as_bytes();
        if self.0.is_empty() {
            return Some(1.0);
        }
        let mut letters = name.iter();
        if !self.0.iter().all(|typed| letters.any(|letter| letter.eq_ignore_ascii_case(typed))) {
            return None;
        }
        let cost = if name.starts_with(self.0) { 0 } else { self.cheapest_match(name)? };
        let whole = if name.len() == self.0.len() { 2.0 } else { 1.0 };
        Some(whole * HALVING_COST / (HALVING_COST + f32::from(cost)))
    }

    /// Whether the first typed character has a place in `name`, which is much quicker to tell than a score.
    pub fn may_start(self, name: &str) -> bool {
        let Some(first) = self.0.first() else { return true };
        let mut places = name.bytes().enumerate().filter(|(_, letter)| letter.eq_ignore_ascii_case(first));
        places.any(|(at, _)| starts_segment(name.as_bytes(), at))
    }

    fn cheapest_match(self, name: &[u8]) -> Option<u16> {
        // For each place in the name, the least cost of the pattern so far with its last character there.
        let mut costs = [IMPOSSIBLE; LONGEST_NAME];
        for (index, &typed) in self.0.iter().enumerate() {
            let (mut adjacent, mut jump) =
                if index == 0 { (0, LATE_START) } else { (IMPOSSIBLE, IMPOSSIBLE) };
            for (at, (cost, &letter)) in costs.iter_mut().zip(name).enumerate() {
                let (before, is_start) = (*cost, starts_segment(name, at));
                *cost = match letter.eq_ignore_ascii_case(&typed) {
                    true if is_start => adjacent.min(jump).saturating_add(case_cost(typed, letter)),
                    true => adjacent.saturating_add(case_cost(typed, letter)),
                    false => IMPOSSIBLE,
                };
                let skipped = if is_start && letter.is_ascii_alphabetic() { SKIPPED_SEGMENT } else { 0 };
                jump = jump.saturating_add(skipped).min(before.saturating_add(JUMP));
                adjacent = before;
            }
        }
        costs.into_iter().take(name.len()).min().filter(|&cost| cost != IMPOSSIBLE)
    }
}

fn case_cost(typed: u8, letter: u8) -> u16 {
    match typed == letter {
        true => 0,
        false if typed.is_ascii_uppercase() => CAPITAL_FOR_SMALL,
        false => SMALL_FOR_CAPITAL,
    }
}

/// The words that `name` is made of, less single characters.
pub fn segments(name: &str) -> impl Iterator<Item = &[u8]> {
    let (name, mut start) = (name.as_bytes(), 0);
    let ends = (1..=name.len()).filter(move |&at| starts_segment(name, at));
    ends.filter_map(move |end| name.get(std::mem::replace(&mut start, end)..end).filter(|it| it.len() > 1))
}

/// Whether the byte at `at` begins a word of `name`, or is a separator.
fn starts_segment(name: &[u8], at: usize) -> bool {
    let is_separator = |byte: u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    let (Some(&before), Some(&letter)) = (name.get(at.wrapping_sub(1)), name.get(at)) else { return true };
    is_separator(before)
        || is_separator(letter)
        || letter.is_ascii_digit() && !before.is_ascii_digit()
        || letter.is_ascii_uppercase()
            && (!before.is_ascii_uppercase() || name.get(at + 1).is_some_and(u8::is_ascii_lowercase))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ranked(typed: &str, names: &[&str]) {
        let scores: Vec<_> = names.iter().map(|name| Pattern::new(typed).score(name).expect(name)).collect();
        assert!(scores.is_sorted_by(|better, worse| better > worse), "{names:?}: {scores:?}");
    }

    #[test]
    fn letters_match_at_segment_starts_or_in_runs() {
        for typed in ["", "gfn", "file", "GFN", "getname", "_n", "getFile_name"] {
            assert!(Pattern::new(typed).score("getFile_name").is_some(), "{typed}");
        }
        for typed in ["ile", "gt", "nf", "getFile_names"] {
            assert_eq!(Pattern::new(typed).score("getFile_name"), None, "{typed}");
        }
        assert!(
            Pattern::new("dbi").score("DBImpl").is_some() && Pattern::new("impl").score("DBImpl").is_some()
        );
    }

    #[test]
    fn closer_matches_score_higher() {
        assert_ranked("map", &["map", "mapped", "Mapper", "make_pair", "hash_map", "my_very_own_map"]);
        assert_ranked("Ge", &["Get", "GET_ALL", "get", "MultiGet"]);
    }

    #[test]
    fn long_and_foreign_names_match() {
        let long = "a".repeat(500);
        assert_eq!(Pattern::new(&long).score(&long), Some(2.0));
        assert!(Pattern::new("größe").score("meine_größe").is_some());
    }
}
