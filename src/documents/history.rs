//! The recent edits of a document, for carrying spans from one revision to another.

use std::collections::VecDeque;

use cofferd_worker::text::{Span, Spanned};

/// Results older than this many edits are thrown away rather than moved.
const REMEMBERED_CHANGES: usize = 512;

/// Counts a document's edits. Unlike the client's version, it is always there and never goes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Revision(u64);

/// An edit without its text: `length` bytes took the place of `replaced`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub replaced: Span,
    pub length: u32,
}

impl Change {
    /// The smallest change that turns `old` into `new`, or `None` if they are equal.
    pub fn between(old: &str, new: &str) -> Option<Change> {
        let same = |(a, b): &(u8, u8)| a == b;
        let prefix = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(same).count());
        let (old_rest, new_rest) = (old.get(prefix..)?, new.get(prefix..)?);
        let suffix = old_rest.bytes().rev().zip(new_rest.bytes().rev()).take_while(same).count();
        let replaced = old_rest.ceil_char_boundary(old_rest.len() - suffix);
        let length = (new_rest.len() + replaced - old_rest.len()) as u32;
        (replaced > 0 || length > 0)
            .then(|| Change { replaced: Span::from(prefix..prefix + replaced), length })
    }

    /// Where the new text is.
    pub fn inserted(self) -> Span {
        Span::new(self.replaced.start, self.replaced.start + self.length)
    }

    fn inverse(self) -> Change {
        Change { replaced: self.inserted(), length: self.replaced.len() }
    }

    /// Moves spans past this change. Text typed at either end of a span stays outside it.
    pub fn shift(self, spans: &mut impl Spanned) {
        let moved =
            |offset: u32| offset.saturating_sub(self.replaced.end).saturating_add(self.inserted().end);
        spans.visit_spans(&mut |span| {
            if span.start > self.replaced.start || span.start == self.replaced.end {
                span.start = moved(span.start);
            }
            if span.end > self.replaced.start {
                span.end = moved(span.end);
            }
            span.end = span.end.max(span.start);
        });
    }
}

#[derive(Debug)]
pub struct History {
    revision: Revision,
    changes: VecDeque<Change>,
}

/// The text as it was opened. The revision before is left for how an earlier run knew it.
const OPENED: Revision = Revision(1);

impl Default for History {
    fn default() -> Self {
        Self { revision: OPENED, changes: VecDeque::new() }
    }
}

impl History {
    /// Whether the text is still as it was opened.
    pub fn is_empty(&self) -> bool {
        self.revision == OPENED
    }

    /// Makes the opened text the result of a change, if nothing has happened since. Returns the revision before.
    pub fn precede(&mut self, change: Change) -> Option<Revision> {
        self.changes.is_empty().then(|| {
            self.changes.push_back(change);
            Revision(OPENED.0 - 1)
        })
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn push(&mut self, change: Change) {
        if self.changes.len() == REMEMBERED_CHANGES {
            self.changes.pop_front();
        }
        self.changes.push_back(change);
        self.revision.0 += 1;
    }

    /// The changes since a revision, oldest first. `None` if some are forgotten.
    pub fn since(&self, revision: Revision) -> Option<impl DoubleEndedIterator<Item = Change>> {
        let count = usize::try_from(self.revision.0.checked_sub(revision.0)?).ok()?;
        Some(self.changes.range(self.changes.len().checked_sub(count)?..).copied())
    }

    /// Carries a result about an older revision to the current one.
    pub fn forward<T: Spanned>(&self, from: Revision, mut spans: T) -> Option<T> {
        self.since(from)?.for_each(|change| change.shift(&mut spans));
        Some(spans)
    }

    /// Carries a span of the current text back to an older revision.
    pub fn backward(&self, to: Revision, mut span: Span) -> Option<Span> {
        self.since(to)?.rev().for_each(|change| change.inverse().shift(&mut span));
        Some(span)
    }

    /// The parts of the current text that were edited since a revision.
    pub fn edited_since(&self, revision: Revision) -> Option<Vec<Span>> {
        let mut edited: Vec<Span> = Vec::new();
        for change in self.since(revision)? {
            change.shift(&mut edited);
            let inserted = change.inserted();
            let joined =
                edited.extract_if(.., |span| span.start <= inserted.end && inserted.start <= span.end);
            let joined = joined.fold(inserted, Span::join);
            edited.push(joined);
        }
        Some(edited)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(start: u32, end: u32, length: u32) -> Change {
        Change { replaced: Span::new(start, end), length }
    }

    #[test]
    fn a_difference_keeps_characters_whole() {
        assert_eq!(Change::between("aéb", "aèb"), Some(change(1, 3, 2)));
        assert_eq!(Change::between("aaa", "aa"), Some(change(2, 3, 0)));
        assert_eq!(Change::between("é", "ũ"), Some(change(0, 2, 2)));
        assert_eq!(Change::between("a", "a"), None);
    }

    #[test]
    fn spans_stay_on_their_text() {
        let mut spans = vec![Span::new(0, 4), Span::new(4, 8), Span::new(2, 6)];
        change(4, 4, 3).shift(&mut spans);
        assert_eq!(spans, [Span::new(0, 4), Span::new(7, 11), Span::new(2, 9)]);
        change(3, 8, 0).shift(&mut spans);
        assert_eq!(spans, [Span::new(0, 3), Span::new(3, 6), Span::new(2, 4)]);
    }

    #[test]
    fn edits_in_one_place_join_and_others_stay_apart() {
        let mut history = History::default();
        [change(20, 20, 1), change(21, 21, 1), change(0, 5, 0)].into_iter().for_each(|it| history.push(it));
        assert_eq!(history.edited_since(OPENED), Some(vec![Span::new(15, 17), Span::at(0)]));
        assert_eq!(history.backward(OPENED, Span::at(30)), Some(Span::at(33)));
    }

    #[test]
    fn forgotten_revisions_are_refused() {
        let mut history = History::default();
        (0..=REMEMBERED_CHANGES).for_each(|_| history.push(change(0, 0, 1)));
        assert_eq!(history.forward(OPENED, Span::at(0)), None);
        assert!(history.forward(Revision(2), Span::at(0)).is_some());
    }
}
