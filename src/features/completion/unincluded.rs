//! Names that need a qualifier or an `#include` first, from the index and the standard library.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use cofferd_worker::headers::search_path::SearchPath;
use cofferd_worker::headers::standard::{self, StandardName};
use cofferd_worker::protocol::completion::{BLANK_END, BLANK_START, Candidate, CandidateKind, Sorts, Traits};
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::protocol::names::{SymbolFlags, SymbolKind};
use cofferd_worker::text::{Edit, Language, Lead};

use super::Question;
use super::fuzzy::Pattern;
use super::items::Style;
use super::word_list::WordList;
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

/// Which names may be written at a site. It owns its data, so that a helper thread can search with it.
pub struct Lookup {
    typed: String,
    qualifier: Option<String>,
    /// The scopes that the typed qualifier may mean, if there is one.
    qualified: Option<Vec<String>>,
    /// The scopes whose names need no qualifier.
    open: Vec<String>,
    sorts: Sorts,
    language: Language,
    may_add_qualifier: bool,
}

/// What the index had for a word's last key, if that was every match. More letters can only match fewer names.
#[derive(Default)]
pub struct LastHits(Cell<Option<(String, Rc<[Hit]>)>>);

impl LastHits {
    pub fn keep(&self, typed: &str, hits: impl Into<Rc<[Hit]>>) -> Rc<[Hit]> {
        let hits = hits.into();
        self.0.set((hits.len() < MOST_FROM_INDEX).then(|| (typed.into(), hits.clone())));
        hits
    }

    /// To ask again with no more letters searches again, since the index may have grown.
    pub fn reuse_for(&self, typed: &str) -> Option<Rc<[Hit]>> {
        let (last, hits) = self.0.take()?;
        (typed.len() > last.len() && typed.starts_with(&last)).then(|| self.keep(typed, hits))
    }
}

struct Finder<'a> {
    lookup: Lookup,
    list: &'a WordList,
    document: &'a Document,
    command: &'a CompileCommand,
    search: &'a SearchPath,
}

/// The candidates of the standard library, and those of the `hits` of [`Lookup::search`].
pub fn candidates(
    question: &Question,
    list: &WordList,
    document: &Document,
    hits: &[Hit],
) -> Vec<Unincluded> {
    let Some((lookup, context)) = Lookup::new(question, list, document).zip(document.contexts.current())
    else {
        return Vec::new();
    };
    let finder = Finder { lookup, list, document, command: &context.command, search: &context.search };
    let pattern = Pattern::new(question.typed());
    let matching = hits.iter().filter(|hit| pattern.score(&hit.symbol.name).is_some());
    matching.filter_map(|hit| finder.of_hit(hit)).chain(finder.in_standard_library()).collect()
}

fn typed_qualifier(question: &Question) -> Option<String> {
    let Lead::Qualifier(Some(span)) = question.site.lead else { return None };
    Some(span.of(question.text.as_str()).split_whitespace().collect())
}

/// The include for a standard name that is visible only because some other header happens to bring it in.
pub fn of_visible(
    question: &Question,
    list: &WordList,
    candidate: &Candidate,
    style: &Style,
) -> Option<Inclusion> {
    let qualifier = typed_qualifier(question)?;
    let providers = standard::find(Language::Cxx, qualifier.trim_start_matches(':'), &candidate.name);
    standard_inclusion(providers, list, style.config.completion.header_insertion)
}

fn standard_inclusion(providers: &[StandardName], list: &WordList, inserts: bool) -> Option<Inclusion> {
    let provider = providers.iter().find(|it| list.includes.has(it.header)).or(providers.first())?;
    Some(inclusion(format!("<{}>", provider.header), list, inserts))
}

fn inclusion(header: String, list: &WordList, inserts: bool) -> Inclusion {
    Inclusion { edit: inserts.then(|| list.includes.insertion(&header)).flatten(), header }
}

impl Lookup {
    /// `None` if no such names belong at the site.
    pub fn new(question: &Question, list: &WordList, document: &Document) -> Option<Self> {
        let (visible, language) = (list.visible.as_ref()?, document.contexts.current()?.command.language);
        let (typed, qualifier) = (question.typed(), typed_qualifier(question));
        // Where only a qualifier may come, the user is mostly naming something new.
        let is_use = visible.sorts.intersects(Sorts::VALUES | Sorts::ALIASES | Sorts::ENUMS);
        if !is_use || qualifier.is_none() && typed.is_empty() {
            return None;
        }
        let open = visible.around.open.clone();
        let qualified = qualifier.as_ref().map(|qualifier| match qualifier.strip_prefix("::") {
            Some(absolute) => vec![absolute.to_owned()],
            None => open.iter().map(|open| format!("{open}{qualifier}")).collect(),
        });
        let may_add_qualifier = document.config.completion.all_scopes && language.is_cxx();
        Some(Self {
            typed: typed.into(),
            qualifier,
            qualified,
            open,
            sorts: visible.sorts,
            language,
            may_add_qualifier,
        })
    }

    /// This reads the disk.
    pub fn search(&self, index: &Reader) -> Vec<Hit> {
        let (typed, language) = (&self.typed, self.language);
        let pattern = Pattern::new(typed);
        let written = self.qualifier.clone().unwrap_or_default() + typed;
        index.search(&written, Among::Includable, MOST_FROM_INDEX, |name| {
            let likeness = pattern.score(name.name)?;
            let prefix = self.prefix(name.kind, name.scope)?;
            let is_system = name.flags.contains(SymbolFlags::SYSTEM);
            // The table knows the standard library's public headers, and the index only its private ones.
            let is_library = is_system
                && (name.scope.starts_with("std::")
                    || name.scope.starts_with('_')
                    || name.name.starts_with('_')
                    || !standard::find(language, name.scope, name.name).is_empty());
            let is_foreign =
                !language.is_cxx() && matches!(name.kind, SymbolKind::Class | SymbolKind::Namespace);
            let nearness = if prefix.is_empty() && !is_system { 1.0 } else { 0.6 };
            (!is_library && !is_foreign).then_some(likeness * nearness)
        })
    }

    /// What must be written before a name of this kind and scope. `None` if it does not belong here.
    fn prefix<'s>(&self, kind: SymbolKind, scope: &'s str) -> Option<&'s str> {
        if !self.sorts.admit(CandidateKind::Symbol(kind)) {
            return None;
        }
        if let Some(meant) = &self.qualified {
            return meant.iter().any(|meant| meant == scope).then_some("");
        }
        let rest = self.open.iter().filter_map(|open| scope.strip_prefix(open.as_str()));
        rest.min_by_key(|rest| rest.len()).filter(|rest| rest.is_empty() || self.may_add_qualifier)
    }
}

impl Finder<'_> {
    fn in_standard_library(&self) -> impl Iterator<Item = Unincluded> {
        let (pattern, version) = (Pattern::new(&self.lookup.typed), standard::version(self.command));
        let is_on = self.document.config.index.standard_library;
        let names = if is_on { standard::names(self.command.language) } else { &[] };
        let groups = names.chunk_by(|a, b| a.name == b.name && a.scope == b.scope);
        groups.filter_map(move |providers| {
            let first =
                providers.first().filter(|it| it.since <= version && pattern.score(it.name).is_some())?;
            let mut candidate = Candidate::new(first.name, CandidateKind::Symbol(first.kind));
            candidate.prefix = self.lookup.prefix(first.kind, first.scope)?.into();
            // The table has no parameters, so the blank between the brackets is unnamed.
            let (signature, suffix) = match first.kind {
                SymbolKind::Function => ("(…)", format!("({BLANK_START}{BLANK_END})")),
                SymbolKind::Namespace => ("::", "::".into()),
                _ if first.is_template => ("<…>", format!("<{BLANK_START}{BLANK_END}>")),
                _ => ("", String::new()),
            };
            (candidate.signature, candidate.suffix) = (signature.into(), suffix.into());
            let inserts = self.document.config.completion.header_insertion;
            Some(Unincluded { candidate, inclusion: standard_inclusion(providers, self.list, inserts) })
        })
    }

    /// Whether the file has the header at `path` already, or one that forwards to it for the symbol `name`.
    fn is_included(&self, path: &Path, name: &str) -> bool {
        // Clang would have offered the name itself, with no include, from any header that the parses read.
        let is_visible = self.list.is_guessed && self.document.depends_on(path);
        is_visible
            || self.list.includes.has_file(path, self.search)
            || self.list.includes.has_header_named(name)
    }

    fn of_hit(&self, Hit { symbol, site, .. }: &Hit) -> Option<Unincluded> {
        let path = &site.range.path;
        let inclusion = match spell_include(self.search, &self.document.config.style, path) {
            _ if symbol.kind == SymbolKind::Namespace => None,
            Some(header) if *path != self.document.path => {
                let inserts = self.document.config.completion.header_insertion;
                Some(inclusion(header, self.list, inserts && !self.is_included(path, &symbol.name)))
            }
            // Without Clang's answer, it may be a name that is visible as it is.
            _ if self.list.is_guessed => None,
            _ => return None,
        };
        let prefix = self.lookup.prefix(symbol.kind, &symbol.scope)?.into();
        let mut candidate =
            Candidate { prefix, ..Candidate::new(&*symbol.name, CandidateKind::Symbol(symbol.kind)) };
        candidate.traits.set(Traits::DEPRECATED, symbol.flags.contains(SymbolFlags::DEPRECATED));
        let details = symbol.details.clone().unwrap_or_default();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_answer_of_the_index_serves_only_for_more_letters() {
        let reuses = |typed| {
            let last = LastHits::default();
            last.keep("ab", Vec::new());
            last.reuse_for(typed).is_some()
        };
        assert_eq!(["abc", "ab", "a", "acd"].map(reuses), [true, false, false, false]);
    }
}
