//! A session of 100 files that is restored at once, on a machine with little memory to spare.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Report;
use super::server::{Server, mib};
use crate::support::project::Project;

const FILES: usize = 100;
/// A worker's watermark is half of its limit.
const WATERMARK_MIB: u32 = 256;

pub fn run(report: &mut Report) {
    let names: Vec<_> = (0..FILES).map(|file| format!("file{file}.cc")).collect();
    let source = |name| {
        format!(
            "//- {name}\n#include \"common.h\"\nint count(std::map<std::string, std::vector<int>> &table) {{\n  \
             table[\"{name}\"].push_back(LIMIT);\n  return table.size();\n}}\n"
        )
    };
    let project = Project::new(&names.iter().map(source).collect::<String>());
    let write_header = |limit| {
        let includes = "#include <map>\n#include <string>\n#include <vector>";
        project.write("common.h", &format!("#pragma once\n{includes}\n#define LIMIT {limit}\n"));
    };
    report.heading(format!("{FILES} open files that use the standard library"));
    write_header(11);
    let limit = format!("--worker-memory={}", 2 * WATERMARK_MIB);
    let mut server = Server::start(&project, &["--background-index=0", &limit]);
    names.iter().for_each(|name| server.client.open(name));
    settle(report, &mut server, "opening all");
    write_header(22);
    settle(report, &mut server, "changing their header");
    for name in names.iter().step_by(10) {
        assert_eq!(server.client.problems(name), [""; 0]);
        assert!(server.client.hover(name, "LIMIT").contains("22"));
    }
    report.figure("the master's memory, MiB", server.master_mib());
    server.finish(report);
}

/// Watches the workers until every file has its exact results.
fn settle(report: &mut Report, server: &mut Server, cause: &str) {
    let (began, sync) = (Instant::now(), server.client.start("sync", Value::Null));
    let (mut largest, mut total, mut crashes) = (0f64, 0f64, 0f64);
    while !server.client.replies.iter().any(|reply| reply["id"] == sync) {
        let status = server.status();
        let each = |read: fn(&Value) -> f64| status["workers"].as_array().unwrap().iter().map(read);
        largest = each(|worker| mib(&worker["memory"])).fold(largest, f64::max);
        total = total.max(each(|worker| mib(&worker["memory"])).sum());
        crashes = each(|worker| worker["crashes"].as_f64().unwrap()).sum();
        std::thread::sleep(Duration::from_millis(25));
    }
    report.figure(&format!("{cause}, s"), began.elapsed().as_secs_f64());
    report.at_most("  the largest worker at its peak, MiB", largest, WATERMARK_MIB.into());
    report.figure("  all workers at their peak, MiB", total);
    report.at_most("  workers killed", crashes, 0.0);
}
