//! Compile commands, configuration and compilation contexts.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::client::{Client, capabilities, describe};
use crate::support::project::Project;

const CLEAN: [&str; 0] = [];
const NEEDS_LEVEL: &str = "//- a.c\nint level = LEVEL;\n";

/// Each command's last word is its file.
fn database(commands: &[&str]) -> String {
    let entry = |command: &&str| json!({"directory": "@ROOT@", "file": command.rsplit(' ').next(), "command": command});
    Value::from_iter(commands.iter().map(entry)).to_string()
}

fn built_by(commands: &[&str], source: &str) -> Project {
    let project = Project::bare(source);
    project.write("compile_commands.json", &database(commands));
    project
}

fn open(project: &Project, file: &str) -> Client {
    let mut client = project.start();
    client.open(file);
    client
}

#[test]
fn flags_that_clang_refuses_show_no_error_and_the_rest_apply() {
    let flags = "-Werror -Wlogical-op -fconserve-stack -mno-such-thing -march=vendor9 -std=gnu++98x -fsanitize=bounds-strict";
    let project = built_by(&[&format!("gcc {flags} --target=vax-acme -DLEVEL=2 -c a.c")], NEEDS_LEVEL);
    let mut client = open(&project, "a.c");
    assert_eq!(client.problems("a.c"), CLEAN);
    client.replace("a.c", "LEVEL", "missing");
    assert_eq!(client.problems("a.c").len(), 1);
}

#[test]
fn a_project_runs_nothing_and_writes_nothing() {
    let project = built_by(
        &[
            "@ROOT@/gcc -MD -MF a.d --config=./more.cfg @more.rsp -fmodules -fmodules-cache-path=mods -o a.o -c a.c",
        ],
        "//- a.c\n#include <stddef.h>\nsize_t n;\n//- gcc\n#!/bin/sh\ntouch @ROOT@/ran\n//- more.cfg\n-MD -MF b.d\n//- more.rsp\n-MJ a.json\n",
    );
    std::fs::set_permissions(project.path("gcc"), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(open(&project, "a.c").problems("a.c"), CLEAN);
    assert_eq!(project.root.read_dir().unwrap().count(), 5);
}

#[test]
fn an_allowed_compiler_gives_its_headers_and_macros() {
    let project = built_by(
        &["@ROOT@/sdk/vendor-gcc -Werror -c a.c"],
        "//- a.c\n#include <board.h>\n#include <stdint.h>\nuint32_t pin = LED + __VENDOR__;\n//- sdk/include/board.h\n#define LED 13\n\
         //- sdk/vendor-gcc\n#!/bin/sh\nexec gcc -D__VENDOR__=1 -isystem @ROOT@/sdk/include \"$@\"\n",
    );
    std::fs::set_permissions(project.path("sdk/vendor-gcc"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut client = project.start_with(&[&format!("--query-driver={}/sdk/*", project.root.display())]);
    client.open("a.c");
    assert_eq!(client.problems("a.c"), CLEAN);
}

#[test]
fn a_database_that_appears_breaks_and_changes_is_followed() {
    let project = Project::bare(NEEDS_LEVEL);
    let mut client = open(&project, "a.c");
    assert_eq!(client.problems("a.c").len(), 1);
    client.told("CMAKE_EXPORT_COMPILE_COMMANDS");

    project.write("out/debug/compile_commands.json", &database(&["cc -DLEVEL=2 a.c"]));
    client.diagnostics_when("a.c", <[_]>::is_empty);
    project.write("out/debug/compile_commands.json", "[{\"dire");
    assert!(client.told("line 1 column 7").contains("out/debug/compile_commands.json"));
    assert_eq!(client.problems("a.c"), CLEAN);
    project.write("out/debug/compile_commands.json", &database(&["cc a.c"]));
    client.diagnostics_when("a.c", |found| found.len() == 1);
}

#[test]
fn configuration_is_reloaded_and_its_mistakes_are_shown_on_it() {
    let project = built_by(&["cc a.c"], NEEDS_LEVEL);
    project.write(".clangd", "CompileFlags:\n  Ad: -DX\n  Add: -DLEVEL=2\n");
    let mut client = open(&project, "a.c");
    let mistakes = |client: &Client| {
        let newest = client
            .noted("textDocument/publishDiagnostics")
            .rfind(|params| params["uri"] == client.uri(".clangd"));
        Vec::from_iter(newest.unwrap()["diagnostics"].as_array().unwrap().iter().map(describe))
    };
    assert_eq!(client.problems("a.c"), CLEAN);
    assert!(mistakes(&client)[0].starts_with("1:2 Unknown key 'Ad'"));

    std::fs::remove_file(project.path(".clangd")).unwrap();
    client.diagnostics_when("a.c", |found| found.len() == 1);
    assert_eq!(mistakes(&client), CLEAN);
    project.write("../config/clangd/config.yaml", "Diagnostics: {Suppress: undeclared_var_use}");
    assert_eq!(client.problems("a.c"), CLEAN);
}

#[test]
fn the_editor_can_give_the_flags() {
    let project = Project::bare("//- a.c\nint level = LEVEL;\n//- db/compile_flags.txt\n-DLEVEL=1\n");
    for options in
        [json!({"fallbackFlags": ["-DLEVEL=1"], "other": 1}), json!({"compilationDatabasePath": "db"})]
    {
        let mut client = project.spawn(&[]).initialized(capabilities(), options);
        client.open("a.c");
        assert_eq!(client.problems("a.c"), CLEAN);
        let command = json!({"workingDirectory": project.root, "compilationCommand": ["cc", "a.c"]});
        let changes = json!({project.path("a.c").to_str().unwrap(): command});
        client.notify(
            "workspace/didChangeConfiguration",
            json!({"settings": {"compilationDatabaseChanges": changes}}),
        );
        assert_eq!(client.problems("a.c").len(), 1);
    }
}

#[test]
fn files_that_are_not_self_contained_are_parsed_as_their_includer_sees_them() {
    let project = built_by(
        &["c++ -Wall -c all.cpp"],
        r#"//- all.cpp
typedef short slot_t;
#include "ring.h"
#include "box.h"
enum Colour {
#define X(name) name,
#include "colours.def"
};
#include "state.cpp"
#include "draw.cpp"
//- ring.h
struct Ring { slot_t slots[8]; };
//- box.h
template <class T> struct Box { T get(); T value; };
#include "box.tpp"
//- box.tpp
template <class T> T Box<T>::get() { return value; }
//- colours.def
X(red)
X(green)
//- state.cpp
static int frames;
//- draw.cpp
void draw() { frames++; }
"#,
    );
    let mut client = project.start();
    for file in ["ring.h", "box.tpp", "colours.def", "state.cpp", "draw.cpp"] {
        client.open(file);
        assert_eq!(client.problems(file), CLEAN, "{file}");
    }
    assert_eq!(client.at("definition", "draw.cpp", "frames")[0]["uri"], client.uri("state.cpp"));
    client.replace("ring.h", "8", "undeclared");
    assert_eq!(client.problems("ring.h"), ["0:27 Use of undeclared identifier 'undeclared'"]);
}

#[test]
fn a_part_of_a_header_only_library_is_parsed_inside_its_header() {
    let library = "//- box.hpp\n#pragma once\ntemplate <class T> struct Box { T get(); };\n#include \"box_impl.hpp\"\n\
                   //- box_impl.hpp\ntemplate <class T> T Box<T>::get() { return {}; }\n";
    for project in [Project::bare(library), built_by(&["c++ unrelated.cpp"], library)] {
        assert_eq!(open(&project, "box_impl.hpp").problems("box_impl.hpp"), CLEAN);
    }
}

#[test]
fn a_header_follows_its_includer_when_that_is_saved() {
    let project =
        built_by(&["cc a.c"], "//- a.c\n#define SIZE 1\n#include \"a.h\"\n//- a.h\nint slots[SIZE];\n");
    let mut client = open(&project, "a.h");
    assert_eq!(client.problems("a.h"), CLEAN);
    client.open("a.c");
    client.replace("a.c", "1", "missing");
    client.save("a.c");
    assert_eq!(client.problems("a.h").len(), 1);
    client.replace("a.c", "missing", "2");
    client.save("a.c");
    assert_eq!(client.problems("a.h"), CLEAN);
}

#[test]
fn a_system_header_is_parsed_as_the_file_that_led_to_it_sees_it() {
    let project = built_by(&["cc a.c"], "//- a.c\n#include <sys/stat.h>\nmode_t mode = __S_IFDIR;\n");
    let mut client = open(&project, "a.c");
    let header =
        client.at("definition", "a.c", "__S_IFDIR")[0]["uri"].as_str().unwrap().replace("file://", "");
    client.open(&header);
    assert_eq!(client.problems(&header), CLEAN);
    assert_eq!(client.noted("window/showMessage").count(), 0);
}

#[test]
fn a_header_that_its_includer_skips_still_shows_its_errors() {
    let source =
        "//- a.c\n#ifdef OTHER_SYSTEM\n#include \"other.h\"\n#endif\n//- other.h\nint x = missing;\n";
    assert_eq!(open(&built_by(&["cc a.c"], source), "other.h").problems("other.h").len(), 1);
}

#[test]
fn the_entry_that_works_is_chosen_and_the_user_can_switch() {
    let project = built_by(&["cc -o plain.o a.c", "cc -DLEVEL=2 -o level.o a.c"], NEEDS_LEVEL);
    let mut client = open(&project, "a.c");
    assert_eq!(client.problems("a.c"), CLEAN);
    let start = json!({"line": 0, "character": 0});
    let params = json!({
        "textDocument": {"uri": client.uri("a.c")},
        "range": {"start": start, "end": start},
        "context": {"diagnostics": [], "only": ["source"]},
    });
    let actions = client.request("textDocument/codeAction", params);
    assert_eq!(
        Vec::from_iter(actions.as_array().unwrap().iter().map(|action| &action["title"])),
        [
            "Parse this file with its database entry 1 (plain.o)",
            "Parse this file with its database entry 2 (level.o) (current)"
        ]
    );
    client.request("workspace/executeCommand", actions[0]["command"].clone());
    assert_eq!(client.problems("a.c").len(), 1);
}

const APPLICATION: &str = r#"//- CMakeLists.txt
cmake_minimum_required(VERSION 3.16)
project(app CXX)
add_executable(app src/main.cpp src/name.cpp)
target_include_directories(app PRIVATE include)
target_compile_definitions(app PRIVATE "GREETING=\"hello there\"")
target_compile_options(app PRIVATE -Wall -Werror -Wlogical-op -fconserve-stack)
target_precompile_headers(app PRIVATE include/common.h)
//- meson.build
project('app', 'cpp', default_options: ['werror=true'])
executable('app', 'src/main.cpp', 'src/name.cpp', include_directories: 'include', cpp_pch: 'pch/common_pch.h',
  cpp_args: ['-DGREETING="hello there"', '-Wlogical-op'])
//- Makefile
all:
	g++ -Iinclude -include common.h '-DGREETING="hello there"' -Werror -Wlogical-op -MMD src/main.cpp src/name.cpp
//- pch/common_pch.h
#include "common.h"
//- include/common.h
#ifndef COMMON_H
#define COMMON_H
#include <cstddef>
struct Name { const char *text; std::size_t length; };
#endif
//- include/name.h
#pragma once
Name name();
//- src/name.cpp
#include "name.h"
Name name() { return {GREETING, sizeof GREETING}; }
//- src/main.cpp
#include "name.h"
int main() { return name().length; }
"#;

fn assert_works_when_built_by(tool: &str, flags: &[&str]) {
    let project = Project::bare(APPLICATION);
    let output = project
        .command(tool)
        .args(flags)
        .env("CXX", "g++")
        .output()
        .expect("./x test installs the build tools");
    assert!(output.status.success(), "{output:?}");
    let mut client = project.start();
    for file in ["src/name.cpp", "src/main.cpp", "include/name.h", "include/common.h"] {
        client.open(file);
        assert_eq!(client.problems(file), CLEAN, "{file}");
    }
    assert_eq!(client.at("definition", "src/main.cpp", "length")[0]["uri"], client.uri("include/common.h"));
    client.replace("include/common.h", "std::size_t", "missing");
    assert!(client.problems("include/common.h").iter().any(|problem| problem.contains("missing")));
    assert_eq!(client.noted("window/showMessage").count(), 0);
}

#[test]
fn cmake_with_a_precompiled_header() {
    assert_works_when_built_by("cmake", &["-Bcmake-build-debug", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
}

#[test]
fn cmake_with_a_unity_build() {
    assert_works_when_built_by(
        "cmake",
        &["-Bout/build/unity", "-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_UNITY_BUILD=ON"],
    );
}

#[test]
fn meson_with_a_precompiled_header() {
    assert_works_when_built_by("meson", &["setup", "builddir"]);
}

#[test]
fn make_under_bear() {
    assert_works_when_built_by("bear", &["--", "make"]);
}
