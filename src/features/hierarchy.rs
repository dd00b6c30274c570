//! The call and type hierarchies, the latter also in clangd's older form.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolId, SymbolKind, TargetsQuery};
use cofferd_worker::text::{FileRange, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::features::inquiry::{self, Inquiry, Wait};
use crate::features::merged_index::{MergedIndex, foremost, is_certain};
use crate::features::references;
use crate::index::{Entry, Site, Sought};
use crate::lsp::kinds::symbol_kind;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{
    CallHierarchyIncomingCall, CallHierarchyItem, CallHierarchyOutgoingCall, Location, Range,
};
use crate::lsp::uri;
use crate::project::real_path;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/prepareCallHierarchy" => Some(prepare_calls),
        "callHierarchy/incomingCalls" => Some(incoming_calls),
        "callHierarchy/outgoingCalls" => Some(outgoing_calls),
        "textDocument/prepareTypeHierarchy" => Some(prepare_types),
        "typeHierarchy/supertypes" => Some(supertypes),
        "typeHierarchy/subtypes" => Some(subtypes),
        "textDocument/typeHierarchy" => Some(type_tree),
        "typeHierarchy/resolve" => Some(resolve_type_tree),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.call_hierarchy_provider = Some(true.into());
        server.lsp.type_hierarchy_provider = Some(true.into());
        server.clangd.standard_type_hierarchy_provider = true;
    },
    ..Feature::EMPTY
};

/// No class hierarchy is deeper, though one of templates may be a cycle.
const DEEPEST_TREE: u32 = 32;
/// Each diamond of bases doubles a tree. The client can resolve the items that are left unexpanded.
const MOST_EXPANDED: u32 = 1000;

#[derive(Clone)]
struct Item {
    symbol: Symbol,
    place: FileRange,
    /// In the older form, those that were asked for.
    parents: Option<Vec<Item>>,
    children: Option<Vec<Item>>,
}

#[derive(Serialize)]
struct Rendered {
    /// A type's item has the same fields.
    #[serde(flatten)]
    item: CallHierarchyItem,
    #[serde(skip_serializing_if = "Option::is_none")]
    parents: Option<Vec<Rendered>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    children: Option<Vec<Rendered>>,
}

/// An item, and the places of the calls that connect it.
type Calls = (Item, Vec<Site>);

/// How much of a type's tree the older form asks for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Expansion {
    resolve: u32,
    /// 0 for children, 1 for parents, 2 for both.
    direction: u8,
}

impl Item {
    fn at(symbol: Symbol, place: FileRange) -> Self {
        Self { symbol, place, parents: None, children: None }
    }

    fn of(entry: Entry, origin: &Path) -> Option<Self> {
        let place = foremost(&entry, origin)?.range;
        Some(Self::at(entry.symbol, place))
    }

    fn render(&self, session: &Session) -> Rendered {
        let Symbol { id, kind, name, scope, .. } = &self.symbol;
        let Location { uri, range } = session.file_location(&self.place);
        let item = CallHierarchyItem {
            name: name.clone(),
            kind: symbol_kind(session.client(), *kind),
            tags: None,
            detail: Some(format!("{scope}{name}")),
            uri,
            range,
            selection_range: range,
            data: Some(encode_id(*id).into()),
        };
        let render = |items: &[Item]| items.iter().map(|item| item.render(session)).collect();
        Rendered {
            item,
            parents: self.parents.as_deref().map(render),
            children: self.children.as_deref().map(render),
        }
    }

    /// Its symbol, and those of all that were found below it.
    fn with_descendants(&self) -> Vec<SymbolId> {
        let below = self.children.iter().flatten().flat_map(Item::with_descendants);
        below.chain([self.symbol.id]).collect()
    }

    fn parents(&self, index: &MergedIndex) -> Vec<Item> {
        let bases = self.symbol.bases.iter().filter_map(|&base| index.symbol(base));
        bases.filter_map(|entry| Item::of(entry, &self.place.path)).collect()
    }

    fn children(&self, index: &MergedIndex) -> Vec<Item> {
        index
            .derived(self.symbol.id)
            .into_iter()
            .filter_map(|entry| Item::of(entry, &self.place.path))
            .collect()
    }

    /// Parents are given all the way up, and children to the depth that was asked for.
    fn expanded(self, index: &MergedIndex, asked: Expansion) -> Self {
        self.expanded_below(index, asked, &[], &Cell::new(0))
    }

    fn expanded_below(
        mut self,
        index: &MergedIndex,
        asked: Expansion,
        above: &[SymbolId],
        count: &Cell<u32>,
    ) -> Self {
        if above.contains(&self.symbol.id)
            || above.len() as u32 >= DEEPEST_TREE
            || count.get() >= MOST_EXPANDED
        {
            return self;
        }
        count.update(|count| count + 1);
        let above = [above, &[self.symbol.id]].concat();
        let expand = |items: Vec<Item>, asked| {
            items.into_iter().map(|it| it.expanded_below(index, asked, &above, count)).collect()
        };
        if asked.direction != 0 {
            self.parents = Some(expand(self.parents(index), Expansion { direction: 1, ..asked }));
        }
        if let (0 | 2, Some(resolve)) = (asked.direction, asked.resolve.checked_sub(1)) {
            self.children = Some(expand(self.children(index), Expansion { resolve, direction: 0 }));
        }
        self
    }
}

/// In hexadecimal, since JavaScript's numbers cannot hold it.
pub fn encode_id(id: SymbolId) -> String {
    format!("{:016X}", id.0)
}

pub fn decode_id(text: &str) -> Result<SymbolId, ResponseError> {
    let id = u64::from_str_radix(text, 16).map(SymbolId);
    id.map_err(|_| ResponseError::invalid_params("the item's data is not from this server"))
}

/// The symbol and the file of a request's item.
fn item_of(params: Params) -> Result<(SymbolId, PathBuf), ResponseError> {
    #[derive(Deserialize)]
    struct Known {
        uri: String,
        data: String,
    }
    #[derive(Deserialize)]
    struct Request {
        item: Known,
    }
    let Known { uri, data } = params.parse::<Request>()?.item;
    Ok((decode_id(&data)?, uri::to_path(&uri)?))
}

fn reply_items(session: &mut Session, items: Vec<Item>) -> Outcome {
    reply(&items.iter().map(|item| item.render(session)).collect::<Vec<_>>())
}

/// Gives `then` an item for each target at a caret whose kind `accept` takes.
fn with_items(
    (id, offset): (DocumentId, u32),
    query: TargetsQuery,
    accept: fn(SymbolKind) -> bool,
    then: impl FnOnce(&mut Session, Vec<Item>) -> Outcome + 'static,
) -> Outcome {
    Step::query(id, Span::at(offset), query, move |session, _, targets| {
        let document = session.documents().get(id)?;
        let items = targets.into_iter().filter(|target| accept(target.symbol.kind)).filter_map(|target| {
            Some(Item::at(
                target.symbol,
                super::definition::place_of(document, target.definition.or(target.declaration)?),
            ))
        });
        let items = items.collect();
        // The requests that follow read the analysis.
        Step::document(id, crate::documents::Need::Analysis, |session| then(session, items))
    })
}

fn prepare_calls(session: &mut Session, params: Params) -> Outcome {
    let accept = |kind: SymbolKind| {
        kind.is_callable()
            || kind == SymbolKind::Enumerator
            || kind.is_variable() && kind != SymbolKind::Parameter
    };
    with_items(session.caret(params)?, TargetsQuery::Meaning, accept, reply_items)
}

fn incoming_calls(session: &mut Session, params: Params) -> Outcome {
    let (id, origin) = item_of(params)?;
    let from = Some(origin.clone());
    let find = move |index: &MergedIndex| {
        let origin = real_path(&origin);
        let mut uses = references::certain(index, &[id], false, &origin, usize::MAX);
        let indirect = references::certain(index, &index.holders(id), false, &origin, usize::MAX);
        uses.extend(indirect.into_iter().filter(|site| site.roles.contains(Roles::CALL)));
        // A call's range is read in its caller's file, so a caller is shown where it makes the call.
        let calls = grouped(
            uses.into_iter().filter_map(|site| Some(((site.container?, site.range.path.clone()), site))),
        );
        let callers = calls.into_iter().filter_map(|((caller, path), sites)| {
            let mut entry = index.symbol_among(caller, index.stored.projects_of(&path))?;
            entry.declarations.retain(|site| site.range.path == path);
            Some((Item::of(entry, &path)?, sites))
        });
        callers.collect()
    };
    let seek =
        move |index: &MergedIndex, _: &_| inquiry::uses_of(index, index.holders(id).into_iter().chain([id]));
    Inquiry::new(Wait::ForAll, from, find, seek)
        .ask(session, |session, calls| reply_calls(session, calls, CallHierarchyIncomingCall::new))
}

fn outgoing_calls(session: &mut Session, params: Params) -> Outcome {
    let (id, origin) = item_of(params)?;
    let from = Some(origin.clone());
    let find = move |index: &MergedIndex| {
        let origin = real_path(&origin);
        let Some(definition) = index.symbol(id).and_then(|entry| foremost(&entry, &origin)) else {
            return Vec::new();
        };
        let calls = index.in_file(&definition.range.path, Roles::CALL, Some(id));
        let calls = grouped(calls.into_iter().filter(|(_, site)| is_certain(site)));
        calls
            .into_iter()
            .filter_map(|(callee, sites)| Some((Item::of(index.symbol(callee)?, &origin)?, sites)))
            .collect()
    };
    let seek = move |index: &MergedIndex, _: &_| definition_of(index, id);
    Inquiry::new(Wait::ForFirst, from, find, seek)
        .ask(session, |session, calls| reply_calls(session, calls, CallHierarchyOutgoingCall::new))
}

/// Nothing, once it is known. The unit that has it declares all that it calls or derives from.
fn definition_of(index: &MergedIndex, id: SymbolId) -> Sought {
    let mut declarations = index.symbol(id).into_iter().flat_map(|entry| entry.declarations);
    let is_known = declarations.any(|site| site.roles.contains(Roles::DEFINITION));
    inquiry::declarations_of(index, (!is_known).then_some(id))
}

/// In the order in which the keys first come.
fn grouped<K: Clone + Eq + std::hash::Hash>(sites: impl Iterator<Item = (K, Site)>) -> Vec<(K, Vec<Site>)> {
    let mut groups: FxHashMap<K, (usize, Vec<Site>)> = FxHashMap::default();
    for (position, (key, site)) in sites.enumerate() {
        groups.entry(key).or_insert((position, Vec::new())).1.push(site);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (first, _))| *first);
    groups.into_iter().map(|(key, (_, sites))| (key, sites)).collect()
}

fn reply_calls<T: Serialize>(
    session: &mut Session,
    calls: Vec<Calls>,
    shape: fn(CallHierarchyItem, Vec<Range>) -> T,
) -> Outcome {
    let call = |(item, sites): &Calls| {
        let ranges: Vec<_> = sites.iter().map(|site| session.file_location(&site.range).range).collect();
        shape(item.render(session).item, ranges)
    };
    reply(&calls.iter().map(call).collect::<Vec<_>>())
}

fn prepare_types(session: &mut Session, params: Params) -> Outcome {
    with_items(session.caret(params)?, TargetsQuery::Class, SymbolKind::is_record, reply_items)
}

/// Gives `then` a request's item with as much of its tree as was asked for, if it is still known.
fn with_tree(
    session: &mut Session,
    (id, origin): (SymbolId, PathBuf),
    asked: Expansion,
    then: impl FnOnce(&mut Session, Option<Item>) -> Outcome + 'static,
) -> Outcome {
    let from = origin.clone();
    expand(session, from, id, move |index| Item::of(index.symbol(id)?, &real_path(&origin)), asked, then)
}

fn expand(
    session: &mut Session,
    origin: PathBuf,
    id: SymbolId,
    root: impl Fn(&MergedIndex) -> Option<Item> + Send + Sync + 'static,
    asked: Expansion,
    then: impl FnOnce(&mut Session, Option<Item>) -> Outcome + 'static,
) -> Outcome {
    let seek = move |index: &MergedIndex, tree: &Option<Item>| {
        let Some(tree) = tree else { return definition_of(index, id) };
        let mut bases = tree.symbol.bases.clone();
        bases.retain(|&base| asked.direction != 0 && index.symbol(base).is_none());
        let expanded = match asked.resolve {
            _ if asked.direction == 1 => Vec::new(),
            0 | 1 => vec![tree.symbol.id],
            _ => tree.with_descendants(),
        };
        Sought { through_aliases: true, ..inquiry::uses_of(index, bases.into_iter().chain(expanded)) }
    };
    let find = move |index: &MergedIndex| Some(root(index)?.expanded(index, asked));
    Inquiry::new(Wait::ForAll, Some(origin), find, seek).ask(session, then)
}

fn supertypes(session: &mut Session, params: Params) -> Outcome {
    with_tree(session, item_of(params)?, Expansion { resolve: 1, direction: 1 }, |session, tree| {
        let parents = tree.and_then(|tree| tree.parents).into_iter().flatten();
        reply_items(session, parents.map(|item| Item::at(item.symbol, item.place)).collect())
    })
}

fn subtypes(session: &mut Session, params: Params) -> Outcome {
    with_tree(session, item_of(params)?, Expansion { resolve: 1, direction: 0 }, |session, tree| {
        reply_items(session, tree.and_then(|tree| tree.children).unwrap_or_default())
    })
}

fn type_tree(session: &mut Session, params: Params) -> Outcome {
    let (asked, caret) = (params.parse::<Expansion>()?, session.caret(params)?);
    let origin = session.documents().get(caret.0)?.path.clone();
    with_items(caret, TargetsQuery::Class, SymbolKind::is_record, move |session, items| {
        let Some(item) = items.into_iter().next() else { return reply_tree(session, None) };
        expand(session, origin, item.symbol.id, move |_| Some(item.clone()), asked, reply_tree)
    })
}

fn resolve_type_tree(session: &mut Session, params: Params) -> Outcome {
    with_tree(session, item_of(params)?, params.parse()?, reply_tree)
}

fn reply_tree(session: &mut Session, root: Option<Item>) -> Outcome {
    reply(&root.map(|root| root.render(session)))
}
