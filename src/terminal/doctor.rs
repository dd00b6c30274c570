//! `cofferd/doctor`: what the server found to work with, and what is missing.

use std::path::PathBuf;

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::Echo;
use cofferd_worker::protocol::worker::Installation;
use serde::{Deserialize, Serialize};

use super::FileParams;
use crate::lsp::rpc::Params;
use crate::project::{Problem, Projects};
use crate::schedule::Priority;
use crate::session::{Outcome, Session, Step, Task, reply};

/// Each with what is lost without it.
const TOOLS: [(&str, &str); 3] =
    [("clang-format", "formatting"), ("clang-tidy", "its checks"), ("clang", "C++20 modules")];

#[derive(Default, Serialize, Deserialize)]
pub struct Examination {
    /// Each thing in use, with its name.
    pub facts: Vec<(String, String)>,
    /// What keeps the server from working properly.
    pub faults: Vec<String>,
    /// What costs a feature, or some precision.
    pub advice: Vec<String>,
}

pub(super) fn examine(_: &mut Session, params: Params) -> Outcome {
    let file = params.parse::<Option<FileParams>>().ok().flatten().map(|params| params.path);
    // Only a worker can tell which libclang loads.
    let task = Task {
        job: Echo(String::new()),
        priority: Priority::High,
        subject: "doctor".into(),
        input: Digest::of("doctor"),
        affinity: None,
    };
    Step::job(task, |session, echoed| {
        let mut found = Examination::default();
        found.faults.extend(echoed.err().map(|failure| failure.to_string()));
        found.fact("workers", session.pool_status().transport_reason);
        found.fact(
            "cache",
            session
                .cache()
                .precompiled()
                .as_deref()
                .and_then(|it| it.parent())
                .map_or("none".into(), |it| it.display().to_string()),
        );
        found.advice.extend(session.limitations().iter().map(|loss| loss.to_string()));
        let installation = session.installation().cloned();
        let look = move |projects: &Projects| {
            installation.iter().for_each(|installation| found.toolchain(installation));
            found.project(projects, file);
            found
        };
        Step::read_project(look, |_, found| reply(&found))
    })
}

impl Examination {
    fn fact(&mut self, name: &str, value: impl ToString) {
        self.facts.push((name.into(), value.to_string()));
    }

    fn toolchain(&mut self, installation: &Installation) {
        self.fact("libclang", format!("{}, {}", installation.path.display(), installation.version));
        installation.resource_dir.iter().for_each(|folder| self.fact("builtin headers", folder.display()));
        self.faults.extend(installation.missing_headers());
        for (tool, loss) in TOOLS {
            match if tool == "clang" { installation.own_program(tool) } else { installation.program(tool) } {
                Some(path) => self.fact(tool, path.display()),
                None => self.advice.push(format!("Install {tool}-{} for {loss}.", installation.major)),
            }
        }
    }

    fn project(&mut self, projects: &Projects, file: Option<PathBuf>) {
        let (watched, problems) = match file {
            Some(file) => {
                let resolution = projects.resolve(&file);
                for (rank, context) in resolution.contexts.iter().enumerate() {
                    self.fact(if rank == 0 { "parsed" } else { "or else" }, &context.origin);
                }
                if let Some(command) = resolution.contexts.first().map(|context| &context.command) {
                    let (compiler, language) =
                        (command.compiler.to_string_lossy(), command.language.flag_value(command.is_header));
                    let words = [&*compiler, "-x", language]
                        .into_iter()
                        .chain(command.flags.iter().map(String::as_str));
                    self.fact("folder", command.directory.display());
                    // A shell needs no quotes around `=`, and flags are easier to read without.
                    let is_plain =
                        |word: &str| word.chars().all(|it| it.is_alphanumeric() || "=+-_./:,".contains(it));
                    let quoted = words.map(|word| {
                        if is_plain(word) { word.into() } else { shlex::try_quote(word).unwrap_or_default() }
                    });
                    self.fact("command", quoted.collect::<Vec<_>>().join(" "));
                }
                (resolution.watched, resolution.problems)
            }
            None => {
                let listing = projects.units();
                self.fact("units", listing.units.len());
                if listing.units.is_empty() {
                    self.advice
                        .push("No compile_commands.json lists any file here, so nothing is indexed.".into());
                }
                (listing.watched, listing.problems)
            }
        };
        for path in watched.iter().filter(|path| path.is_file()) {
            match path.file_name().and_then(|name| name.to_str()) {
                Some("compile_commands.json" | "compile_flags.txt") => self.fact("database", path.display()),
                Some(".clangd" | "config.yaml") => self.fact("configuration", path.display()),
                _ => {}
            }
        }
        problems.into_iter().for_each(|problem| self.problem(problem));
    }

    fn problem(&mut self, problem: Problem) {
        match problem {
            Problem::Warning(text) => self.faults.push(text),
            Problem::Advice { message: text, .. } => self.advice.push(text),
            Problem::Config { path, mistakes } => {
                let describe = mistakes
                    .iter()
                    .map(|it| format!("{}:{}: {}", path.display(), it.start.line + 1, it.message));
                self.faults.extend(describe);
            }
        }
    }
}
