//! The requests behind the subcommands. They run on the same scheduler and workers as an editor's.

pub mod check;
pub mod doctor;
pub mod query;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::index::{self, Completeness};
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::{Area, Handler};
use crate::session::{Outcome, Session, Step, reply};

pub const AREA: Area = Area { route, ..Area::EMPTY };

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
    /// Absolute, with symbolic links resolved.
    pub path: PathBuf,
}

fn units(session: &mut Session, _: Params) -> Outcome {
    let projects = session.projects.clone();
    Step::errand(
        move || projects.units(),
        |session, listing| {
            crate::lsp::project::report(session, listing.problems);
            reply(&listing.units.into_iter().map(|unit| unit.path).collect::<Vec<_>>())
        },
    )
}

#[derive(Serialize, Deserialize)]
pub struct Indexed {
    pub units: usize,
    /// Those that Clang could not parse.
    pub skipped: Vec<PathBuf>,
    /// How many the configuration leaves out.
    pub excluded: usize,
}

/// Answers when the index matches the disk.
fn indexed(session: &mut Session, _: Params) -> Outcome {
    index::when_complete(session, INDEXING_PATIENCE, |session, completeness| {
        let Completeness::Complete { units, failed, excluded } = completeness else {
            return Err(ResponseError::failed("this server keeps no index"));
        };
        if let Some(why) = session.scheduler.status(session.now()).outage {
            return Err(ResponseError::failed(why));
        }
        reply(&Indexed { units, skipped: failed, excluded: excluded.len() })
    })
}
