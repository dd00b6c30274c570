//! One turn of the loop. Every request waits behind it, so it is kept short, and logged if it was not.

use std::time::{Duration, Instant};

use cofferd_worker::os::thread_cpu_time;

const SLOW: Duration = Duration::from_millis(10);
/// How long one source of events is served, before the others get their share.
const SHARE: Duration = Duration::from_millis(2);

pub struct Turn {
    began: Instant,
    /// Read only if a slow turn would be logged.
    cpu: Option<Duration>,
}

impl Turn {
    pub fn begin() -> Self {
        Self { began: Instant::now(), cpu: log::log_enabled!(log::Level::Info).then(thread_cpu_time) }
    }

    /// The CPU time tells our own work from a wait for the disk or for a busy processor.
    pub fn end(self) {
        let took = self.began.elapsed();
        if let Some(before) = self.cpu.filter(|_| took > SLOW) {
            let cpu = thread_cpu_time().saturating_sub(before);
            log::info!("a turn of the loop took {} ms, with {} ms of CPU", took.as_millis(), cpu.as_millis());
        }
    }
}

/// Repeats `step` while it says that there is more to do. Returns whether its share ran out first.
pub fn serve(mut step: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while step() {
        if began.elapsed() > SHARE {
            return true;
        }
    }
    false
}
