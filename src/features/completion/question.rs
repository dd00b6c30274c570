//! The place at which a completion is asked for.

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::syntax::site;
use cofferd_worker::text::{Site, Span};

use crate::documents::{Document, Text};

/// A completion, in the text as it was when it was asked for.
#[derive(Clone)]
pub struct Question {
    pub document: DocumentId,
    pub text: Text,
    pub site: Site,
    pub caret: u32,
}

impl Question {
    /// `None` where nothing can be completed.
    pub fn at(document: &Document, caret: u32) -> Option<Self> {
        let site = site::at(document.text.as_str().as_bytes(), lexing_start(document, caret), caret)?;
        Some(Self { document: document.id, text: document.text.clone(), site, caret })
    }

    pub fn typed(&self) -> &str {
        Span::new(self.site.start, self.caret).of(self.text.as_str())
    }

    /// The text after the caret.
    pub fn rest(&self) -> &str {
        self.text.as_str().get(self.caret as usize..).unwrap_or_default()
    }
}

/// The start of the last known body before the caret, so that a long file costs no more than a short one.
pub fn lexing_start(document: &Document, caret: u32) -> u32 {
    let bodies = &document.analysis().structure.bodies;
    let before = bodies.partition_point(|body| body.span.start < caret).checked_sub(1);
    let text = document.text.as_str().as_bytes();
    let brace = before.and_then(|index| bodies.get(index)).map(|body| body.span.start);
    brace.filter(|&brace| text.get(brace as usize) == Some(&b'{')).unwrap_or(0)
}
