//! A server whose log is kept, to be asked about its turns and its rounds of work.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Report;
use crate::figures::median;
use crate::support::client::{Client, capabilities};
use crate::support::project::{Project, SERVER};

pub struct Server {
    pub client: Client,
    log: PathBuf,
}

impl Server {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let log = project.home.path().join("log");
        let mut command = project.command(SERVER);
        command.args(["--log=info", "--clang-tidy=0"]).args(flags).stderr(File::create(&log).unwrap());
        let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
        client.patience = Duration::from_secs(900);
        Self { client, log }
    }

    /// Waits for the end of the next progress bar of the index.
    pub fn indexed(&mut self) {
        self.client.indexed();
        self.client.notes.retain(|note| note["method"] != "$/progress");
    }

    pub fn status(&mut self) -> Value {
        self.client.request("cofferd/status", Value::Null)
    }

    /// After a rest, in which the index is tidied.
    pub fn master_mib(&mut self) -> f64 {
        let mut cpu = -1.0;
        while std::mem::replace(&mut cpu, self.cpu()) != cpu {
            std::thread::sleep(Duration::from_millis(300));
        }
        mib(&self.status()["memory"])
    }

    /// The CPU seconds of the master and all its workers so far.
    pub fn cpu(&self) -> f64 {
        cofferd_worker::os::usage(self.client.process.id()).unwrap().cpu.as_secs_f64()
    }

    pub fn symbols(&mut self, query: &str) -> Vec<String> {
        let found = self.client.request("workspace/symbol", json!({"query": query}));
        found.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The numbers in each line of the log that has `text`.
    fn logged(&self, text: &str) -> Vec<Vec<f64>> {
        let log = fs::read_to_string(&self.log).unwrap();
        let numbers = |line: &str| line.split(' ').flat_map(str::parse).collect();
        log.lines().filter(|line| line.contains(text)).map(numbers).collect()
    }

    /// How many units each wave of indexing had.
    pub fn rounds(&self) -> Vec<f64> {
        self.logged("units are to be indexed").iter().map(|numbers| numbers[0]).collect()
    }

    /// A turn is judged by its CPU time, since the machine may have had other work.
    pub fn finish(self, report: &mut Report) {
        let turns = self.logged("a turn of the loop took");
        let most_cpu = turns.iter().map(|turn| turn[1]).fold(0.0, f64::max);
        report.figure("turns of the loop over 10 ms by the clock", turns.len() as f64);
        report.at_most("  the most CPU in one of them, ms", most_cpu, 10.0);
        assert_eq!(self.client.shut_down(), Some(0));
    }
}

pub fn mib(bytes: &Value) -> f64 {
    bytes.as_f64().unwrap() / f64::from(1 << 20)
}

pub fn ms_since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1000.0
}

/// The median of a few runs.
pub fn ms_of(mut action: impl FnMut()) -> f64 {
    median(&[(); 7].map(|()| {
        let began = Instant::now();
        action();
        ms_since(began)
    }))
}
