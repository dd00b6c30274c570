//! What a worker asks of the operating system. All but the streams is an improvement that may be refused.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

/// How far index and tidy runs lower their priority.
const NICENESS: libc::c_int = 10;

/// Moves the protocol to private descriptors. What Clang prints then goes to the log, and what it reads
/// from standard input is empty.
pub fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let nothing = io::pipe()?.0;
    for (from, to) in [(nothing.as_raw_fd(), libc::STDIN_FILENO), (libc::STDERR_FILENO, libc::STDOUT_FILENO)]
    {
        // SAFETY: both descriptors are open, and nothing owns the standard ones.
        if unsafe { libc::dup2(from, to) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok((input.into(), output.into()))
}

/// Leaves Ctrl+C to the master, dumps no core into the project, and goes first when memory runs out.
pub fn become_expendable() {
    // SAFETY: the calls take plain values, and a pointer to one that outlives the call.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    #[cfg(target_os = "linux")]
    {
        std::fs::write("/proc/self/oom_score_adj", "1000").ok();
        // SAFETY: the name is a C string. Without it the process is listed as `exe`, after its path.
        unsafe { libc::prctl(libc::PR_SET_NAME, c"cofferd-worker".as_ptr()) };
    }
}

/// Ends this process at once, with the programs that it runs: the master makes each worker a process group.
pub fn end_with_descendants() -> ! {
    // SAFETY: neither call touches memory. No group has this process's id unless this process leads it.
    unsafe {
        libc::killpg(libc::getpid(), libc::SIGKILL);
        libc::_exit(0)
    }
}

/// Linux keeps a priority for each thread, and the programs that a thread starts inherit it.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        // SAFETY: the calls take plain values.
        unsafe {
            libc::setpriority(libc::PRIO_PROCESS, 0, libc::getpriority(libc::PRIO_PROCESS, 0) + NICENESS)
        };
    }
}

pub fn return_free_memory() {
    // SAFETY: it only releases pages that hold no allocation.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
