//! What the index does when, on a fake clock. The store and the survey are real, and the jobs are scripted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::index::IndexedUnit;
use cofferd_worker::protocol::job::JobError;

use super::Project;
use crate::index::machine::{CHECK_DELAY, SURVEY_INTERVAL, WRITE_INTERVAL};
use crate::index::store_work::StoreWork;
use crate::index::{Command, Completeness, Event, Index, IndexJobId, Setup};
use crate::project::{ProjectOptions, Projects};
use crate::schedule::Failure;

struct World {
    index: Index,
    project: Project,
    now: Instant,
    /// Each with its unit's name.
    running: Vec<(IndexJobId, String)>,
    /// What has the store now.
    lent: Option<StoreWork>,
    /// The work on the store, the progress and the warnings, since this was last taken.
    log: Vec<&'static str>,
}

impl World {
    /// Four units, and room for two jobs.
    fn new() -> Self {
        let project =
            Project::new("//- a.cc\n#include \"a.h\"\n//- a.h\n\n//- b.cc\n\n//- c.cc\n\n//- d.cc\n\n");
        let projects = Arc::new(Projects::new(ProjectOptions {
            root: Some(project.root.clone()),
            ..Default::default()
        }));
        let setup =
            Setup { projects, folder: None, precompiled: None, shard: None, takes_shortcuts: true, cpus: 1 };
        let (index, running, lent, log) = Default::default();
        let mut world = Self { index, project, now: Instant::now(), running, lent, log };
        world.act(|index, _| index.start(setup));
        world.finish_store_work();
        world
    }

    fn complete() -> Self {
        let mut world = Self::new();
        ["a.cc", "b.cc", "c.cc", "d.cc"].into_iter().for_each(|unit| world.end(unit, Ok(())));
        world.log.clear();
        world
    }

    fn act(&mut self, call: impl FnOnce(&mut Index, Instant)) {
        call(&mut self.index, self.now);
        self.index.advance(&[], self.now);
        while let Some(command) = self.index.poll_command() {
            match command {
                Command::UseStore(work) => {
                    self.log.push(match work {
                        StoreWork::Open(_) => "open",
                        StoreWork::Write(..) => "write",
                        StoreWork::Survey { .. } => "survey",
                        StoreWork::Compact(_) => "compact",
                    });
                    assert!(self.lent.replace(work).is_none(), "the store is lent twice");
                }
                Command::Submit(id, work) => {
                    self.running.push((id, work.subject.file_name().unwrap().display().to_string()))
                }
                Command::Cancel(id) => self.running.retain(|(other, _)| *other != id),
                Command::BeginProgress => self.log.push("begin"),
                Command::EndProgress => self.log.push("end"),
                Command::ReportProblems(problems) => self.log.extend(problems.iter().map(|_| "warning")),
                _ => {}
            }
        }
    }

    fn finish_store_work(&mut self) {
        while let Some(work) = self.lent.take() {
            self.act(|index, now| index.handle(Event::StoreDone(Some(work.run(None))), now));
        }
    }

    fn end(&mut self, unit: &str, result: Result<(), JobError>) {
        let (id, _) = self.running.remove(self.running().iter().position(|name| *name == unit).unwrap());
        let result = result.map(|()| IndexedUnit::default().into()).map_err(Failure::Job);
        self.act(|index, now| index.handle(Event::JobDone(id, result), now));
        self.finish_store_work();
    }

    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(due) = self.index.next_deadline().filter(|&due| due <= end) {
            self.now = due;
            self.act(|index, now| index.tick(false, now));
            self.finish_store_work();
        }
        self.now = end;
    }

    fn change(&mut self, name: &str) {
        let path = self.project.root.join(name);
        std::fs::write(&path, "int changed;\n").unwrap();
        self.act(|index, _| index.files_changed(Some(&[path])));
    }

    fn running(&self) -> Vec<&str> {
        self.running.iter().map(|(_, name)| name.as_str()).collect()
    }

    fn take_log(&mut self) -> Vec<&'static str> {
        std::mem::take(&mut self.log)
    }
}

#[test]
fn a_few_jobs_run_at_a_time_and_their_results_are_written_in_batches() {
    let mut world = World::new();
    assert_eq!((world.take_log(), world.running()), (vec!["open", "survey", "begin"], vec!["a.cc", "b.cc"]));
    world.end("a.cc", Ok(()));
    world.end("b.cc", Ok(()));
    assert_eq!((world.take_log(), world.running()), (vec!["write"], vec!["c.cc", "d.cc"]));
    world.pass(WRITE_INTERVAL);
    assert_eq!(world.take_log(), ["write"]);
    assert_eq!(world.index.completeness(), Completeness::Building { left: 2 });

    world.end("c.cc", Ok(()));
    world.end("d.cc", Ok(()));
    assert_eq!(world.take_log(), ["write", "compact", "end"], "the last results do not wait");
    assert!(matches!(world.index.completeness(), Completeness::Complete { units: 4, .. }));
}

#[test]
fn a_change_restarts_the_jobs_that_it_outdates_and_no_others() {
    let mut world = World::new();
    let before = world.running.clone();
    world.change("a.h");
    world.finish_store_work();
    assert_eq!(world.running(), ["b.cc", "a.cc"]);
    assert_eq!(world.running[0], before[1]);
}

#[test]
fn a_change_during_a_survey_is_followed_by_another_and_a_builds_output_by_none() {
    let mut world = World::complete();
    world.change("a.o");
    assert_eq!(world.take_log(), [""; 0]);
    world.change("b.cc");
    let done = world.lent.take().unwrap().run(None);
    world.change("c.cc");
    world.act(|index, now| index.handle(Event::StoreDone(Some(done)), now));
    world.finish_store_work();
    assert_eq!(world.running(), ["b.cc", "c.cc"]);
}

#[test]
fn a_unit_that_fails_is_told_of_once_and_left_until_it_changes() {
    let mut world = World::complete();
    world.change("b.cc");
    world.finish_store_work();
    world.end("b.cc", Err(JobError::Failed("no luck".into())));
    world.act(|index, _| index.refresh());
    world.finish_store_work();
    assert_eq!(world.log.iter().filter(|&&entry| entry == "warning").count(), 1);
    assert!(matches!(world.index.completeness(), Completeness::Complete { failed, .. } if failed.len() == 1));

    world.act(|index, _| index.retry());
    world.finish_store_work();
    assert_eq!(world.running(), ["b.cc"]);
}

#[test]
fn use_of_the_index_leads_to_a_survey_but_not_often() {
    let mut world = World::complete();
    let mut read_after = |time| {
        world.pass(time);
        world.act(|index, now| _ = index.read(now));
        world.pass(CHECK_DELAY);
        world.take_log()
    };
    assert_eq!(read_after(Duration::ZERO), [""; 0]);
    assert_eq!(read_after(10 * SURVEY_INTERVAL), ["survey"]);
    assert_eq!(read_after(Duration::ZERO), [""; 0]);
}

#[test]
fn a_panic_with_the_store_turns_the_index_off() {
    let mut world = World::new();
    world.change("a.h");
    world.lent = None;
    world.act(|index, now| index.handle(Event::StoreDone(None), now));
    assert_eq!((world.index.completeness(), world.running.len()), (Completeness::Off, 0));
    assert_eq!(world.log.last(), Some(&"end"));
}
