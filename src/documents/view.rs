//! Guesses which documents the user is looking at, so that work ahead of need goes only to those.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;

/// An editor often shows two files side by side.
const MOST_IN_VIEW: usize = 2;
/// Files that are opened or asked about within this time of each other were brought up together.
const TOGETHER: Duration = Duration::from_millis(50);

struct Shown {
    document: DocumentId,
    since: Instant,
    last_used: Instant,
}

/// The one that was used last comes first.
#[derive(Default)]
pub struct View(Vec<Shown>);

impl View {
    pub(super) fn note_use(&mut self, document: DocumentId, now: Instant) {
        let since = self.since(document).unwrap_or(now);
        self.0.retain(|other| other.document != document && now - other.last_used < TOGETHER);
        self.0.insert(0, Shown { document, since, last_used: now });
        self.0.truncate(MOST_IN_VIEW);
    }

    /// When the document came into view. `None` if it is not in view.
    pub fn since(&self, document: DocumentId) -> Option<Instant> {
        self.0.iter().find(|shown| shown.document == document).map(|shown| shown.since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_leaves_the_view_when_another_is_used_unless_both_came_together() {
        let (mut view, start) = (View::default(), Instant::now());
        let in_view = |view: &View| [1, 2, 3].map(|id| view.since(DocumentId(id)).is_some());
        (1..=3).for_each(|id| view.note_use(DocumentId(id), start));
        assert_eq!(in_view(&view), [false, true, true]);
        view.note_use(DocumentId(3), start + TOGETHER);
        assert_eq!(in_view(&view), [false, false, true]);
        assert_eq!(view.since(DocumentId(3)), Some(start));
    }
}
