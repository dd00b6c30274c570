//! The requests behind the subcommands. They run on the same scheduler and workers as an editor's.

pub mod check;
pub mod doctor;
pub mod query;

use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::protocol::job::JobError;
use serde::{Deserialize, Serialize};

use crate::index::Completeness;
use crate::lsp::rpc::{Params, ResponseError};
use crate::project::{Context, Listing, ProjectUnit, Projects};
use crate::session::{Feature, Handler, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature { route, ..Feature::EMPTY };

const INDEXING_PATIENCE: Duration = Duration::from_secs(7 * 24 * 3600);

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "cofferd/units" => units,
        "cofferd/indexed" => indexed,
        "cofferd/check" => check::check,
        "cofferd/query" => query::query,
        "cofferd/doctor" => doctor::examine,
        _ => return None,
    })
}

#[derive(Serialize, Deserialize)]
pub struct FileParams {
    /// Absolute. It may lead through symbolic links.
    pub path: PathBuf,
}

fn units(_: &mut Session, _: Params) -> Outcome {
    Step::read_project(
        |projects| {
            let Listing { units, problems, .. } = projects.units();
            (units.iter().map(|unit| name_to_check(projects, unit)).collect::<Vec<_>>(), problems)
        },
        |session, (names, problems)| {
            crate::session::problems::report(session, problems);
            reply(&names)
        },
    )
}

/// The path to check a unit under. That is its real path, which finds all of its entries in a database. A linked
/// unit that no database lists gets its flags only by way of the link.
fn name_to_check(projects: &Projects, unit: &ProjectUnit) -> PathBuf {
    let name = unit.command.name_of(&unit.path);
    let is_linked = |context: &Context| !context.command.links.is_empty();
    if name == unit.path || projects.resolve(&unit.path).contexts.iter().any(is_linked) {
        unit.path.clone()
    } else {
        name.to_owned()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Indexed {
    pub units: usize,
    /// Those that Clang could not parse.
    pub skipped: Vec<PathBuf>,
    /// How many the configuration leaves out.
    pub excluded: usize,
    /// Why some of the index is not in the cache, but only in this server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unstored: Option<String>,
}

/// Answers when the index matches the disk.
fn indexed(_: &mut Session, _: Params) -> Outcome {
    Step::index_complete(INDEXING_PATIENCE, |session, completeness| {
        let unstored = session.index().shortage().map(|shortage| JobError::Lacks(shortage).to_string());
        let Completeness::Complete { units, failed, excluded } = completeness else {
            return Err(ResponseError::failed("this server keeps no index"));
        };
        if let Some(why) = session.pool_status().outage {
            return Err(ResponseError::failed(why));
        }
        reply(&Indexed { units, skipped: failed, excluded: excluded.len(), unstored })
    })
}
