//! Merges a focused parse's lists into the file's.

use rustc_hash::FxHashMap;

use super::diagnostics::{drop_cured_by_uses, first_uncorrected};
use super::focus::Known;
use super::starting_in;
use crate::protocol::analysis::Analysis;
use crate::protocol::diagnostic::Diagnostic;
use crate::protocol::names::{Occurrence, Roles};
use crate::protocol::query::Needs;
use crate::protocol::structure::{Focus, Part};
use crate::text::{Span, spanned};

/// The part of a file that a focused parse speaks for. It moves with the edits.
#[derive(Clone, Debug)]
pub struct Window {
    pub part: Part,
    region: Span,
    /// Where its diagnostics count: in the function's definition, or in the whole file.
    pub(super) judged: Span,
    /// What it left out, in order.
    gaps: Vec<Span>,
    /// From the statement of a name that may be misspelt, if it looked for no corrections.
    uncorrected: Option<Span>,
}
spanned!(Window { region, judged, gaps, uncorrected });

impl Window {
    pub fn of(focus: &Focus, known: Known) -> Self {
        let (part, region) = (focus.part, focus.region);
        let (judged, gaps) = match known.structure.body_around(Span::at(region.start + 1)) {
            Some(body) if part != Part::Declarations => {
                (known.with_recovery(body), starting_in(&focus.omitted, region, |&it| it))
            }
            _ => (Span::new(0, u32::MAX), &focus.omitted[..]),
        };
        Self { part, region, judged, gaps: gaps.to_vec(), uncorrected: None }
    }

    /// Takes the parse's diagnostics, in the current offsets.
    pub fn note_misspellings(&mut self, found: &[Diagnostic], known: &[Diagnostic], text: &str) {
        let start = first_uncorrected(found, known, text, self.judged.start);
        self.uncorrected = start.map(|start| Span::new(start, u32::MAX));
    }

    /// Whether the parse's AST can answer a query at `at`.
    pub fn serves(&self, at: Span, needs: Needs) -> bool {
        let is_read =
            self.region.covers(at) && !self.gaps.iter().any(|gap| gap.start <= at.end && at.start <= gap.end);
        let is_corrected = self.uncorrected.is_none_or(|rest| at.end < rest.start);
        match needs {
            Needs::Nearby => is_read,
            Needs::Corrected => is_read && is_corrected,
            Needs::Declarations => is_read && is_corrected && self.part == Part::Declarations,
            Needs::Exact => false,
        }
    }

    fn is_in_gap(&self, offset: u32) -> bool {
        self.gaps
            .get(self.gaps.partition_point(|gap| gap.end <= offset))
            .is_some_and(|gap| gap.contains(offset))
    }

    pub(super) fn contains(&self, offset: u32) -> bool {
        self.region.contains(offset) && !self.is_in_gap(offset)
    }

    fn replace<T>(&self, list: &mut Vec<T>, mut new: Vec<T>, span: impl Fn(&T) -> Span) {
        let from = list.partition_point(|item| span(item).start < self.region.start);
        let to = list.partition_point(|item| span(item).start < self.region.end).max(from);
        new.retain(|item| self.contains(span(item).start));
        new.extend(list.drain(from..to).filter(|item| self.is_in_gap(span(item).start)));
        new.sort_by_key(|item| span(item).start);
        list.splice(from..from, new);
    }
}

/// Replaces the lists' items in the window with that parse's, and drops the `diagnostics` that they may have cured.
pub fn splice(
    analysis: &mut Analysis,
    diagnostics: &mut Vec<Diagnostic>,
    mut focused: Analysis,
    window: &Window,
) {
    focused.occurrences.retain(|it| window.contains(it.span.start));
    drop_cured_by_uses(diagnostics, (&analysis.occurrences, &focused.occurrences), window);
    let (structure, found) = (&mut analysis.structure, focused.structure);
    if window.part == Part::Declarations {
        window.replace(&mut analysis.outline, focused.outline, |item| item.span);
        window.replace(&mut analysis.includes, focused.includes, |include| include.span);
        // The edit may have changed what the omitted statements declare, so they are no longer known.
        let former = std::mem::replace(structure, found);
        structure.statements.retain(|statement| !window.is_in_gap(statement.span.start));
        structure
            .lookups
            .extend(former.lookups.into_iter().filter(|lookup| window.is_in_gap(lookup.span.start)));
        structure.lookups.sort_by_key(|lookup| lookup.span.start);
    } else {
        if !window.gaps.is_empty() {
            rename_locals(&mut analysis.occurrences, &focused.occurrences, window.region);
        }
        window.replace(&mut structure.statements, found.statements, |statement| statement.span);
        window.replace(&mut structure.lookups, found.lookups, |lookup| lookup.span);
    }
    window.replace(&mut analysis.tokens, focused.tokens, |token| token.span);
    window.replace(&mut analysis.occurrences, focused.occurrences, |occurrence| occurrence.span);
    window.replace(&mut analysis.hints, focused.hints, |hint| hint.span);
    window.replace(&mut analysis.inactive, focused.inactive, |&span| span);
}

/// A local's id depends on its offset, so its occurrences in the omitted statements must follow its declaration.
fn rename_locals(known: &mut [Occurrence], focused: &[Occurrence], body: Span) {
    let declared = |it: &&Occurrence| it.roles.contains(Roles::DECLARATION);
    let new_at: FxHashMap<_, _> = focused.iter().filter(declared).map(|it| (it.span, it.symbol)).collect();
    let bound = |offset| known.partition_point(|it| it.span.start < offset);
    let range = bound(body.start)..bound(body.end);
    let Some(in_body) = known.get_mut(range) else { return };
    let renamed: FxHashMap<_, _> =
        in_body.iter().filter(declared).filter_map(|it| Some((it.symbol, *new_at.get(&it.span)?))).collect();
    in_body.iter_mut().for_each(|it| it.symbol = renamed.get(&it.symbol).copied().unwrap_or(it.symbol));
}
