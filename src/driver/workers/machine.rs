//! The CPUs and the memory that this process may really use.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::pool::Memory;
use crate::schedule::Machine;

pub fn machine() -> Machine {
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    Machine { cpus, memory: memory().map_or(u64::MAX, |memory| memory.total) }
}

pub fn memory() -> Option<Memory> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    let whole = Memory { available: system.available_memory(), total: system.total_memory() };
    let cgroup =
        system.process(pid).and_then(sysinfo::Process::cgroup_limits).or_else(|| system.cgroup_limits());
    let memory = cgroup.map_or(whole, |cgroup| within_cgroup(whole, cgroup.total_memory, cgroup.rss));
    Some(memory).filter(|memory| memory.total > 0)
}

/// A cgroup's own free figure counts the page cache as used, so its resident memory is taken instead.
fn within_cgroup(whole: Memory, limit: u64, resident: u64) -> Memory {
    Memory { available: whole.available.min(limit.saturating_sub(resident)), total: whole.total.min(limit) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tighter_of_the_machine_and_the_cgroup_counts() {
        let whole = Memory { available: 40, total: 64 };
        assert_eq!(within_cgroup(whole, 8, 3), Memory { available: 5, total: 8 });
        assert_eq!(within_cgroup(whole, 64, 3), whole);
    }
}
