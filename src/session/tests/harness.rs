//! Plays the driver, the editor and the workers around a real [`Session`].
//!
//! Nothing ends by itself: jobs and errands wait until the test finishes them. Errands run on the test's own thread,
//! on a real folder.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::job::{Job, JobError};
use cofferd_worker::protocol::wire::{FromWorker, JobId, ToWorker};
use cofferd_worker::protocol::worker::Installation;
use cofferd_worker::text::Span;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fake_clang::{self, FakeClang, HEADER, Script};
use crate::cache::Cache;
use crate::lsp::framing::Decoder;
use crate::lsp::uri;
use crate::options::Options;
use crate::pool::{self, Command, Exit, Memory, WorkerId};
use crate::schedule::{Machine, Scheduler};
use crate::session::{Action, Errand, Event, Peer, Session};

/// Longer than any test runs, by either clock.
const AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// How the files' real times compare with the fake clock.
#[derive(Clone, Copy)]
pub enum Files {
    /// Each seems to be older than the job that first reads it.
    Old,
    /// Each seems to have been written while that job ran.
    New,
}

pub struct WorkerJob {
    worker: WorkerId,
    id: JobId,
    pub job: Arc<Job>,
    script: Script,
    pub is_asked_to_stop: bool,
}

impl WorkerJob {
    pub fn kind(&self) -> &'static str {
        match &*self.job {
            Job::Compile(job) if job.input.focus.is_some() => "focused parse",
            job => job.name(),
        }
    }
}

pub struct Buffer {
    pub text: String,
    pub version: i64,
}

/// A `publishDiagnostics`.
pub struct Published {
    pub name: String,
    pub version: Option<i64>,
    /// The words that Clang's errors are at, in the buffer as it was then.
    pub errors: Vec<(Span, String)>,
    /// Why the file has no parse.
    pub failure: Option<String>,
}

pub struct Harness {
    pub session: Session,
    pub now: Instant,
    pub root: PathBuf,
    pub jobs: Vec<WorkerJob>,
    pub errands: VecDeque<Errand>,
    /// The kind of each job that was ever sent to a worker.
    pub started: Vec<&'static str>,
    pub buffers: BTreeMap<String, Buffer>,
    pub published: Vec<Published>,
    /// By the request's id. `None` until it is answered.
    pub replies: Vec<Option<Value>>,
    clang: FakeClang,
    _home: TempDir,
}

impl Harness {
    pub fn new(cpus: usize, files: Files) -> Self {
        let home = TempDir::new().unwrap();
        let root = home.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(root.join("compile_flags.txt"), "").unwrap();
        std::fs::write(root.join(HEADER), "int fine;\n").unwrap();
        let now = match files {
            Files::Old => Instant::now() + AGE,
            Files::New => Instant::now() - AGE,
        };
        let mut options = Options { background_index: false, clang_tidy: false, ..Options::default() };
        options.project.user_config = None;
        let scheduler = Scheduler::new(options.pool.clone(), Machine { cpus, memory: 32 << 30 }, now);
        let cache = Cache::at(home.path().join("cache"));
        // Completion starts jobs unasked, and has tests of its own.
        let mut features = crate::features::ALL.to_vec();
        features.retain(|feature| (feature.route)("textDocument/signatureHelp").is_none());
        let session = Session::new(options, scheduler, cache, features, now);
        let (jobs, errands, started, buffers, published, replies) = Default::default();
        let clang = FakeClang::new(&root);
        let mut harness = Self {
            session,
            now,
            root,
            jobs,
            errands,
            started,
            buffers,
            published,
            replies,
            clang,
            _home: home,
        };
        harness.request("initialize", json!({"rootUri": uri::from_path(&harness.root)}));
        harness
    }

    // The editor.

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub fn request(&mut self, method: &str, params: Value) -> usize {
        let id = self.replies.len();
        self.replies.push(None);
        self.send(json!({"id": id, "method": method, "params": params}));
        id
    }

    /// Asks about the place before the last brace of a buffer.
    pub fn ask(&mut self, method: &str, name: &str) -> usize {
        let text = &self.buffers[name].text;
        let position = position(text, text.rfind('}').unwrap_or(0));
        let params =
            json!({"textDocument": {"uri": self.uri(name)}, "position": position, "positions": [position]});
        self.request(&format!("textDocument/{method}"), params)
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.buffers.insert(name.into(), Buffer { text: text.into(), version: 0 });
        self.notify(
            "textDocument/didOpen",
            json!({"textDocument": {"uri": self.uri(name), "version": 0, "text": text}}),
        );
    }

    pub fn edit(&mut self, name: &str, text: &str) {
        let version = self.buffers[name].version + 1;
        self.buffers.insert(name.into(), Buffer { text: text.into(), version });
        let document = json!({"uri": self.uri(name), "version": version});
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"text": text}]}),
        );
    }

    pub fn save(&mut self, name: &str) {
        self.write(name, &self.buffers[name].text);
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(name);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    pub fn uri(&self, name: &str) -> String {
        uri::from_path(&self.root.join(name))
    }

    pub fn id(&self, name: &str) -> DocumentId {
        self.session.documents.find(&self.uri(name)).unwrap()
    }

    pub fn last_published(&self, name: &str) -> Option<&Published> {
        self.published.iter().rfind(|published| published.name == name)
    }

    /// The words at which the editor shows errors.
    pub fn shown(&self, name: &str) -> Vec<&str> {
        self.last_published(name).unwrap().errors.iter().map(|(_, word)| word.as_str()).collect()
    }

    /// Where a parse of a buffer would find errors now.
    pub fn true_errors(&self, name: &str) -> Vec<Span> {
        let saved = || std::fs::read_to_string(self.root.join(HEADER)).unwrap();
        let header = self.buffers.get(HEADER).map_or_else(saved, |buffer| buffer.text.clone());
        fake_clang::errors(&self.buffers[name].text, &header)
    }

    // The disk.

    /// No watch reports it.
    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.root.join(name), text).unwrap();
    }

    pub fn report_change(&mut self, name: &str) {
        self.deliver(Event::FilesChanged(Some(vec![self.root.join(name)])));
    }

    pub fn run_errand(&mut self, place: usize) {
        let done = self.errands.remove(place).unwrap().run();
        self.deliver(Event::ErrandDone(done));
    }

    pub fn run_errands(&mut self) {
        while !self.errands.is_empty() {
            self.run_errand(0);
        }
    }

    // The workers.

    pub fn running(&self) -> Vec<&'static str> {
        self.jobs.iter().filter(|job| !job.is_asked_to_stop).map(WorkerJob::kind).collect()
    }

    /// The place of the oldest running job of a kind.
    pub fn job(&self, kind: &str) -> usize {
        let place = self.jobs.iter().position(|job| job.kind() == kind);
        place.unwrap_or_else(|| panic!("no {kind} is among {:?}", self.running()))
    }

    /// Sends a job's partial output, or else its last.
    pub fn progress(&mut self, place: usize) {
        let job = &mut self.jobs[place];
        match job.script.partial.take() {
            Some(output) => {
                let event = pool::Event::Message(job.worker, FromWorker::Partial(job.id, output));
                self.deliver(Event::Pool(event));
            }
            None => self.finish(place),
        }
    }

    pub fn finish(&mut self, place: usize) {
        let events = self.outputs(place);
        self.deliver_all(events);
    }

    /// Takes a job from its worker, and gives all that it has yet to send.
    pub fn outputs(&mut self, place: usize) -> Vec<Event> {
        let WorkerJob { worker, id, script, .. } = self.jobs.remove(place);
        let partial = script.partial.map(|output| FromWorker::Partial(id, output));
        let messages = partial.into_iter().chain([FromWorker::Done(id, Ok(script.output))]);
        messages.map(|message| Event::Pool(pool::Event::Message(worker, message))).collect()
    }

    pub fn fail(&mut self, place: usize, error: JobError) {
        let WorkerJob { worker, id, .. } = self.jobs.remove(place);
        self.deliver(Event::Pool(pool::Event::Message(worker, FromWorker::Done(id, Err(error)))));
    }

    pub fn crash(&mut self, place: usize) {
        let worker = self.jobs[place].worker;
        self.jobs.retain(|job| job.worker != worker);
        self.deliver(Event::Pool(pool::Event::Ended(worker, Exit::Signal(libc::SIGSEGV))));
    }

    // The clock.

    pub fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        for _ in 0..10_000 {
            let Some(due) = self.session.next_deadline().filter(|&due| due <= end) else {
                return self.now = end;
            };
            self.now = self.now.max(due);
            self.deliver_all([]);
        }
        panic!("the session spins");
    }

    /// Lets all work succeed, until no more comes.
    pub fn settle(&mut self) {
        for _ in 0..1000 {
            if !self.errands.is_empty() {
                self.run_errands();
            } else if !self.jobs.is_empty() {
                self.finish(0);
            } else if let Some(due) = self.session.next_deadline() {
                self.pass(due - self.now);
            } else {
                return;
            }
        }
        panic!("the session never came to rest: {:?}", self.started.last_chunk::<8>());
    }

    // The driver.

    fn send(&mut self, message: Value) {
        self.deliver(Event::Message(Peer::Client, Ok(message.to_string().into())));
    }

    fn deliver(&mut self, event: Event) {
        self.deliver_all([event]);
    }

    /// The events all come in one turn of the loop. More turns follow for as long as the pool has news.
    pub fn deliver_all(&mut self, events: impl IntoIterator<Item = Event>) {
        let mut events = Vec::from_iter(events);
        loop {
            events.drain(..).for_each(|event| self.session.handle(event, self.now));
            self.session.advance(self.now);
            self.read_output();
            while let Some(action) = self.session.poll_action() {
                if let Action::Errand(errand) = action {
                    self.errands.push_back(errand);
                }
            }
            while let Some(command) = self.session.scheduler.poll_command() {
                events.extend(self.execute(command).into_iter().map(Event::Pool));
            }
            if events.is_empty() {
                return;
            }
        }
    }

    fn execute(&mut self, command: Command) -> Vec<pool::Event> {
        match command {
            Command::Start { worker, .. } => {
                let installation = Installation {
                    path: "/libclang.so".into(),
                    version: "22".into(),
                    major: 22,
                    resource_dir: Some("/clang".into()),
                };
                let ready = pool::Event::Message(worker, FromWorker::Ready(Ok(installation)));
                return vec![pool::Event::Started { worker, pid: Some(7), log: None }, ready];
            }
            Command::Send(worker, ToWorker::Run(id, job)) => {
                let job =
                    WorkerJob { worker, id, script: self.clang.start(&job), job, is_asked_to_stop: false };
                self.started.push(job.kind());
                self.jobs.push(job);
            }
            Command::Send(_, ToWorker::Stop(id)) => {
                self.jobs.iter_mut().filter(|job| job.id == id).for_each(|job| job.is_asked_to_stop = true)
            }
            Command::Kill(worker) => self.jobs.retain(|job| job.worker != worker),
            Command::Measure(worker) => return vec![pool::Event::Usage(worker, None)],
            Command::MeasureMemory => return vec![pool::Event::Memory(Memory { available: 90, total: 100 })],
            Command::Send(..) | Command::Record { .. } => {}
        }
        Vec::new()
    }

    /// Checks what must hold of all output: one reply to a request, and diagnostics only for the text as it is.
    fn read_output(&mut self) {
        let mut decoder = Decoder::default();
        decoder.push(&Vec::from(std::mem::take(self.session.unsent())));
        while let Some(body) = decoder.pop() {
            let message: Value = serde_json::from_slice(&body.unwrap()).unwrap();
            if message["method"] == "textDocument/publishDiagnostics" {
                self.note_published(&message["params"]);
            } else if let (Some(id), None) = (message["id"].as_u64(), message.get("method")) {
                assert_eq!(self.replies[id as usize].replace(message), None, "a second reply");
            }
        }
    }

    fn note_published(&mut self, params: &Value) {
        let name = params["uri"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        let mut published =
            Published { name, version: params["version"].as_i64(), errors: Vec::new(), failure: None };
        let buffer = self.buffers.get(&published.name);
        if published.version.is_some() {
            assert_eq!(published.version, buffer.map(|buffer| buffer.version), "diagnostics for an old text");
        }
        for diagnostic in params["diagnostics"].as_array().unwrap() {
            if diagnostic["source"] == "cofferd" {
                published.failure = diagnostic["message"].as_str().map(Into::into);
            } else {
                let text = &buffer.unwrap().text;
                let [start, end] = ["start", "end"].map(|side| offset(text, &diagnostic["range"][side]));
                published.errors.push((Span::from(start..end), text[start..end].into()));
            }
        }
        self.published.push(published);
    }
}

fn position(text: &str, offset: usize) -> Value {
    let before = &text[..offset];
    json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len()})
}

fn offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + character
}
