//! The server's report on itself.

use std::collections::BTreeMap;

use cofferd_worker::os::{own_usage, usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lsp::rpc::Params;
use crate::schedule::Status;
use crate::session::{Feature, Handler, Latency, Outcome, Session, Step, reply};

pub const FEATURE: Feature =
    Feature { route, advertise: |_, server| server.clangd.memory_usage_provider = true, ..Feature::EMPTY };

/// The result of `cofferd/status`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub pid: u32,
    pub version: String,
    pub root: Option<String>,
    /// Bytes of anonymous memory, without the worker processes'.
    pub memory: u64,
    pub open_files: usize,
    #[serde(flatten)]
    pub pool: Status,
    pub preambles: Preambles,
    /// By method.
    pub latencies: BTreeMap<String, Timing>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Preambles {
    pub cache_hits: u64,
    pub built: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    pub count: u32,
    pub mean_ms: f64,
    pub longest_ms: f64,
}

impl From<&Latency> for Timing {
    fn from(&Latency { count, total, longest }: &Latency) -> Self {
        let mean = total.checked_div(count).unwrap_or_default();
        Self { count, mean_ms: mean.as_secs_f64() * 1e3, longest_ms: longest.as_secs_f64() * 1e3 }
    }
}

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "cofferd/status" => status,
        "$/memoryUsage" => memory_usage,
        _ => return None,
    })
}

fn status(session: &mut Session, _: Params) -> Outcome {
    let status = gather(session);
    Step::errand(|| measured(status), |_, status| reply(&status))
}

/// clangd's tree of bytes: each node has its own, the total with its children's, and the children by name.
fn memory_usage(session: &mut Session, _: Params) -> Outcome {
    let status = gather(session);
    Step::errand(
        || measured(status),
        |_, status| {
            let processes = status.pool.workers.into_iter().filter(|worker| worker.pid.is_some());
            let workers = processes.map(|worker| (worker.name, node(worker.memory, [])));
            let parts = [("master".into(), node(status.memory, [])), ("workers".into(), node(0, workers))];
            reply(&node(0, parts))
        },
    )
}

fn node(own: u64, children: impl IntoIterator<Item = (String, Value)>) -> Value {
    let children: Vec<_> = children.into_iter().collect();
    let below: u64 = children.iter().filter_map(|(_, child)| child["_total"].as_u64()).sum();
    let figures = [("_self".into(), own.into()), ("_total".into(), (own + below).into())];
    figures.into_iter().chain(children).collect()
}

fn gather(session: &Session) -> ServerStatus {
    let preambles = session.preamble_counts();
    ServerStatus {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").into(),
        root: session.client().root.as_ref().map(|root| root.display().to_string()),
        memory: 0,
        open_files: session.documents().iter().count(),
        pool: session.pool_status(),
        preambles: Preambles { cache_hits: preambles.reused, built: preambles.built },
        latencies: session.latencies().iter().map(|(method, took)| (method.clone(), took.into())).collect(),
    }
}

/// The scheduler does not measure idle workers, so its figures are old.
fn measured(mut status: ServerStatus) -> ServerStatus {
    status.memory = own_usage(status.pid).map_or(0, |usage| usage.memory);
    for worker in &mut status.pool.workers {
        worker.memory = worker.pid.and_then(usage).map_or(0, |usage| usage.memory);
    }
    status
}
