//! The subcommands. Each is a client of a server, so it shares the editor's scheduler, workers and caches.

mod check;
mod doctor;
mod index;
mod progress;
mod query;
mod status;
mod table;

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::connection::Connection;
use crate::options::Options;

/// The exit code when the command worked, and the answer is no: errors were found, or no symbol was.
const NEGATIVE: u8 = 1;
/// The exit code when the command could not be carried out.
pub const FAILED: u8 = 2;

pub struct Command {
    pub name: &'static str,
    pub arguments: &'static str,
    pub summary: &'static str,
    /// The rest of its `--help`.
    pub details: &'static str,
    /// Those that no other command takes.
    pub flags: &'static [&'static str],
    pub run: fn(Invocation) -> io::Result<u8>,
}

pub const COMMANDS: [Command; 5] =
    [index::COMMAND, check::COMMAND, query::COMMAND, doctor::COMMAND, status::COMMAND];

pub struct Invocation {
    pub options: Options,
    /// The arguments that are not flags.
    pub operands: Vec<String>,
    pub as_json: bool,
}

impl Invocation {
    /// The nearest folder, from the current one up, that looks like a project's top.
    fn root(&self) -> io::Result<PathBuf> {
        let here = std::env::current_dir()?.canonicalize()?;
        let marks =
            ["compile_commands.json", "build/compile_commands.json", "compile_flags.txt", ".clangd", ".git"];
        let is_top = |folder: &&Path| marks.iter().any(|mark| folder.join(mark).exists());
        Ok(here.ancestors().find(is_top).unwrap_or(&here).to_owned())
    }

    /// A server of our own. What it would show the user goes to standard error.
    fn serve(&self, background_index: bool) -> io::Result<Connection> {
        let options = Options { background_index, clang_tidy: false, ..self.options.clone() };
        let mut connection = Connection::to_own(options, Some(&self.root()?))?;
        connection.listener = progress::listener();
        Ok(connection)
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let resolve = |name: &String| match Path::new(name).metadata() {
            Ok(found) if found.is_dir() => Err(io::Error::other(format!("{name} is a folder, not a file"))),
            Ok(_) => std::path::absolute(name),
            Err(error) => Err(io::Error::other(format!("{name}: {error}"))),
        };
        self.operands.iter().map(resolve).collect()
    }

    /// Prints a result as JSON, or else as `describe` words it.
    fn print<T: Serialize>(&self, result: &T, describe: impl FnOnce(&T) -> String) -> io::Result<()> {
        let text =
            if self.as_json { format!("{:#}\n", serde_json::to_value(result)?) } else { describe(result) };
        super::print(&text).map(drop)
    }
}

/// A path from the current folder, if it is below that.
fn short(path: &Path) -> std::path::Display<'_> {
    std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).display()
}
