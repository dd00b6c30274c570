//! The command line: clangd's flags and our subcommands.

mod check;
mod commands;
mod connection;
mod flags;
mod help;
mod parse;

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use log::{Level, LevelFilter};

use crate::driver::{self, Signals, Streams};
use commands::{COMMANDS, Command, Invocation};
use parse::{Action, CommandLine};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Does what the process's arguments and environment ask.
pub fn run() -> ExitCode {
    cofferd_worker::os::raise_descriptor_limit();
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let from_environment = std::env::var("CLANGD_FLAGS").unwrap_or_default();
    let line = CommandLine::parse(shlex::Shlex::new(&from_environment).chain(arguments.iter().cloned()));
    let first = line.as_ref().map_or(arguments.first(), |line| line.operands.first());
    let command = COMMANDS.iter().find(|command| first.is_some_and(|word| word == command.name));
    let outcome = line.map_err(io::Error::other).and_then(|line| match command {
        Some(command) => run_command(command, line),
        None => run_flags(line),
    });
    ExitCode::from(outcome.unwrap_or_else(|error| match error.downcast() {
        Ok(connection::Interrupted(code)) => code,
        Err(error) => {
            _ = writeln!(io::stderr(), "cofferd: {error}");
            if command.is_some() { commands::FAILED } else { 1 }
        }
    }))
}

/// A script must not pass because of a mistyped flag, so here a complaint is an error.
fn run_command(command: &Command, line: CommandLine) -> io::Result<u8> {
    let CommandLine { action, options, log_level, mut operands, complaints, given, as_json, .. } = line;
    let is_foreign = |flag: &&str| {
        let is_own = |command: &Command| command.flags.contains(flag);
        flag.starts_with("check") || !is_own(command) && COMMANDS.iter().any(is_own)
    };
    let foreign =
        given.into_iter().find(is_foreign).map(|flag| format!("{} takes no --{flag}", command.name));
    match (action, complaints.into_iter().next().or(foreign)) {
        (Action::Help, _) => print(&help::of_command(command)),
        (Action::Version, _) => print(&help::version()),
        (_, Some(complaint)) => Err(io::Error::other(complaint)),
        (_, None) => {
            install_logger(log_level.unwrap_or(LevelFilter::Off));
            (command.run)(Invocation { options, operands: operands.split_off(1), as_json })
        }
    }
}

fn run_flags(line: CommandLine) -> io::Result<u8> {
    // Neovim files each line on standard error as an error, so a server is quiet.
    let usual_level =
        if matches!(line.action, Action::Check(_)) { LevelFilter::Info } else { LevelFilter::Warn };
    install_logger(line.log_level.unwrap_or(usual_level));
    let strays = line.operands.iter().map(|word| parse::not_a_flag(word));
    line.complaints.iter().cloned().chain(strays).for_each(|complaint| log::warn!("Ignored {complaint}"));
    log::info!("cofferd {VERSION}, process {}", std::process::id());
    match line.action {
        Action::Version => print(&help::version()),
        Action::Help => print(&help::general()),
        Action::Check(file) => check::run(&file, line.checks_warnings, line.options),
        // A person has mistyped a command, and would wait for ever.
        Action::Serve if io::stdin().is_terminal() && !line.operands.is_empty() => {
            print(&help::usage()).map(|_| commands::FAILED)
        }
        Action::Serve => {
            if io::stdin().is_terminal() {
                writeln!(io::stderr(), "cofferd is waiting for an editor to speak LSP. See cofferd --help.")?;
            }
            let input = io::stdin().as_fd().try_clone_to_owned()?;
            let output = io::stdout().as_fd().try_clone_to_owned()?;
            driver::serve(line.options, Streams { input, output }, Signals::Handle)
        }
    }
}

/// Gives the exit code 0.
fn print(text: &str) -> io::Result<u8> {
    match io::stdout().write_all(text.as_bytes()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
        written => written.map(|()| 0),
    }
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
