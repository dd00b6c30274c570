//! Runs Clang's completion in a file, or in a text that stands for it.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::Path;

use lru::LruCache;

use super::head_start::{self, Frame, Runner};
use super::signature::Patterns;
use crate::clang::completion::{Completions, Options};
use crate::clang::{Invocation, Unit};
use crate::features::completion::pruning;
use crate::jobs::parse;
use crate::jobs::preamble::Record;
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::protocol::text::Span;

const FILES_KEPT: NonZero<usize> = NonZero::new(2).unwrap();

/// What is kept for the files completed in last.
pub struct Cache(LruCache<Digest, (Runner, Patterns)>);

impl Default for Cache {
    fn default() -> Self {
        Self(LruCache::new(FILES_KEPT))
    }
}

/// A file, ready to be completed in.
pub struct Completer<'a> {
    pub input: &'a ParseInput,
    pub patterns: Patterns,
    invocation: Invocation<'a>,
    runner: Runner,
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
        let key = Digest::of(&(invocation.path, invocation.precompiled, invocation.command));
        let (runner, patterns) = match cache.0.pop(&key) {
            Some(kept) => kept,
            None => {
                let mut empty = Invocation::new(invocation.command, invocation.path, invocation.purpose);
                empty.precompiled = invocation.precompiled;
                empty.unsaved.push((invocation.path, Cow::Borrowed(b"")));
                empty
                    .unsaved
                    .extend(invocation.unsaved.iter().skip(1).map(|(path, text)| (*path, text[..].into())));
                (Runner::new(Unit::parse(&empty)?), Patterns::default())
            }
        };
        Ok(Self { input, patterns, frame: Frame::of(input, &invocation), invocation, runner, key })
    }

    /// Keeps the unit for the next completion.
    pub fn put_away(self, cache: &mut Cache) {
        cache.0.put(self.key, (self.runner, self.patterns));
    }

    /// The same, with a head start for another one in this function. Only one file has that at a time.
    pub fn put_ahead(mut self, cache: &mut Cache) {
        if let Some(frame) = self.frame.filter(|frame| !self.runner.is_ready(frame)) {
            let others = cache.0.iter().filter(|(_, (runner, _))| runner.is_away()).map(|(&key, _)| key);
            others.collect::<Vec<_>>().iter().for_each(|key| drop(cache.0.pop(key)));
            let files =
                self.invocation.unsaved.drain(..).map(|(path, text)| (path.into(), text.into_owned()));
            let Ok(runner) = self.runner.start(frame, files.collect(), self.input.command.language.is_cxx())
            else {
                return;
            };
            self.runner = runner;
        }
        self.put_away(cache);
    }

    /// See [`pruning::prune`].
    pub fn prune(&mut self, offset: u32, is_offered: impl Fn(&str) -> bool) -> Vec<String> {
        let own = self.invocation.unsaved.iter_mut().find(|(path, _)| *path == self.input.path);
        let (Some((_, text)), Some(focus)) = (own, &self.input.focus) else { return Vec::new() };
        if self.input.command.language.is_cxx() && !self.frame.is_some_and(|it| self.runner.is_ready(&it)) {
            pruning::drop_global_values(text.to_mut(), focus.region.start);
        }
        pruning::prune(text.to_mut(), Span::new(focus.region.start + 1, offset), is_offered)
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
        let frame = self.frame.as_ref().filter(|_| options == head_start::OPTIONS);
        let resumed = frame.and_then(|frame| self.runner.resume(frame, text, offset));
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
        let completions = self.runner.unit().complete(&files, path, offset, options);
        completions.ok_or_else(|| JobError::Failed(format!("Clang could not complete in {}", path.display())))
    }
}
