//! A disk that is really full, and descriptors that really run out: the server says so, and recovers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::minimal::{in_namespace, serves_as_usual};
use crate::smoke::{SOURCE, program};
use crate::support::client::{Client, capabilities};
use crate::support::project::Project;

/// The server, with its cache and its temporary folder on a tmpfs where a file `filler` leaves `free` KiB.
fn on_full_disk(project: &Project, free: u32) -> Command {
    let script = format!(
        r#"mkdir -p "$XDG_CACHE_HOME"; mount -t tmpfs -o size=32768k full "$XDG_CACHE_HOME"
        head -c $((32768 - {free}))k /dev/zero > "$XDG_CACHE_HOME/filler"; TMPDIR="$XDG_CACHE_HOME" exec "$0" "$@""#
    );
    in_namespace(project, &script, &program())
}

/// The cache folder, as the server sees it.
fn cache(project: &Project, client: &Client) -> PathBuf {
    format!("/proc/{}/root{}", client.process.id(), project.cache().display()).into()
}

fn holds(folder: &Path, extension: &str) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.any(|path| path.extension().is_some_and(|it| it == extension) || holds(&path, extension))
}

#[test]
fn confined_to_a_full_disk_it_says_so_once_and_fills_the_cache_when_there_is_room() {
    for free in [0, 200] {
        let project = Project::new(SOURCE);
        let mut client = serves_as_usual(&mut on_full_disk(&project, free), &project, &["The disk is full"]);
        let cache = cache(&project, &client);
        assert!(!holds(&cache, "pch"));
        fs::remove_file(cache.with_file_name("filler")).unwrap();
        client
            .eventually("a full cache", |_| (holds(&cache, "pch") && holds(&cache, "segment")).then_some(()));
        assert_eq!(client.problems("main.cpp").len(), 1);
        assert_eq!(client.noted("window/showMessage").count(), 1);
    }
}

#[test]
fn confined_to_a_disk_too_small_for_a_preamble_neither_transport_crashes() {
    for transport in ["--workers=process", "--workers=in-process"] {
        let project = Project::new("//- a.cpp\n#include <string>\nint size = std::string().length;\n");
        let mut command = on_full_disk(&project, 1500);
        command.args([transport, "--clang-tidy=0", "--background-index=0"]);
        let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
        client.open("a.cpp");
        assert!(matches!(&client.problems("a.cpp")[..], [only] if only.contains("must be called")));
        client.told("The disk is full");
    }
}

#[test]
fn confined_to_a_full_disk_modules_and_clang_tidy_work() {
    let project = Project::new(
        "//- main.cpp\nimport half;\ndouble half = kOne / 2 * 1.0;\n//- half.cppm\nexport module half;\nexport int kOne = 1;\n",
    );
    for free in [0, 16] {
        let mut command = on_full_disk(&project, free);
        let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
        client.open("main.cpp");
        client.diagnostics_when("main.cpp", |found| !found.is_empty());
        let problems = client.problems("main.cpp");
        assert!(matches!(&problems[..], [only] if only.contains("integer division")), "{problems:?}");
        client.told("The disk is full");
        assert_eq!(client.shut_down(), Some(0));
    }
}

#[test]
fn confined_to_a_full_disk_the_index_alone_tells_and_is_stored_later() {
    let project = Project::new(SOURCE);
    let mut client =
        Client::spawn(&mut on_full_disk(&project, 0), &project.root).initialized(capabilities(), json!({}));
    client.indexed();
    client.told("The disk is full");
    let cache = cache(&project, &client);
    fs::remove_file(cache.with_file_name("filler")).unwrap();
    client.eventually("a stored index", |_| holds(&cache, "segment").then_some(()));
}

#[test]
fn confined_to_a_full_disk_check_works_and_index_fails() {
    let project = Project::new(SOURCE);
    assert_eq!(
        on_full_disk(&project, 0).args(["check", "tank.cpp"]).output().unwrap().status.code(),
        Some(0)
    );
    let output = on_full_disk(&project, 0).arg("index").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8(output.stderr).unwrap().contains("could not be stored, because the disk is full")
    );
}

fn limit_descriptors(client: &Client, limit: u32) {
    let (pid, limit) = (format!("--pid={}", client.process.id()), format!("--nofile={limit}:"));
    assert!(Command::new("prlimit").args([pid, limit]).status().unwrap().success());
}

#[test]
fn without_descriptors_references_fail_in_place_of_being_fewer() {
    let project = Project::new(SOURCE);
    let mut client = project.start_with(&["--background-index=1"]);
    client.indexed();
    client.open("main.cpp");
    client.sync();
    limit_descriptors(&client, 3);
    // The text stays, but only a read can tell.
    fs::write(project.path("tank.cpp"), fs::read(project.path("tank.cpp")).unwrap()).unwrap();
    let place = client.params_at("main.cpp", client.find("main.cpp", "level"));
    let error = client.try_request("textDocument/references", place.clone()).unwrap_err();
    assert_eq!(error["message"], "too many files are open");
    client.told("ulimit -n");

    limit_descriptors(&client, 256);
    client.eventually("every reference", |client| {
        let found = client.try_request("textDocument/references", place.clone()).ok()?;
        found.to_string().contains("tank.cpp").then_some(())
    });
}

#[test]
fn without_descriptors_libclang_is_not_called_missing_and_a_file_recovers() {
    let project = Project::new(SOURCE);
    let mut client = project.start();
    limit_descriptors(&client, 3);
    client.open("main.cpp");
    client.told("ulimit -n");
    client.diagnostics_when("main.cpp", |found| json!(found).to_string().contains("too many files are open"));

    limit_descriptors(&client, 256);
    client.diagnostics_when("main.cpp", |found| json!(found).to_string().contains("'undeclared'"));
    assert!(!json!(client.notes).to_string().contains("apt install"), "{:?}", client.notes);
}

#[test]
fn without_descriptors_a_header_is_not_called_missing() {
    let project = Project::new("//- a.c\nint a;\nint b = LATE;\n//- late.h\n#define LATE 1\n");
    let mut client = project.start_with(&["--workers=in-process"]);
    client.open("a.c");
    client.sync();
    limit_descriptors(&client, 3);
    client.replace("a.c", "int b", "#include \"late.h\"\nint b");
    assert_eq!(client.problems("a.c"), ["0:0 Too many files are open"]);
    limit_descriptors(&client, 256);
    client.diagnostics_when("a.c", <[_]>::is_empty);
}
