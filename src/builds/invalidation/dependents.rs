//! Finds the documents that changed files concern, without going through each document for each file.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

/// No more changes than this are listed for one document.
pub const MANY_HITS: usize = 16;

/// The documents that read each file, and those that read any file below each folder.
#[derive(Default)]
pub struct Dependents(FxHashMap<PathBuf, Vec<DocumentId>>);

impl Dependents {
    pub fn add(&mut self, id: DocumentId, files: &[PathBuf]) {
        for file in files {
            for path in file.ancestors() {
                match self.0.get_mut(path) {
                    // The folders above it then list this document too.
                    Some(readers) if readers.contains(&id) => break,
                    Some(readers) => readers.push(id),
                    None => drop(self.0.insert(path.to_owned(), vec![id])),
                }
            }
        }
    }

    pub fn forget(&mut self, id: DocumentId) {
        self.0.retain(|_, readers| {
            readers.retain(|&reader| reader != id);
            !readers.is_empty()
        });
    }

    /// For each document, those of `changed` that concern it, up to [`MANY_HITS`].
    pub fn hits<'a>(&self, changed: &'a [PathBuf]) -> FxHashMap<DocumentId, Vec<&'a Path>> {
        let mut hits: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for path in changed {
            for &id in self.0.get(path).into_iter().flatten() {
                let own = hits.entry(id).or_default();
                own.extend((own.len() < MANY_HITS).then_some(path.as_path()));
            }
        }
        hits
    }
}
