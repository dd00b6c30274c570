//! `cofferd check`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cofferd_worker::protocol::check::{Level, Message};
use rustc_hash::FxHashSet;

use super::{Command, Invocation, NEGATIVE, progress, short};
use crate::driver::workers;
use crate::terminal::FileParams;

pub const COMMAND: Command = Command {
    name: "check",
    arguments: "[FILE...]",
    summary: "print the diagnostics of some files, or of the whole project",
    details: "Each file is parsed whole, with nothing precompiled, once for each of its compile commands.\n\
              Exits with 1 if there is an error.",
    flags: &["generate-code"],
    run,
};

/// The server refuses more requests than a few thousand, and uses no more CPUs than this.
const MOST_AT_ONCE: usize = 256;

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
    let at_once = invocation.options.pool.jobs.map_or(workers::machine().cpus, usize::from).min(MOST_AT_ONCE);
    let (mut waiting, mut running, mut finished) =
        (files.iter().enumerate(), BTreeMap::new(), BTreeMap::new());
    let (mut messages, mut seen, mut reported) = (Vec::new(), FxHashSet::default(), 0);
    for done in 0..files.len() {
        for (index, path) in waiting.by_ref().take(at_once.saturating_sub(running.len())) {
            running.insert(server.start("cofferd/check", FileParams { path: path.clone() })?, index);
        }
        progress::show("checking", done, files.len());
        let (id, result) = server.next_reply::<Vec<Message>>()?;
        progress::clear();
        let found = result.map_err(io::Error::other)?;
        finished.extend(running.remove(&id).map(|index| (index, found)));
        // In the order of the files, as soon as that allows.
        while let Some(mut found) = finished.remove(&reported) {
            // A header's diagnostics come once for each unit that includes it.
            found.retain(|it| seen.insert((it.file.clone(), it.line, it.column, it.level, it.text.clone())));
            if !invocation.as_json {
                crate::cli::print(&found.iter().map(describe).collect::<String>())?;
            }
            messages.extend(found);
            reported += 1;
        }
    }
    invocation.print(&messages, |_| String::new())?;
    let count = |level| messages.iter().filter(|message| message.level == level).count();
    let (errors, warnings) = (count(Level::Error), count(Level::Warning));
    writeln!(io::stderr(), "files: {}, errors: {errors}, warnings: {warnings}", files.len())?;
    Ok(if errors == 0 { 0 } else { NEGATIVE })
}

fn describe(message: &Message) -> String {
    let Message { file, line, column, level, text, flag, notes } = message;
    let level = format!("{level:?}").to_lowercase();
    let flag = flag.as_ref().map(|flag| format!(" [{flag}]")).unwrap_or_default();
    let notes: String = notes.iter().map(describe).collect();
    format!("{}:{line}:{column}: {level}: {text}{flag}\n{notes}", short(file))
}
