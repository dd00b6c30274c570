//! `cofferd index`.

use std::io;

use super::{Command, Invocation, NEGATIVE, progress};
use crate::terminal::Indexed;

pub const COMMAND: Command = Command {
    name: "index",
    arguments: "",
    summary: "build or refresh the project's index ahead of time",
    details: "Exits with 1 if Clang could not parse some unit.",
    run,
};

fn run(invocation: Invocation) -> io::Result<u8> {
    if let Some(operand) = invocation.operands.first() {
        return Err(io::Error::other(format!("index takes no argument such as {operand}")));
    }
    let indexed: Indexed = invocation.serve(true)?.request("cofferd/indexed", ())?;
    progress::clear();
    if indexed.units == 0 {
        return Err(io::Error::other(
            "no compile_commands.json lists any file here; cofferd doctor tells more",
        ));
    }
    invocation.print(&indexed, |Indexed { units, skipped }| {
        format!("{} of {units} units are indexed.\n", units.saturating_sub(skipped.len()))
    })?;
    Ok(if indexed.skipped.is_empty() { 0 } else { NEGATIVE })
}
