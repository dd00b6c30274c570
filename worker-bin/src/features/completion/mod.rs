//! Completion and signature help.
//!
//! Clang parses the text anew for each completion. Listing the precompiled names of namespaces costs ten times
//! the rest, so they are listed apart, once for each scope, and the master keeps them.

pub mod callee;
mod candidates;
mod completer;
mod dependent;
mod overloads;
mod parking;
mod pragmas;
mod scopes;
mod signature_help;
mod templates;
#[cfg(test)]
mod tests;

use crate::clang::completion::Options;
use crate::parse;
use crate::protocol::completion::{
    Candidate, CandidateKind, Candidates, CompleteJob, ParkJob, Parked, Pruning,
};
use crate::protocol::job::JobError;
use crate::protocol::names::SymbolKind;
use crate::syntax::tree::{Node, Tree};
use crate::text::{Lead, Span};
pub use completer::Cache;
use completer::Completer;
pub use signature_help::signatures;

/// The name of what is made up to ask Clang a question.
const PROBE: &str = "cofferd_probe";
const EVERYTHING: Options = Options::all().difference(Options::SKIP_PRECOMPILED);

pub fn park(cache: &mut Cache, ParkJob(input): &ParkJob) -> Result<Parked, JobError> {
    let preamble = parse::preamble_of(input)?;
    let mut completer = Completer::new(cache, input, preamble.as_deref())?;
    completer.park_at_top();
    completer.park_and_keep(cache);
    Ok(Parked)
}

pub fn complete(cache: &mut Cache, job: &CompleteJob) -> Result<Candidates, JobError> {
    let preamble = parse::preamble_of(&job.input)?;
    let mut completer = Completer::new(cache, &job.input, preamble.as_deref())?;
    let Pruning { statements, locals } = &job.pruning;
    let is_nothing = |found: &Candidates| found.near.is_empty() && found.visible.is_none();
    // Only Clang can tell which of two variables of one name hides the other.
    let has_clash = |found: &Candidates| locals.iter().any(|it| scopes::has_local(&found.near, &it.name));
    let needs_all = |found: &Candidates| is_nothing(found) || has_clash(found);
    let mut found = completer.with_pruned(statements, |completer| list(completer, job), needs_all);
    if let Ok(found) = &mut found {
        found.near.retain(|it| &*it.name != PROBE);
        scopes::add_pruned_locals(&mut found.near, locals);
    }
    match job.initial {
        Some(CompleteJob::NO_NAME) => {
            completer.park_at_top();
            completer.keep(cache)
        }
        _ => completer.park_and_keep(cache),
    }
    found
}

fn list(completer: &Completer, job: &CompleteJob) -> Result<Candidates, JobError> {
    let directive = |text: &str| {
        let near = candidates::collect(&completer.after(text, Options::PATTERNS)?, job.site.lead, None);
        Ok(near.into())
    };
    match job.site.lead {
        // The conditional brings in the directives that continue one.
        Lead::Hash => directive("#if 1\n#"),
        Lead::Include(start) => directive(Span::new(start, job.site.start).of(&job.input.text)),
        Lead::Condition | Lead::Definition => scopes::in_directive(completer, job),
        Lead::Pragma(start) => {
            Ok(pragmas::after(Span::new(start, job.site.start).of(&job.input.text)).into())
        }
        Lead::ArgumentComment(start) => Ok(signature_help::argument_comments(completer, start)?.into()),
        Lead::Goto => Ok(labels(job.input.text.as_bytes(), job.site.start).into()),
        Lead::Member(operator) => members(completer, job, operator),
        Lead::Plain | Lead::Case => scopes::unqualified(completer, job),
        Lead::Qualifier(qualifier) => scopes::qualified(completer, job, qualifier),
    }
}

fn members(completer: &Completer, job: &CompleteJob, operator: Span) -> Result<Candidates, JobError> {
    let completions = completer.in_function(completer.text(), job.site.start, Options::all())?;
    let mut near = candidates::collect(&completions, job.site.lead, None);
    if near.is_empty() {
        near = dependent::members(completer, job)?;
    }
    drop_designated(&mut near, job, operator);
    Ok(near.into())
}

/// Clang offers no labels, and has not read the later ones.
fn labels(text: &[u8], site: u32) -> Vec<Candidate> {
    let before = Tree::new(text, Span::new(0, site));
    let outermost = before.open_braces().into_iter().find(|brace| !brace.block().holds_declarations());
    let body = Tree::of_bracket(text, outermost.map_or(site, |brace| brace.span().start));
    let words: Vec<_> = body.nodes().map(Node::text).collect();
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
    let tree = Tree::new(text, Span::new(from, operator.start));
    let Some(list) = tree.open_brackets().next() else { return };
    let starts_item =
        |dot: &Node| dot.is(".") && dot.previous().is_some_and(|before| before.is_any(&["{", ","]));
    for taken in list.children().filter(starts_item).filter_map(Node::next) {
        fields.retain(|field| !taken.is(&field.name));
    }
}
