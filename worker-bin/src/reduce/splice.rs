//! Merges a focused parse's lists into the file's.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::diagnostics::{drop_cured_by_uses, first_uncorrected};
use super::focus::Known;
use super::starting_in;
use crate::protocol::analysis::Analysis;
use crate::protocol::diagnostic::Diagnostic;
use crate::protocol::names::{Occurrence, Roles, SymbolId};
use crate::protocol::query::Needs;
use crate::protocol::structure::{Focus, Part, Structure};
use crate::text::{Span, spanned};

/// The part of a file for which a focused parse has results. It moves with the edits.
#[derive(Clone, Debug)]
pub struct Window {
    pub part: Part,
    region: Span,
    /// Where its diagnostics count: in the function's definition, or in the whole file.
    pub(super) judged: Span,
    /// What it left out, in order.
    gaps: Vec<Span>,
    /// If it looked for no spelling corrections: the text from the first statement that may have a misspelt name
    /// on.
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
        let next = self.gaps.partition_point(|gap| gap.end <= offset);
        self.gaps.get(next).is_some_and(|gap| gap.contains(offset))
    }

    pub(super) fn contains(&self, offset: u32) -> bool {
        self.region.contains(offset) && !self.is_in_gap(offset)
    }

    /// Puts the `new` items in place of the old ones in the region. Those in the gaps stay.
    fn replace<T>(&self, list: &mut Vec<T>, mut new: Vec<T>, span: impl Fn(&T) -> Span) {
        let old = places_starting_in(list, self.region, &span);
        let from = old.start;
        new.retain(|item| self.contains(span(item).start));
        new.extend(list.drain(old).filter(|item| self.is_in_gap(span(item).start)));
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
    if window.part == Part::Declarations {
        window.replace(&mut analysis.outline, focused.outline, |item| item.span);
        window.replace(&mut analysis.includes, focused.includes, |include| include.span);
        replace_structure(&mut analysis.structure, focused.structure, window);
    } else {
        update_body_structure(&mut analysis.structure, focused.structure, window);
        if !window.gaps.is_empty() {
            update_local_ids(&mut analysis.occurrences, &focused.occurrences, window.region);
        }
    }
    window.replace(&mut analysis.tokens, focused.tokens, |token| token.span);
    window.replace(&mut analysis.occurrences, focused.occurrences, |occurrence| occurrence.span);
    window.replace(&mut analysis.hints, focused.hints, |hint| hint.span);
    window.replace(&mut analysis.inactive, focused.inactive, |&span| span);
}

/// After a parse of all declarations. Of the omitted bodies, only the old lookups stay.
fn replace_structure(structure: &mut Structure, found: Structure, window: &Window) {
    let old = std::mem::replace(structure, found);
    // The edit may have changed what the omitted statements declare, so they are no longer known.
    structure.statements.retain(|statement| !window.is_in_gap(statement.span.start));
    let omitted_lookups = old.lookups.into_iter().filter(|lookup| window.is_in_gap(lookup.span.start));
    structure.lookups.extend(omitted_lookups);
    structure.lookups.sort_by_key(|lookup| lookup.span.start);
}

/// After a parse of one body. The structure of the rest of the file stays.
fn update_body_structure(structure: &mut Structure, found: Structure, window: &Window) {
    window.replace(&mut structure.statements, found.statements, |statement| statement.span);
    window.replace(&mut structure.lookups, found.lookups, |lookup| lookup.span);
}

/// A local's id depends on its offset, so an edit changes it. This gives the new ids to the `known` occurrences in
/// `body`, since those in omitted statements are not replaced.
fn update_local_ids(known: &mut [Occurrence], focused: &[Occurrence], body: Span) {
    let places = places_starting_in(known, body, |occurrence| occurrence.span);
    let in_body = &mut known[places];
    let new_id_at: FxHashMap<Span, SymbolId> =
        declarations(focused).map(|new| (new.span, new.symbol)).collect();
    let new_id_of: FxHashMap<SymbolId, SymbolId> =
        declarations(in_body).filter_map(|old| Some((old.symbol, *new_id_at.get(&old.span)?))).collect();
    for occurrence in in_body {
        if let Some(&new_id) = new_id_of.get(&occurrence.symbol) {
            occurrence.symbol = new_id;
        }
    }
}

fn declarations(occurrences: &[Occurrence]) -> impl Iterator<Item = &Occurrence> {
    occurrences.iter().filter(|occurrence| occurrence.roles.contains(Roles::DECLARATION))
}

/// The places in a sorted list of the items that start in `region`.
fn places_starting_in<T>(list: &[T], region: Span, span: impl Fn(&T) -> Span) -> Range<usize> {
    let from = list.partition_point(|item| span(item).start < region.start);
    let to = list.partition_point(|item| span(item).start < region.end);
    from..to.max(from)
}
