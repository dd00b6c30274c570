//! An LSP client over a real server's pipes. It counts columns in UTF-16, and panics on anything unexpected.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cofferd::internals::framing::{Decoder, frame};
use cofferd::internals::uri;
use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use serde_json::{Value, json};

/// Long enough for a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(90);

pub fn capabilities() -> Value {
    json!({
        "window": {"workDoneProgress": true},
        "workspace": {"applyEdit": true, "workspaceEdit": {"documentChanges": true}},
        "textDocument": {
            "publishDiagnostics": {"relatedInformation": true, "versionSupport": true},
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "completion": {"completionItem": {"snippetSupport": true}},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
            "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": true}}},
            "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor"]}}},
            "rename": {"prepareSupport": true},
            "semanticTokens": {"requests": {"full": true}, "tokenTypes": [], "tokenModifiers": [], "formats": ["relative"]},
        },
    })
}

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    let number = memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count();
    json!({"line": number, "character": line.encode_utf16().count()})
}

pub fn offset(text: &str, position: &Value) -> usize {
    let number = |key: &str| position[key].as_u64().unwrap() as usize;
    let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
    let units: Vec<_> = text[start..].encode_utf16().take(number("character")).collect();
    start + String::from_utf16(&units).unwrap().len()
}

/// `text` after a list of LSP `TextEdit`s.
pub fn apply(text: &str, edits: &Value) -> String {
    let range = |edit: &Value| offset(text, &edit["range"]["start"])..offset(text, &edit["range"]["end"]);
    let mut edits: Vec<_> = edits.as_array().unwrap().iter().collect();
    edits.sort_by_key(|edit| range(edit).start);
    let mut edited = text.to_owned();
    edits
        .into_iter()
        .rev()
        .for_each(|edit| edited.replace_range(range(edit), edit["newText"].as_str().unwrap()));
    edited
}

type Input = Arc<Mutex<Option<ChildStdin>>>;

/// Files are named by their path from the project's root.
pub struct Client {
    /// What the user answers to a question of the server.
    choice: Arc<Mutex<Value>>,
    pub process: Child,
    pub root: PathBuf,
    pub started: Instant,
    /// The result of `initialize`.
    pub info: Value,
    /// Notifications and requests from the server, in order. The requests were answered at once.
    pub notes: Vec<Value>,
    pub patience: Duration,
    /// Replies that were not taken yet.
    pub replies: Vec<Value>,
    input: Input,
    received: Receiver<Value>,
    buffers: HashMap<String, (i64, String)>,
    requests: i64,
}

fn send(input: &Input, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let mut bytes = Vec::new();
    frame(message.to_string().as_bytes(), &mut bytes);
    write(input, &bytes);
}

fn write(input: &Input, bytes: &[u8]) {
    // If the server is gone, the next wait says so.
    _ = input.lock().unwrap().as_mut().map(|input| input.write_all(bytes));
}

impl Client {
    pub fn spawn(command: &mut Command, root: &Path) -> Self {
        let started = Instant::now();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) =
            (Arc::new(Mutex::new(process.stdin.take())), process.stdout.take().unwrap());
        let ((sender, received), answers) = (unbounded(), input.clone());
        let choice = Arc::new(Mutex::new(Value::Null));
        let chosen = choice.clone();
        std::thread::spawn(move || {
            let (mut decoder, mut chunk) = (Decoder::default(), vec![0; 1 << 16]);
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                decoder.push(&chunk[..length]);
                while let Some(body) = decoder.pop() {
                    let message: Value = serde_json::from_slice(&body.unwrap()).unwrap();
                    if message["method"].is_string() && !message["id"].is_null() {
                        let result = match message["method"].as_str() {
                            Some("workspace/applyEdit") => json!({"applied": true}),
                            Some("window/showMessageRequest") => chosen.lock().unwrap().clone(),
                            _ => Value::Null,
                        };
                        send(&answers, json!({"id": message["id"], "result": result}));
                    }
                    _ = sender.send(message);
                }
            }
        });
        Self {
            process,
            choice,
            root: root.into(),
            started,
            info: Value::Null,
            notes: Vec::new(),
            patience: PATIENCE,
            replies: Vec::new(),
            input,
            received,
            buffers: HashMap::new(),
            requests: 0,
        }
    }

    pub fn initialized(mut self, capabilities: Value, options: Value) -> Self {
        let root = uri::from_path(&self.root);
        self.info = self.request(
            "initialize",
            json!({"rootUri": root, "capabilities": capabilities, "initializationOptions": options}),
        );
        self.notify("initialized", json!({}));
        self
    }

    pub fn send_bytes(&self, bytes: &[u8]) {
        write(&self.input, bytes);
    }

    /// Has the user press this button in every question from now on.
    pub fn choose(&self, title: &str) {
        *self.choice.lock().unwrap() = json!({"title": title});
    }

    pub fn close_input(&self) {
        self.input.lock().unwrap().take();
    }

    pub fn notify(&self, method: &str, params: Value) {
        send(&self.input, json!({"method": method, "params": params}));
    }

    /// Sends a request, and returns its id.
    pub fn start(&mut self, method: &str, params: Value) -> i64 {
        self.requests += 1;
        send(&self.input, json!({"id": self.requests, "method": method, "params": params}));
        self.requests
    }

    /// Reads messages until `probe` finds something.
    pub fn wait<T>(&mut self, what: &str, probe: impl FnMut(&mut Self) -> Option<T>) -> T {
        self.wait_for(self.patience, probe).unwrap_or_else(|error| {
            panic!("no {what}: {error}; the last note was {:?}", self.notes.last().map(Value::to_string))
        })
    }

    fn wait_for<T>(
        &mut self,
        patience: Duration,
        mut probe: impl FnMut(&mut Self) -> Option<T>,
    ) -> Result<T, RecvTimeoutError> {
        let deadline = Instant::now() + patience;
        loop {
            if let Some(found) = probe(self) {
                return Ok(found);
            }
            match self.received.recv_deadline(deadline)? {
                message if message["method"].is_string() => self.notes.push(message),
                message => self.replies.push(message),
            }
        }
    }

    /// Repeats `probe`, which may send requests, until it finds something.
    pub fn eventually<T>(&mut self, what: &str, mut probe: impl FnMut(&mut Self) -> Option<T>) -> T {
        let deadline = Instant::now() + self.patience;
        loop {
            if let Some(found) = probe(self) {
                return found;
            }
            assert!(Instant::now() < deadline, "never saw {what}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// The whole response with this id.
    pub fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.wait("reply", |client| client.take_reply(&id))
    }

    /// The same, or `None` if it does not come in time.
    pub fn response_within(&mut self, id: i64, patience: Duration) -> Option<Value> {
        self.wait_for(patience, |client| client.take_reply(&id.into())).ok()
    }

    fn take_reply(&mut self, id: &Value) -> Option<Value> {
        self.replies.extract_if(.., |reply| reply["id"] == *id).next()
    }

    /// The result, or the error object.
    pub fn try_request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let id = self.start(method, params);
        let mut response = self.response(id);
        if response["error"].is_null() {
            Ok(response["result"].take())
        } else {
            Err(response["error"].take())
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap_or_else(|error| panic!("{method} failed: {error}"))
    }

    pub fn uri(&self, file: &str) -> String {
        uri::from_path(&self.root.join(file))
    }

    pub fn text(&self, file: &str) -> &str {
        &self.buffers[file].1
    }

    pub fn is_open(&self, file: &str) -> bool {
        self.buffers.contains_key(file)
    }

    pub fn version(&self, file: &str) -> i64 {
        self.buffers[file].0
    }

    /// The offset of the first `place` in a buffer, or of the `$0` in it.
    pub fn find(&self, file: &str, place: &str) -> usize {
        let found =
            self.text(file).find(&place.replace("$0", "")).unwrap_or_else(|| panic!("{file} has no {place}"));
        found + place.find("$0").unwrap_or(0)
    }

    /// The `textDocument` and `position` of a request, which may be added to.
    pub fn params_at(&self, file: &str, offset: usize) -> Value {
        json!({"textDocument": {"uri": self.uri(file)}, "position": position(self.text(file), offset)})
    }

    /// Asks `textDocument/METHOD` at an offset.
    pub fn at_offset(&mut self, method: &str, file: &str, offset: usize) -> Value {
        self.request(&format!("textDocument/{method}"), self.params_at(file, offset))
    }

    /// Asks `textDocument/METHOD` at a place, as [`Self::find`] finds it.
    pub fn at(&mut self, method: &str, file: &str, place: &str) -> Value {
        self.at_offset(method, file, self.find(file, place))
    }

    /// Asks `textDocument/METHOD` about a whole file.
    pub fn on(&mut self, method: &str, file: &str) -> Value {
        self.request(&format!("textDocument/{method}"), json!({"textDocument": {"uri": self.uri(file)}}))
    }

    pub fn hover(&mut self, file: &str, place: &str) -> String {
        self.at("hover", file, place)["contents"]["value"].as_str().unwrap_or_default().into()
    }

    pub fn open(&mut self, file: &str) {
        let bytes = std::fs::read(self.root.join(file)).unwrap();
        self.open_with(file, &String::from_utf8_lossy(&bytes));
    }

    pub fn open_with(&mut self, file: &str, text: &str) {
        self.forget_diagnostics(file);
        self.buffers.insert(file.into(), (1, text.into()));
        let language = if file.ends_with(".c") { "c" } else { "cpp" };
        let item = json!({"uri": self.uri(file), "languageId": language, "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": item}));
    }

    fn forget_diagnostics(&mut self, file: &str) {
        let uri = self.uri(file);
        self.notes.retain(|note| {
            note["method"] != "textDocument/publishDiagnostics" || note["params"]["uri"] != uri
        });
    }

    pub fn edit(&mut self, file: &str, range: std::ops::Range<usize>, new: &str) {
        self.edit_with(file, range, new, json!({}));
    }

    /// `params` holds further fields of the notification.
    pub fn edit_with(&mut self, file: &str, range: std::ops::Range<usize>, new: &str, mut params: Value) {
        let uri = self.uri(file);
        let (version, text) = self.buffers.get_mut(file).unwrap();
        let change = json!({"range": {"start": position(text, range.start), "end": position(text, range.end)}, "text": new});
        text.replace_range(range, new);
        *version += 1;
        params["textDocument"] = json!({"uri": uri, "version": *version});
        params["contentChanges"] = json!([change]);
        self.notify("textDocument/didChange", params);
    }

    /// Replaces the first `old`.
    pub fn replace(&mut self, file: &str, old: &str, new: &str) {
        let start = self.find(file, old);
        self.edit(file, start..start + old.len(), new);
    }

    pub fn save(&mut self, file: &str) {
        std::fs::write(self.root.join(file), self.text(file)).unwrap();
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(file)}}));
    }

    pub fn close(&mut self, file: &str) {
        self.buffers.remove(file);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(file)}}));
    }

    pub fn sync(&mut self) {
        self.request("sync", Value::Null);
    }

    /// The parameters of each message from the server with this method.
    pub fn noted<'a>(&'a self, method: &'a str) -> impl DoubleEndedIterator<Item = &'a Value> {
        self.notes.iter().filter(move |note| note["method"] == method).map(|note| &note["params"])
    }

    /// Waits until the newest diagnostics are for the buffer's version and `accept` holds for them.
    pub fn diagnostics_when(&mut self, file: &str, accept: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        let (uri, version) = (self.uri(file), self.version(file));
        self.wait("such diagnostics", |client| {
            let newest =
                client.noted("textDocument/publishDiagnostics").rfind(|params| params["uri"] == uri)?;
            newest["diagnostics"]
                .as_array()
                .filter(|found| newest["version"] == version && accept(found))
                .cloned()
        })
    }

    /// The exact diagnostics.
    pub fn diagnostics(&mut self, file: &str) -> Vec<Value> {
        self.sync();
        self.diagnostics_when(file, |_| true)
    }

    /// The exact diagnostics, each as `LINE:COLUMN MESSAGE`, counted from zero.
    pub fn problems(&mut self, file: &str) -> Vec<String> {
        self.diagnostics(file).iter().map(describe).collect()
    }

    /// Waits for a message box that holds `text`, and returns all of it.
    pub fn told(&mut self, text: &str) -> String {
        self.wait(text, |client| {
            client
                .noted("window/showMessage")
                .filter_map(|it| it["message"].as_str())
                .find(|it| it.contains(text))
                .map(Into::into)
        })
    }

    /// Waits for the end of the background index.
    pub fn indexed(&mut self) {
        let is_end = |it: &Value| it["token"] == "backgroundIndexProgress" && it["value"]["kind"] == "end";
        self.wait("end of indexing", |client| client.noted("$/progress").any(is_end).then_some(()));
    }

    /// Ends the session properly, and returns the exit code.
    pub fn shut_down(mut self) -> Option<i32> {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        self.process.wait().unwrap().code()
    }
}

/// A diagnostic as `LINE:COLUMN MESSAGE`.
pub fn describe(diagnostic: &Value) -> String {
    let start = &diagnostic["range"]["start"];
    format!("{}:{} {}", start["line"], start["character"], diagnostic["message"].as_str().unwrap())
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
