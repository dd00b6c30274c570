//! Converts between the client's names for places and ours.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::input::{DocumentId, ParseInput};
use cofferd_worker::text::{self, FileRange};

use super::Session;
use crate::documents::Document;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{self, DocumentParams, Location, PositionParams};
use crate::lsp::uri;

impl Session {
    /// The document that a request's `textDocument` names.
    pub fn document(&self, params: Params) -> Result<DocumentId, ResponseError> {
        self.documents.find(&params.parse::<DocumentParams>()?.text_document.uri)
    }

    /// The document and the offset that a request's `textDocument` and `position` name.
    pub fn caret(&self, params: Params) -> Result<(DocumentId, u32), ResponseError> {
        let PositionParams { text_document, position } = params.parse()?;
        let id = self.documents.find(&text_document.uri)?;
        Ok((id, self.documents.get(id)?.text.offset(position)))
    }

    /// A file's URI as the client knows it.
    pub fn uri(&self, path: &Path) -> String {
        self.documents
            .at_path(path)
            .map_or_else(|| uri::from_path(&self.spelling(path)), |open| open.uri.clone())
    }

    /// The path by which the user knows the file at a resolved path.
    pub fn spelling(&self, path: &Path) -> PathBuf {
        self.documents.at_path(path).map_or_else(|| self.projects.spellings().of(path), Document::spelling)
    }

    pub fn file_location(&self, place: &FileRange) -> Location {
        Location::new(
            self.uri(&place.path).into(),
            types::range(place.start, place.end, self.client.encoding),
        )
    }

    /// A place from a result about `document`.
    pub fn location(&self, document: &Document, place: &text::Location) -> Location {
        match place {
            text::Location::Here(span) => {
                Location { uri: document.uri.clone().into(), range: document.text.range(*span) }
            }
            text::Location::Elsewhere(place) => self.file_location(place),
        }
    }

    /// The input for a stateless job at `offset`: over the best base there is, and focused if it can be.
    /// `None` until the document has a compile command and something to be parsed over.
    pub fn parse_input(&self, document: &Document, offset: u32) -> Option<ParseInput> {
        document.quick_input(offset, self.documents.overlays_for(document))
    }
}
