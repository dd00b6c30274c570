//! The ASTs that a stateful worker holds.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::lock;
use crate::features::ParsedFile;
use crate::protocol::analysis::ParseId;
use crate::protocol::input::DocumentId;

/// How many documents a worker keeps parsed. The master answers most requests on the others from their spans.
const DOCUMENT_LIMIT: usize = 3;

pub type SharedFile = Arc<Mutex<ParsedFile>>;

#[derive(Default)]
struct Document {
    full: Option<(ParseId, SharedFile)>,
    focused: Option<(ParseId, SharedFile)>,
    /// Counts the edits that the master has announced.
    edits: u64,
}

pub struct Units(Mutex<LruCache<DocumentId, Document, FxBuildHasher>>);

impl Default for Units {
    fn default() -> Self {
        Self(Mutex::new(LruCache::unbounded_with_hasher(FxBuildHasher)))
    }
}

impl Units {
    /// Notes that a document is in use, and returns its count of edits.
    pub fn touch(&self, document: DocumentId) -> u64 {
        lock(&self.0).get_or_insert_mut(document, Document::default).edits
    }

    pub fn edits(&self, document: DocumentId) -> Option<u64> {
        lock(&self.0).peek(&document).map(|document| document.edits)
    }

    pub fn mark_dirty(&self, document: DocumentId) {
        if let Some(document) = lock(&self.0).peek_mut(&document) {
            document.edits += 1;
        }
    }

    /// Keeps a parse, unless its document was closed meanwhile. Returns the documents evicted to make room.
    pub fn insert(&self, document: DocumentId, parse: ParseId, file: SharedFile) -> Vec<DocumentId> {
        let is_focused = lock(&file).input.focus.is_some();
        match lock(&self.0).get_mut(&document) {
            Some(document) if is_focused => retire(document.focused.replace((parse, file))),
            Some(document) => {
                retire(document.focused.take_if(|(focused, _)| *focused < parse));
                retire(document.full.replace((parse, file)));
            }
            None => retire(file),
        }
        self.evict_down_to(DOCUMENT_LIMIT)
    }

    pub fn get(&self, document: DocumentId, parse: ParseId) -> Option<SharedFile> {
        let mut documents = lock(&self.0);
        let document = documents.get(&document)?;
        [&document.focused, &document.full]
            .into_iter()
            .flatten()
            .find(|(id, _)| *id == parse)
            .map(|(_, file)| file.clone())
    }

    pub fn remove(&self, document: DocumentId) {
        let removed = lock(&self.0).pop(&document);
        drop(removed);
    }

    pub fn evict_down_to(&self, kept: usize) -> Vec<DocumentId> {
        let mut documents = lock(&self.0);
        let is_parsed = |document: &Document| document.full.is_some() || document.focused.is_some();
        let surplus = documents.iter_mut().filter(|(_, document)| is_parsed(document)).skip(kept);
        surplus
            .map(|(&id, document)| {
                retire((document.full.take(), document.focused.take()));
                id
            })
            .collect()
    }
}

thread_local! {
    static RETIRED: RefCell<Vec<Box<dyn Any>>> = RefCell::default();
}

/// Puts off dropping a unit until this thread's job has replied.
pub fn retire(value: impl Any) {
    RETIRED.with_borrow_mut(|retired| retired.push(Box::new(value)));
}

pub fn free_retired() {
    drop(RETIRED.take());
}
