//! The project's index: what every unit declares and refers to, kept on disk and kept current.
//!
//! [`Index`] decides what is done and when, and does no I/O. The store, the survey and the [`Reader`] block, and so
//! run on helper threads.

mod backlog;
mod commands;
mod graph;
mod interface;
mod jobs;
mod known_variants;
mod layering;
mod layers;
mod machine;
mod merge;
mod name_filter;
mod planner;
mod queue;
mod reader;
mod runs;
mod scanner;
mod scopes;
mod search;
mod segment;
mod store;
mod store_work;
mod survey;
mod symbol_table;
#[cfg(test)]
mod tests;
mod transfer;
mod watch_filter;

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::input::Digest;

pub use backlog::{Lacking, Sought};
pub use interface::{Command, Completeness, Event, IndexJobId, Setup};
pub use layers::Layers;
pub use machine::{Demand, Index};
pub use queue::UnitKey;
pub use reader::{Entry, Reader, Site, nearness};
pub use scopes::ProjectSet;
pub use search::Hit;
pub use symbol_table::{Among, Name};
pub use transfer::{Shard, Transfer, export, import};

use crate::cache::Cache;

/// Where a workspace's store is. Each shard has its own, or they would drop each other's units.
///
/// Without a workspace, the folder of the `database` tells projects apart.
pub fn folder(
    cache: &Cache,
    root: Option<&Path>,
    database: Option<&Path>,
    shard: Option<Shard>,
) -> Option<PathBuf> {
    let database = if root.is_none() { database } else { None };
    Some(cache.indexes()?.join(Digest::of(&(root, database, shard)).to_string()))
}
