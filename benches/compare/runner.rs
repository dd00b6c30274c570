//! Starts one of the two servers on a project.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::corpus::Corpus;
use crate::figures::Figures;
use crate::support::client::{Client, capabilities};
use crate::support::project::SERVER;

const BARE_CONFIG: &str = "Diagnostics: {UnusedIncludes: None}\nIndex: {StandardLibrary: false}\n";
/// Between keys.
pub const PAUSE: Duration = Duration::from_millis(150);

/// How both servers are set up. Only the scenarios that are about the background index turn that on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settings {
    Default,
    /// clangd is at its fastest with these.
    Bare,
}

impl Settings {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Default => "default settings",
            Self::Bare => "no clang-tidy, include checks or index of the standard library",
        }
    }
}

pub struct Runner<'a> {
    pub corpus: &'a Corpus,
    pub figures: Figures,
    program: &'static str,
    settings: Settings,
    /// Holds the database, the configuration and the caches.
    home: TempDir,
}

impl<'a> Runner<'a> {
    pub fn clangd(corpus: &'a Corpus, settings: Settings) -> Self {
        Self::new("clangd-22", corpus, settings)
    }

    pub fn cofferd(corpus: &'a Corpus, settings: Settings) -> Self {
        Self::new(SERVER, corpus, settings)
    }

    fn new(program: &'static str, corpus: &'a Corpus, settings: Settings) -> Self {
        Self {
            corpus,
            figures: Figures::default(),
            program,
            settings,
            home: Self::empty_home(corpus, settings),
        }
    }

    fn empty_home(corpus: &Corpus, settings: Settings) -> TempDir {
        let home = TempDir::new().unwrap();
        if settings == Settings::Bare {
            fs::create_dir(home.path().join("clangd")).unwrap();
            fs::write(home.path().join("clangd/config.yaml"), BARE_CONFIG).unwrap();
        }
        fs::write(home.path().join("compile_commands.json"), corpus.database.to_string()).unwrap();
        home
    }

    pub fn runs_tidy(&self) -> bool {
        self.settings == Settings::Default
    }

    pub fn is_cofferd(&self) -> bool {
        self.program == SERVER
    }

    /// The program, in the project, with this runner's database and caches.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let (home, mut command) = (self.home.path(), Command::new(self.program));
        command.arg(format!("--compile-commands-dir={}", home.display())).args(arguments);
        command.env("XDG_CACHE_HOME", home.join("cache")).env("XDG_CONFIG_HOME", home).env("TMPDIR", home);
        command.env("XDG_RUNTIME_DIR", home).current_dir(&self.corpus.root).stderr(Stdio::null());
        command
    }

    /// Starts the server with empty caches.
    pub fn start(&mut self, flags: &[&str]) -> Client {
        self.home = Self::empty_home(self.corpus, self.settings);
        self.restart(flags)
    }

    /// Starts it with the caches that it left. The index is off unless `flags` turn it on.
    pub fn restart(&self, flags: &[&str]) -> Client {
        let mut command = self.command(&["--background-index=0", "--limit-references=0"]);
        command.args((self.settings == Settings::Bare).then_some("--clang-tidy=0"));
        let mut client = Client::spawn(command.args(flags), &self.corpus.root);
        client.patience =
            Duration::from_secs(if flags.contains(&"--background-index=1") { 3600 } else { 60 });
        client.initialized(capabilities(), json!({}))
    }
}

pub fn settle(client: &mut Client) {
    client.sync();
    std::thread::sleep(PAUSE);
}

pub fn mentions(diagnostic: &Value, text: &str) -> bool {
    diagnostic["message"].as_str().unwrap().contains(text)
}

/// Opens a file with a new warning at its end and waits for that, so that only a real parse counts.
pub fn open(client: &mut Client, file: &str) {
    let name = format!("old_{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
    let text = String::from_utf8_lossy(&fs::read(client.root.join(file)).unwrap()).into_owned();
    client.open_with(
        file,
        &format!("{text}\nextern int {name} __attribute__((deprecated));\nint *use_{name} = &{name};\n"),
    );
    let found = client.diagnostics_when(file, |found| found.iter().any(|it| mentions(it, &name)));
    // clangd complains of GCC's own flags, and a project may make clang-tidy's findings errors.
    let is_of_flag = |it: &Value| it["code"].as_str().is_some_and(|code| code.starts_with("drv_"));
    let is_error = |it: &Value| it["severity"] == 1 && it["source"] != "clang-tidy" && !is_of_flag(it);
    assert!(
        !found.iter().any(|it| is_error(it) && !mentions(it, &name)),
        "errors in the untouched {file}: {found:?}"
    );
}

/// Types a call to an unknown function and waits for its error. Returns its length and all the diagnostics.
pub fn failing_edit(client: &mut Client, file: &str, at: usize) -> (usize, Vec<Value>) {
    let name = format!("unknown_{}", client.version(file));
    let call = format!("{name}();\n");
    client.edit_with(file, at..at, &call, json!({"wantDiagnostics": true}));
    (call.len(), client.diagnostics_when(file, |found| found.iter().any(|it| mentions(it, &name))))
}
