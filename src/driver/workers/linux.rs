//! What only Linux offers. Elsewhere workers go unmeasured, and their pipes keep their size.

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use crate::pool::Usage;

/// The running program, even after an upgrade has replaced its file with a build that speaks another protocol.
pub fn own_program() -> io::Result<Command> {
    let path = match env::current_exe() {
        Ok(path) => path,
        // Without `/proc`. A relative name could be a program of the project's.
        Err(error) => {
            return env::args_os()
                .next()
                .filter(|name| Path::new(name).is_absolute())
                .map(Command::new)
                .ok_or(error);
        }
    };
    let mut command =
        Command::new(if cfg!(target_os = "linux") { Path::new("/proc/self/exe") } else { &path });
    command.arg0(&path);
    Ok(command)
}

pub fn is_running(pid: u32) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn enlarge_pipe(pipe: &impl AsRawFd, bytes: libc::c_int) {
    // SAFETY: the descriptor is open, and the call takes plain values. A refusal only costs speed.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, bytes);
    }
}

/// What a process and all below it have used.
pub fn usage(pid: u32) -> Option<Usage> {
    let mut total = own_usage(pid)?;
    for child in children(pid).filter_map(usage) {
        total.memory += child.memory;
        total.cpu += child.cpu;
    }
    Some(total)
}

/// What one process has used. Its CPU time includes that of the children that it has waited for.
pub fn own_usage(pid: u32) -> Option<Usage> {
    let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
    let numbers = |text: &str, first, count| -> Vec<u64> {
        text.split_whitespace().skip(first).take(count).flat_map(str::parse).collect()
    };
    let stat = read("stat")?;
    let (_, after_name) = stat.rsplit_once(") ")?;
    let ticks: u64 = numbers(after_name, 11, 4).iter().sum();
    let [resident, file_backed] = numbers(&read("statm")?, 1, 2)[..] else { return None };
    // SAFETY: the calls take plain values.
    let (page, ticks_a_second) =
        unsafe { (libc::sysconf(libc::_SC_PAGESIZE), libc::sysconf(libc::_SC_CLK_TCK)) };
    Some(Usage {
        memory: resident.saturating_sub(file_backed) * u64::try_from(page).ok()?,
        cpu: Duration::from_secs(ticks).checked_div(u32::try_from(ticks_a_second).ok()?)?,
        is_suspended: after_name.starts_with('T'),
    })
}

fn children(pid: u32) -> impl Iterator<Item = u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    lists.flat_map(|list| list.split_whitespace().flat_map(str::parse).collect::<Vec<_>>())
}

/// Calls `act` with another name for `path` if that is too long for a socket's address.
pub fn with_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match path.parent().zip(path.file_name()).filter(|_| path.as_os_str().len() > 100) {
        Some((folder, name)) => {
            let folder = fs::File::open(folder)?;
            act(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
        }
        None => act(path),
    }
}
