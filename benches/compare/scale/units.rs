//! A project of many tiny units with long commands: starting, indexing, switching branches and restarting.

use std::fmt::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::server::{Server, ms_of, ms_since};
use super::{INTERACTIVE, Report};
use crate::support::project::Project;

const UNITS_IN_A_FOLDER: usize = 20;
const FOLDERS_IN_A_TARGET: usize = 5;
const SWITCHED_FILES: usize = 2000;
const OPEN_FILES: usize = 100;
/// How much more one unit may cost in the larger project, for noise and for the processor's caches.
const TOLERANCE: f64 = 1.5;

/// What should grow no faster than the project.
pub struct Costs {
    units: usize,
    rows: Vec<(&'static str, f64)>,
}

fn unit_name(unit: usize) -> String {
    format!("src/part{}/unit{unit}.cc", unit / UNITS_IN_A_FOLDER)
}

fn write_unit(project: &Project, unit: usize, branch: &str) {
    let part = unit / UNITS_IN_A_FOLDER;
    let text = format!("#include \"part.h\"\nint {branch}_{unit}() {{ return everywhere(part{part}()); }}\n");
    project.write(&unit_name(unit), &text);
}

fn write_header(project: &Project, part: usize, branch: &str) {
    let text = format!("#pragma once\n#include <base.h>\nint part{part}();\nint {branch}_part{part}();\n");
    project.write(&format!("src/part{part}/part.h"), &text);
}

/// Each target has flags of its own, and so has one unit in ten.
fn entry(project: &Project, unit: usize) -> Value {
    let (root, file) = (project.root.display(), project.path(&unit_name(unit)));
    let target = unit / UNITS_IN_A_FOLDER / FOLDERS_IN_A_TARGET;
    let mut command = format!("/usr/bin/c++ -std=c++17 -Wall -I{root}/include -I{root}/build/target{target}");
    (0..28).for_each(|it| write!(command, " -DPRODUCT_FEATURE_NUMBER_{it}_IS_ENABLED=1").unwrap());
    (0..12).for_each(|it| write!(command, " -I{root}/libraries/number{it}").unwrap());
    if unit.is_multiple_of(10) {
        write!(command, " -DUNIT_NUMBER={unit}").unwrap();
    }
    write!(command, " -o objects/unit{unit}.o -c {}", file.display()).unwrap();
    json!({"directory": project.root, "file": file, "command": command})
}

fn generate(units: usize) -> Project {
    let project = Project::bare("//- include/base.h\n#pragma once\nint everywhere(int);\n");
    (0..12).for_each(|it| project.write(&format!("libraries/number{it}/library{it}.h"), ""));
    (0..units / UNITS_IN_A_FOLDER).for_each(|part| write_header(&project, part, "trunk"));
    (0..units).for_each(|unit| write_unit(&project, unit, "trunk"));
    let entries: Value = (0..units).map(|unit| entry(&project, unit)).collect();
    project.write("compile_commands.json", &entries.to_string());
    project
}

fn initialize_ms(project: &Project) -> f64 {
    let samples = [(); 7].map(|()| {
        let server = Server::start(project, &[]);
        ms_since(server.client.started)
    });
    crate::figures::median(&samples)
}

pub fn run(report: &mut Report, units: usize) -> Costs {
    let (project, mut rows) = (generate(units), Vec::new());
    let size = project.path("compile_commands.json").metadata().unwrap().len();
    report.heading(format!("{units} units, a database of {} MB", size / 1_000_000));
    let mut cost = |report: &Report, row, value| rows.push((row, report.figure(row, value)));
    let empty = report.figure("initialize in an empty project, ms", initialize_ms(&Project::bare("")));
    report.at_most("initialize, ms", initialize_ms(&project), empty + 50.0);

    let (mut server, first) = (Server::start(&project, &[]), unit_name(0));
    server.client.open(&first);
    assert_eq!(server.client.problems(&first), [""; 0]);
    report.figure("from the start to the first diagnostics, ms", ms_since(server.client.started));
    server.indexed();
    report.figure("index, s", server.client.started.elapsed().as_secs_f64());
    cost(report, "index, CPU s", server.cpu());
    cost(report, "the master's memory, MiB", server.master_mib());
    assert_eq!(server.rounds(), [units as f64]);

    let references = || {
        let found = server.client.at("references", &first, "everywhere");
        assert_eq!(found.as_array().unwrap().len(), 1000);
    };
    report.at_most("references to what every unit calls, ms", ms_of(references), INTERACTIVE);
    switch_branch(report, &project, &mut server);

    let began = Instant::now();
    write_unit(&project, units - 1, "saved");
    server.indexed();
    assert_eq!(server.symbols("saved"), [format!("saved_{}", units - 1)]);
    report.figure("from saving one file until it is indexed, ms", ms_since(began));
    server.finish(report);

    let mut server = Server::start(&project, &[]);
    assert_eq!(server.symbols("saved").len(), 1);
    report.figure("restart, to the first symbol, ms", ms_since(server.client.started));
    server.indexed();
    cost(report, "restart, to a checked index, CPU s", server.cpu());
    assert_eq!(server.rounds(), [0.0; 0]);
    server.finish(report);
    Costs { units, rows }
}

/// Rewrites headers and units at the pace of a checkout, while files that include them are open.
fn switch_branch(report: &mut Report, project: &Project, server: &mut Server) {
    let parts = SWITCHED_FILES.div_ceil(UNITS_IN_A_FOLDER + 1);
    let open: Vec<_> =
        (0..OPEN_FILES).map(|it| unit_name(it * parts * UNITS_IN_A_FOLDER / OPEN_FILES)).collect();
    open.iter().skip(1).for_each(|file| server.client.open(file));
    server.client.sync();
    let built = |server: &mut Server| server.status()["preambles"]["built"].as_f64().unwrap();
    let (rounds, preambles, began) = (server.rounds().len(), built(server), Instant::now());
    for part in 0..parts {
        write_header(project, part, "branch");
        (0..UNITS_IN_A_FOLDER).for_each(|it| write_unit(project, part * UNITS_IN_A_FOLDER + it, "branch"));
        std::thread::sleep(Duration::from_millis(10));
    }
    server.indexed();
    server.client.sync();
    let files = parts * (UNITS_IN_A_FOLDER + 1);
    report.figure(&format!("a switch of {files} files, {OPEN_FILES} open, s"), began.elapsed().as_secs_f64());
    let rounds = server.rounds().split_off(rounds);
    report.at_most("  rounds of indexing", rounds.len() as f64, 1.0);
    report.at_most("  units indexed", rounds.iter().sum(), (parts * UNITS_IN_A_FOLDER) as f64);
    report.at_most("  preambles built", built(server) - preambles, OPEN_FILES as f64);
    assert_eq!(server.symbols("branch_1001")[0], "branch_1001");
    assert!(!server.symbols("trunk_1001").contains(&"trunk_1001".into()));
}

pub fn compare(report: &mut Report, small: &Costs, large: &Costs) {
    let growth = (large.units / small.units) as f64;
    report.heading(format!("With {growth} times the units, times the"));
    for ((row, small), (_, large)) in small.rows.iter().zip(&large.rows) {
        report.at_most(row, large / small, growth * TOLERANCE);
    }
}
