//! Checks of the project's files on disk.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cofferd_worker::clang::{Library, Recovery};
use serde_json::Value;

use crate::editor::{Editor, Outcome, elements, matches};

impl Editor {
    fn read(&self, name: &str) -> Result<String, String> {
        fs::read_to_string(self.project.path(name)).map_err(|error| format!("{name}: {error}"))
    }

    pub fn reads(&self, name: &str, pattern: &str) -> Outcome {
        let text = self.read(name)?;
        if matches(pattern, &text) { Ok(()) } else { Err(format!("saw {text:?}")) }
    }

    pub fn lacks(&self, name: &str, pattern: &str) -> Outcome {
        let text = self.read(name)?;
        if matches(pattern, &text) { Err(format!("saw {text:?}")) } else { Ok(()) }
    }

    pub fn absent(&mut self, names: &[&str]) -> Outcome {
        self.client.sync();
        // Leaves time for the work that `sync` does not wait for, such as clang-tidy.
        std::thread::sleep(std::time::Duration::from_secs(1));
        match names.iter().find(|name| self.project.path(name).exists()) {
            Some(name) => Err(format!("{name} appeared")),
            None => Ok(()),
        }
    }

    pub fn builds(&self) -> Outcome {
        self.compile(&["-fsyntax-only"])
    }

    pub fn runs(&self) -> Outcome {
        self.compile(&[])?;
        let objects = glob::glob(self.project.path("*.o").to_str().unwrap()).unwrap().map(Result::unwrap);
        succeed(self.project.command(compiler("clang++")).args(objects).args(["-o", "program"]))?;
        succeed(&mut self.project.command(self.project.path("program")))
    }

    /// Runs Clang on each unit of the database.
    fn compile(&self, more_flags: &[&str]) -> Outcome {
        let database: Value = serde_json::from_str(&self.read("compile_commands.json")?).unwrap();
        elements(&database).iter().try_for_each(|unit| {
            let words: Vec<String> = match unit["command"].as_str() {
                Some(command) => shlex::split(command).unwrap(),
                None => serde_json::from_value(unit["arguments"].clone()).unwrap(),
            };
            let mut command =
                Command::new(compiler(if words[0].contains("++") { "clang++" } else { "clang" }));
            succeed(
                command.args(&words[1..]).args(more_flags).current_dir(unit["directory"].as_str().unwrap()),
            )
        })
    }
}

/// The compiler that comes with the server's libclang.
fn compiler(name: &str) -> PathBuf {
    Library::load(Recovery::Survive).unwrap().installation.own_program(name).unwrap()
}

fn succeed(command: &mut Command) -> Outcome {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)))
}
