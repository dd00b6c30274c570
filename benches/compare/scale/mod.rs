//! Generated projects that are large in one way each. It prints every figure, and fails if one is past its limit.
//!
//! `SCALE_UNITS=5000` leaves out the project of 50,000 units.

mod cache;
mod files;
mod server;
mod symbols;
mod units;

const SIZES: [usize; 2] = [5_000, 50_000];
/// The longest wait that still feels like none, in milliseconds.
const INTERACTIVE: f64 = 100.0;

pub fn run() {
    let largest = std::env::var("SCALE_UNITS").map_or(usize::MAX, |units| units.parse().unwrap());
    let mut report = Report::default();
    let sizes = SIZES.into_iter().filter(|&size| size <= largest);
    let costs: Vec<_> = sizes.map(|size| units::run(&mut report, size)).collect();
    if let [small, large] = &costs[..] {
        units::compare(&mut report, small, large);
    }
    symbols::run(&mut report);
    files::run(&mut report);
    cache::run(&mut report);
    assert!(report.faults.is_empty(), "past their limits: {:#?}", report.faults);
}

#[derive(Default)]
struct Report {
    heading: String,
    faults: Vec<String>,
}

impl Report {
    fn heading(&mut self, text: String) {
        println!("\n{text}");
        self.heading = text;
    }

    fn figure(&self, row: &str, value: f64) -> f64 {
        println!("  {row:<52}{value:>10.1}");
        value
    }

    fn at_most(&mut self, row: &str, value: f64, limit: f64) {
        let verdict = if value <= limit { "" } else { "  FAULT" };
        println!("  {row:<52}{value:>10.1}   at most {limit:.1}{verdict}");
        self.faults.extend((value > limit).then(|| format!("{}: {row}", self.heading)));
    }
}
