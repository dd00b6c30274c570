//! The subcommands, run as a script would run them.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::project::{Project, SERVER};
use crate::support::{processes, vitals};

const SHOP: &str = "//- src/till.cpp
#include \"shop.h\"
int shop::Till::total() const { return 1; }
//- src/main.cpp
#include \"shop.h\"
int total() { return 2; }
int main() { int unused; return shop::Till().total() + total(); }
//- src/shop.h
#pragma once
namespace shop { struct Till { int total() const; }; }
template <class T> int broken(T it) { return it.missing; }
";

/// The exit code, standard output and standard error.
fn run(project: &Project, folder: &str, arguments: &str) -> (i32, String, String) {
    let output = project
        .command(SERVER)
        .current_dir(project.path(folder))
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn check_fails_on_an_error_in_a_template_of_a_header() {
    let project = Project::new(SHOP);
    let warning = "src/main.cpp:3:18: warning: unused variable 'unused' [-Wunused-variable]\n";
    assert_eq!(run(&project, "", "check"), (0, warning.into(), "files: 2, errors: 0, warnings: 1\n".into()));

    project.write("src/till.cpp", "#include \"shop.h\"\nint one = broken(shop::Till());\n");
    let (code, output, _) = run(&project, "src", "check till.cpp");
    assert_eq!(code, 1);
    assert!(
        output.starts_with("shop.h:3:49: error: no member named 'missing' in 'shop::Till'\n"),
        "{output}"
    );
    assert!(output.contains("till.cpp:2:11: note: in instantiation"), "{output}");
    let listed: Value = serde_json::from_str(&run(&project, "src", "check --json till.cpp").1).unwrap();
    assert_eq!((&listed[0]["level"], &listed[0]["line"]), (&json!("error"), &json!(3)));
}

#[test]
fn check_builds_modules_and_fails_on_a_file_that_defeats_clang() {
    let project = Project::new(
        "//- a.cpp\nimport m;\nint a = f();\n//- m.cppm\nexport module m;\nexport int f() { return nope; }\n//- crash.c\n#pragma clang __debug crash\n",
    );
    let (code, output, _) = run(&project, "", "check");
    let files: Vec<_> = output.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!((code, files), (1, vec!["a.cpp", "crash.c", "m.cppm"]), "{output}");
    assert!(output.contains("error: Module 'm' has errors: "), "{output}");
}

#[test]
fn check_follows_the_imports_of_headers_and_names_a_missing_module() {
    let project = Project::new(
        "//- a.cpp\n#include \"use.h\"\n#if 0\nimport broken;\n#endif\nint a = f() + g();\n//- use.h\nimport m;\nimport n;\n\
         //- m.cppm\nexport module m;\nexport int f();\n//- n.cppm\nexport module n;\nexport int g();\n\
         //- broken.cppm\nexport module broken;\nBad bad;\n",
    );
    assert_eq!(
        run(&project, "", "check a.cpp"),
        (0, String::new(), "files: 1, errors: 0, warnings: 0\n".into())
    );
    project.write("m.cppm", "export module m;\nimport broken;\nexport int f();\n");
    let (code, output, _) = run(&project, "", "check a.cpp");
    assert!(code == 1 && output.contains("error: Module 'broken' has errors: "), "{output}");
    project.write("use.h", "import n;\nimport lost;\n");
    let (code, output, _) = run(&project, "", "check a.cpp");
    assert!(
        code == 1 && output.starts_with("use.h:2:8: error: Module 'lost' not found: no file"),
        "{output}"
    );
}

#[test]
fn check_uses_each_command_of_a_file_and_its_werror() {
    let project = Project::new(
        r#"//- a.c
#ifdef SECOND
int f(void) { int unused; return 0; }
#endif
//- compile_commands.json
[{"directory": "@ROOT@", "file": "a.c", "command": "cc -c a.c -o one.o"},
 {"directory": "@ROOT@", "file": "a.c", "command": "cc -DSECOND -Wall -Werror -c a.c -o two.o"}]
"#,
    );
    let (code, output, _) = run(&project, "", "check");
    assert_eq!(
        (code, output.as_str()),
        (1, "a.c:2:19: error: unused variable 'unused' [-Wunused-variable]\n")
    );
}

#[test]
fn check_finds_the_errors_of_the_code_generator() {
    let project = Project::new(
        "//- asm.c\nvoid f(void) { __asm__(\"frobnicate\"); }\n\
         //- alias.c\nvoid f(void) __attribute__((alias(\"nothing\")));\n\
         //- good.c\nvoid f(void) { __asm__(\"nop\"); }\n\
         //- ban.h\nvoid banned(void) __attribute__((error(\"use another\")));\n\
         //- ban.c\n#include \"ban.h\"\nvoid f(void) { banned(); }\n\
         //- halt.h\nstatic inline void halt(void) { __asm__(\"frobnicate\"); }\n\
         //- halt.c\n#include \"halt.h\"\nvoid f(void) { halt(); }\n\
         //- spin.cppm\nexport module spin;\nexport inline void spin() { asm(\"frobnicate\"); }\n\
         //- spin.cpp\nimport spin;\nvoid f() { spin(); }\n\
         //- glued.c\n#define GLUE(a, b) a##b\nvoid f(void) { GLUE(__as, m__)(\"frobnicate\"); }\n",
    );
    let failing = |arguments| {
        let output = run(&project, "", arguments).1;
        output.lines().map(|line| line.split(": error: ").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(failing("check asm.c alias.c good.c"), ["asm.c:1:24", "alias.c:1:29"]);
    assert_eq!(failing("check ban.c halt.c spin.cpp"), ["ban.c:2:16", "halt.h:1:41", "spin.cppm:2:33"]);
    assert_eq!(failing("check --generate-code good.c glued.c"), ["glued.c:2:32"]);
}

#[test]
fn check_follows_the_imports_in_headers() {
    let project = Project::new(
        "//- good.cppm\nexport module good;\nexport int one() { return 1; }\n\
         //- bad.cppm\nexport module bad;\nexport int two() { return typo; }\n\
         //- good.h\nimport good;\n//- bad.h\nimport bad;\n\
         //- over_good.cppm\nmodule;\n#include \"good.h\"\nexport module over_good;\nexport int three = one();\n\
         //- over_bad.cppm\nmodule;\n#include \"bad.h\"\nexport module over_bad;\n\
         //- passes.cpp\n#include \"good.h\"\nimport over_good;\nint sum = one() + three;\n\
         //- direct.cpp\n#include \"good.h\"\n#include \"bad.h\"\n\
         //- indirect.cpp\nimport over_bad;\n",
    );
    assert_eq!(run(&project, "", "check passes.cpp").0, 0);
    for file in ["direct.cpp", "indirect.cpp"] {
        let (code, output, _) = run(&project, "", &format!("check {file}"));
        assert!(code == 1 && output.contains("undeclared identifier 'typo'"), "{file}: {output}");
    }
}

#[test]
fn each_command_has_json_and_help() {
    let project = Project::new(SHOP);
    let _server = project.start();
    for (command, pointer, expected) in [
        ("index", "/units", json!(2)),
        ("check", "/0/flag", json!("-Wunused-variable")),
        ("query definition Till", "/0/line", json!(2)),
        ("doctor", "/faults", json!([])),
        ("status", "/0/root", json!(project.root)),
    ] {
        let (code, output, _) = run(&project, "", &format!("--json {command}"));
        let printed: Value = serde_json::from_str(&output).unwrap();
        assert_eq!((code, printed.pointer(pointer)), (0, Some(&expected)), "{command}");
        let (name, help) =
            (command.split(' ').next().unwrap(), run(&project, "", &format!("{command} --help")));
        assert!(help.0 == 0 && help.1.starts_with(&format!("cofferd {name} [--json]")), "{help:?}");
    }
}

#[test]
fn a_terminal_is_shown_progress_and_told_of_a_mistyped_command() {
    let on_terminal = |arguments: &str| {
        let project = Project::new(SHOP);
        let mut script = project.command("script");
        script.env("SHELL", "/bin/sh").env("SERVER", SERVER).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script =
            script.args(["-qec", &format!("\"$SERVER\" {arguments}"), "/dev/null"]).spawn().unwrap();
        let _open = script.stdin.take();
        let output = script.wait_with_output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    for (arguments, bar, last) in [
        ("check", "checking [###############               ] 1/2", "files: 2, errors: 0, warnings: 1"),
        ("index", "indexing [", "2 of 2 units are indexed."),
        ("query symbol Till", "indexing [", "src/shop.h:2:25: definition of shop::Till"),
    ] {
        let (code, shown) = on_terminal(arguments);
        assert!(code == 0 && shown.contains(bar) && shown.ends_with(&format!("{last}\r\n")), "{shown:?}");
    }
    let (code, shown) = on_terminal("chek");
    assert!(code == 2 && shown.contains("'chek'") && shown.contains("Commands:"), "{shown}");
}

#[test]
fn an_interrupt_ends_a_command_and_its_workers() {
    let project = Project::new("//- a.c\n#include \"never.h\"\n");
    assert!(project.command("mkfifo").arg("never.h").status().unwrap().success());
    let mut check = project.command(SERVER).arg("check").spawn().unwrap();
    // This returns once Clang is reading it.
    let _writer = std::fs::File::create(project.path("never.h")).unwrap();
    let workers = processes::family(check.id());
    processes::signal(check.id(), libc::SIGINT);
    assert_eq!(check.wait().unwrap().code(), Some(130));
    assert!(workers.len() > 1 && workers.into_iter().all(|pid| vitals::state(pid).is_none()));
}

#[test]
fn index_fails_on_a_unit_that_defeats_clang_but_not_on_one_that_is_left_out() {
    let project = Project::new("//- a.c\nint a;\n//- crash.c\n#pragma clang __debug crash\n");
    let (code, output, error) = run(&project, "", "index");
    assert!(
        code == 1 && output == "1 of 2 units are indexed.\n" && error.contains("crash.c"),
        "{output}{error}"
    );
    project.write(".clangd", "If: {PathMatch: crash.c}\nIndex: {Background: Skip}\n");
    let (code, output, _) = run(&project, "", "index");
    assert_eq!((code, output.as_str()), (0, "1 of 1 units are indexed. The configuration leaves out 1.\n"));
}

#[test]
fn without_libclang_a_command_cannot_be_carried_out() {
    let project = Project::new(SHOP);
    for arguments in ["check", "index", "query symbol Till"] {
        let output = project
            .command(SERVER)
            .args(arguments.split(' '))
            .env("LIBCLANG_PATH", "/nowhere")
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && error.contains("no libclang"), "{arguments}: {output:?}");
    }
}

#[test]
fn misuse_is_refused_with_its_cause() {
    let project = Project::bare("//- a.c\nint a;\n");
    for (arguments, cause) in [
        ("check absent.c", "absent.c: No such file"),
        ("check --jsno a.c", "--jsno: there is no such flag"),
        ("check", "no compile_commands.json"),
        ("index", "no compile_commands.json"),
        ("check .", ". is a folder"),
        ("check --shard=1/2 a.c", "check takes no --shard"),
        ("status now", "no argument such as now"),
        ("query friends a", "symbol|definition"),
    ] {
        let (code, _, error) = run(&project, "", arguments);
        assert!(code == 2 && error.contains(cause), "{arguments}: {code} {error}");
    }
}

#[test]
fn query_answers_from_the_stored_index() {
    let project = Project::new(SHOP);
    assert_eq!(run(&project, "", "index"), (0, "2 of 2 units are indexed.\n".into(), String::new()));
    let query = |arguments: &str| run(&project, "src", &format!("query {arguments}"));
    assert_eq!(query("definition Till::total").1, "till.cpp:2:17: definition of shop::Till::total\n");
    assert_eq!(query("callers ::total").1, "main.cpp:3:56: call of total in main\n");
    assert_eq!(query("references shop::Till::total").1.lines().count(), 3);
    assert_eq!(query("symbol shop::til").1, "shop.h:2:25: definition of shop::Till\n");
    assert_eq!(query("definition ill::total"), (1, String::new(), String::new()));
}

#[test]
fn query_finds_a_name_that_no_file_spells() {
    let project = Project::new("//- a.c\n#define CALL(name) void sys_##name(void) {}\nCALL(read)\n");
    assert_eq!(run(&project, "", "query definition sys_read").1, "a.c:2:1: definition of sys_read\n");
}

#[test]
fn query_asks_the_running_server_which_knows_unsaved_text() {
    let project = Project::new(SHOP);
    let mut client = project.start_with(&["--background-index"]);
    client.open("src/main.cpp");
    client.replace("src/main.cpp", "int total()", "int unsaved;\nint total()");
    client.sync();
    for question in ["query definition unsaved", "query symbol unsav"] {
        assert_eq!(run(&project, "", question).1, "src/main.cpp:2:5: definition of unsaved\n");
    }
}

#[test]
fn doctor_shows_what_is_used_and_what_to_fix() {
    let project = Project::new(SHOP);
    let (code, output, _) = run(&project, "", "doctor src/main.cpp");
    assert_eq!(code, 0, "{output}");
    for fact in ["libclang", "clang-format", "compile_commands.json", "-std=c++20 -Wall", "Nothing to fix."] {
        assert!(output.contains(fact), "{fact} in {output}");
    }
    project.write(".clangd", "CompileFlags:\n  Ad: -DX\n");
    let (code, output, _) = run(&project, "", "doctor src/main.cpp");
    assert!(code == 1 && output.contains(".clangd:2:"), "{output}");
    let output = project.command(SERVER).arg("doctor").env("LIBCLANG_PATH", "/nowhere").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("Fix: There is no libclang at LIBCLANG_PATH"));
}
