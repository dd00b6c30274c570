//! Builds preambles, and finds them again in the cache.
//!
//! A preamble is two files: the precompiled image, and a record of all that later parses cannot get back from
//! it. Both are named `KEY-INPUTS`, after the directives and flags and after the state of the headers, and
//! never change once written. So servers can share them, and one in use is not replaced under its reader.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::freshness::Inputs;
use super::{JobContext, compile, lock, units};
use crate::clang::{Invocation, Purpose, Unit};
use crate::features::{self, ParsedFile};
use crate::protocol::analysis::Analysis;
use crate::protocol::changes::IncludeSurvey;
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::protocol::preamble::{Preamble, PreambleJob};
use crate::protocol::text::{Span, Spanned};
use crate::protocol::{SOURCE_DIGEST, wire};
use crate::syntax::preamble::Split;

/// The name under which the directives are parsed. It is in the file's folder, so that siblings are found.
const HEADER_NAME: &str = ".cofferd-preamble.h";

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub image: PathBuf,
    /// Clang trusts an image, and may crash on a damaged one.
    image_digest: Digest,
    /// The virtual header that held the directives.
    pub header: PathBuf,
    /// What takes their place in the file.
    pub stand_in: Vec<u8>,
    pub inputs: Inputs,
    /// The spans in the directives.
    pub analysis: Analysis,
    pub survey: IncludeSurvey,
}

impl Record {
    /// How much of the file the preamble stands for.
    pub fn bound(&self) -> u32 {
        self.stand_in.len() as u32
    }

    /// `None` if it is gone or damaged.
    pub fn load(path: &Path) -> Option<Arc<Record>> {
        static LAST: Mutex<Option<(PathBuf, Arc<Record>)>> = Mutex::new(None);
        if let Some((_, record)) = lock(&LAST).as_ref().filter(|(last, _)| last == path) {
            return Some(record.clone());
        }
        let bytes = std::fs::read(path).ok()?;
        let (checksum, content) = bytes.split_first_chunk()?;
        let is_whole = Digest::of_content(content).0 == u64::from_le_bytes(*checksum);
        let record: Arc<Record> = Arc::new(wire::decode(is_whole.then_some(content)?).ok()?);
        *lock(&LAST) = Some((path.to_owned(), record.clone()));
        Some(record)
    }

    fn store(&self, path: &Path, cache: &Path) -> std::io::Result<()> {
        let content = wire::encode(self)?;
        let mut file = tempfile::NamedTempFile::new_in(cache)?;
        file.write_all(&[&Digest::of_content(&content).0.to_le_bytes()[..], &content].concat())?;
        file.persist(path)?;
        Ok(())
    }

    fn describe(&self, record: PathBuf, was_cached: bool) -> Preamble {
        let inputs = self.inputs.files().map(Path::to_owned).collect();
        Preamble {
            record,
            image: self.image.clone(),
            inputs,
            absent: self.inputs.absent().to_vec(),
            was_cached,
        }
    }
}

pub fn provide(job: &PreambleJob, context: &JobContext) -> Result<Preamble, JobError> {
    let header = job.path.with_file_name(HEADER_NAME);
    let key = Digest::of(&(SOURCE_DIGEST, &context.installation.version, &header, &job.text, &job.command))
        .to_string();
    // The file itself counts as empty, in case one of its headers includes it back.
    let mut overlays: Vec<(&Path, &[u8])> = vec![(&job.path, b"")];
    overlays.extend(job.overlays.iter().map(|overlay| (overlay.path.as_path(), overlay.text.as_bytes())));
    match find(job, &key, &overlays) {
        Some(cached) => Ok(cached),
        None => build(job, &key, header, &overlays, context),
    }
}

fn find(job: &PreambleJob, key: &str, overlays: &[(&Path, &[u8])]) -> Option<Preamble> {
    let entries = std::fs::read_dir(&job.cache).ok()?.flatten();
    let is_candidate = |name: &str| name.starts_with(key) && name.ends_with(".record");
    entries.filter(|entry| entry.file_name().to_str().is_some_and(is_candidate)).find_map(|entry| {
        let record = Record::load(&entry.path())?;
        let is_fresh = record.inputs.match_overlays(overlays) && record.inputs.are_untouched();
        let is_whole = || Digest::of_file(&record.image).is_ok_and(|digest| digest == record.image_digest);
        (is_fresh && job.damaged != Some(entry.path()) && is_whole())
            .then(|| record.describe(entry.path(), true))
    })
}

fn build(
    job: &PreambleJob,
    key: &str,
    header: PathBuf,
    overlays: &[(&Path, &[u8])],
    context: &JobContext,
) -> Result<Preamble, JobError> {
    let began = SystemTime::now();
    let split = Split::new(job.text.as_bytes());
    let mut invocation = Invocation::new(&job.command, &header, Purpose::Precompile);
    invocation.unsaved = overlays.iter().map(|&(path, text)| (path, text.into())).collect();
    invocation.unsaved.push((&header, split.header().into()));
    let unit = Unit::parse(&invocation)?;
    context.checkpoint()?;

    let overlaid: Vec<_> = overlays.iter().map(|&(path, _)| path).collect();
    let inputs = Inputs::of(&unit, &job.command, &header, &overlaid, began);
    let stem = job.cache.join(format!("{key}-{}", Digest::of(&inputs)));
    let image = stem.with_extension("pch");
    std::fs::create_dir_all(&job.cache)?;
    unit.save(&image)?;

    let stand_in = split.stand_in(&unit.file(&header).map(|file| unit.skipped(file)).unwrap_or_default());
    let input = ParseInput::new(job.path.clone(), job.text.clone(), job.command.clone());
    let region = Span::from(0..job.text.len());
    let file = ParsedFile::new(unit, input, None, region, header.clone());
    let (mut analysis, names) = compile::analyse(|work| work(&file), features::diagnostics::collect(&file));
    let survey = features::includes::survey(&file, &names);
    (analysis.tokens, analysis.occurrences, analysis.headers) = (names.tokens, names.occurrences, Vec::new());
    analysis.symbols = names.symbols;
    analysis.visit_spans(&mut |span| *span = Span::new(span.start.min(region.end), span.end.min(region.end)));
    units::retire(file);

    let record =
        Record { image_digest: Digest::of_file(&image)?, image, header, stand_in, inputs, analysis, survey };
    let path = stem.with_extension("record");
    record.store(&path, &job.cache)?;
    Ok(record.describe(path, false))
}
