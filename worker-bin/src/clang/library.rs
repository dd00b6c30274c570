//! Finds and loads libclang.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use clang_sys::SharedLibrary;

use super::wrap::Wrap;
use crate::os;
use crate::os::lock;
use crate::protocol::worker::Installation;

const OLDEST_VERSION: u32 = 16;
const INSTALL_HINT: &str =
    "Install it (on Debian or Ubuntu: apt install libclang-22-dev), or set LIBCLANG_PATH.";

/// Where packages put libclang, as glob patterns.
const LIBRARY_FOLDERS: [&str; 9] = [
    "/usr/lib/llvm-*/lib",
    "/usr/lib/llvm/*/lib*",
    "/usr/lib*/llvm[0-9]*/lib*",
    "/usr/local/llvm*/lib",
    "/usr/local/lib",
    "/usr/lib64",
    "/usr/lib",
    "/opt/homebrew/opt/llvm/lib",
    "/usr/local/opt/llvm/lib",
];

/// What happens when Clang crashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The process dies, and the master starts another.
    Die,
    /// libclang catches the signal and fails the call.
    Survive,
    /// The process is another program's, and its own signal handlers decide.
    Host,
}

impl Installation {
    /// An LLVM program of this libclang's version.
    pub fn own_program(&self, name: &str) -> Option<PathBuf> {
        let beside = self
            .resource_dir
            .as_ref()
            .and_then(|folder| Some(folder.ancestors().nth(3)?.join("bin").join(name)));
        beside.filter(|path| path.is_file()).or_else(|| os::on_path(&format!("{name}-{}", self.major)))
    }

    /// An LLVM program of this libclang's version, else any on `PATH`.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        self.own_program(name).or_else(|| os::on_path(name))
    }
}

pub struct Library {
    shared: Arc<SharedLibrary>,
    pub installation: Installation,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

impl Library {
    /// Loads libclang, once per process, and attaches this thread. The error tells the user what to install.
    ///
    /// libclang and its loader take their settings from the environment only, so the first call sets three
    /// `LIBCLANG_*` variables.
    pub fn load(recovery: Recovery) -> Result<&'static Library, String> {
        static LOADING: Mutex<()> = Mutex::new(());
        let _alone = lock(&LOADING);
        let library = match LIBRARY.get() {
            Some(library) => library,
            None => {
                let opened = Self::open(recovery).map_err(|advice| match os::lacks_descriptors() {
                    true => "cofferd cannot load libclang, because too many files are open.".into(),
                    false => advice,
                })?;
                LIBRARY.get_or_init(|| opened)
            }
        };
        library.attach();
        Ok(library)
    }

    /// The library that an earlier [`Library::load`] gave.
    pub(crate) fn loaded() -> Option<&'static Library> {
        LIBRARY.get()
    }

    /// Lets this thread call libclang. It needs a large stack, since Clang recurses deeply.
    pub fn attach(&self) {
        clang_sys::set_library(Some(self.shared.clone()));
    }

    fn open(recovery: Recovery) -> Result<Library, String> {
        let path = locate()?;
        // SAFETY: Rust's own readers of the environment take its lock, and libclang, the one C reader
        // among our threads, is not loaded yet.
        unsafe {
            env::set_var("LIBCLANG_PATH", &path);
            env::set_var("LIBCLANG_NOTHREADS", "1");
            if recovery != Recovery::Survive {
                env::set_var("LIBCLANG_DISABLE_CRASH_RECOVERY", "1");
            }
        }
        let shared =
            Arc::new(clang_sys::load_manually().map_err(|error| format!("{error}. {INSTALL_HINT}"))?);
        clang_sys::set_library(Some(shared.clone()));
        if !clang_sys::clang_getClangVersion::is_loaded() {
            return Err(format!("{} is not libclang. {INSTALL_HINT}", path.display()));
        }
        // SAFETY: the library is attached and has the function.
        let version: String = Wrap::wrap(unsafe { clang_sys::clang_getClangVersion() });
        let major = version.split_once("version ").and_then(|(_, number)| first_number(number)).unwrap_or(0);
        if major < OLDEST_VERSION {
            return Err(format!(
                "cofferd needs libclang {OLDEST_VERSION} or later, but found {version}. {INSTALL_HINT}"
            ));
        }
        let installation = Installation { resource_dir: resource_dir(&path, major), path, version, major };
        Ok(Library { shared, installation })
    }
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|character: char| !character.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// The library that `LIBCLANG_PATH` names or holds, else the newest installed.
fn locate() -> Result<PathBuf, String> {
    match env::var_os("LIBCLANG_PATH").filter(|chosen| !chosen.is_empty()).map(PathBuf::from) {
        Some(chosen) if chosen.is_file() => Ok(chosen),
        Some(chosen) => newest_in([chosen.clone()]).ok_or_else(|| {
            format!("There is no libclang at LIBCLANG_PATH, {}. {INSTALL_HINT}", chosen.display())
        }),
        None => newest_in(LIBRARY_FOLDERS.iter().flat_map(|pattern| glob::glob(pattern)).flatten().flatten())
            .ok_or_else(|| {
                format!("cofferd needs libclang {OLDEST_VERSION} or later, and found none. {INSTALL_HINT}")
            }),
    }
}

fn newest_in(folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let is_libclang = |name: &str| {
        let rest = name.strip_prefix("libclang").unwrap_or("_");
        let rest = rest
            .strip_prefix('-')
            .map_or(rest, |rest| rest.trim_start_matches(|it: char| it.is_ascii_digit()));
        rest.starts_with(".so") || rest == ".dylib"
    };
    let version = |path: &Path| {
        let in_name = path.file_name().and_then(|name| first_number(&name.to_string_lossy()));
        in_name.max(path.parent().and_then(|folder| first_number(folder.to_str()?.split_once("llvm")?.1)))
    };
    let entries = folders.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_libclang))
        .map(|entry| entry.path())
        .filter(|path| path.is_file())
        .max_by_key(|path| (version(path), path.clone()))
}

fn resource_dir(library: &Path, major: u32) -> Option<PathBuf> {
    let beside = [Some(library.to_owned()), library.canonicalize().ok()]
        .into_iter()
        .filter_map(|path| Some(path?.parent()?.to_owned()))
        .flat_map(|folder| [folder.with_file_name("lib"), folder]);
    beside
        .chain([PathBuf::from(format!("/usr/lib/llvm-{major}/lib"))])
        .map(|folder| folder.join(format!("clang/{major}")))
        .find(|folder| folder.join("include/stddef.h").is_file())
}
