//! Names that the file uses without including a header that provides them.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Check, is_same_header};
use crate::headers::include_block::IncludeBlock;
use crate::headers::search_path::{Listings, SearchPath};
use crate::protocol::diagnostic::{Diagnostic, Fix, Severity, Source};
use crate::protocol::names::{Roles, Symbol, SymbolFlags, SymbolKind};

struct Finder<'a> {
    check: &'a Check<'a>,
    search: SearchPath,
    /// The headers that the file includes, and those that they export.
    provided: FxHashSet<u32>,
    /// What its system headers bring in. Their private parts cannot be told from their public ones.
    behind_system: Vec<Option<usize>>,
}

/// Each symbol is reported at its first use.
pub fn find(check: &Check) -> Vec<Diagnostic> {
    let (file, graph) = (check.file, &check.graph);
    let direct = check.analysis.includes.iter().filter_map(|include| graph.find(include.target.as_ref()?));
    let finder = Finder {
        check,
        search: SearchPath::new(&file.input.command, file.path(), &mut Listings::default()),
        provided: direct.clone().flat_map(|header| graph.with_exports(header)).collect(),
        behind_system: graph.ranks(direct.filter(|&header| graph.header(header).is_system).enumerate()),
    };
    let is_includable = |symbol: &&Symbol| {
        !symbol.flags.contains(SymbolFlags::MEMBER)
            && symbol.kind != SymbolKind::Namespace
            && !symbol.name.starts_with("operator")
    };
    let mut pending: FxHashMap<_, _> =
        check.names.symbols.iter().filter(is_includable).map(|it| (it.id, it)).collect();
    let unwritten =
        Roles::IMPLICIT | Roles::IN_MACRO | Roles::DEPENDENT | Roles::UNRESOLVED | Roles::DECLARATION;
    let block = IncludeBlock::of(file.text(), check.analysis, u32::MAX);
    let written = check.names.occurrences.iter().filter(|occurrence| !occurrence.roles.intersects(unwritten));
    let findings = written.filter_map(|occurrence| {
        let symbol = pending.remove(&occurrence.symbol)?;
        let header = finder.missing_header(symbol)?;
        let message = format!("no header providing \"{}{}\" is directly included", symbol.scope, symbol.name);
        Some(Diagnostic {
            code: Some("missing-includes".into()),
            fixes: vec![Fix { title: format!("#include {header}"), edits: vec![block.insertion(&header)?] }],
            ..Diagnostic::new(occurrence.span, Severity::Information, Source::Includes, message)
        })
    });
    findings.collect()
}

impl Finder<'_> {
    /// The header to include for a symbol, with its delimiters, unless the file has one.
    fn missing_header(&self, symbol: &Symbol) -> Option<String> {
        let (check, graph) = (self.check, &self.check.graph);
        let (includes, homes) = (&check.analysis.includes, check.names.declaring_files.get(&symbol.id)?);
        let is_at_hand = |home: &PathBuf| {
            home == check.file.path()
                || includes.iter().any(|include| include.target.as_ref() == Some(home))
                || graph.find(home).is_some_and(|header| self.provided.contains(&header))
                || check.ignores(&home.to_string_lossy())
        };
        if homes.iter().any(is_at_hand) {
            return None;
        }
        if let standard @ [best, ..] = check.standard_providers(symbol)
            && symbol.flags.contains(SymbolFlags::SYSTEM)
        {
            let exported = self.provided.iter().filter_map(|&it| graph.header(it).path.file_name()?.to_str());
            let mut present = includes.iter().map(|include| check.name_of(include)).chain(exported);
            let is_provided =
                present.any(|name| standard.iter().any(|provider| is_same_header(name, provider.header)));
            return (!is_provided && !check.ignores(best.header)).then(|| format!("<{}>", best.header));
        }
        let number = graph.find(homes.first()?)?;
        let header = graph.header(number);
        let is_private = header.is_system
            && (self.behind_system[number as usize].is_some() || header.path.iter().any(|it| it == "bits"));
        header
            .public_name
            .clone()
            .or_else(|| self.search.spell(&header.path).filter(|_| header.is_guarded && !is_private))
    }
}
