//! A million symbols, with names made of the words that programs use.

use std::fmt::Write;

use fastrand::Rng;

use super::server::{Server, ms_of, ms_since};
use super::{INTERACTIVE, Report};
use crate::support::project::Project;

const HEADERS: usize = 250;
const CLASSES: usize = 100;
/// For each class there are also so many functions beside it, less one for the class itself.
const MEMBERS: usize = 20;
const VERBS: &str = "get set make find read write open close add remove update is has try load save";
const NOUNS: &str = "File Name Table Index Buffer Value Key Node Block Cache Stream Item Entry Range Path State Size \
                     Count Header Record Option Event Queue Lock Page Token Result Error Version Handle Filter Log";

fn generate() -> Project {
    let (verbs, nouns): (Vec<_>, Vec<_>) = (VERBS.split(' ').collect(), NOUNS.split_whitespace().collect());
    let (project, mut random) =
        (Project::bare("//- base.h\n#pragma once\nint everywhere(int);\n"), Rng::with_seed(1));
    let mut name = |number: usize| {
        let [verb, first, second] = [&verbs, &nouns, &nouns].map(|words| *random.choice(words).unwrap());
        format!("{verb}{first}{second}{number}")
    };
    for header in 0..HEADERS {
        let mut text = format!("#pragma once\n#include \"base.h\"\nnamespace area{header} {{\n");
        let mut calls = String::new();
        for class in 0..CLASSES {
            let members: String = (0..MEMBERS).map(|it| format!("  int {}();\n", name(it))).collect();
            writeln!(text, "struct Widget{header}x{class} {{\n{members}}};").unwrap();
            for function in (1..MEMBERS).map(|it| name(class * MEMBERS + it)).collect::<Vec<_>>() {
                writeln!(text, "int {function}();").unwrap();
            }
            writeln!(calls, "  everywhere(sizeof(area{header}::Widget{header}x{class}));").unwrap();
        }
        project.write(&format!("area{header}.h"), &(text + "}\n"));
        let unit = format!("#include \"area{header}.h\"\nvoid use{header}() {{\n{calls}}}\n");
        project.write(&format!("area{header}.cc"), &unit);
    }
    let units: Vec<_> = (0..HEADERS).map(|header| format!("area{header}.cc")).collect();
    project.describe(&units.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
    project
}

pub fn run(report: &mut Report) {
    let project = generate();
    report.heading(format!("{} symbols", HEADERS * CLASSES * MEMBERS * 2));
    let mut server = Server::start(&project, &[]);
    server.indexed();
    report.figure("index, CPU s", server.cpu());
    server.client.open_with("new.cc", "#include \"base.h\"\nint f() {\n  return everywhere(1);\n}\n");
    server.client.sync();

    for (query, first) in [
        ("", Some("")),
        ("g", Some("get")),
        ("gfn", Some("getFileName")),
        ("table", Some("")),
        ("Widget249x99", Some("Widget249x99")),
        ("area7::", Some("Widget7x")),
        ("Widget7x7::", Some("")),
        ("readheadererror", Some("readHeaderError")),
        ("etile", None),
    ] {
        let search = || {
            let found = server.symbols(query);
            assert_eq!(found.is_empty(), first.is_none(), "{query}");
            assert!(first.is_none_or(|first| found[0].starts_with(first)), "{query}: {found:?}");
        };
        report.at_most(&format!("workspace symbols for '{query}', ms"), ms_of(search), INTERACTIVE);
    }
    let client = &mut server.client;
    let references =
        || assert_eq!(client.at("references", "new.cc", "everywhere").as_array().unwrap().len(), 1000);
    let row = format!("references to what is called {} times, ms", HEADERS * CLASSES);
    report.at_most(&row, ms_of(references), INTERACTIVE);
    for (typed, offered) in [("g", "get"), ("readheadererror", "readHeaderError"), ("area7::", "Widget7x")] {
        client.replace("new.cc", "  return", &format!("  {typed} ;\n  return"));
        let place = format!("  {typed}$0 ;");
        let complete = || assert!(client.at("completion", "new.cc", &place).to_string().contains(offered));
        report.at_most(&format!("completing '{typed}' from the index, ms"), ms_of(complete), INTERACTIVE);
        client.replace("new.cc", &format!("  {typed} ;\n"), "");
    }
    report.figure("the master's memory, MiB", server.master_mib());
    server.finish(report);

    let mut server = Server::start(&project, &[]);
    assert_eq!(server.symbols("Widget249x99")[0], "Widget249x99");
    report.figure("restart, to the first symbol, ms", ms_since(server.client.started));
    report.figure("the master's memory then, MiB", server.master_mib());
}
