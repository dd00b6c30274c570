//! A symbol's references and implementations across the project.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use cofferd_worker::protocol::names::{Roles, SymbolId, SymbolKind};
use cofferd_worker::text::FileRange;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::features::caret::with_symbols;
use crate::features::definition::reply_with;
use crate::features::inquiry::{self, Inquiry, Wait};
use crate::features::merged_index::{MergedIndex, foremost, is_certain, sort_nearest_first};
use crate::features::uncertain;
use crate::index::{Entry, Site, Sought};
use crate::lsp::rpc::Params;
use crate::lsp::types::{self, Range};
use crate::session::{Feature, Outcome, Session, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/implementation" => Some(implementations),
        "textDocument/references" => Some(references),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.implementation_provider = Some(true.into());
        server.lsp.references_provider = Some(true.into());
    },
    ..Feature::EMPTY
};

/// A `Location` with clangd's name of what it is in. There may be thousands, so they share their URIs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reference<'a> {
    uri: &'a str,
    range: Range,
    #[serde(skip_serializing_if = "Option::is_none")]
    container_name: Option<&'a str>,
}

fn references(session: &mut Session, params: Params) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Context {
        include_declaration: bool,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        context: Option<Context>,
        partial_result_token: Option<Value>,
    }
    let Request { context, partial_result_token } = params.parse()?;
    let with_declarations = context.unwrap_or_default().include_declaration;
    let (limit, names_containers) =
        (session.options().limit_references, session.client().supports.reference_containers);
    with_symbols(session, params, move |session, id, symbols| {
        let origin = session.documents().get(id)?.path.clone();
        let (from, sought) = (Some(origin.clone()), symbols.clone());
        let find = move |index: &MergedIndex| {
            let sites = find(index, &symbols, with_declarations, &origin, limit);
            let mut containers = FxHashMap::default();
            for id in sites.iter().filter_map(|site| site.container).filter(|_| names_containers) {
                containers.entry(id).or_insert_with(|| index.describe(id).map(|it| it.scope + &it.name));
            }
            Found { sites, containers }
        };
        let seek = move |index: &MergedIndex, _: &Found| inquiry::uses_of(index, sought.iter().copied());
        let stream =
            Rc::new(RefCell::new(Stream { token: partial_result_token, sent: FxHashSet::default(), limit }));
        let partial = stream.clone();
        Inquiry::new(Wait::ForAll, from, find, seek)
            .with_partial_results(move |session, found| partial.borrow_mut().send(session, found))
            .ask(session, move |session, found| {
                if stream.borrow().sent.is_empty() {
                    return found.render(session, |references| reply(&references));
                }
                // Once a part was sent, the protocol wants all of the result sent that way.
                stream.borrow_mut().send(session, found);
                reply(&[(); 0])
            })
    })
}

struct Found {
    sites: Vec<Site>,
    containers: FxHashMap<SymbolId, Option<String>>,
}

impl Found {
    fn render<T>(&self, session: &Session, take: impl FnOnce(&[Reference]) -> T) -> T {
        let files = || self.sites.chunk_by(|a, b| a.range.path.as_os_str() == b.range.path);
        let uris: Vec<_> = files().flat_map(<[_]>::first).map(|it| session.uri(&it.range.path)).collect();
        let all = files().zip(&uris).flat_map(|(sites, uri)| sites.iter().map(move |site| (site, uri)));
        let references = all.map(|(Site { range, container, .. }, uri)| Reference {
            uri,
            range: types::range(range.start, range.end, session.client().encoding),
            container_name: container.and_then(|id| self.containers.get(&id)?.as_deref()),
        });
        take(&references.collect::<Vec<_>>())
    }
}

/// The partial results of one request.
struct Stream {
    /// `None` if the client takes none.
    token: Option<Value>,
    sent: FxHashSet<FileRange>,
    limit: usize,
}

/// The token goes back to the client as it came.
#[derive(Serialize)]
struct PartialResult<'a, T> {
    token: &'a Value,
    value: T,
}

impl Stream {
    fn send(&mut self, session: &mut Session, mut found: Found) {
        let Some(token) = &self.token else { return };
        found.sites.retain(|site| self.sent.len() < self.limit && self.sent.insert(site.range.clone()));
        if !found.sites.is_empty() {
            let params = found.render(session, |value| types::any(PartialResult { token, value }));
            session.notify("$/progress", params);
        }
    }
}

/// The [`certain`] references, and after them those in code that is not compiled.
pub fn find(
    index: &MergedIndex,
    symbols: &[SymbolId],
    with_declarations: bool,
    origin: &Path,
    limit: usize,
) -> Vec<Site> {
    let mut sites = certain(index, symbols, with_declarations, origin, limit);
    let mut words = Vec::new();
    for &id in symbols.iter().filter(|_| sites.len() < limit) {
        let Some(symbol) = index.describe(id) else {
            // A word that is spelled like a local symbol in its scope has that symbol.
            words.extend(
                index.open_file(origin).into_iter().flat_map(|file| file.sites(id, Roles::UNRESOLVED)),
            );
            continue;
        };
        words.extend(uncertain::uses(index, &symbol, &sites));
    }
    if !words.is_empty() {
        let mut seen: FxHashSet<_> = sites.iter().map(|site| site.range.clone()).collect();
        sort_nearest_first(&mut words, origin);
        sites.extend(words.into_iter().filter(|word| seen.insert(word.range.clone())));
    }
    sites.truncate(limit);
    sites
}

/// The uses of a method include the calls that may reach it through a base class, and its declarations include
/// its overrides. Past the `limit`, the nearest to `origin` are kept.
pub fn certain(
    index: &MergedIndex,
    symbols: &[SymbolId],
    with_declarations: bool,
    origin: &Path,
    limit: usize,
) -> Vec<Site> {
    let is_use = |site: &Site| !site.roles.contains(Roles::DECLARATION);
    let mut sites = Vec::new();
    for &id in symbols {
        sites
            .extend(index.references_near(id, origin, limit, |it| {
                is_certain(it) && (with_declarations || is_use(it))
            }));
        let Some(symbol) = index.describe(id) else { continue };
        if symbol.kind == SymbolKind::Method {
            let bases = index.with_ancestors(id).into_iter().skip(1);
            sites.extend(bases.flat_map(|base| index.references_near(base, origin, limit, is_use)));
            if with_declarations {
                sites.extend(index.descendants(id).into_iter().flat_map(|entry| entry.declarations));
            }
        }
    }
    sort_nearest_first(&mut sites, origin);
    sites.dedup_by(|a, b| a.range.start == b.range.start && a.range.path.as_os_str() == b.range.path);
    sites.truncate(limit);
    sites
}

fn implementations(session: &mut Session, params: Params) -> Outcome {
    with_symbols(session, params, |session, id, symbols| {
        let origin = session.documents().get(id)?.path.clone();
        let (from, bases) = (Some(origin.clone()), symbols.clone());
        let find = move |index: &MergedIndex| -> Vec<(SymbolId, FileRange)> {
            let all = symbols.iter().flat_map(|&symbol| implementers(index, symbol));
            all.filter_map(|entry| Some((entry.symbol.id, foremost(&entry, &origin)?.range))).collect()
        };
        let seek = move |index: &MergedIndex, found: &Vec<(SymbolId, _)>| {
            let mut sought = inquiry::uses_of(index, bases.iter().copied());
            sought.names.extend(inquiry::declarations_of(index, found.iter().map(|&(id, _)| id)).names);
            Sought { through_aliases: true, ..sought }
        };
        Inquiry::new(Wait::ForAll, from, find, seek).ask(session, |session, found| {
            reply_with(session, found.into_iter().map(|(_, place)| place).collect())
        })
    })
}

/// What derives from a class, overrides a method, or is stored in a function pointer.
fn implementers(index: &MergedIndex, id: SymbolId) -> Vec<Entry> {
    if !index.describe(id).is_some_and(|symbol| symbol.kind.is_variable()) {
        return index.descendants(id);
    }
    let projects = index.projects_sharing(id);
    let mut stored: Vec<_> =
        index.stored_with(id).into_iter().filter_map(|it| index.symbol_among(it, projects)).collect();
    stored.sort_by(|a, b| (&a.symbol.name, &a.declarations).cmp(&(&b.symbol.name, &b.declarations)));
    stored
}
