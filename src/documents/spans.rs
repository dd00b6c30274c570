//! Finds the part of a file to focus a parse on, and merges that parse's results into the file's.

use std::cell::LazyCell;

use cofferd_worker::protocol::analysis::{Analysis, Body};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Source, Tag};
use cofferd_worker::protocol::input::{Focus, Reach};
use cofferd_worker::protocol::names::{Occurrence, Roles};
use cofferd_worker::protocol::text::{Location, Span};
use cofferd_worker::syntax::focus::is_self_contained;
use cofferd_worker::syntax::lexer::Lexer;
use cofferd_worker::syntax::statements;
use rustc_hash::{FxHashMap, FxHashSet};

/// With fewer bytes of bodies than this to leave out, the full parse is as quick.
const LEAST_SAVING: usize = 2000;

/// The body that has `span` between its braces.
pub fn body_around(bodies: &[Body], span: Span) -> Option<&Body> {
    let before = bodies.partition_point(|body| body.span.start < span.start);
    bodies.get(before.checked_sub(1)?).filter(|body| span.end < body.span.end)
}

/// How to parse just the body around `span`. `None` if there is none, or if what was typed in it has leaked out.
pub fn focus_on_body(span: Span, bodies: &[Body], text: &str) -> Option<Focus> {
    let body = body_around(bodies, span).filter(|body| is_self_contained(text.as_bytes(), body.span))?;
    let others =
        bodies.iter().filter(|other| other.span != body.span && other.span.end <= body.declaration.end);
    Some(Focus {
        region: body.span,
        omitted: others.map(|other| other.omissible).collect(),
        reach: Reach::Body { end: body.declaration.end, open_scopes: body.open_scopes, is_whole: true },
    })
}

/// Narrows a focus on a body to end with the edited statement, if nothing after it is likely to change.
pub fn shorten(
    focus: &mut Focus,
    edited: Span,
    analysis: &Analysis,
    diagnostics: &[Diagnostic],
    text: &str,
) -> Option<()> {
    let Reach::Body { is_whole, .. } = &mut focus.reach else { return None };
    let tails = statements::after(
        text.as_bytes(),
        focus.region,
        edited.start + edited.of(text).trim_end().len() as u32,
    );
    let rest = Span::new(tails.first()?.start, focus.region.end);
    let statement = Span::new(Span::new(0, edited.start).of(text).rfind([';', '{', '}'])? as u32, rest.start);
    let from = analysis.occurrences.partition_point(|it| it.span.start < statement.start);
    let mut in_statement =
        analysis.occurrences.get(from..)?.iter().take_while(|it| it.span.start <= statement.end);
    let is_worthwhile = tails.iter().map(|tail| tail.len() as usize).sum::<usize>() > LEAST_SAVING / 2;
    // A problem after it stays true unless it is about one of the statement's names, or follows from one in it.
    let (words, is_troubled) =
        (word_counts(statement, text), diagnostics.iter().any(|it| statement.contains(it.span.start)));
    let may_be_cured = |later: &Diagnostic| {
        let mut names = later.message.split(|it: char| !it.is_alphanumeric() && it != '_');
        is_troubled || is_about_flow(later) || names.any(|name| words.contains_key(name))
    };
    let may_matter_later = in_statement.any(|it| it.roles.contains(Roles::DECLARATION))
        || diagnostics.iter().any(|it| places(it).any(|place| rest.contains(place)) && may_be_cured(it));
    (is_worthwhile && !may_matter_later).then(|| {
        (*is_whole, focus.region.end) = (false, rest.start);
        focus.omitted.extend(tails);
        focus.omitted.sort_unstable();
    })
}

/// How to parse the declarations around `span`, and the rest of the file without its bodies. `None` unless that
/// saves much, since the full parse must follow.
///
/// An edit there may cure a problem anywhere after it, so the bodies that have one are parsed too.
pub fn focus_on_declarations(
    span: Span,
    bodies: &[Body],
    diagnostics: &[Diagnostic],
    text: &str,
) -> Option<Focus> {
    let start =
        bodies.iter().map(|body| body.declaration.end).filter(|&end| end < span.start).max().unwrap_or(0);
    // The next declaration is taken in whole, since the user may be typing its first words.
    let next = bodies.iter().find(|body| body.declaration.start > span.end);
    let region = Span::new(start, next.map_or(text.len() as u32, |next| next.declaration.end));
    let mut troubled: Vec<_> =
        diagnostics.iter().flat_map(places).filter(|&place| place >= region.start).collect();
    troubled.sort_unstable();
    let is_omissible = |body: &&Body| {
        let first_trouble = troubled.get(troubled.partition_point(|&place| place < body.omissible.start));
        !region.covers(body.span) && first_trouble.is_none_or(|&place| place > body.omissible.end)
    };
    let omitted: Vec<_> = bodies.iter().filter(is_omissible).map(|body| body.omissible).collect();
    let saved: usize = omitted.iter().map(|span| span.len() as usize).sum();
    // An open comment may be closed in a body that is left out.
    let last = Lexer::within(text.as_bytes(), region).last().map_or("", |token| token.span.of(text));
    let is_closed = next.is_none() || last == "}" || last == ";";
    (is_closed && saved > LEAST_SAVING.max(text.len() / 4)).then_some(Focus {
        region,
        omitted,
        reach: Reach::Declarations,
    })
}

/// Where a diagnostic and its notes are in the file.
fn places(diagnostic: &Diagnostic) -> impl Iterator<Item = u32> {
    let here = diagnostic.notes.iter().filter_map(|note| match note.location {
        Some(Location::Here(span)) => Some(span),
        _ => None,
    });
    here.chain([diagnostic.span]).map(|span| span.start)
}

/// Replaces the lists' items in the focused region with that parse's.
pub fn splice(analysis: &mut Analysis, focused: Analysis, region: Span, reach: Reach) {
    fn replace<T>(list: &mut Vec<T>, new: Vec<T>, region: Span, span: impl Fn(&T) -> Span) {
        let from = list.partition_point(|item| span(item).start < region.start);
        let to = list.partition_point(|item| span(item).start < region.end).max(from);
        list.splice(from..to, new.into_iter().filter(|item| region.contains(span(item).start)));
    }
    if let (Reach::Body { is_whole: false, .. }, Some(body)) =
        (reach, body_around(&analysis.bodies, Span::at(region.end)))
    {
        rename_locals(&mut analysis.occurrences, &focused.occurrences, body.span);
    }
    replace(&mut analysis.tokens, focused.tokens, region, |token| token.span);
    replace(&mut analysis.occurrences, focused.occurrences, region, |occurrence| occurrence.span);
    replace(&mut analysis.hints, focused.hints, region, |hint| hint.span);
    replace(&mut analysis.inactive, focused.inactive, region, |&span| span);
    if reach == Reach::Declarations {
        replace(&mut analysis.outline, focused.outline, region, |item| item.span);
        replace(&mut analysis.includes, focused.includes, region, |include| include.span);
        replace(&mut analysis.bodies, focused.bodies, region, |body| body.span);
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
    region: Span,
    reach: Reach,
    bodies: &[Body],
    text: &str,
) -> bool {
    let judged = if reach == Reach::Declarations { Span::new(region.start, u32::MAX) } else { region };
    let belongs = |diagnostic: &Diagnostic| {
        diagnostic.source == Source::Clang && places(diagnostic).any(|it| judged.contains(it))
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
            || region.contains(diagnostic.span.start) && !diagnostic.is_relocated;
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

fn has_code(diagnostic: &Diagnostic, prefix: &str) -> bool {
    diagnostic.code.as_ref().is_some_and(|code| code.starts_with(prefix))
}

/// Whether a warning comes from following all of a function's statements.
fn is_about_flow(diagnostic: &Diagnostic) -> bool {
    let topics = [
        "uninitialized",
        "switch",
        "loop",
        "recursion",
        "thread-safety",
        "unreachable",
        "return",
        "fallthrough",
        "consumed",
    ];
    has_code(diagnostic, "-W")
        && diagnostic.code.iter().any(|code| topics.iter().any(|topic| code.contains(topic)))
}

fn is_about_use(diagnostic: &Diagnostic) -> bool {
    diagnostic.tag == Some(Tag::Unnecessary)
        || has_code(diagnostic, "-Wunused")
        || has_code(diagnostic, "-Wunneeded")
}

fn word_counts(region: Span, text: &str) -> FxHashMap<&str, usize> {
    let mut counts = FxHashMap::default();
    Lexer::within(text.as_bytes(), region)
        .for_each(|token| *counts.entry(token.span.of(text)).or_default() += 1);
    counts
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
