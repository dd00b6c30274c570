//! `cofferd status`: asks each of the user's running servers for its report.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cache::Cache;
use crate::driver::control;
use crate::lsp::framing::{self, Decoder};
use crate::lsp::status::ServerStatus;
use crate::pool::Transport;
use crate::schedule::{Limit, WorkerStatus};

const PATIENCE: Duration = Duration::from_secs(5);

/// Fails if no server answers. The JSON is an array with one report for each server.
pub fn run(as_json: bool) -> io::Result<u8> {
    let mut servers = control::connect_to_all(&Cache::open());
    servers.sort_by_key(|&(pid, _)| pid);
    let mut reports = Vec::new();
    for (pid, stream) in servers {
        match ask(stream.into()) {
            Ok(report) => reports.push(report),
            Err(error) => writeln!(io::stderr(), "cofferd: server {pid} did not answer: {error}")?,
        }
    }
    if as_json {
        writeln!(io::stdout(), "{:#}", json!(reports))?;
    } else {
        let described = reports.iter().map(|report| match serde_json::from_value(report.clone()) {
            Ok(status) => describe(&status),
            Err(_) => format!("Server {} is of another version. Use --json.\n", report["pid"]),
        });
        write!(io::stdout(), "{}", described.collect::<Vec<_>>().join("\n"))?;
    }
    if reports.is_empty() { Err(io::Error::other("no server is running")) } else { Ok(0) }
}

fn ask(mut stream: UnixStream) -> io::Result<Value> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut request = Vec::new();
    framing::frame(br#"{"jsonrpc":"2.0","id":1,"method":"cofferd/status"}"#, &mut request);
    stream.write_all(&request)?;
    let (mut decoder, mut chunk) = (Decoder::default(), [0; 8192]);
    loop {
        if let Some(body) = decoder.pop() {
            let body = body.map_err(|error| io::Error::other(error.to_string()))?;
            let reply: Value = serde_json::from_slice(&body)?;
            return reply.get("result").cloned().ok_or_else(|| io::Error::other(reply["error"].to_string()));
        }
        match stream.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => decoder.push(chunk.get(..length).unwrap_or_default()),
        }
    }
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

/// Empty if there are no rows.
fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
    if rows.len() > 1 { format!("\n{}", align(&rows)) } else { String::new() }
}

fn align<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0).min(200));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
