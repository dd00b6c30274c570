//! The types of LSP. What the server sends is made of those that are generated from the specification.
//!
//! What it receives is read into small structs of our own, which ask for no more than is needed.

use cofferd_worker::text::{Encoding, Point};
pub use gen_lsp_types::*;
use serde::{Deserialize, Serialize};

pub fn position(point: Point, encoding: Encoding) -> Position {
    Position::new(point.line, point.column(encoding))
}

pub fn range(start: Point, end: Point, encoding: Encoding) -> Range {
    Range::new(position(start, encoding), position(end, encoding))
}

/// For a field that may hold anything, such as a command's argument.
pub fn any(value: impl Serialize) -> LspAny {
    serde_json::to_value(value).unwrap_or_default()
}

/// For a list of fixed words, such as trigger characters.
pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

pub fn command(title: String, name: &str, argument: impl Serialize) -> Command {
    Command { title, command: name.into(), arguments: Some(vec![any(argument)]), tooltip: None }
}

/// The edits of each file, by its URI, in the form that every client takes.
pub fn workspace_edit(files: impl IntoIterator<Item = (Uri, Vec<TextEdit>)>) -> WorkspaceEdit {
    WorkspaceEdit { changes: Some(files.into_iter().collect()), ..Default::default() }
}

/// The edits of one file, which the client refuses if it has another version. It must support `document_changes`.
pub fn document_change(uri: Uri, version: Option<i64>, edits: Vec<impl Into<Edit>>) -> DocumentChange {
    let version = version.and_then(|version| version.try_into().ok());
    let text_document_identifier = TextDocumentIdentifier { uri };
    let text_document = OptionalVersionedTextDocumentIdentifier { version, text_document_identifier };
    TextDocumentEdit { text_document, edits: edits.into_iter().map(Into::into).collect() }.into()
}

/// What the server says that it can do.
#[derive(Default, Serialize)]
pub struct Capabilities {
    #[serde(flatten)]
    pub lsp: ServerCapabilities,
    #[serde(flatten)]
    pub clangd: ClangdCapabilities,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClangdCapabilities {
    pub ast_provider: bool,
    pub clangd_inlay_hints_provider: bool,
    pub compilation_database: DatabaseCapabilities,
    pub inactive_regions_provider: bool,
    pub memory_usage_provider: bool,
    pub standard_type_hierarchy_provider: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DatabaseCapabilities {
    pub automatic_reload: bool,
}

/// A position in a request. Editors send huge numbers for "the end", and the odd negative one.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct InputPosition {
    line: f64,
    character: f64,
}

impl From<InputPosition> for Position {
    fn from(InputPosition { line, character }: InputPosition) -> Self {
        Self::new(line as u32, character as u32)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct InputRange {
    start: InputPosition,
    end: InputPosition,
}

impl From<InputRange> for Range {
    fn from(InputRange { start, end }: InputRange) -> Self {
        Self::new(start.into(), end.into())
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct DocumentIdentifier {
    pub uri: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentParams {
    pub text_document: DocumentIdentifier,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PositionParams {
    pub text_document: DocumentIdentifier,
    pub position: InputPosition,
}
