//! Questions to a preamble's header facts.

use std::ffi::OsStr;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::words::{self, Word};
use crate::protocol::changes::{HeaderFacts, KnownHeader};

pub struct Graph<'a> {
    pub headers: &'a [KnownHeader],
    names: &'a [(u32, u32)],
    by_path: FxHashMap<&'a OsStr, u32>,
}

impl<'a> Graph<'a> {
    pub fn new(header_facts: &'a HeaderFacts) -> Self {
        let by_path = header_facts.headers.iter().map(|header| header.path.as_os_str()).zip(0..).collect();
        Self { headers: &header_facts.headers, names: &header_facts.names, by_path }
    }

    pub fn find(&self, path: &Path) -> Option<u32> {
        self.by_path.get(path.as_os_str()).copied()
    }

    pub fn header(&self, index: u32) -> &'a KnownHeader {
        &self.headers[index as usize]
    }

    /// The headers that declare something spelled like `word`.
    pub fn declarers(&self, word: Word) -> Vec<u32> {
        let of_key = |key| {
            let from = &self.names[self.names.partition_point(|&(other, _)| other < key)..];
            from.iter().take_while(move |&&(other, _)| other == key).map(|&(_, header)| header)
        };
        word.keys().flat_map(of_key).collect()
    }

    /// For each header, the first of the numbered `roots` that brings it in.
    pub fn ranks(&self, roots: impl IntoIterator<Item = (usize, u32)>) -> Vec<Option<usize>> {
        let mut ranks = vec![None; self.headers.len()];
        for (rank, root) in roots {
            let mut pending = vec![root];
            while let Some(header) = pending.pop() {
                if ranks[header as usize].is_none() {
                    ranks[header as usize] = Some(rank);
                    pending.extend(&self.header(header).includes);
                }
            }
        }
        ranks
    }

    /// A header and those that it exports, however indirectly.
    pub fn with_exports(&self, header: u32) -> FxHashSet<u32> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![header]);
        while let Some(header) = pending.pop() {
            if found.insert(header) {
                pending.extend(&self.header(header).exports);
            }
        }
        found
    }
}

/// A header and all that it includes. `None` if it is not in the preamble.
pub fn reached_from<'a>(header_facts: &'a HeaderFacts, header: &Path) -> Option<FxHashSet<&'a Path>> {
    let graph = Graph::new(header_facts);
    let ranks = graph.ranks([(0, graph.find(header)?)]);
    Some(
        header_facts
            .headers
            .iter()
            .zip(ranks)
            .filter_map(|(header, rank)| rank.map(|_| &*header.path))
            .collect(),
    )
}

/// Whether a header may declare a name, given with its namespaces.
pub fn declares(header_facts: &HeaderFacts, qualified_name: &str) -> bool {
    header_facts.qualified_names.binary_search(&words::key(qualified_name.as_bytes())).is_ok()
}

/// Whether a header may declare a member of `std` with this name.
pub fn declares_standard(header_facts: &HeaderFacts, name: &str) -> bool {
    header_facts.names.binary_search_by_key(&words::standard_key(name.as_bytes()), |&(key, _)| key).is_ok()
}
