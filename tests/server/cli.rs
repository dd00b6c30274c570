//! The command line of the real program.

use std::process::{Output, Stdio};

use serde_json::json;

use crate::support::client::{Client, capabilities};
use crate::support::project::{Project, SERVER};

fn run(project: &Project, flags: &[&str]) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } =
        project.command(SERVER).args(flags).stdin(Stdio::null()).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn the_version_names_cofferd_and_the_clangd_that_it_stands_in_for() {
    let project = Project::bare("");
    let (code, version, _) = run(&project, &["--version"]);
    assert_eq!(code, Some(0));
    assert!(
        version.starts_with("cofferd ") && version.contains("clangd version 22.1.0\nFeatures: "),
        "{version}"
    );
    assert!(
        project.start().info["serverInfo"]["version"].as_str().unwrap().starts_with("clangd version 22.1.0 ")
    );
}

#[test]
fn the_manual_lists_every_flag_of_the_help() {
    let (code, help, _) = run(&Project::bare(""), &["-h"]);
    let flags: Vec<_> =
        help.lines().filter_map(|line| line.strip_prefix("  --")?.split('=').next()).collect();
    assert_eq!((code, flags.contains(&"query-driver")), (Some(0), true));
    let manual = include_str!("../../docs/configuration.md");
    assert_eq!(Vec::from_iter(flags.iter().filter(|flag| !manual.contains(&format!("-{flag}")))), [&""; 0]);
}

#[test]
fn check_reports_errors_and_sets_the_exit_code() {
    let project =
        Project::new("//- good.c\nint f(void) { int unused; return 0; }\n//- bad.c\n\nint x = missing;\n");
    let (code, output, log) = run(&project, &["--check=bad.c", "--clang-tidy=0"]);
    assert_eq!((code, output.as_str()), (Some(3), ""));
    assert!(log.contains("[undeclared_var_use] Line 2: ") && log.contains("compile_commands.json"), "{log}");
    assert!(log.ends_with("All checks completed, 1 errors\n"), "{log}");

    let (code, _, log) = run(&project, &["--check=good.c", "--check-warnings", "--clang-tidy=0"]);
    assert_eq!((code, log.contains("[-Wunused-variable] Line 1: ")), (Some(0), true), "{log}");
    let (code, _, log) = run(&project, &["--check=absent.c"]);
    assert_eq!((code, log.contains("absent.c")), (Some(1), true), "{log}");
}

#[test]
fn a_server_is_quiet_unless_a_flag_is_wrong() {
    let project = Project::new("//- a.c\nint x = missing;\n");
    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut command = project.command(SERVER);
    command
        .env("CLANGD_FLAGS", "--log=info --frobnicate")
        .args(["--log=error", "--clang-tidy=0"])
        .stderr(log);
    let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
    client.open("a.c");
    assert_eq!(client.problems("a.c").len(), 1);
    assert_eq!(client.shut_down(), Some(0));
    let log = std::fs::read_to_string(project.path("log")).unwrap();
    assert!(log.starts_with("E[") && log.contains("--frobnicate") && log.lines().count() == 1, "{log}");
}

#[test]
fn paths_are_mapped_both_ways() {
    let project = Project::new("//- a.h\nint shared;\n//- a.c\n");
    let mut client = project.spawn(&[&format!("--path-mappings=/editor/side={}", project.root.display())]);
    client.root = "/editor/side".into();
    let mut client = client.initialized(capabilities(), json!({}));
    client.open_with("a.c", "#include \"a.h\"\nint *p = &shared;\n");
    assert_eq!(client.problems("a.c"), [""; 0]);
    assert_eq!(client.at("definition", "a.c", "shared")[0]["uri"], "file:///editor/side/a.h");
}
