//! Names that need a qualifier or an `#include` first, from the index and the standard library.

use std::path::Path;

use cofferd_worker::headers::search_path::SearchPath;
use cofferd_worker::headers::standard::{self, StandardName};
use cofferd_worker::protocol::completion::{BLANK_END, BLANK_START, Candidate, CandidateKind, Sorts, Traits};
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::protocol::names::{SymbolFlags, SymbolKind};
use cofferd_worker::text::{Edit, Language, Lead};

use super::Question;
use super::fuzzy::Pattern;
use super::items::Style;
use super::words::{Reach, Word};
use crate::documents::Document;
use crate::index::{Among, Hit, Reader};
use crate::project::config;

/// Each costs a read from the disk.
const MOST_FROM_INDEX: usize = 30;

pub struct Unincluded {
    pub candidate: Candidate,
    pub inclusion: Option<Inclusion>,
}

#[derive(Clone)]
pub struct Inclusion {
    /// With its delimiters.
    pub header: String,
    /// `None` if the header is included already, or the user wants no includes added.
    pub edit: Option<Edit>,
}

struct Finder<'a> {
    question: &'a Question,
    word: &'a Word,
    reach: &'a Reach,
    document: &'a Document,
    command: &'a CompileCommand,
    search: &'a SearchPath,
    /// The scopes that the typed qualifier may mean, if there is one.
    qualified: Option<Vec<String>>,
}

pub fn find(question: &Question, word: &Word, document: &Document, index: &Reader) -> Vec<Unincluded> {
    let (Some(reach), Some(context)) = (&word.reach, document.contexts.current()) else { return Vec::new() };
    let qualified = typed_qualifier(question).map(|qualifier| match qualifier.strip_prefix("::") {
        Some(absolute) => vec![absolute.to_owned()],
        None => reach.around.open.iter().map(|open| format!("{open}{qualifier}")).collect(),
    });
    // Where only a qualifier may come, the user is mostly naming something new.
    let is_use = reach.sorts.intersects(Sorts::VALUES | Sorts::ALIASES | Sorts::ENUMS);
    if !is_use || qualified.is_none() && question.typed().is_empty() {
        return Vec::new();
    }
    let finder = Finder {
        question,
        word,
        reach,
        document,
        command: &context.command,
        search: &context.search,
        qualified,
    };
    let mut found = finder.in_index(index);
    found.extend(finder.in_standard_library());
    found
}

fn typed_qualifier(question: &Question) -> Option<String> {
    let Lead::Qualifier(Some(span)) = question.site.lead else { return None };
    Some(span.of(question.text.as_str()).split_whitespace().collect())
}

/// The include for a standard name that is visible only because some other header happens to bring it in.
pub fn of_visible(
    question: &Question,
    word: &Word,
    candidate: &Candidate,
    style: &Style,
) -> Option<Inclusion> {
    let qualifier = typed_qualifier(question)?;
    let providers = standard::find(Language::Cxx, qualifier.trim_start_matches(':'), &candidate.name);
    standard_inclusion(providers, word, style.config.completion.header_insertion)
}

fn standard_inclusion(providers: &[StandardName], word: &Word, inserts: bool) -> Option<Inclusion> {
    let provider = providers.iter().find(|it| word.includes.has(it.header)).or(providers.first())?;
    Some(inclusion(format!("<{}>", provider.header), word, inserts))
}

fn inclusion(header: String, word: &Word, inserts: bool) -> Inclusion {
    Inclusion { edit: inserts.then(|| word.includes.insertion(&header)).flatten(), header }
}

impl Finder<'_> {
    /// What must be written before a name of this kind and scope. `None` if it does not belong here.
    fn qualifier<'s>(&self, kind: SymbolKind, scope: &'s str) -> Option<&'s str> {
        if !self.reach.sorts.admit(CandidateKind::Symbol(kind)) {
            return None;
        }
        if let Some(meant) = &self.qualified {
            return meant.iter().any(|meant| meant == scope).then_some("");
        }
        let rest = self.reach.around.open.iter().filter_map(|open| scope.strip_prefix(open.as_str()));
        let may_qualify = self.document.config.completion.all_scopes && self.command.language.is_cxx();
        rest.min_by_key(|rest| rest.len()).filter(|rest| rest.is_empty() || may_qualify)
    }

    fn in_standard_library(&self) -> impl Iterator<Item = Unincluded> {
        let (pattern, version) = (Pattern::new(self.question.typed()), standard::version(self.command));
        let is_on = self.document.config.index.standard_library;
        let names = if is_on { standard::names(self.command.language) } else { &[] };
        let groups = names.chunk_by(|a, b| a.name == b.name && a.scope == b.scope);
        groups.filter_map(move |providers| {
            let first =
                providers.first().filter(|it| it.since <= version && pattern.score(it.name).is_some())?;
            let mut candidate = Candidate::new(first.name, CandidateKind::Symbol(first.kind));
            candidate.prefix = self.qualifier(first.kind, first.scope)?.into();
            // The table has no parameters, so the blank between the brackets is unnamed.
            let (signature, suffix) = match first.kind {
                SymbolKind::Function => ("(…)", format!("({BLANK_START}{BLANK_END})")),
                SymbolKind::Namespace => ("::", "::".into()),
                _ if first.is_template => ("<…>", format!("<{BLANK_START}{BLANK_END}>")),
                _ => ("", String::new()),
            };
            (candidate.signature, candidate.suffix) = (signature.into(), suffix.into());
            let inserts = self.document.config.completion.header_insertion;
            Some(Unincluded { candidate, inclusion: standard_inclusion(providers, self.word, inserts) })
        })
    }

    fn in_index(&self, index: &Reader) -> Vec<Unincluded> {
        let (typed, language) = (self.question.typed(), self.command.language);
        let pattern = Pattern::new(typed);
        let written = typed_qualifier(self.question).unwrap_or_default() + typed;
        let hits = index.search(&written, Among::Includable, MOST_FROM_INDEX, |name| {
            let likeness = pattern.score(name.name)?;
            let qualifier = self.qualifier(name.kind, name.scope)?;
            let is_system = name.flags.contains(SymbolFlags::SYSTEM);
            // The table knows the standard library's public headers, and the index only its private ones.
            let is_library = is_system
                && (name.scope.starts_with("std::")
                    || name.scope.starts_with('_')
                    || name.name.starts_with('_')
                    || !standard::find(language, name.scope, name.name).is_empty());
            let is_foreign =
                !language.is_cxx() && matches!(name.kind, SymbolKind::Class | SymbolKind::Namespace);
            let nearness = if qualifier.is_empty() && !is_system { 1.0 } else { 0.6 };
            (!is_library && !is_foreign).then_some(likeness * nearness)
        });
        hits.into_iter().filter_map(|hit| self.of_hit(hit)).collect()
    }

    /// Whether the file has the header at `path` already, or one that forwards to it for the symbol `name`.
    fn is_included(&self, path: &Path, name: &str) -> bool {
        // Clang would have offered the name itself, with no include, from any header that the parses read.
        let is_visible = self.word.is_guessed && self.document.depends_on(path);
        is_visible
            || self.word.includes.has_file(path, self.search)
            || self.word.includes.has_header_named(name)
    }

    fn of_hit(&self, Hit { symbol, site, .. }: Hit) -> Option<Unincluded> {
        let path = &site.range.path;
        let inclusion = match spell_include(self.search, &self.document.config.style, path) {
            _ if symbol.kind == SymbolKind::Namespace => None,
            Some(header) if *path != self.document.path => {
                let inserts = self.document.config.completion.header_insertion;
                Some(inclusion(header, self.word, inserts && !self.is_included(path, &symbol.name)))
            }
            // Without Clang's answer, it may be a name that is visible as it is.
            _ if self.word.is_guessed => None,
            _ => return None,
        };
        let prefix = self.qualifier(symbol.kind, &symbol.scope)?.into();
        let mut candidate =
            Candidate { prefix, ..Candidate::new(symbol.name, CandidateKind::Symbol(symbol.kind)) };
        candidate.traits.set(Traits::DEPRECATED, symbol.flags.contains(SymbolFlags::DEPRECATED));
        let details = symbol.details.unwrap_or_default();
        let list = match (&details.parameters, &details.template_parameters) {
            (Some(parameters), _) => Some(('(', parameters, ')')),
            (None, parameters) => (!parameters.is_empty()).then_some(('<', parameters, '>')),
        };
        if let Some((opener, parameters, closer)) = list {
            let blanks: Vec<_> =
                parameters.iter().map(|it| format!("{BLANK_START}{it}{BLANK_END}")).collect();
            candidate.signature = format!("{opener}{}{closer}", parameters.join(", ")).into();
            candidate.suffix = format!("{opener}{}{closer}", blanks.join(", ")).into();
        }
        (candidate.ty, candidate.documentation) = (details.ty.into(), details.documentation.into());
        Some(Unincluded { candidate, inclusion })
    }
}

/// How to include the header at `path`, with the delimiters that the configuration asks for.
pub fn spell_include(search: &SearchPath, style: &config::Style, path: &Path) -> Option<String> {
    let spelled = search.spell(path).filter(|it| !it.starts_with("<bits/"))?;
    let (name, path) = (spelled.trim_matches(['"', '<', '>']), path.to_string_lossy());
    Some(if style.quoted_headers.iter().any(|pattern| pattern.is_match(&path)) {
        format!("\"{name}\"")
    } else if style.angled_headers.iter().any(|pattern| pattern.is_match(&path)) {
        format!("<{name}>")
    } else {
        spelled
    })
}
