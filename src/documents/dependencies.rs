//! The files that a document's parses read.

use std::path::{Path, PathBuf};
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::Document;

impl Document {
    /// Whether a change to this file or folder may change the parse.
    pub fn depends_on(&self, path: &Path) -> bool {
        self.dependencies.contains(path)
    }

    /// The files that the parses read, or would read if they existed.
    pub fn dependencies(&self) -> impl Iterator<Item = &PathBuf> {
        let preamble = self
            .bases
            .ready()
            .into_iter()
            .flat_map(|it| it.preamble.inputs.iter().chain(&it.preamble.absent));
        preamble.chain(&self.analysis().headers).chain(self.imports.dependencies())
    }

    pub(crate) fn note_dependencies(&mut self) {
        let mut all = FxHashSet::default();
        for path in self.dependencies() {
            // If a folder is in the set already, so are all those above it.
            path.ancestors().take_while(|path| all.insert(path.to_path_buf())).for_each(drop);
        }
        self.dependencies = all;
    }

    /// Gives up all work and results, which cannot be trusted, until the text or a dependency changes.
    pub(crate) fn discard_results(&mut self, why: String) {
        self.abandoned.extend(self.bases.reset());
        self.suspect_imports();
        self.findings.clear();
        self.outdate();
        self.parses.fail(self.revision(), why, &self.history);
    }

    /// A file that this one depends on has changed; `None` if it is not known which. Unless someone waits,
    /// what was built from it is built again no sooner than `due`.
    pub(crate) fn dependency_changed(&mut self, path: Option<&Path>, due: Instant) {
        let is_affected = |header: &PathBuf| path.is_none_or(|path| header.starts_with(path));
        if self.analysis().headers.iter().any(is_affected) {
            self.forget_imports_of_headers();
        }
        // Whether the preamble really changed is for a worker to tell.
        if self.analysis().headers.iter().any(is_affected)
            || self.bases.ready().and(self.directives()).is_none()
            || self.bases.is_stale()
            || self.parses.has_failed()
        {
            self.outdate();
        }
        self.check_prefix(path);
        self.abandoned.extend(self.bases.building.take());
        self.bases.suspect();
        self.suspect_imports();
        self.rebuild_at = Some(due);
    }
}
