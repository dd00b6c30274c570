//! Asks Clang what words mean that the index has no certain meaning for.
//!
//! A word in a template or in a macro's body has a meaning for each use of that. A word that is not compiled gets one
//! from a parse of a text in which it is: its `#if` branch is taken, or the macro that drops it is blanked.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::references::{self, Scope};
use super::{invocation, text_mut};
use crate::clang::{Cursor, Invocation, Kind, Unit, Visit};
use crate::features::names::declarations::Declarations;
use crate::protocol::checker::{Meaning, Meanings, MeaningsJob, Word};
use crate::protocol::input::ParseInput;
use crate::protocol::job::JobError;
use crate::protocol::names::{Symbol, SymbolKind};
use crate::syntax::conditionals::Conditionals;
use crate::syntax::lexer::{blank, word_at};
use crate::text::Span;

/// One for the unit as it is, one for its inactive branches, and one for the assertions in those.
const MOST_PARSES: usize = 3;
const TAKEN_BRANCH: &[u8] = b"#if 1";

/// `checkpoint` fails once the job is to stop.
pub fn meanings(
    job: &MeaningsJob,
    checkpoint: impl Fn() -> Result<(), JobError>,
) -> Result<Meanings, JobError> {
    let input = ParseInput { base: None, ..job.input.clone() };
    let mut invocation = invocation(&input, None);
    let mut found = vec![Vec::new(); job.words.len()];
    for _ in 0..MOST_PARSES {
        checkpoint()?;
        let unit = Unit::parse(&invocation)?;
        add_meanings(&unit, job, &mut found);
        let unseen =
            job.words.iter().zip(&found).filter(|(word, it)| word.may_be_uncompiled && it.is_empty());
        if !reveal(&unit, unseen.map(|(word, _)| word).collect(), &mut invocation)? {
            break;
        }
    }
    Ok(Meanings(found))
}

/// Gives the words that have no meaning yet those that they have in this parse.
fn add_meanings(unit: &Unit, job: &MeaningsJob, found: &mut [Vec<Meaning>]) {
    let mut words_at = FxHashMap::<u32, Vec<usize>>::default();
    for (number, word) in job.words.iter().enumerate().filter(|&(number, _)| found[number].is_empty()) {
        words_at.entry(word.offset).or_default().push(number);
    }
    let mut declarations = Declarations::new(unit, None);
    references::walk(unit, Scope::Compiled, |node, target| {
        // A method's own meaning tells what it overrides.
        if node.is_declaration() && node != target {
            return;
        }
        for place in [node.location().place(), node.location().spelling()].into_iter().flatten() {
            // The name of a destructor starts at its tilde.
            let offset = place.offset + u32::from(target.kind() == Kind::Destructor);
            for &number in words_at.get(&offset).into_iter().flatten() {
                let is_here = unit.with_path(place.file, |path| path == job.words[number].path);
                let meaning = is_here.then(|| describe(target, &mut declarations)).flatten();
                let is_new = |it: &Meaning| it.symbol.name == job.name && !found[number].contains(it);
                let new = meaning.filter(is_new);
                found[number].extend(new);
            }
        }
    });
}

/// A constructor stands for its class, and a specialisation for its template.
fn describe<'u>(target: Cursor<'u>, declarations: &mut Declarations<'u>) -> Option<Meaning> {
    let mut declared = declarations.get(target)?;
    if matches!(declared.kind, SymbolKind::Constructor | SymbolKind::Destructor) {
        declared = declarations.get(target.semantic_parent()?)?;
    }
    let declared = declared.primary.clone().unwrap_or(declared);
    let first = if target.is_declaration() { declared.cursor.canonical() } else { target };
    let declared_in = first.location().place().map(|it| declarations.unit.path(it.file)).unwrap_or_default();
    let symbol = Symbol { bases: declarations.bases(&declared), ..declared.symbol() };
    Some(Meaning { symbol, declared_in, is_first_defined: first.is_definition() })
}

/// Changes the texts, but none of their offsets, so that the next parse compiles `words`. Returns whether it did.
fn reveal<'a>(unit: &Unit, words: Vec<&'a Word>, invocation: &mut Invocation<'a>) -> Result<bool, JobError> {
    let mut has_changed = false;
    for words in words.chunk_by(|a, b| a.path == b.path) {
        let path: &Path = &words[0].path;
        let Some(file) = unit.file(path) else { continue };
        let (skipped, expansions) = (unit.skipped(file), expansions_in(unit, path));
        let text = text_mut(invocation, path)?;
        let original = text.clone();
        // Of each conditional, one parse can take only one branch.
        let mut decided = FxHashSet::default();
        for &Word { offset, .. } in words.iter().copied() {
            if skipped.iter().any(|span| span.contains(offset)) {
                for branch in Conditionals::at(&original, offset).open() {
                    if !branch.is_guard && decided.insert(branch.opening.span) {
                        take_branch(text, branch.opening.span.join(branch.start.span));
                    }
                }
            } else if let Some(expansion) = expansions.iter().rfind(|it| it.start < offset && offset < it.end)
            {
                blank(text, word_at(&original, expansion.start));
            }
        }
        has_changed |= *text != original;
    }
    Ok(has_changed)
}

/// `lead_in` reaches from a conditional's start to the end of the directive that starts the wanted branch.
fn take_branch(text: &mut [u8], lead_in: Span) {
    blank(text, lead_in);
    if let Some(start) = text.get_mut(lead_in.range()).and_then(|it| it.get_mut(..TAKEN_BRANCH.len())) {
        start.copy_from_slice(TAKEN_BRANCH);
    }
}

/// The uses of macros in a file, each with its arguments, in order.
fn expansions_in(unit: &Unit, path: &Path) -> Vec<Span> {
    let mut found = Vec::new();
    unit.cursor().walk(|node, _| {
        let extent = (node.kind() == Kind::MacroExpansion).then(|| node.extent().place()).flatten();
        found.extend(extent.filter(|&(file, _)| unit.with_path(file, |it| it == path)).map(|(_, span)| span));
        // All of the preprocessor's cursors come before the first declaration.
        if node.is_declaration() { Visit::Stop } else { Visit::Skip }
    });
    found.sort();
    found
}
