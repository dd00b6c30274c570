//! Times cofferd beside clangd, through LSP, on real projects.
//!
//! `cargo bench -- [PROJECT…] [SCENARIO…]` runs some of them; the default is every scenario on its usual project.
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

use std::process::ExitCode;

use corpus::Corpus;
use runner::Runner;

enum Scenario {
    /// Run against each server, for rows of one table.
    Beside(fn(&mut Runner)),
    /// Run on cofferd alone. It prints its own figures, and panics if it sees a fault.
    Alone(fn(&Corpus)),
}

/// Each with its usual project.
const SCENARIOS: [(&str, &str, Scenario); 12] = [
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
    let names = SCENARIOS.map(|(name, ..)| name);
    if let Some(word) = words.iter().find(|word| !names.iter().chain(&corpus::NAMES).any(|name| name == word))
    {
        eprintln!("{word} is neither a project, {:?}, nor a scenario, {names:?}", corpus::NAMES);
        return ExitCode::FAILURE;
    }
    let (any_project, any_scenario) =
        (corpus::NAMES.into_iter().any(is_named), names.into_iter().any(is_named));
    for project in corpus::NAMES {
        let is_chosen = |(name, usual, _): &&(&str, &str, Scenario)| {
            (!any_scenario || is_named(name))
                && if any_project { is_named(project) } else { *usual == project }
        };
        let chosen: Vec<_> = SCENARIOS.iter().filter(is_chosen).collect();
        if chosen.is_empty() {
            continue;
        }
        println!("\n{project}");
        let corpus = Corpus::unpack(project);
        let (mut theirs, mut ours) = (Runner::clangd(&corpus), Runner::cofferd(&corpus));
        for (_, _, scenario) in chosen {
            match scenario {
                Scenario::Beside(run) => [&mut theirs, &mut ours].into_iter().for_each(run),
                Scenario::Alone(run) => run(&corpus),
            }
        }
        figures::report(&theirs.figures, &ours.figures);
    }
    ExitCode::SUCCESS
}
