//! Times cofferd beside clangd, through LSP, on real projects.
//!
//! `cargo bench -- [PROJECT…] [SCENARIO…]` runs some of them; the default is every scenario on its usual project.
//! The word `bare` turns clang-tidy and the include checks off in both servers. A project of your own is the path of its
//! `compile_commands.json`, followed by those of the files to edit.
//! `cargo bench -- scale` times cofferd alone, on large projects that it generates.
//! `cargo bench -- sweep` hunts for hangs and crashes.

mod changes;
mod corpus;
mod figures;
mod modules;
mod race;
mod requests;
mod runner;
mod scale;
mod shortcuts;
mod soak;
#[path = "../../tests/support/mod.rs"]
mod support;
mod sweep;
mod terminal;
mod transport;
mod typing;
mod workday;

use std::path::Path;
use std::process::ExitCode;

use corpus::Corpus;
use runner::{Runner, Settings};

enum Scenario {
    /// Run against each server, for rows of one table.
    Beside(fn(&mut Runner)),
    /// Run on cofferd alone. It prints its own figures, and panics if it sees a fault.
    Alone(fn(&Corpus)),
}

/// Each with its usual project.
const SCENARIOS: [(&str, &str, Scenario); 14] = [
    ("exact", "rocksdb", Scenario::Beside(workday::exact)),
    ("work", "rocksdb", Scenario::Beside(workday::work)),
    ("open", "rocksdb", Scenario::Beside(race::open)),
    ("edit", "rocksdb", Scenario::Beside(race::edit)),
    ("index", "rocksdb", Scenario::Beside(race::index)),
    ("busy", "rocksdb", Scenario::Beside(race::busy)),
    ("requests", "leveldb", Scenario::Beside(requests::run)),
    ("typing", "leveldb", Scenario::Beside(typing::run)),
    ("changes", "rocksdb", Scenario::Beside(changes::run)),
    ("modules", "generated-modules", Scenario::Beside(modules::run)),
    ("terminal", "leveldb", Scenario::Beside(terminal::run)),
    ("transport", "leveldb", Scenario::Alone(transport::run)),
    ("soak", "leveldb", Scenario::Alone(soak::run)),
    ("shortcuts", "leveldb", Scenario::Alone(shortcuts::run)),
];

/// The scenarios that a project of the user's own gets.
const WRITE_NOTHING: [&str; 6] = ["exact", "work", "open", "edit", "index", "busy"];

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let is_named = |name: &str| words.iter().any(|word| word == name);
    if words == ["scale"] {
        scale::run();
        return ExitCode::SUCCESS;
    }
    if let [first, sets @ ..] = &words[..]
        && first == "sweep"
    {
        return sweep::run(sets);
    }
    let (names, settings) =
        (SCENARIOS.map(|(name, ..)| name), if is_named("bare") { Settings::Bare } else { Settings::Default });
    let is_known =
        |word: &&String| names.iter().chain(&corpus::NAMES).chain(&["bare"]).any(|name| name == word);
    let others: Vec<_> = words.iter().filter(|word| !is_known(word)).map(Path::new).collect();
    let (any_project, any_scenario) =
        (corpus::NAMES.into_iter().any(is_named), names.into_iter().any(is_named));
    match &others[..] {
        [] => {}
        [database, files @ ..] if database.ends_with("compile_commands.json") && !files.is_empty() => {
            let is_chosen = |name: &str| WRITE_NOTHING.contains(&name) && (!any_scenario || is_named(name));
            let chosen: Vec<_> = SCENARIOS.iter().filter(|(name, ..)| is_chosen(name)).collect();
            run(&Corpus::at(database, files), &chosen, settings);
            return ExitCode::SUCCESS;
        }
        [word, ..] => {
            eprintln!(
                "{} is neither a project, {:?}, nor a scenario, {names:?}",
                word.display(),
                corpus::NAMES
            );
            return ExitCode::FAILURE;
        }
    }
    for project in corpus::NAMES {
        let is_chosen = |(name, usual, _): &&(&str, &str, Scenario)| {
            (!any_scenario || is_named(name))
                && if any_project { is_named(project) } else { *usual == project }
        };
        let chosen: Vec<_> = SCENARIOS.iter().filter(is_chosen).collect();
        if !chosen.is_empty() {
            run(&Corpus::unpack(project), &chosen, settings);
        }
    }
    ExitCode::SUCCESS
}

fn run(corpus: &Corpus, scenarios: &[&(&str, &str, Scenario)], settings: Settings) {
    println!(
        "\n{}: {}; the index is off unless a row is about it",
        corpus.root.display(),
        settings.describe()
    );
    let (mut theirs, mut ours) = (Runner::clangd(corpus, settings), Runner::cofferd(corpus, settings));
    for (_, _, scenario) in scenarios {
        match scenario {
            Scenario::Beside(run) => [&mut theirs, &mut ours].into_iter().for_each(run),
            Scenario::Alone(run) => run(corpus),
        }
    }
    figures::report(&theirs.figures, &ours.figures);
}
