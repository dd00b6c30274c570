//! The background index: it starts unasked, survives restarts and faults, and follows the disk.

use std::fs;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::project::{Project, SERVER};

const ROCKET: &str = "//- api.h\nvoid launch_rocket(void);\n//- main.c\n#include \"api.h\"\nvoid launch_rocket(void) {}\n\
                      //- pad.c\nint launch_pad;\n";

fn start(project: &Project) -> Client {
    project.start_with(&["--background-index=1"])
}

fn indexed(project: &Project) -> Client {
    let mut client = start(project);
    client.indexed();
    client
}

/// Each as `SCOPE NAME FILE:LINE`, best first.
fn symbols(client: &mut Client, query: &str) -> Vec<String> {
    let describe = |symbol: &Value| {
        let text = |pointer| symbol.pointer(pointer).unwrap().as_str().unwrap();
        let file = text("/location/uri").rsplit("/project/").next().unwrap();
        let line = &symbol["location"]["range"]["start"]["line"];
        format!("{} {} {file}:{line}", text("/containerName"), text("/name")).trim().to_owned()
    };
    client
        .request("workspace/symbol", json!({"query": query}))
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

fn wait_for_symbols(client: &mut Client, query: &str, expected: &[&str]) {
    client.eventually(&format!("{expected:?}"), |client| (symbols(client, query) == expected).then_some(()));
}

/// How many units the first progress bar counted.
fn units_indexed(client: &Client) -> Option<&str> {
    let mut reports = client.noted("$/progress").filter(|it| it["token"] == "backgroundIndexProgress");
    reports.rfind(|it| it["value"]["kind"] == "report")?["value"]["message"].as_str()?.split('/').next()
}

#[test]
fn symbols_are_found_with_no_file_open_and_after_a_restart() {
    let project = Project::new(ROCKET);
    let mut client = indexed(&project);
    assert_eq!(symbols(&mut client, "lr"), ["launch_rocket main.c:1"]);
    client.shut_down();

    project.write("pad.c", "\nint launch_pad;\n");
    let mut client = start(&project);
    assert_eq!(symbols(&mut client, "lr"), ["launch_rocket main.c:1"]);
    client.indexed();
    assert_eq!(symbols(&mut client, "launch_pad"), ["launch_pad pad.c:1"]);
    assert!(matches!(units_indexed(&client), None | Some("1")));
}

#[test]
fn a_query_may_name_scopes() {
    let project = Project::new(
        "//- a.cpp\nint size;\nnamespace a { int size;\nnamespace b { struct Box { int size; }; } }\n",
    );
    let mut client = indexed(&project);
    assert_eq!(symbols(&mut client, "size"), ["size a.cpp:0", "a size a.cpp:1", "a::b::Box size a.cpp:2"]);
    assert_eq!(symbols(&mut client, "a::size"), ["a size a.cpp:1", "a::b::Box size a.cpp:2"]);
    assert_eq!(symbols(&mut client, "a::Box::"), ["a::b::Box size a.cpp:2"]);
    assert_eq!(symbols(&mut client, "::size"), ["size a.cpp:0"]);
    let limited = client.request("workspace/symbol", json!({"query": "", "limit": 2}));
    assert_eq!(limited.as_array().unwrap().len(), 2);
}

#[test]
fn it_follows_the_disk_without_the_editor() {
    let project = Project::new(&format!("{ROCKET}//- late.c\n#include \"made/later.h\"\n"));
    let mut client = indexed(&project);
    project.write("pad.c", "int launch_site;\n");
    wait_for_symbols(&mut client, "launch_s", &["launch_site pad.c:0"]);
    assert_eq!(symbols(&mut client, "launch_pad"), [""; 0]);

    project.write("made/later.h", "int generated;\n#ifdef FLAG\nint flagged;\n#endif\n");
    wait_for_symbols(&mut client, "generated", &["generated made/later.h:0"]);

    fs::rename(project.path("pad.c"), project.path("site.c")).unwrap();
    assert_eq!(symbols(&mut client, "launch_s"), [""; 0]);
    project.describe(&["site.c", "late.c"], &["-DFLAG"]);
    wait_for_symbols(&mut client, "launch", &["launch_site site.c:0"]);
    wait_for_symbols(&mut client, "flagged", &["flagged made/later.h:2"]);
}

#[test]
fn with_only_compile_flags_every_source_that_they_govern_is_indexed() {
    let project = Project::new(
        "//- compile_flags.txt\n-DNAME=launch_rocket\n//- src/main.c\nint NAME;\n\
         //- tool/compile_flags.txt\n-DNAME=launch_tool\n//- tool/main.c\nint NAME;\n\
         //- build/made.c\nint launch_made;\n//- .git/old.c\nint launch_old;\n",
    );
    let mut client = indexed(&project);
    assert_eq!(symbols(&mut client, "launch"), ["launch_rocket src/main.c:0", "launch_tool tool/main.c:0"]);
    project.write("src/new.c", "int landing;\n");
    wait_for_symbols(&mut client, "landing", &["landing src/new.c:0"]);
    project.write("later/deep/more.cc", "int orbit;\n");
    wait_for_symbols(&mut client, "orbit", &["orbit later/deep/more.cc:0"]);
}

#[test]
fn unsaved_buffers_are_searched_but_never_stored() {
    let project = Project::new(ROCKET);
    let mut client = indexed(&project);
    client.open_with("pad.c", "\nint launch_draft;\n");
    client.sync();
    assert_eq!(symbols(&mut client, "launch_"), ["launch_draft pad.c:1", "launch_rocket main.c:1"]);
    client.close("pad.c");
    assert_eq!(symbols(&mut client, "launch_"), ["launch_pad pad.c:0", "launch_rocket main.c:1"]);
}

#[test]
fn a_unit_that_defeats_clang_is_named_once_and_tried_again_when_it_changes() {
    let project = Project::new(&format!("{ROCKET}//- bad.c\n#pragma clang __debug crash\n"));
    let mut client = indexed(&project);
    assert!(client.told("bad.c").contains("not indexed"));
    project.write("pad.c", "int launch_site;\n");
    wait_for_symbols(&mut client, "launch", &["launch_rocket main.c:1", "launch_site pad.c:0"]);
    project.write("bad.c", "int mended;\n");
    wait_for_symbols(&mut client, "mended", &["mended bad.c:0"]);
    assert_eq!(client.noted("window/showMessage").filter(|it| it.to_string().contains("bad.c")).count(), 1);
}

#[test]
fn it_can_be_turned_off_for_some_files_or_for_all() {
    let project = Project::new(&format!(
        "{ROCKET}//- .clangd\nIf: {{PathMatch: pad.c}}\nIndex: {{Background: Skip}}\n"
    ));
    assert_eq!(symbols(&mut indexed(&project), "launch"), ["launch_rocket main.c:1"]);
    let mut client = project.start();
    client.open("pad.c");
    client.sync();
    assert_eq!(symbols(&mut client, "launch"), ["launch_pad pad.c:0"]);
}

#[test]
fn importers_follow_an_interface_that_no_database_lists() {
    let project = Project::bare(
        "//- main.cpp\nimport shop;\nauto due = total(1);\n//- shop.cppm\nexport module shop;\nexport int total(int);\n",
    );
    project.describe(&["main.cpp"], &[]);
    let mut client = indexed(&project);
    assert_eq!(symbols(&mut client, "total"), ["total shop.cppm:1"]);
    client.open("shop.cppm");
    let uses = |client: &mut Client| {
        client.at("references", "shop.cppm", "total").to_string().matches("main.cpp").count()
    };
    assert_eq!(uses(&mut client), 1);
    client.replace("shop.cppm", "(int)", "(long)");
    client.save("shop.cppm");
    client.sync();
    client.eventually("a reference to the new function", |client| (uses(client) == 1).then_some(()));
}

/// The exit code of `cofferd ARGUMENTS`, and all that it printed.
fn run(project: &Project, arguments: &[&str]) -> (Option<i32>, String) {
    let output = project.command(SERVER).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Eight units that share a layer, a macro and a static function.
fn fleet() -> Project {
    let unit = |number| {
        format!("//- ship{number}.c\n#include <sea.h>\nint ship{number}(void) {{ return knots(FULL); }}\n")
    };
    let (units, padding) = ((0..8).map(unit).collect::<String>(), " ".repeat(1_100_000));
    let project = Project::bare(&format!(
        "//- include/sea.h\n#pragma once\n#include <stddef.h>\n#define FULL 9\n\
         static int knots(int speed) {{ return speed; }}\n/*{padding}*/\n{units}"
    ));
    let names: Vec<_> = (0..8).map(|number| format!("ship{number}.c")).collect();
    project.describe(&names.iter().map(String::as_str).collect::<Vec<_>>(), &["-I@ROOT@/include"]);
    project
}

#[test]
fn an_index_without_shortcuts_gives_the_same_answers() {
    let [on, off] = ["--shortcuts=1", "--shortcuts=0"].map(|flag| {
        let project = fleet();
        assert_eq!(run(&project, &["index", flag]), (Some(0), "8 of 8 units are indexed.\n".into()));
        run(&project, &["query", "references", "knots", flag]).1
    });
    assert_eq!(on.lines().count(), 9, "{on}");
    assert_eq!(on, off);
}

#[test]
fn shards_from_gnu_parallel_answer_at_another_path_as_a_local_index_does() {
    let (farm, laptop, alone) = (fleet(), fleet(), fleet());
    let mut parallel = farm.command("parallel");
    parallel
        .env("PARALLEL_HOME", farm.home.path())
        .args([SERVER, "index", "--shard", "{}/2", "--export", "{}.index"]);
    let output = parallel.args([":::", "1", "2"]).output().expect("GNU parallel");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "4 of 4 units are indexed.\n".repeat(2));

    for project in [&laptop, &alone] {
        project.write("ship5.c", "#include <sea.h>\n\nint refitted(void) { return knots(FULL); }\n");
    }
    let exports = ["1.index", "2.index"].map(|name| farm.path(name).display().to_string());
    let (code, printed) = run(&laptop, &["index", "--log=info", "--import", &exports[0], &exports[1]]);
    assert_eq!(code, Some(0), "{printed}");
    assert!(
        printed.contains("The imports matched 7.") && printed.contains("1 of 8 units are to be"),
        "{printed}"
    );
    for (question, name, lines) in
        [("references", "knots", 9), ("references", "FULL", 9), ("symbol", "ship", 7)]
    {
        let answer = run(&laptop, &["query", question, name]);
        assert_eq!(answer.1.lines().count(), lines, "{}", answer.1);
        assert_eq!(answer, run(&alone, &["query", question, name]));
    }
}

#[test]
fn an_export_that_cannot_be_used_is_named_and_changes_nothing() {
    let project = Project::new(ROCKET);
    assert_eq!(run(&project, &["index", "--shard=1/1", "--export=good"]).0, Some(0));
    let good = fs::read(project.path("good")).unwrap();
    let flipped = |places: &[usize]| {
        let mut bytes = good.clone();
        places.iter().for_each(|&place| bytes[place] ^= 1);
        bytes
    };
    // The trailer ends with the version, and with a checksum that has the version mixed in.
    let other_version = flipped(&[good.len() - 16, good.len() - 8]);
    for (bytes, cause) in
        [(flipped(&[20]), "damaged"), (good[..99].to_vec(), "damaged"), (other_version, "another version")]
    {
        fs::write(project.path("bad"), bytes).unwrap();
        let (code, printed) = run(&project, &["index", "--import", "good", "bad"]);
        assert!(code == Some(2) && printed.contains("/bad: ") && printed.contains(cause), "{printed}");
        assert_eq!(fs::read_dir(project.cache().join("index")).unwrap().count(), 1);
    }
    assert!(run(&project, &["index", "--shard=0/2"]).1.contains("K from 1 to N"));
    assert!(run(&project, &["index", "--shard=1/2"]).1.contains("needs --export"));
    assert_eq!(run(&project, &["index", "--shard=1/9", "--export=empty"]).1, "0 of 0 units are indexed.\n");
    assert!(run(&project, &["index", "--import", "empty", "good"]).1.contains("matched 2"));
}

#[test]
fn references_are_whole_although_a_segment_is_found_damaged() {
    let project = Project::new(&format!(
        "{ROCKET}//- user.c\n#include \"api.h\"\nvoid go(void) {{ launch_rocket(); }}\n"
    ));
    let damage = |spoil: fn(&mut [u8])| {
        let stores = fs::read_dir(project.cache().join("index")).unwrap();
        for segment in stores.flat_map(|store| fs::read_dir(store.unwrap().path()).unwrap()) {
            let path = segment.unwrap().path();
            // A merge may have just removed it.
            let Ok(mut bytes) = fs::read(&path) else { continue };
            spoil(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
    };
    let [in_rows, in_head]: [fn(&mut [u8]); 2] = [|it| it[0] ^= 1, |it| it[it.len() - 1] ^= 1];
    let assert_whole = |client: &mut Client| {
        client.open("main.c");
        let found = client.at("references", "main.c", "launch_rocket");
        assert!(found.to_string().contains("user.c"), "{found}");
    };
    let mut client = indexed(&project);
    damage(in_rows);
    assert_whole(&mut client);
    client.shut_down();
    for spoil in [in_rows, in_head] {
        damage(spoil);
        assert_whole(&mut start(&project));
    }
}
