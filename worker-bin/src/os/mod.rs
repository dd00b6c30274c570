//! What cofferd asks of the operating system, beyond the standard library.
//!
//! This file is for every Unix. What only Linux offers is in `linux.rs`, and `portable.rs` does without it.

mod resources;
mod stamp;
mod sync;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;
use std::time::Duration;

pub use resources::*;
pub use stamp::Stamp;
pub use sync::lock;
pub use system::*;

/// What a process has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Bytes of anonymous memory. Mapped files are shared, and the kernel can drop them.
    pub memory: u64,
    pub cpu: Duration,
    /// Whether a signal has suspended it.
    pub is_suspended: bool,
}

/// What a [`Notifier`] reports.
pub enum Notice {
    /// An entry of a watched folder was written, made or removed.
    Changed { watch: WatchId, name: OsString, is_folder: bool },
    /// The watched folder itself was moved or removed.
    Gone(WatchId),
    /// Some notices were lost.
    Overflow,
}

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
    mark_as_worker();
}

/// Ends this process at once, with the programs that it runs: the master makes each worker a process group.
pub fn end_with_descendants() -> ! {
    // SAFETY: neither call touches memory. No group has this process's id unless this process leads it.
    unsafe {
        libc::killpg(libc::getpid(), libc::SIGKILL);
        libc::_exit(0)
    }
}

/// A relative folder on `PATH` is passed over. It could be the project's, whose programs we never run.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let absolute = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
    absolute.map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// How many bytes this process may map, whether it touches them or not.
pub fn address_space() -> usize {
    let limit = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the pointer is to a value that outlives the call.
        unsafe { libc::getrlimit(resource, &mut limit) };
        usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
    };
    limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA))
}

pub fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value of the right type.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn action_for(signal: libc::c_int) -> Option<libc::sigaction> {
    let mut action = MaybeUninit::zeroed();
    // SAFETY: with no new action the call only fills in the old one, and zeroes are a valid one.
    unsafe {
        (libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0).then(|| action.assume_init())
    }
}

pub fn is_ignored(signal: libc::c_int) -> bool {
    action_for(signal).is_some_and(|action| action.sa_sigaction == libc::SIG_IGN)
}

/// Runs `work`, and then puts back the signal handlers that it replaced.
pub fn keeping_signal_handlers(work: impl FnOnce()) {
    let before: Vec<_> = (1..32).filter_map(|signal| Some((signal, action_for(signal)?))).collect();
    work();
    for (signal, action) in before {
        if action_for(signal).is_some_and(|now| now.sa_sigaction != action.sa_sigaction) {
            // SAFETY: the action is one that this signal had.
            unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
        }
    }
}

/// Kills the process group that `child` leads. It must not have been waited for, or its id may be another's.
pub fn kill_group(child: &std::process::Child) {
    // SAFETY: the call takes plain values.
    unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
}
