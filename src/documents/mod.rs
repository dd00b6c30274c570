//! Open buffers, and what is known about each.

mod base;
mod contexts;
mod dependencies;
mod document;
mod history;
mod imports;
mod inputs;
mod parses;
mod plan;
mod prefix;
mod reductions;
mod text;
mod typing;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use cofferd_worker::protocol::input::{DocumentId, Overlay};
use rustc_hash::FxHashMap;

pub use base::{ParseBase, ReadyPreamble, SkimTiming};
pub use contexts::Contexts;
pub use document::Document;
pub use history::{Change, History, Revision};
pub use parses::Parse;
#[cfg(test)]
pub use plan::PREFIX_PAUSE;
pub use plan::{Need, Next};
pub use prefix::{Prefix, PrefixState};
pub use text::Text;

use crate::lsp::rpc::ResponseError;
use crate::lsp::uri;

/// Names one piece of work for a document: its preamble, its modules or a parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BuildId {
    pub document: DocumentId,
    pub number: u64,
}

#[derive(Default)]
pub struct Documents {
    open: BTreeMap<DocumentId, Document>,
    /// By the path in the client's URI, since one file may be open under two names.
    by_name: FxHashMap<PathBuf, DocumentId>,
    by_path: FxHashMap<PathBuf, DocumentId>,
    opened: u32,
    pub view: view::View,
}

impl Documents {
    /// `name` is the path in the URI. It stands for the real path until [`Documents::set_real_path`].
    pub fn open(&mut self, name: PathBuf, make: impl FnOnce(DocumentId, PathBuf) -> Document) -> DocumentId {
        self.opened += 1;
        let id = DocumentId(self.opened);
        self.by_name.insert(name.clone(), id);
        self.by_path.insert(name.clone(), id);
        self.open.insert(id, make(id, name));
        id
    }

    /// Only the first call for a document counts. Returns whether its path changed.
    pub fn set_real_path(&mut self, id: DocumentId, path: PathBuf) -> bool {
        let Some(document) = self.open.get_mut(&id) else { return false };
        if std::mem::replace(&mut document.is_path_resolved, true) || document.path == path {
            return false;
        }
        let name = std::mem::replace(&mut document.path, path.clone());
        self.relist(&name);
        self.relist(&path);
        true
    }

    /// The document was opened, edited or asked about.
    pub fn note_use(&mut self, id: DocumentId, now: Instant) {
        self.view.note_use(id, now);
        self.open.get_mut(&id).into_iter().for_each(|document| document.used_at = Some(now));
    }

    pub fn close(&mut self, id: DocumentId) -> Option<Document> {
        let closed = self.open.remove(&id)?;
        self.by_name.retain(|_, open| *open != id);
        self.relist(&closed.path);
        Some(closed)
    }

    /// Lists under `path` the document with that path that was opened last.
    fn relist(&mut self, path: &Path) {
        match self.open.values().rfind(|document| document.path == path) {
            Some(document) => self.by_path.insert(path.to_owned(), document.id),
            None => self.by_path.remove(path),
        };
    }

    /// The document that the client means by a URI.
    pub fn find(&self, uri: &str) -> Result<DocumentId, ResponseError> {
        let id = self.by_name.get(&uri::to_path(uri)?).copied();
        id.ok_or_else(|| ResponseError::invalid_params(format!("{uri} is not open")))
    }

    pub fn get(&self, id: DocumentId) -> Result<&Document, ResponseError> {
        self.open.get(&id).ok_or_else(ResponseError::closed)
    }

    pub fn get_mut(&mut self, id: DocumentId) -> Result<&mut Document, ResponseError> {
        self.open.get_mut(&id).ok_or_else(ResponseError::closed)
    }

    /// The document at a path whose symbolic links are resolved.
    pub fn at_path(&self, path: &Path) -> Option<&Document> {
        self.open.get(self.by_path.get(path)?)
    }

    pub fn ids(&self) -> Vec<DocumentId> {
        self.open.keys().copied().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Document> {
        self.open.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Document> {
        self.open.values_mut()
    }

    /// The unsaved buffers that `reader` may include.
    pub fn overlays_for(&self, reader: &Document) -> Vec<Overlay> {
        let may_be_read = |other: &&Document| {
            other.is_unsaved()
                && other.path != reader.path
                && (other.may_be_included() || reader.depends_on(&other.path))
        };
        let overlay = |other: &Document| Overlay { path: other.path.clone(), text: other.text.shared() };
        self.iter().filter(may_be_read).map(overlay).collect()
    }
}
