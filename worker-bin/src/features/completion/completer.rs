//! Runs Clang's completion in a file, or in a text that stands for it.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::Path;

use lru::LruCache;

use super::dependent::ParameterMembers;
use super::parking::{self, Runner, Spot, SpotKind};
use super::signature_help::TemplateMembers;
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

/// What is kept for the files of the last completions.
pub struct Cache(LruCache<Digest, Kept>);

struct Kept {
    /// Parked in the function of the last completion.
    in_function: Runner,
    /// Parked at the top of the file.
    at_top: Option<Runner>,
    template_members: TemplateMembers,
    parameter_members: ParameterMembers,
}

impl Default for Cache {
    fn default() -> Self {
        Self(LruCache::new(FILES_KEPT))
    }
}

impl Cache {
    /// Drops what is kept for all files but that of the last completion.
    pub fn keep_last(&mut self) {
        while let Some((_, kept)) = (self.0.len() > 1).then(|| self.0.pop_lru()).flatten() {
            kept.at_top.iter().chain([&kept.in_function]).for_each(|runner| _ = runner.unit());
        }
    }
}

/// A file, ready to be completed in.
pub struct Completer<'a> {
    pub input: &'a ParseInput,
    invocation: Invocation<'a>,
    kept: Kept,
    spot: Option<Spot>,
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
            None => Kept {
                in_function: runner(&invocation)?,
                at_top: None,
                template_members: TemplateMembers::default(),
                parameter_members: ParameterMembers::default(),
            },
        };
        let spot = Spot::of_body(input, &invocation);
        Ok(Self { input, spot, invocation, kept, key })
    }

    pub fn template_members(&self) -> &TemplateMembers {
        &self.kept.template_members
    }

    pub fn parameter_members(&self) -> &ParameterMembers {
        &self.kept.parameter_members
    }

    /// Parks a completion at the top of the file, which serves the first one in any other function.
    pub fn park_at_top(&mut self) -> Option<()> {
        let spot = Spot::of_file(self.input, &self.invocation)?;
        let runner = self.kept.at_top.take().or_else(|| runner(&self.invocation).ok())?;
        let files = || empty_file(&self.invocation).map(|(path, text)| (path.into(), text.into())).collect();
        self.kept.at_top = runner.park(spot, files).ok();
        Some(())
    }

    /// Keeps what the next completion can use. Only one file has parked completions at a time.
    pub fn keep(self, cache: &mut Cache) {
        let others = cache
            .0
            .iter()
            .filter(|(_, it)| it.in_function.is_parked() || it.at_top.is_some())
            .map(|(&key, _)| key);
        others.collect::<Vec<_>>().iter().for_each(|key| drop(cache.0.pop(key)));
        cache.0.put(self.key, self.kept);
    }

    /// The same, and parks a completion in this function.
    pub fn park_and_keep(mut self, cache: &mut Cache) {
        if self.kept.at_top.is_some() {
            self.park_at_top();
        }
        if let Some(spot) = self.spot {
            let files =
                || self.invocation.unsaved.drain(..).map(|(path, text)| (path.into(), text.into())).collect();
            let Ok(runner) = self.kept.in_function.park(spot, files) else { return };
            self.kept.in_function = runner;
        }
        self.keep(cache);
    }

    /// Runs `work` without the `pruned` statements, and again with them if its result `needs_all`. An empty one
    /// does, since a macro may use a variable that it is not given.
    pub fn with_pruned<T>(
        &mut self,
        pruned: &[Span],
        work: impl Fn(&Self) -> Result<T, JobError>,
        needs_all: impl Fn(&T) -> bool,
    ) -> Result<T, JobError> {
        let own = self.invocation.unsaved.iter().position(|(path, _)| *path == self.input.path);
        let Some(own) = own.filter(|_| !pruned.is_empty()) else { return work(self) };
        let whole = self.invocation.unsaved[own].1.clone();
        reduce::completion::prune(self.invocation.unsaved[own].1.to_mut(), pruned);
        let found = work(self)?;
        self.invocation.unsaved[own].1 = whole;
        if needs_all(&found) { work(self) } else { Ok(found) }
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
        let in_body = || self.kept.in_function.resume(self.spot.as_ref()?, text, offset);
        let from_top = || self.resume_from_top(text, offset);
        let resumed = if options == parking::OPTIONS { in_body().or_else(from_top) } else { None };
        resumed.map_or_else(|| self.within(text, offset, options), Ok)
    }

    fn resume_from_top(&self, text: &[u8], offset: u32) -> Option<Completions<'_>> {
        let runner = self.kept.at_top.as_ref().filter(|runner| runner.is_parked())?;
        let may_be_in_class = match self.spot {
            Some(spot) => spot.kind == SpotKind::Method,
            None => {
                self.input.command.language.is_cxx()
                    && !Tree::new(text, Span::new(0, offset)).is_among_declarations()
            }
        };
        if may_be_in_class {
            return None;
        }
        runner.resume(&Spot::of_file(self.input, &self.invocation)?, text, offset)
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
        let idle =
            self.kept.at_top.as_ref().filter(|runner| !runner.is_parked()).unwrap_or(&self.kept.in_function);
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
