//! The threads and messages around jobs. A worker process and an in-process worker both run [`serve`].

mod process;
mod signals;
mod threads;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

pub use self::process::{MALLOC_TUNABLES, run_if_worker};
use self::threads::Threads;
use crate::clang::{Library, Recovery};
use crate::jobs::{JobContext, Signal, Worker, message_of};
use crate::os;
use crate::os::lock;
use crate::protocol::job::{Job, JobError, Output};
use crate::protocol::wire::{FromWorker, JobId, ToWorker};

/// Loads libclang and runs `requests` until they end. Jobs still running then are asked to stop.
///
/// No request is run on the calling thread, so the end of `requests` is noticed even in mid-parse.
pub fn serve(
    requests: impl Iterator<Item = ToWorker>,
    send: impl Fn(FromWorker) + Send + Sync + 'static,
    recovery: Recovery,
) {
    let library = match Library::load(recovery) {
        Ok(library) => library,
        Err(advice) => {
            send(FromWorker::Ready(Err(advice)));
            return requests.for_each(drop);
        }
    };
    if recovery == Recovery::Host {
        signals::keep_llvm_off_signals();
    }
    send(FromWorker::Ready(Ok(library.installation.clone())));
    let host = Arc::new(Host {
        library,
        recovery,
        worker: Worker::default(),
        send: Box::new(send),
        stops: Mutex::default(),
    });
    let resting = Arc::downgrade(&host);
    let threads = Threads::new(library, move || resting.upgrade().iter().for_each(|host| host.rest()));
    for request in requests {
        host.clone().accept(request, &threads);
    }
    lock(&host.stops).values().for_each(|stop| stop.store(true, Ordering::Relaxed));
    // Freeing the ASTs takes a while, and needs a large stack.
    threads.run(move || drop(host));
}

struct Host {
    library: &'static Library,
    recovery: Recovery,
    worker: Worker,
    send: Box<dyn Fn(FromWorker) + Send + Sync>,
    /// The stop flags of the jobs that have not replied.
    stops: Mutex<FxHashMap<JobId, Arc<AtomicBool>>>,
}

impl Host {
    fn accept(self: Arc<Self>, request: ToWorker, threads: &Threads) {
        match request {
            ToWorker::Run(id, job) => {
                let stop = Arc::<AtomicBool>::default();
                lock(&self.stops).insert(id, stop.clone());
                threads.run(move || {
                    let run = || self.run(id, &job, &stop);
                    if job.is_niced() { threads::run_niced(self.library, run) } else { run() }
                });
            }
            ToWorker::Stop(id) => {
                if let Some(stop) = lock(&self.stops).get(&id) {
                    stop.store(true, Ordering::Relaxed);
                }
            }
            ToWorker::Update(document) => self.worker.update(document),
            ToWorker::Close(document) => threads.run(move || self.worker.close(document)),
            ToWorker::Shed => threads.run(move || {
                let evicted = self.worker.shed();
                os::return_free_memory();
                evicted.into_iter().map(FromWorker::Evicted).chain([FromWorker::Shed]).for_each(&self.send);
            }),
        }
    }

    /// Gives back what an idle worker does not need.
    fn rest(&self) {
        self.worker.rest().into_iter().map(FromWorker::Evicted).for_each(&self.send);
        self.return_free_memory();
    }

    /// In another program's process the heap is not ours to trim.
    fn return_free_memory(&self) {
        if self.recovery == Recovery::Die {
            os::return_free_memory();
        }
    }

    fn run(&self, id: JobId, job: &Job, stop: &AtomicBool) {
        let signal = |signal| {
            (self.send)(match signal {
                Signal::Partial(output) => FromWorker::Partial(id, output),
                Signal::Evicted(document) => FromWorker::Evicted(document),
            })
        };
        let has_replied = Cell::new(false);
        let reply = |result: Result<Output, JobError>| {
            if !has_replied.replace(true) {
                lock(&self.stops).remove(&id);
                (self.send)(FromWorker::Done(id, result));
            }
        };
        let context = JobContext { installation: &self.library.installation, stop, signal: &signal };
        match panic::catch_unwind(AssertUnwindSafe(|| self.worker.run(job, &context, reply))) {
            // A worker that stays busy would else hold that memory for as long.
            Ok(has_freed_much) if has_freed_much => self.return_free_memory(),
            Ok(_) => {}
            Err(panic) => {
                let reason = format!("cofferd has a bug in its {} job: {}", job.name(), message_of(&*panic));
                reply(Err(JobError::Failed(reason)));
            }
        }
    }
}
