//! How a subcommand talks to a server: one that is running for an editor, or one of its own on a thread.

use std::fmt;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread::JoinHandle;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::cache::Cache;
use crate::driver;
use crate::driver::{Signals, Streams, control};
use crate::lsp::framing::Decoder;
use crate::lsp::mappings::PathMappings;
use crate::lsp::rpc::{Envelope, Outgoing};
use crate::lsp::types::{
    ClientCapabilities, DiagnosticsCapabilities, InitializeParams, PublishDiagnosticsClientCapabilities,
    TextDocumentClientCapabilities,
};
use crate::lsp::{framing, uri};
use crate::options::Options;

/// Hears each notification's method and parameters.
pub type Listener = Box<dyn FnMut(&str, &Value)>;

/// A signal has stopped our own server. It holds the exit code that a shell expects.
#[derive(Debug)]
pub struct Interrupted(pub u8);

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub struct Connection {
    stream: UnixStream,
    decoder: Decoder,
    requests: u64,
    server: Option<JoinHandle<io::Result<u8>>>,
    pub listener: Listener,
}

impl Connection {
    fn new(stream: UnixStream, server: Option<JoinHandle<io::Result<u8>>>) -> Self {
        Self { stream, decoder: Decoder::default(), requests: 0, server, listener: Box::new(|_, _| {}) }
    }

    /// Each of the user's running servers, with its pid. One that is silent for `patience` counts as gone.
    pub fn to_running(patience: Duration) -> Vec<(u32, Connection)> {
        let connect = |(pid, stream): (u32, mio::net::UnixStream)| {
            let stream = UnixStream::from(stream);
            stream.set_nonblocking(false).and(stream.set_read_timeout(Some(patience))).ok()?;
            Some((pid, Connection::new(stream, None)))
        };
        let mut servers: Vec<_> =
            control::connect_to_all(&Cache::open()).into_iter().filter_map(connect).collect();
        servers.sort_by_key(|(pid, _)| *pid);
        servers
    }

    /// Starts a server for the workspace at `root`. It ends when the connection is dropped.
    pub fn to_own(options: Options, root: Option<&Path>) -> io::Result<Connection> {
        let options = Options { path_mappings: PathMappings::default(), ..options };
        let (ours, theirs) = UnixStream::pair()?;
        let streams = Streams { input: theirs.try_clone()?.into(), output: theirs.into() };
        let server =
            std::thread::Builder::new().spawn(move || driver::serve(options, streams, Signals::Handle))?;
        let mut connection = Connection::new(ours, Some(server));
        let (root_uri, capabilities) = (root.map(|root| uri::from_path(root).into()), capabilities());
        #[expect(deprecated, reason = "there is only one folder")]
        let params = InitializeParams { root_uri, capabilities, ..Default::default() };
        connection.request::<Value>("initialize", params)?;
        Ok(connection)
    }

    pub fn wait_without_limit(&self) -> io::Result<()> {
        self.stream.set_read_timeout(None)
    }

    fn send(&mut self, message: Outgoing<impl Serialize>) -> io::Result<()> {
        let mut frame = Vec::new();
        framing::frame(&serde_json::to_vec(&Envelope::from(message))?, &mut frame);
        self.stream.write_all(&frame).map_err(|error| self.stop().unwrap_or(error))
    }

    pub fn notify(&mut self, method: &str, params: impl Serialize) -> io::Result<()> {
        self.send(Outgoing::Notification { method, params })
    }

    /// Sends a request without waiting, and returns its id.
    pub fn start(&mut self, method: &str, params: impl Serialize) -> io::Result<u64> {
        self.requests += 1;
        self.send(Outgoing::Request { id: self.requests as i64, method, params })?;
        Ok(self.requests)
    }

    /// The next reply: its id, and its result or the server's reason for having none.
    pub fn next_reply<T: DeserializeOwned>(&mut self) -> io::Result<(u64, Result<T, String>)> {
        loop {
            let mut message = self.receive()?;
            let result = message.get_mut("result").map(Value::take);
            let text = |pointer| message.pointer(pointer).and_then(Value::as_str);
            match (text("/method"), message.get("id").and_then(Value::as_u64), result) {
                (Some(method), ..) => (self.listener)(method, message.get("params").unwrap_or(&Value::Null)),
                (None, Some(id), Some(result)) => return Ok((id, Ok(serde_json::from_value(result)?))),
                (None, id, _) => {
                    return Ok((id.unwrap_or(0), Err(text("/error/message").unwrap_or_default().into())));
                }
            }
        }
    }

    pub fn request<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> io::Result<T> {
        self.start(method, params)?;
        self.next_reply()?.1.map_err(io::Error::other)
    }

    fn receive(&mut self) -> io::Result<Value> {
        let mut chunk = [0; 1 << 16];
        loop {
            if let Some(body) = self.decoder.pop() {
                return Ok(serde_json::from_slice(
                    &body.map_err(|error| io::Error::other(error.to_string()))?,
                )?);
            }
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(self.stop().unwrap_or_else(|| io::Error::other("the server stopped"))),
                Ok(length) => self.decoder.push(chunk.get(..length).unwrap_or_default()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(self.stop().unwrap_or(error)),
            }
        }
    }

    /// Waits for a server of our own to end, and returns what made it fail, if anything did.
    fn stop(&mut self) -> Option<io::Error> {
        _ = self.stream.shutdown(std::net::Shutdown::Both);
        match self.server.take()?.join().ok()? {
            Ok(code @ 128..) => Some(io::Error::other(Interrupted(code))),
            ended => ended.err(),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A terminal shows a diagnostic's notes, and progress without being asked first.
fn capabilities() -> ClientCapabilities {
    let diagnostics = DiagnosticsCapabilities { related_information: Some(true), ..Default::default() };
    let publish_diagnostics = Some(PublishDiagnosticsClientCapabilities {
        diagnostics_capabilities: diagnostics,
        ..Default::default()
    });
    let window = Value::from_iter([("implicitWorkDoneProgressCreate", true)]);
    ClientCapabilities {
        text_document: Some(TextDocumentClientCapabilities { publish_diagnostics, ..Default::default() }),
        experimental: Some(Value::from_iter([("window", window)])),
        ..Default::default()
    }
}
