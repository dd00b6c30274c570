//! Builds layers, and finds them again in the cache. Like a preamble, a layer is an image and a record.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::SystemTime;

use lru::LruCache;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::errors;
use super::trace::{Facts, Trace};
use crate::clang::{Invocation, Purpose, Unit};
use crate::features::preprocessor;
use crate::jobs::JobContext;
use crate::os::lock;
use crate::parse::ParsedFile;
use crate::parse::freshness::Inputs;
use crate::parse::records::{self, Image};
use crate::protocol::SOURCE_DIGEST;
use crate::protocol::index::{Layer, LayerJob, LayerSource, file_key, is_standard_header};
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::syntax::lexer::{Lexer, TokenKind};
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

    /// The files that it read itself, by [`file_key`].
    pub(super) files: FxHashMap<Digest, Facts>,
    /// The headers that its text brings in, but for the standard ones.
    pub(super) roots: Vec<Digest>,
    /// The digest of each identifier in `files`, sorted.
    words: Vec<Digest>,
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

    /// Whether a macro could change this layer, by the digest of its name.
    pub fn spells(&self, name: Digest) -> bool {
        self.words.binary_search(&name).is_ok()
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
    if chain.last().map(|top| &top.path) == source.parent.as_ref() {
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
    invocation.unsaved.push((&header, source.text.as_bytes().into()));
    let unit = Unit::parse(&invocation)?;
    if let Some(error) = errors(&unit).next() {
        return Err(JobError::Failed(error.message()));
    }

    let input = ParseInput::new(header.clone(), (*source.text).into(), source.command.clone());
    let file = ParsedFile::new(unit, input, None, Span::from(0..source.text.len()), header.clone());
    let unit = &file.unit;
    let inputs = Inputs::of(unit, preprocessor::search(&file, &header), &[], began);
    let image = Image::create(&job.cache, key, "pch", inputs, |path| unit.save(path))?;
    let path = image.record_path();

    let Trace { files: read, facts: mut files, .. } = Trace::of(unit, &source.command, &header, &below);
    let mut roots = read.first().and_then(|main| files.remove(&main.key)).unwrap_or_default().includes;
    let standard = read.iter().filter(|read| read.is_system && is_standard_header(&read.path));
    let standard: FxHashSet<_> = standard.map(|read| read.key).collect();
    roots.retain(|root| files.contains_key(root) && !standard.contains(root));
    let mut words = FxHashSet::default();
    read.iter().skip(1).for_each(|read| add_words(read.text, Lexer::new(read.text), &mut words));
    let mut words = Vec::from_iter(words);
    words.sort_unstable();
    let (parent, version) = (source.parent.clone(), context.installation.version.clone());
    records::store(&path, &Record { path: path.clone(), image, parent, version, files, roots, words })?;
    Ok(path)
}

fn add_words(text: &[u8], tokens: Lexer, words: &mut FxHashSet<Digest>) {
    for token in tokens {
        match token.kind {
            TokenKind::Word => words.extend([Digest::of_content(token.span.of_bytes(text))]),
            TokenKind::Directive => add_words(text, Lexer::within(text, token.span), words),
            _ => {}
        }
    }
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
        let job = LayerJob { cache: fixture.folder.path().join("cache"), source };
        let layer = run(|context| provide(&job, context)).0.unwrap();
        assert_eq!(Record::fresh_chain(&layer.record, None).len(), 1);
        std::fs::write(&fixture.files[1].path, "longer").unwrap();
        assert!(Record::fresh_chain(&layer.record, None).is_empty());
    }
}
