//! Takes requests for modules, and carries out the commands that come of them.

use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::job::{JobError, Output};
use cofferd_worker::protocol::shortage::Shortage;
use rustc_hash::FxHashMap;

use super::{Owner, Session, building, storage};
use crate::modules::{BuiltModules, Command, Event, Importer, ModuleJobId, ModuleTicket, Modules, Providers};
use crate::schedule::{Failure, Priority, Ticket};

pub(super) struct Importing {
    pub modules: Modules,
    waiters: FxHashMap<ModuleTicket, Waiter>,
    jobs: FxHashMap<ModuleJobId, Ticket>,
}

struct Waiter {
    owner: Owner,
    then: super::callbacks::Then<BuiltModules>,
}

impl Importing {
    pub fn new(modules: Modules) -> Self {
        Self { modules, waiters: FxHashMap::default(), jobs: FxHashMap::default() }
    }
}

impl Session {
    /// The files that provide each module. `None` if they must be looked for again.
    pub fn module_providers(&self) -> Option<Arc<Providers>> {
        self.importing.modules.providers()
    }
}

/// Calls `then` once every module that the importer needs is built or has failed, unless the ticket is released.
pub(super) fn require(
    session: &mut Session,
    importer: Importer,
    priority: Priority,
    then: impl FnOnce(&mut Session, BuiltModules) + 'static,
) -> ModuleTicket {
    let ticket = session.importing.modules.require(importer, priority);
    let waiter = Waiter { owner: session.callbacks.owner, then: session.owned(then) };
    session.importing.waiters.insert(ticket, waiter);
    execute_all(session);
    ticket
}

pub(super) fn release(session: &mut Session, ticket: ModuleTicket) {
    session.importing.waiters.remove(&ticket);
    session.importing.modules.release(ticket);
    execute_all(session);
}

pub(super) fn files_changed(session: &mut Session, paths: Option<&[PathBuf]>) {
    let impact = session.importing.modules.files_changed(paths, session.client.root.as_deref());
    building::modules_changed(session, paths, impact);
}

fn handle(session: &mut Session, event: Event) {
    session.importing.modules.handle(event);
    execute_all(session);
}

fn execute_all(session: &mut Session) {
    while let Some(command) = session.importing.modules.poll_command() {
        let waiter = match &command {
            Command::Plan(ticket, _) | Command::Submit(ModuleJobId { ticket, .. }, _) => {
                session.importing.waiters.get(ticket)
            }
            _ => None,
        };
        session.isolate(waiter.map_or(Owner::Nobody, |waiter| waiter.owner), |session| {
            execute(session, command)
        });
    }
}

fn execute(session: &mut Session, command: Command) {
    match command {
        Command::Plan(ticket, planning) => {
            let projects = session.projects.clone();
            session.try_offload(
                move || planning.run(&projects),
                move |session, planned| handle(session, Event::Planned(ticket, planned)),
            );
        }
        Command::Submit(job, work) => {
            let ticket = session.submit_work(work, move |session, result| finish_job(session, job, result));
            session.importing.jobs.insert(job, ticket);
        }
        Command::Cancel(job) => {
            if let Some(ticket) = session.importing.jobs.remove(&job) {
                session.release(ticket);
            }
        }
        Command::Pin(lease) => session.pin(lease),
        Command::WatchFolders(folders) => session.watch_folders(folders),
        Command::TrimCache => session.trim_cache(),
        Command::Deliver(ticket, built) => {
            if let Some(waiter) = session.importing.waiters.remove(&ticket) {
                (waiter.then)(session, built);
            }
        }
    }
}

fn finish_job(session: &mut Session, job: ModuleJobId, result: Result<Output, Failure>) {
    session.importing.jobs.remove(&job);
    if matches!(result, Err(Failure::Job(JobError::Lacks(Shortage::Disk { .. })))) {
        storage::use_spare_folder(session, move |session| handle(session, Event::JobDone(job, result)));
    } else {
        handle(session, Event::JobDone(job, result));
    }
}
