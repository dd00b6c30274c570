//! The other Unix systems: files are not watched, and workers are not measured, niced or confined.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::process::Command;

use super::{Notice, Usage};

pub type WatchId = ();

/// There never is one.
pub enum Notifier {}

impl Notifier {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn add(&self, _: &Path) -> io::Result<WatchId> {
        match *self {}
    }

    pub fn read(&mut self) -> Vec<Notice> {
        match *self {}
    }
}

impl AsRawFd for Notifier {
    fn as_raw_fd(&self) -> RawFd {
        match *self {}
    }
}

pub fn limitation() -> Option<&'static str> {
    None
}

pub fn boot_id() -> Option<String> {
    None
}

pub fn own_program() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

pub fn usage(_: u32) -> Option<Usage> {
    None
}

pub use usage as own_usage;

pub fn with_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    act(path)
}

pub fn enlarge_pipe(_: &impl AsRawFd, _: libc::c_int) {}

pub(super) fn reserve(_: &std::fs::File, _: u64) -> io::Result<()> {
    Ok(())
}

pub(super) fn mark_as_worker() {}

pub fn thread_niceness() -> i32 {
    0
}

pub fn set_thread_niceness(_: i32) {}

pub fn lower_thread_priority() {}

pub fn allow_only_programs(_: &[&Path]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn return_free_memory() {}

pub fn mappings_of(_: &Path) -> Vec<std::ops::Range<usize>> {
    Vec::new()
}

/// # Safety
///
/// It does nothing here.
pub unsafe fn return_pages(_: std::ops::Range<usize>) {}
