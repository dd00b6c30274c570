//! Seeded runs of random edits, requests, crashes, hangs and memory readings.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::job::{Job, JobError};
use cofferd_worker::protocol::wire::{FromWorker, JobId};
use fastrand::Rng;

use super::world::*;
use crate::pool::slot::Kind;
use crate::schedule::dispatch::URGENT_GRACE;

struct Simulation {
    world: World,
    random: Rng,
    /// The open documents and their versions.
    open: BTreeMap<u32, u32>,
    documents_opened: u32,
    asked: BTreeMap<Ticket, String>,
    released: BTreeSet<Ticket>,
    /// Since when a High job has been waiting while a Low one holds a stateless worker.
    blocked_since: Option<Instant>,
}

impl Simulation {
    fn submit(&mut self, label: String, job: Job) {
        let priority = if job.is_niced() || self.random.u8(..3) == 0 { Low } else { High };
        self.asked.insert(self.world.submit(&label, job, priority), label);
    }

    /// Some inputs always crash, and some never end.
    fn nature(&mut self) -> &'static str {
        ["crashes", "hangs"].get(self.random.usize(..16)).unwrap_or(&"works")
    }

    fn jobs(&self) -> Vec<(WorkerId, JobId)> {
        self.world.workers.iter().flat_map(|(&id, it)| it.jobs.iter().map(move |&job| (id, job))).collect()
    }

    fn progress(&mut self, (worker, job): (WorkerId, JobId)) {
        let Some(fake) = self.world.workers.get(&worker).filter(|it| it.jobs.contains(&job)) else { return };
        match self.world.label(job) {
            label if label.ends_with("hangs") => {}
            label if label.ends_with("crashes") => self.world.end(worker, SEGV),
            _ if fake.stops.contains(&job) && self.random.bool() => {
                self.world.reply((worker, job), Err(JobError::Stopped));
            }
            _ => _ = self.world.reply((worker, job), Ok(())),
        }
    }

    fn use_the_editor(&mut self) -> Option<()> {
        let (nature, file) = (self.nature(), self.random.u8(..12));
        let document = self.random.choice(self.open.keys().copied());
        let waiting = self.asked.keys().filter(|ticket| !self.world.results.contains_key(ticket));
        let ticket = self.random.choice(waiting.copied().collect::<Vec<_>>());
        match self.random.u8(..16) {
            0 => {
                self.documents_opened += 1;
                self.open.insert(self.documents_opened, 0);
                self.world.act(|it, now| it.document_opened(DocumentId(self.documents_opened), now));
            }
            1 if self.open.len() > 5 => {
                let (document, _) = self.open.remove_entry(&document?)?;
                self.world.act(|it, now| it.document_closed(DocumentId(document), now));
            }
            1..=4 => {
                let document = document?;
                let version = *self.open.entry(document).and_modify(|version| *version += 1).or_default();
                self.world.edit(document);
                let job = if self.random.bool() { parse(document) } else { focused(document) };
                self.submit(format!("{document}.c#{version} {nature}"), job);
            }
            5 | 6 => self.submit(format!("{}.c#query {file} {nature}", document?), query(document?)),
            7..=9 => self.submit(format!("build{file}#{nature}"), build()),
            10..=12 => self.submit(format!("unit{file}#{nature}"), index()),
            13 => {
                self.world.release(ticket?);
                self.released.insert(ticket?);
            }
            14 => self.world.act(|it, now| ticket.map(|ticket| it.set_priority(ticket, High, now)))?,
            _ => self.world.act(|it, now| it.set_requests_in_flight(self.random.bool(), now)),
        }
        Some(())
    }

    fn cause_trouble(&mut self) -> Option<()> {
        let worker = self.random.choice(self.world.workers.keys().copied())?;
        let usage = &mut self.world.workers.get_mut(&worker)?.usage;
        match self.random.u8(..6) {
            0 => self.world.end(worker, Exit::Signal(libc::SIGKILL)),
            1 => usage.is_suspended = true,
            2 => usage.memory = self.random.u64(..2 * GIB),
            3 => self.world.percent_available = self.random.u64(..100),
            4 => self.world.say(worker, FromWorker::Shed),
            _ => {
                let document = self.random.choice(self.open.keys())?;
                self.world.say(worker, FromWorker::Evicted(DocumentId(*document)));
            }
        }
        Some(())
    }

    fn check_priorities(&mut self) {
        let scheduler = &self.world.scheduler;
        let low =
            scheduler.stateless_runs().filter(|(_, _, task)| task.priority() == Low && !task.is_cancelled());
        let (low, slots) = (low.count(), scheduler.pool.slots_of(Kind::Stateless).count());
        assert!(low < slots, "Low has taken the last worker");
        let is_blocked = low > 0 && scheduler.tasks.stateless_queue(High).next().is_some();
        self.blocked_since = self.blocked_since.or(Some(self.world.now)).filter(|_| is_blocked);
        assert!(
            self.blocked_since.is_none_or(|since| self.world.now - since <= URGENT_GRACE),
            "High waits for Low"
        );
    }

    fn step(&mut self) {
        match self.random.u8(..20) {
            0..7 => _ = self.use_the_editor(),
            7..14 => self.random.choice(self.jobs()).into_iter().for_each(|job| self.progress(job)),
            14 => _ = self.cause_trouble(),
            _ => (0..self.random.u8(..6)).for_each(|_| {
                self.world.pass(millis(110));
                self.check_priorities();
            }),
        }
        self.check_priorities();
    }

    /// With the trouble over, everything is answered, new work succeeds, and the server falls silent.
    fn heal(&mut self) {
        self.world.percent_available = 90;
        self.world.act(|it, now| it.set_requests_in_flight(false, now));
        let work_off = |this: &mut Self| {
            for _ in 0..2000 {
                this.jobs().into_iter().for_each(|job| this.progress(job));
                this.world.pass(millis(300));
                if this.world.scheduler.next_deadline().is_none() {
                    return;
                }
            }
            panic!("the pool never came to rest: {:#?}", this.world.status());
        };
        work_off(self);
        let documents = self.open.keys().map(|&document| (format!("{document}.c#last"), parse(document)));
        let jobs: Vec<_> = documents.chain([("build".into(), build()), ("unit".into(), index())]).collect();
        let first = self.asked.len();
        jobs.into_iter().for_each(|(label, job)| self.submit(label, job));
        work_off(self);
        assert!(self.asked.keys().skip(first).all(|ticket| self.world.results[ticket].is_ok()));
        assert_eq!(self.world.status().transport, Transport::Process);
    }
}

#[test]
fn every_job_gets_its_own_one_reply_and_the_pool_always_heals() {
    for seed in 0..60 {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let settings =
            Settings { job_timeout: seconds(5), worker_memory_mib: Some(1024), ..Settings::default() };
        let world = World::with(random.usize(1..7), settings);
        let (open, documents_opened, asked, released, blocked_since) = Default::default();
        let mut run = Simulation { world, random, open, documents_opened, asked, released, blocked_since };
        (0..500).for_each(|_| run.step());
        run.heal();
        for (ticket, label) in &run.asked {
            match run.world.results.get(ticket) {
                None => assert!(run.released.contains(ticket), "{label} has no reply"),
                Some(_) if run.released.contains(ticket) => panic!("{label} was answered after its release"),
                Some(Ok(output)) => assert_eq!(output, label, "the result of another input"),
                Some(Err(failure)) => assert!(!matches!(failure, Failure::NoClang(_))),
            }
        }
    }
}
