//! `cofferd/query`: questions about a symbol, by its name.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::names::{Roles, Symbol};
use cofferd_worker::text::Encoding;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::features::completion::fuzzy::Pattern;
use crate::features::inquiry::{self, Inquiry, Wait};
use crate::features::merged_index;
use crate::features::merged_index::MergedIndex;
use crate::index::{Among, Completeness, Entry, Name, Site, Sought};
use crate::lsp::rpc::{Params, ResponseError};
use crate::session::{Outcome, Session, Step, reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Question {
    Symbol,
    Definition,
    References,
    Callers,
}

#[derive(Serialize, Deserialize)]
pub struct QueryParams {
    pub question: Question,
    /// With as much of its scope as tells it apart. A leading `::` says that the scope is complete.
    pub name: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Row {
    pub file: PathBuf,
    /// From one, as is the column, which counts bytes.
    pub line: u32,
    pub column: u32,
    pub symbol: String,
    pub kind: String,
    /// `definition`, `declaration`, `call`, `write` or `use`.
    pub role: String,
    /// The function or class that it is in.
    pub container: Option<String>,
}

pub(super) fn query(session: &mut Session, params: Params) -> Outcome {
    let (QueryParams { question, name }, limit) = (params.parse()?, session.options().limit_results);
    if session.index().completeness() == Completeness::Off {
        return Err(ResponseError::failed("this server keeps no index"));
    }
    let word = inquiry::word_of(name.rsplit("::").next().unwrap_or(&name));
    let own_name = name.rsplit("::").next().unwrap_or(&name).to_owned();
    let seek = move |index: &MergedIndex, rows: &Vec<Row>| {
        let ids: Vec<_> = index.named(&own_name).iter().map(|entry| entry.symbol.id).collect();
        let holders = ids.iter().filter(|_| question == Question::Callers).flat_map(|&id| index.holders(id));
        let mut sought = match question {
            Question::Symbol | Question::Definition => Sought::default(),
            Question::References | Question::Callers => {
                inquiry::uses_of(index, ids.iter().copied().chain(holders))
            }
        };
        sought.names.push(word.clone());
        let is_only_declared =
            question == Question::Definition && rows.iter().all(|row| row.role != "definition");
        Sought { may_be_pasted: ids.is_empty() || is_only_declared, ..sought }
    };
    let inquiry =
        Inquiry::new(Wait::WithoutLimit, None, move |index| answer(index, question, &name, limit), seek);
    let ask = |session: &mut Session| {
        inquiry.ask(session, |session, rows| match session.pool_status().outage {
            Some(why) => Err(ResponseError::failed(why)),
            None => reply(&rows),
        })
    };
    if question == Question::Symbol {
        // Any unit may have a better match.
        return Step::index_complete(super::INDEXING_PATIENCE, |session, _| ask(session));
    }
    session.refresh_index();
    ask(session)
}

fn answer(index: &MergedIndex, question: Question, written: &str, limit: usize) -> Vec<Row> {
    let name = written.rsplit("::").next().unwrap_or(written);
    let scope = written.strip_suffix(name).unwrap_or_default();
    let is_in_scope = |own: &str| {
        format!("::{own}").ends_with(&format!("::{}", scope.trim_start_matches(':')))
            && scope.strip_prefix("::").is_none_or(|whole| whole == own)
    };
    let mut containers = FxHashMap::default();
    let mut row = |symbol: &Symbol, site: Site| {
        let describe =
            |id| containers.entry(id).or_insert_with(|| index.describe(id).as_ref().map(qualified)).clone();
        Row {
            file: site.range.path,
            line: site.range.start.line + 1,
            column: site.range.start.column(Encoding::Utf8) + 1,
            symbol: qualified(symbol),
            kind: format!("{:?}", symbol.kind),
            role: role(site.roles).into(),
            container: site.container.and_then(describe),
        }
    };
    if question == Question::Symbol {
        let pattern = Pattern::new(name);
        let score = |found: Name| pattern.score(found.name).filter(|_| is_in_scope(found.scope));
        return best(index, name, limit, score).map(|(symbol, site)| row(&symbol, site)).collect();
    }
    let mut rows = Vec::new();
    for Entry { symbol, declarations } in
        index.named(name).into_iter().filter(|entry| is_in_scope(&entry.symbol.scope))
    {
        let mut sites =
            if question == Question::Definition { declarations } else { index.references(symbol.id) };
        if question == Question::Callers {
            sites.extend(index.holders(symbol.id).into_iter().flat_map(|holder| index.references(holder)));
        }
        let is_defined = sites.iter().any(|site| site.roles.contains(Roles::DEFINITION));
        sites.retain(|site| match question {
            Question::Definition => site.roles.contains(Roles::DEFINITION) || !is_defined,
            Question::Callers => site.roles.contains(Roles::CALL),
            _ => merged_index::is_certain(site),
        });
        rows.extend(sites.into_iter().map(|site| row(&symbol, site)));
    }
    rows.sort();
    rows.dedup();
    rows
}

/// The symbols that score highest, in the index and in the open documents.
fn best(
    index: &MergedIndex,
    name: &str,
    limit: usize,
    score: impl Fn(Name) -> Option<f32> + Sync,
) -> impl Iterator<Item = (Symbol, Site)> {
    let stored = index.stored.search(name, Among::All, limit, &score);
    let open = index.open_symbols().filter_map(|&Symbol { id, kind, flags, ref name, ref scope, .. }| {
        Some((id, score(Name { id, kind, flags, name, scope })?))
    });
    let mut seen = FxHashSet::default();
    let all = stored.into_iter().map(|hit| (hit.symbol.id, hit.score)).chain(open);
    let mut ranked: Vec<_> = all.filter(|(id, _)| seen.insert(*id)).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let declared = ranked.into_iter().filter_map(|(id, _)| index.symbol(id));
    declared
        .filter_map(|it| merged_index::foremost(&it, Path::new("")).map(|site| (it.symbol, site)))
        .take(limit)
}

fn qualified(symbol: &Symbol) -> String {
    format!("{}{}", symbol.scope, symbol.name)
}

fn role(roles: Roles) -> &'static str {
    let named = [
        (Roles::DEFINITION, "definition"),
        (Roles::DECLARATION, "declaration"),
        (Roles::CALL, "call"),
        (Roles::WRITE, "write"),
    ];
    named.into_iter().find(|(role, _)| roles.contains(*role)).map_or("use", |(_, name)| name)
}
