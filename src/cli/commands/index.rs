//! `cofferd index`.

use std::io;

use serde::Serialize;

use super::{Command, Invocation, NEGATIVE, progress};
use crate::cache::Cache;
use crate::index::{self, Transfer};
use crate::terminal::Indexed;

pub const COMMAND: Command = Command {
    name: "index",
    arguments: "[--shard K/N] [--export FILE] [--import FILES]",
    summary: "build or refresh the project's index ahead of time",
    details: "--shard indexes only the Kth of N parts of the project, apart from the editor's index. --export writes\n\
              the result to a file, which --import reads in a checkout at any path; only what differs there is\n\
              indexed. Exits with 1 if Clang could not parse some unit.",
    flags: &["shard", "export", "import"],
    run,
};

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    indexed: Indexed,
    /// How many exported units have the same files here.
    #[serde(skip_serializing_if = "Option::is_none")]
    imported: Option<usize>,
}

fn run(invocation: Invocation) -> io::Result<u8> {
    let Transfer { shard, export, mut imports } = invocation.options.transfer.clone();
    if let Some(operand) = invocation.operands.first().filter(|_| imports.is_empty()) {
        return Err(io::Error::other(format!("index takes no argument such as {operand}")));
    }
    if shard.is_some() && export.is_none() {
        return Err(io::Error::other("--shard needs --export, since nothing else reads a part of an index"));
    }
    imports.extend(invocation.files()?);
    let (root, cache) = (invocation.root()?, Cache::open());
    if let Some(limitation) = cache.limitation() {
        return Err(io::Error::other(format!("there is nowhere to keep an index. {limitation}")));
    }
    let store = index::folder(&cache, Some(&root), None, invocation.options.transfer.shard);
    let imported =
        (!imports.is_empty()).then(|| index::import(store.clone(), &root, &imports)).transpose()?;

    let mut server = invocation.serve(true)?;
    let indexed: Indexed = server.request("cofferd/indexed", ())?;
    progress::clear();
    // There may be more parts than units.
    if indexed.units == 0 && server.request::<Vec<String>>("cofferd/units", ())?.is_empty() {
        return Err(io::Error::other(
            "no compile_commands.json lists any file here; cofferd doctor tells more",
        ));
    }
    if let Some(why) = &indexed.unstored {
        return Err(io::Error::other(format!("the index could not be stored, because {why}")));
    }
    if let Some(file) = &export {
        index::export(store, &root, file)?;
    }
    let code = if indexed.skipped.is_empty() { 0 } else { NEGATIVE };
    invocation.print(
        &Summary { indexed, imported },
        |Summary { indexed: Indexed { units, skipped, excluded, .. }, imported }| {
            let imported = imported.map(|count| format!(" The imports matched {count}.")).unwrap_or_default();
            let done = units.saturating_sub(skipped.len());
            let excluded = if *excluded > 0 {
                format!(" The configuration leaves out {excluded}.")
            } else {
                String::new()
            };
            format!("{done} of {units} units are indexed.{excluded}{imported}\n")
        },
    )?;
    Ok(code)
}
