//! Runs each folder of `tests/cases` as one test. The README there describes the format.

mod actions;
mod case;
mod checks;
mod editor;
mod steps;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use libtest2_mimic::{Harness, RunError, Trial};

fn main() {
    let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut folders: Vec<_> = cases.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    let trials = folders.into_iter().map(|folder| {
        let name = format!("cases::{}", folder.file_name().unwrap().display());
        Trial::test(name, move |_| case::run(&folder).map_err(RunError::fail))
    });
    Harness::with_env().discover(trials).main()
}
