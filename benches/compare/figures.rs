//! Collects measurements, and prints them side by side.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// How long a row that may take minutes waits for an answer.
pub const PATIENCE: Duration = Duration::from_secs(4);
/// The milliseconds from which a user may notice a wait.
const NOTICEABLE: f64 = 5.0;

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

    /// Notes that no answer came within [`PATIENCE`].
    pub fn timed_out(&mut self, row: &'static str, subject: &str) {
        self.add(row, subject, f64::INFINITY);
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

/// A row that timed out counts as taking [`PATIENCE`].
pub fn report(theirs: &Figures, ours: &Figures) {
    if ours.0.is_empty() {
        return;
    }
    let shown = |figure: Option<f64>| match figure {
        None => "-".into(),
        Some(f64::INFINITY) => format!("over {} s", PATIENCE.as_secs()),
        Some(figure) => format!("{figure:.1}"),
    };
    let bounded = |figure: f64| if figure.is_finite() { figure } else { PATIENCE.as_secs_f64() * 1000.0 };
    println!("{:<36}{:>10}{:>10}{:>8}", "ms, unless named", "clangd", "cofferd", "ratio");
    let mut logarithms = Vec::new();
    for (row, _) in &ours.0 {
        let (theirs, ours) = (theirs.figure(row), ours.figure(row));
        let ratio = theirs.zip(ours).map(|(theirs, ours)| bounded(theirs) / bounded(ours));
        let is_time = !row.ends_with("MiB") && !row.contains("CPU") && !row.ends_with("found");
        logarithms.extend(ratio.filter(|_| is_time && theirs > Some(NOTICEABLE)).map(f64::ln));
        let ratio = ratio.map_or("-".into(), |ratio| format!("{ratio:.2}"));
        println!("{row:<36}{:>10}{:>10}{ratio:>8}", shown(theirs), shown(ours));
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!("{:<56}{mean:>8.2}", format!("geometric mean where clangd takes over {NOTICEABLE} ms"));
}
