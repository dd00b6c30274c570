//! Keeps the open buffers in step with the client's.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use crate::documents::Text;
use crate::lsp::client::Client;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{
    Capabilities, DocumentIdentifier, DocumentParams, InputRange, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use crate::lsp::uri;
use crate::project::real_path;
use crate::session::{Feature, Handler, Outcome, Session, reply};

pub const FEATURE: Feature = Feature { route, advertise, ..Feature::EMPTY };

/// Offsets are 32 bits wide, and Clang's own run out at about half of this.
const DOCUMENT_LIMIT: usize = 1 << 30;

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "textDocument/didOpen" => open,
        "textDocument/didChange" => change,
        "textDocument/didSave" => save,
        "textDocument/didClose" => close,
        "workspace/didChangeWatchedFiles" => files_changed,
        _ => return None,
    })
}

fn advertise(_: &Client, server: &mut Capabilities) {
    let options = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Incremental),
        save: Some(true.into()),
        ..Default::default()
    };
    server.lsp.text_document_sync = Some(options.into());
}

fn open(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct OpenParams {
        text_document: Item,
    }
    #[derive(Deserialize)]
    struct Item {
        uri: String,
        version: Option<i64>,
        text: BufferText,
    }
    let Item { uri, version, text } = params.parse::<OpenParams>()?.text_document;
    if let Ok(earlier) = session.documents().find(&uri) {
        session.close_document(earlier);
    }
    let name = uri::to_path(&uri)?;
    let text = Text::new(text.0.into(), session.client().encoding);
    session.open_document(name, uri, version, text);
    reply(&())
}

fn change(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ChangeParams {
        text_document: Versioned,
        content_changes: Vec<ContentChange>,
        want_diagnostics: Option<bool>,
        force_rebuild: Option<bool>,
    }
    #[derive(Deserialize)]
    struct Versioned {
        uri: String,
        version: Option<i64>,
    }
    #[derive(Deserialize)]
    struct ContentChange {
        range: Option<InputRange>,
        text: BufferText,
    }
    let params: ChangeParams = params.parse()?;
    let (id, now) = (session.documents().find(&params.text_document.uri)?, session.now());
    let document = session.document_mut(id)?;
    let added: usize = params.content_changes.iter().map(|change| change.text.0.len()).sum();
    if document.text.as_str().len() + added > DOCUMENT_LIMIT {
        return Err(ResponseError::invalid_params(format!("{} is over the limit of 1 GiB", document.uri)));
    }
    let changes = document.edit(
        params.content_changes.iter().map(|change| (change.range.map(Into::into), change.text.0.as_str())),
        now,
    );
    document.version = params.text_document.version;
    document.diagnose_at_once = (params.want_diagnostics == Some(true)).then(|| document.revision());
    if params.force_rebuild == Some(true) {
        document.dependency_changed(None, now);
        document.outdate();
    }
    session.document_edited(id, changes);
    reply(&())
}

fn save(session: &mut Session, params: Params) -> Outcome {
    session.document_saved(session.document(params)?);
    reply(&())
}

fn close(session: &mut Session, params: Params) -> Outcome {
    let DocumentParams { text_document } = params.parse()?;
    session.close_document(session.documents().find(&text_document.uri)?);
    reply(&())
}

fn files_changed(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    struct WatchedFilesParams {
        changes: Vec<DocumentIdentifier>,
    }
    let changes = params.parse::<WatchedFilesParams>()?.changes;
    let resolve =
        move || changes.iter().flat_map(|it| uri::to_path(&it.uri)).map(|it| real_path(&it)).collect();
    session.offload(resolve, |session, paths| session.files_changed(Some(paths)));
    reply(&())
}

/// Text in which half of a surrogate pair, which an editor's buffer can hold, is U+FFFD rather than an error.
struct BufferText(String);

impl<'de> Deserialize<'de> for BufferText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = BufferText;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<BufferText, E> {
                // A lone surrogate comes as three invalid bytes, and must stay one column wide.
                let mark =
                    |chunk: &std::str::Utf8Chunk| if chunk.invalid() == [0xED] { "\u{fffd}" } else { "" };
                Ok(BufferText(bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), mark(&chunk)]).collect()))
            }
        }
        deserializer.deserialize_bytes(Visitor)
    }
}
