//! Signature help.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::overloads::{self, Declarations};
use super::{Cache, Completer, PROBE, parking};
use crate::clang::completion::{Completions, Options};
use crate::parse;
use crate::protocol::completion::{Candidate, CandidateKind, Signature, SignatureJob, Signatures};
use crate::protocol::job::JobError;
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::tree::Tree;
use crate::syntax::{call, site};
use crate::text::{Lead, Site, Span};

const OPTIONS: Options = Options::SKIP_PRECOMPILED.union(Options::COMMENTS);

/// The members of precompiled class templates as they are written. The key is the class, the member's name, and
/// whether the `const` overloads are listed too.
#[derive(Default)]
pub struct TemplateMembers(RefCell<FxHashMap<(String, String, bool), Declarations>>);

pub fn signatures(cache: &mut Cache, job: &SignatureJob) -> Result<Signatures, JobError> {
    let preamble = parse::preamble_of(&job.input)?;
    let mut completer = Completer::new(cache, &job.input, preamble.as_deref())?;
    let help = |completer: &Completer| overloads(completer, job.offset, &job.declared);
    let found = completer.with_pruned(&job.pruned, help, Vec::is_empty);
    completer.park_and_keep(cache);
    found.map(Signatures)
}

/// The comments that could name the argument which starts at `offset`, as in `/*count=*/`.
pub fn argument_comments(completer: &Completer, offset: u32) -> Result<Vec<Candidate>, JobError> {
    let comment = |signature: &Signature| {
        let parameter = signature.parameters.get(signature.active? as usize)?.of(&signature.label);
        let name = call::parameter_name(parameter)?;
        Some(Candidate { ty: parameter.into(), ..Candidate::new(format!("{name}=*/"), CandidateKind::Word) })
    };
    Ok(overloads(completer, offset, &[])?.iter().filter_map(comment).collect())
}

fn overloads(completer: &Completer, caret: u32, declared: &[Signature]) -> Result<Vec<Signature>, JobError> {
    let text = completer.text();
    let from = completer.input.focus.as_ref().map_or(0, |focus| focus.region.start.min(caret));
    // Clang finds no call from inside a token.
    let offset = match Lexer::over(text, Span::new(from, caret)).last().filter(|last| last.span.end == caret)
    {
        Some(last) if last.kind == TokenKind::Directive => return Ok(Vec::new()),
        Some(last) if last.kind != TokenKind::Punctuation => last.span.start,
        _ => caret,
    };
    // With the callee's object as the argument, one run lists both the overloads and their declarations.
    let call = call::innermost(&Tree::new(text, Span::new(from, offset)))
        .filter(|call| !call.access.is_empty() && declared.is_empty());
    let completions = match &call {
        Some(call) => {
            // The sign keeps `T a(n::` from being read as the declaration of a function.
            let head = [&text[..call.argument as usize], b" + ", call.access.of_bytes(text)].concat();
            let probed = [&head, b" ".as_slice(), &text[offset as usize..]].concat();
            completer.in_function(&probed, head.len() as u32, parking::OPTIONS)?
        }
        None => completer.in_function(text, offset, parking::OPTIONS)?,
    };
    let mut found = overloads::collect(&completions);
    let Some(name) = found.first().map(|first| overloads::name(first).to_owned()) else { return Ok(found) };
    let declarations = match call.map(|_| Declarations::named(&name, &completions)) {
        _ if !declared.is_empty() => Declarations::from(declared.to_vec()),
        Some(listed) if !listed.is_empty() || name == "operator" => listed,
        _ => declarations(completer, &name, Span::new(from, offset), &completions)?,
    };
    declarations.restore(&mut found);
    if let Some(class) = declarations.template {
        restore_from_template(completer, (class, name), offset, &mut found)?;
    }
    overloads::arrange(&mut found);
    Ok(found)
}

/// An object of dependent type has the members of its template, as they are written.
fn restore_from_template(
    completer: &Completer,
    (class, name): (String, String),
    offset: u32,
    found: &mut [Signature],
) -> Result<(), JobError> {
    // On an object that is not `const`, Clang leaves out the `const` overload of a method that has both.
    let mut heads: Vec<_> = found.iter().map(|it| it.label.split(" -> ").next()).collect();
    heads.sort_unstable();
    let has_const_overloads = heads.windows(2).any(|pair| pair[0] == pair[1]);
    let list = |complete: &dyn Fn(&str) -> Result<Declarations, JobError>| {
        let probe = |qualifier| {
            format!("template <class... A> void {PROBE}({qualifier} {class}<A...> &object) {{ object.")
        };
        let listed = complete(&probe(""))?;
        if has_const_overloads && !listed.is_empty() {
            Ok(listed.and(complete(&probe("const"))?))
        } else {
            Ok::<_, JobError>(listed)
        }
    };
    let mut template_members = completer.template_members().0.borrow_mut();
    let precompiled = match template_members.entry((class.clone(), name.clone(), has_const_overloads)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(list(&|probe| {
            Ok(Declarations::named(&name, &completer.after(probe, Options::SKIP_PRECOMPILED)?))
        })?),
    };
    precompiled.restore(found);
    if precompiled.is_empty() {
        let text = &completer.text()[..offset as usize];
        let closers = Tree::new(text, Span::new(0, offset)).closers();
        let own = list(&|probe| {
            let text = [text, closers.as_bytes(), probe.as_bytes()].concat();
            Ok(Declarations::named(
                &name,
                &completer.within(&text, text.len() as u32, Options::SKIP_PRECOMPILED)?,
            ))
        });
        own?.restore(found);
    }
    Ok(())
}

/// The functions called `name` that the call at the end of `code` chooses from. `visible` was completed there.
fn declarations(
    completer: &Completer,
    name: &str,
    code: Span,
    visible: &Completions,
) -> Result<Declarations, JobError> {
    let text = completer.text();
    let tree = Tree::new(text, code);
    let callee = tree.unfinished_statement().find(|it| it.is(name));
    let qualifier = match callee.and_then(|word| site::at(text, code.start, word.span().start)) {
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
