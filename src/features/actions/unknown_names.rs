//! Offers an `#include` for a name that Clang does not know, from the standard library and the index.

use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::headers::include_block::IncludeBlock;
use cofferd_worker::headers::search_path::SearchPath;
use cofferd_worker::headers::standard;
use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::diagnostic::{Diagnostic, Fix};
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::protocol::names::SymbolKind;
use cofferd_worker::protocol::structure::LookupKind;
use cofferd_worker::reduce::completion::spelled_surroundings;
use cofferd_worker::syntax::lexer::{is_word_byte, word_at};
use cofferd_worker::text::Span;

use crate::documents::Document;
use crate::features::completion::spell_include;
use crate::index::{Among, Name, Reader};
use crate::project::Config;

/// The starts of the codes of errors that are reported at an unknown name.
const UNKNOWN_NAME: [&str; 8] = [
    "undeclared_",
    "unknown_typename",
    "no_member",
    "no_template",
    "typename_nested_not_found",
    "-Wimplicit-function-declaration",
    "expected_class_name",
    "expected_namespace_name",
];
const MOST_NAMES: usize = 10;
const MOST_HEADERS: usize = 5;

/// Whether an error with this code is at a name that Clang does not know.
pub fn is_unknown_name(code: &str) -> bool {
    UNKNOWN_NAME.iter().any(|start| code.starts_with(start))
}

/// A name as it is written, or as Clang prints an incomplete type.
struct Wanted {
    /// Of the diagnostic.
    span: Span,
    qualifier: String,
    name: String,
}

pub struct Search {
    wanted: Vec<Wanted>,
    path: PathBuf,
    text: Arc<str>,
    analysis: Arc<Analysis>,
    command: Arc<CompileCommand>,
    search_path: Arc<SearchPath>,
    config: Arc<Config>,
}

impl Wanted {
    fn of(diagnostic: &Diagnostic, text: &str) -> Option<Self> {
        let code = diagnostic.code.as_deref().filter(|_| !diagnostic.is_relocated).unwrap_or_default();
        let is_part =
            |character: char| character == ':' || u8::try_from(character).ok().is_none_or(is_word_byte);
        let written = if code.contains("incomplete") || code == "template_instantiate_undefined" {
            let quoted = diagnostic.message.rsplit('\'').nth(1)?;
            quoted.split('<').next()?.split(|character| !is_part(character)).rfind(|word| !word.is_empty())?
        } else if is_unknown_name(code) {
            // The error may be at any part of a qualified name.
            let (before, after) =
                text.split_at_checked(word_at(text.as_bytes(), diagnostic.span.start).start as usize)?;
            let (start, rest) = (before.trim_end_matches(is_part), after.trim_start_matches(is_part));
            if start.ends_with('.') || start.ends_with("->") {
                return None;
            }
            text.get(start.len()..text.len() - rest.len())?.trim_matches(':')
        } else {
            return None;
        };
        let (qualifier, name) = written.split_at(written.rfind("::").map_or(0, |at| at + 2));
        Some(Self { span: diagnostic.span, qualifier: qualifier.into(), name: name.into() })
    }

    /// The name and each class or namespace before it, with what qualifies them.
    fn prefixes(&self) -> impl Iterator<Item = (&str, &str)> {
        let outer = std::iter::successors(Some((&*self.qualifier, &*self.name)), |(qualifier, _)| {
            let scope = qualifier.strip_suffix("::")?;
            scope.split_at_checked(scope.rfind("::").map_or(0, |at| at + 2))
        });
        outer.filter(|(_, name)| !name.is_empty())
    }
}

impl Search {
    /// `None` if no diagnostic is about an unknown name.
    pub fn new(document: &Document, diagnostics: Vec<&Diagnostic>) -> Option<Self> {
        let wanted = diagnostics.into_iter().filter_map(|it| Wanted::of(it, document.text.as_str()));
        let context = document.contexts.current()?;
        Some(Self {
            wanted: Some(wanted.take(MOST_NAMES).collect::<Vec<_>>()).filter(|all| !all.is_empty())?,
            path: document.path.clone(),
            text: document.text.shared(),
            analysis: document.analysis().clone(),
            command: context.command.clone(),
            search_path: context.search.clone(),
            config: document.config.clone(),
        })
    }

    /// Each fix with the span of its diagnostic. This reads the disk.
    pub fn run(self, index: &Reader) -> Vec<(Span, Fix)> {
        let mut fixes = Vec::new();
        for wanted in &self.wanted {
            let block = IncludeBlock::of(&self.text, &self.analysis, wanted.span.start);
            let open = self.namespaces_at(wanted.span.start);
            let mut found = wanted
                .prefixes()
                .map(|(qualifier, name)| self.headers(index, &block, &open, qualifier, name));
            for (header, symbol) in found.find(|headers| !headers.is_empty()).unwrap_or_default() {
                let title = format!("Include {header} for symbol {symbol}");
                fixes.extend(
                    block.insertion(&header).map(|edit| (wanted.span, Fix { title, edits: vec![edit] })),
                );
            }
        }
        fixes
    }

    /// Headers with their delimiters, each with the full name of the symbol that it provides.
    fn headers(
        &self,
        index: &Reader,
        block: &IncludeBlock,
        open: &str,
        qualifier: &str,
        name: &str,
    ) -> Vec<(String, String)> {
        // The namespaces that the user left out must be open.
        let is_open = |namespace: &str| {
            namespace.is_empty() || open.split([' ', ':', ';', '{']).any(|it| it == namespace)
        };
        let fits = |scope: &str| {
            scope.strip_suffix(qualifier).is_some_and(|outer| {
                (outer.is_empty() || outer.ends_with("::")) && outer.split("::").all(is_open)
            })
        };
        let scopes = [qualifier.to_owned(), format!("std::{qualifier}")];
        let listed = scopes.iter().find_map(|scope| {
            standard::find(self.command.language, scope, name).first().filter(|it| fits(it.scope))
        });
        if let Some(listed) = listed {
            return vec![(format!("<{}>", listed.header), format!("{}{name}", listed.scope))];
        }
        let score =
            |it: Name| (it.name == name && it.kind != SymbolKind::Namespace && fits(it.scope)).then_some(1.0);
        let hits = index.search(name, Among::Includable, MOST_HEADERS, score).into_iter();
        let search = &self.search_path;
        let is_new = |path: &PathBuf| *path != self.path && !block.has_file(path, search);
        let headers = hits.filter(|hit| is_new(&hit.site.range.path)).filter_map(|hit| {
            Some((spell_include(search, &self.config.style, &hit.site.range.path)?, hit.symbol.scope + name))
        });
        headers.collect()
    }

    /// Code that names the namespaces that are open or used at `offset`. The parse knows those that macros open,
    /// and the text those that a using-directive names but no header has declared yet.
    fn namespaces_at(&self, offset: u32) -> String {
        let spelled = spelled_surroundings(&self.text, offset);
        let mut code = vec![spelled.before, spelled.in_function];
        for lookup in self.analysis.structure.lookups.iter().filter(|it| it.span.contains(offset)) {
            match &lookup.kind {
                LookupKind::Inside => code.extend(lookup.namespaces.clone()),
                LookupKind::Using(name) => code.push(name.clone()),
                LookupKind::Alias { .. } => {}
            }
        }
        code.join(" ")
    }
}
