//! `workspace/symbol`: fuzzy search over the index and the open documents.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::text::{FileRange, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::documents::Text;
use crate::features::completion::fuzzy::Pattern;
use crate::features::inquiry::{Inquiry, Wait};
use crate::features::merged_index::MergedIndex;
use crate::index::{Among, Name, Reader};
use crate::lsp::kinds::symbol_kind;
use crate::lsp::rpc::Params;
use crate::lsp::types::{BaseSymbolInformation, Location, SymbolInformation, SymbolTag};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "workspace/symbol" => Some(search),
        _ => None,
    },
    advertise: |_, server| server.lsp.workspace_symbol_provider = Some(true.into()),
    ..Feature::EMPTY
};

/// A shorter query is seldom a whole name.
const SHORTEST_SOUGHT: usize = 4;

#[derive(Deserialize)]
struct SearchParams {
    query: String,
    /// clangd's extension. Zero is no limit.
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Scored {
    #[serde(flatten)]
    symbol: SymbolInformation,
    /// clangd's extension.
    score: f32,
}

/// An open document, as a helper thread sees it.
struct Buffer {
    path: PathBuf,
    uri: String,
    text: Text,
    analysis: Arc<Analysis>,
    is_unsaved: bool,
}

enum Place {
    Indexed(FileRange),
    Open(Location),
}

struct Found {
    symbol: Symbol,
    place: Place,
    is_definition: bool,
    score: f32,
}

fn search(_: &mut Session, params: Params) -> Outcome {
    let SearchParams { query, limit } = params.parse()?;
    Step::index_loaded(move |session| {
        let limit = match limit.unwrap_or(session.options().limit_results) {
            0 => usize::MAX,
            limit => limit,
        };
        let buffers = session.documents().iter().map(|document| Buffer {
            path: document.path.clone(),
            uri: document.uri.clone(),
            text: document.text.clone(),
            analysis: document.analysis().clone(),
            is_unsaved: document.is_unsaved(),
        });
        let buffers: Vec<_> = buffers.collect();
        let (typed, matching) = (Query::new(&query).name.to_owned(), OnceLock::new());
        let seek = move |index: &MergedIndex, found: &Vec<Found>| {
            let mut sought = matching
                .get_or_init(|| index.stored.matching(|word| Pattern::new(&typed).score(word)))
                .clone();
            // A source that no database lists is indexed only for a name that is typed in full, and not found.
            sought.is_in_units =
                found.iter().any(|it| it.symbol.name == typed) || typed.len() < SHORTEST_SOUGHT;
            sought.names.extend((!sought.is_in_units).then(|| typed.clone()));
            sought
        };
        let find = move |index: &MergedIndex| find(&Query::new(&query), limit, &index.stored, &buffers);
        Inquiry::new(Wait::Briefly, None, find, seek).ask(session, answer)
    })
}

fn answer(session: &mut Session, found: Vec<Found>) -> Outcome {
    let symbols = found.into_iter().map(|Found { symbol, place, score, .. }| {
        let location = match place {
            Place::Indexed(range) => session.file_location(&range),
            Place::Open(location) => location,
        };
        let base = BaseSymbolInformation {
            kind: symbol_kind(session.client(), symbol.kind),
            container_name: Some(symbol.scope.trim_end_matches("::").into()),
            tags: symbol.flags.contains(SymbolFlags::DEPRECATED).then(|| vec![SymbolTag::Deprecated]),
            name: symbol.name,
        };
        Scored { symbol: SymbolInformation::new(None, location, base), score }
    });
    reply(&symbols.collect::<Vec<_>>())
}

fn find(query: &Query, limit: usize, reader: &Reader, buffers: &[Buffer]) -> Vec<Found> {
    let is_overlaid = |range: &FileRange| buffers.iter().any(|it| it.is_unsaved && it.path == range.path);
    let mut found: FxHashMap<SymbolId, Found> = FxHashMap::default();
    // The score always comes from the index. The location comes from the buffer, if the file is open.
    let mut scores = FxHashMap::default();
    for hit in reader.search(&[query.scope, query.name].concat(), Among::All, limit, |name| query.score(name))
    {
        scores.insert(hit.symbol.id, hit.score);
        let site = match is_overlaid(&hit.site.range) {
            true => reader
                .symbol(hit.symbol.id)
                .and_then(|it| it.declarations.into_iter().find(|it| !is_overlaid(&it.range))),
            false => Some(hit.site),
        };
        if let Some(site) = site {
            let (is_definition, place) = (site.roles.contains(Roles::DEFINITION), Place::Indexed(site.range));
            found.insert(hit.symbol.id, Found { symbol: hit.symbol, place, is_definition, score: hit.score });
        }
    }
    for buffer in buffers {
        for (symbol, span, is_definition, score) in buffer.matches(query) {
            if found.get(&symbol.id).is_none_or(|other| is_definition && !other.is_definition) {
                let place = Place::Open(Location::new(buffer.uri.clone().into(), buffer.text.range(span)));
                let score = scores.get(&symbol.id).copied().unwrap_or(score);
                found.insert(symbol.id, Found { symbol: symbol.clone(), place, is_definition, score });
            }
        }
    }
    let mut found: Vec<_> = found.into_values().collect();
    found.sort_by(|a, b| {
        let (first, second) = (&a.symbol, &b.symbol);
        let by_name = || (&first.name, &first.scope, first.id).cmp(&(&second.name, &second.scope, second.id));
        b.score.total_cmp(&a.score).then_with(by_name)
    });
    found.truncate(limit);
    found
}

impl Buffer {
    /// Its declarations that match, each with whether it is a definition, and its score.
    fn matches(&self, query: &Query) -> impl Iterator<Item = (&Symbol, Span, bool, f32)> {
        let scored = self.analysis.symbols.iter().filter_map(|symbol| {
            let Symbol { id, kind, flags, ref name, ref scope, .. } = *symbol;
            Some((id, (symbol, query.score(Name { id, kind, flags, name, scope })?)))
        });
        let scored: FxHashMap<_, _> = scored.collect();
        let declarations =
            self.analysis.occurrences.iter().filter(|it| it.roles.contains(Roles::DECLARATION));
        declarations.filter_map(move |occurrence| {
            let &(symbol, score) = scored.get(&occurrence.symbol)?;
            Some((symbol, occurrence.span, occurrence.roles.contains(Roles::DEFINITION), score))
        })
    }
}

/// `name`, `a::b::name` for one in those scopes and perhaps others, or `::a::name` for one in exactly that scope.
struct Query<'a> {
    name: &'a str,
    /// Each part followed by `::`.
    scope: &'a str,
    is_anchored: bool,
}

impl<'a> Query<'a> {
    fn new(text: &'a str) -> Self {
        let unanchored = text.trim().strip_prefix("::");
        let text = unanchored.unwrap_or(text.trim());
        let name = text.rsplit("::").next().unwrap_or(text);
        Self { name, scope: text.strip_suffix(name).unwrap_or_default(), is_anchored: unanchored.is_some() }
    }

    fn score(&self, symbol: Name) -> Option<f32> {
        let nearness = if symbol.scope == self.scope && (self.is_anchored || !self.scope.is_empty()) {
            2.0
        } else if self.scope.is_empty() {
            (!self.is_anchored).then_some(1.0)?
        } else {
            let mut scopes = symbol.scope.split_terminator("::");
            let mut wanted = self.scope.split_terminator("::");
            let is_inside = wanted.all(|wanted| scopes.any(|scope| scope.eq_ignore_ascii_case(wanted)));
            (is_inside && !self.is_anchored).then_some(1.0)?
        };
        let standing = match symbol.kind {
            _ if symbol.flags.contains(SymbolFlags::SYSTEM) => 0.2,
            SymbolKind::Constructor | SymbolKind::Destructor => 0.7,
            SymbolKind::Macro | SymbolKind::Field => 0.9,
            _ => 1.0,
        };
        Some(Pattern::new(self.name).score(symbol.name)? * nearness * standing)
    }
}
