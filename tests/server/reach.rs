//! How far answers reach: into units that are not indexed yet, sources that no database lists, and other projects.

use serde_json::{Value, json};

use crate::support::client::{Client, capabilities};
use crate::support::project::Project;

fn start(project: &Project) -> Client {
    project.start_with(&["--background-index=1", "-j=1"])
}

/// Each as `FILE:LINE`, in the server's order.
fn places(list: &Value) -> Vec<String> {
    let place = |it: &Value| {
        let file = it["uri"].as_str().unwrap().rsplit("/project/").next().unwrap();
        format!("{file}:{}", it["range"]["start"]["line"])
    };
    list.as_array().unwrap().iter().map(place).collect()
}

fn references(client: &mut Client, file: &str, place: &str) -> Vec<String> {
    places(&client.at("references", file, place))
}

fn symbols(client: &mut Client, query: &str) -> Vec<String> {
    let found = client.request("workspace/symbol", json!({"query": query}));
    found.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

fn progress<'a>(client: &'a Client, token: &'a str) -> impl Iterator<Item = &'a Value> {
    client.noted("$/progress").filter(move |it| it["token"] == token).map(|it| &it["value"])
}

/// The first units never end, since they include a pipe that nobody writes to.
fn endless_project(source: &str) -> Project {
    let endless = (0..4).map(|number| format!("//- a/{number}.c\n#define PIPE \"../pipe\"\n#include PIPE\n"));
    let project = Project::new(&(endless.collect::<String>() + source));
    assert!(project.command("mkfifo").arg("pipe").status().unwrap().success());
    project
}

const DISK: &str = "//- m/disk.h\nvoid spin(void);\nvoid park(void);\n#define RESTART() spin()\n\
                    //- m/main.c\n#include \"disk.h\"\nvoid run(void) { spin(); park(); }\n\
                    //- x/park.c\n#include \"../m/disk.h\"\nvoid park(void) {}\n\
                    //- y/user.c\n#include \"../m/disk.h\"\nvoid use(void) { RESTART(); }\n\
                    //- z/far.c\nint far_away;\n//- z/timer.c\nvoid tick(void);\nvoid wait(void) { tick(); }\n";

#[test]
fn requests_are_answered_in_full_before_the_index_is_done() {
    let project = endless_project(DISK);
    let mut client = start(&project);
    client.open("m/main.c");
    assert_eq!(places(&client.at("definition", "m/main.c", "park")), ["x/park.c:1"]);

    let mut params = client.params_at("m/main.c", client.find("m/main.c", "spin"));
    params["partialResultToken"] = "parts".into();
    assert_eq!(client.request("textDocument/references", params), json!([]));
    let parts: Vec<_> = progress(&client, "parts").map(places).collect();
    assert_eq!(parts, [vec!["m/main.c:1", "m/disk.h:2"], vec!["y/user.c:1"]]);
    assert_eq!(symbols(&mut client, "faraw"), ["far_away"]);

    let output = project.command(crate::support::project::SERVER).args(["query", "callers", "tick"]).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), "z/timer.c:2:19: call of tick in wait\n");
    assert!(progress(&client, "cofferd/searching").any(|it| it["kind"] == "report"));
    assert!(progress(&client, "backgroundIndexProgress").all(|it| it["kind"] != "end"));
    assert_eq!(client.noted("window/showMessage").count(), 0);
}

#[test]
fn an_answer_that_is_not_whole_says_so() {
    let project = endless_project(DISK);
    let mut client = start(&project);
    assert_eq!(symbols(&mut client, "PIPE"), [""; 0]);
    client.told("may be incomplete: 4 files");
}

#[test]
fn a_source_that_the_database_leaves_out_is_indexed_once_it_spells_a_name_and_stays_so() {
    let project = Project::bare(
        "//- api.h\nvoid spin(void);\n//- main.c\n#include <api.h>\nvoid run(void) { spin(); }\n\
         //- tests/spin.c\n#include <api.h>\nvoid test_spin(void) { spin(); }\n//- tests/other.c\nint test_other;\n",
    );
    project.describe(&["main.c"], &["-I."]);
    let mut client = start(&project);
    client.indexed();
    assert_eq!(symbols(&mut client, "test_"), [""; 0]);
    client.open("main.c");
    let both = ["main.c:1", "tests/spin.c:1"];
    client.eventually("both uses", |client| (references(client, "main.c", "spin") == both).then_some(()));
    client.shut_down();

    let mut client = start(&project);
    client.indexed();
    assert_eq!(symbols(&mut client, "test_"), ["test_spin"]);
    project.write("tests/new.c", "int test_new;\n");
    client.eventually("the new file", |client| (symbols(client, "test_n") == ["test_new"]).then_some(()));
}

#[test]
fn a_name_that_many_left_out_sources_spell_sets_off_no_indexing_and_the_user_is_told() {
    let project = Project::bare(
        "//- api.h\nvoid spin(void);\n//- main.c\n#include <api.h>\nvoid run(void) { spin(); }\n",
    );
    for number in 0..9 {
        project.write(&format!("tests/{number}.c"), "#include <api.h>\nvoid test_spin(void) { spin(); }\n");
    }
    project.describe(&["main.c"], &["-I."]);
    let mut client = start(&project);
    client.indexed();
    client.open("main.c");
    assert_eq!(references(&mut client, "main.c", "spin"), ["main.c:1"]);
    client.told("9 files that may add to it");
    assert_eq!(references(&mut client, "main.c", "spin"), ["main.c:1"]);
}

#[test]
fn projects_share_only_the_symbols_of_headers_that_they_share() {
    let database = |folder| {
        format!(
            "//- {folder}/compile_commands.json\n[{{\"directory\": \"@ROOT@/{folder}\", \"file\": \"main.c\", \"command\": \"cc -c main.c\"}}]\n"
        )
    };
    let project = Project::bare(&format!(
        "//- pump/main.c\n#include \"../fan/fan.h\"\nvoid setup(void) {{}}\nvoid pump(void) {{ setup(); blow(); }}\n\
         //- fan/fan.h\nvoid blow(void);\n\
         //- fan/main.c\n#include \"fan.h\"\nvoid setup(void) {{}}\nvoid blow(void) {{ setup(); }}\n\
         //- lamp/main.c\nint shine;\n{}",
        ["pump", "fan", "lamp"].map(database).concat()
    ));
    let mut client = project.spawn(&["--background-index=1"]);
    let folders = ["pump", "fan", "lamp"].map(|name| json!({"uri": client.uri(name), "name": name}));
    client.request("initialize", json!({"capabilities": capabilities(), "workspaceFolders": folders[..2]}));
    client.notify("initialized", json!({}));
    client.indexed();
    client.open("pump/main.c");
    assert_eq!(references(&mut client, "pump/main.c", "setup"), ["pump/main.c:2"]);
    assert_eq!(places(&client.at("definition", "pump/main.c", "blow")), ["fan/main.c:2"]);

    let event = json!({"event": {"added": [folders[2]], "removed": [folders[1]]}});
    client.notify("workspace/didChangeWorkspaceFolders", event);
    client.eventually("the new folder", |client| (symbols(client, "shine") == ["shine"]).then_some(()));
    assert_eq!(places(&client.at("definition", "pump/main.c", "blow")), ["fan/fan.h:0"]);
}

#[test]
fn likely_references_follow_the_certain_ones() {
    let project = Project::new(
        "//- a.c\n#define NDEBUG\n#include <assert.h>\n#include \"wrap.h\"\nint ready(void);\nstruct s { int ready; };\n\
         void f(struct s *s) {\n  assert(ready());\n  assert(s->ready);\n  ready();\n}\n\
         //- wrap.h\n#define IS_READY ready()\n//- b.c\n#ifdef _WIN32\nint b(void) { return ready(); }\n#endif\n",
    );
    let mut client = start(&project);
    client.open("a.c");
    assert_eq!(references(&mut client, "a.c", "ready(void"), ["a.c:8", "a.c:6", "b.c:1", "wrap.h:0"]);
    assert_eq!(references(&mut client, "a.c", "ready; }"), ["a.c:7"]);
}
