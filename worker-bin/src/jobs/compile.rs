//! The jobs of a stateful worker: parsing an open file, and answering queries about it.

use std::sync::{Arc, Mutex};

use super::isolation::Failures;
use super::units::{self, Units};
use super::{JobContext, Signal};
use crate::features;
use crate::features::names::Names;
use crate::os::lock;
use crate::parse;
use crate::parse::ParsedFile;
use crate::protocol::analysis::{Analysis, CompileJob, Compiled};
use crate::protocol::diagnostic::Diagnostic;
use crate::protocol::input::Base;
use crate::protocol::job::JobError;
use crate::protocol::query::{Answer, QueryJob};
use crate::protocol::structure::{Part, Refuted};

/// What the user lacks if the file's structure cannot be read.
const STRUCTURE: &str = "quick results while typing";

pub fn compile(units: &Units, job: &CompileJob, context: &JobContext) -> Result<Compiled, JobError> {
    let edits_at_start = units.touch(job.document);
    let file = parse::parse(&job.input)?;
    let (is_full, is_skim) = (job.input.focus.is_none(), job.input.base == Some(Base::Skim));
    let own_preamble = file.preamble.as_ref().filter(|_| is_full && job.input.includer.is_none());
    let mut analysis = own_preamble.map(|preamble| preamble.analysis.clone()).unwrap_or_default();
    let mut failures = Failures::default();
    let mut diagnostics =
        failures.isolate("diagnostics", &file, features::diagnostics::in_reported_order).unwrap_or_default();
    let mut confirmed = None;
    if let Some(focus) = &job.input.focus {
        let check = |file: &ParsedFile| features::structure::confirm(file, focus, diagnostics);
        match failures.isolate(STRUCTURE, &file, check).unwrap_or(Err(Refuted::Focus)) {
            Ok((structure, true_ones)) => (confirmed, diagnostics) = (Some(structure), true_ones),
            Err(refuted) => {
                units::retire(file);
                return Err(JobError::Refuted(refuted));
            }
        }
    }
    if job.input.focus.as_ref().is_some_and(|focus| focus.part == Part::Declarations) {
        // This parse's diagnostics replace all of the file's, so they must include the preamble's.
        analysis.diagnostics.extend(file.preamble.iter().flat_map(|it| it.analysis.diagnostics.clone()));
    }
    let early = [&analysis.diagnostics[..], &diagnostics].concat();

    let shared = Arc::new(Mutex::new(file));
    let evicted = units.insert(job.document, job.parse, shared.clone());
    evicted.into_iter().for_each(|document| (context.signal)(Signal::Evicted(document)));
    let is_outdated = units.edits(job.document) != Some(edits_at_start);
    if is_outdated && job.is_perishable || context.should_stop() {
        return Ok(Compiled::Diagnostics(early));
    }
    (context.signal)(Signal::Partial(Compiled::Diagnostics(early).into()));

    let (own, names) = analyse(|work| work(&lock(&shared)), diagnostics, &mut failures);
    let collect = |file: &ParsedFile| features::structure::collect(file, &own.diagnostics);
    let structure = confirmed.or_else(|| failures.isolate(STRUCTURE, &lock(&shared), collect));
    analysis.append(own);
    analysis.structure = structure.unwrap_or_default();
    if let Some(failure) = failures.first().filter(|_| !is_full) {
        // The master then turns to a full parse, which tells the user.
        return Err(JobError::Failed(failure.into()));
    }
    if is_full {
        // The preamble that a skim stands in for tells of the headers.
        if !is_skim {
            analysis.headers = features::preprocessor::headers(&lock(&shared));
        }
        // Without the names, every include would seem unused.
        if !analysis.lacks_names {
            let check =
                |file: &ParsedFile| features::includes::check(file, &names, &analysis, &job.include_policy);
            let findings = failures.isolate("check of its includes", &lock(&shared), check);
            analysis.diagnostics.extend(findings.into_iter().flatten());
        }
        analysis.diagnostics.splice(0..0, failures.into_diagnostics());
        analysis.symbols.extend(names.symbols);
    }
    analysis.tokens.extend(names.tokens);
    analysis.occurrences.extend(names.occurrences);
    Ok(Compiled::Analysis(analysis.into()))
}

/// The lists of a file's region. `with_file` is called once for each, so that queries can run in between.
pub(super) fn analyse(
    with_file: impl Fn(&mut dyn FnMut(&ParsedFile)),
    diagnostics: Vec<Diagnostic>,
    failures: &mut Failures,
) -> (Analysis, Names) {
    let (mut analysis, mut names) = (Analysis { diagnostics, ..Analysis::default() }, Names::default());
    with_file(
        &mut |file| match failures.isolate("highlighting or references", file, features::names::collect) {
            Some(found) => names = found,
            None => analysis.lacks_names = true,
        },
    );
    with_file(&mut |file| {
        analysis.hints = failures.isolate("inlay hints", file, features::hints::collect).unwrap_or_default();
    });
    with_file(&mut |file| {
        analysis.inactive = features::preprocessor::inactive(file);
        if file.input.focus.as_ref().is_none_or(|focus| focus.part == Part::Declarations) {
            analysis.includes = features::preprocessor::includes(file);
            analysis.outline =
                failures.isolate("outline", file, features::outline::collect).unwrap_or_default();
        }
    });
    (analysis, names)
}

pub fn query(units: &Units, job: &QueryJob) -> Result<Answer, JobError> {
    let shared = units.get(job.document, job.parse).ok_or(JobError::Evicted)?;
    let file = &*lock(&shared);
    file.unit.renew_budget();
    Ok(features::answer(file, job.at, &job.query))
}
