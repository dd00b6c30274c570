//! Finds the files that spell a name.

use std::path::{Path, PathBuf};

use cofferd_worker::generated::is_build_folder;
use cofferd_worker::syntax::file_kinds::FileKind;
use cofferd_worker::syntax::spellings;
use cofferd_worker::text::Span;

/// The workspace may be a home folder.
pub const MOST_FOLDERS: usize = 50_000;
/// Nobody edits a larger file by hand.
const LARGEST_FILE: u64 = 64 << 20;
const ASSEMBLY: [&str; 8] = ["S", "s", "sx", "asm", "ld", "lds", "ldS", "ldscript"];
const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

/// Whether it is assembly or a linker script.
pub fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|found| ASSEMBLY.iter().any(|known| found == *known))
}

/// The sources, headers and assembly under `root`, and whether those are all. Left out are hidden folders, what a
/// build made, and the projects with a database of their own that `origin` is not a part of.
pub fn workspace_files(root: &Path, origin: &Path) -> (Vec<PathBuf>, bool) {
    let is_other_project = |folder: &Path| {
        !origin.starts_with(folder) && DATABASES.iter().any(|name| folder.join(name).exists())
    };
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop() else { break };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if kind.is_dir() && !is_build_folder(&path, root) && !is_other_project(&path) {
                folders.push(path);
            } else if kind.is_file() && (FileKind::is_c_family(&path) || is_assembly(&path)) {
                files.push(path);
            }
        }
    }
    (files, folders.is_empty())
}

pub fn read(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    std::fs::read(path).ok()
}

pub fn spells(text: &[u8], name: &str) -> bool {
    spellings::whole_words(text, Span::from(0..text.len()), name.as_bytes()).next().is_some()
}

/// Those of `paths` whose text on disk is `accept`ed, in order. They are read on every CPU.
pub fn matching(paths: &[PathBuf], accept: impl Fn(&[u8]) -> bool + Sync) -> Vec<PathBuf> {
    const LEAST_PER_THREAD: usize = 200;
    let search = |part: &[PathBuf]| -> Vec<PathBuf> {
        part.iter().filter(|path| read(path).is_some_and(|text| accept(&text))).cloned().collect()
    };
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    let mut parts = paths.chunks(paths.len().div_ceil(cpus).max(LEAST_PER_THREAD));
    let first = parts.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let spawn = |part| (part, std::thread::Builder::new().spawn_scoped(scope, move || search(part)));
        let others: Vec<_> = parts.map(spawn).collect();
        let mut found = search(first);
        for (part, thread) in others {
            found.extend(thread.ok().and_then(|it| it.join().ok()).unwrap_or_else(|| search(part)));
        }
        found
    })
}
