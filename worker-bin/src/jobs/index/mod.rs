//! Indexes one unit, or one layer's headers.

mod fit;
pub mod layer;

mod shard;
mod trace;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::JobContext;
use crate::clang::diagnostics::Report;
use crate::clang::{Invocation, Purpose, Unit};
use crate::features::names;
use crate::protocol::diagnostic::Severity;
use crate::protocol::index::{IndexJob, IndexedUnit, Subject};
use crate::protocol::input::{CompileCommand, Digest};
use crate::protocol::job::JobError;
use crate::syntax::exports;
use layer::Record;
pub use layer::provide as build_layer;
use trace::Trace;
pub use trace::file_key;

pub fn index(job: &IndexJob, context: &JobContext) -> Result<IndexedUnit, JobError> {
    match &job.subject {
        Subject::Unit { path, command, layer } => {
            let version = Some(context.installation.version.as_str());
            let layers = layer.as_ref().map(|layer| Record::fresh_chain(layer, version)).unwrap_or_default();
            let depth = layers.iter().take_while(|layer| !layer.holds(path)).count();
            index_unit(path, command, &layers[..depth], &job.known, context)
        }
        Subject::Headers(source) => {
            let below = layer::below(source, context)?;
            let header = layer::header(source);
            let mut invocation = invocation(&source.command, &header, &below);
            invocation.unsaved.push((&header, source.text.as_bytes().into()));
            let unit = Unit::parse(&invocation)?;
            let trace = Trace::of(&unit, &source.command, &header, &below);
            extract(&unit, &trace, &below, &job.known, context)
        }
    }
}

/// Parses a unit over the deepest of `layers` that leaves its meaning as it is.
fn index_unit(
    path: &Path,
    command: &CompileCommand,
    mut layers: &[Arc<Record>],
    known: &[Digest],
    context: &JobContext,
) -> Result<IndexedUnit, JobError> {
    let saved = std::fs::read(path)?;
    let mut text = Cow::from(&saved);
    exports::hide(&mut text);
    loop {
        context.checkpoint()?;
        let mut invocation = invocation(command, path, layers);
        invocation.unsaved.push((path, Cow::from(&*text)));
        let unit = match (Unit::parse(&invocation), layers.last()) {
            (Err(JobError::BadBase), Some(damaged)) => {
                damaged.discard();
                layers = &[];
                continue;
            }
            (parsed, _) => parsed?,
        };
        let mut trace = Trace::of(&unit, command, path, layers);
        trace.facts.entry(file_key(path)).or_default().content = Digest::of_content(&saved);
        let depth = match fit::depth(&trace, command, layers) {
            depth if depth == layers.len() && depth > 0 && errors(&unit).next().is_some() => 0,
            depth => depth,
        };
        if depth == layers.len() {
            return extract(&unit, &trace, layers, known, context);
        }
        log::info!("{} does not fit its layer, and takes one of depth {depth}", path.display());
        layers = &layers[..depth];
    }
}

fn invocation<'a>(command: &'a CompileCommand, path: &'a Path, layers: &'a [Arc<Record>]) -> Invocation<'a> {
    Invocation {
        precompiled: layers.last().map(|layer| layer.image.path.as_path()),
        extra_flags: ["-w", "-fno-spell-checking"].map(String::from).into(),
        ..Invocation::new(command, path, Purpose::Analysis)
    }
}

/// Warnings that a flag turns into errors do not count.
fn errors(unit: &Unit) -> impl Iterator<Item = Report<'_>> {
    unit.reports().filter(|report| report.severity() == Some(Severity::Error) && report.flag().is_none())
}

fn extract(
    unit: &Unit,
    trace: &Trace,
    layers: &[Arc<Record>],
    known: &[Digest],
    context: &JobContext,
) -> Result<IndexedUnit, JobError> {
    let variants = trace.variants(layers);
    let ids = variants.iter().map(|(_, variant)| variant.id).collect();
    let is_new = |id| known.binary_search(&id).is_err();
    let wanted: FxHashMap<_, _> = variants
        .into_iter()
        .filter(|(_, it)| is_new(it.id))
        .map(|(read, it)| (read.file, (read, it)))
        .collect();
    let mut names = FxHashMap::default();
    if !wanted.is_empty() {
        let files = names::of_unit(unit, &mut |file| wanted.contains_key(&file), &|| context.should_stop());
        names.extend(files.ok_or(JobError::Stopped)?.into_iter().map(|names| (names.file, names)));
    }
    let shards = wanted
        .into_values()
        .map(|(read, variant)| shard::of(variant, read.text, read.is_system, names.remove(&read.file)));
    Ok(IndexedUnit {
        variants: ids,
        shards: shards.collect::<Result<_, _>>()?,
        layer: layers.last().map(|layer| layer.path.clone()),
    })
}
