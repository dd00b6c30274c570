//! What keeps a large project, a long session and a full cache in bounds. The benchmark `scale` times the same.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::client::{Client, capabilities};
use crate::support::processes::signal;
use crate::support::project::{Project, SERVER};

fn units(count: usize) -> Project {
    let unit = |it| format!("//- unit{it}.c\n#include \"limit.h\"\nint trunk{it} = LIMIT;\n");
    Project::new(&format!("//- limit.h\n#define LIMIT 11\n{}", (0..count).map(unit).collect::<String>()))
}

fn status(client: &mut Client) -> Value {
    client.request("cofferd/status", Value::Null)
}

fn symbols(client: &mut Client, query: &str) -> Vec<String> {
    let found = client.request("workspace/symbol", json!({"query": query}));
    found.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_branch_switch_is_one_round_of_work() {
    let project = units(40);
    let (log, mut command) = (project.home.path().join("log"), project.command(SERVER));
    command.args(["--log=info", "--clang-tidy=0"]).stderr(File::create(&log).unwrap());
    let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
    client.indexed();
    client.open("unit0.c");
    client.sync();
    client.notes.clear();

    let switch = |it| project.write(&format!("unit{it}.c"), &format!("int branch{it};\n"));
    // However slowly this test runs, the server sees the switch begin in earnest.
    signal(client.process.id(), libc::SIGSTOP);
    (1..30).for_each(switch);
    signal(client.process.id(), libc::SIGCONT);
    for unit in 30..40 {
        project.write("limit.h", &format!("#define LIMIT {unit}\n"));
        switch(unit);
        std::thread::sleep(Duration::from_millis(15));
    }
    client.indexed();
    assert_eq!(symbols(&mut client, "branch").len(), 39);
    assert!(client.hover("unit0.c", "trunk0").contains("39"));
    assert_eq!(status(&mut client)["preambles"]["built"], 2);
    let log = fs::read_to_string(log).unwrap();
    assert_eq!(log.matches("units are to be indexed").count(), 2, "{log}");
}

#[test]
fn a_hundred_open_files_are_parsed_and_held_a_few_at_a_time() {
    let project = units(100);
    let mut client = project.start();
    let most = |client: &mut Client, key: &str| {
        let status = status(client);
        status["workers"].as_array().unwrap().iter().map(|it| it[key].as_array().unwrap().len()).max()
    };
    (0..100).for_each(|it| client.open(&format!("unit{it}.c")));
    let sync = client.start("sync", Value::Null);
    while !client.replies.iter().any(|reply| reply["id"] == sync) {
        assert!(most(&mut client, "jobs") <= Some(4));
    }
    client.eventually("few ASTs", |client| (most(client, "documents") <= Some(3)).then_some(()));
    for unit in [0, 50, 99] {
        assert!(client.hover(&format!("unit{unit}.c"), "trunk").contains("11"));
    }
}

#[test]
fn among_thousands_of_matches_the_exact_and_the_used_come_first() {
    let names: String = (0..4000).map(|it| format!("int item_{it}(void);\n")).collect();
    let project =
        Project::new(&format!("//- a.c\n{names}int item;\nint f(void) {{ return item_2222(); }}\n"));
    let mut client = project.start_with(&["--background-index=1"]);
    client.indexed();
    let found = symbols(&mut client, "item");
    assert_eq!((found.len(), &found[..2]), (100, &["item", "item_2222"].map(String::from)[..]));
    assert_eq!(symbols(&mut client, "i3999"), ["item_3999"]);
}

#[test]
fn past_their_limit_the_nearest_references_are_kept() {
    let caller = |name| {
        format!("//- {name}.c\nint shared(void);\nstatic int f(void) {{ return shared() + shared(); }}\n")
    };
    let project = Project::new(&["a/far", "m/deep/er", "m/here", "m/near", "z/far"].map(caller).concat());
    let mut client = project.start_with(&["--background-index=1", "--limit-references=7"]);
    client.indexed();
    client.open("m/here.c");
    let found = client.at("references", "m/here.c", "shared");
    let file = |it: &Value| it["uri"].as_str().unwrap().rsplit("/project/").next().unwrap().to_owned();
    let mut files: Vec<_> = found.as_array().unwrap().iter().map(file).collect();
    assert_eq!(files.len(), 7);
    files.dedup();
    assert_eq!(files, ["m/here.c", "m/deep/er.c", "m/near.c", "a/far.c"]);
}

fn age(path: &Path, hours: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
}

/// A file of 1.5 GiB that takes no room, so that two fit in the cache and three do not.
fn fill(path: &Path, hours: u64) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::create(path).unwrap().set_len(1536 << 20).unwrap();
    age(path, hours);
}

#[test]
fn a_full_cache_loses_what_was_used_least_recently_and_nothing_in_use() {
    let project = units(1);
    let mut user = project.start_with(&["--background-index=1"]);
    user.open("unit0.c");
    user.sync();
    user.indexed();
    let folders = ["precompiled", "index"].map(|name| project.cache().join(name));
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let mut in_use: Vec<_> = folders.iter().flat_map(|folder| entries(folder)).collect();
    in_use.retain(|path| path.extension().is_none_or(|it| it == "pch" || it == "record"));
    in_use.iter().for_each(|path| age(path, 9));
    for (name, hours) in [("b", 1), ("d", 2), ("a", 3), ("c", 4)] {
        fill(&folders[0].join(name), hours);
        fill(&folders[1].join(name).join("rows.segment"), hours);
        age(&folders[1].join(name), hours);
    }

    let mut other = project.start();
    let left = |folder: &Path| ["a", "b", "c", "d"].map(|name| folder.join(name).exists());
    other.eventually("a trimmed cache", |_| (!left(&folders[1])[0]).then_some(()));
    assert_eq!(folders.each_ref().map(|folder| left(folder)), [[false, true, false, true]; 2]);
    assert!(in_use.len() >= 3 && in_use.iter().all(|path| path.exists()));
}
