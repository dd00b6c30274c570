//! Signature help.

use super::{Cache, Completer};
use crate::clang::completion::Options;
use crate::features::completion::{nesting, signatures, site};
use crate::jobs::{JobContext, parse};
use crate::protocol::completion::{Lead, SignatureJob, Signatures};
use crate::protocol::job::JobError;
use crate::protocol::text::Span;
use crate::syntax::lexer::{TokenKind, word_at};

const OPTIONS: Options = Options::SKIP_PRECOMPILED.union(Options::COMMENTS);

pub fn signatures(cache: &mut Cache, job: &SignatureJob, _: &JobContext) -> Result<Signatures, JobError> {
    let preamble = parse::preamble_of(&job.input)?;
    let completer = Completer::new(cache, &job.input, &preamble)?;
    let text = completer.text();
    let from = job.input.focus.as_ref().map_or(0, |focus| focus.body.start.min(job.offset));
    // Clang finds no call from inside a token.
    let offset = match site::tokens(text, from, job.offset).last().filter(|last| last.span.end == job.offset)
    {
        Some(last) if last.kind == TokenKind::Directive => return Ok(Signatures::default()),
        Some(last) if last.kind != TokenKind::Punctuation => last.span.start,
        _ => job.offset,
    };
    let completions = completer.within(text, offset, OPTIONS)?;
    let mut found = signatures::collect(&completions);
    let brackets = nesting::open_brackets(text, site::tokens(text, from, offset));
    let callees = brackets.iter().rev().map(|bracket| {
        word_at(text, Span::new(0, bracket.start).of_bytes(text).trim_ascii_end().len() as u32)
    });
    let name = found.first().map(signatures::name);
    let callee = callees.into_iter().find(|word| Some(word.of_bytes(text)) == name.map(str::as_bytes));
    match callee.and_then(|word| Some((word, site::at(text, from, word.start)?.lead))) {
        // Naming the function first loads it from the precompiled header.
        Some((word, Lead::Qualifier(Some(qualifier)))) => {
            let (before, after) = text.split_at(word.end as usize);
            let named = [before, b" + ", qualifier.of_bytes(text)].concat();
            let again = completer.within(&[&named, after].concat(), named.len() as u32, OPTIONS)?;
            signatures::document(&mut found, &again);
        }
        Some((word, Lead::Member(_) | Lead::Qualifier(None))) => {
            signatures::document(&mut found, &completer.within(text, word.start, OPTIONS)?);
        }
        _ => signatures::document(&mut found, &completions),
    }
    Ok(Signatures(found))
}
