//! Tells the builds what happens to the documents, and carries out their commands.

use std::path::PathBuf;
use std::time::Instant;

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

use super::callbacks::Wait;
use super::{Announcement, Owner, Progress, Session, importing, problems, steps};
use crate::builds::{Builds, Command, DiskWork, Event, PreambleCounts};
use crate::documents::{BuildId, Change, Document, Documents, Text};
use crate::modules::Impact;
use crate::schedule::Priority;

pub(super) struct Building {
    pub builds: Builds,
    waits: FxHashMap<BuildId, Wait>,
    progress: Option<Progress>,
}

impl Building {
    pub fn new(builds: Builds) -> Self {
        Self { builds, waits: FxHashMap::default(), progress: None }
    }
}

impl Session {
    /// `name` is the path in `uri`.
    pub fn open_document(&mut self, name: PathBuf, uri: String, version: Option<i64>, text: Text) {
        let shortcuts = self.options.shortcuts;
        let id = self.documents.open(name, |id, path| Document::new(id, uri, path, version, text, shortcuts));
        self.scheduler.document_opened(id, self.now);
        self.documents.note_use(id, self.now);
        drive(self, |builds, documents, now| builds.look_up(documents, id, now));
        self.announce(Announcement::Opened(id));
    }

    pub fn document_edited(&mut self, id: DocumentId, changes: Vec<Change>) {
        if !changes.is_empty() {
            self.scheduler.document_edited(id, self.now);
            steps::document_edited(self, id, &changes);
            drive(self, |builds, documents, now| builds.edited(documents, id, now));
            self.announce(Announcement::Edited(id, changes));
        }
    }

    pub fn document_saved(&mut self, id: DocumentId) {
        drive(self, |builds, documents, now| builds.saved(documents, id, now));
        self.announce(Announcement::Saved(id));
    }

    pub fn close_document(&mut self, id: DocumentId) {
        drive(self, |builds, documents, now| builds.close(documents, id, now));
        self.scheduler.document_closed(id, self.now);
        self.announce(Announcement::Closed(id));
    }

    /// Files changed on disk; `None` if it is not known which.
    pub fn files_changed(&mut self, paths: Option<Vec<PathBuf>>) {
        self.building.builds.files_changed(paths, self.now);
    }

    pub fn preamble_counts(&self) -> PreambleCounts {
        self.building.builds.preambles()
    }
}

/// Starts whatever the documents' plans call for now.
pub(super) fn plan_all(session: &mut Session) {
    let is_job_awaited = session.requests.is_job_awaited();
    for id in session.documents.ids() {
        session.isolate(Owner::Document(id), |session| {
            let needs = steps::needs(session, id);
            drive(session, |builds, documents, now| builds.plan(documents, id, needs, is_job_awaited, now));
        });
    }
}

pub(super) fn modules_changed(session: &mut Session, paths: Option<&[PathBuf]>, impact: Impact) {
    // Until its first build ends, an interface is not among the importer's dependencies.
    let is_outdated = |wait: &Wait| match (*wait, paths) {
        (Wait::Modules(ticket), Some(paths)) => session.importing.modules.is_building_any(ticket, paths),
        _ => false,
    };
    let outdated = session.building.waits.iter().filter(|(_, wait)| is_outdated(wait));
    let outdated: Vec<_> = outdated.map(|(&build, _)| build).collect();
    drive(session, |builds, documents, _| builds.modules_changed(documents, &outdated, impact));
}

/// Calls the builds, and carries out what they ask for.
pub(super) fn drive(session: &mut Session, call: impl FnOnce(&mut Builds, &mut Documents, Instant)) {
    call(&mut session.building.builds, &mut session.documents, session.now);
    while let Some(command) = session.building.builds.poll_command() {
        let owner = match &command {
            Command::Submit(build, _) | Command::RequireModules(build, _) => Owner::Document(build.document),
            Command::UseDisk(work) => Owner::Document(work.document()),
            _ => Owner::Nobody,
        };
        session.isolate(owner, |session| execute(session, command));
    }
}

fn handle(session: &mut Session, event: Event) {
    if let Event::Done(build, _) | Event::ModulesBuilt(build, _) = &event {
        session.building.waits.remove(build);
    }
    drive(session, |builds, documents, now| builds.handle(documents, event, now));
}

fn execute(session: &mut Session, command: Command) {
    match command {
        Command::Submit(build, work) => {
            let ticket =
                session.submit_work(work, move |session, result| handle(session, Event::Done(build, result)));
            session.on_partial(ticket, move |session, output| handle(session, Event::Partial(build, output)));
            session.building.waits.insert(build, Wait::Job(ticket));
        }
        Command::RequireModules(build, importer) => {
            let ticket = importing::require(session, importer, Priority::High, move |session, built| {
                handle(session, Event::ModulesBuilt(build, built))
            });
            session.building.waits.insert(build, Wait::Modules(ticket));
        }
        Command::RaisePriority(build) => {
            if let Some(&Wait::Job(ticket)) = session.building.waits.get(&build) {
                session.scheduler.set_priority(ticket, Priority::High, session.now);
            }
        }
        Command::Cancel(build) => {
            if let Some(wait) = session.building.waits.remove(&build) {
                wait.cancel(session);
            }
        }
        Command::UseDisk(work) => use_disk(session, work),
        Command::Free(value) => session.free(value),
        Command::Pin(lease) => session.pin(lease),
        Command::TrimCache => session.trim_cache(),
        Command::WatchFiles(files) => session.watch_files(&files),
        Command::ReportProblems(found) => problems::report(session, found),
        Command::BeginProgress => {
            session.building.progress =
                Some(Progress::begin(session, "cofferd/project", "loading the project"))
        }
        Command::EndProgress => {
            if let Some(progress) = session.building.progress.take() {
                progress.end(session);
            }
        }
        Command::Configured(id) => session.announce(Announcement::Configured(id)),
        Command::PreambleReady => session.announce(Announcement::PreambleReady),
        Command::Analysed(id) => session.announce(Announcement::Analysed(id)),
        Command::DependencyChanged(id) => session.announce(Announcement::DependencyChanged(id)),
        Command::FilesChanged(paths) => session.announce(Announcement::FilesChanged(paths)),
    }
}

fn use_disk(session: &mut Session, work: DiskWork) {
    let (projects, layers) = (session.projects.clone(), session.index().layers().clone());
    let (libclang, if_lost) = (session.libclang_version(), work.if_lost());
    session.try_offload(
        move || work.run(&projects, &layers, libclang.as_deref()),
        |session, event| {
            if let Some(event) = event.unwrap_or(if_lost) {
                handle(session, event);
            }
        },
    );
}
