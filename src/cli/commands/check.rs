//! `cofferd check`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use cofferd_worker::protocol::check::{Checked, Level, Message};
use rustc_hash::FxHashSet;

use super::{Command, Invocation, NEGATIVE, progress, short};
use crate::driver::workers;
use crate::terminal::FileParams;

pub const COMMAND: Command = Command {
    name: "check",
    arguments: "[FILE...]",
    summary: "print the diagnostics of some files, or of the whole project",
    details: "Each file is parsed whole, with nothing precompiled, so no error of the compiler's is missed.\n\
              Exits with 1 if there is an error.",
    run,
};

fn run(invocation: Invocation) -> io::Result<u8> {
    let (mut files, mut server) = (invocation.files()?, invocation.serve(false)?);
    if files.is_empty() {
        files = server.request("cofferd/units", ())?;
    }
    if files.is_empty() {
        return Err(io::Error::other(
            "no compile_commands.json lists any file here; name the files to check",
        ));
    }
    let at_once = invocation.options.pool.jobs.map_or(workers::machine().cpus, usize::from);
    let (mut waiting, mut running, mut finished) = (files.iter(), BTreeMap::new(), BTreeMap::new());
    while finished.len() < files.len() {
        for path in waiting.by_ref().take(at_once.saturating_sub(running.len())) {
            running.insert(server.start("cofferd/check", FileParams { path: path.clone() })?, path);
        }
        progress::show("checking", finished.len(), files.len());
        let (id, result) = server.next_reply::<Checked>()?;
        let path = running.remove(&id).ok_or_else(|| io::Error::other("the server's reply made no sense"))?;
        finished.insert(id, result.map_or_else(|why| vec![unchecked(path, why)], |checked| checked.messages));
    }
    progress::clear();

    // A header's diagnostics come once for each unit that includes it.
    let mut seen = FxHashSet::default();
    let is_new = |it: &Message| seen.insert((it.file.clone(), it.line, it.column, it.text.clone()));
    let messages: Vec<_> = finished.into_values().flatten().filter(is_new).collect();
    invocation.print(&messages, |messages| messages.iter().map(describe).collect())?;
    let count = |level| messages.iter().filter(|message| message.level == level).count();
    let (errors, warnings) = (count(Level::Error), count(Level::Warning));
    writeln!(io::stderr(), "files: {}, errors: {errors}, warnings: {warnings}", files.len())?;
    Ok(if errors == 0 { 0 } else { NEGATIVE })
}

/// A file that defeats Clang must fail the check too.
fn unchecked(path: &Path, why: String) -> Message {
    Message {
        file: path.into(),
        line: 1,
        column: 1,
        level: Level::Error,
        text: why,
        flag: None,
        notes: Vec::new(),
    }
}

fn describe(message: &Message) -> String {
    let Message { file, line, column, level, text, flag, notes } = message;
    let level = format!("{level:?}").to_lowercase();
    let flag = flag.as_ref().map(|flag| format!(" [{flag}]")).unwrap_or_default();
    let notes: String = notes.iter().map(describe).collect();
    format!("{}:{line}:{column}: {level}: {text}{flag}\n{notes}", short(file))
}
