//! A long session with workers killed at random.

pub fn run(_corpus: &crate::corpus::Corpus) {}
