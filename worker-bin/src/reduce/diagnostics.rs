//! Decides which diagnostics are shown between one exact parse and the next.
//!
//! What is not confirmed is not shown. A diagnostic is judged by its flag, its code and its place.

use rustc_hash::FxHashSet;

use super::splice::Window;
use crate::protocol::diagnostic::{Diagnostic, Severity, Source, Tag};
use crate::protocol::names::{Occurrence, Roles};
use crate::protocol::structure::{Part, Structure};
use crate::syntax::tree::Tree;
use crate::text::Span;

/// These are about a function that has no definition, which an omission causes too.
const UNDEFINED: [&str; 4] =
    ["-Wundefined-func-template", "-Wundefined-inline", "-Wundefined-internal", "undefined_internal_type"];
/// The groups of warnings and of clang-tidy's checks that say that something is not used.
const UNUSED: [&str; 3] = ["-Wunused-", "-Wunneeded-", "misc-unused-"];
/// These are in a function's head, but about its body.
const UNUSED_PARAMETER: [&str; 3] =
    ["-Wunused-but-set-parameter", "-Wunused-parameter", "misc-unused-parameters"];
/// The groups of warnings that come of following a function's statements.
const FLOW: [&str; 8] = [
    "-Wconditional-uninitialized",
    "-Wimplicit-fallthrough",
    "-Winfinite-recursion",
    "-Wreturn-type",
    "-Wsometimes-uninitialized",
    "-Wthread-safety",
    "-Wuninitialized",
    "-Wunreachable-code",
];
/// In C this stands for the error about an unknown name.
const UNDECLARED_FUNCTION: &str = "-Wimplicit-function-declaration";
/// How far a misspelt statement is read for the names that it may declare, in tokens.
const LONGEST_STATEMENT: usize = 256;

fn is_in(groups: &[&str], diagnostic: &Diagnostic) -> bool {
    diagnostic.code.as_deref().is_some_and(|code| groups.iter().any(|group| code.starts_with(group)))
}

/// Whether it says that nothing uses a declaration or an include which any function could use.
fn is_about_unused_global(diagnostic: &Diagnostic, structure: &Structure) -> bool {
    let is_about_use = diagnostic.tag == Some(Tag::Unnecessary) || is_in(&UNUSED, diagnostic);
    is_about_use && !is_in(&UNUSED_PARAMETER, diagnostic) && structure.body_around(diagnostic.span).is_none()
}

/// Whether only a parse with every body can find it.
pub(super) fn needs_whole_file(diagnostic: &Diagnostic, structure: &Structure) -> bool {
    is_in(&UNDEFINED, diagnostic) || is_about_unused_global(diagnostic, structure)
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
        Part::Body { .. } if it.source == Source::Includes => false,
        // A loop or a template may use a function without naming it.
        Part::Body { .. } => needs_whole_file(it, structure) || it.places().any(|at| judged.contains(at)),
    };
    let (mut former, mut diagnostics): (Vec<_>, Vec<_>) = known.iter().cloned().partition(is_replaced);
    // After an error, Clang also warns of code that cannot be reached, which it otherwise spares.
    let had_error =
        former.iter().any(|it| it.severity == Severity::Error && !needs_whole_file(it, structure));
    if had_error && !found.iter().any(Diagnostic::is_hard_error) {
        diagnostics.retain(|it| {
            it.span.start < judged.end || it.flag().is_none_or(|flag| flag == UNDECLARED_FUNCTION)
        });
    }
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
    // Once Clang has met an error, it no longer follows statements.
    let first_error = diagnostics.iter().find(|it| it.is_hard_error()).map_or(u32::MAX, |it| it.span.start);
    diagnostics.retain(|it| it.span.start < first_error || !is_in(&FLOW, it));
    Merged { diagnostics, is_in_doubt: !doubted.is_empty() }
}

/// Whether the exact parse may correct this error's name, and go on as if the right one were written.
fn may_be_corrected(found: &Diagnostic, known: &[Diagnostic]) -> bool {
    let has_no_correction =
        |old: &Diagnostic| is_same(old, found) && !old.may_be_misspelt && old.fixes.is_empty();
    found.may_be_misspelt && !known.iter().any(has_no_correction)
}

/// Where the AST of a parse that looked for no corrections may start to differ from the exact one.
pub fn first_uncorrected(found: &[Diagnostic], known: &[Diagnostic], text: &str, from: u32) -> Option<u32> {
    let name = found.iter().find(|it| it.span.start >= from && may_be_corrected(it, known))?.span;
    let tree = Tree::new(text.as_bytes(), Span::new(from, name.end));
    let outermost = std::iter::successors(tree.last(), |it| it.parent().filter(|it| !it.is("{"))).last();
    Some(outermost.map_or(from, |it| it.head_span().start))
}

/// Drops what may only follow from a misspelling, after a parse that looked for no corrections. The exact parse may
/// read that statement otherwise, and declare a variable that this one lacks. So after it only those stay that
/// were known, and are about none of its words.
pub fn drop_follow_ons(found: &mut Vec<Diagnostic>, known: &[Diagnostic], text: &str) {
    let (mut doubtful_end, mut doubtful_words) = (None, FxHashSet::default());
    found.retain(|new| {
        let is_independent = |end: u32| {
            end <= new.span.start
                && known.iter().any(|old| is_same(old, new))
                && !doubtful_words.contains(new.span.of(text))
        };
        // A correction that changes the qualifier is reported there, which may be on another line.
        let before = Span::new(0, new.span.start).of(text).trim_end_matches([' ', '\t']);
        let may_move = before.ends_with('\n') && before.trim_end().ends_with("::");
        let is_misspelt = may_be_corrected(new, known);
        let is_shown = doubtful_end.is_none_or(is_independent) && !(is_misspelt && may_move);
        if is_misspelt && doubtful_end.is_none_or(|end| end <= new.span.start) {
            let rest = Tree::of_statement(text.as_bytes(), new.span.end, LONGEST_STATEMENT);
            let last = rest.last().filter(|last| last.parent().is_none() && last.is_any(&[";", ")", "]"]));
            doubtful_words.extend(rest.nodes().map(|node| node.span().of(text)));
            // Recovery may skip an `if` and stop before its `else`.
            doubtful_words.insert("else");
            doubtful_end = Some(last.map_or(u32::MAX, |last| last.span().end));
        }
        is_shown
    });
}

/// Drops the complaints about includes that the names in a focused body may have cured. `known` and `focused` are
/// the occurrences of the file before that parse, and in its window.
pub(super) fn drop_cured_by_uses(
    diagnostics: &mut Vec<Diagnostic>,
    (known, focused): (&[Occurrence], &[Occurrence]),
    window: &Window,
) {
    if !diagnostics.iter().any(|it| it.source == Source::Includes) {
        return;
    }
    let is_declaration = |it: &&Occurrence| it.roles.contains(Roles::DECLARATION);
    let uses = focused.iter().filter(|it| !it.roles.intersects(Roles::DECLARATION | Roles::UNRESOLVED));
    let mut new_to_file: FxHashSet<_> = uses.map(|it| it.symbol).collect();
    focused.iter().filter(is_declaration).for_each(|local| _ = new_to_file.remove(&local.symbol));
    known.iter().filter(|it| !is_declaration(it)).for_each(|it| _ = new_to_file.remove(&it.symbol));

    let starting_at = |list, span: Span| {
        super::starting_in(list, Span::new(span.start, span.start + 1), |it: &Occurrence| it.span)
    };
    diagnostics.retain(|it| match it.source {
        // Only the full parse can tell which header a new name comes from.
        Source::Includes if it.tag == Some(Tag::Unnecessary) => new_to_file.is_empty(),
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
