//! What cofferd says about itself.

use super::VERSION;
use super::commands::{COMMANDS, Command};
use super::flags::{FLAGS, Flag, Takes};
use crate::options::CLANGD_VERSION;

/// VS Code and Qt Creator read the number after `clangd version`.
pub fn version() -> String {
    use std::env::consts::{ARCH, OS};
    format!(
        "cofferd {VERSION}, compatible with clangd version {CLANGD_VERSION}\nFeatures: {OS}\nPlatform: {ARCH}-{OS}\n"
    )
}

pub fn usage() -> String {
    let commands: String =
        COMMANDS.iter().map(|it| format!("  {} {}\n      {}\n", it.name, it.arguments, it.summary)).collect();
    format!(
        "Usage: cofferd [FLAGS]          serve an editor on standard input and output\n       \
         cofferd --check=FILE     parse one file and log its errors\n       \
         cofferd COMMAND [--json] [--help] ...\n\nCommands:\n{commands}"
    )
}

pub fn general() -> String {
    format!(
        "cofferd is a C and C++ language server. An editor starts it in place of clangd.\n\n{}\n\
         Flags, with their defaults. Turn one off with =0. CLANGD_FLAGS and @FILE hold more of them.\n{}\n\
         clangd's other flags are accepted and ignored.\n",
        usage(),
        FLAGS.iter().map(describe).collect::<String>()
    )
}

pub fn of_command(Command { name, arguments, summary, details, flags, .. }: &Command) -> String {
    let own = FLAGS.iter().filter(|flag| flag.name == "json" || flags.contains(&flag.name));
    format!(
        "cofferd {name} [--json] {arguments}\n  {summary}\n\n{details}\nExits with 2 if it cannot be carried out.\n\n\
         {}\nIt takes the server's flags too; see cofferd --help.\n",
        own.map(describe).collect::<String>()
    )
}

fn describe(flag: &Flag) -> String {
    match flag.takes {
        Takes::Switch(_) => format!("  --{}\n      {}\n", flag.name, flag.help),
        Takes::Value(value, _) => format!("  --{}={value}\n      {}\n", flag.name, flag.help),
    }
}
