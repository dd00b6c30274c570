//! Signature help.

use super::{Cache, Completer, PROBE};
use crate::clang::completion::{Completions, Options};
use crate::features::completion::signatures::{self, Declarations};
use crate::features::completion::{nesting, site};
use crate::jobs::{JobContext, parse};
use crate::protocol::completion::{Lead, SignatureJob, Signatures, Site};
use crate::protocol::job::JobError;
use crate::protocol::text::Span;
use crate::syntax::lexer::TokenKind;

const OPTIONS: Options = Options::SKIP_PRECOMPILED.union(Options::COMMENTS);

pub fn signatures(cache: &mut Cache, job: &SignatureJob, _: &JobContext) -> Result<Signatures, JobError> {
    let preamble = parse::preamble_of(&job.input)?;
    let mut completer = Completer::new(cache, &job.input, &preamble)?;
    completer.prune(job.offset, |_| false);
    let text = completer.text();
    let from = job.input.focus.as_ref().map_or(0, |focus| focus.region.start.min(job.offset));
    // Clang finds no call from inside a token.
    let offset = match site::tokens(text, from, job.offset).last().filter(|last| last.span.end == job.offset)
    {
        Some(last) if last.kind == TokenKind::Directive => return Ok(Signatures::default()),
        Some(last) if last.kind != TokenKind::Punctuation => last.span.start,
        _ => job.offset,
    };
    let completions = completer.within(text, offset, OPTIONS)?;
    let mut found = signatures::collect(&completions);
    let Some(name) = found.first().map(|first| signatures::name(first).to_owned()) else {
        return Ok(Signatures::default());
    };
    let declarations = declarations(&completer, &name, Span::new(from, offset), &completions)?;
    declarations.restore(&mut found);
    if let Some(class) = declarations.class {
        // An object of dependent type has the members of its template, as they are written.
        let probe = format!("template <class... A> void {PROBE}({class}<A...> &object) {{ object.");
        let text = [&text[..offset as usize], &nesting::closers(text, offset), probe.as_bytes()].concat();
        let members = completer.within(&text, text.len() as u32, Options::SKIP_PRECOMPILED)?;
        Declarations::named(&name, &members).restore(&mut found);
    }
    signatures::arrange(&mut found);
    Ok(Signatures(found))
}

/// The functions called `name` that the call at the end of `code` chooses from. `visible` was completed there.
fn declarations(
    completer: &Completer,
    name: &str,
    code: Span,
    visible: &Completions,
) -> Result<Declarations, JobError> {
    let text = completer.text();
    let tokens = nesting::unclosed(text, site::tokens(text, code.start, code.end));
    let statement = tokens.rsplit(|token| token.of_bytes(text) == b";").next().unwrap_or_default();
    let callee = statement.iter().rfind(|token| token.of_bytes(text) == name.as_bytes());
    let qualifier = match callee.and_then(|word| site::at(text, code.start, word.start)) {
        Some(Site { start, lead: Lead::Member(_) | Lead::Qualifier(None) }) => {
            return Ok(Declarations::named(name, &completer.within(text, start, OPTIONS)?));
        }
        Some(Site { lead: Lead::Qualifier(Some(qualifier)), .. }) => qualifier.of_bytes(text),
        _ => match Declarations::named(name, visible) {
            // A constructor is called without its name being written, most often one of the standard library's.
            none if none.is_empty() && completer.input.command.language.is_cxx() => b"std::",
            found => return Ok(found),
        },
    };
    // Naming the function first loads it from the precompiled header, so that it is listed.
    let (before, after) = text.split_at(code.end as usize);
    let named = [before, b" + [] { ", qualifier, name.as_bytes(), b"; ", qualifier].concat();
    let completions = completer.within(&[&named, after].concat(), named.len() as u32, OPTIONS)?;
    Ok(Declarations::named(name, &completions))
}
