//! Decides which diagnostics are shown between one exact parse and the next.
//!
//! What is not confirmed is not shown. A diagnostic is judged by its flag, its code and its place.

use rustc_hash::FxHashSet;

use super::splice::Window;
use super::words;
use crate::protocol::diagnostic::{Diagnostic, Source, Tag};
use crate::protocol::names::{Occurrence, Roles};
use crate::protocol::structure::{Part, Structure};
use crate::protocol::text::Span;
use crate::syntax::tree::Tree;

/// These are about a function that has no definition, which an omission causes too.
const UNDEFINED: [&str; 5] = [
    "-Wundefined-func-template",
    "-Wundefined-inline",
    "-Wundefined-internal",
    "-Wundefined-internal-type",
    "undefined_internal_type",
];
/// The groups of warnings and of clang-tidy's checks that say that something is not used.
const UNUSED: [&str; 3] = ["-Wunused-", "-Wunneeded-", "misc-unused-"];
/// These are in a function's head, but about its body.
const UNUSED_PARAMETER: [&str; 3] =
    ["-Wunused-but-set-parameter", "-Wunused-parameter", "misc-unused-parameters"];
/// How far a misspelt statement is read for the names that it may declare, in tokens.
const LONGEST_STATEMENT: usize = 256;

fn has_code(diagnostic: &Diagnostic, codes: &[&str]) -> bool {
    diagnostic.code.as_deref().is_some_and(|code| codes.contains(&code))
}

/// Whether it says that nothing uses a declaration or an include which any function could use.
fn is_about_unused_global(diagnostic: &Diagnostic, structure: &Structure) -> bool {
    let is_about_use = diagnostic.tag == Some(Tag::Unnecessary)
        || diagnostic.code.as_deref().is_some_and(|code| UNUSED.iter().any(|group| code.starts_with(group)));
    is_about_use
        && !has_code(diagnostic, &UNUSED_PARAMETER)
        && structure.body_around(diagnostic.span).is_none()
}

/// Whether only a parse with every body can find it.
pub(super) fn needs_whole_file(diagnostic: &Diagnostic, structure: &Structure) -> bool {
    has_code(diagnostic, &UNDEFINED) || is_about_unused_global(diagnostic, structure)
}

/// Whether a focused parse must have its occurrences collected before it can tell if this is cured.
pub fn needs_occurrences(diagnostic: &Diagnostic, structure: &Structure) -> bool {
    diagnostic.source == Source::Includes || is_about_unused_global(diagnostic, structure)
}

/// The full parse's wording may end in a "did you mean", which a focused one does not look for.
pub fn is_same(known: &Diagnostic, found: &Diagnostic) -> bool {
    known.span == found.span && known.message.starts_with(&found.message)
}

/// The diagnostics of a file after a focused parse.
pub struct Merged {
    pub diagnostics: Vec<Diagnostic>,
    /// One was found that only the full parse can confirm, so that should not wait for a pause.
    pub is_in_doubt: bool,
}

/// Replaces the `known` diagnostics that a focused parse speaks for with those that it `found`.
pub fn merge(known: &[Diagnostic], found: Vec<Diagnostic>, window: &Window, structure: &Structure) -> Merged {
    let judged = window.judged;
    let is_replaced = |it: &Diagnostic| match window.part {
        Part::Declarations => it.source == Source::Includes || judged.contains(it.span.start),
        Part::Body { .. } => {
            !needs_occurrences(it, structure) && it.places().any(|place| judged.contains(place))
        }
    };
    let (mut former, mut diagnostics): (Vec<_>, Vec<_>) = known.iter().cloned().partition(is_replaced);
    let (mut confirmed, mut doubted) = (Vec::new(), Vec::new());
    for new in found.into_iter().filter(|it| it.places().any(|place| judged.contains(place))) {
        // Some warnings are given once in a file, and a template's errors where it is first used.
        let may_be_elsewhere = new.is_relocated
            || !judged.contains(new.span.start)
            || new.flag().is_some() && diagnostics.iter().any(|old| old.message == new.message);
        match former.iter().position(|old| is_same(old, &new)).map(|index| former.swap_remove(index)) {
            Some(old) if new.may_be_misspelt => confirmed.push(old),
            None if may_be_elsewhere => doubted.push(new),
            _ => confirmed.push(new),
        }
    }
    let may_have_moved = |old: &Diagnostic| {
        let is_rival = |new: &Diagnostic| new.message == old.message || new.is_relocated && old.is_relocated;
        old.span.start >= judged.end && doubted.iter().any(is_rival)
    };
    diagnostics.retain(|old| !may_have_moved(old));
    diagnostics.extend(confirmed);
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    Merged { diagnostics, is_in_doubt: !doubted.is_empty() }
}

/// Drops what may only follow from a misspelling, after a parse that did not correct any. The exact parse goes on
/// as if the right name were written, and may then declare a variable that this one lacks.
pub fn drop_follow_ons(found: &mut Vec<Diagnostic>, known: &[Diagnostic], text: &str) {
    // The words after each misspelling in its statement. `None` before the first.
    let mut in_doubt: Option<FxHashSet<&str>> = None;
    found.retain(|new| {
        let old = known.iter().find(|old| is_same(old, new));
        let is_shown =
            in_doubt.as_ref().is_none_or(|words| old.is_some() && !words.contains(new.span.of(text)));
        let has_no_correction = old.is_some_and(|old| !old.may_be_misspelt && old.fixes.is_empty());
        if new.may_be_misspelt && !has_no_correction {
            let rest = Tree::of_statement(text.as_bytes(), new.span.end, LONGEST_STATEMENT);
            let end = rest.last().map_or(new.span.end, |last| last.span().end);
            in_doubt.get_or_insert_default().extend(words(text, Span::new(new.span.end, end)));
        }
        is_shown
    });
}

/// Drops what the names in a focused body may have cured. `known` and `focused` are the occurrences of the file
/// before that parse, and in its window.
pub(super) fn drop_cured_by_uses(
    diagnostics: &mut Vec<Diagnostic>,
    (known, focused): (&[Occurrence], &[Occurrence]),
    window: &Window,
    structure: &Structure,
) {
    if !diagnostics.iter().any(|it| needs_occurrences(it, structure)) {
        return;
    }
    let is_declaration = |it: &&Occurrence| it.roles.contains(Roles::DECLARATION);
    let uses = focused.iter().filter(|it| !it.roles.intersects(Roles::DECLARATION | Roles::UNRESOLVED));
    let mut used: FxHashSet<_> = uses.map(|it| it.symbol).collect();
    focused.iter().filter(is_declaration).for_each(|local| _ = used.remove(&local.symbol));
    let mut new_to_file = used.clone();
    known.iter().filter(|it| !is_declaration(it)).for_each(|it| _ = new_to_file.remove(&it.symbol));

    let starting_at = |list, span: Span| {
        super::starting_in(list, Span::new(span.start, span.start + 1), |it: &Occurrence| it.span)
    };
    diagnostics.retain(|it| match it.source {
        // Only the full parse can tell which header a new name comes from, and what a new use instantiates.
        _ if is_about_unused_global(it, structure) => {
            new_to_file.is_empty()
                && !starting_at(known, it.span).iter().any(|subject| used.contains(&subject.symbol))
        }
        Source::Includes if window.contains(it.span.start) => {
            let still_names =
                |old: &Occurrence| starting_at(focused, it.span).iter().any(|new| new.symbol == old.symbol);
            starting_at(known, it.span).iter().any(still_names)
        }
        _ => true,
    });
}

/// Whether it is all in functions that Clang has read by the time that it gets to `edited`.
pub fn precedes(diagnostic: &Diagnostic, edited: Span, structure: &Structure) -> bool {
    let function =
        structure.body_around(diagnostic.span).filter(|_| !needs_whole_file(diagnostic, structure));
    function.is_some_and(|body| body.declaration.end < edited.start)
        && diagnostic.places().all(|at| at < edited.start)
}

/// Whether an edit may have cured another program's finding, which no parse of ours confirms.
pub fn may_cure(edited: Span, finding: &Diagnostic, structure: &Structure) -> bool {
    match structure.body_around(edited) {
        Some(body) => {
            finding.places().any(|at| body.definition.touches(at)) || needs_whole_file(finding, structure)
        }
        None => !precedes(finding, edited, structure),
    }
}
