//! How much is left of the disk and of the file descriptors.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

/// With fewer free descriptors than this, work that runs side by side fails to open files.
const FEWEST_DESCRIPTORS: usize = 6;

/// Whether a file of this size can be written in `folder`, which need not exist yet. A folder that cannot be
/// written for another reason counts as having room.
pub fn has_room(folder: &Path, bytes: u64) -> bool {
    let try_to_reserve = || {
        let file = tempfile::tempfile_in(folder.ancestors().find(|it| it.is_dir()).unwrap_or(folder))?;
        if free_bytes(&file).is_some_and(|free| free < bytes) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        // A quota shows only when space is taken.
        super::reserve(&file, bytes)
    };
    let is_full =
        |error: io::Error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
    !try_to_reserve().is_err_and(is_full)
}

/// What is left of the file system that holds `file`. `None` if that has no fixed size.
pub fn free_bytes(file: &File) -> Option<u64> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the descriptor is open, and a call that succeeds has filled in the value.
    let status = unsafe {
        (libc::fstatvfs(file.as_raw_fd(), status.as_mut_ptr()) == 0).then(|| status.assume_init())
    }?;
    #[allow(clippy::unnecessary_cast, reason = "the fields are narrower on some systems")]
    (status.f_blocks > 0).then(|| (status.f_bavail as u64).saturating_mul(status.f_frsize as u64))
}

/// A place for what must be written although the cache's disk is full.
pub fn spare_folder(bytes: u64) -> Option<PathBuf> {
    [std::env::temp_dir(), "/dev/shm".into()]
        .into_iter()
        .find(|folder| folder.is_dir() && has_room(folder, bytes))
}

pub fn lacks_descriptors() -> bool {
    !has_free_descriptors(FEWEST_DESCRIPTORS)
}

/// It opens none, so it makes no other thread fail.
pub fn has_free_descriptors(count: usize) -> bool {
    let limit = libc::c_int::try_from(descriptor_limit().rlim_cur).unwrap_or(libc::c_int::MAX);
    // SAFETY: the call only reads a descriptor's flags, and fails if it is not open.
    let is_free = |&number: &libc::c_int| unsafe { libc::fcntl(number, libc::F_GETFD) } < 0;
    // The lowest numbers are handed out first, so this usually looks at just `count`.
    (0..limit).rev().filter(is_free).take(count).count() == count
}

/// The usual soft limit of 1,024 is there for programs that call `select`.
pub fn raise_descriptor_limit() {
    let limit = descriptor_limit();
    // SAFETY: the pointer is to a value that outlives the call.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit }) };
}

fn descriptor_limit() -> libc::rlimit {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a value that outlives the call.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    limit
}
