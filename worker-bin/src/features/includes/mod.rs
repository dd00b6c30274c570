//! Unused and missing includes.

mod graph;
mod header_facts;
mod missing;
mod pragmas;
mod provided;
#[cfg(test)]
mod tests;
mod unused;
mod words;

use regex_lite::Regex;

use crate::features::names::Names;
use crate::headers::standard::{self, StandardName};
use crate::parse::ParsedFile;
use crate::protocol::analysis::{Analysis, Include};
use crate::protocol::changes::IncludePolicy;
use crate::protocol::diagnostic::{Diagnostic, Fix};
use crate::protocol::names::Symbol;
use crate::text::Span;
use graph::Graph;
pub use graph::{declares, declares_standard, reached_from};
pub use header_facts::header_facts;
pub use provided::{declaring_headers, provided};

/// `analysis` is the whole file's, but for the lists that are still in `names`.
pub fn check(
    file: &ParsedFile,
    names: &Names,
    analysis: &Analysis,
    policy: &IncludePolicy,
) -> Vec<Diagnostic> {
    // A header that was not found might declare anything, and need anything.
    let is_complete = file.input.includer.is_none() && analysis.includes.iter().all(|it| it.target.is_some());
    let Some(preamble) = file.preamble.as_ref().filter(|_| is_complete && (policy.unused || policy.missing))
    else {
        return Vec::new();
    };
    let Some(header_facts) = &preamble.header_facts else { return Vec::new() };
    let ignored = policy.ignored.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect();
    let check = Check { file, names, analysis, policy, graph: Graph::new(header_facts), ignored };
    let mut unused = if policy.unused { unused::find(&check, preamble.bound()) } else { Vec::new() };
    let mut missing = if policy.missing { missing::find(&check) } else { Vec::new() };

    let (removals, additions) =
        (batch("remove all unused includes", &unused), batch("add all missing includes", &missing));
    let both = (!unused.is_empty() && !missing.is_empty())
        .then(|| batch("fix all includes", unused.iter().chain(&missing)));
    for (findings, all) in [(&mut unused, removals), (&mut missing, additions)] {
        let batches = Some(all).filter(|all| all.edits.len() > 1).into_iter().chain(both.clone());
        findings.iter_mut().for_each(|finding| finding.fixes.extend(batches.clone()));
    }
    unused.append(&mut missing);
    unused
}

/// One fix that does what the first fix of each finding does.
fn batch<'a>(title: &str, findings: impl IntoIterator<Item = &'a Diagnostic>) -> Fix {
    let mut edits: Vec<_> =
        findings.into_iter().filter_map(|it| it.fixes.first()).flat_map(|fix| fix.edits.clone()).collect();
    edits.sort_by(|left, right| (left.span, &left.text).cmp(&(right.span, &right.text)));
    edits.dedup();
    // An include may be inserted at the end of a line that is removed.
    let mut done = 0;
    for edit in &mut edits {
        edit.span = Span::new(edit.span.start.max(done), edit.span.end.max(done));
        done = edit.span.end;
    }
    Fix { title: title.into(), edits }
}

struct Check<'a> {
    file: &'a ParsedFile,
    names: &'a Names,
    analysis: &'a Analysis,
    policy: &'a IncludePolicy,
    graph: Graph<'a>,
    ignored: Vec<Regex>,
}

impl Check<'_> {
    fn ignores(&self, path: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.is_match(path))
    }

    /// The header's name, without its quotes or angle brackets.
    fn name_of(&self, include: &Include) -> &str {
        include.span.of(self.file.text()).trim_matches(['"', '<', '>'])
    }

    /// The standard headers that provide a symbol, or the class that it is a member of.
    fn standard_providers(&self, symbol: &Symbol) -> &'static [StandardName] {
        let (language, full) =
            (self.file.input.command.language, format!("{}{}::", symbol.scope, symbol.name));
        let mut start = 0;
        let mut prefixes = full.match_indices("::").map(|(end, _)| {
            let start = std::mem::replace(&mut start, end + 2);
            standard::find(language, &full[..start], full[start..end].split('<').next().unwrap_or_default())
        });
        prefixes.find(|found| !found.is_empty()).unwrap_or_default()
    }
}

/// Whether two standard headers are the same, as `cstdio` and `stdio.h` are.
fn is_same_header(left: &str, right: &str) -> bool {
    let wraps =
        |cxx: &str, c: &str| cxx.strip_prefix('c').is_some_and(|stem| c.strip_suffix(".h") == Some(stem));
    left == right || wraps(left, right) || wraps(right, left)
}
