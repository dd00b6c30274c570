//! All of the master's state, free of I/O: events and the time go in, bytes and actions come out.
//!
//! Nothing here blocks. Slow work is a job for a worker or an errand for a helper thread, and what happens
//! next is a closure that the session keeps until then.

mod batches;
mod building;
mod callbacks;
mod dispatch;
mod features;
mod importing;
mod indexing;
mod outbox;
mod panics;
mod places;
pub mod problems;
mod progress;
mod requests;
mod steps;
mod storage;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::worker::Installation;

pub use batches::Batch;
pub use callbacks::{Errand, ErrandResult, Task, Timer};
pub use features::{Announcement, Feature, Handler};
pub use panics::Owner;
pub use progress::Progress;
pub use requests::{Latency, Peer};
pub use steps::{Outcome, Step, reply};

use crate::blocking;
use crate::builds::Builds;
use crate::cache::Cache;
use crate::documents::{Document, Documents};
use crate::lsp::client::Client;
use crate::lsp::framing::FrameError;
use crate::lsp::rpc::ResponseError;
use crate::lsp::types::MessageType;
use crate::modules::Modules;
use crate::options::Options;
use crate::pool;
use crate::project::{ClientCommand, ProjectOptions, Projects};
use crate::schedule::{Report, Scheduler, Status};

/// Everything that can wake the session.
pub enum Event {
    Message(Peer, Result<Vec<u8>, FrameError>),
    Pool(pool::Event),
    ErrandDone(ErrandResult),
    /// `None` if the watcher lost track.
    FilesChanged(Option<Vec<PathBuf>>),
}

/// What the driver is to do, beside sending [`Session::unsent`] and running the pool's commands.
pub enum Action {
    Errand(Errand),
    /// Report changes to the entries of these folders.
    Watch(Vec<PathBuf>),
    /// Send a message to a peer on the control socket.
    Reply(u64, Vec<u8>),
    Exit(u8),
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
    options: Options,
    client: Client,
    documents: Documents,
    /// The features' own state.
    states: features::States,
    scheduler: Scheduler,
    outbox: outbox::Outbox,
    // The state machines, each with what the session has under way for it.
    building: building::Building,
    indexing: indexing::Indexing,
    importing: importing::Importing,
    storage: storage::Storage,
    /// Most of its methods block, so the features get it only through [`Step::read_project`].
    projects: Arc<Projects>,
    problems: problems::Problems,
    features: features::Features,
    requests: requests::Requests,
    callbacks: callbacks::Callbacks,
    actions: VecDeque<Action>,
    phase: Phase,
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
        let limitations = cache.limitation().into_iter().chain(cofferd_worker::os::limitation()).collect();
        Self {
            building: building::Building::new(Builds::new(cache.precompiled(), scheduler.cpus())),
            indexing: Default::default(),
            importing: importing::Importing::new(Modules::new(cache.precompiled())),
            storage: storage::Storage::new(cache),
            projects: Arc::new(Projects::new(options.project.clone())),
            outbox: outbox::Outbox::new(options.path_mappings.clone(), options.pretty),
            options,
            client: Client::default(),
            documents: Documents::default(),
            states: features::States::default(),
            scheduler,
            problems: problems::Problems::new(limitations),
            features: features::Features::new(features),
            requests: Default::default(),
            callbacks: Default::default(),
            actions: VecDeque::new(),
            phase: Phase::Uninitialized,
            now,
        }
    }

    pub fn now(&self) -> Instant {
        self.now
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn documents(&self) -> &Documents {
        &self.documents
    }

    pub fn document_mut(&mut self, id: DocumentId) -> Result<&mut Document, ResponseError> {
        self.documents.get_mut(id)
    }

    /// What the workers are doing, and what waits for them.
    pub fn pool_status(&self) -> Status {
        self.scheduler.status(self.now)
    }

    /// The libclang that the workers loaded. `None` until the first has started.
    pub fn installation(&self) -> Option<&Installation> {
        self.scheduler.installation()
    }

    /// Takes one event. [`Session::advance`] must follow, after one or many.
    pub fn handle(&mut self, event: Event, now: Instant) {
        let _on_loop = blocking::forbid();
        self.now = now;
        self.isolate(Owner::Nobody, |session| match event {
            Event::Message(peer, message) => dispatch::receive(session, peer, message),
            Event::Pool(event) => session.scheduler.handle(event, now),
            Event::ErrandDone(result) => callbacks::finish_errand(session, result),
            Event::FilesChanged(paths) => session.files_changed(paths),
        });
        self.deliver();
    }

    /// Does all that has become possible, or due.
    pub fn advance(&mut self, now: Instant) {
        let _on_loop = blocking::forbid();
        self.now = now;
        self.isolate(Owner::Nobody, |session| session.scheduler.tick(now));
        self.isolate(Owner::Nobody, |session| building::drive(session, Builds::tick));
        indexing::tick(self);
        callbacks::fire_timers(self);
        while self.phase != Phase::Stopped {
            self.deliver();
            features::flush(self);
            let has_resumed = steps::resume(self);
            self.isolate(Owner::Nobody, |session| {
                building::plan_all(session);
                session.scheduler.set_requests_in_flight(session.requests.is_user_waiting(), now);
                session.scheduler.set_low_work_awaited(session.requests.is_index_awaited(), now);
            });
            if !self.deliver() && !has_resumed {
                break;
            }
        }
        storage::release_leases(self);
    }

    /// Hands out the scheduler's reports and the announcements. Returns whether there were any.
    fn deliver(&mut self) -> bool {
        let mut has_delivered = false;
        while self.phase != Phase::Stopped {
            if let Some(announcement) = self.features.announcements.pop_front() {
                self.tell(&announcement);
            } else if let Some(report) = self.scheduler.poll_report() {
                match report {
                    Report::Partial(ticket, output) => callbacks::continue_job(self, ticket, output),
                    Report::Done(ticket, result) => callbacks::finish_job(self, ticket, result),
                    Report::Unbound(id) => {
                        if let Ok(document) = self.documents.get_mut(id) {
                            document.parses.forget_asts();
                        }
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

    /// The session's own parts hear it before the features do.
    fn tell(&mut self, announcement: &Announcement) {
        self.isolate(Owner::Nobody, |session| session.observe(announcement));
        features::tell(self, announcement);
    }

    fn observe(&mut self, announcement: &Announcement) {
        match announcement {
            Announcement::Initialized => {
                problems::show_limitations(self);
                if self.options.background_index {
                    indexing::start(self);
                }
                self.trim_cache();
            }
            Announcement::Configured(id) => indexing::document_configured(self, *id),
            Announcement::Closed(_) => self.trim_cache(),
            Announcement::FilesChanged(paths) => {
                indexing::drive(self, |index, _| index.files_changed(paths.as_deref()));
                importing::files_changed(self, paths.as_deref());
                if self.projects.spellings().has_links() {
                    let projects = self.projects.clone();
                    self.offload(move || projects.spellings().check_links(), |_, ()| {});
                }
            }
            _ => {}
        }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// `spelled_root` is the workspace's folder as the client names it.
    pub fn initialize(
        &mut self,
        client: Client,
        project: ProjectOptions,
        spelled_root: Option<PathBuf>,
        commands: Vec<ClientCommand>,
    ) {
        self.projects = Arc::new(Projects::new(project));
        self.projects.set_commands(commands);
        if let Some(root) = spelled_root.filter(|root| root.is_absolute()) {
            self.projects.spellings().spell_root(root);
        }
        (self.client, self.phase) = (client, Phase::Serving);
        self.announce(Announcement::Initialized);
    }

    /// Takes compile commands from the client.
    pub fn set_commands(&mut self, commands: Vec<ClientCommand>) {
        self.projects.set_commands(commands);
        building::drive(self, |builds, documents, now| {
            documents.ids().into_iter().for_each(|id| builds.look_up(documents, id, now))
        });
        self.refresh_index();
    }

    pub fn shut_down(&mut self) {
        self.phase = Phase::ShutDown;
    }

    fn libclang_version(&self) -> Option<String> {
        self.installation().map(|installation| installation.version.clone())
    }

    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    pub fn poll_pool_command(&mut self) -> Option<pool::Command> {
        self.scheduler.poll_command()
    }

    /// When to call [`Session::advance`] if nothing happens before.
    pub fn next_deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.scheduler.next_deadline(),
            self.callbacks.next_deadline(),
            self.building.builds.next_deadline(),
            self.index().next_deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }

    /// Whether every request so far has its reply.
    pub fn has_answered_all(&self) -> bool {
        self.requests.is_empty()
    }

    /// Asks to be told, by [`Announcement::FilesChanged`], when these files change or appear. Watches can be missed.
    fn watch_files(&mut self, files: &[PathBuf]) {
        let mut folders: Vec<_> = files.iter().filter_map(|file| file.parent()).collect();
        folders.dedup_by_key(|folder| folder.as_os_str());
        self.watch_folders(folders.into_iter().map(Path::to_owned).collect());
    }

    /// The same for all entries of some folders, but not of those below them.
    fn watch_folders(&mut self, folders: Vec<PathBuf>) {
        self.actions.push_back(Action::Watch(folders));
    }

    pub fn stop(&mut self, exit_code: u8) {
        self.phase = Phase::Stopped;
        self.scheduler.shut_down();
        self.actions.push_back(Action::Exit(exit_code));
    }
}
