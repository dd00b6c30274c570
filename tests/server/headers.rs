//! An edit to a header, as the files that include it see it.

use serde_json::{Value, json};

use crate::support::client::{Client, describe};
use crate::support::project::Project;

fn preambles_built(client: &mut Client) -> Value {
    client.request("cofferd/status", json!({}))["preambles"]["built"].take()
}

/// The header `a.h` is reached early or late, and is followed by one that tests its macro.
fn project(first_includes: &str, header_includes: &str) -> Project {
    Project::new(&format!(
        "//- main.cpp\n{first_includes}#include \"a.h\"\n#include \"later.h\"\nint sum = old_name() + OWN + chosen;\nstd::string text;\n\
         //- a.h\n#pragma once\n#define OWN 1\n{header_includes}int old_name();\n\
         //- later.h\n#ifdef OTHER\nextern int other;\n#else\nextern int chosen;\n#endif\n"
    ))
}

#[test]
fn an_includer_shows_the_true_errors_without_building_its_preamble_again() {
    const LIBRARY: &str = "#include <string>\n";
    for project in [project(LIBRARY, ""), project("", LIBRARY)] {
        let mut client = project.start();
        client.open("main.cpp");
        client.sync();
        client.open("a.h");
        client.sync();
        client.eventually("no job", |client| {
            let status = client.request("cofferd/status", json!({})).to_string();
            (!status.contains("\"preamble\"")).then_some(())
        });
        let built = preambles_built(&mut client);

        client.replace("a.h", "int old_name();", "int new_name();\n#define OTHER");
        client.save("a.h");
        let early = client.diagnostics_when("main.cpp", |found| found.len() == 2);
        assert_eq!(preambles_built(&mut client), built);
        let definition = client.at("definition", "main.cpp", "OWN");
        assert_eq!(definition[0]["uri"], client.uri("a.h"));
        assert_eq!(early.iter().map(describe).collect::<Vec<_>>(), client.problems("main.cpp"));
        assert_ne!(preambles_built(&mut client), built);
    }
}

#[test]
fn a_prefix_ends_when_the_includer_s_directives_change() {
    let project = project("#include <string>\n", "");
    let mut client = project.start();
    client.open("main.cpp");
    client.sync();
    client.open("a.h");
    client.replace("a.h", "old_name", "new_name");
    client.save("a.h");
    client.diagnostics_when("main.cpp", |found| found.len() == 1);
    client.replace(
        "main.cpp",
        "#include <string>\n",
        "#include <map>\n#include <string>\nstd::map<int, int> map;\n",
    );
    let first = client.diagnostics_when("main.cpp", |_| true);
    assert_eq!(first.iter().map(describe).collect::<Vec<_>>(), client.problems("main.cpp"));
}
