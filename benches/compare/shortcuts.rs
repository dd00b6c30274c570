//! Types at length into a project's files, and compares what the server says with what it says without shortcuts.

use crate::corpus::Corpus;
use crate::runner::Runner;
use crate::support::shortcuts::compare;

/// For each file.
const KEYS: usize = 1000;

pub fn run(corpus: &Corpus) {
    let (runner, mut faults) = (Runner::cofferd(corpus, crate::runner::Settings::Default), 0);
    for file in corpus.samples {
        let report = compare(|| runner.command(&[]), &corpus.root, file, KEYS);
        faults += report.faults.len();
        report.faults.iter().for_each(|fault| println!("{fault}"));
        println!("{file}: {report}");
    }
    assert_eq!(faults, 0, "so many texts showed a fault");
}
