//! How the text around a caret uses each word. What was written nearby is likely to be written again.

use cofferd_worker::syntax::lexer::{Lexer, TokenKind, word_at};
use cofferd_worker::text::Span;
use rustc_hash::FxHashMap;

use super::Question;
use super::fuzzy::segments;

/// The distance in bytes at which a use counts half.
const HALVING_DISTANCE: f32 = 500.0;
/// What even the farthest use counts.
const LEAST_WEIGHT: f32 = 0.05;
/// How much more a use counts for following the same token as the caret, and the same two.
const SAME_LEAD: f32 = 2.0;
const SAME_PHRASE: f32 = 6.0;

/// How many tokens before the caret tell what the statement is about.
const TOPIC_TOKENS: usize = 12;

pub struct Usage {
    weights: FxHashMap<Box<str>, f32>,
    /// The segments of the words just before the caret.
    topic: Vec<Box<[u8]>>,
}

impl Usage {
    /// Enough for ranking, and quick.
    pub fn near(question: &Question) -> Self {
        Self::within(question, 24_000)
    }

    /// For when the words are all there is to offer.
    pub fn far(question: &Question) -> Self {
        Self::within(question, 200_000)
    }

    fn within(question: &Question, distance_read: u32) -> Self {
        let (text, start) = (question.text.as_str(), question.site.start);
        let skipped = Span::new(0, start.saturating_sub(distance_read)).of_bytes(text.as_bytes());
        let from = memchr::memrchr(b'\n', skipped).map_or(skipped.len(), |end| end) as u32;
        let end = word_at(text.as_bytes(), start.saturating_add(distance_read / 2)).end;
        let tokens: Vec<_> = Lexer::over(text.as_bytes(), Span::new(from, end)).code().collect();
        let before = |index: usize, count: usize| Some(tokens.get(index.checked_sub(count)?)?.span.of(text));
        let own = tokens.partition_point(|token| token.span.start < start);
        let mut weights: FxHashMap<&str, f32> = FxHashMap::default();
        for (index, token) in tokens.iter().enumerate() {
            if token.kind == TokenKind::Word && token.span.start != start {
                let distance = token.span.start.abs_diff(start) as f32;
                let likeness = match before(index, 1) == before(own, 1) {
                    true if before(index, 2) == before(own, 2) => SAME_PHRASE,
                    true => SAME_LEAD,
                    false => 1.0,
                };
                let nearness = LEAST_WEIGHT + HALVING_DISTANCE / (HALVING_DISTANCE + distance);
                *weights.entry(token.span.of(text)).or_default() += likeness * nearness;
            }
        }
        let recent = (1..=TOPIC_TOKENS)
            .map_while(|count| before(own, count))
            .take_while(|&word| !matches!(word, ";" | "{" | "}"));
        Self {
            weights: weights.into_iter().map(|(word, weight)| (word.into(), weight)).collect(),
            topic: recent.flat_map(segments).map(Box::from).collect(),
        }
    }

    /// Zero for a word that is not used.
    pub fn weight(&self, word: &str) -> f32 {
        self.weights.get(word).copied().unwrap_or(0.0)
    }

    /// The share of a name's segments that the statement has already, as in `file_size = GetFileSize`.
    pub fn relatedness(&self, name: &str) -> f32 {
        let is_topical = |segment: &[u8]| self.topic.iter().any(|known| known.eq_ignore_ascii_case(segment));
        let (all, shared) = segments(name)
            .fold((0.0, 0.0), |(all, shared), it| (all + 1.0, shared + f32::from(is_topical(it))));
        shared / f32::max(all, 2.0)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.weights.keys().map(|word| &**word)
    }
}
