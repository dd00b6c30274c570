//! Collects measurements, and prints them side by side.

use std::collections::BTreeMap;
use std::time::Instant;

/// For each row, in the order first measured, the samples of each file or symbol.
#[derive(Default)]
pub struct Figures(Vec<(&'static str, BTreeMap<String, Vec<f64>>)>);

impl Figures {
    pub fn add(&mut self, row: &'static str, subject: &str, value: f64) {
        let index = self.0.iter().position(|(name, _)| *name == row).unwrap_or_else(|| {
            self.0.push((row, BTreeMap::new()));
            self.0.len() - 1
        });
        self.0[index].1.entry(subject.into()).or_default().push(value);
    }

    /// Adds the milliseconds from `began` to now.
    pub fn since(&mut self, row: &'static str, subject: &str, began: Instant) {
        self.add(row, subject, began.elapsed().as_secs_f64() * 1000.0);
    }

    pub fn time<T>(&mut self, row: &'static str, subject: &str, action: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = action();
        self.since(row, subject, began);
        result
    }

    /// The geometric mean of the subjects' medians.
    fn figure(&self, row: &str) -> Option<f64> {
        let (_, subjects) = self.0.iter().find(|(name, _)| *name == row)?;
        Some(
            (subjects.values().map(|samples| median(samples).ln()).sum::<f64>() / subjects.len() as f64)
                .exp(),
        )
    }
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

pub fn report(theirs: &Figures, ours: &Figures) {
    if !ours.0.is_empty() {
        println!("{:<28}{:>10}{:>10}{:>8}", "ms, unless named", "clangd", "cofferd", "ratio");
    }
    for (row, _) in &ours.0 {
        let (theirs, ours) = (theirs.figure(row).unwrap_or(f64::NAN), ours.figure(row).unwrap_or(f64::NAN));
        println!("{row:<28}{theirs:>10.1}{ours:>10.1}{:>8.2}", theirs / ours);
    }
}
