//! Completes names that may come from namespaces.

use super::candidates;
use super::{Completer, EVERYTHING, PROBE};
use crate::clang::Kind;
use crate::clang::completion::{Completions, Options};
use crate::protocol::completion::{
    Candidate, CandidateKind, Candidates, CompleteJob, Scope, Sorts, Surroundings, Traits, VisibleScopes,
};
use crate::protocol::input::Digest;
use crate::protocol::job::JobError;
use crate::protocol::names::SymbolKind;
use crate::protocol::structure::Variable;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::tree::Tree;
use crate::text::{Lead, Span};

/// The key of the scope that `qualifier` names. Its names are added to `found` unless the master has them.
fn scope(
    completer: &Completer,
    job: &CompleteJob,
    qualifier: &str,
    found: &mut Candidates,
) -> Result<Digest, JobError> {
    let Surroundings { before, in_function, used, .. } = &job.surroundings;
    let probe = format!("{before}void {PROBE}(void) {{ {in_function} {qualifier}");
    let key = Digest::of(&(&probe, &job.input.path, &job.input.base, &job.input.command));
    if !job.known.contains(&key) {
        let completions = completer.after(&probe, EVERYTHING - Options::PATTERNS)?;
        let mut names = candidates::collect(&completions, Lead::Plain, None);
        let is_name = |kind| matches!(kind, CandidateKind::Symbol(kind) if kind != SymbolKind::Constructor);
        names.retain(|it| is_name(it.kind) && &*it.name != PROBE);
        names.iter_mut().for_each(|it| it.traits &= Traits::DEPRECATED);
        let own = completions.iter().find(|it| it.kind == Kind::FunctionDecl && it.text.name() == PROBE);
        let mut open = vec![String::new()];
        for name in own.map(|it| it.text.parent()).unwrap_or_default().split_terminator("::") {
            open.push(format!("{}{name}::", open.last().map_or("", String::as_str)));
        }
        open.extend(used.iter().map(|name| format!("{name}::")));
        found.scopes.push(Scope { key, names, open });
    }
    Ok(key)
}

/// Whether the precompiled names are listed apart. Surroundings see neither what modules export, nor the scopes of
/// a file that includes this one.
fn lists_apart(job: &CompleteJob) -> bool {
    job.surroundings.are_known && job.input.includer.is_none() && !job.input.command.loads_modules()
}

fn near_options(job: &CompleteJob) -> Options {
    if lists_apart(job) { Options::all() } else { EVERYTHING }
}

fn near(completions: &Completions, job: &CompleteJob) -> Candidates {
    Candidates {
        near: candidates::collect(completions, job.site.lead, job.initial),
        expected_type: candidates::expected_type(completions),
        ..Candidates::default()
    }
}

/// Adds the name that each qualified enumerator starts with, since the user may well type that first.
fn add_qualifiers(enumerators: &mut Vec<Candidate>) {
    let qualifier = |it: &Candidate| {
        let (first, rest) = it.prefix.split_once("::")?;
        let is_own_type = rest.is_empty() && it.ty.rsplit("::").next() == Some(first);
        let kind = if is_own_type { SymbolKind::Enum } else { SymbolKind::Namespace };
        (!first.is_empty()).then(|| Candidate::new(first, CandidateKind::Symbol(kind)))
    };
    let mut qualifiers: Vec<_> = enumerators.iter().filter_map(qualifier).collect();
    qualifiers.dedup_by(|a, b| a.name == b.name);
    enumerators.append(&mut qualifiers);
}

pub fn unqualified(completer: &Completer, job: &CompleteJob) -> Result<Candidates, JobError> {
    let completions = completer.in_function(completer.text(), job.site.start, near_options(job))?;
    let mut found = near(&completions, job);
    let sorts = candidates::sorts(completions.contexts());
    // A switch over an enumeration is offered just the enumerators that it lacks.
    let is_over_enum = job.site.lead == Lead::Case
        && completions.iter().all(|it| matches!(it.kind, Kind::EnumConstantDecl | Kind::MacroDefinition));
    if is_over_enum {
        // The first letter may fit a qualifier and none of its enumerators.
        found.near = candidates::collect(&completions, job.site.lead, None);
        found.near.retain(|it| it.kind != CandidateKind::Symbol(SymbolKind::Macro));
        add_qualifiers(&mut found.near);
    } else if !sorts.is_empty() {
        let around = scope(completer, job, "", &mut found)?;
        let keyword = tag_keyword(completer, job).filter(|_| !sorts.contains(Sorts::ALIASES));
        let offered = keyword.map_or(Ok(around), |keyword| scope(completer, job, keyword, &mut found))?;
        found.visible = Some(VisibleScopes { around, offered: lists_apart(job).then_some(offered), sorts });
    }
    Ok(found)
}

const VARIABLE: CandidateKind = CandidateKind::Symbol(SymbolKind::Variable);

/// Whether a local variable of that name is listed. A parameter is none.
pub fn has_local(near: &[Candidate], name: &str) -> bool {
    near.iter().any(|it| *it.name == *name && it.kind == VARIABLE && it.traits.contains(Traits::LOCAL))
}

/// Each hides a parameter of its name, but not a variable that Clang has read.
pub fn add_pruned_locals(near: &mut Vec<Candidate>, locals: &[Variable]) {
    for Variable { name, ty } in locals.iter().rev() {
        if !has_local(near, name) {
            near.retain(|it| *it.name != *name || !it.traits.contains(Traits::LOCAL));
            let ty = ty.as_deref().unwrap_or_default().into();
            near.push(Candidate { ty, traits: Traits::LOCAL, ..Candidate::new(name.as_str(), VARIABLE) });
        }
    }
}

/// C keeps its tags apart from other names, and lists them only after their keyword.
fn tag_keyword(completer: &Completer, job: &CompleteJob) -> Option<&'static str> {
    let before = Span::new(0, job.site.start).of_bytes(completer.text()).trim_ascii_end();
    let spelled = ["union ", "enum "].into_iter().find(|it| before.ends_with(it.trim_end().as_bytes()));
    (!job.input.command.language.is_cxx()).then_some(spelled.unwrap_or("struct "))
}

pub fn qualified(
    completer: &Completer,
    job: &CompleteJob,
    qualifier: Option<Span>,
) -> Result<Candidates, JobError> {
    let completions = completer.in_function(completer.text(), job.site.start, near_options(job))?;
    let mut found = near(&completions, job);
    let is_class =
        completions.iter().any(|it| matches!(it.kind, Kind::CXXMethod | Kind::FieldDecl | Kind::Destructor));
    if is_class {
        if is_in_declarator(&Tree::new(completer.text(), Span::new(0, job.site.start))) {
            found.near = candidates::collect_for_definition(&completions, job.site.lead);
        }
        return Ok(found);
    }
    let Some(qualifier) = qualifier else {
        if found.near.is_empty() {
            found.near = super::dependent::members(completer, job)?;
        }
        return Ok(found);
    };
    let around = scope(completer, job, "", &mut found)?;
    let mut offered = None;
    let may_be_enum =
        completions.iter().next().is_some() && completions.iter().all(|it| it.kind == Kind::EnumConstantDecl);
    if lists_apart(job) && !may_be_enum {
        offered = Some(scope(completer, job, qualifier.of(&job.input.text), &mut found)?);
        if found.scopes.pop_if(|scope| Some(scope.key) == offered && scope.names.is_empty()).is_some() {
            offered = None;
        }
    }
    if offered.is_none() && lists_apart(job) {
        found.near = near(&completer.within(completer.text(), job.site.start, EVERYTHING)?, job).near;
    }
    if offered.is_none() && found.near.is_empty() {
        found.near = super::dependent::members(completer, job)?;
    }
    found.visible = Some(VisibleScopes { around, offered, sorts: Sorts::all() - Sorts::MACROS });
    Ok(found)
}

/// Whether `tree` ends in a declaration at namespace level, before any parameter list or initializer.
fn is_in_declarator(tree: &Tree) -> bool {
    let head = tree.last().map(|last| last.head()).unwrap_or_default();
    tree.is_among_declarations() && !head.iter().any(|it| it.is_any(&["(", "=", "using"]))
}

/// Clang has nothing to say in a skipped or precompiled directive, so the file's own macros are read from its text.
pub fn in_directive(completer: &Completer, job: &CompleteJob) -> Result<Candidates, JobError> {
    let text = job.input.text.as_bytes();
    let defines = Directive::all(Span::new(0, job.site.start).of_bytes(text));
    let names = defines.filter(|it| it.kind == DirectiveKind::Define).filter_map(Directive::first_word);
    let as_macro =
        |name| Candidate::new(String::from_utf8_lossy(name), CandidateKind::Symbol(SymbolKind::Macro));
    let mut found = Candidates { near: names.map(as_macro).collect(), ..Candidates::default() };
    let around = scope(completer, job, "", &mut found)?;
    let mut sorts = Sorts::all();
    if job.site.lead == Lead::Condition {
        sorts = Sorts::MACROS;
        found.near.push(Candidate::new("defined", CandidateKind::Keyword));
    }
    found.visible = Some(VisibleScopes { around, offered: Some(around), sorts });
    Ok(found)
}
