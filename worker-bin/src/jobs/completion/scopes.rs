//! Completes names that may come from namespaces.

use super::{Completer, EVERYTHING, PROBE};
use crate::clang::Kind;
use crate::clang::completion::{Completions, Options};
use crate::features::completion::candidates;
use crate::features::completion::nesting::Nesting;
use crate::protocol::completion::{
    Candidate, CandidateKind, Candidates, CompleteJob, Lead, Reach, Scope, Sorts, Traits,
};
use crate::protocol::input::Digest;
use crate::protocol::job::JobError;
use crate::protocol::names::SymbolKind;
use crate::protocol::text::Span;
use crate::syntax::directives::{Directive, DirectiveKind};

/// Code that sees the same precompiled names as the site does.
struct Surroundings {
    skeleton: String,
    used: Vec<String>,
}

impl Surroundings {
    /// `near` tells which qualifiers in the enclosing function's name are namespaces.
    fn of(completer: &Completer, offset: u32, near: Option<&Completions>) -> Self {
        if !completer.input.command.language.is_cxx() {
            return Self { skeleton: String::new(), used: Vec::new() };
        }
        let nesting = Nesting::at(completer.text(), offset);
        let mut skeleton = nesting.skeleton();
        let namespaces = near.iter().flat_map(|near| near.iter()).filter(|it| it.kind == Kind::Namespace);
        let namespaces: Vec<_> = namespaces.map(|namespace| namespace.text.name()).collect();
        for name in nesting.definition_qualifiers().iter().take_while(|name| namespaces.contains(name)) {
            skeleton += &format!("namespace {name}\n{{");
        }
        Self { skeleton, used: nesting.used_namespaces().map(str::to_owned).collect() }
    }

    /// The key of the scope that `qualifier` names. Its names are added to `found` unless the master has them.
    fn scope(
        &self,
        completer: &Completer,
        job: &CompleteJob,
        qualifier: &str,
        found: &mut Candidates,
    ) -> Result<Digest, JobError> {
        let probe = format!("{}void {PROBE}(void) {{ {qualifier}", self.skeleton);
        let key = Digest::of(&(&probe, &job.input.path, &job.input.base, &job.input.command));
        if !job.known.contains(&key) {
            let completions = completer.after(&probe, EVERYTHING - Options::PATTERNS)?;
            let mut names = candidates::collect(&completions, Lead::Plain, None);
            let is_name =
                |kind| matches!(kind, CandidateKind::Symbol(kind) if kind != SymbolKind::Constructor);
            names.retain(|it| is_name(it.kind) && &*it.name != PROBE);
            names.iter_mut().for_each(|it| it.traits &= Traits::DEPRECATED);
            let own = completions.iter().find(|it| it.kind == Kind::FunctionDecl && it.text.name() == PROBE);
            let open = self.open_namespaces(&own.map(|it| it.text.parent()).unwrap_or_default());
            found.scopes.push(Scope { key, names, open });
        }
        Ok(key)
    }

    fn open_namespaces(&self, innermost: &str) -> Vec<String> {
        let mut enclosing = vec![String::new()];
        for name in innermost.split_terminator("::") {
            enclosing.push(format!("{}{name}::", enclosing.last().map_or("", String::as_str)));
        }
        let used =
            self.used.iter().flat_map(|name| enclosing.iter().map(move |outer| format!("{outer}{name}::")));
        enclosing.iter().cloned().chain(used).collect()
    }
}

/// A skeleton sees neither what modules export, nor the scopes of a file that includes this one.
fn near_options(completer: &Completer) -> Options {
    if completer.input.includer.is_some() || completer.input.command.loads_modules() {
        EVERYTHING
    } else {
        Options::all()
    }
}

fn near(completions: &Completions, job: &CompleteJob) -> Candidates {
    Candidates {
        near: candidates::collect(completions, job.site.lead, job.initial),
        expected_type: candidates::expected_type(completions),
        ..Candidates::default()
    }
}

pub fn unqualified(completer: &Completer, job: &CompleteJob) -> Result<Candidates, JobError> {
    let completions = completer.in_function(completer.text(), job.site.start, near_options(completer))?;
    let mut found = near(&completions, job);
    let sorts = candidates::sorts(completions.contexts());
    // A switch over an enumeration is offered just the enumerators that it lacks.
    let is_over_enum = job.site.lead == Lead::Case
        && completions.iter().all(|it| matches!(it.kind, Kind::EnumConstantDecl | Kind::MacroDefinition));
    if is_over_enum {
        found.near.retain(|it| it.kind != CandidateKind::Symbol(SymbolKind::Macro));
    } else if !sorts.is_empty() {
        let surroundings = Surroundings::of(completer, job.site.start, Some(&completions));
        let around = surroundings.scope(completer, job, "", &mut found)?;
        found.reach = Some(Reach { around, offered: Some(around), sorts });
    }
    Ok(found)
}

pub fn qualified(
    completer: &Completer,
    job: &CompleteJob,
    qualifier: Option<Span>,
) -> Result<Candidates, JobError> {
    let completions = completer.in_function(completer.text(), job.site.start, near_options(completer))?;
    let mut found = near(&completions, job);
    let is_class =
        completions.iter().any(|it| matches!(it.kind, Kind::CXXMethod | Kind::FieldDecl | Kind::Destructor));
    if is_class {
        if Nesting::at(completer.text(), job.site.start).is_in_declarator() {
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
    let surroundings = Surroundings::of(completer, job.site.start, None);
    let around = surroundings.scope(completer, job, "", &mut found)?;
    let mut offered = None;
    let may_be_enum =
        completions.iter().next().is_some() && completions.iter().all(|it| it.kind == Kind::EnumConstantDecl);
    if !may_be_enum {
        offered = Some(surroundings.scope(completer, job, qualifier.of(&job.input.text), &mut found)?);
        if found.scopes.pop_if(|scope| Some(scope.key) == offered && scope.names.is_empty()).is_some() {
            offered = None;
        }
    }
    if offered.is_none() {
        found.near = near(&completer.within(completer.text(), job.site.start, EVERYTHING)?, job).near;
    }
    if offered.is_none() && found.near.is_empty() {
        found.near = super::dependent::members(completer, job)?;
    }
    found.reach = Some(Reach { around, offered, sorts: Sorts::all() - Sorts::MACROS });
    Ok(found)
}

/// Clang has nothing to say in a skipped or precompiled directive, so the file's own macros are read from its text.
pub fn in_directive(completer: &Completer, job: &CompleteJob) -> Result<Candidates, JobError> {
    let text = job.input.text.as_bytes();
    let defines = Directive::all(Span::new(0, job.site.start).of_bytes(text));
    let names = defines.filter(|it| it.kind == DirectiveKind::Define).filter_map(Directive::first_word);
    let as_macro =
        |name| Candidate::new(String::from_utf8_lossy(name), CandidateKind::Symbol(SymbolKind::Macro));
    let mut found = Candidates { near: names.map(as_macro).collect(), ..Candidates::default() };
    let around = Surroundings::of(completer, job.site.start, None).scope(completer, job, "", &mut found)?;
    let mut sorts = Sorts::all();
    if job.site.lead == Lead::Condition {
        sorts = Sorts::MACROS;
        found.near.push(Candidate::new("defined", CandidateKind::Keyword));
    }
    found.reach = Some(Reach { around, offered: Some(around), sorts });
    Ok(found)
}
