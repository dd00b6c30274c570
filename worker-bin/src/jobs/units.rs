//! The ASTs that a stateful worker holds.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use crate::clang::Unit;
use crate::os::lock;
use crate::parse::ParsedFile;
use crate::protocol::analysis::ParseId;
use crate::protocol::input::DocumentId;

/// How many documents a worker keeps parsed. The master answers most requests on the others from their spans.
const DOCUMENT_LIMIT: usize = 3;

/// How much their ASTs may weigh together once the worker is idle.
pub const RESTING_WEIGHT: u64 = 64 << 20;

pub type SharedFile = Arc<Mutex<ParsedFile>>;

#[derive(Default)]
struct Document {
    full: Option<(ParseId, SharedFile)>,
    focused: Option<(ParseId, SharedFile)>,
    /// Counts the edits that the master has announced.
    edits: u64,
    weight: u64,
    /// Whether the full parse has read headers itself that a preamble would hold.
    is_over_stopgap: bool,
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
        let (is_focused, is_over_stopgap, weight) = {
            let file = lock(&file);
            (file.input.focus.is_some(), file.input.base.is_some() && file.preamble.is_none(), weigh(&file))
        };
        if let Some(document) = lock(&self.0).get_mut(&document) {
            document.weight = weight;
            retire(document.focused.take_if(|(focused, _)| *focused < parse));
            let replaced =
                if is_focused { &mut document.focused } else { &mut document.full }.replace((parse, file));
            if !is_focused {
                HAS_RETIRED_STOPGAP.set(std::mem::replace(&mut document.is_over_stopgap, is_over_stopgap));
            }
            retire(replaced);
        }
        self.evict_down_to(u64::MAX)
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

    /// Whether the document was parsed, and has no AST any more.
    pub fn was_evicted(&self, document: DocumentId) -> bool {
        lock(&self.0)
            .peek(&document)
            .is_some_and(|it| it.weight > 0 && it.full.is_none() && it.focused.is_none())
    }

    pub fn remove(&self, document: DocumentId) {
        let removed = lock(&self.0).pop(&document);
        drop(removed);
    }

    /// Gives back the pages of the preambles that the ASTs map, which are half of their weight.
    pub fn return_mapped_pages(&self) {
        let all = |it: &Document| {
            it.full.iter().chain(&it.focused).map(|(_, file)| file.clone()).collect::<Vec<_>>()
        };
        let shared: Vec<_> = lock(&self.0).iter().flat_map(|(_, document)| all(document)).collect();
        let idle: Vec<_> = shared.iter().filter_map(|file| file.try_lock().ok()).collect();
        Unit::return_mapped_pages(&idle.iter().map(|file| &file.unit).collect::<Vec<_>>());
    }

    /// Keeps the document used last, and those before it that fit in `weight` and the limit.
    pub fn evict_down_to(&self, weight: u64) -> Vec<DocumentId> {
        let (mut documents, mut total, mut evicted) = (lock(&self.0), 0, Vec::new());
        let parsed = documents
            .iter_mut()
            .filter(|(_, document)| document.full.is_some() || document.focused.is_some());
        for (rank, (&id, document)) in parsed.enumerate() {
            total += document.weight;
            if rank >= DOCUMENT_LIMIT || rank > 0 && total > weight {
                retire((document.full.take(), document.focused.take()));
                evicted.push(id);
            }
        }
        evicted
    }
}

/// Roughly the memory that a parse holds: the image that it maps, and an AST that grows with its own text.
fn weigh(file: &ParsedFile) -> u64 {
    const AST_BYTES_PER_BYTE: u64 = 200;
    let image = file.preamble.as_ref().and_then(|preamble| preamble.image.path.metadata().ok());
    image.map_or(0, |image| image.len()) + AST_BYTES_PER_BYTE * file.text().len() as u64
}

thread_local! {
    static RETIRED: RefCell<Vec<Box<dyn Any>>> = RefCell::default();
    static HAS_RETIRED_STOPGAP: Cell<bool> = const { Cell::new(false) };
}

/// Puts off dropping a unit until this thread's job has replied.
pub fn retire(value: impl Any) {
    RETIRED.with_borrow_mut(|retired| retired.push(Box::new(value)));
}

pub fn free_retired() {
    drop(RETIRED.take());
}

/// Whether this thread's job has replaced a parse over a stopgap.
pub fn take_retired_stopgap() -> bool {
    HAS_RETIRED_STOPGAP.take()
}
