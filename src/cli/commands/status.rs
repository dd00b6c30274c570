//! `cofferd status`: asks each of the user's running servers for its report.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::table::{align, table};
use super::{Command, Invocation, NEGATIVE};
use crate::cli::connection::Connection;
use crate::features::status::ServerStatus;
use crate::pool::Transport;
use crate::schedule::{Limit, WorkerStatus};

pub const COMMAND: Command = Command {
    name: "status",
    arguments: "",
    summary: "report on the servers that are running",
    details: "The JSON is an array with one report for each server. Exits with 1 if there is none.",
    flags: &[],
    run,
};

const PATIENCE: Duration = Duration::from_secs(5);

fn run(invocation: Invocation) -> io::Result<u8> {
    if let Some(operand) = invocation.operands.first() {
        return Err(io::Error::other(format!("status takes no argument such as {operand}")));
    }
    let mut reports: Vec<Value> = Vec::new();
    for (pid, mut server) in Connection::to_running(PATIENCE) {
        match server.request("cofferd/status", ()) {
            Ok(report) => reports.push(report),
            Err(error) => writeln!(io::stderr(), "cofferd: server {pid} did not answer: {error}")?,
        }
    }
    invocation.print(&reports, |reports| {
        let described = reports.iter().map(|report| match serde_json::from_value(report.clone()) {
            Ok(status) => describe(&status),
            Err(_) => format!("Server {} is of another version. Use --json.\n", report["pid"]),
        });
        described.collect::<Vec<_>>().join("\n")
    })?;
    if reports.is_empty() {
        writeln!(io::stderr(), "cofferd: no server is running")?;
        return Ok(NEGATIVE);
    }
    Ok(0)
}

fn describe(status: &ServerStatus) -> String {
    let ServerStatus { pid, version, pool, preambles, .. } = status;
    let root = status.root.as_deref().unwrap_or("no folder");
    let transport = match pool.transport {
        Transport::Process => "worker processes",
        Transport::InProcess => "threads in the server",
    };
    let limit = match pool.limited_by {
        Limit::Cpus => "the number of CPUs",
        Limit::Foreground => "the user's activity",
        Limit::Memory => "low memory",
        Limit::Crashes => "recent crashes",
    };
    let (timeout, memory_limit) = (pool.job_timeout_seconds, mib(pool.worker_memory_limit));
    let facts = [
        ["transport", &format!("{transport} ({})", pool.transport_reason)].map(String::from),
        ["libclang", pool.outage.as_deref().or(pool.libclang.as_deref()).unwrap_or("not loaded yet")]
            .map(String::from),
        ["master".into(), format!("{}, open files: {}", mib(status.memory), status.open_files)],
        ["queued".into(), format!("{} high, {} low", pool.queued_high, pool.queued_low)],
        [
            "allowance".into(),
            format!("{} of {} low jobs, limited by {limit}", pool.allowance, pool.most_allowed),
        ],
        ["limits".into(), format!("{timeout} s a job, {memory_limit} a worker")],
        ["preambles".into(), format!("{} from the cache, {} built", preambles.cache_hits, preambles.built)],
    ];
    let short =
        |file: &str| Path::new(file).strip_prefix(root).unwrap_or(file.as_ref()).display().to_string();
    let workers = pool.workers.iter().map(|worker| worker_row(worker, short));
    let poisonous = pool.poisonous.iter().map(|it| [short(&it.file), it.reason.clone()]);
    let latencies = status.latencies.iter().map(|(method, took)| {
        let [mean, longest] = [took.mean_ms, took.longest_ms].map(|time| format!("{time:.1} ms"));
        [method.clone(), took.count.to_string(), mean, longest]
    });
    [
        format!("cofferd {version}, pid {pid}, in {root}\n{}", align(&facts)),
        table(["WORKER", "PID", "STATE", "MEMORY", "CRASHES", "JOBS", "DOCUMENTS"], workers),
        table(["POISONOUS", "WHY"], poisonous),
        table(["REQUEST", "COUNT", "MEAN", "LONGEST"], latencies),
    ]
    .concat()
}

fn worker_row(worker: &WorkerStatus, short: impl Fn(&str) -> String) -> [String; 7] {
    let list = |items: Vec<String>| if items.is_empty() { "-".into() } else { items.join(", ") };
    let jobs = worker.jobs.iter().map(|job| {
        let priority = format!("{:?}", job.priority).to_lowercase();
        format!("{} {} ({priority}, {:.1} s)", job.kind, short(&job.file), job.seconds)
    });
    [
        worker.name.clone(),
        worker.pid.map_or("-".into(), |pid| pid.to_string()),
        format!("{}{}", worker.state, if worker.is_isolated { ", isolated" } else { "" }),
        worker.pid.map_or("-".into(), |_| mib(worker.memory)),
        worker.crashes.to_string(),
        list(jobs.collect()),
        list(worker.documents.iter().map(|document| short(document)).collect()),
    ]
}

fn mib(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}
