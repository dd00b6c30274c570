//! Tells the index what happens, carries out its commands, and lends its reader to requests.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

use super::callbacks::Wait;
use super::{Outcome, Owner, Progress, Session, Step, importing, problems};
use crate::index::{self, Command, Completeness, Demand, Event, Index, IndexJobId, Reader, Setup, UnitKey};
use crate::lsp::rpc::ResponseError;
use crate::project::{FileKind, Origin};
use crate::schedule::Priority;

/// How long a request waits for the files of a damaged segment to be indexed again.
const REPAIR_PATIENCE: Duration = Duration::from_secs(30);
/// How long a request waits for the stored index to be opened, just after the server has started.
const LOADING_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Indexing {
    index: Index,
    waits: FxHashMap<IndexJobId, Wait>,
    progress: Option<Progress>,
    demand_progress: Option<Progress>,
}

impl Session {
    /// What can be told without the disk. [`Step::read_index`] gives the rest.
    pub fn index(&self) -> &Index {
        &self.indexing.index
    }

    /// Compares the index with the disk and the compile commands, and indexes what differs.
    pub fn refresh_index(&mut self) {
        drive(self, |index, _| index.refresh());
    }

    /// See [`Index::demand`].
    pub fn demand_units(&mut self, units: Vec<UnitKey>, done: usize, total: usize) -> Demand {
        let demand = self.indexing.index.demand(units, done, total);
        drive(self, |_, _| {});
        demand
    }

    /// Indexes sources that no database lists, from now on.
    pub fn adopt_sources(&mut self, sources: Vec<PathBuf>) {
        drive(self, |index, _| index.adopt(sources));
    }

    /// Takes changes to the workspace's folders, as the client spells them.
    pub fn change_folders(&mut self, added: Vec<PathBuf>, removed: Vec<PathBuf>) {
        self.projects.change_folders(added, removed);
        self.refresh_index();
    }
}

impl Step {
    /// Waits a moment, if the stored index is not opened yet.
    pub fn index_loaded(then: impl FnOnce(&mut Session) -> Outcome + 'static) -> Outcome {
        Step::until(|session| session.index().is_loaded(), LOADING_PATIENCE, |session, _| then(session))
    }

    /// Reads the index on a helper thread. Soon after, it is compared with the disk if that is due.
    pub fn read_index<T: Send + 'static>(
        work: impl FnOnce(&Reader) -> T + Send + 'static,
        then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
    ) -> Outcome {
        Step::next(|session| {
            let reader = session.indexing.index.read(session.now);
            Step::errand(move || work(&reader), then)
        })
    }

    /// The same without that comparison, for a request that comes at every key or move of the caret.
    pub fn peek_index<T: Send + 'static>(
        work: impl FnOnce(&Reader) -> T + Send + 'static,
        then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
    ) -> Outcome {
        Step::next(|session| {
            let reader = session.indexing.index.peek();
            Step::errand(move || work(&reader), then)
        })
    }

    /// Looks at the disk afresh, and waits for `patience` at most until all that changed is indexed.
    pub fn index_complete(
        patience: Duration,
        then: impl FnOnce(&mut Session, Completeness) -> Outcome + 'static,
    ) -> Outcome {
        Step::next(move |session| {
            session.refresh_index();
            Step::until(
                |session| !session.index().is_building(),
                patience,
                |session, _| then(session, session.index().completeness()),
            )
        })
    }

    /// Waits while the index lacks what a damaged segment held. The request fails if that takes long.
    pub fn index_repaired(then: impl FnOnce(&mut Session) -> Outcome + 'static) -> Outcome {
        let go_on = |session: &mut Session, is_whole| {
            if is_whole {
                return then(session);
            }
            let left = session.index().units_left();
            Err(ResponseError::failed(format!(
                "the index was damaged, and is being rebuilt, with {left} files to go"
            )))
        };
        Step::next(|session| {
            if session.index().is_damaged() {
                session.refresh_index();
            }
            Step::until(|session| session.index().is_whole(), REPAIR_PATIENCE, go_on)
        })
    }
}

pub(super) fn start(session: &mut Session) {
    let (options, cache) = (&session.options, session.cache());
    let (database, shard) = (options.project.compile_commands_dir.as_deref(), options.transfer.shard);
    let setup = Setup {
        projects: session.projects.clone(),
        folder: index::folder(cache, session.client.root.as_deref(), database, shard),
        precompiled: cache.precompiled(),
        shard,
        takes_shortcuts: options.shortcuts,
        cpus: session.scheduler.cpus(),
    };
    drive(session, |index, _| index.start(setup));
}

/// The file may have brought a database that the index does not know, or be a source that no database lists.
pub(super) fn document_configured(session: &mut Session, id: DocumentId) {
    let document = session.documents.get(id).ok().filter(|document| {
        let is_guessed =
            document.contexts.current().is_some_and(|it| matches!(it.origin, Origin::Neighbour(_)));
        is_guessed && FileKind::of(&document.path).is_source()
    });
    session.adopt_sources(document.map(|document| document.path.clone()).into_iter().collect());
}

pub(super) fn tick(session: &mut Session) {
    if session.index().next_deadline().is_some_and(|due| due <= session.now) {
        let are_files_changing = session.building.builds.are_files_changing();
        drive(session, |index, now| index.tick(are_files_changing, now));
    }
}

/// Calls the index, and carries out what it asks for. Indexing goes on even if one of these steps panics.
pub(super) fn drive(session: &mut Session, call: impl FnOnce(&mut Index, Instant)) {
    session.isolate(Owner::Nobody, |session| call(&mut session.indexing.index, session.now));
    session.isolate(Owner::Nobody, |session| {
        let open: Vec<_> = session.documents.iter().map(|document| document.path.as_path()).collect();
        session.indexing.index.advance(&open, session.now);
    });
    while let Some(command) = session.indexing.index.poll_command() {
        session.isolate(Owner::Nobody, |session| execute(session, command));
    }
}

fn handle(session: &mut Session, event: Event) {
    if let Event::JobDone(id, _) | Event::ModulesBuilt(id, _) = &event {
        session.indexing.waits.remove(id);
    }
    drive(session, |index, now| index.handle(event, now));
}

fn execute(session: &mut Session, command: Command) {
    match command {
        Command::UseStore(work) => {
            let libclang = session.libclang_version();
            session
                .try_offload(|| work.run(libclang), |session, done| handle(session, Event::StoreDone(done)));
        }
        Command::Submit(id, work) => {
            let ticket =
                session.submit_work(work, move |session, result| handle(session, Event::JobDone(id, result)));
            session.indexing.waits.insert(id, Wait::Job(ticket));
        }
        Command::RequireModules(id, importer) => {
            let ticket = importing::require(session, importer, Priority::Low, move |session, built| {
                handle(session, Event::ModulesBuilt(id, built))
            });
            session.indexing.waits.insert(id, Wait::Modules(ticket));
        }
        Command::Cancel(id) => {
            if let Some(wait) = session.indexing.waits.remove(&id) {
                wait.cancel(session);
            }
        }
        Command::Promote(id) => {
            if let Some(&Wait::Job(ticket)) = session.indexing.waits.get(&id) {
                session.set_priority(ticket, Priority::High);
            }
        }
        Command::ReportDemand(Some((done, total))) => {
            let progress = session.indexing.demand_progress.take();
            let progress =
                progress.unwrap_or_else(|| Progress::begin(session, "cofferd/searching", "searching"));
            progress.report(session, done, total);
            session.indexing.demand_progress = Some(progress);
        }
        Command::ReportDemand(None) => {
            session.indexing.demand_progress.take().into_iter().for_each(|it| it.end(session))
        }
        Command::Free(free) => session.offload(free, |_, ()| {}),
        Command::WatchFiles(files) => session.watch_files(&files),
        Command::WatchFolders(folders) => session.watch_folders(folders),
        Command::TrimCache => session.trim_cache(),
        Command::NoteShortage(shortage) => session.note_shortage(shortage),
        Command::ReportProblems(found) => problems::report(session, found),
        Command::BeginProgress => {
            session.indexing.progress = Some(Progress::begin(session, "backgroundIndexProgress", "indexing"))
        }
        Command::ReportProgress { done, total } => {
            if let Some(progress) = session.indexing.progress.take() {
                progress.report(session, done, total);
                session.indexing.progress = Some(progress);
            }
        }
        Command::EndProgress => {
            if let Some(progress) = session.indexing.progress.take() {
                progress.end(session);
            }
        }
    }
}
