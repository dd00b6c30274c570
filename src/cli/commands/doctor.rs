//! `cofferd doctor`.

use std::io;

use super::table::align;
use super::{Command, Invocation, NEGATIVE};
use crate::terminal::FileParams;
use crate::terminal::doctor::Examination;

pub const COMMAND: Command = Command {
    name: "doctor",
    arguments: "[FILE]",
    summary: "show the libclang, tools, database, configuration and flags in use, and what to fix",
    details: "Exits with 1 if something keeps the server from working properly.",
    flags: &[],
    run,
};

fn run(invocation: Invocation) -> io::Result<u8> {
    let mut files = invocation.files()?;
    if files.len() > 1 {
        return Err(io::Error::other("doctor takes one file at most"));
    }
    let mut server = invocation.serve(false)?;
    // The examination has all that the server would say.
    server.listener = Box::new(|_, _| {});
    let found: Examination = server.request("cofferd/doctor", files.pop().map(|path| FileParams { path }))?;
    invocation.print(&found, |Examination { facts, faults, advice }| {
        let facts: Vec<_> = facts.iter().map(|(name, value)| [name.clone(), value.clone()]).collect();
        let labelled = faults
            .iter()
            .map(|it| format!("Fix: {it}\n"))
            .chain(advice.iter().map(|it| format!("Advice: {it}\n")));
        let remarks = Some(labelled.collect::<String>()).filter(|it| !it.is_empty());
        format!("{}\n{}", align(&facts), remarks.as_deref().unwrap_or("Nothing to fix.\n"))
    })?;
    Ok(if found.faults.is_empty() { 0 } else { NEGATIVE })
}
