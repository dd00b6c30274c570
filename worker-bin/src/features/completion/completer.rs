//! Runs Clang's completion in a file, or in a text that stands for it.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::Path;

use lru::LruCache;

use super::head_start::{self, Frame, Hole, Runner};
use super::signature_help::Patterns;
use crate::clang::completion::{Completions, Options};
use crate::clang::{Invocation, Unit};
use crate::parse;
use crate::parse::preamble::Record;
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::reduce;
use crate::syntax::tree::Tree;
use crate::text::Span;

const FILES_KEPT: NonZero<usize> = NonZero::new(2).unwrap();

/// What is kept for the files completed in last.
pub struct Cache(LruCache<Digest, Kept>);

struct Kept {
    /// It waits in the function that was completed in last.
    inner: Runner,
    /// It waits at the top of the file.
    outer: Option<Runner>,
    patterns: Patterns,
}

impl Default for Cache {
    fn default() -> Self {
        Self(LruCache::new(FILES_KEPT))
    }
}

impl Cache {
    /// Ends the head starts of all files but the one that was completed in last.
    pub fn keep_last(&mut self) {
        while let Some((_, kept)) = (self.0.len() > 1).then(|| self.0.pop_lru()).flatten() {
            kept.outer.iter().chain([&kept.inner]).for_each(|runner| _ = runner.unit());
        }
    }
}

/// A file, ready to be completed in.
pub struct Completer<'a> {
    pub input: &'a ParseInput,
    invocation: Invocation<'a>,
    kept: Kept,
    frame: Option<Frame>,
    key: Digest,
}

impl<'a> Completer<'a> {
    pub fn new(
        cache: &mut Cache,
        input: &'a ParseInput,
        preamble: Option<&'a Record>,
    ) -> Result<Self, JobError> {
        let invocation = parse::invocation(input, preamble);
        // Completion over an image that is gone finds nothing, and does not say why.
        if invocation.precompiled.is_some_and(|image| !image.is_file()) {
            return Err(JobError::BadBase);
        }
        // A unit remembers the size of each header that it has read.
        let key = Digest::of(&(invocation.path, invocation.precompiled, invocation.command, input.epoch));
        let kept = match cache.0.pop(&key) {
            Some(kept) => kept,
            None => Kept { inner: runner(&invocation)?, outer: None, patterns: Patterns::default() },
        };
        Ok(Self { input, frame: Frame::of_body(input, &invocation), invocation, kept, key })
    }

    pub fn patterns(&self) -> &Patterns {
        &self.kept.patterns
    }

    /// Gives the first completion in any other function a head start.
    pub fn start_in_file(&mut self) -> Option<()> {
        let frame = Frame::of_file(self.input, &self.invocation)?;
        let outer = self.kept.outer.take().or_else(|| runner(&self.invocation).ok())?;
        let files = || empty_file(&self.invocation).map(|(path, text)| (path.into(), text.into())).collect();
        self.kept.outer = outer.start(frame, files).ok();
        Some(())
    }

    /// Keeps what the next completion can use. Only one file has head starts at a time.
    pub fn put_away(self, cache: &mut Cache) {
        let others =
            cache.0.iter().filter(|(_, it)| it.inner.is_away() || it.outer.is_some()).map(|(&key, _)| key);
        others.collect::<Vec<_>>().iter().for_each(|key| drop(cache.0.pop(key)));
        cache.0.put(self.key, self.kept);
    }

    /// The same, with a head start for another one in this function.
    pub fn put_ahead(mut self, cache: &mut Cache) {
        if self.kept.outer.is_some() {
            self.start_in_file();
        }
        if let Some(frame) = self.frame {
            let files =
                || self.invocation.unsaved.drain(..).map(|(path, text)| (path.into(), text.into())).collect();
            let Ok(inner) = self.kept.inner.start(frame, files) else { return };
            self.kept.inner = inner;
        }
        self.put_away(cache);
    }

    /// Runs `work` without the `pruned` statements, and again with them if that finds nothing. A macro may use a
    /// variable that it is not given.
    pub fn with_pruned<T>(
        &mut self,
        pruned: &[Span],
        work: impl Fn(&Self) -> Result<T, JobError>,
        is_nothing: impl Fn(&T) -> bool,
    ) -> Result<T, JobError> {
        let own = self.invocation.unsaved.iter().position(|(path, _)| *path == self.input.path);
        let Some(own) = own.filter(|_| !pruned.is_empty()) else { return work(self) };
        let whole = self.invocation.unsaved[own].1.clone();
        reduce::completion::prune(self.invocation.unsaved[own].1.to_mut(), pruned);
        let found = work(self)?;
        self.invocation.unsaved[own].1 = whole;
        if is_nothing(&found) { work(self) } else { Ok(found) }
    }

    /// The file as Clang is to read it.
    pub fn text(&self) -> &[u8] {
        let own = self.invocation.unsaved.iter().find(|(path, _)| *path == self.input.path);
        own.map_or(&[], |(_, text)| text)
    }

    /// As [`Self::within`], for a text that differs only in the function that the job is about.
    pub fn in_function(
        &self,
        text: &[u8],
        offset: u32,
        options: Options,
    ) -> Result<Completions<'_>, JobError> {
        let in_body = || self.kept.inner.resume(self.frame.as_ref()?, text, offset);
        let in_file = || {
            let may_be_in_class = || {
                self.input.command.language.is_cxx()
                    && !Tree::new(text, Span::new(0, offset)).is_among_declarations()
            };
            let outer = self.kept.outer.as_ref().filter(|outer| outer.is_away())?;
            let frame = Frame::of_file(self.input, &self.invocation)?;
            let is_served = !self.frame.map_or_else(may_be_in_class, |frame| frame.hole == Hole::Method);
            is_served.then(|| outer.resume(&frame, text, offset))?
        };
        let resumed = (options == head_start::OPTIONS).then(|| in_body().or_else(in_file)).flatten();
        resumed.map_or_else(|| self.within(text, offset, options), Ok)
    }

    /// Completes with `text` in the file's place.
    pub fn within(&self, text: &[u8], offset: u32, options: Options) -> Result<Completions<'_>, JobError> {
        self.replacing(&self.input.path, text, offset, options)
    }

    /// Completes at the end of `text`, with only the precompiled headers before it.
    pub fn after(&self, text: &str, options: Options) -> Result<Completions<'_>, JobError> {
        self.replacing(self.invocation.path, text.as_bytes(), text.len() as u32, options)
    }

    fn replacing(
        &self,
        path: &Path,
        text: &[u8],
        offset: u32,
        options: Options,
    ) -> Result<Completions<'_>, JobError> {
        let files = self.invocation.unsaved.iter();
        let files: Vec<_> =
            files.map(|(name, own)| (*name, Cow::Borrowed(if *name == path { text } else { own }))).collect();
        let idle = self.kept.outer.as_ref().filter(|outer| !outer.is_away()).unwrap_or(&self.kept.inner);
        let completions = idle.unit().complete(&files, path, offset, options);
        completions.ok_or_else(|| JobError::Failed(format!("Clang could not complete in {}", path.display())))
    }
}

/// Clang takes only the command from the unit that it completes through, so that unit is an empty file.
fn runner(invocation: &Invocation) -> Result<Runner, JobError> {
    let mut empty = Invocation::new(invocation.command, invocation.path, invocation.purpose);
    empty.precompiled = invocation.precompiled;
    empty.unsaved = empty_file(invocation).map(|(path, text)| (path, text.into())).collect();
    Unit::parse(&empty).map(Runner::new)
}

/// The unsaved files, with no text in the main one.
fn empty_file<'i>(invocation: &'i Invocation) -> impl Iterator<Item = (&'i Path, &'i [u8])> {
    let others = invocation.unsaved.iter().skip(1).map(|(path, text)| (*path, &text[..]));
    [(invocation.path, &b""[..])].into_iter().chain(others)
}
