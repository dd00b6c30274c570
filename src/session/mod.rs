//! All of the master's state, free of I/O: events and the time go in, bytes and actions come out.
//!
//! Nothing here blocks. Slow work is a job for a worker or an errand for a helper thread, and what happens
//! next is a closure that the session keeps until then.

pub mod builds;
mod callbacks;
mod dispatch;
mod features;
pub mod invalidation;
mod outbox;
mod panics;
mod places;
pub mod problems;
mod progress;
mod requests;
mod shortages;
mod snapshots;
mod steps;
mod stopgaps;
mod trimming;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cofferd_worker::protocol::input::DocumentId;

pub use callbacks::{Errand, ErrandResult, Task, Timer};
pub use features::{Feature, Handler, States};
pub use outbox::Outbox;
pub use panics::Owner;
pub use progress::Progress;
pub use requests::{Latency, Peer};
pub use steps::{Outcome, Step, reply};

use crate::cache::Cache;
use crate::documents::{Change, Documents};
use crate::index::Index;
use crate::lsp::client::Client;
use crate::lsp::framing::FrameError;
use crate::lsp::types::MessageType;
use crate::modules::Modules;
use crate::options::Options;
use crate::pool;
use crate::project::Projects;
use crate::schedule::{Report, Scheduler};

/// Everything that can wake the session.
pub enum Event {
    Message(Peer, Result<Vec<u8>, FrameError>),
    Pool(pool::Event),
    ErrandDone(ErrandResult),
    /// `None` if the watcher lost track.
    FilesChanged(Option<Vec<PathBuf>>),
}

/// What the driver is to do, beside sending the [`Outbox`] and running the scheduler's commands.
pub enum Action {
    Errand(Errand),
    /// Report changes to the entries of these folders.
    Watch(Vec<PathBuf>),
    /// Send a message to a peer on the control socket.
    Reply(u64, Vec<u8>),
    Exit(u8),
}

/// What the features are told, after the fact.
#[derive(Clone, Debug)]
pub enum Announcement {
    /// The reply to `initialize` is out.
    Initialized,
    Opened(DocumentId),
    /// Its compile command and configuration are known, or have changed.
    Configured(DocumentId),
    Edited(DocumentId, Vec<Change>),
    Saved(DocumentId),
    Closed(DocumentId),
    PreambleReady,
    /// Its span lists were brought up to date.
    Analysed(DocumentId),
    /// Something on disk that its parse read, or looked for, has changed.
    DependencyChanged(DocumentId),
    /// Files or folders were written, made or removed. `None` if it is not known which.
    FilesChanged(Option<Vec<PathBuf>>),
    /// A `sync` request has begun to wait, so work that was put off should start.
    Hurried,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Uninitialized,
    Serving,
    /// `shutdown` has come. Requests are still served.
    ShutDown,
    /// The driver is about to exit, so nothing more is started or reported.
    Stopped,
}

pub struct Session {
    pub options: Options,
    pub phase: Phase,
    pub client: Client,
    pub documents: Documents,
    pub scheduler: Scheduler,
    /// Its methods block, so call them only in errands.
    pub projects: Arc<Projects>,
    pub cache: Cache,
    /// What the user has lost, because the system is not set up as usual.
    pub shortcomings: Vec<&'static str>,
    pub shortages: shortages::Shortages,
    upkeep: trimming::Upkeep,
    pub outbox: Outbox,
    pub index: Index,
    pub modules: Modules,
    pub states: States,
    features: Vec<Feature>,
    problems: problems::Problems,
    builds: builds::Builds,
    invalidator: invalidation::Invalidator,
    requests: requests::Requests,
    callbacks: callbacks::Callbacks,
    announcements: VecDeque<Announcement>,
    actions: VecDeque<Action>,
    /// Of the work that is running.
    owner: Owner,
    now: Instant,
}

impl Session {
    pub fn new(
        options: Options,
        scheduler: Scheduler,
        cache: Cache,
        features: Vec<Feature>,
        now: Instant,
    ) -> Self {
        Self {
            projects: Arc::new(Projects::new(options.project.clone())),
            outbox: Outbox::new(options.path_mappings.clone(), options.pretty),
            options,
            phase: Phase::Uninitialized,
            client: Client::default(),
            documents: Documents::default(),
            scheduler,
            shortcomings: cache.shortcoming().into_iter().chain(cofferd_worker::os::shortcoming()).collect(),
            cache,
            shortages: Default::default(),
            upkeep: Default::default(),
            index: Default::default(),
            modules: Default::default(),
            states: States::default(),
            features,
            problems: Default::default(),
            builds: Default::default(),
            invalidator: Default::default(),
            requests: Default::default(),
            callbacks: Default::default(),
            announcements: VecDeque::new(),
            actions: VecDeque::new(),
            owner: Owner::Nobody,
            now,
        }
    }

    pub fn now(&self) -> Instant {
        self.now
    }

    /// Takes one event. [`Session::advance`] must follow, after one or many.
    pub fn handle(&mut self, event: Event, now: Instant) {
        self.now = now;
        self.isolate(Owner::Nobody, |session| match event {
            Event::Message(peer, message) => dispatch::receive(session, peer, message),
            Event::Pool(event) => session.scheduler.handle(event, now),
            Event::ErrandDone(result) => callbacks::finish_errand(session, result),
            Event::FilesChanged(paths) => invalidation::note(session, paths),
        });
        self.deliver();
    }

    /// Does all that has become possible, or due.
    pub fn advance(&mut self, now: Instant) {
        self.now = now;
        self.isolate(Owner::Nobody, |session| session.scheduler.tick(now));
        callbacks::fire_timers(self);
        while self.phase != Phase::Stopped {
            self.deliver();
            for feature in self.features.clone() {
                self.isolate(Owner::Nobody, feature.flush);
            }
            let has_resumed = steps::resume(self);
            self.isolate(Owner::Nobody, |session| {
                builds::start(session);
                session.scheduler.set_requests_in_flight(session.requests.is_user_waiting(), now);
                session.scheduler.set_low_work_awaited(session.requests.is_index_awaited(), now);
            });
            if !self.deliver() && !has_resumed {
                break;
            }
        }
    }

    /// Hands out the scheduler's reports and the announcements. Returns whether there were any.
    fn deliver(&mut self) -> bool {
        let mut has_delivered = false;
        while self.phase != Phase::Stopped {
            if let Some(announcement) = self.announcements.pop_front() {
                self.tell(&announcement);
            } else if let Some(report) = self.scheduler.poll_report() {
                match report {
                    Report::Partial(ticket, output) => callbacks::continue_job(self, ticket, output),
                    Report::Done(ticket, result) => callbacks::finish_job(self, ticket, result),
                    Report::Unbound(id) => {
                        _ = self.isolate(Owner::Document(id), |it| builds::unbound(it, id))
                    }
                    Report::Notice(text) => self.show_once(MessageType::Warning, &text),
                }
            } else {
                break;
            }
            has_delivered = true;
        }
        has_delivered
    }

    fn tell(&mut self, announcement: &Announcement) {
        if let Announcement::Initialized | Announcement::Closed(_) = announcement {
            self.isolate(Owner::Nobody, Session::trim_cache);
        }
        for feature in self.features.clone() {
            self.isolate(announcement.owner(), |session| (feature.observe)(session, announcement));
        }
    }

    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The user has lost something, because the system is not set up as usual.
    pub fn note_shortcoming(&mut self, loss: &'static str) {
        if !self.shortcomings.contains(&loss) {
            self.shortcomings.push(loss);
            // Those from before `initialize` are shown after it.
            if self.phase != Phase::Uninitialized {
                self.show_once(MessageType::Warning, loss);
            }
        }
    }

    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When to call [`Session::advance`] if nothing happens before.
    pub fn next_deadline(&self) -> Option<Instant> {
        let deadlines =
            [self.scheduler.next_deadline(), self.callbacks.next_deadline(), self.builds.next_deadline()];
        deadlines.into_iter().flatten().min()
    }

    /// Whether every request so far has its reply.
    pub fn has_answered_all(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn announce(&mut self, announcement: Announcement) {
        self.announcements.push_back(announcement);
    }

    /// Asks to be told, by [`Announcement::FilesChanged`], when these files change or appear. Watches can be missed.
    pub fn watch<'a>(&mut self, files: impl IntoIterator<Item = &'a Path>) {
        let mut folders: Vec<_> = files.into_iter().filter_map(Path::parent).collect();
        folders.dedup_by_key(|folder| folder.as_os_str());
        self.watch_folders(folders.into_iter().map(Path::to_owned).collect());
    }

    /// The same for all entries of some folders, but not of those below them.
    pub fn watch_folders(&mut self, folders: Vec<PathBuf>) {
        self.actions.push_back(Action::Watch(folders));
    }

    pub fn stop(&mut self, exit_code: u8) {
        self.phase = Phase::Stopped;
        self.scheduler.shut_down();
        self.actions.push_back(Action::Exit(exit_code));
    }
}
