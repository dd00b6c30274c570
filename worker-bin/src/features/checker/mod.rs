//! Checks an edit: the unit must gain no error, and its names must mean what they meant.

mod meanings;
pub(super) mod references;
mod summary;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::meanings::meanings;
use self::summary::{Binding, Position, Summary, Target};
use crate::clang::{Invocation, Unit};
use crate::parse;
use crate::protocol::checker::{ChangeKind, EditCheckJob, FileChange, Verdict};
use crate::protocol::input::ParseInput;
use crate::protocol::job::JobError;
use crate::syntax::lines::Lines;
use crate::text::edits;

/// `checkpoint` fails once the job is to stop.
pub fn check(job: &EditCheckJob, checkpoint: impl Fn() -> Result<(), JobError>) -> Result<Verdict, JobError> {
    let leaves_alone = |bound: u32| {
        let is_below = |change: &FileChange| change.edits.iter().all(|edit| edit.span.start >= bound);
        job.changes.iter().all(|change| change.path == job.input.path && is_below(change))
    };
    let preamble = parse::preamble_of(&job.input).ok().flatten();
    let preamble = preamble.filter(|it| leaves_alone(it.bound()) && it.image.inputs.are_untouched());
    let input = ParseInput { base: None, ..job.input.clone() };
    let before = invocation(&input, preamble.as_deref());

    let mut after = before.clone();
    for change in job.changes.iter() {
        let text = text_mut(&mut after, &change.path)?;
        *text = edits::apply_to_bytes(text, &change.edits);
    }
    let old = Summary::of(&Unit::parse(&before)?, &job.changes, job.kind, summary::Side::Before);
    checkpoint()?;
    let new = Summary::of(&Unit::parse(&after)?, &job.changes, job.kind, summary::Side::After);

    let changed_meaning = || match job.kind {
        ChangeKind::Rename => changed_by_rename(&old, &new),
        ChangeKind::Fix if !old.errors.is_empty() => None,
        ChangeKind::Refactoring | ChangeKind::Fix => changed_by_refactoring(&old, &new),
    };
    let Some((position, what)) = new_error(&old, &new, job).or_else(changed_meaning) else {
        return Ok(Verdict::Passed);
    };
    let place = position.and_then(|it| Some((old.path(it).or(new.path(it))?, it.offset)));
    let Some((path, offset)) = place else { return Ok(Verdict::Failed(what)) };
    let mut before = before;
    let line = Lines::of_file(text_mut(&mut before, path)?).line_of(offset) + 1;
    Ok(Verdict::Failed(format!("at {}:{line}, {what}", path.display())))
}

/// A parse whose errors are not followed by guesses at what was meant.
fn invocation<'a>(input: &'a ParseInput, preamble: Option<&'a parse::preamble::Record>) -> Invocation<'a> {
    Invocation { extra_flags: vec!["-fno-spell-checking".into()], ..parse::invocation(input, preamble) }
}

/// The text that Clang is given for a file, to be changed.
fn text_mut<'i, 'a>(invocation: &'i mut Invocation<'a>, path: &'a Path) -> Result<&'i mut Vec<u8>, JobError> {
    let known = invocation.unsaved.iter().position(|(unsaved, _)| *unsaved == path);
    if known.is_none() {
        invocation.unsaved.push((path, Cow::Owned(std::fs::read(path)?)));
    }
    let index = known.unwrap_or(invocation.unsaved.len() - 1);
    Ok(invocation.unsaved[index].1.to_mut())
}

/// What would go wrong, and where that is in the text before the edit.
type Fault = (Option<Position>, String);

fn new_error(old: &Summary, new: &Summary, job: &EditCheckJob) -> Option<Fault> {
    let mends = |at: Position| {
        let is_edited = job.changes.iter().any(|change| new.path(at) == Some(&change.path));
        job.kind == ChangeKind::Fix && is_edited && !old.errors.is_empty()
    };
    let is_old = |error: &&summary::Error| {
        old.errors.iter().any(|known| match (known.position, error.position) {
            // A rename changes the wording, and a move the place.
            (Some(a), Some(b)) if job.kind == ChangeKind::Rename || !b.is_edited => a == b,
            (Some(a), Some(_)) => a.is_edited && known.message == error.message,
            _ => known.message == error.message,
        })
    };
    let error = new.errors.iter().find(|it| !is_old(it) && !it.position.is_some_and(mends))?;
    Some((error.cause.or(error.position), format!("Clang would say: {}", error.message)))
}

fn means_otherwise(binding: &Binding, name: &str) -> Fault {
    (Some(binding.used_at), format!("`{name}` would mean something else"))
}

/// A rename leaves the same references, each to the declaration at the same place.
fn changed_by_rename(old: &Summary, new: &Summary) -> Option<Fault> {
    let pair = |summary: &Summary, it: &Binding| (it.used_at, summary.target(it).position);
    let only_in = |one: &Summary, other: &Summary| {
        let known: FxHashSet<_> = other.bindings.iter().map(|it| pair(other, it)).collect();
        let differing = one.bindings.iter().filter(|it| !known.contains(&pair(one, it)));
        // One of the renamed symbol itself explains most.
        let first = differing.min_by_key(|it| (!one.target(it).is_edited(), it.used_at))?;
        Some(means_otherwise(first, &one.target(first).name))
    };
    only_in(old, new).or_else(|| only_in(new, old))
}

/// Where a name is still used, at its place or in the new text if it moved, it has each meaning that it had.
fn changed_by_refactoring(old: &Summary, new: &Summary) -> Option<Fault> {
    let unmoved = |it: &Binding| Some(it.used_at).filter(|at| !at.is_edited);
    let mut meanings = FxHashMap::<_, Vec<&Target>>::default();
    for binding in &new.bindings {
        let target = new.target(binding);
        meanings.entry((unmoved(binding), &target.name)).or_default().push(target);
    }
    let is_kept = |binding: &&Binding| {
        let (target, place) = (old.target(binding), unmoved(binding));
        match meanings.get(&(place, &target.name)) {
            Some(found) => found.iter().any(|it| it.is_like(target, place.is_none())),
            // A macro that is no longer defined is a plain word, or changes what a conditional skips.
            None => !target.is_macro || place.is_none_or(|place| new.path(place).is_none()),
        }
    };
    let changed = old.bindings.iter().find(|it| !is_kept(it))?;
    Some(means_otherwise(changed, &old.target(changed).name))
}
