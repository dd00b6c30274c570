//! `--check`: opens one file in a server of its own, as an editor would, and logs what comes back.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde_json::{Value, json};

use super::{Options, PathMappings};
use crate::driver::{self, Signals, Streams};
use crate::lsp::uri;

const FOUND_ERRORS: u8 = 3;
const ERROR: u64 = 1;

pub fn run(file: &Path, shows_warnings: bool, options: Options) -> io::Result<u8> {
    let about_file = |error| io::Error::other(format!("cannot read {}: {error}", file.display()));
    let text = crate::project::read_text(file, u64::from(u32::MAX >> 20)).map_err(about_file)?;
    let options = Options { background_index: false, path_mappings: PathMappings::default(), ..options };
    let ((requests, input), (replies, output)) = (UnixStream::pair()?, UnixStream::pair()?);
    let streams = Streams { input: input.into(), output: output.into() };
    let server = std::thread::spawn(move || driver::serve(options, streams, Signals::Leave));
    let diagnostics = Client { requests, replies: BufReader::new(replies) }.diagnose(file, text);
    server.join().map_err(|_| io::Error::other("the server stopped"))??;

    let mut errors = 0;
    for (uri, diagnostic) in diagnostics? {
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
    log::info!("All checks completed, {errors} errors");
    Ok(if errors == 0 { 0 } else { FOUND_ERRORS })
}

struct Client {
    requests: UnixStream,
    replies: BufReader<UnixStream>,
}

impl Client {
    /// The settled diagnostics of the file and of its configuration, each with its file's URI.
    fn diagnose(mut self, file: &Path, text: String) -> io::Result<Vec<(String, Value)>> {
        let capabilities = json!({"textDocument": {"publishDiagnostics": {"relatedInformation": true}}});
        let document = json!({"uri": uri::from_path(file), "version": 1, "languageId": "cpp", "text": text});
        let root = std::env::current_dir().ok().filter(|folder| file.starts_with(folder));
        let params = json!({"capabilities": capabilities, "rootUri": root.as_deref().map(uri::from_path)});
        self.send(json!({"id": "initialize", "method": "initialize", "params": params}))?;
        self.send(json!({"method": "initialized", "params": {}}))?;
        self.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}))?;
        self.send(json!({"id": "sync", "method": "sync"}))?;
        let mut published = std::collections::BTreeMap::new();
        loop {
            let message = self.receive()?;
            let text = |pointer| message.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            match (text("/method"), text("/id")) {
                ("textDocument/publishDiagnostics", _) => {
                    let list = message.pointer("/params/diagnostics").and_then(Value::as_array);
                    published.insert(text("/params/uri").to_owned(), list.cloned().unwrap_or_default());
                }
                ("", "sync") => break,
                _ => {}
            }
        }
        let each =
            published.into_iter().flat_map(|(uri, list)| list.into_iter().map(move |one| (uri.clone(), one)));
        Ok(each.collect())
    }

    fn send(&mut self, mut message: Value) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        write!(self.requests, "Content-Length: {}\r\n\r\n{body}", body.len())
    }

    fn receive(&mut self) -> io::Result<Value> {
        let (mut header, mut blank) = (String::new(), String::new());
        self.replies.read_line(&mut header)?;
        self.replies.read_line(&mut blank)?;
        let length = header.strip_prefix("Content-Length:").and_then(|length| length.trim().parse().ok());
        let length = length.ok_or(io::Error::other("the server stopped before it had parsed the file"))?;
        Ok(serde_json::from_reader(self.replies.by_ref().take(length))?)
    }
}
