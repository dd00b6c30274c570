//! Completion and signature help.
//!
//! Clang parses the text anew for each completion, and takes only the command from the unit that it is asked
//! through. So that unit is an empty file. Listing the precompiled names of namespaces costs ten times the rest,
//! so they are listed apart, once for each scope, and the master keeps them.

mod dependent;
mod scopes;
mod signature;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use lru::LruCache;

use super::preamble::Record;
use super::{JobContext, parse};
use crate::clang::completion::{Completions, Options};
use crate::clang::{Invocation, Unit};
use crate::features::completion::{candidates, nesting, pruning};
use crate::protocol::completion::{Candidate, CandidateKind, Candidates, CompleteJob, Lead, Traits};
use crate::protocol::input::{Digest, ParseInput};
use crate::protocol::job::JobError;
use crate::protocol::names::SymbolKind;
use crate::protocol::text::Span;
use crate::syntax::lexer::Lexer;
pub use signature::signatures;

const UNITS_KEPT: NonZero<usize> = NonZero::new(2).unwrap();
/// The name of what is made up to ask Clang a question.
const PROBE: &str = "cofferd_probe";
const EVERYTHING: Options = Options::all().difference(Options::SKIP_PRECOMPILED);

/// The empty units of the files completed in last.
pub struct Cache(LruCache<Digest, Unit>);

impl Default for Cache {
    fn default() -> Self {
        Self(LruCache::new(UNITS_KEPT))
    }
}

/// A file, ready to be completed in.
struct Completer<'a> {
    input: &'a ParseInput,
    invocation: Invocation<'a>,
    unit: &'a Unit,
}

impl<'a> Completer<'a> {
    fn new(
        cache: &'a mut Cache,
        input: &'a ParseInput,
        preamble: &'a Option<Arc<Record>>,
    ) -> Result<Self, JobError> {
        let invocation = parse::invocation(input, preamble.as_deref());
        // Completion over an image that is gone finds nothing, and does not say why.
        if invocation.precompiled.is_some_and(|image| !image.is_file()) {
            return Err(JobError::BadBase);
        }
        let key = Digest::of(&(invocation.path, invocation.precompiled, invocation.command));
        let unit = cache.0.try_get_or_insert(key, || {
            let mut empty = Invocation::new(invocation.command, invocation.path, invocation.purpose);
            empty.precompiled = invocation.precompiled;
            empty.unsaved.push((invocation.path, Cow::Borrowed(b"")));
            empty
                .unsaved
                .extend(invocation.unsaved.iter().skip(1).map(|(path, text)| (*path, text[..].into())));
            Unit::parse(&empty)
        })?;
        Ok(Self { input, invocation, unit })
    }

    /// See [`pruning::prune`].
    fn prune(&mut self, offset: u32, is_offered: impl Fn(&str) -> bool) -> Vec<String> {
        let own = self.invocation.unsaved.iter_mut().find(|(path, _)| *path == self.input.path);
        let (Some((_, text)), Some(focus)) = (own, &self.input.focus) else { return Vec::new() };
        if self.input.command.language.is_cxx() {
            pruning::drop_global_values(text.to_mut(), focus.region.start);
        }
        pruning::prune(text.to_mut(), Span::new(focus.region.start + 1, offset), is_offered)
    }

    /// The file as Clang is to read it.
    fn text(&self) -> &[u8] {
        let own = self.invocation.unsaved.iter().find(|(path, _)| *path == self.input.path);
        own.map_or(&[], |(_, text)| text)
    }

    /// Completes with `text` in the file's place.
    fn within(&self, text: &[u8], offset: u32, options: Options) -> Result<Completions<'a>, JobError> {
        self.replacing(&self.input.path, text, offset, options)
    }

    /// Completes at the end of `text`, with only the precompiled headers before it.
    fn after(&self, text: &str, options: Options) -> Result<Completions<'a>, JobError> {
        self.replacing(self.invocation.path, text.as_bytes(), text.len() as u32, options)
    }

    fn replacing(
        &self,
        path: &Path,
        text: &[u8],
        offset: u32,
        options: Options,
    ) -> Result<Completions<'a>, JobError> {
        let files = self.invocation.unsaved.iter();
        let files: Vec<_> =
            files.map(|(name, own)| (*name, Cow::Borrowed(if *name == path { text } else { own }))).collect();
        let completions = self.unit.complete(&files, path, offset, options);
        completions.ok_or_else(|| JobError::Failed(format!("Clang could not complete in {}", path.display())))
    }
}

pub fn complete(cache: &mut Cache, job: &CompleteJob, context: &JobContext) -> Result<Candidates, JobError> {
    let preamble = parse::preamble_of(&job.input)?;
    let mut completer = Completer::new(cache, &job.input, &preamble)?;
    context.checkpoint()?;
    let offers_locals = matches!(job.site.lead, Lead::Plain | Lead::Case);
    let references = completer.prune(job.site.start, |name| {
        offers_locals && job.initial.is_none_or(|initial| candidates::may_match(name, initial))
    });
    let directive = |text: &str| {
        let near = candidates::collect(&completer.after(text, Options::PATTERNS)?, job.site.lead, None);
        Ok(Candidates { near, ..Candidates::default() })
    };
    match job.site.lead {
        // The conditional brings in the directives that continue one.
        Lead::Hash => directive("#if 1\n#"),
        Lead::Include(start) => directive(Span::new(start, job.site.start).of(&job.input.text)),
        Lead::Condition | Lead::Definition => scopes::in_directive(&completer, job),
        Lead::Goto => Ok(Candidates { near: labels(&job.input), ..Candidates::default() }),
        Lead::Member(operator) => members(&completer, job, operator),
        Lead::Plain | Lead::Case => scopes::unqualified(&completer, job).map(|mut found| {
            let locals = found.near.iter_mut().filter(|it| it.traits.contains(Traits::LOCAL));
            for local in locals.filter(|local| references.iter().any(|name| **name == *local.name)) {
                local.ty = local.ty.trim_end_matches([' ', '&']).into();
            }
            found
        }),
        Lead::Qualifier(qualifier) => scopes::qualified(&completer, job, qualifier),
    }
}

fn members(completer: &Completer, job: &CompleteJob, operator: Span) -> Result<Candidates, JobError> {
    let completions = completer.within(completer.text(), job.site.start, Options::all())?;
    let mut near = candidates::collect(&completions, job.site.lead, None);
    if near.is_empty() {
        near = dependent::members(completer, job)?;
    }
    drop_designated(&mut near, job, operator);
    Ok(Candidates { near, ..Candidates::default() })
}

/// Clang offers no labels, and has not read the later ones.
fn labels(input: &ParseInput) -> Vec<Candidate> {
    let body = input.focus.as_ref().map_or(Span::from(0..input.text.len()), |focus| focus.region);
    let tokens = Lexer::within(input.text.as_bytes(), body).code();
    let words: Vec<_> = tokens.map(|token| token.span.of(&input.text)).collect();
    let label = |window: &[&str]| match *window {
        [_, "default" | "public" | "protected" | "private", _] => None,
        [";" | "{" | "}" | ":", name, ":"] => {
            Some(Candidate::new(name, CandidateKind::Symbol(SymbolKind::Label)))
        }
        _ => None,
    };
    words.windows(3).filter_map(label).collect()
}

/// In `{.a = 1, .`, the field `a` is taken.
fn drop_designated(fields: &mut Vec<Candidate>, job: &CompleteJob, operator: Span) {
    let text = job.input.text.as_bytes();
    if !Span::new(0, operator.start).of_bytes(text).trim_ascii_end().ends_with(b",") {
        return;
    }
    let from = job.input.focus.as_ref().map_or(0, |focus| focus.region.start);
    let tokens = nesting::unclosed(text, Lexer::within(text, Span::new(from, operator.start)));
    let words = tokens.iter().map(|token| token.of_bytes(text));
    let list: Vec<_> = words.rev().take_while(|&word| word != b"{").collect();
    for (index, pair) in list.windows(2).enumerate() {
        if pair[1] == b"." && list.get(index + 2).is_none_or(|before| *before == b",") {
            fields.retain(|field| field.name.as_bytes() != pair[0]);
        }
    }
}
