//! The files in which precompiled things are kept.
//!
//! Each is two files: an image for Clang, and a record of what it was built from. Both are named `KEY-INPUTS`,
//! after what was asked for and after the state of the files read, and never change once written. So servers can
//! share them, and one in use is not replaced under its reader.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::freshness::Inputs;
use crate::protocol::input::Digest;
use crate::protocol::wire;

#[derive(Debug, Serialize, Deserialize)]
pub struct Image {
    pub path: PathBuf,
    /// Clang trusts an image, and may crash on a damaged one.
    digest: Digest,
    pub inputs: Inputs,
}

impl Image {
    /// Has `write` make the image at the path that it is given.
    pub fn create<E: From<io::Error>>(
        cache: &Path,
        key: Digest,
        extension: &str,
        inputs: Inputs,
        write: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<Image, E> {
        let path = cache.join(format!("{key}-{}.{extension}", Digest::of(&inputs)));
        std::fs::create_dir_all(cache)?;
        write(&path)?;
        Ok(Image { digest: Digest::of_file(&path)?, path, inputs })
    }

    pub fn record_path(&self) -> PathBuf {
        self.path.with_extension("record")
    }

    /// Whether it is whole, and what a build with these texts in place of files would give now.
    pub fn is_usable(&self, overlays: &[(&Path, &[u8])]) -> bool {
        self.inputs.match_overlays(overlays)
            && self.inputs.are_untouched()
            && Digest::of_file(&self.path).is_ok_and(|digest| digest == self.digest)
    }
}

/// The records of every build with this key.
pub fn candidates(cache: &Path, key: Digest) -> impl Iterator<Item = PathBuf> {
    let prefix = key.to_string();
    let is_candidate = move |name: &str| name.starts_with(&prefix) && name.ends_with(".record");
    let entries = std::fs::read_dir(cache).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_str().is_some_and(&is_candidate))
        .map(|entry| entry.path())
}

/// `None` if the record is gone or damaged.
pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = std::fs::read(path).ok()?;
    let (checksum, content) = bytes.split_first_chunk()?;
    (Digest::of_content(content).0 == u64::from_le_bytes(*checksum)).then(|| wire::decode(content).ok())?
}

pub fn store(path: &Path, record: &impl Serialize) -> io::Result<()> {
    let content = wire::encode(record)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&[&Digest::of_content(&content).0.to_le_bytes()[..], &content].concat())?;
    file.persist(path)?;
    Ok(())
}
