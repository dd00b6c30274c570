//! Merges a focused parse's results into the file's.

use std::cell::LazyCell;

use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::diagnostic::{Diagnostic, Source};
use cofferd_worker::protocol::input::{Focus, Reach};
use cofferd_worker::protocol::names::{Occurrence, Roles};
use cofferd_worker::protocol::text::{Span, Spanned};
use rustc_hash::{FxHashMap, FxHashSet};

use super::concerns::{has_code, is_about_flow, is_about_use, places, word_counts};
use super::focus::{body_around, starting_in};

/// The part of a file that a focused parse speaks for.
#[derive(Clone, Debug)]
pub struct Window {
    region: Span,
    /// What it left out of the region, in order.
    gaps: Vec<Span>,
    reach: Reach,
}

impl Spanned for Window {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        visit(&mut self.region);
        self.gaps.visit_spans(visit);
    }
}

impl Window {
    pub fn of(focus: &Focus) -> Self {
        let gaps = starting_in(&focus.omitted, focus.region, |&span| span).to_vec();
        Self { region: focus.region, gaps, reach: focus.reach }
    }

    pub fn start(&self) -> u32 {
        self.region.start
    }

    pub fn covers(&self, span: Span) -> bool {
        self.region.covers(span)
            && !self.gaps.iter().any(|gap| gap.start <= span.end && span.start <= gap.end)
    }

    fn is_in_gap(&self, offset: u32) -> bool {
        self.gaps
            .get(self.gaps.partition_point(|gap| gap.end <= offset))
            .is_some_and(|gap| gap.contains(offset))
    }

    fn contains(&self, offset: u32) -> bool {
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

/// Replaces the lists' items in the window with that parse's.
pub fn splice(analysis: &mut Analysis, focused: Analysis, window: &Window) {
    if let (Reach::Body { is_whole: false, .. }, Some(body)) =
        (window.reach, body_around(&analysis.bodies, Span::at(window.region.start + 1)))
    {
        rename_locals(&mut analysis.occurrences, &focused.occurrences, body.span);
    }
    window.replace(&mut analysis.tokens, focused.tokens, |token| token.span);
    window.replace(&mut analysis.occurrences, focused.occurrences, |occurrence| occurrence.span);
    window.replace(&mut analysis.hints, focused.hints, |hint| hint.span);
    window.replace(&mut analysis.inactive, focused.inactive, |&span| span);
    window.replace(&mut analysis.locals, focused.locals, |local| local.span);
    if window.reach == Reach::Declarations {
        window.replace(&mut analysis.outline, focused.outline, |item| item.span);
        window.replace(&mut analysis.includes, focused.includes, |include| include.span);
        window.replace(&mut analysis.bodies, focused.bodies, |body| body.span);
        // What the edit deleted has shrunk to nothing, at the region's edge.
        analysis.bodies.retain(|body| !body.span.is_empty());
    }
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

/// Replaces the diagnostics that a focused parse speaks for with its own, keeping only those that are surely true.
///
/// Returns whether any was held back, so that the full parse should not wait.
pub fn splice_diagnostics(
    known: &mut Vec<Diagnostic>,
    focused: Vec<Diagnostic>,
    window: &Window,
    analysis: &Analysis,
    text: &str,
) -> bool {
    let (region, reach, bodies) = (window.region, window.reach, &analysis.bodies);
    let judged = if reach == Reach::Declarations { Span::new(region.start, u32::MAX) } else { region };
    let belongs = |diagnostic: &Diagnostic| {
        diagnostic.source == Source::Clang
            && places(diagnostic).any(|it| judged.contains(it) && !window.is_in_gap(it))
    };
    let mut former: Vec<_> = known.extract_if(.., |diagnostic| belongs(diagnostic)).collect();
    let words = LazyCell::new(|| word_counts(region, text));
    let may_be_cured = |diagnostic: &Diagnostic| {
        let name = diagnostic.message.split('\'').nth(1).unwrap_or_else(|| diagnostic.span.of(text));
        let own = usize::from(region.covers(diagnostic.span));
        diagnostic.source == Source::Clang
            && is_about_use(diagnostic)
            && words.get(name).is_some_and(|&count| count > own)
    };
    let may_be_defined = |known: &Diagnostic| {
        reach == Reach::Declarations
            && has_code(known, "-Wundefined-")
            && !focused.iter().any(|it| it.span == known.span)
    };
    known.retain(|known| {
        !may_be_defined(known) && (body_around(bodies, known.span).is_some() || !may_be_cured(known))
    });

    // A macro that was just typed may use a variable whose declaration was left out.
    let names_omitted_local = |diagnostic: &Diagnostic| {
        let locals = starting_in(&analysis.locals, region, |local| local.span).iter();
        locals
            .filter(|local| window.is_in_gap(local.span.start) && local.span.contains(diagnostic.span.start))
            .any(|local| diagnostic.message.split('\'').any(|quoted| Some(quoted) == local.name.as_deref()))
    };

    let mut is_in_doubt = false;
    for diagnostic in focused.into_iter().filter(belongs) {
        // The full parse's wording may end in a "did you mean", which a focused one does not look for.
        let is_same =
            |old: &Diagnostic| old.span == diagnostic.span && old.message.starts_with(&diagnostic.message);
        let earlier = former.iter().position(is_same).map(|index| former.swap_remove(index));
        let needs_whole_file = has_code(&diagnostic, "-Wundefined-")
            || match reach {
                Reach::Declarations => is_about_use(&diagnostic),
                Reach::Body { is_whole, .. } => {
                    !is_whole && (is_about_use(&diagnostic) || is_about_flow(&diagnostic))
                }
            };
        // In a body, what a template has to say may depend on text that was cut off.
        let is_direct = reach == Reach::Declarations
            || window.contains(diagnostic.span.start)
                && !diagnostic.is_relocated
                && !names_omitted_local(&diagnostic);
        match earlier {
            Some(earlier) if needs_whole_file && may_be_cured(&earlier) => {}
            Some(earlier) if earlier.message != diagnostic.message => known.push(earlier),
            Some(_) => known.push(diagnostic),
            None if needs_whole_file => {}
            None if is_direct => known.push(diagnostic),
            None => is_in_doubt = true,
        }
    }
    known.sort_by_key(|diagnostic| diagnostic.span.start);
    is_in_doubt
}

/// Drops the complaints about unused declarations and includes that a focused parse's occurrences may have cured.
pub fn drop_used(diagnostics: &mut Vec<Diagnostic>, known: &[Occurrence], focused: &[Occurrence]) {
    if !diagnostics.iter().any(is_about_use) {
        return;
    }
    let (declared, used): (Vec<&Occurrence>, Vec<_>) =
        focused.iter().partition(|it| it.roles.contains(Roles::DECLARATION));
    let mut used: FxHashSet<_> = used.iter().map(|it| it.symbol).collect();
    declared.iter().for_each(|it| _ = used.remove(&it.symbol));
    let subject = |span: Span| {
        known
            .get(known.partition_point(|it| it.span.start < span.start))
            .filter(|it| it.span.start == span.start && it.roles.contains(Roles::DECLARATION))
    };
    diagnostics
        .retain(|it| !is_about_use(it) || !subject(it.span).is_some_and(|it| used.contains(&it.symbol)));
    // Only the full parse can tell which header a name that is new to the file comes from.
    known.iter().for_each(|it| _ = used.remove(&it.symbol));
    diagnostics.retain(|it| it.source != Source::Includes || !is_about_use(it) || used.is_empty());
}
