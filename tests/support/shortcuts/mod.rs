//! Types seeded edits into a server, and compares all that it says meanwhile with a server that takes no shortcuts.
//!
//! In the environment, `SHORTCUTS_SEED` draws other edits and `SHORTCUTS_KEYS` sets their length for each file.

mod answers;
mod edits;
mod judge;
mod source;
mod typist;

use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use fastrand::Rng;
use serde_json::json;
use tempfile::NamedTempFile;

use self::judge::Judge;
use self::typist::Typist;
use super::client::{Client, capabilities};

const FLAGS: [&str; 5] = [
    "--header-insertion-decorators=0",
    "--background-index=0",
    "--clang-tidy=0",
    "--limit-results=0",
    "--log=verbose",
];

/// How much was compared, and how it went.
#[derive(Default)]
pub struct Report {
    pub keys: usize,
    pub diagnostics: usize,
    /// Warnings that the exact list lacked while it had an error.
    pub hidden_warnings: usize,
    /// Each with a definition.
    pub hovers: usize,
    pub completions: usize,
    pub pauses: usize,
    pub focused: FocusedParses,
    pub faults: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { keys, diagnostics, hidden_warnings, hovers, completions, pauses, focused, faults } = self;
        let FocusedParses { of_bodies, narrowed, of_declarations } = focused;
        write!(
            out,
            "{} faults in {keys} keys, {diagnostics} diagnostics ({hidden_warnings} hidden by errors), \
             {hovers} hovers and definitions, {completions} completions and {pauses} pauses; \
             {of_bodies} parses of a body ({narrowed} narrowed) and {of_declarations} of declarations",
            faults.len()
        )
    }
}

/// How many parses of each kind a server began, by its log.
#[derive(Debug, Default, PartialEq)]
pub struct FocusedParses {
    pub of_bodies: usize,
    /// Those among them that left out statements.
    pub narrowed: usize,
    pub of_declarations: usize,
}

/// Types at least `keys` keys into `file`. `server` makes the command that starts a server in `root`.
pub fn compare(server: impl Fn() -> Command, root: &Path, file: &str, keys: usize) -> Report {
    let seed = setting("SHORTCUTS_SEED").unwrap_or(1);
    let keys = setting("SHORTCUTS_KEYS").unwrap_or(keys);
    let (strokes, focused) = with_server(&mut server(), root, |client| {
        Typist::open(client, file, Rng::with_seed(seed as u64)).work(keys)
    });
    let (report, focused_by_judge) =
        with_server(server().arg("--shortcuts=0"), root, |client| Judge::open(client, file).judge(&strokes));
    assert_eq!(focused_by_judge, FocusedParses::default(), "the exact server took shortcuts");
    Report { focused, ..report }
}

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} takes a number")))
}

fn with_server<T>(command: &mut Command, root: &Path, work: impl FnOnce(Client) -> T) -> (T, FocusedParses) {
    let log = NamedTempFile::new().unwrap();
    command.args(FLAGS).stderr(log.reopen().unwrap());
    let client = Client::spawn(command, root).initialized(capabilities(), json!({"clangdFileStatus": true}));
    let result = work(client);

    let log = fs::read_to_string(log.path()).unwrap();
    let parses = || log.lines().filter(|line| line.contains("focused on"));
    let count = |word: &str| parses().filter(|line| line.contains(word)).count();
    let (of_bodies, narrowed, of_declarations) = (count("Body"), count("Narrowing"), count("Declarations"));
    (result, FocusedParses { of_bodies, narrowed, of_declarations })
}
