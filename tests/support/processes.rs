//! Looks at a server's processes through `/proc`.

use std::fs;

/// A process and all that descend from it, itself first.
pub fn family(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    std::iter::once(pid)
        .chain(children.split_whitespace().flat_map(|child| family(child.parse().unwrap())))
        .collect()
}

/// The proportional memory of a process's family, in MiB.
pub fn memory_mib(pid: u32) -> f64 {
    let kib = |pid: u32| {
        let summary = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        summary
            .lines()
            .find_map(|line| line.strip_prefix("Pss:"))?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    family(pid).into_iter().filter_map(kib).sum::<f64>() / 1024.0
}

/// The CPU time of a process's family, with those that have ended, in milliseconds.
pub fn cpu_ms(pid: u32) -> f64 {
    let ticks = |pid: u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Some(stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4).flat_map(str::parse::<f64>).sum::<f64>())
    };
    // SAFETY: the call takes no pointer.
    let ticks_a_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) } as f64;
    1000.0 * family(pid).into_iter().filter_map(ticks).sum::<f64>() / ticks_a_second
}

pub fn signal(pid: u32, signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(pid as i32, signal) };
}
