//! A symbol's references and implementations across the project.

use std::path::Path;

use cofferd_worker::protocol::names::{Roles, SymbolId, SymbolKind};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::features::caret::with_symbols;
use crate::features::definition::reply_with;
use crate::features::merged_index::{MergedIndex, consult_whole, foremost, is_certain, sort_nearest_first};
use crate::index::Site;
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
    struct Request {
        context: Option<Context>,
    }
    let with_declarations = params.parse::<Request>()?.context.unwrap_or_default().include_declaration;
    let (limit, names_containers) =
        (session.options().limit_references, session.client().supports.reference_containers);
    with_symbols(session, params, move |session, id, symbols| {
        let origin = session.documents().get(id)?.path.clone();
        let find = move |index: &MergedIndex| {
            let sites = find(index, &symbols, with_declarations, &origin, limit);
            let mut containers = FxHashMap::default();
            for id in sites.iter().filter_map(|site| site.container).filter(|_| names_containers) {
                containers.entry(id).or_insert_with(|| index.describe(id).map(|it| it.scope + &it.name));
            }
            (sites, containers)
        };
        consult_whole(find, |session, (sites, containers)| {
            let files = || sites.chunk_by(|a, b| a.range.path.as_os_str() == b.range.path);
            let uris: Vec<_> = files().flat_map(<[_]>::first).map(|it| session.uri(&it.range.path)).collect();
            let all = files().zip(&uris).flat_map(|(sites, uri)| sites.iter().map(move |site| (site, uri)));
            let references = all.map(|(Site { range, container, .. }, uri)| Reference {
                uri,
                range: types::range(range.start, range.end, session.client().encoding),
                container_name: container.and_then(|id| containers.get(&id)?.as_deref()),
            });
            reply(&references.collect::<Vec<_>>())
        })
    })
}

/// The uses of a method include the calls that may reach it through a base class, and its declarations include
/// its overrides. Past the `limit`, the nearest to `origin` are kept.
pub fn find(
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
        match symbol.kind {
            SymbolKind::Method => {
                let bases = index.with_ancestors(id).into_iter().skip(1);
                sites.extend(bases.flat_map(|base| index.references_near(base, origin, limit, is_use)));
                if with_declarations {
                    sites.extend(index.descendants(id).into_iter().flat_map(|entry| entry.declarations));
                }
            }
            // Inside another macro's body, the index has the name only as an unresolved word.
            SymbolKind::Macro => {
                let words = index.references(SymbolId::unresolved(symbol.name.as_bytes()));
                sites.extend(words.into_iter().filter(|site| site.roles.contains(Roles::IN_MACRO)));
            }
            _ => {}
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
        let find = move |index: &MergedIndex| {
            let derived = symbols.iter().flat_map(|&symbol| index.descendants(symbol));
            derived.filter_map(|entry| Some(foremost(&entry, &origin)?.range)).collect()
        };
        consult_whole(find, reply_with)
    })
}
