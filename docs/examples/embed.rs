//! A program that serves LSP to itself: `cargo run --example embed -- FILE` prints the file's errors.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use cofferd::{Options, Signals, Streams, TransportChoice};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    // Workers are this program, started again. Set `options.pool.worker_path` to run `cofferd-worker` instead.
    cofferd::run_if_worker();
    let file = Path::new(&std::env::args().nth(1).ok_or("name a file")?).canonicalize()?;
    problems(&file, TransportChoice::Process)?.iter().for_each(|message| println!("{message}"));
    Ok(())
}

fn problems(file: &Path, transport: TransportChoice) -> Result<Vec<String>> {
    let mut options = Options { background_index: false, clang_tidy: false, ..Options::default() };
    options.pool.transport = transport;
    let (mut ours, theirs) = UnixStream::pair()?;
    let streams = Streams { input: theirs.try_clone()?.into(), output: theirs.into() };
    let server = std::thread::spawn(move || cofferd::serve(options, streams, Signals::Leave));

    let document =
        json!({"uri": format!("file://{}", file.display()), "text": std::fs::read_to_string(file)?});
    let capabilities = json!({"textDocument": {"publishDiagnostics": {"relatedInformation": true}}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": capabilities}}),
        json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}}),
    ] {
        write!(ours, "Content-Length: {}\r\n\r\n{message}", message.to_string().len())?;
    }
    let mut replies = BufReader::new(ours);
    let diagnostics = loop {
        if let Value::Array(found) = receive(&mut replies)?["params"]["diagnostics"].take() {
            break found;
        }
    };
    // The end of its input ends the server, and its workers.
    drop(replies);
    server.join().map_err(|_| "the server panicked")??;
    Ok(diagnostics
        .iter()
        .filter(|it| it["severity"] == 1)
        .filter_map(|it| Some(it["message"].as_str()?.into()))
        .collect())
}

fn receive(replies: &mut impl BufRead) -> Result<Value> {
    let mut header = String::new();
    replies.read_line(&mut header)?;
    let length = header.trim_start_matches("Content-Length:").trim().parse()?;
    replies.read_line(&mut header)?;
    Ok(serde_json::from_reader(replies.take(length))?)
}

#[test]
fn serves_on_threads_of_the_host() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples/shapes/main.cpp");
    let found = problems(&file, TransportChoice::InProcess).unwrap();
    assert_eq!(found, ["Use of undeclared identifier 'surfase'; did you mean 'surface'? (fix available)"]);
}
