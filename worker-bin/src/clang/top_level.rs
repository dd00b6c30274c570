//! Finds the top-level cursors near a place, without a walk over them all.

use clang_sys::CXCursor;

use super::wrap::Wrap;
use super::{Cursor, Unit, Visit};
use crate::text::Span;

/// The unit's own children in order, each with the part of the file for which it can matter.
pub(super) struct TopLevel(Vec<(CXCursor, Span)>);

impl Unit {
    /// Like a walk from [`Unit::cursor`], but only through the children whose `reach` touches `span`.
    ///
    /// `reach` is asked once in the unit's life, so every caller must give the same.
    pub fn walk_near<'u>(
        &'u self,
        span: Span,
        reach: impl Fn(Cursor<'u>) -> Option<Span>,
        mut visit: impl FnMut(Cursor<'u>, Cursor<'u>) -> Visit,
    ) {
        let root = self.cursor();
        let list =
            || root.children().into_iter().filter_map(|child| Some((child.raw, reach(child)?))).collect();
        let TopLevel(all) = self.top_level.get_or_init(|| TopLevel(list()));
        for &(raw, _) in all.iter().filter(|(_, reach)| reach.start <= span.end && span.start <= reach.end) {
            let child = Cursor::wrap(raw);
            let mut last = visit(child, root);
            if last == Visit::Enter {
                child.walk(|cursor, parent| {
                    last = visit(cursor, parent);
                    last
                });
            }
            if last == Visit::Stop {
                return;
            }
        }
    }
}
