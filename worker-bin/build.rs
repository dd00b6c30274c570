//! Hashes the worker's source. The digest versions the protocol and the caches, which bincode cannot do itself.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        std::fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=COFFERD_SOURCE_DIGEST={:016x}", hasher.finish());
    Ok(())
}
