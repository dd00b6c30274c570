//! C++20 modules, in projects that were never built.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use cofferd_worker::clang::{Library, Recovery};
use cofferd_worker::protocol::worker::Installation;
use serde_json::{Value, json};

use crate::support::client::{Client, capabilities, describe};
use crate::support::project::{Project, SERVER};
use crate::support::{processes, vitals};

const DIAMOND: &str = "//- main.cpp
import left;
import right;
int sum = from_left() + from_right() + kBase;
//- left.cppm
export module left;
export import base;
/// Comes from the left.
export int from_left() { return kBase; }
//- right.cpp
export module right;
import base;
export { int from_right() { return kBase; } }
//- base.cppm
module;
#include \"value.h\"
export module base;
export constexpr int kBase = VALUE;
//- value.h
#define VALUE 7
";

/// A module that takes Clang minutes to build.
const SLOW: &str = "export module slow;
constexpr long spin() { long sum = 0; for (long i = 0; i < 4000000000; ++i) sum ^= i; return sum; }
export constexpr long kSlow = spin();
";

fn opened(project: &Project, file: &str) -> Client {
    let mut client = project.start();
    client.open(file);
    client
}

fn libclang() -> &'static Installation {
    &Library::load(Recovery::Survive).unwrap().installation
}

/// Before version 20, Clang writes no file for a module with errors.
fn flawed_modules_serve() -> bool {
    libclang().major >= 20
}

fn built(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.cache().join("precompiled")).unwrap().map(|file| file.unwrap().path());
    let mut built: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "pcm")).collect();
    built.sort();
    built
}

fn file_and_line(location: &Value) -> String {
    format!(
        "{}:{}",
        location["uri"].as_str().unwrap().rsplit('/').next().unwrap(),
        location["range"]["start"]["line"]
    )
}

#[test]
fn a_diamond_is_built_once_and_reused_after_a_restart() {
    let project = Project::new(DIAMOND);
    assert_eq!(opened(&project, "main.cpp").problems("main.cpp"), [""; 0]);
    let times = || {
        built(&project).iter().map(|file| file.metadata().unwrap().modified().unwrap()).collect::<Vec<_>>()
    };
    let before = times();
    assert_eq!(before.len(), 3);
    let mut client = opened(&project, "main.cpp");
    client.open("left.cppm");
    assert_eq!((client.problems("main.cpp"), client.problems("left.cppm")), (vec![], vec![]));
    assert_eq!(times(), before);
}

#[test]
fn features_work_across_imports_and_inside_exports() {
    let project = Project::new(DIAMOND);
    let mut client = project.start_with(&["--background-index"]);
    client.indexed();
    client.open("main.cpp");
    assert!(client.hover("main.cpp", "from_left").contains("Comes from the left"));
    assert_eq!(file_and_line(&client.at("definition", "main.cpp", "from_right")[0]), "right.cpp:2");
    assert_eq!(file_and_line(&client.at("definition", "main.cpp", "import $0left")[0]), "left.cppm:0");

    let mut params = client.params_at("main.cpp", client.find("main.cpp", "kBase"));
    (params["context"], params["newName"]) = (json!({"includeDeclaration": true}), json!("kRoot"));
    let mut found: Vec<_> = client
        .request("textDocument/references", params.clone())
        .as_array()
        .unwrap()
        .iter()
        .map(file_and_line)
        .collect();
    found.sort();
    assert_eq!(found, ["base.cppm:3", "left.cppm:3", "main.cpp:2", "right.cpp:2"]);
    assert_eq!(client.request("textDocument/rename", params).to_string().matches("kRoot").count(), 4);

    let names = |list: Value| {
        list["items"].as_array().unwrap().iter().map(|it| it["filterText"].to_string()).collect::<String>()
    };
    assert!(names(client.at("completion", "main.cpp", "+ from_$0")).contains("from_right"));
    assert!(names(client.at("completion", "main.cpp", "import $0left")).contains("base"));

    client.open("right.cpp");
    assert_eq!(client.on("documentSymbol", "right.cpp")[0]["name"], "from_right");
    assert!(client.hover("right.cpp", "kBase").contains('7'));
    assert_eq!(client.on("semanticTokens/full", "right.cpp")["data"].as_array().unwrap().len(), 10);
}

#[test]
fn partitions_and_implementation_units() {
    let project = Project::new(
        "//- main.cpp\nimport shop;\nint due = total(Item{});\n\
         //- shop.cppm\nexport module shop;\nexport import :item;\nexport int total(Item item);\n\
         //- item.ixx\nexport module shop:item;\nexport struct Item { int price; };\n\
         //- tax.cpp\nmodule shop:tax;\nint tax(int price) { return price / 5; }\n\
         //- shop.cpp\nmodule shop;\nimport :tax;\nint total(Item item) { return tax(item.price); }\n\
         //- lone.cppm\nexport module lone;\nexport int lone();\nmodule :private;\nint lone() { return 1; }\n",
    );
    let mut client = project.start();
    for file in ["main.cpp", "shop.cppm", "item.ixx", "tax.cpp", "shop.cpp", "lone.cppm"] {
        client.open(file);
        assert_eq!(client.problems(file), [""; 0], "{file}");
    }
    client.replace("main.cpp", "total(Item{})", "tax(1)");
    assert_eq!(client.problems("main.cpp").len(), 1);
}

#[test]
fn an_edit_cascades_and_rebuilds_only_what_depends_on_it() {
    let project = Project::new(DIAMOND);
    let mut client = opened(&project, "main.cpp");
    assert!(client.hover("main.cpp", "kBase").contains('7'));
    project.write("value.h", "#define VALUE 88\n");
    client
        .eventually("the new value", |client| client.hover("main.cpp", "kBase").contains("88").then_some(()));
    assert_eq!(built(&project).len(), 6);

    client.open("left.cppm");
    client.replace("left.cppm", "from_left()", "from_left(int)");
    let found = client.diagnostics_when("main.cpp", |found| !found.is_empty());
    assert!(describe(&found[0]).starts_with("2:10 No matching function"));
    assert_eq!(built(&project).len(), 7);
}

#[test]
fn a_cycle_or_a_missing_module_is_named_on_the_import() {
    let project = Project::new(
        "//- main.cpp\nimport a;\n#if 0\nimport unused;\n#endif\nint one = from_a;\n\
         //- a.cppm\nexport module a;\nimport b;\nexport int from_a;\n\
         //- b.cppm\nexport module b;\nimport a;\n",
    );
    let mut client = opened(&project, "main.cpp");
    let is_only_problem = |client: &mut Client, expected: &str| {
        let problems = client.problems("main.cpp");
        assert_eq!((problems[0].as_str(), problems.len() == 1), (expected, flawed_modules_serve()));
    };
    is_only_problem(&mut client, "0:0 Modules import each other in a cycle: a -> b -> a");
    project.write("b.cppm", "export module b;\n#ifdef NEVER\nimport a;\n#endif\nimport c;\n");
    is_only_problem(&mut client, "0:0 Module 'c' not found: no file of the project declares it");
    project.write("c.cppm", "export module c;\n");
    client.diagnostics_when("main.cpp", <[_]>::is_empty);
    client.replace("main.cpp", "#if 0", "#if 1");
    assert_eq!(
        client.problems("main.cpp"),
        ["2:0 Module 'unused' not found: no file of the project declares it"]
    );
}

#[test]
fn importers_follow_headers_flags_and_a_lost_cache() {
    let project = Project::new(
        "//- main.cpp\nimport m;\nstatic_assert(kLevel == 2);\n\
         //- m.cppm\nmodule;\n#include \"outer.h\"\nexport module m;\nexport constexpr int kLevel = LEVEL;\n\
         //- outer.h\n#include \"made.h\"\n",
    );
    let mut client = opened(&project, "main.cpp");
    assert_ne!(client.problems("main.cpp"), [""; 0]);
    project.write("made.h", "#ifndef LEVEL\n#define LEVEL 2\n#endif\n");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
    fs::remove_dir_all(project.cache().join("precompiled")).unwrap();
    client.replace("main.cpp", "== 2", "== 3");
    assert!(client.problems("main.cpp")[0].contains("Static assertion"));
    project.write(".clangd", "If: {PathMatch: m.cppm}\nCompileFlags: {Add: -DLEVEL=3}\n");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
}

#[test]
fn an_interface_with_errors_still_serves() {
    let project = Project::new(
        "//- main.cpp\nimport m;\nint one = good();\n//- m.cppm\nexport module m;\nexport Bad bad;\nexport int good();\n",
    );
    let mut client = opened(&project, "main.cpp");
    let found = client.diagnostics("main.cpp");
    assert!(describe(&found[0]).contains("m.cppm:2:8: error: unknown type name 'Bad'"), "{found:?}");
    let serves = found.len() == 1
        && found[0]["severity"] == 2
        && client.hover("main.cpp", "good").contains("int good()");
    assert_eq!(serves, flawed_modules_serve());
}

#[test]
fn a_header_may_import_and_flags_may_differ() {
    let project = Project::new(
        r#"//- main.cpp
#include "use.h"
static_assert(kLevel == 3);
//- use.h
import m;
//- m.cppm
export module m;
export constexpr int kLevel = LEVEL;
//- compile_commands.json
[{"directory": "@ROOT@", "file": "main.cpp", "command": "c++ -std=c++23 -fno-exceptions -fmodule-file=m=stale.pcm -c main.cpp"},
 {"directory": "@ROOT@", "file": "m.cppm", "command": "g++ -std=c++20 -fmodules-ts -fmodule-mapper=m.map -DLEVEL=3 -x c++ -c m.cppm"}]
//- stale.pcm
not a module
"#,
    );
    let mut client = opened(&project, "main.cpp");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
    project.write("m.cppm", "export module m;\nexport constexpr int kLevel = 4;\n");
    assert_eq!(client.problems("main.cpp").len(), 1);
}

#[test]
fn a_file_whose_headers_no_longer_import_gets_its_preamble_back() {
    let project = Project::new(
        "//- main.cpp\n#include \"use.h\"\nint one = kOne;\n//- use.h\nimport m;\n\
         //- plain.h\nconst int kOne = 1;\n//- m.cppm\nexport module m;\nexport const int kOne = 1;\n",
    );
    let mut client = opened(&project, "main.cpp");
    let mut builds_preamble = |change: &dyn Fn(&mut Client)| {
        let count = |client: &mut Client| {
            assert_eq!(client.problems("main.cpp"), [""; 0]);
            let preambles = &client.request("cofferd/status", json!({}))["preambles"];
            preambles["built"].as_u64().unwrap() + preambles["cacheHits"].as_u64().unwrap()
        };
        let before = count(&mut client);
        change(&mut client);
        count(&mut client) > before
    };
    assert!(builds_preamble(&|client| client.replace("main.cpp", "use.h", "plain.h")));
    builds_preamble(&|client| client.replace("main.cpp", "plain.h", "use.h"));
    assert!(!builds_preamble(&|client| client.replace("main.cpp", "int one", "int uno")));
    assert!(builds_preamble(&|_| project.write("use.h", "#include \"plain.h\"\n")));
}

#[test]
fn without_clang_the_import_says_what_to_install() {
    let project = Project::new("//- main.cpp\nimport m;\n//- m.cppm\nexport module m;\n");
    let libclang = libclang();
    let alone = project.home.path().join("llvm/lib");
    fs::create_dir_all(alone.join("clang")).unwrap();
    symlink(&libclang.path, alone.join("libclang.so")).unwrap();
    symlink(libclang.resource_dir.as_ref().unwrap(), alone.join(format!("clang/{}", libclang.major)))
        .unwrap();
    let mut command = project.command(SERVER);
    command.env("LIBCLANG_PATH", alone).env("PATH", "").arg("--clang-tidy=0");
    let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
    client.open("main.cpp");
    let [problem] = &client.problems("main.cpp")[..] else { panic!() };
    let advice = format!("apt install clang-{}", libclang.major);
    assert!(problem.starts_with("0:0 Module 'm' cannot be built") && problem.contains(&advice), "{problem}");
}

#[test]
fn the_standard_library_can_be_imported() {
    let project = Project::new("//- main.cpp\nimport std;\nstd::vector<int> numbers{1, 2};\n");
    project.describe(&["main.cpp"], &["-std=c++23", "-stdlib=libc++"]);
    let mut client = opened(&project, "main.cpp");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
    assert!(client.hover("main.cpp", "vector").contains("class vector"));
}

fn slow_project() -> Project {
    let project =
        Project::new(&format!("//- main.cpp\nimport slow;\nlong value = kSlow;\n//- slow.cppm\n{SLOW}"));
    project.describe(&["main.cpp", "slow.cppm"], &["-fconstexpr-steps=2147483647"]);
    project
}

/// Opens a file that imports a slow module, and returns with the worker and the compiler that are building it.
fn in_mid_build() -> (Project, Client, u32, u32) {
    let project = slow_project();
    let mut client = opened(&project, "main.cpp");
    let (worker, compiler) = building(&mut client, 0);
    (project, client, worker, compiler)
}

fn building(client: &mut Client, other_than: u32) -> (u32, u32) {
    client.eventually("a compiler", |client| {
        let mut workers = processes::family(client.process.id()).into_iter().skip(1);
        workers.find_map(|worker| {
            Some((worker, *processes::family(worker).get(1).filter(|&&it| it != other_than)?))
        })
    })
}

fn wait_for_end(client: &mut Client, pid: u32) {
    let has_ended = || vitals::state(pid).is_none_or(|state| state == 'Z');
    client.eventually("the end of the compiler", |_| has_ended().then_some(()));
}

#[test]
fn a_build_that_nobody_waits_for_is_cancelled() {
    let (_project, mut client, _, compiler) = in_mid_build();
    client.replace("main.cpp", "import slow;", "long kSlow;");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
    wait_for_end(&mut client, compiler);
}

#[test]
fn a_check_that_is_cancelled_stops_its_builds() {
    let project = slow_project();
    let mut client = project.start();
    let id = client.start("cofferd/check", json!({"path": project.path("main.cpp")}));
    let (_, compiler) = building(&mut client, 0);
    client.notify("$/cancelRequest", json!({"id": id}));
    wait_for_end(&mut client, compiler);
}

#[test]
fn a_build_whose_worker_is_killed_runs_again() {
    let (_project, mut client, worker, compiler) = in_mid_build();
    processes::signal(worker, libc::SIGKILL);
    wait_for_end(&mut client, compiler);
    building(&mut client, compiler);
}

#[test]
fn a_first_build_starts_again_when_its_interface_changes() {
    let (project, mut client, _, compiler) = in_mid_build();
    let has_read_it = || cofferd_worker::os::usage(compiler).is_some_and(|it| it.cpu.as_millis() > 200);
    client.eventually("the compiler's loop", |_| has_read_it().then_some(()));
    project.write("slow.cppm", "export module slow;\nexport long kSlow;\n");
    client.diagnostics_when("main.cpp", <[_]>::is_empty);
}

#[test]
fn a_cmake_project_that_was_only_configured() {
    let lists = "cmake_minimum_required(VERSION 3.28)\nproject(demo CXX)\nset(CMAKE_CXX_STANDARD 20)\n\
                 add_executable(demo main.cpp)\ntarget_sources(demo PRIVATE FILE_SET CXX_MODULES FILES left.cppm right.cpp base.cppm)\n";
    let project = Project::bare(&format!("{DIAMOND}//- CMakeLists.txt\n{lists}"));
    let own = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/editors/bin/cmake");
    let mut cmake = project.command(if own.exists() { own } else { "cmake".into() });
    cmake.args(["-GNinja", "-Bbuild", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
    let output = cmake.env("CXX", libclang().own_program("clang++").unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut client = project.start();
    for file in ["main.cpp", "left.cppm", "right.cpp", "base.cppm"] {
        client.open(file);
        assert_eq!(client.problems(file), [""; 0], "{file}");
    }
}

#[test]
fn a_module_unit_has_a_preamble() {
    let project = Project::new(
        "//- list.cppm\nmodule;\n#include <vector>\nexport module list;\nimport base;\n\
         export int count(std::vector<int> all) { return all.size() + first(all); }\n\
         //- base.cppm\nmodule;\n#include <vector>\nexport module base;\n\
         export int first(std::vector<int> all) { return all[0]; }\n",
    );
    let mut client = project.start();
    client.open("list.cppm");
    assert_eq!(client.problems("list.cppm"), [""; 0]);
    assert!(client.hover("list.cppm", "size").contains("size_type"));
    client.replace("list.cppm", "all.size()", "all.weight()");
    let problems = client.problems("list.cppm");
    assert!(matches!(&problems[..], [only] if only.contains("weight")), "{problems:?}");
    assert_eq!(client.request("cofferd/status", json!({}))["preambles"]["built"], 1);
}
