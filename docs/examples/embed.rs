//! A program that serves LSP to itself: `cargo run --example embed -- FILE [FLAGS]` prints the file's errors.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use cofferd::{Options, Signals, Streams};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    // Workers are this program, started again, unless the flags say `--workers=in-process` or `--worker-path`.
    cofferd::run_if_worker();
    let mut arguments = std::env::args().skip(1);
    let file = Path::new(&arguments.next().ok_or("name a file")?).canonicalize()?;
    errors(&file, Options::from_flags(arguments)?)?.iter().for_each(|message| println!("{message}"));
    Ok(())
}

pub fn errors(file: &Path, options: Options) -> Result<Vec<String>> {
    let (mut ours, theirs) = UnixStream::pair()?;
    let streams = Streams { input: theirs.try_clone()?.into(), output: theirs.into() };
    let server = std::thread::spawn(move || cofferd::serve(options, streams, Signals::Leave));

    let document =
        json!({"uri": format!("file://{}", file.display()), "text": std::fs::read_to_string(file)?});
    let capabilities = json!({"textDocument": {"publishDiagnostics": {"relatedInformation": true}}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": capabilities}}),
        json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}}),
        // Answered once the exact diagnostics are out.
        json!({"jsonrpc": "2.0", "id": 2, "method": "sync"}),
    ] {
        write!(ours, "Content-Length: {}\r\n\r\n{message}", message.to_string().len())?;
    }
    let (mut replies, mut diagnostics) = (BufReader::new(ours), Vec::new());
    loop {
        let mut message = receive(&mut replies)?;
        match message["params"]["diagnostics"].take() {
            Value::Array(found) => diagnostics = found,
            _ if message["id"] == 2 && message["method"].is_null() => break,
            _ => {}
        }
    }
    // The end of its input ends the server, and its workers.
    drop(replies);
    server.join().map_err(|_| "the server panicked")??;
    let errors = diagnostics.iter().filter(|it| it["severity"] == 1);
    Ok(errors.filter_map(|it| Some(it["message"].as_str()?.into())).collect())
}

fn receive(replies: &mut impl BufRead) -> Result<Value> {
    let mut header = String::new();
    replies.read_line(&mut header)?;
    let length = header.trim_start_matches("Content-Length:").trim().parse()?;
    replies.read_line(&mut header)?;
    Ok(serde_json::from_reader(replies.take(length))?)
}
