//! Real workers that crash, hang, grow and get killed, and what the user sees of it.

mod defeats;
mod lifetimes;
mod priorities;
mod status;
mod transports;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::client::Client;
use crate::support::project::Project;

const SPINNING: &str = "constexpr long spin() {
  long acc = 0;
  for (long i = 0; i < 4000000000; ++i) acc ^= i;
  return acc;
}
constexpr long result = spin();
";
/// What [`SPINNING`] needs in order to spin.
const ENDLESS_STEPS: &str = "-fconstexpr-steps=2147483647";

fn status(client: &mut Client) -> Value {
    client.request("cofferd/status", Value::Null)
}

fn workers(client: &mut Client) -> Vec<Value> {
    status(client)["workers"].as_array().unwrap().clone()
}

fn pid(worker: &Value) -> Option<u32> {
    worker["pid"].as_u64().map(|pid| pid as u32)
}

/// Waits for a worker to run a kind of job on a file, and returns its pid.
fn running(client: &mut Client, kind: &str, file: &str) -> u32 {
    let file = client.root.join(file).display().to_string();
    let is_it = |job: &Value| job["kind"] == kind && job["file"] == file;
    client.eventually(kind, |client| {
        workers(client)
            .iter()
            .find(|worker| worker["jobs"].as_array().unwrap().iter().any(is_it))
            .and_then(pid)
    })
}

/// The flag that makes a shell script the worker.
fn scripted_worker(project: &Project, script: &str) -> String {
    // Another program writes it: a file that this process has had open for writing may be too busy to run.
    let (draft, path) = (project.home.path().join("draft"), project.home.path().join("worker"));
    fs::write(&draft, format!("#!/bin/sh\n{script}\n")).unwrap();
    assert!(project.command("cp").args([&draft, &path]).status().unwrap().success());
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    format!("--worker-path={}", path.display())
}
