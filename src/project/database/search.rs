//! Where databases are looked for.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::{COMMANDS_FILE, FLAGS_FILE};

/// Build folders are searched only beside one of these, since those in a home folder belong to other projects.
const PROJECT_MARKS: [&str; 8] = [
    ".git",
    ".clangd",
    "CMakeLists.txt",
    "meson.build",
    "Makefile",
    "configure",
    "xmake.lua",
    "platformio.ini",
];

/// How far below a build folder a database may lie, as in `out/build/x64-debug`.
const PRESET_DEPTH: usize = 2;
const MOST_FOLDERS: usize = 64;
const MOST_BUILDS: usize = 4;

/// The places in `folder` that clangd tries, in its order.
pub fn usual(folder: &Path) -> [PathBuf; 3] {
    [folder.join(COMMANDS_FILE), folder.join("build").join(COMMANDS_FILE), folder.join(FLAGS_FILE)]
}

pub fn is_project(folder: &Path) -> bool {
    PROJECT_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// The databases in a project's build folders, newest first. Places where one may yet appear join `watched`.
pub fn in_build_folders(project: &Path, watched: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let mut level: Vec<_> = subfolders(project).filter(|folder| is_build_folder(folder)).collect();
    let mut found = Vec::new();
    for depth in 0..=PRESET_DEPTH {
        level.sort();
        level.truncate(MOST_FOLDERS);
        for folder in std::mem::take(&mut level) {
            let path = folder.join(COMMANDS_FILE);
            let is_configured = folder.join("CMakeCache.txt").exists();
            if let Ok(modified) = path.metadata().and_then(|file| file.modified()) {
                found.push((Reverse(modified), path));
                continue;
            }
            if depth == 0 || is_configured {
                watched.push(path);
            }
            if depth < PRESET_DEPTH && !is_configured {
                level.extend(subfolders(&folder));
            }
        }
    }
    found.sort();
    found.into_iter().take(MOST_BUILDS).map(|(_, path)| path).collect()
}

pub fn is_build_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_start_matches(['_', '.']);
    name == "out" || name.starts_with("build") || name.starts_with("cmake-build-")
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
        })
        .map(|entry| entry.path())
}
