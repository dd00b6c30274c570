//! Builds layers, and finds them again in the cache. Like a preamble, a layer is an image and a record.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::SystemTime;

use lru::LruCache;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::errors;
use super::flags::{self, FlagMacros};
use super::trace::{Facts, Trace};
use super::words::{self, Change, Word, Words};
use crate::clang::{Invocation, Purpose, Unit};
use crate::features::preprocessor;
use crate::jobs::JobContext;
use crate::os::lock;
use crate::parse::ParsedFile;
use crate::parse::freshness::Inputs;
use crate::parse::records::{self, Image};
use crate::protocol::SOURCE_DIGEST;
use crate::protocol::index::{Layer, LayerJob, LayerSource, file_key, is_standard_header};
use crate::protocol::input::{CompileCommand, Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::text::Span;

/// How the virtual header that holds a layer's includes is named, before its digest.
const HEADER_PREFIX: &str = ".cofferd-layer-";
/// How many records a process keeps decoded.
const KEPT_RECORDS: NonZero<usize> = NonZero::new(16).unwrap();

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    /// Its own.
    pub path: PathBuf,
    pub image: Image,
    parent: Option<PathBuf>,
    /// The version of the libclang that built it. No other can read the image.
    version: String,
    pub(super) command: Arc<CompileCommand>,
    /// The files that it read itself, by [`file_key`].
    pub(super) files: FxHashMap<Digest, Facts>,
    /// The headers that its text brings in, but for the standard ones.
    pub(super) roots: Vec<Digest>,
    pub(super) words: Words,
    /// The names of the headers that it looked for on the search path.
    pub(super) searched: Vec<String>,
}

impl Record {
    /// A layer and those under it, lowest first, up to the first that is out of date. It needs no libclang.
    pub fn fresh_chain(path: &Path, version: Option<&str>) -> Vec<Arc<Record>> {
        let below = |record: &Arc<Record>| Self::load(record.parent.as_ref()?);
        let mut chain: Vec<_> = std::iter::successors(Self::load(path), below).collect();
        chain.reverse();
        let is_whole = chain.first().is_some_and(|lowest| lowest.parent.is_none());
        let is_fresh = |record: &Arc<Record>| {
            is_whole
                && version.is_none_or(|version| version == record.version)
                && record.image.path.is_file()
                && record.image.inputs.are_untouched()
                && record.touch().is_ok()
        };
        chain.into_iter().take_while(is_fresh).collect()
    }

    /// The whole chain or nothing. It also reads the images for damage, which takes some milliseconds.
    pub fn verified_chain(path: &Path, version: Option<&str>) -> Option<Vec<Arc<Record>>> {
        let chain = Self::fresh_chain(path, version);
        (chain.last()?.path == path && chain.iter().all(|record| record.image.is_usable(&[])))
            .then_some(chain)
    }

    fn load(path: &Path) -> Option<Arc<Record>> {
        static KEPT: LazyLock<Mutex<LruCache<PathBuf, Arc<Record>>>> =
            LazyLock::new(|| LruCache::new(KEPT_RECORDS).into());
        lock(&KEPT).try_get_or_insert_ref(path, || records::load(path).map(Arc::new).ok_or(())).ok().cloned()
    }

    /// Keeps it from being evicted, which goes by the time of the record.
    fn touch(&self) -> std::io::Result<()> {
        std::fs::File::open(&self.path)?.set_modified(SystemTime::now())
    }

    /// Deletes a layer that Clang could not load.
    pub(super) fn discard(&self) {
        std::fs::remove_file(&self.path).and(std::fs::remove_file(&self.image.path)).ok();
    }

    /// Whether this layer, not counting those under it, read a file.
    pub fn holds(&self, file: &Path) -> bool {
        self.files.contains_key(&file_key(file))
    }

    /// Reads some of its files again, which are given by their keys.
    pub(super) fn words_among(&self, is_wanted: impl Fn(Digest) -> bool) -> Option<Words> {
        let paths = self.image.inputs.files().map(|path| (path, file_key(path)));
        let paths = paths.filter(|&(_, key)| self.files.contains_key(&key) && is_wanted(key));
        let texts: Vec<_> = paths.map(|(path, _)| std::fs::read(path).ok()).collect::<Option<_>>()?;
        let macros = FlagMacros::of(&self.command);
        Some(Words::of(texts.iter().map(|text| (&text[..], Vec::new())), &|name| macros.is_string(name)))
    }

    /// Whether a macro that a file defines ahead of its includes could change one of `layers`.
    pub fn any_depends_on(layers: &[Arc<Record>], name: Word, is_string: bool) -> bool {
        let change = if is_string { Change::NewString } else { Change::Any };
        (0..layers.len()).any(|top| words::affects(&layers[..=top], name, change))
    }

    /// Whether `layers` serve a command as it is, though others may have built them.
    pub fn all_serve(layers: &[Arc<Record>], command: &CompileCommand) -> bool {
        flags::undoing(layers, command).is_empty() && flags::depth(layers, command) == layers.len()
    }
}

/// What the lowest layer that read a file made of it.
pub(super) fn facts(layers: &[Arc<Record>], file: Digest) -> Option<&Facts> {
    layers.iter().find_map(|layer| layer.files.get(&file))
}

pub(super) fn header(source: &LayerSource) -> PathBuf {
    source.command.directory.join(format!("{HEADER_PREFIX}{}.h", Digest::of(source)))
}

pub(super) fn is_header(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.starts_with(HEADER_PREFIX))
}

/// The layers that one is built over, lowest first.
pub(super) fn below(source: &LayerSource, context: &JobContext) -> Result<Vec<Arc<Record>>, JobError> {
    let version = Some(context.installation.version.as_str());
    let chain = source.parent.as_ref().map(|parent| Record::fresh_chain(parent, version)).unwrap_or_default();
    let is_whole = chain.last().map(|top| &top.path) == source.parent.as_ref();
    if is_whole && flags::depth(&chain, &source.command) == chain.len() {
        Ok(chain)
    } else {
        Err(JobError::BadBase)
    }
}

pub fn provide(job: &LayerJob, context: &JobContext) -> Result<Layer, JobError> {
    let version = &context.installation.version;
    let key = Digest::of(&(SOURCE_DIGEST, version, &job.source));
    let is_usable = |path: &PathBuf| Record::verified_chain(path, Some(version)).is_some();
    let cached = records::candidates(&job.cache, key).find(is_usable);
    Ok(Layer { record: cached.map_or_else(|| build(job, key, context), Ok)? })
}

fn build(job: &LayerJob, key: Digest, context: &JobContext) -> Result<PathBuf, JobError> {
    let (began, source) = (SystemTime::now(), &job.source);
    let (header, below) = (header(source), below(source, context)?);
    let mut invocation = Invocation::new(&source.command, &header, Purpose::Precompile);
    invocation.precompiled = below.last().map(|parent| parent.image.path.as_path());
    invocation.extra_flags = flags::undoing(&below, &source.command);
    invocation.unsaved.push((&header, source.text.as_bytes().into()));
    let unit = Unit::parse(&invocation)?;
    if let Some(error) = errors(&unit).next() {
        return Err(JobError::Failed(error.message()));
    }

    let input = ParseInput::new(header.clone(), (*source.text).into(), source.command.clone());
    let file = ParsedFile::new(unit, input, None, Span::from(0..source.text.len()), header.clone());
    let unit = &file.unit;
    let mut search = preprocessor::search(&file, &header);
    let searched = search.searched.drain().collect();
    let inputs = Inputs::of(unit, search, &[], began);
    let image = Image::create(&job.cache, key, "pch", inputs, |path| unit.save(path))?;
    let path = image.record_path();

    let Trace { files: read, facts: mut files, .. } = Trace::of(unit, &source.command, &header, &below);
    let mut roots = read.first().and_then(|main| files.remove(&main.key)).unwrap_or_default().includes;
    let standard = read.iter().filter(|read| read.is_system && is_standard_header(&read.path));
    let standard: FxHashSet<_> = standard.map(|read| read.key).collect();
    roots.retain(|root| files.contains_key(root) && !standard.contains(root));
    // What is skipped in a file without a guard may be read at its next inclusion.
    let skipped = |file| if unit.is_guarded(file) { unit.skipped(file) } else { Vec::new() };
    let macros = FlagMacros::of(&source.command);
    let texts = read.iter().skip(1).map(|read| (read.text, skipped(read.file)));
    let words = Words::of(texts, &|name| macros.is_string(name));
    let (parent, version, command) =
        (source.parent.clone(), context.installation.version.clone(), source.command.clone());
    let record =
        Record { path: path.clone(), image, parent, version, command, files, roots, words, searched };
    records::store(&path, &record)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{Fixture, run};

    #[test]
    fn a_layer_is_stale_once_a_file_changes_that_a_macro_embeds() {
        let fixture = Fixture::with_flags(
            "//- main.c\n//- logo.txt\nab\n//- logo.h\n#define LOGO \"logo.txt\"\nchar logo[] = {\n#embed LOGO\n};\n",
            &["-I."],
        );
        let (command, text) = (fixture.input.command.clone(), "#include <logo.h>\n".into());
        let source = LayerSource { command, text, parent: None };
        let job = LayerJob { cache: fixture.folder.path().join("cache"), source, is_awaited: false };
        let layer = run(|context| provide(&job, context)).0.unwrap();
        assert_eq!(Record::fresh_chain(&layer.record, None).len(), 1);
        std::fs::write(&fixture.files[1].path, "longer").unwrap();
        assert!(Record::fresh_chain(&layer.record, None).is_empty());
    }
}
