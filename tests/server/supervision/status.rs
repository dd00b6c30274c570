//! `cofferd/status`, `$/memoryUsage`, the control socket and `cofferd status`.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use cofferd::internals::framing::frame;
use serde_json::{Value, json};

use super::{pid, status};
use crate::support::client::{Client, capabilities};
use crate::support::processes::family;
use crate::support::project::{Project, SERVER};

const FILES: &str = "//- main.c\n#include \"a.h\"\nint answer;\n//- a.h\nint other;\n";

fn used(project: &Project) -> Client {
    let mut client = project.start_with(&["-j=3", "--job-timeout=77"]);
    client.open("main.c");
    client.hover("main.c", "answer");
    client.sync();
    client
}

#[test]
fn the_status_shows_workers_limits_caches_and_latencies() {
    let project = Project::new(FILES);
    assert_eq!(status(&mut used(&project))["preambles"], json!({"cacheHits": 0, "built": 1}));
    let mut client = used(&project);
    let status = status(&mut client);
    assert_eq!(status["preambles"], json!({"cacheHits": 1, "built": 0}));
    let worker = &status["workers"][0];
    assert_eq!((&worker["name"], &worker["documents"]), (&json!("SF-0"), &json!([project.path("main.c")])));
    assert!(family(client.process.id()).contains(&pid(worker).unwrap()));
    assert!(worker["memory"].as_u64().unwrap() > 1 << 20);
    let log = std::fs::metadata(worker["log"].as_str().unwrap()).unwrap();
    assert_eq!(log.permissions().mode() & 0o777, 0o600);
    assert_eq!((&status["mostAllowed"], &status["jobTimeoutSeconds"]), (&json!(3), &json!(77.0)));
    assert_eq!(status["latencies"]["textDocument/hover"]["count"], 1);

    let tree = client.request("$/memoryUsage", Value::Null);
    let total = |node: &Value| node["_total"].as_u64().unwrap();
    assert_eq!(total(&tree), total(&tree["master"]) + total(&tree["workers"]));
    assert!(total(&tree["master"]) > 0 && total(&tree["workers"]["SF-0"]) > 1 << 20);
}

#[test]
fn the_command_reports_on_each_running_server_and_forgets_dead_ones() {
    let project = Project::new(FILES);
    let ask = |flags: &[&str]| project.command(SERVER).arg("status").args(flags).output().unwrap();
    let servers = [used(&project), used(&project)];
    let reports: Vec<Value> = serde_json::from_slice(&ask(&["--json"]).stdout).unwrap();
    let mut pids = servers.each_ref().map(|server| server.process.id());
    pids.sort_unstable();
    assert_eq!(reports.iter().filter_map(pid).collect::<Vec<_>>(), pids);
    let table = String::from_utf8(ask(&[]).stdout).unwrap();
    let row = table.lines().find(|line| line.contains("SF-0")).unwrap();
    assert!(row.contains("idle") && row.contains("MiB") && row.ends_with(" main.c"), "{table}");

    drop(servers);
    let none = ask(&[]);
    assert!(!none.status.success() && String::from_utf8_lossy(&none.stderr).contains("no server is running"));
    assert_eq!(std::fs::read_dir(project.home.path().join("cofferd")).unwrap().count(), 0);
}

#[test]
fn a_server_is_found_in_a_deep_cache_folder_when_there_is_no_runtime_folder() {
    let project = Project::new(FILES);
    let command = || {
        let mut command = project.command(SERVER);
        command
            .env_remove("XDG_RUNTIME_DIR")
            .env("XDG_CACHE_HOME", project.home.path().join("deep/".repeat(30)));
        command
    };
    let _server = Client::spawn(&mut command(), &project.root).initialized(capabilities(), json!({}));
    assert!(command().arg("status").output().unwrap().status.success());
}

#[test]
fn the_socket_is_private_and_only_lets_a_peer_look() {
    let project = Project::new(FILES);
    let mut client = used(&project);
    let path = project.home.path().join(format!("cofferd/{}.sock", client.process.id()));
    let mode = |path: &std::path::Path| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(path.parent().unwrap()), mode(&path)], [0o700, 0o600]);
    for (request, expected) in [
        ("{broken", "-32700"),
        (r#"{"id":1,"method":"exit"}"#, "-32601"),
        (r#"{"id":2,"method":"cofferd/status"}"#, "SF-0"),
    ] {
        let (mut stream, mut bytes) = (UnixStream::connect(&path).unwrap(), Vec::new());
        frame(request.as_bytes(), &mut bytes);
        stream.write_all(&bytes).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        let mut reply = vec![0; 1 << 16];
        let length = stream.read(&mut reply).unwrap();
        assert!(String::from_utf8_lossy(&reply[..length]).contains(expected));
    }
    // More connections than the server holds at once.
    for _ in 0..40 {
        drop(UnixStream::connect(&path).unwrap());
        status(&mut client);
    }
    assert!(project.command(SERVER).arg("status").output().unwrap().status.success());
}
