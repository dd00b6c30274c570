//! The state of one process, from `/proc`.

use std::fs;

/// The fields of a `stat` file after the program's name.
fn fields(path: impl AsRef<std::path::Path>) -> Option<Vec<String>> {
    Some(fs::read_to_string(path).ok()?.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

/// `Z` for a zombie, `T` if it is suspended, and `None` once it is reaped.
pub fn state(pid: u32) -> Option<char> {
    fields(format!("/proc/{pid}/stat"))?[0].chars().next()
}

/// The nice value of each thread, the main one's first.
pub fn niceness(pid: u32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter_map(|thread| fields(thread.path().join("stat"))?[16].parse().ok()).collect()
}

/// A server's descriptors, without the two pipes and the log of each of its workers.
pub fn own_descriptors(master: u32) -> usize {
    let workers = super::processes::family(master).len() - 1;
    fs::read_dir(format!("/proc/{master}/fd")).unwrap().count().saturating_sub(3 * workers)
}
