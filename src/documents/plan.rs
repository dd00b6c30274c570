//! Decides what to build next for a document, and when.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::query::Needs;
use cofferd_worker::protocol::structure::Focus;
use cofferd_worker::text::Span;

use super::{Document, Footing};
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

#[derive(Debug, PartialEq, Eq)]
pub enum Order {
    Preamble(Priority),
    Modules,
    Focused(Focus, Footing),
    Full(Footing),
    /// Ask again at this time.
    Wait(Instant),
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
    pub(crate) fn plan(&self, needs: &[Need], is_job_awaited: bool, now: Instant) -> Vec<Order> {
        if self.contexts.current().is_none() || self.failure().is_some() {
            return Vec::new();
        }
        let is_urgent = !needs.is_empty() || self.hurried == Some(self.revision());
        if let Some(due) = self.rebuild_at.filter(|&due| due > now && !is_urgent) {
            return vec![Order::Wait(due)];
        }
        let wants_exact = needs.iter().any(|need| matches!(need, Need::Settled | Need::Ast(_, Needs::Exact)));
        let pause = self.parse_time.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let after = |delay: Duration, order: Order| match self.changed_at.map(|changed| changed + delay) {
            Some(due) if due > now => Order::Wait(due),
            _ => order,
        };

        // A provisional parse had errors, which may be false and so are not shown.
        let is_withheld = self.is_analysed() && !self.parses.is_diagnosed(&self.history);

        let mut orders = Vec::new();
        if !self.imports.is_settled() && self.imports.building.is_none() {
            let delay =
                if is_urgent || self.imports.command().is_none() { Duration::ZERO } else { SHORTEST_PAUSE };
            orders.push(after(delay, Order::Modules));
        }
        let footing = self.bases.footing(self.directives());
        if self.bases.building.is_none() && !self.bases.is_settled(self.directives()) {
            let is_awaited = wants_exact || (footing.is_none() || is_withheld) && is_urgent;
            let is_being_typed =
                self.bases.ready().is_some_and(|ready| Some(&*ready.text) != self.directives());
            let delay = if is_being_typed && !is_awaited { SHORTEST_PAUSE } else { Duration::ZERO };
            orders.push(after(delay, Order::Preamble(self.preamble_priority(needs))));
        }
        let Some(footing) = footing.filter(|_| self.imports.is_settled()) else { return orders };
        let is_exact = matches!(footing, Footing::Exact(_));

        // The edits come first. A query elsewhere gets a parse of its own after them.
        let asked = needs.iter().find_map(|need| match *need {
            Need::Ast(at, needs) if needs != Needs::Exact => Some((at, needs)),
            _ => None,
        });
        let wanted = asked.filter(|_| self.is_analysed());
        let focus = self.focus(wanted);
        let needs_full = focus.is_none() && (!self.is_analysed() || wanted.is_some());
        let is_focus_awaited = focus.is_some()
            && needs.iter().any(|need| !matches!(need, Need::Settled | Need::Ast(_, Needs::Exact)));
        if let Some(focus) = focus.filter(|_| !self.parses.is_running_focused()) {
            let usual = if is_job_awaited { YIELDING_DELAY } else { FOCUSED_DELAY };
            let delay = if is_urgent { Duration::ZERO } else { usual };
            orders.push(after(delay, Order::Focused(focus, footing.clone())));
        }

        // A focused AST without a full one means that the user came back to a file that was evicted.
        let lacks_ast = self.parses.holds_only_focused()
            || needs.iter().any(|need| matches!(need, Need::Ast(_, Needs::Exact)));
        let can_improve = is_exact && (!self.parses.is_exact(&self.history) || lacks_ast);
        if (needs_full || can_improve) && self.parses.running_full().is_none() && !is_focus_awaited {
            let delay = if wants_exact
                || is_withheld
                || needs_full && is_urgent
                || self.parses.is_in_doubt(&self.history)
            {
                Duration::ZERO
            } else if needs_full && !self.parses.has_failed() {
                UNFOCUSED_DELAY
            } else {
                pause
            };
            orders.push(after(delay, Order::Full(footing)));
        }
        orders
    }

    /// A preamble is background work only while the user has something else to go on with.
    pub(crate) fn preamble_priority(&self, needs: &[Need]) -> Priority {
        let is_rebuild = self.bases.is_suspect();
        if is_rebuild && needs.is_empty() && self.hurried != Some(self.revision()) {
            Priority::Low
        } else {
            Priority::High
        }
    }
}
