//! The in-process transport: the same worker code, on threads of the master's process.

use std::sync::Arc;
use std::{io, thread};

use cofferd_worker::clang::Recovery;
use cofferd_worker::host;
use cofferd_worker::protocol::wire::ToWorker;
use crossbeam_channel::{Receiver, Sender};
use mio::Waker;
use rustc_hash::FxHashMap;

use crate::driver::Signals;
use crate::pool::{Event, WorkerId};

pub struct Threads {
    inboxes: FxHashMap<WorkerId, Sender<ToWorker>>,
    outbox: Sender<Event>,
    events: Receiver<Event>,
    waker: Arc<Waker>,
    recovery: Recovery,
}

impl Threads {
    pub fn new(waker: Arc<Waker>, signals: Signals) -> Self {
        let (outbox, events) = crossbeam_channel::unbounded();
        let recovery = if signals == Signals::Handle { Recovery::Survive } else { Recovery::Host };
        Self { inboxes: FxHashMap::default(), outbox, events, waker, recovery }
    }

    pub fn start(&mut self, worker: WorkerId, name: String) -> io::Result<()> {
        let (inbox, requests) = crossbeam_channel::unbounded();
        let (outbox, waker, recovery) = (self.outbox.clone(), self.waker.clone(), self.recovery);
        let send = move |message| {
            if outbox.send(Event::Message(worker, message)).is_ok() {
                waker.wake().ok();
            }
        };
        thread::Builder::new().name(name).spawn(move || host::serve(requests.into_iter(), send, recovery))?;
        self.inboxes.insert(worker, inbox);
        Ok(())
    }

    pub fn send(&self, worker: WorkerId, message: ToWorker) {
        if let Some(inbox) = self.inboxes.get(&worker) {
            inbox.send(message).ok();
        }
    }

    /// A thread cannot be killed. The worker's jobs are asked to stop, and its memory is freed when they have.
    pub fn abandon(&mut self, worker: WorkerId) {
        self.inboxes.remove(&worker);
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.events.try_iter()
    }
}
