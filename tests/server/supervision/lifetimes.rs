//! Workers that are killed, and a master that is.

use std::fs;

use libc::{SIGCONT, SIGINT, SIGKILL, SIGSTOP, SIGTERM};

use super::{ENDLESS_STEPS, SPINNING, pid, running, scripted_worker, status, workers};
use crate::support::client::Client;
use crate::support::processes::{family, signal};
use crate::support::project::{Project, SERVER};
use crate::support::vitals::{own_descriptors, state};

const COUNTER: &str = "//- main.cpp
#include \"counter.h\"
int count(Counter counter) {
  int total = counter.value;
  return total;
}
//- counter.h
struct Counter { int value; };
";

#[test]
fn killing_or_suspending_any_worker_while_typing_loses_nothing() {
    let project = Project::new(COUNTER);
    let mut client = project.start();
    client.open("main.cpp");
    for (round, blow) in [SIGKILL, SIGSTOP, SIGKILL, SIGKILL].into_iter().enumerate() {
        client.sync();
        let victims: Vec<_> = workers(&mut client).iter().filter_map(pid).collect();
        client.replace("main.cpp", "  return", &format!("  int typed{round} = total;\n  return"));
        victims.into_iter().for_each(|victim| signal(victim, blow));
        client.replace("main.cpp", "  return", &format!("  total += typed{round};\n  return"));
        assert!(
            client.hover("main.cpp", &format!("+= $0typed{round}")).contains(&format!("int typed{round}"))
        );
        let offered = client.at("completion", "main.cpp", "counter.$0value");
        assert_eq!(offered["items"][0]["filterText"], "value", "{offered}");
        assert_eq!(client.problems("main.cpp"), [""; 0]);
    }
    assert_eq!(status(&mut client)["transport"], "process");
}

#[test]
fn dead_workers_leave_no_zombie_and_no_descriptor() {
    let project = Project::new(COUNTER);
    let mut client = project.start();
    client.open("main.cpp");
    let master = client.process.id();
    client.sync();
    let before = own_descriptors(master);
    for _ in 0..4 {
        let victims = family(master).split_off(1);
        victims.iter().for_each(|&victim| signal(victim, SIGKILL));
        client.eventually("the reaping", |_| victims.iter().all(|&it| state(it).is_none()).then_some(()));
        assert!(client.hover("main.cpp", "total").contains("int total"));
        client.sync();
    }
    client
        .eventually("no more descriptors than before", |_| (own_descriptors(master) <= before).then_some(()));
}

/// A server in mid-parse whose workers have each started a program, and the pids of all below it.
fn busy() -> (Project, Client, Vec<u32>) {
    let project = Project::bare(&format!("//- main.cpp\n{SPINNING}"));
    project.describe(&["main.cpp"], &[ENDLESS_STEPS]);
    let worker = scripted_worker(&project, &format!("sleep 600 >/dev/null &\nexec '{SERVER}' \"$@\""));
    let mut client = project.start_with(&[&worker]);
    client.open("main.cpp");
    let parsing = running(&mut client, "parse", "main.cpp");
    assert_eq!(family(parsing).len(), 2);
    assert_eq!(fs::read_to_string(format!("/proc/{parsing}/oom_score_adj")).unwrap(), "1000\n");
    let below = family(client.process.id()).split_off(1);
    (project, client, below)
}

fn await_end(client: &mut Client, processes: &[u32]) {
    let has_ended = |&pid: &u32| state(pid).is_none_or(|state| state == 'Z');
    client.eventually("the end of all workers", |_| processes.iter().all(has_ended).then_some(()));
}

fn has_socket(project: &Project, client: &Client) -> bool {
    project.home.path().join(format!("cofferd/{}.sock", client.process.id())).exists()
}

#[test]
fn nothing_outlives_a_master_that_is_killed() {
    let (_project, mut client, below) = busy();
    client.process.kill().unwrap();
    await_end(&mut client, &below);
}

#[test]
fn nothing_outlives_the_end_of_the_input() {
    let (_project, mut client, below) = busy();
    client.close_input();
    assert_eq!(client.process.wait().unwrap().code(), Some(1));
    await_end(&mut client, &below);
}

#[test]
fn workers_ignore_an_interrupt_and_the_master_stops_cleanly() {
    let (project, mut client, below) = busy();
    let parsing = running(&mut client, "parse", "main.cpp");
    signal(parsing, SIGINT);
    assert_eq!(running(&mut client, "parse", "main.cpp"), parsing);
    assert!(has_socket(&project, &client));
    signal(client.process.id(), SIGINT);
    assert_eq!(client.process.wait().unwrap().code(), Some(130));
    assert!(state(parsing).is_none() && !has_socket(&project, &client));
    await_end(&mut client, &below);
}

#[test]
fn a_second_interrupt_stops_the_master_before_it_has_tidied_up() {
    let project = Project::new(COUNTER);
    let mut client = project.spawn(&[]);
    client.try_request("sync", ().into()).unwrap_err();
    // Both arrive before the loop runs again. Two pending signals of one kind would count as one.
    let master = client.process.id();
    signal(master, SIGSTOP);
    client.eventually("a suspended server", |_| (state(master) == Some('T')).then_some(()));
    [SIGINT, SIGTERM, SIGCONT].into_iter().for_each(|sent| signal(master, sent));
    assert!(matches!(client.process.wait().unwrap().code(), Some(130 | 143)));
    assert!(has_socket(&project, &client));
}

#[test]
fn the_server_exits_in_mid_parse_on_either_transport() {
    let project = Project::bare(&format!("//- main.cpp\n{SPINNING}"));
    project.describe(&["main.cpp"], &[ENDLESS_STEPS]);
    for transport in ["--workers=process", "--workers=in-process"] {
        let mut client = project.start_with(&[transport, "--background-index=1"]);
        client.open("main.cpp");
        client.eventually("a parse", |client| status(client).to_string().contains("\"parse\"").then_some(()));
        client.start("sync", ().into());
        client.request("shutdown", ().into());
        client.notify("exit", ().into());
        assert_eq!(
            client.eventually("the exit", |client| client.process.try_wait().unwrap()).code(),
            Some(0)
        );
    }
}
