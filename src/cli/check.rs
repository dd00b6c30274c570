//! `--check`: opens one file in a server of its own, as an editor would, and logs what comes back.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::connection::Connection;
use crate::lsp::types::{DidOpenTextDocumentParams, LanguageKind, TextDocumentItem};
use crate::lsp::uri;
use crate::options::Options;

const FOUND_ERRORS: u8 = 3;
const ERROR: u64 = 1;

pub fn run(file: &Path, shows_warnings: bool, options: Options) -> io::Result<u8> {
    let mut errors = 0;
    for (uri, diagnostics) in diagnose(file, options)? {
        for diagnostic in diagnostics {
            let text = |key| diagnostic.get(key).and_then(Value::as_str).unwrap_or_default();
            let line = diagnostic.pointer("/range/start/line").and_then(Value::as_u64).unwrap_or(0) + 1;
            let is_error = diagnostic.get("severity").and_then(Value::as_u64) == Some(ERROR);
            if text("source") == "clangd-config" {
                log::warn!("{uri}:{line}: {}", text("message"));
            } else if is_error || shows_warnings {
                log::error!("[{}] Line {line}: {}", text("code"), text("message"));
                errors += usize::from(is_error);
            }
        }
    }
    log::info!("All checks completed, {errors} errors");
    Ok(if errors == 0 { 0 } else { FOUND_ERRORS })
}

/// The settled diagnostics of the file and of its configuration, by URI.
fn diagnose(file: &Path, options: Options) -> io::Result<BTreeMap<String, Vec<Value>>> {
    let about_file = |error| io::Error::other(format!("cannot read {}: {error}", file.display()));
    let text = crate::project::read_text(file, u64::from(u32::MAX >> 20)).map_err(about_file)?;
    let root = std::env::current_dir().ok().filter(|folder| file.starts_with(folder));
    let mut server = Connection::to_own(Options { background_index: false, ..options }, root.as_deref())?;
    let published = Rc::new(RefCell::new(BTreeMap::new()));
    let heard = published.clone();
    server.listener = Box::new(move |_, params| {
        let uri = params.get("uri").and_then(Value::as_str).map(String::from);
        heard.borrow_mut().extend(uri.zip(params.get("diagnostics").and_then(Value::as_array).cloned()));
    });
    let document = TextDocumentItem::new(uri::from_path(file).into(), LanguageKind::CPP, 1, text);
    server.notify("textDocument/didOpen", DidOpenTextDocumentParams::new(document))?;
    server.request::<Value>("sync", ())?;
    Ok(published.take())
}
