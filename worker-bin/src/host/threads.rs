//! Threads with stacks deep enough for Clang. There is one for every job at hand, so that none waits.
//!
//! The kernel lets them start no program, whatever a project's flags make Clang's driver try.

use std::sync::{Arc, Mutex, Once};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use crate::clang::{Library, budget};
use crate::jobs::tools::launcher;
use crate::os;
use crate::os::lock;

/// How long a thread waits for more work.
const LINGER: Duration = Duration::from_secs(2);

type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Crew {
    /// The thread that worked last is at the end, and its caches are the warmest.
    waiting: Vec<Sender<Task>>,
    size: usize,
}

#[derive(Clone)]
pub struct Threads {
    library: &'static Library,
    crew: Arc<Mutex<Crew>>,
    at_rest: Arc<dyn Fn() + Send + Sync>,
}

impl Threads {
    /// `at_rest` is called whenever the last thread is about to end for want of work.
    pub fn new(library: &'static Library, at_rest: impl Fn() + Send + Sync + 'static) -> Self {
        launcher::start();
        Self { library, crew: Arc::default(), at_rest: Arc::new(at_rest) }
    }

    pub fn run(&self, task: impl FnOnce() + Send + 'static) {
        let waiting = lock(&self.crew).waiting.pop();
        let inbox = waiting.unwrap_or_else(|| self.hire());
        inbox.send(Box::new(task)).expect("a thread that was taken off the list waits for its task");
    }

    fn hire(&self) -> Sender<Task> {
        let (sender, inbox) = crossbeam_channel::bounded(1);
        self.resize(1);
        let (threads, address) = (self.clone(), sender.clone());
        budget::thread().spawn(move || threads.work(&address, &inbox)).expect("no thread could be started");
        sender
    }

    fn work(&self, address: &Sender<Task>, inbox: &Receiver<Task>) {
        self.library.attach();
        confine();
        while let Some(task) = inbox.recv_timeout(LINGER).ok().or_else(|| self.resign(address, inbox)) {
            task();
            lock(&self.crew).waiting.push(address.clone());
        }
        if self.resize(-1) == 0 {
            (self.at_rest)();
        }
    }

    /// Leaves the list, or returns the task that this thread was just picked for.
    fn resign(&self, address: &Sender<Task>, inbox: &Receiver<Task>) -> Option<Task> {
        let left = lock(&self.crew).waiting.extract_if(.., |other| other.same_channel(address)).count();
        if left > 0 { None } else { inbox.recv().ok() }
    }

    fn resize(&self, change: isize) -> usize {
        let mut crew = lock(&self.crew);
        crew.size = crew.size.saturating_add_signed(change);
        crew.size
    }
}

fn confine() {
    static TOLD: Once = Once::new();
    if let Err(error) = os::allow_only_programs(&[]) {
        TOLD.call_once(|| {
            log::info!("Only the filter of flags keeps Clang from starting programs. Landlock: {error}")
        });
    }
}

/// Runs `work` at a low OS priority. Only root can raise it again, so the thread ends with the work.
pub fn run_niced(library: &Library, work: impl FnOnce() + Send) {
    thread::scope(|scope| {
        let niced = budget::thread().spawn_scoped(scope, || {
            os::lower_thread_priority();
            library.attach();
            work();
        });
        niced.expect("no thread could be started");
    });
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use super::*;
    use crate::clang::{Invocation, Purpose, Recovery, Unit};
    use crate::fixture::{self, Fixture};
    use crate::protocol::input::CompileCommand;

    /// How often an unfiltered command makes the driver run the project's program: in libclang, and in `clang`.
    fn runs_of_the_project(spawn: fn(Command) -> std::io::Result<std::process::Child>) -> [usize; 2] {
        let fixture = Fixture::new("//- a.c\nint a;\n//- tool\n#!/bin/sh\necho >>${0}.ran\n");
        let (tool, log) = (&fixture.files[1].path, fixture.folder.path().join("tool.ran"));
        std::fs::set_permissions(tool, PermissionsExt::from_mode(0o755)).unwrap();
        let flags = vec![
            "--target=nvptx64-nvidia-cuda".into(),
            "-march=native".into(),
            format!("--nvptx-arch-tool={}", tool.display()),
        ];
        let command = CompileCommand { flags, ..CompileCommand::clone(&fixture.input.command) };
        let count = || std::fs::read(&log).map_or(0, |lines| lines.len());
        let (counts, _) = fixture::run(|context| {
            drop(Unit::parse(&Invocation::new(&command, &fixture.main().path, Purpose::Analysis)));
            let in_libclang = count();
            let mut clang = Command::new(context.installation.own_program("clang").unwrap());
            clang.args(&command.flags).arg("-fsyntax-only").arg(&fixture.main().path);
            spawn(clang).unwrap().wait().unwrap();
            [in_libclang, count() - in_libclang]
        });
        counts
    }

    #[test]
    fn confined_jobs_start_no_program_of_the_project_and_other_threads_stay_free() {
        let threads = Threads::new(Library::load(Recovery::Die).unwrap(), || {});
        let (sender, counts) = crossbeam_channel::bounded(1);
        threads.run(move || sender.send(runs_of_the_project(launcher::spawn)).unwrap());
        assert_eq!(counts.recv().unwrap(), [0, 0]);
        assert!(!runs_of_the_project(|mut command| command.spawn()).contains(&0));
    }
}
