//! `cofferd query`.

use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::{Command, Invocation, NEGATIVE, progress, short};
use crate::cli::connection::Connection;
use crate::terminal::query::{QueryParams, Row};

pub const COMMAND: Command = Command {
    name: "query",
    arguments: "symbol|definition|references|callers NAME",
    summary: "look a symbol up",
    details: "NAME may have a scope, as in db::Table::Open. `symbol` matches it fuzzily, the others exactly.\n\
              A server that is running for this folder answers, with its unsaved buffers. Without one, the stored\n\
              index does, once the units that can mention NAME are up to date in it.\n\
              Exits with 1 if nothing is found.",
    flags: &[],
    run,
};

const GREETING_PATIENCE: Duration = Duration::from_secs(5);

fn run(invocation: Invocation) -> io::Result<u8> {
    let usage = || io::Error::other(format!("the form is: cofferd query {}", COMMAND.arguments));
    let [question, name] = &invocation.operands[..] else { return Err(usage()) };
    let question = serde_json::from_value(question.as_str().into()).map_err(|_| usage())?;
    let ask = |mut server: Connection| {
        server.request("cofferd/query", QueryParams { question, name: name.clone() })
    };
    // The server that is running may keep no index.
    let answered = running(&std::env::current_dir()?).and_then(|server| ask(server).ok());
    let rows: Vec<Row> = answered.map_or_else(|| ask(invocation.serve(true)?), Ok)?;
    progress::clear();
    invocation.print(&rows, |rows| rows.iter().map(describe).collect())?;
    Ok(if rows.is_empty() { NEGATIVE } else { 0 })
}

/// The server whose workspace is nearest around `folder`.
fn running(folder: &Path) -> Option<Connection> {
    let around = Connection::to_running(GREETING_PATIENCE).into_iter().filter_map(|(_, mut server)| {
        let status: Value = server.request("cofferd/status", ()).ok()?;
        let root = status.get("root")?.as_str().filter(|root| folder.starts_with(root))?;
        Some((root.len(), server))
    });
    let (_, server) = around.max_by_key(|(depth, _)| *depth)?;
    server.wait_without_limit().ok()?;
    Some(server)
}

fn describe(Row { file, line, column, symbol, role, container, .. }: &Row) -> String {
    let container = container
        .as_ref()
        .filter(|_| !role.starts_with("de"))
        .map(|it| format!(" in {it}"))
        .unwrap_or_default();
    format!("{}:{line}:{column}: {role} of {symbol}{container}\n", short(file))
}
