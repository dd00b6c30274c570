//! Starts LLVM's programs for jobs, whose own threads may start none.
//!
//! The kernel confines a thread for good, with all that it starts. So programs are started from a thread that is
//! older than the jobs', and each is confined in turn, since `clang` and clang-tidy get the project's flags too.

use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::{fs, io, thread};

use crossbeam_channel::Sender;
use memchr::memmem;

use crate::os;

/// Where a system keeps its dynamic loader, which the kernel runs along with each program.
const LOADER_FOLDERS: [&str; 7] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew/Cellar",
];

type Launch = Box<dyn FnOnce() + Send>;

static LAUNCHES: LazyLock<Sender<Launch>> = LazyLock::new(|| {
    let (sender, launches) = crossbeam_channel::unbounded::<Launch>();
    let launcher = || thread::Builder::new().name("launcher".into());
    // If a thread cannot be had, the launch is dropped, and `spawn` fails.
    _ = launcher().spawn(move || launches.iter().for_each(|launch| _ = launcher().spawn(launch)));
    sender
});

/// Call it before any thread is confined.
pub fn start() {
    LazyLock::force(&LAUNCHES);
}

/// Like [`Command::spawn`]. The child has the calling thread's priority.
pub fn spawn(mut command: Command) -> io::Result<Child> {
    let (niceness, (sender, spawned)) = (os::thread_niceness(), crossbeam_channel::bounded(1));
    // A crashing LLVM program would look for `llvm-symbolizer`, and run it.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    _ = LAUNCHES.send(Box::new(move || {
        os::set_thread_niceness(niceness);
        let program = Path::new(command.get_program());
        if is_llvm_itself(program) {
            // Where the kernel cannot do this, the job's thread has said so.
            _ = os::allow_only_programs(&[&[program][..], &LOADER_FOLDERS.map(Path::new)].concat());
        }
        _ = sender.send(command.spawn());
    }));
    spawned.recv().map_err(|_| io::Error::other("no thread could be started"))?
}

/// The user may have installed a wrapper in its place, which must run other programs: a script, a link to ccache,
/// or a package manager's small launcher. LLVM's programs either load its library or are very large.
fn is_llvm_itself(program: &Path) -> bool {
    const LARGEST_WRAPPER: u64 = 4 << 20;
    let real = program.canonicalize().unwrap_or_default();
    let is_large = || real.metadata().is_ok_and(|file| file.len() > LARGEST_WRAPPER);
    let loads_llvm = || fs::read(&real).is_ok_and(|bytes| memmem::find(&bytes, b"\0libLLVM").is_some());
    real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"clang"))
        && (is_large() || loads_llvm())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_small_program_under_a_tools_name_is_a_wrapper() {
        let folder = tempfile::tempdir().unwrap();
        let wrapper = folder.path().join("clang-format");
        fs::copy("/bin/sh", &wrapper).unwrap();
        assert!(!is_llvm_itself(&wrapper));
        for name in ["clang", "clang-tidy"] {
            assert!(
                is_llvm_itself(&fixture::run(|it| it.installation.own_program(name)).0.unwrap()),
                "{name}"
            );
        }
    }
}
