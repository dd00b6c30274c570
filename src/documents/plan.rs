//! Decides what to build next for a document, and when.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::structure::Focus;
use cofferd_worker::text::Span;

use super::{Document, ParseBase};
use crate::schedule::Priority;

/// Lets a request that follows an edit, such as completion, go first.
const FOCUSED_DELAY: Duration = Duration::from_millis(10);
/// How long at most a focused parse leaves the processor to such a request.
const YIELDING_DELAY: Duration = Duration::from_millis(100);
/// Before a full parse of an edit that no focused one covers.
const UNFOCUSED_DELAY: Duration = Duration::from_millis(50);
/// The pause in typing after which exact results are made. It grows with the time that a full parse takes.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a file that is not in use stays over a prefix, before its preamble is built again.
pub const PREFIX_PAUSE: Duration = Duration::from_secs(5);
const LONG_PARSE: Duration = Duration::from_millis(500);

/// What someone is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The compile command and the configuration.
    Setup,
    /// Span lists that cover the current text.
    Analysis,
    /// The exact results.
    Settled,
    /// An AST that can answer a query.
    Ast(Span, Needs),
}

/// What to start for a document.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Preamble(Priority),
    Modules,
    FocusedParse(Focus, ParseBase),
    FullParse(ParseBase),
    /// Ask again at this time.
    Wait(Instant),
}

impl Need {
    /// Whether only a full parse over the file's own preamble can meet it.
    fn is_exact(self) -> bool {
        matches!(self, Need::Settled | Need::Ast(_, Needs::Exact))
    }
}

impl Document {
    pub fn meets(&self, need: Need) -> bool {
        match need {
            Need::Setup => self.contexts.current().is_some(),
            Need::Analysis => self.is_analysed() && !self.is_suspect(),
            Need::Settled => self.is_settled(),
            Need::Ast(at, needs) => self.answering(at, needs).is_some(),
        }
    }

    /// What to start now, given the needs that are not met, and whether a request waits for some other job.
    pub(crate) fn plan(&self, needs: &[Need], is_job_awaited: bool, now: Instant) -> Vec<Next> {
        if self.contexts.current().is_none() || self.failure().is_some() {
            return Vec::new();
        }
        let is_worth_a_parse =
            |base: &ParseBase| matches!(base, ParseBase::Exact(_)) || !self.outweighs_headers();
        let base = self.bases.next_base(self.directives()).filter(is_worth_a_parse);
        let situation = Situation { document: self, needs, base, is_job_awaited, now };
        if let Some(due) = self.holds_rebuild_until(needs, now) {
            return vec![Next::Wait(due)];
        }
        [situation.modules(), situation.preamble()].into_iter().chain(situation.parses()).flatten().collect()
    }

    /// A header is being typed in, and nobody waits for this file.
    pub(crate) fn holds_rebuild_until(&self, needs: &[Need], now: Instant) -> Option<Instant> {
        self.rebuild_at.filter(|&due| due > now && !self.is_urgent(needs))
    }

    /// A preamble is background work only while the user has something else to go on with.
    pub(crate) fn preamble_priority(&self, needs: &[Need]) -> Priority {
        let is_rebuild = self.bases.is_suspect() || self.bases.over_prefix_since().is_some();
        if is_rebuild && !self.is_urgent(needs) { Priority::Low } else { Priority::High }
    }

    /// Whether its preamble is built in far less time than a parse over a stopgap would take.
    fn outweighs_headers(&self) -> bool {
        self.parse_time > LONG_PARSE && self.bases.ready().is_some_and(|ready| !ready.has_many_headers())
    }

    fn is_urgent(&self, needs: &[Need]) -> bool {
        !needs.is_empty() || self.diagnose_at_once == Some(self.revision())
    }
}

/// All that one plan depends on.
struct Situation<'a> {
    document: &'a Document,
    needs: &'a [Need],
    /// What a parse would be over. `None` if it must wait for the preamble.
    base: Option<ParseBase>,
    is_job_awaited: bool,
    now: Instant,
}

impl Situation<'_> {
    fn modules(&self) -> Option<Next> {
        let imports = &self.document.imports;
        if imports.is_settled() || imports.building.is_some() {
            return None;
        }
        let is_first_build = imports.command().is_none();
        let delay = if self.is_urgent() || is_first_build { Duration::ZERO } else { SHORTEST_PAUSE };
        Some(self.after(delay, Next::Modules))
    }

    fn preamble(&self) -> Option<Next> {
        let (bases, directives) = (&self.document.bases, self.document.directives());
        if bases.building.is_some() || bases.is_settled(directives) {
            return None;
        }
        let holds_up_results = self.base.is_none() || self.are_errors_withheld();
        let is_awaited = self.wants_exact() || holds_up_results && self.is_urgent();
        if let Some(since) = bases.over_prefix_since().filter(|_| !is_awaited && !holds_up_results) {
            // The header is likely to be edited again, so the rebuild waits for that to end or for the user to return.
            let has_returned = self.document.used_at > Some(since) && self.document.is_analysed();
            if !has_returned && self.now < since + PREFIX_PAUSE {
                return Some(Next::Wait(since + PREFIX_PAUSE));
            }
        }
        let is_being_typed = bases.ready().is_some_and(|ready| Some(&*ready.text) != directives);
        let delay = if is_being_typed && !is_awaited { SHORTEST_PAUSE } else { Duration::ZERO };
        Some(self.after(delay, Next::Preamble(self.document.preamble_priority(self.needs))))
    }

    /// The focused parse and the full one.
    fn parses(&self) -> [Option<Next>; 2] {
        let document = self.document;
        let Some(base) = self.base.as_ref().filter(|_| document.imports.is_settled()) else {
            return [None, None];
        };
        // Highlighting and hints are asked for during a burst too, and the next key would outdate them.
        let is_awaited = self.needs.iter().any(|&need| need != Need::Analysis) || document.is_urgent(&[]);
        if let Some(due) = document.typing.holds_parses_until().filter(|&due| due > self.now && !is_awaited) {
            return [Some(Next::Wait(due)), None];
        }
        // The edits come first. A query elsewhere gets a parse of its own after them.
        let query = if document.is_analysed() { self.query() } else { None };
        match document.focus(query) {
            // The full parse must not take the processor from one that a request waits for.
            Some(focus) if self.needs.iter().any(|need| !need.is_exact()) => {
                [self.focused_parse(focus, base), None]
            }
            Some(focus) => [self.focused_parse(focus, base), self.full_parse(base, false)],
            None => [None, self.full_parse(base, !document.is_analysed() || query.is_some())],
        }
    }

    fn focused_parse(&self, focus: Focus, base: &ParseBase) -> Option<Next> {
        if self.document.parses.is_running_focused() {
            return None;
        }
        let delay = if self.is_urgent() {
            Duration::ZERO
        } else if self.is_job_awaited {
            YIELDING_DELAY
        } else {
            FOCUSED_DELAY
        };
        Some(self.after(delay, Next::FocusedParse(focus, base.clone())))
    }

    /// `is_only_way` says that an edit or a query needs a parse, and that no focused one will do.
    fn full_parse(&self, base: &ParseBase, is_only_way: bool) -> Option<Next> {
        let Document { parses, history, parse_time, .. } = self.document;
        if parses.running_full().is_some() || !(is_only_way || self.would_improve(base)) {
            return None;
        }
        let is_awaited = self.wants_exact() || is_only_way && self.is_urgent();
        let delay = if is_awaited || self.are_errors_withheld() || parses.is_in_doubt(history) {
            Duration::ZERO
        } else if is_only_way && !parses.has_failed() {
            UNFOCUSED_DELAY
        } else {
            (*parse_time).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
        };
        Some(self.after(delay, Next::FullParse(base.clone())))
    }

    /// Whether a full parse would give exact results or an AST that the document lacks.
    fn would_improve(&self, base: &ParseBase) -> bool {
        let Document { parses, history, .. } = self.document;
        // A focused AST without a full one means that the user came back to a file that was evicted.
        let lacks_ast = parses.holds_only_focused()
            || self.needs.iter().any(|need| matches!(need, Need::Ast(_, Needs::Exact)));
        matches!(base, ParseBase::Exact(_)) && (!parses.is_exact(history) || lacks_ast)
    }

    /// The place of the first query that a focused parse may answer.
    fn query(&self) -> Option<(Span, Needs)> {
        self.needs.iter().find_map(|&need| match need {
            Need::Ast(at, needs) if !need.is_exact() => Some((at, needs)),
            _ => None,
        })
    }

    fn is_urgent(&self) -> bool {
        self.document.is_urgent(self.needs)
    }

    fn wants_exact(&self) -> bool {
        self.needs.iter().any(|need| need.is_exact())
    }

    /// Whether a provisional parse had errors, which may be false and so are not shown.
    fn are_errors_withheld(&self) -> bool {
        self.document.is_analysed() && !self.document.parses.is_diagnosed(&self.document.history)
    }

    /// `next` if the last edit is `delay` ago, and else a wait until then.
    fn after(&self, delay: Duration, next: Next) -> Next {
        match self.document.changed_at.map(|changed| changed + delay) {
            Some(due) if due > self.now => Next::Wait(due),
            _ => next,
        }
    }
}
