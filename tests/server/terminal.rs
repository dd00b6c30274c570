//! The subcommands, run as a script would run them.

use serde_json::{Value, json};

use crate::support::project::{Project, SERVER};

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
    assert_eq!((code, files), (1, vec!["crash.c", "m.cppm"]), "{output}");
}

#[test]
fn misuse_is_refused_with_its_cause() {
    let project = Project::bare("//- a.c\nint a;\n");
    for (arguments, cause) in [
        ("check absent.c", "absent.c: No such file"),
        ("check --jsno a.c", "--jsno: there is no such flag"),
        ("check", "no compile_commands.json"),
        ("index", "no compile_commands.json"),
        ("query friends a", "symbol|definition"),
    ] {
        let (code, _, error) = run(&project, "", arguments);
        assert!(code == 2 && error.contains(cause), "{arguments}: {code} {error}");
    }
    assert!(run(&project, "", "query --help").1.starts_with("cofferd query [--json] symbol|"));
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
fn query_asks_the_running_server_which_knows_unsaved_text() {
    let project = Project::new(SHOP);
    let mut client = project.start_with(&["--background-index"]);
    client.open("src/main.cpp");
    client.replace("src/main.cpp", "int total()", "int unsaved;\nint total()");
    client.sync();
    assert_eq!(run(&project, "", "query definition unsaved").1, "src/main.cpp:2:5: definition of unsaved\n");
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
