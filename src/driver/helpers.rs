//! Helper threads, which run the session's errands.

use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, Sender, unbounded};
use mio::Waker;

use crate::session::{Errand, ErrandResult};

/// Errands beyond this many at once wait for a thread.
const THREAD_LIMIT: usize = 16;

pub struct Helpers {
    errands: (Sender<Errand>, Receiver<Errand>),
    results: (Sender<ErrandResult>, Receiver<ErrandResult>),
    waker: Arc<Waker>,
    threads: usize,
    unfinished: usize,
}

impl Helpers {
    pub fn new(waker: Arc<Waker>) -> Self {
        Self { errands: unbounded(), results: unbounded(), waker, threads: 0, unfinished: 0 }
    }

    pub fn run(&mut self, errand: Errand) {
        self.unfinished += 1;
        let (errands, results, waker) = (self.errands.1.clone(), self.results.0.clone(), self.waker.clone());
        let finish = move |errand: Errand| {
            // Either fails only when the loop has ended.
            _ = results.send(errand.run());
            _ = waker.wake();
        };
        if self.unfinished > self.threads && self.threads < THREAD_LIMIT {
            let finish = finish.clone();
            let spawned =
                thread::Builder::new().name("helper".into()).spawn(move || errands.iter().for_each(finish));
            self.threads += usize::from(spawned.is_ok());
        }
        if self.threads == 0 {
            finish(errand);
        } else {
            _ = self.errands.0.send(errand);
        }
    }

    pub fn next_finished(&mut self) -> Option<ErrandResult> {
        self.results.1.try_recv().ok().inspect(|_| self.unfinished -= 1)
    }
}
