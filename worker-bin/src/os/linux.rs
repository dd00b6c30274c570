//! What only Linux offers: inotify, Landlock, `/proc`, larger pipes, and a priority for each thread.

use std::ffi::{CStr, OsStr};
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

pub use inotify::WatchDescriptor as WatchId;
use inotify::{Event, EventMask, Inotify, WatchMask};
use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules};

use super::{Notice, Usage};

/// How far index and tidy runs lower their priority.
const NICENESS: libc::c_int = 10;
const OWN_PROGRAM: &str = "/proc/self/exe";

/// Hears of changes in folders. Its descriptor is readable when it has.
pub struct Notifier(Inotify);

impl Notifier {
    pub fn new() -> io::Result<Self> {
        Inotify::init().map(Self)
    }

    pub fn add(&self, folder: &Path) -> io::Result<WatchId> {
        let entries = WatchMask::CLOSE_WRITE | WatchMask::CREATE | WatchMask::DELETE | WatchMask::MOVE;
        self.0.watches().add(folder, entries | WatchMask::MOVE_SELF | WatchMask::ONLYDIR)
    }

    /// Some of those that have come. It never blocks.
    pub fn read(&mut self) -> Vec<Notice> {
        let mut buffer = [0; 16384];
        let events = self.0.read_events(&mut buffer).into_iter().flatten();
        let notices = events.map(|Event { wd: watch, mask, name, .. }| match name {
            _ if mask.contains(EventMask::Q_OVERFLOW) => Notice::Overflow,
            Some(name) => {
                Notice::Changed { watch, name: name.into(), is_folder: mask.contains(EventMask::ISDIR) }
            }
            None => {
                _ = self.0.watches().remove(watch.clone());
                Notice::Gone(watch)
            }
        });
        notices.collect()
    }
}

impl AsRawFd for Notifier {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// What the user has lost, if the system is not set up as usual.
pub fn limitation() -> Option<&'static str> {
    let loss = "cofferd has no /proc, so it cannot see or limit the memory of its workers.";
    fs::symlink_metadata(OWN_PROGRAM).is_err().then_some(loss)
}

/// Tells this running kernel from any other, also on a host of the same name.
pub fn boot_id() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

/// The running program, even after an upgrade has replaced its file with a build that speaks another protocol.
pub fn own_program() -> io::Result<Command> {
    let path = match env::current_exe() {
        Ok(path) => path,
        Err(error) => return executed_path().ok_or(error).and_then(std::path::absolute).map(Command::new),
    };
    let mut command = Command::new(OWN_PROGRAM);
    command.arg0(path);
    Ok(command)
}

/// The path that the kernel ran, which it tells without `/proc`.
fn executed_path() -> Option<&'static OsStr> {
    // SAFETY: the entry is null, or a C string that lasts as long as the process.
    unsafe {
        let path = libc::getauxval(libc::AT_EXECFN) as *const libc::c_char;
        (!path.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(path).to_bytes()))
    }
}

pub fn enlarge_pipe(pipe: &impl AsRawFd, bytes: libc::c_int) {
    // SAFETY: the descriptor is open, and the call takes plain values. A refusal only costs speed.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, bytes) };
}

/// Takes space for a file without writing it, where the file system can.
pub(super) fn reserve(file: &fs::File, bytes: u64) -> io::Result<()> {
    let length = libc::off_t::try_from(bytes).map_err(io::Error::other)?;
    // SAFETY: the descriptor is open, and the call takes plain values.
    if unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, length) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

pub(super) fn mark_as_worker() {
    fs::write("/proc/self/oom_score_adj", "1000").ok();
    // SAFETY: the name is a C string. Without it the process is listed as `exe`, after its path.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"cofferd-worker".as_ptr()) };
}

/// The nice value of this thread. The threads and programs that it starts inherit it.
pub fn thread_niceness() -> i32 {
    // SAFETY: the call takes plain values.
    unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) }
}

pub fn set_thread_niceness(niceness: i32) {
    // SAFETY: the call takes plain values.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, niceness) };
}

pub fn lower_thread_priority() {
    set_thread_niceness(thread_niceness() + NICENESS);
}

/// From now on the kernel lets this thread, and all that it starts, run no program but those at or below `allowed`.
/// Other threads are not affected. It also refuses to move a file from one folder to another.
///
/// This is Landlock. A seccomp filter could not tell one program from another, and on older kernels it slows
/// the thread down.
pub fn allow_only_programs(allowed: &[&Path]) -> io::Result<()> {
    let ruleset = Ruleset::default().handle_access(AccessFs::Execute).and_then(Ruleset::create);
    let ruleset =
        ruleset.and_then(|ruleset| ruleset.add_rules(path_beneath_rules(allowed, AccessFs::Execute)));
    match ruleset.and_then(|ruleset| ruleset.restrict_self()).map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
        _ => Ok(()),
    }
}

pub fn return_free_memory() {
    // SAFETY: it only releases pages that hold no allocation.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The addresses at which this process maps a file for reading only.
pub fn mappings_of(file: &Path) -> Vec<Range<usize>> {
    let (maps, real) = (fs::read_to_string("/proc/self/maps").unwrap_or_default(), file.canonicalize());
    let addresses = |line: &str| {
        let (range, rest) = line.split_once(" r--p ")?;
        rest.find('/').filter(|&name| real.as_ref().is_ok_and(|real| real.as_os_str() == &rest[name..]))?;
        let (start, end) = range.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    maps.lines().filter_map(addresses).collect()
}

/// # Safety
///
/// The addresses are of [`mappings_of`], and stay mapped during the call. Anything else would lose its content.
pub unsafe fn return_pages(addresses: Range<usize>) {
    // SAFETY: the kernel reads the pages from the file again when they are next touched.
    unsafe { libc::madvise(addresses.start as *mut _, addresses.len(), libc::MADV_DONTNEED) };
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
