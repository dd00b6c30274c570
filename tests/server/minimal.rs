//! Poor surroundings: the server says what it has lost, and gives the same answers.

use std::fs;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use cofferd::internals::framing::frame;
use cofferd_worker::clang::{Library, Recovery};
use serde_json::json;

use crate::smoke::{SOURCE, program, work};
use crate::support::client::{Client, capabilities};
use crate::support::project::Project;

fn start(command: &mut Command, project: &Project) -> Client {
    Client::spawn(command.arg("--clang-tidy=0"), &project.root).initialized(capabilities(), json!({}))
}

/// Compares a server with one that lacks nothing, and returns it.
pub fn serves_as_usual(command: &mut Command, project: &Project, losses: &[&str]) -> Client {
    let mut poor = start(command, project);
    assert_eq!(work(&mut poor), work(&mut start(&mut project.command(program()), project)));
    assert_eq!(poor.request("cofferd/status", json!({}))["transport"], "process");
    losses.iter().for_each(|loss| println!("{}", poor.told(loss)));
    assert_eq!(poor.noted("window/showMessage").count(), losses.len(), "{:?}", poor.notes);
    poor
}

/// A folder that holds just the executable, libclang with its libraries and headers, and the project.
fn bare_root(project: &Project) -> PathBuf {
    let libraries = |program: &Path| {
        let listing = String::from_utf8(Command::new("ldd").arg(program).output().unwrap().stdout).unwrap();
        listing.split_whitespace().filter(|word| word.starts_with('/')).map(PathBuf::from).collect()
    };
    let root = project.home.path().join("root");
    fs::create_dir(&root).unwrap();
    let libclang = &Library::load(Recovery::Survive).unwrap().installation;
    let headers = libclang.resource_dir.as_ref().unwrap().join("include");
    let own = vec![libclang.path.clone(), headers, project.root.clone()];
    for path in [own, libraries(&libclang.path), libraries(&program())].concat() {
        assert!(
            Command::new("cp").args(["-rLu", "--parents"]).args([&path, &root]).status().unwrap().success()
        );
    }
    fs::copy(program(), root.join("cofferd")).unwrap();
    root
}

/// Runs a script with a user and mounts of its own.
pub fn in_namespace(project: &Project, script: &str, zero: &Path) -> Command {
    let mut command = project.command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", script]).arg(zero);
    command
}

const NO_INOTIFY: &str = "echo 0 > /proc/sys/user/max_inotify_instances";
const ONE_CPU: &str = r#"taskset -c "$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')""#;

#[test]
fn confined_to_a_chroot_with_no_shell_proc_home_or_inotify_nowhere_to_write_one_cpu_and_512_mib() {
    let project = Project::new(SOURCE);
    let script = format!(
        r#"{NO_INOTIFY}; mount --bind "$0" "$0"; mount -o remount,bind,ro "$0"; ulimit -v 524288
        exec {ONE_CPU} env -i "$(PATH=$PATH:/usr/sbin command -v chroot)" "$0" ./cofferd "$@""#
    );
    let mut command = in_namespace(&project, &script, &bare_root(&project));
    let client =
        serves_as_usual(&mut command, &project, &["no folder to write to", "no /proc", "cannot watch files"]);
    assert_eq!(client.shut_down(), Some(0));
}

#[test]
fn confined_without_inotify_or_its_watches_it_still_notices_a_change() {
    let no_watches = "echo 0 > /proc/sys/user/max_inotify_watches";
    for (limit, loss) in [(NO_INOTIFY, "cannot watch files"), (no_watches, "max_user_watches")] {
        let project = Project::new(SOURCE);
        let mut command = in_namespace(&project, &format!(r#"{limit}; exec "$0" "$@""#), &program());
        let mut client = serves_as_usual(&mut command, &project, &[loss]);
        project.write(
            "tank.h",
            "struct Tank { int level; };\n/// Tops it up.\nint fill(Tank &tank, int litres);\n",
        );
        client.eventually("the change", |client| {
            client.hover("main.cpp", "fill").contains("Tops it up").then_some(())
        });
    }
}

#[test]
fn confined_to_hosts_that_share_a_cache_each_removes_only_its_own_dead_sockets() {
    let project = Project::new("");
    let sockets = || fs::read_dir(project.cache().join("control")).unwrap().count();
    // A killed server's socket refuses connections, as one does that is alive on another host.
    let start_and_kill = |host: &str| {
        let mut command = project.command("unshare");
        command.args(["--map-root-user", "--uts", "sh", "-ec", r#"hostname "$0"; exec "$@""#, host]);
        drop(start(command.arg(program()).env_remove("XDG_RUNTIME_DIR"), &project));
        sockets()
    };
    assert_eq!(["one", "two", "one", "two"].map(start_and_kill), [1, 2, 2, 2]);
}

#[test]
fn with_no_home_the_cache_is_temporary() {
    let project = Project::new(SOURCE);
    let scratch = project.home.path().join("scratch");
    fs::create_dir(&scratch).unwrap();
    let mut command = project.command(program());
    let client = serves_as_usual(command.env_clear().env("TMPDIR", &scratch), &project, &["at each start"]);
    assert_eq!(client.shut_down(), Some(0));
    assert_eq!(fs::read_dir(scratch).unwrap().count(), 0);
}

#[test]
fn an_idle_master_is_small_and_never_wakes() {
    let project = Project::new(SOURCE);
    let mut client = start(&mut project.command(program()), &project);
    work(&mut client);
    let pid = client.process.id();
    let figure = |path: PathBuf, name: &str| -> Option<u64> {
        let status = fs::read_to_string(path.join("status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
    };
    let wakings = || -> u64 {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        threads.filter_map(|thread| figure(thread.path(), "voluntary_ctxt_switches:")).sum()
    };
    client.eventually("three seconds of sleep", |_| {
        let before = wakings();
        std::thread::sleep(Duration::from_secs(3));
        (wakings() == before).then_some(())
    });
    // A debug build's own code is several times as large.
    let kind = if std::env::var_os("COFFERD_TEST_PROGRAM").is_some() { "VmRSS:" } else { "RssAnon:" };
    let kib = figure(format!("/proc/{pid}").into(), kind).unwrap();
    println!("idle master, {kind} {kib} KiB");
    assert!(kib < 15 << 10);
}

#[test]
fn the_streams_may_be_one_socket() {
    let project = Project::new("");
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let (input, output) = (OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
    let mut server = project.command(program()).stdin(input).stdout(output).spawn().unwrap();
    let mut bytes = Vec::new();
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "shutdown"}),
        json!({"jsonrpc": "2.0", "method": "exit"}),
    ] {
        frame(message.to_string().as_bytes(), &mut bytes);
    }
    ours.write_all(&bytes).unwrap();
    let mut replies = String::new();
    ours.read_to_string(&mut replies).unwrap();
    assert!(replies.contains("hoverProvider") && replies.contains(r#""id":2"#), "{replies}");
    assert_eq!(server.wait().unwrap().code(), Some(0));
}
