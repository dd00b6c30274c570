//! Priorities with real processes. Only root can undo a nice, so root also runs these as another user.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use super::{ENDLESS_STEPS, SPINNING, running, status};
use crate::support::client::{Client, capabilities};
use crate::support::processes::family;
use crate::support::project::{Project, SERVER};
use crate::support::vitals::niceness;

const NOBODY: u32 = 65534;
const FILES: &str = "//- main.cpp
#include \"point.h\"
int across(Point point) { return point.x; }
//- point.h
struct Point { int x; };
";

/// Calls `check` with an indexing server that may run one Low job, for each user.
fn for_each_user(other_unit: &str, check: impl Fn(&Project, &mut Client)) {
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    for user in [None].into_iter().chain(is_root.then_some(Some(NOBODY))) {
        let project = Project::bare(&format!("{FILES}//- other.cpp\n{other_unit}"));
        project.describe(&["main.cpp", "other.cpp"], &[ENDLESS_STEPS]);
        let mut command = project.command(SERVER);
        if let Some(user) = user {
            // The build folder may be closed to that user.
            let copy = project.home.path().join("server");
            assert!(project.command("cp").arg(SERVER).arg(&copy).status().unwrap().success());
            let mut chown = project.command("chown");
            assert!(
                chown.args(["-R", &user.to_string()]).arg(project.home.path()).status().unwrap().success()
            );
            command = project.command(copy);
            command.uid(user).gid(user);
        }
        command.args(["-j=1", "--job-timeout=3600", "--clang-tidy=0"]);
        let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
        client.open("main.cpp");
        client.sync();
        check(&project, &mut client);
    }
}

#[test]
fn while_a_niced_job_never_ends_requests_are_served_and_promote_what_they_wait_for() {
    for_each_user(SPINNING, |project, client| {
        let usual = niceness(client.process.id())[0];
        let indexing = client.eventually("a niced thread", |client| {
            let worker = running(client, "index", "other.cpp");
            niceness(worker).contains(&(usual + 10).min(19)).then_some(worker)
        });
        assert_eq!(niceness(indexing)[0], usual);
        assert!(client.at("completion", "main.cpp", "point.$0x").to_string().contains("\"x\""));

        let queued = status(client)["queuedLow"].as_u64();
        project.write("point.h", "struct Point { long x; };\n");
        client.eventually("a queued build", |client| {
            (status(client)["queuedLow"].as_u64() > queued).then_some(())
        });
        client.sync();
        assert!(client.hover("main.cpp", "point.$0x").contains("long x"));
        running(client, "index", "other.cpp");
    });
}

#[test]
fn no_thread_stays_niced_after_its_job() {
    for_each_user("int other;\n", |_, client| {
        client.indexed();
        assert!(client.at("completion", "main.cpp", "point.$0x").to_string().contains("\"x\""));
        let master = client.process.id();
        let usual = niceness(master)[0];
        let is_usual = |worker| niceness(worker).iter().all(|&nice| nice == usual);
        client.eventually("usual priorities", |_| {
            family(master).into_iter().skip(1).all(is_usual).then_some(())
        });
    });
}
