//! A driver whose clock, workers and machine do what a test says.
//!
//! A job is known by its label, which is also its input. The part before any `#` is its file.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::analysis::{CompileJob, ParseId};
use cofferd_worker::protocol::index::{IndexJob, Subject};
use cofferd_worker::protocol::input::{CompileCommand, Digest, DocumentId, ParseInput};
use cofferd_worker::protocol::job::{Echo, Job, JobError, Output};
use cofferd_worker::protocol::query::QueryJob;
use cofferd_worker::protocol::reading::SelectionQuery;
use cofferd_worker::protocol::structure::{Focus, Part};
use cofferd_worker::protocol::wire::{FromWorker, JobId, ToWorker};
use cofferd_worker::protocol::worker::Installation;
use cofferd_worker::text::{Language, Span};

pub use crate::pool::{Command, Event, Exit, Memory, Transport, Usage, WorkerId};
pub use crate::schedule::Priority::{High, Low};
pub use crate::schedule::*;

pub const GIB: u64 = 1 << 30;
pub const SEGV: Exit = Exit::Signal(libc::SIGSEGV);

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn command() -> Arc<CompileCommand> {
    let (directory, compiler, flags) = Default::default();
    Arc::new(CompileCommand {
        root: Default::default(),
        directory,
        compiler,
        flags,
        language: Language::C,
        is_header: false,
        links: Vec::new(),
    })
}

pub fn build() -> Job {
    Echo(String::new()).into()
}

pub fn index() -> Job {
    let subject = Subject::Unit { path: "unit.c".into(), command: command(), layer: None };
    IndexJob { subject, known: Vec::new(), takes_shortcuts: true, is_awaited: false }.into()
}

pub fn parse(document: u32) -> Job {
    compile(document, None)
}

pub fn focused(document: u32) -> Job {
    compile(document, Some(Focus::new(Part::Declarations, Span::new(0, 0))))
}

fn compile(document: u32, focus: Option<Focus>) -> Job {
    let input = ParseInput { focus, ..ParseInput::new("main.c".into(), "".into(), command()) };
    let (document, include_policy) = (DocumentId(document), Default::default());
    CompileJob { document, parse: ParseId(0), input, include_policy, is_perishable: false }.into()
}

pub fn query(document: u32) -> Job {
    let query = SelectionQuery::default().into();
    QueryJob { document: DocumentId(document), parse: ParseId(0), at: Span::new(0, 0), query }.into()
}

/// What a new worker process does.
#[derive(Clone, Debug, PartialEq)]
pub enum Birth {
    Ready,
    Silent,
    Dies(Exit),
    NoLibclang,
}

#[derive(Debug)]
pub struct Fake {
    pub name: String,
    pub transport: Transport,
    pub jobs: Vec<JobId>,
    pub stops: Vec<JobId>,
    /// The messages that are not about a job.
    pub told: Vec<String>,
    pub usage: Usage,
    /// The share of a CPU that it gets while it has a job.
    pub speed: f64,
}

pub struct World {
    pub scheduler: Scheduler,
    pub now: Instant,
    pub workers: BTreeMap<WorkerId, Fake>,
    pub birth: Birth,
    pub percent_available: u64,
    pub starts: Vec<(String, Instant)>,
    /// Labels, each time that a job was sent to a worker.
    pub sent: Vec<String>,
    pub results: BTreeMap<Ticket, Result<String, Failure>>,
    pub partials: Vec<Ticket>,
    pub unbound: Vec<u32>,
    pub notices: Vec<String>,
    pub affinity: Option<Digest>,
    labels: BTreeMap<u64, String>,
}

impl World {
    pub fn new(cpus: usize) -> Self {
        Self::with(cpus, Settings::default())
    }

    pub fn with(cpus: usize, settings: Settings) -> Self {
        let now = Instant::now();
        Self {
            scheduler: Scheduler::new(settings, Machine { cpus, memory: 32 * GIB }, now),
            now,
            workers: BTreeMap::new(),
            birth: Birth::Ready,
            percent_available: 30,
            starts: Vec::new(),
            sent: Vec::new(),
            results: BTreeMap::new(),
            partials: Vec::new(),
            unbound: Vec::new(),
            notices: Vec::new(),
            affinity: None,
            labels: BTreeMap::new(),
        }
    }

    /// Calls the scheduler, and carries out all that follows at once.
    pub fn act<T>(&mut self, call: impl FnOnce(&mut Scheduler, Instant) -> T) -> T {
        let value = call(&mut self.scheduler, self.now);
        self.settle();
        value
    }

    pub fn submit(&mut self, label: &str, job: Job, priority: Priority) -> Ticket {
        let subject = label.split('#').next().unwrap().into();
        let work = Work { job, priority, subject, input: Digest::of(label), affinity: self.affinity };
        let ticket = self.scheduler.submit(work, self.now);
        self.labels.insert(ticket.0, label.into());
        self.settle();
        ticket
    }

    pub fn submit_index(&mut self, count: usize) -> Vec<Ticket> {
        (0..count).map(|number| self.submit(&format!("unit{number}"), index(), Low)).collect()
    }

    /// Opens a document and parses it, as the file `DOCUMENT.c`.
    pub fn open(&mut self, document: u32) -> WorkerId {
        self.act(|it, now| it.document_opened(DocumentId(document), now));
        let label = format!("{document}.c#opened");
        self.submit(&label, parse(document), High);
        self.finish(&label)
    }

    pub fn edit(&mut self, document: u32) {
        self.act(|it, now| it.document_edited(DocumentId(document), now));
    }

    pub fn release(&mut self, ticket: Ticket) {
        self.act(|it, now| it.release(ticket, now));
    }

    pub fn label(&self, job: JobId) -> &str {
        &self.labels[&job.0]
    }

    fn labels_of(&self, jobs: impl Fn(&Fake) -> Vec<JobId>) -> Vec<&str> {
        let mut labels: Vec<_> = self.workers.values().flat_map(jobs).map(|job| self.label(job)).collect();
        labels.sort_unstable();
        labels
    }

    pub fn running(&self) -> Vec<&str> {
        self.labels_of(|worker| worker.jobs.clone())
    }

    pub fn stopping(&self) -> Vec<&str> {
        self.labels_of(|worker| worker.stops.clone())
    }

    pub fn find(&self, label: &str) -> (WorkerId, JobId) {
        let mut jobs = self.workers.iter().flat_map(|(&id, it)| it.jobs.iter().map(move |&job| (id, job)));
        let found = jobs.find(|&(_, job)| self.label(job) == label);
        found.unwrap_or_else(|| panic!("{label} is not among {:?}", self.running()))
    }

    pub fn worker_of(&mut self, label: &str) -> &mut Fake {
        let (worker, _) = self.find(label);
        self.workers.get_mut(&worker).unwrap()
    }

    pub fn say(&mut self, worker: WorkerId, message: FromWorker) {
        self.act(|it, now| it.handle(Event::Message(worker, message), now));
    }

    pub fn reply(&mut self, (worker, job): (WorkerId, JobId), result: Result<(), JobError>) -> WorkerId {
        let fake = self.workers.get_mut(&worker).unwrap();
        fake.jobs.retain(|&other| other != job);
        fake.stops.retain(|&other| other != job);
        let output = result.map(|()| Echo(self.label(job).into()).into());
        self.say(worker, FromWorker::Done(job, output));
        worker
    }

    pub fn finish(&mut self, label: &str) -> WorkerId {
        self.reply(self.find(label), Ok(()))
    }

    /// Every job that was asked to stop does.
    pub fn obey(&mut self) {
        while let Some(job) = self.workers.iter().find_map(|(&id, it)| Some((id, *it.stops.first()?))) {
            self.reply(job, Err(JobError::Stopped));
        }
    }

    pub fn end(&mut self, worker: WorkerId, exit: Exit) {
        self.workers.remove(&worker);
        self.act(|it, now| it.handle(Event::Ended(worker, exit), now));
    }

    pub fn crash(&mut self, label: &str) {
        self.end(self.find(label).0, SEGV);
    }

    pub fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        for _ in 0..100_000 {
            let due = self.scheduler.next_deadline().filter(|&due| due <= end);
            let next = due.unwrap_or(end).max(self.now);
            for worker in self.workers.values_mut().filter(|worker| !worker.jobs.is_empty()) {
                worker.usage.cpu += (next - self.now).mul_f64(worker.speed);
            }
            self.now = next;
            if due.is_none() {
                return;
            }
            self.act(Scheduler::tick);
        }
        panic!("the scheduler spins");
    }

    pub fn status(&self) -> Status {
        self.scheduler.status(self.now)
    }

    pub fn crashes(&self) -> u32 {
        self.status().workers.iter().map(|worker| worker.crashes).sum()
    }

    pub fn defeat(&self, ticket: Ticket) -> &Defeat {
        match self.results.get(&ticket) {
            Some(Err(Failure::Defeated(defeat))) => defeat,
            other => panic!("not a defeat: {other:?}"),
        }
    }

    pub fn failed_with(&self, ticket: Ticket, error: JobError) -> bool {
        self.results.get(&ticket) == Some(&Err(Failure::Job(error)))
    }

    fn settle(&mut self) {
        let mut events = VecDeque::new();
        for _ in 0..10_000 {
            if let Some(command) = self.scheduler.poll_command() {
                events.extend(self.execute(command));
            } else if let Some(event) = events.pop_front() {
                self.scheduler.handle(event, self.now);
            } else if let Some(report) = self.scheduler.poll_report() {
                self.note(report);
            } else {
                return;
            }
        }
        panic!("the scheduler spins");
    }

    fn note(&mut self, report: Report) {
        match report {
            Report::Partial(ticket, _) => self.partials.push(ticket),
            Report::Done(ticket, result) => {
                let label = |output| if let Output::Echo(echo) = output { echo.0 } else { unreachable!() };
                assert_eq!(self.results.insert(ticket, result.map(label)), None, "a second reply");
            }
            Report::Unbound(document) => self.unbound.push(document.0),
            Report::Notice(text) => self.notices.push(text),
        }
    }

    fn execute(&mut self, command: Command) -> Vec<Event> {
        match command {
            Command::Start { worker, name, transport, .. } => return self.start(worker, name, transport),
            Command::Send(worker, message) => {
                let fake = self.workers.get_mut(&worker).expect("a message to a worker that has ended");
                match message {
                    ToWorker::Run(job, _) => {
                        fake.jobs.push(job);
                        self.sent.push(self.label(job).into());
                    }
                    ToWorker::Stop(job) => fake.stops.push(job),
                    other => fake.told.push(format!("{other:?}")),
                }
            }
            Command::Kill(worker) => drop(self.workers.remove(&worker)),
            Command::Measure(worker) => {
                let process = self.workers.get(&worker).filter(|it| it.transport == Transport::Process);
                return vec![Event::Usage(worker, process.map(|it| it.usage))];
            }
            Command::MeasureMemory => {
                return vec![Event::Memory(Memory { available: self.percent_available, total: 100 })];
            }
            Command::Record { .. } => {}
        }
        Vec::new()
    }

    fn start(&mut self, worker: WorkerId, name: String, transport: Transport) -> Vec<Event> {
        self.starts.push((name.clone(), self.now));
        let is_process = transport == Transport::Process;
        let (pid, log) = (is_process.then_some(7), is_process.then(|| format!("/logs/{name}.log").into()));
        let (jobs, stops, told, usage) = Default::default();
        self.workers.insert(worker, Fake { name, transport, jobs, stops, told, usage, speed: 1.0 });
        let ready = |loaded| Some(Event::Message(worker, FromWorker::Ready(loaded)));
        let next = match self.birth.clone() {
            Birth::NoLibclang => ready(Err("Install libclang.".into())),
            Birth::Silent if is_process => None,
            Birth::Dies(exit) if is_process => Some(Event::Ended(worker, exit)),
            _ => ready(Ok(installation())),
        };
        [Event::Started { worker, pid, log }].into_iter().chain(next).collect()
    }
}

pub fn installation() -> Installation {
    let resource_dir = Some("/clang".into());
    Installation { path: "/libclang.so".into(), version: "clang version 22".into(), major: 22, resource_dir }
}
