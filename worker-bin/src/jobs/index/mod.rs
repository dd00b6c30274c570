//! Indexes one unit, or one layer's headers.

mod fit;
mod flags;
pub mod layer;
mod memory;
mod rows;
mod trace;
mod words;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::JobContext;
use crate::clang::diagnostics::Report;
use crate::clang::{Invocation, Purpose, Unit};
use crate::features::names::{self, FileNames};
use crate::generated::is_generated;
use crate::parse::search::{self, Search};
use crate::protocol::diagnostic::Severity;
use crate::protocol::index::{IndexJob, IndexedUnit, Subject, file_key};
use crate::protocol::input::{CompileCommand, Digest};
use crate::protocol::job::JobError;
use crate::protocol::names::{Occurrence, Roles, Symbol, SymbolId, SymbolKind};
use crate::syntax::exports;
pub use flags::FlagMacros;
use layer::Record;
pub use layer::provide as build_layer;
pub use memory::Memory;
use trace::{Step, Trace};
pub use words::Word;

pub fn index(memory: &mut Memory, job: &IndexJob, context: &JobContext) -> Result<IndexedUnit, JobError> {
    match &job.subject {
        Subject::Unit { path, command, layer } => {
            let version = Some(context.installation.version.as_str());
            let layers = layer.as_ref().map(|layer| Record::fresh_chain(layer, version)).unwrap_or_default();
            let depth = layers.iter().take_while(|layer| !layer.holds(path)).count();
            let depth = flags::depth(&layers[..depth], command);
            let saved = std::fs::read(path)?;
            Run { job, context, command, path, saved: &saved }.over(memory, &layers[..depth])
        }
        Subject::Headers(source) => {
            let (command, path, saved) = (&source.command, &layer::header(source), source.text.as_bytes());
            Run { job, context, command, path, saved }.over(memory, &layer::below(source, context)?)
        }
    }
}

struct Run<'a> {
    job: &'a IndexJob,
    context: &'a JobContext<'a>,
    command: &'a CompileCommand,
    path: &'a Path,
    saved: &'a [u8],
}

enum Attempt {
    Done(IndexedUnit),
    /// It must be parsed again, with all bodies, over this many layers.
    Again(usize),
}

impl Run<'_> {
    /// Parses a unit over the deepest of `layers` that leaves its meaning as it is, and a layer's headers over all.
    fn over(&self, memory: &mut Memory, mut layers: &[Arc<Record>]) -> Result<IndexedUnit, JobError> {
        // Clang skips no bodies in C.
        let (mut text, mut may_skim) =
            (Cow::from(self.saved), self.job.takes_shortcuts && self.command.language.is_cxx());
        exports::hide(&mut text);
        loop {
            self.context.checkpoint()?;
            let mut extra_flags = flags::undoing(layers, self.command);
            extra_flags.extend(["-w", "-fno-spell-checking"].map(String::from));
            let invocation = Invocation {
                precompiled: layers.last().map(|layer| layer.image.path.as_path()),
                unsaved: vec![(self.path, Cow::from(&*text))],
                extra_flags,
                ..Invocation::new(self.command, self.path, Purpose::Analysis)
            };
            let skimmed = std::mem::take(&mut may_skim)
                .then(|| memory.skim(&invocation, |memory, unit| self.attempt(memory, unit, layers, true)));
            let plain = || self.attempt(memory, &Unit::parse(&invocation)?, layers, false);
            match (skimmed.flatten().unwrap_or_else(plain), layers.last()) {
                (Ok(Attempt::Done(indexed)), _) => return Ok(indexed),
                (Ok(Attempt::Again(depth)), _) => layers = &layers[..depth],
                (Err(JobError::BadBase), Some(damaged)) if self.is_unit() => {
                    damaged.discard();
                    layers = &[];
                }
                (Err(error), _) => return Err(error),
            }
        }
    }

    fn is_unit(&self) -> bool {
        matches!(self.job.subject, Subject::Unit { .. })
    }

    fn attempt(
        &self,
        memory: &mut Memory,
        unit: &Unit,
        layers: &[Arc<Record>],
        is_skim: bool,
    ) -> Result<Attempt, JobError> {
        unit.renew_budget();
        let mut trace = Trace::of(unit, self.command, self.path, layers);
        let skipped = if is_skim { memory.skipped(&trace) } else { FxHashSet::default() };
        trace.facts.entry(file_key(self.path)).or_default().content = Digest::of_content(self.saved);
        let depth = match self.is_unit().then(|| fit::depth(&trace, self.command, layers)) {
            Some(depth) if depth == layers.len() && errors(unit).next().is_some() => 0,
            depth => depth.unwrap_or(layers.len()),
        };
        if depth < layers.len() {
            log::info!("{} does not fit its layer, and takes one of depth {depth}", self.path.display());
            return Ok(Attempt::Again(depth));
        }
        Ok(self.extract(memory, unit, &trace, layers, &skipped)?.map_or(Attempt::Again(depth), Attempt::Done))
    }

    /// `None` if it needs a header whose bodies were `skipped`.
    fn extract(
        &self,
        memory: &mut Memory,
        unit: &Unit,
        trace: &Trace,
        layers: &[Arc<Record>],
        skipped: &FxHashSet<Digest>,
    ) -> Result<Option<IndexedUnit>, JobError> {
        let variants = trace.variants(layers);
        let ids = variants.iter().map(|(_, variant)| variant.id).collect();
        let (mut file_indexes, mut wanted) = (Vec::new(), FxHashMap::default());
        for (read, variant) in
            variants.into_iter().filter(|(_, it)| self.job.known.binary_search(&it.id).is_err())
        {
            if let Some(file_index) = memory.file_indexes.get(&variant.id) {
                file_indexes.push(file_index.clone());
            } else if skipped.contains(&read.key) {
                log::info!("{} sees {} in a new way", self.path.display(), read.path.display());
                memory.note_skim_in_vain();
                return Ok(None);
            } else {
                wanted.insert(read.file, (read, variant));
            }
        }
        let mut names = FxHashMap::default();
        if !wanted.is_empty() {
            let files =
                names::of_unit(unit, &mut |file| wanted.contains_key(&file), &|| self.context.should_stop());
            names.extend(files.ok_or(JobError::Stopped)?.into_iter().map(|names| (names.file, names)));
        }
        for (read, variant) in wanted.into_values() {
            let mut found = names.remove(&read.file);
            if !read.is_system && is_generated(&variant.path, read.text, &self.command.root) {
                let occurrences = found.iter_mut().flat_map(|it| &mut it.occurrences);
                occurrences.for_each(|it| it.roles |= Roles::GENERATED);
            }
            found.iter_mut().filter(|_| variant.is_header).for_each(|names| forget_own_strings(names, trace));
            let file_index = rows::of(variant, read.text, found)?;
            if file_index.variant.is_header && !read.is_system {
                memory.file_indexes.put(file_index.variant.id, file_index.clone());
            }
            file_indexes.push(file_index);
        }
        let layer = layers.last().map(|layer| layer.path.clone());
        Ok(Some(IndexedUnit { variants: ids, file_indexes, layer, absent: self.absent(unit, trace) }))
    }

    /// See [`IndexedUnit::absent`].
    fn absent(&self, unit: &Unit, trace: &Trace) -> Vec<PathBuf> {
        let is_unscanned = |step: &Step| match *step {
            Step::Include { includer: Some(place), .. } => {
                search::is_named_by_macro(unit.contents(place.file), place.offset)
            }
            _ => false,
        };
        if !trace.steps.iter().any(is_unscanned) {
            return Vec::new();
        }
        let absent = Search::absent_behind_macros(unit, self.command);
        absent.iter().map(|path| unit.portable(path).to_owned()).collect()
    }
}

/// Warnings that a flag turns into errors do not count.
fn errors(unit: &Unit) -> impl Iterator<Item = Report<'_>> {
    unit.reports().filter(|report| report.severity() == Some(Severity::Error) && report.flag().is_none())
}

/// Makes a header's uses of the unit's own string macros plain words, so that its file index serves other units too.
fn forget_own_strings(names: &mut FileNames, trace: &Trace) {
    let is_own =
        |it: &&Symbol| it.kind == SymbolKind::Macro && trace.own_strings.contains(it.name.as_bytes());
    for symbol in names.symbols.iter().filter(is_own) {
        let is_declared = |it: &Occurrence| it.symbol == symbol.id && it.roles.contains(Roles::DECLARATION);
        if names.occurrences.iter().any(is_declared) {
            continue;
        }
        for occurrence in names.occurrences.iter_mut().filter(|it| it.symbol == symbol.id) {
            occurrence.symbol = SymbolId::unresolved(symbol.name.as_bytes());
            occurrence.roles = Roles::UNRESOLVED | Roles::IN_MACRO;
        }
    }
}
