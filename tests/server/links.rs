//! Symbolic links, where the folders in `tests/cases` cannot show the behaviour.

use std::os::unix::fs::symlink;

use crate::support::client::apply;
use crate::support::project::{Project, SERVER};

#[test]
fn the_settings_of_clang_format_and_clang_tidy_reach_a_linked_folder() {
    let project = Project::new(
        "//- .clang-format\nIndentWidth: 7\nAllowShortFunctionsOnASingleLine: None\n\
         //- .clang-tidy\nChecks: modernize-use-nullptr\n\
         //- ../outside/a.cpp\nint *f() { return 0; }\n\
         //- compile_flags.txt\n",
    );
    symlink("../outside", project.path("lib")).unwrap();
    let mut client = project.start_with(&["--clang-tidy=1"]);
    client.open("lib/a.cpp");
    client.diagnostics_when("lib/a.cpp", |all| all.iter().any(|it| it["code"] == "modernize-use-nullptr"));
    let edits = client.on("formatting", "lib/a.cpp");
    assert_eq!(apply(client.text("lib/a.cpp"), &edits), "int *f() {\n       return 0;\n}\n");
}

#[test]
fn a_condition_may_name_a_linked_root_by_either_path() {
    let mut project = Project::new("//- a.c\nint sum = BY_LINK + BY_TARGET;\n");
    let link = project.root.with_file_name("link");
    symlink(&project.root, &link).unwrap();
    let fragment = |folder: &std::path::Path, name| {
        format!("If:\n  PathMatch: {}/.*\nCompileFlags:\n  Add: -D{name}\n", folder.display())
    };
    let config = [fragment(&link, "BY_LINK"), fragment(&project.root, "BY_TARGET")].join("---\n");
    project.write("../config/clangd/config.yaml", &config);
    project.root = link;
    let mut client = project.start();
    client.open("a.c");
    assert_eq!(client.problems("a.c"), [""; 0]);
}

#[test]
fn clang_tidy_and_check_find_the_headers_beside_a_link() {
    let project = Project::bare(
        "//- common/main.cpp\n#include \"config.h\"\nPointer none = 0;\n\
         //- board/config.h\nusing Pointer = int *;\n\
         //- .clang-tidy\nChecks: modernize-use-nullptr\n\
         //- compile_flags.txt\n",
    );
    symlink("../common/main.cpp", project.path("board/main.cpp")).unwrap();
    let mut client = project.start_with(&["--clang-tidy=1"]);
    client.open("board/main.cpp");
    client
        .diagnostics_when("board/main.cpp", |all| all.iter().any(|it| it["code"] == "modernize-use-nullptr"));

    let check =
        |files: &[&str]| project.command(SERVER).arg("check").args(files).output().unwrap().status.code();
    assert_eq!(
        [check(&["board/main.cpp"]), check(&[]), check(&["common/main.cpp"])],
        [Some(0), Some(0), Some(1)]
    );
}
