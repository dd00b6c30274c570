//! Builds preambles, and finds them again in the cache.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::isolation::Failures;
use super::{JobContext, Signal, compile, units};
use crate::clang::{Invocation, Place, Purpose, Unit};
use crate::features;
use crate::parse::freshness::Inputs;
use crate::parse::preamble::Record;
use crate::parse::records::{self, Image};
use crate::parse::{ParsedFile, pushes};
use crate::protocol::SOURCE_DIGEST;
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::protocol::preamble::{Preamble, PreambleJob, Provided};
use crate::syntax::preamble::{Split, bound_before};
use crate::text::{Span, Spanned};

/// The name under which the directives are parsed. It is in the file's folder, so that siblings are found.
const HEADER_NAME: &str = ".cofferd-preamble.h";

pub fn provide(job: &PreambleJob, context: &JobContext) -> Result<Preamble, JobError> {
    let header = job.command.name_of(&job.path).with_file_name(HEADER_NAME);
    let key = Digest::of(&(SOURCE_DIGEST, &context.installation.version, &header, &job.text, &job.command));
    // The file itself counts as empty, in case one of its headers includes it back.
    let mut overlays: Vec<(&Path, &[u8])> = vec![(&job.path, b"")];
    overlays.extend(job.overlays.iter().map(|overlay| (overlay.path.as_path(), overlay.text.as_bytes())));
    let candidates = records::candidates(&job.cache, key).filter(|path| job.damaged.as_ref() != Some(path));
    match candidates.filter_map(|path| Record::load(&path)).find(|record| record.image.is_usable(&overlays)) {
        Some(cached) => Ok(cached.describe(true)),
        None => {
            (context.signal)(Signal::Partial(Provided::Building.into()));
            build(job, &job.text, key, header, &overlays, context)
        }
    }
}

fn build(
    job: &PreambleJob,
    text: &str,
    key: Digest,
    header: PathBuf,
    overlays: &[(&Path, &[u8])],
    context: &JobContext,
) -> Result<Preamble, JobError> {
    let began = SystemTime::now();
    let split = Split::new(text.as_bytes());
    let mut invocation = Invocation::new(&job.command, &header, Purpose::Precompile);
    invocation.unsaved = overlays.iter().map(|&(path, text)| (path, text.into())).collect();
    invocation.unsaved.push((&header, split.header().into()));
    let unit = Unit::parse(&invocation)?;
    context.checkpoint()?;
    let open_pushes = pushes::left_open(&unit, unit.file(&header));
    if let Some(include) = unclosed_include(&unit, &header, text).into_iter().chain(open_pushes.first).min() {
        drop(unit);
        let shorter = Span::new(0, bound_before(text, include)).of(text);
        return build(job, shorter, key, header, overlays, context);
    }

    let stand_in = split.stand_in(&unit.file(&header).map(|file| unit.skipped(file)).unwrap_or_default());
    let input = ParseInput::new(job.path.clone(), text.into(), job.command.clone());
    let region = Span::from(0..text.len());
    let file = ParsedFile::new(unit, input, None, region, header.clone());

    let overlaid: Vec<_> = overlays.iter().map(|&(path, _)| path).collect();
    let inputs = Inputs::of(&file.unit, features::preprocessor::search(&file, &header), &overlaid, began);
    let first_read_at = first_read_at(&file.unit, &header, &inputs);
    let image = Image::create(&job.cache, key, "pch", inputs, |path| file.unit.save(path))?;

    let mut failures = Failures::default();
    let diagnostics =
        failures.isolate("diagnostics", &file, features::diagnostics::collect).unwrap_or_default();
    let (mut analysis, names) = compile::analyse(|work| work(&file), diagnostics, &mut failures);
    let header_facts = failures.isolate("check of its includes", &file, features::includes::header_facts);
    analysis.diagnostics.splice(0..0, failures.into_diagnostics());
    file.unit.renew_budget();
    let suspect_macros = features::structure::macros::suspects(&file, &file.unit.cursor().children());
    (analysis.tokens, analysis.occurrences) = (names.tokens, names.occurrences);
    analysis.symbols = names.symbols;
    analysis.visit_spans(&mut |span| *span = Span::new(span.start.min(region.end), span.end.min(region.end)));
    units::retire(file);

    let record = Record {
        image,
        header,
        first_read_at,
        stand_in,
        analysis,
        header_facts,
        suspect_macros,
        has_stray_push: open_pushes.has_stray,
    };
    records::store(&record.image.record_path(), &record)?;
    Ok(record.describe(false))
}

/// For each of the `inputs`, the offset of the include in `header` through which it was first read.
fn first_read_at(unit: &Unit, header: &Path, inputs: &Inputs) -> Vec<u32> {
    let (own, mut offsets) = (unit.file(header), FxHashMap::default());
    for inclusion in unit.inclusions() {
        let outermost = inclusion.stack.last().filter(|place| Some(place.file) == own);
        offsets.entry(unit.path(inclusion.file)).or_insert(outermost.map_or(0, |place| place.offset));
    }
    inputs.files().map(|path| offsets.get(path).copied().unwrap_or(0)).collect()
}

/// The offset of an include whose header opens a scope for the file's own code. No preamble can end after it.
fn unclosed_include(unit: &Unit, header: &Path, text: &str) -> Option<u32> {
    let own = unit.file(header)?;
    let is_at_end = |place: Place| place.file == own && place.offset as usize >= text.trim_end().len();
    let complaints = unit.reports().filter(|report| report.location().place().is_some_and(is_at_end));
    let brace =
        complaints.flat_map(|report| report.notes()).filter_map(|note| note.location().expansion()).last()?;
    let inclusion = unit.inclusions().into_iter().find(|inclusion| inclusion.file == brace.file)?;
    inclusion.stack.last().filter(|place| place.file == own).map(|place| place.offset)
}
