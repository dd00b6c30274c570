//! A project in a temporary folder, with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::client::{Client, capabilities};

pub const SERVER: &str = env!("CARGO_BIN_EXE_cofferd");

pub struct Project {
    pub root: PathBuf,
    /// Holds the project, the cache and the user's configuration.
    pub home: TempDir,
}

impl Project {
    /// A line `//- NAME` starts each file, and `@ROOT@` stands for the folder. Unless it brings its own
    /// compile commands, the project gets a database with every source file in it.
    pub fn new(source: &str) -> Self {
        let project = Self::bare(source);
        let names: Vec<_> = files(source).map(|(name, _)| name).collect();
        if !names
            .iter()
            .any(|name| name.ends_with("compile_commands.json") || name.ends_with("compile_flags.txt"))
        {
            project.describe(&names, &[]);
        }
        project
    }

    /// The same, with no database but what `source` holds.
    pub fn bare(source: &str) -> Self {
        let home = TempDir::new().unwrap();
        let project = Self { root: home.path().canonicalize().unwrap().join("project"), home };
        fs::create_dir(&project.root).unwrap();
        files(source).for_each(|(name, text)| project.write(name, text));
        project
    }

    /// Writes a database for the source files among `names`.
    pub fn describe(&self, names: &[&str], flags: &[&str]) {
        let entry = |name: &&str| {
            let compiler = match Path::new(name).extension()?.to_str()? {
                "c" => ["cc", "-std=gnu17"],
                "cpp" | "cc" | "cppm" => ["c++", "-std=c++20"],
                _ => return None,
            };
            let arguments = [&compiler[..], &["-Wall"], flags, &["-c", name]].concat();
            Some(json!({"directory": self.root, "file": name, "arguments": arguments}))
        };
        self.write("compile_commands.json", &names.iter().filter_map(entry).collect::<Value>().to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.home.path().join("cache/cofferd")
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.replace("@ROOT@", self.root.to_str().unwrap())).unwrap();
    }

    /// A program that runs in the project, apart from the user's own cache and configuration.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_remove("CLANGD_FLAGS");
        command
            .env("XDG_CACHE_HOME", self.home.path().join("cache"))
            .env("XDG_CONFIG_HOME", self.home.path().join("config"));
        command.env("XDG_RUNTIME_DIR", self.home.path());
        command
    }

    /// The server, without the index and clang-tidy unless `flags` turn them on, before `initialize`.
    pub fn spawn(&self, flags: &[&str]) -> Client {
        Client::spawn(
            self.command(SERVER).args(["--background-index=0", "--clang-tidy=0"]).args(flags),
            &self.root,
        )
    }

    pub fn start(&self) -> Client {
        self.start_with(&[])
    }

    pub fn start_with(&self, flags: &[&str]) -> Client {
        self.spawn(flags).initialized(capabilities(), json!({}))
    }
}

fn files(source: &str) -> impl Iterator<Item = (&str, &str)> {
    source
        .split("//- ")
        .skip(1)
        .map(|part| part.split_once('\n').unwrap())
        .map(|(name, text)| (name, text.trim_end_matches(' ')))
}
