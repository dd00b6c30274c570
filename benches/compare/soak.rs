//! A long session of edits and requests, once undisturbed and once with workers killed at random.
//!
//! `SOAK_STEPS` shortens it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use fastrand::Rng;
use serde_json::Value;

use crate::corpus::Corpus;
use crate::figures::median;
use crate::runner::{Runner, failing_edit, mentions};
use crate::support::client::Client;
use crate::support::processes::{family, memory_mib, signal};
use crate::support::vitals::{own_descriptors, state};

const STEPS: usize = 5000;
const FILES: usize = 20;
const BETWEEN_BLOWS: Duration = Duration::from_secs(3);
/// Long enough for spare workers to exit and the others to give their free memory back.
const REST: Duration = Duration::from_secs(3);
/// Added to each file, so that the right answer to every request is known.
const PROBE: &str = "
struct SoakBox { int soak_member; };
int soak_probe(SoakBox soak_box) {
  int soak_0 = soak_box.soak_member;
  return soak_0;
}
";

pub fn run(corpus: &Corpus) {
    let steps = std::env::var("SOAK_STEPS").map_or(STEPS, |steps| steps.parse().unwrap());
    let mut runner = Runner::cofferd(corpus, crate::runner::Settings::Default);
    let files = usable_files(&mut runner, FILES.min(steps / 20).max(1));
    println!("soak: {steps} edits, each with a request, over {} files", files.len());

    let mut calm = Soak::open(&runner, &files);
    calm.work(steps / 10);
    let early = calm.memory_at_rest();
    calm.work(steps - steps / 10);
    let late = calm.memory_at_rest();
    println!("{:<38}{early:>10.0} MiB", format!("memory after {} edits", steps / 10));
    println!("{:<38}{late:>10.0} MiB  {:.2} of that; the target is 1.10", "memory at the end", late / early);
    calm.check_texts();
    let descriptors = calm.descriptors_at_rest();
    drop(calm);

    let mut stormy = Soak::open(&runner, &files);
    let (master, (done, ended)) = (stormy.client.process.id(), bounded(0));
    let blows = std::thread::spawn(move || strike_until(&ended, master));
    stormy.work(steps);
    drop(done);
    println!("{:<38}{:>10}", "workers killed or suspended", blows.join().unwrap());
    stormy.check_texts();
    stormy.memory_at_rest();
    assert!(family(master).into_iter().all(|pid| state(pid) != Some('Z')), "a zombie");
    assert_eq!(stormy.descriptors_at_rest(), descriptors, "leaked descriptors");
    drop(stormy);
    println!("no wrong answer, lost edit, unanswered request, zombie or leaked descriptor");

    recovery(&runner, &files[0]);
}

/// The first units that compile here: some of a project's tests need a library that it does not bring.
fn usable_files(runner: &mut Runner, count: usize) -> Vec<String> {
    let mut client = runner.start(&[]);
    let compiles = |file: &&String| {
        client.open(file);
        let is_clean = client.diagnostics(file).iter().all(|it| it["severity"] != 1);
        client.close(file);
        is_clean
    };
    runner.corpus.units.iter().filter(compiles).take(count).cloned().collect()
}

fn open_with_probe(client: &mut Client, file: &str) {
    client.open_with(file, &(std::fs::read_to_string(client.root.join(file)).unwrap() + PROBE));
}

fn strike_until(ended: &Receiver<()>, master: u32) -> usize {
    let (mut random, mut blows) = (Rng::with_seed(2), 0);
    while ended.recv_timeout(BETWEEN_BLOWS) == Err(RecvTimeoutError::Timeout) {
        if let Some(victim) = random.choice(family(master).split_off(1)) {
            signal(victim, if random.bool() { libc::SIGKILL } else { libc::SIGSTOP });
            blows += 1;
        }
    }
    blows
}

struct Soak<'a> {
    client: Client,
    files: &'a [String],
    /// The name that the probe's variable has in each file.
    names: Vec<String>,
    random: Rng,
    current: usize,
}

impl<'a> Soak<'a> {
    fn open(runner: &Runner, files: &'a [String]) -> Self {
        let mut client = runner.restart(&[]);
        client.patience = Duration::from_secs(60);
        files.iter().for_each(|file| open_with_probe(&mut client, file));
        client.sync();
        Self {
            client,
            files,
            names: vec!["soak_0".into(); files.len()],
            random: Rng::with_seed(1),
            current: 0,
        }
    }

    fn work(&mut self, steps: usize) {
        for _ in 0..steps {
            if self.random.u8(..10) == 0 {
                self.current = self.random.usize(..self.files.len());
            }
            self.step();
        }
    }

    /// Renames the probe's variable, and asks something whose answer shows the new name.
    fn step(&mut self) {
        let (client, file) = (&mut self.client, self.files[self.current].as_str());
        let new = format!("soak_{}", client.version(file));
        let old = std::mem::replace(&mut self.names[self.current], new.clone());
        client.replace(file, &format!("int {old} ="), &format!("int {new} ="));
        client.replace(file, &format!("return {old};"), &format!("return {new};"));
        let used = format!("return $0{new};");
        match self.random.u8(..10) {
            0..4 => assert!(client.hover(file, &used).contains(&format!("int {new}")), "hover in {file}"),
            4 | 5 => {
                let declared = client.params_at(file, client.find(file, &format!("int $0{new} =")));
                assert_eq!(client.at("definition", file, &used)[0]["range"]["start"], declared["position"]);
            }
            6 => {
                let members = client.at("completion", file, "soak_box.$0soak_member");
                assert!(members.to_string().contains("soak_member"), "completion in {file}");
            }
            7 => assert_eq!(client.at("documentHighlight", file, &used).as_array().map(Vec::len), Some(2)),
            8 => {
                let at = client.find(file, &format!("  return {new};"));
                let (length, found) = failing_edit(client, file, at);
                assert!(found.iter().all(|it| it["severity"] != 1 || mentions(it, "unknown_")), "{found:?}");
                client.edit(file, at..at + length, "");
            }
            _ => {
                // Outside every body, so that it takes a full parse.
                let at = client.find(file, "\nstruct SoakBox");
                client.edit(file, at..at, " ");
                assert!(client.hover(file, &used).contains(&new), "hover in {file}");
            }
        }
    }

    /// The same files are used last each time, so that the same ASTs are held.
    fn memory_at_rest(&mut self) -> f64 {
        for current in 0..self.files.len() {
            self.current = current;
            self.step();
            self.client.sync();
        }
        sleep(REST);
        memory_mib(self.client.process.id())
    }

    /// Each file has no error, and the tokens that a fresh copy of the client's text has.
    fn check_texts(&mut self) {
        for file in self.files {
            let client = &mut self.client;
            let errors: Vec<Value> =
                client.diagnostics(file).into_iter().filter(|it| it["severity"] == 1).collect();
            assert!(errors.is_empty(), "{file}: {errors:?}");
            let (tokens, text) =
                (client.on("semanticTokens/full", file)["data"].take(), client.text(file).to_owned());
            client.close(file);
            client.open_with(file, &text);
            client.sync();
            assert!(client.on("semanticTokens/full", file)["data"] == tokens, "{file} lost an edit");
        }
    }

    fn descriptors_at_rest(&self) -> usize {
        sleep(REST);
        own_descriptors(self.client.process.id())
    }
}

/// Times the first hover after a restart with a warm cache, and after every worker is killed.
fn recovery(runner: &Runner, file: &str) {
    let hover_since = |client: &mut Client, began: Instant| {
        assert!(client.hover(file, "return $0soak_0").contains("soak_0"));
        began.elapsed().as_secs_f64() * 1000.0
    };
    let (mut reopens, mut recoveries) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        let mut client = runner.restart(&[]);
        open_with_probe(&mut client, file);
        let started = client.started;
        reopens.push(hover_since(&mut client, started));
        client.sync();
        family(client.process.id()).into_iter().skip(1).for_each(|pid| signal(pid, libc::SIGKILL));
        recoveries.push(hover_since(&mut client, Instant::now()));
    }
    let (reopen, recovery) = (median(&reopens), median(&recoveries));
    println!("{:<38}{reopen:>10.1} ms", "hover after a warm reopen");
    println!(
        "{:<38}{recovery:>10.1} ms   {:.2} of that; the target is 2",
        "hover after a kill",
        recovery / reopen
    );
}
