//! Whatever is typed into the files in `tests/shortcuts`, the server says nothing that it would not say without
//! its shortcuts.

use std::fs;

use crate::support::project::{Project, SERVER};
use crate::support::shortcuts::{Report, compare};

/// Over a larger preamble, focused parses look for no corrections.
const LARGE_PREAMBLE: u64 = 4 << 20;

fn samples() -> Project {
    let project = Project::bare("");
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shortcuts")).unwrap().flatten() {
        fs::copy(entry.path(), project.root.join(entry.file_name())).unwrap();
    }
    project.describe(&["journal.c", "ring.cpp", "report.cpp"], &["-Wextra"]);
    project
}

/// Fails on any fault, and if a kind of answer or of parse was never tried.
fn type_into(project: &Project, file: &str, keys: usize) -> Report {
    let report = compare(|| project.command(SERVER), &project.root, file, keys);
    println!("{file}: {report}");
    assert!(report.faults.is_empty(), "\n{}", report.faults.join("\n"));
    let Report { diagnostics, hovers, completions, pauses, focused, .. } = &report;
    let counts = [diagnostics, hovers, completions, pauses, &focused.of_bodies, &focused.of_declarations];
    assert!(!counts.contains(&&0), "{report}");
    report
}

fn largest_preamble(project: &Project) -> u64 {
    let images = glob::glob(project.cache().join("precompiled/*.pch").to_str().unwrap()).unwrap().flatten();
    images.map(|image| image.metadata().unwrap().len()).max().unwrap()
}

#[test]
fn typing_in_c_shows_nothing_false() {
    type_into(&samples(), "journal.c", 250);
}

#[test]
fn typing_in_cxx_shows_nothing_false() {
    let project = samples();
    assert!(type_into(&project, "ring.cpp", 300).focused.narrowed > 0);
    assert!(largest_preamble(&project) < LARGE_PREAMBLE);
}

#[test]
fn typing_over_a_large_preamble_shows_nothing_false() {
    let project = samples();
    assert!(type_into(&project, "report.cpp", 130).focused.narrowed > 0);
    assert!(largest_preamble(&project) > LARGE_PREAMBLE);
}
