//! The command line: clangd's flags and our subcommands.

mod check;
mod commands;
mod connection;
mod flags;
mod mappings;
mod options;
mod parse;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use log::{Level, LevelFilter};

use crate::driver::{self, Signals, Streams};
use commands::{COMMANDS, Command, Invocation};
use flags::{FLAGS, Takes};
pub use mappings::PathMappings;
pub use options::{CompletionStyle, Options};
use parse::{Action, CommandLine};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The release of clangd that cofferd stands in for. Editors turn features on by it.
const CLANGD_VERSION: &str = "22.1.0";

/// For `serverInfo`. Qt Creator needs it to start with clangd's words.
pub fn server_version() -> String {
    format!("clangd version {CLANGD_VERSION} compatible (cofferd {VERSION})")
}

/// Does what the process's arguments and environment ask.
pub fn run() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let command = COMMANDS.iter().find(|command| arguments.first().is_some_and(|word| word == command.name));
    let (outcome, failed) = match command {
        Some(command) => (run_command(command, arguments), commands::FAILED),
        None => (run_flags(arguments), 1),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        _ = writeln!(io::stderr(), "cofferd: {error}");
        failed
    }))
}

fn read(arguments: impl IntoIterator<Item = String>) -> io::Result<CommandLine> {
    let from_environment = std::env::var("CLANGD_FLAGS").unwrap_or_default();
    let mut line = CommandLine::parse(shlex::Shlex::new(&from_environment).chain(arguments))
        .map_err(io::Error::other)?;
    line.options.project.user_config = user_config();
    Ok(line)
}

/// A script must not pass because of a mistyped flag, so here a complaint is an error.
fn run_command(command: &Command, mut arguments: Vec<String>) -> io::Result<u8> {
    let as_json = arguments.extract_if(.., |word| word == "--json").count() > 0;
    let CommandLine { action, options, log_level, operands, complaints, .. } =
        read(arguments.into_iter().skip(1))?;
    if action == Action::Help {
        let Command { name, arguments, summary, details, .. } = command;
        let flags = "It takes the server's flags too; see cofferd --help. It exits with 2 if it cannot be carried out.";
        return writeln!(
            io::stdout(),
            "cofferd {name} [--json] {arguments}\n  {summary}\n\n{details}\n{flags}"
        )
        .map(|()| 0);
    }
    if let Some(complaint) = complaints.first() {
        return Err(io::Error::other(complaint.trim_start_matches("Ignored ")));
    }
    install_logger(log_level.unwrap_or(LevelFilter::Off));
    (command.run)(Invocation { options, operands, as_json })
}

fn run_flags(arguments: Vec<String>) -> io::Result<u8> {
    let line = read(arguments)?;
    // Neovim files each line on standard error as an error, so a server is quiet.
    let usual_level =
        if matches!(line.action, Action::Check(_)) { LevelFilter::Info } else { LevelFilter::Warn };
    install_logger(line.log_level.unwrap_or(usual_level));
    line.complaints.iter().for_each(|complaint| log::warn!("{complaint}"));
    line.operands.iter().for_each(|word| log::warn!("Ignored the argument '{word}', which is not a flag"));
    log::info!("cofferd {VERSION}, process {}", std::process::id());
    match line.action {
        Action::Version => io::stdout().write_all(version().as_bytes()).map(|()| 0),
        Action::Help => io::stdout().write_all(help().as_bytes()).map(|()| 0),
        Action::Check(file) => check::run(&file, line.checks_warnings, line.options),
        Action::Serve => {
            let input = io::stdin().as_fd().try_clone_to_owned()?;
            let output = io::stdout().as_fd().try_clone_to_owned()?;
            driver::serve(line.options, Streams { input, output }, Signals::Handle)
        }
    }
}

fn user_config() -> Option<PathBuf> {
    let folder = if cfg!(target_os = "macos") {
        std::env::home_dir()?.join("Library/Preferences")
    } else {
        let chosen =
            std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?
    };
    Some(folder.join("clangd/config.yaml"))
}

/// Lines have clangd's shape, `I[07:02:15.699] text`, which editors colour and people search for.
fn install_logger(level: LevelFilter) {
    let mut logger = env_logger::Builder::new();
    logger.filter_level(level).format(|line, record| {
        let letter = match record.level() {
            Level::Error | Level::Warn => 'E',
            Level::Info => 'I',
            Level::Debug | Level::Trace => 'V',
        };
        let time = line.timestamp_millis().to_string();
        writeln!(line, "{letter}[{}] {}", time.get(11..23).unwrap_or_default(), record.args())
    });
    logger.init();
}

/// VS Code and Qt Creator read the number after `clangd version`.
fn version() -> String {
    use std::env::consts::{ARCH, OS};
    format!(
        "cofferd {VERSION}, compatible with clangd version {CLANGD_VERSION}\nFeatures: {OS}\nPlatform: {ARCH}-{OS}\n"
    )
}

fn help() -> String {
    let flags = FLAGS.iter().map(|flag| match flag.takes {
        Takes::Switch(_) => format!("  --{}\n      {}\n", flag.name, flag.help),
        Takes::Value(value, _) => format!("  --{}={value}\n      {}\n", flag.name, flag.help),
    });
    let commands: String =
        COMMANDS.iter().map(|it| format!("  {} {}\n      {}\n", it.name, it.arguments, it.summary)).collect();
    format!(
        "cofferd is a C and C++ language server. An editor starts it in place of clangd.\n\n\
         Usage: cofferd [FLAGS]          serve an editor on standard input and output\n       \
         cofferd --check=FILE     parse one file and log its errors\n       \
         cofferd COMMAND [--json] [--help] ...\n\nCommands:\n{commands}\n\
         Flags, with their defaults. Turn one off with =0. CLANGD_FLAGS and @FILE hold more of them.\n{}\n\
         clangd's other flags are accepted and ignored.\n",
        flags.collect::<String>()
    )
}
