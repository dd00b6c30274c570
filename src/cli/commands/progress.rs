//! A progress bar on standard error, if that is a terminal.

use std::io::{self, IsTerminal, Write};

use serde_json::Value;

use crate::cli::connection::Listener;

const WIDTH: usize = 30;
const CLEAR_LINE: &str = "\r\x1b[K";

fn draw(line: &str) {
    if io::stderr().is_terminal() {
        _ = write!(io::stderr(), "{CLEAR_LINE}{line}");
    }
}

pub fn show(title: &str, done: usize, total: usize) {
    let filled = (WIDTH * done).checked_div(total).unwrap_or(0).min(WIDTH);
    draw(&format!("{title} [{:WIDTH$}] {done}/{total}", "#".repeat(filled)));
}

pub fn clear() {
    draw("");
}

/// Shows a server's messages, and the progress of its index.
pub fn listener() -> Listener {
    Box::new(|method, params| {
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let counts = text("/value/message")
            .split_once('/')
            .and_then(|(done, total)| done.parse().ok().zip(total.parse().ok()));
        match (method, counts) {
            ("$/progress", Some((done, total))) => show("indexing", done, total),
            ("$/progress", None) => clear(),
            ("window/showMessage", _) => {
                clear();
                _ = writeln!(io::stderr(), "cofferd: {}", text("/message"));
            }
            _ => {}
        }
    })
}
