//! Decides when clang-tidy runs, and on which file. Nothing here does I/O or reads a clock.
//!
//! One run goes at a time. A save is checked at once. Every other run is only for a file in view, after a time in
//! which nothing was edited or parsed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;

/// A file that is left sooner than this was only passed through.
pub const DWELL: Duration = Duration::from_secs(1);
pub const IDLE: Duration = Duration::from_secs(5);
pub const LONG_IDLE: Duration = Duration::from_secs(15);
/// The runs that only idleness brings on take one part in this many of the time, at most.
pub const IDLE_SHARE: u32 = 10;

/// Why a file is to be checked, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Saved,
    /// Or its settings have changed.
    Opened,
    /// Or one of its headers was.
    Edited,
    /// Its last run was over the preamble, and left checks out.
    LeftOut,
}

/// What the planner must know of a document.
pub struct Readiness {
    /// Whether Clang has got through its text, and its preamble is built.
    pub is_parsed: bool,
    pub is_settled: bool,
    pub in_view_since: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// To be followed by [`Planner::finished`], unless it is cancelled.
    Start(DocumentId, Reason),
    Cancel,
    /// Ask again at this time, or when anything happens.
    Wait(Option<Instant>),
}

struct Run {
    document: DocumentId,
    reason: Reason,
    began: Instant,
    is_outdated: bool,
}

#[derive(Default)]
pub struct Planner {
    due: BTreeMap<DocumentId, Reason>,
    running: Option<Run>,
    last_activity: Option<Instant>,
    /// Until then, a run on idleness would pass its share.
    rests_until: Option<Instant>,
}

impl Planner {
    /// Something was opened, edited or parsed.
    pub fn note_activity(&mut self, now: Instant) {
        self.last_activity = Some(now);
    }

    /// The document's findings are out of date, and so would be those of a run that has begun.
    pub fn outdate(&mut self, document: DocumentId, reason: Reason) {
        self.forget(document);
        self.due.insert(document, reason);
    }

    /// The same for a change that is not the user's edit, and so puts off no run that is due sooner.
    pub fn outdate_inputs(&mut self, document: DocumentId, reason: Reason) {
        let running = self.current_run(document).map(|run| run.reason);
        let due = self.due.get(&document).copied();
        self.outdate(document, running.into_iter().chain(due).fold(reason, Reason::min));
    }

    /// A text that was checked already needs no second run.
    pub fn saved(&mut self, document: DocumentId) {
        if let Some(run) = self.current_run(document).filter(|run| run.reason != Reason::LeftOut) {
            run.reason = Reason::Saved;
        } else if let Some(reason) = self.due.get_mut(&document).filter(|it| **it != Reason::LeftOut) {
            *reason = Reason::Saved;
        }
    }

    pub fn forget(&mut self, document: DocumentId) {
        self.due.remove(&document);
        self.current_run(document).into_iter().for_each(|run| run.is_outdated = true);
    }

    /// Returns the document that the run was for, if its findings still hold.
    pub fn finished(&mut self, has_left_out: bool, now: Instant) -> Option<DocumentId> {
        let run = self.end_run(now).filter(|run| !run.is_outdated)?;
        self.due.extend(has_left_out.then_some((run.document, Reason::LeftOut)));
        Some(run.document)
    }

    pub fn next(&mut self, readiness: impl Fn(DocumentId) -> Option<Readiness>, now: Instant) -> Next {
        let start_time = |(&id, &reason)| Some((self.start_time(reason, readiness(id)?, now)?, reason, id));
        let first = self.due.iter().filter_map(start_time).min();
        if let Some(run) = &self.running {
            // Whatever the user has taken up again needs the processor more than a run on idleness does.
            let is_in_the_way = run.reason >= Reason::Edited && self.last_activity > Some(run.began)
                || run.reason != Reason::Saved && first.is_some_and(|(_, reason, _)| reason == Reason::Saved);
            if !run.is_outdated && !is_in_the_way {
                return Next::Wait(None);
            }
            let interrupted = self.end_run(now).filter(|run| !run.is_outdated);
            self.due.extend(interrupted.map(|run| (run.document, run.reason)));
            return Next::Cancel;
        }
        match first {
            Some((time, reason, document)) if time <= now => {
                self.due.remove(&document);
                self.running = Some(Run { document, reason, began: now, is_outdated: false });
                Next::Start(document, reason)
            }
            later => Next::Wait(later.map(|(time, ..)| time)),
        }
    }

    /// No sooner than `now`. `None` if it cannot start until something happens.
    fn start_time(&self, reason: Reason, document: Readiness, now: Instant) -> Option<Instant> {
        let (quiet, rests_until) = match reason {
            Reason::Saved => return document.is_parsed.then_some(now),
            Reason::Opened => (DWELL, None),
            Reason::Edited => (IDLE, self.rests_until),
            Reason::LeftOut => (LONG_IDLE, self.rests_until),
        };
        let in_view_since = document.in_view_since.filter(|_| document.is_settled)?;
        let after_quiet = self.last_activity.map(|time| time + quiet);
        [Some(now), Some(in_view_since + DWELL), after_quiet, rests_until].into_iter().flatten().max()
    }

    fn current_run(&mut self, document: DocumentId) -> Option<&mut Run> {
        self.running.as_mut().filter(|run| run.document == document && !run.is_outdated)
    }

    fn end_run(&mut self, now: Instant) -> Option<Run> {
        let run = self.running.take()?;
        if run.reason >= Reason::Edited {
            self.rests_until = Some(run.began + (now - run.began) * IDLE_SHARE);
        }
        Some(run)
    }
}
