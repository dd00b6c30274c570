//! Builds the modules that importers need, as many at once as their imports allow.
//!
//! Nothing here does I/O: events go in, and commands come out. Each importer has a request of its own. The scheduler
//! shares the builds that requests have in common, gives each the priority of its most urgent waiter, and cancels
//! one that nobody waits for.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::job::{JobError, Output};
use cofferd_worker::protocol::modules::ModuleJob;
use cofferd_worker::protocol::shortage::Shortage;
use rustc_hash::FxHashMap;

use super::plan::{self, HeaderImports, ModulePlan};
use super::request::{Build, ModuleRequest};
use super::{BuiltModules, Importer, Providers};
use crate::cache::Lease;
use crate::project::{FileKind, Projects};
use crate::schedule::{Failure, Priority, Work, typed};

const SETTINGS: [&str; 4] = ["compile_commands.json", "compile_flags.txt", ".clangd", "config.yaml"];

/// Names one importer's request for its modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleTicket(u64);

/// Names the job that builds one module of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleJobId {
    pub ticket: ModuleTicket,
    module: usize,
}

pub enum Command {
    /// Run it on a helper thread. Answered by [`Event::Planned`].
    Plan(ModuleTicket, Planning),
    /// Answered by [`Event::JobDone`], unless it is cancelled.
    Submit(ModuleJobId, Work),
    Cancel(ModuleJobId),
    Pin(Lease),
    WatchFolders(Vec<PathBuf>),
    TrimCache,
    /// Each module of the request is built, or has failed.
    Deliver(ModuleTicket, BuiltModules),
}

pub enum Event {
    /// `None` if the planning panicked.
    Planned(ModuleTicket, Option<Planned>),
    JobDone(ModuleJobId, Result<Output, Failure>),
}

/// What some changes on disk may mean for the importers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impact {
    None,
    /// A module that was missing may be there now.
    Sources,
    /// The modules may have other compile commands.
    Flags,
}

pub struct Planning {
    importer: Importer,
    header_imports: HeaderImports,
    providers: Option<Arc<Providers>>,
    epoch: u64,
}

pub struct Planned {
    plan: ModulePlan,
    providers: Arc<Providers>,
    epoch: u64,
}

impl Planning {
    /// It blocks.
    pub fn run(self, projects: &Projects) -> Planned {
        let Self { importer, header_imports, providers, epoch } = self;
        let providers = providers.unwrap_or_else(|| Providers::scan(projects, &importer.path).into());
        Planned { plan: plan::plan(&importer, &header_imports, projects, &providers), providers, epoch }
    }
}

pub struct Modules {
    /// Where modules are built. `None` if there is no cache.
    folder: Option<PathBuf>,
    requests: FxHashMap<ModuleTicket, ModuleRequest>,
    tickets_issued: u64,
    /// As of the last change to a file.
    providers: Option<Arc<Providers>>,
    /// Counts changes on disk, so that a build after one is not taken for a build before it.
    epoch: u64,
    commands: VecDeque<Command>,
}

impl Modules {
    pub fn new(folder: Option<PathBuf>) -> Self {
        let (requests, commands) = Default::default();
        Self { folder, requests, tickets_issued: 0, providers: None, epoch: 0, commands }
    }

    /// A build that failed for want of room in the folder before is tried again in this one.
    pub fn set_folder(&mut self, folder: Option<PathBuf>) {
        self.folder = folder;
    }

    /// The ticket gets one [`Command::Deliver`], unless it is released first.
    pub fn require(&mut self, importer: Importer, priority: Priority) -> ModuleTicket {
        self.tickets_issued += 1;
        let ticket = ModuleTicket(self.tickets_issued);
        self.plan(ticket, ModuleRequest::new(importer, priority));
        ticket
    }

    pub fn release(&mut self, ticket: ModuleTicket) {
        let Some(request) = self.requests.remove(&ticket) else { return };
        let jobs = request.running().map(|(module, _)| ModuleJobId { ticket, module });
        self.commands.extend(jobs.map(Command::Cancel));
    }

    /// `paths` is `None` if it is not known what changed. `root` is the workspace's folder.
    pub fn files_changed(&mut self, paths: Option<&[PathBuf]>, root: Option<&Path>) -> Impact {
        self.epoch += 1;
        let impact = match paths {
            None => Impact::Flags,
            Some(paths) if paths.iter().any(|path| is_setting(path)) => Impact::Flags,
            Some(paths) if paths.iter().any(|path| may_hold_interface(path, root)) => Impact::Sources,
            Some(_) => return Impact::None,
        };
        self.providers = None;
        impact
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Planned(ticket, planned) => self.take_plan(ticket, planned),
            Event::JobDone(job, result) => self.finish_job(job, result),
        }
    }

    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    /// `None` if they must be looked for again.
    pub fn providers(&self) -> Option<Arc<Providers>> {
        self.providers.clone()
    }

    /// Whether one of these interfaces is being built for the ticket.
    pub fn is_building_any(&self, ticket: ModuleTicket, paths: &[PathBuf]) -> bool {
        let mut running = self.requests.get(&ticket).into_iter().flat_map(ModuleRequest::running);
        running.any(|(_, module)| paths.contains(&module.path))
    }

    fn plan(&mut self, ticket: ModuleTicket, request: ModuleRequest) {
        let planning = Planning {
            importer: request.importer.clone(),
            header_imports: request.header_imports.clone(),
            providers: self.providers.clone(),
            epoch: self.epoch,
        };
        self.requests.insert(ticket, request);
        self.commands.push_back(Command::Plan(ticket, planning));
    }

    fn take_plan(&mut self, ticket: ModuleTicket, planned: Option<Planned>) {
        if let Some(Planned { providers, epoch, .. }) = &planned
            && self.providers.is_none()
            && *epoch == self.epoch
        {
            self.commands.push_back(Command::WatchFolders(providers.searched.clone()));
            self.providers = Some(providers.clone());
        }
        if let Some(request) = self.requests.get_mut(&ticket) {
            request.set_plan(planned.map(|planned| planned.plan).unwrap_or_default());
            self.advance(ticket);
        }
    }

    fn finish_job(&mut self, job: ModuleJobId, result: Result<Output, Failure>) {
        let request = self.requests.get_mut(&job.ticket);
        let Some(build) = request.and_then(|request| request.builds.get_mut(job.module)) else { return };
        let Build::Running { folder, imported } = build else { return };
        let has_other_folder = self.folder.as_ref().is_some_and(|current| current != folder);
        *build = match typed::<ModuleJob>(result) {
            Ok(module) => {
                let lease = Lease::new(module.image.clone(), module.record.clone());
                self.commands.push_back(Command::Pin(lease.clone()));
                Build::Done { module, imported: std::mem::take(imported), lease }
            }
            Err(Failure::Job(JobError::Lacks(Shortage::Disk { .. }))) if has_other_folder => Build::Waiting,
            Err(failure) => Build::Failed(failure.to_string()),
        };
        self.advance(job.ticket);
    }

    /// Starts each build whose imports are there, or ends the request.
    fn advance(&mut self, ticket: ModuleTicket) {
        let Some(mut request) = self.requests.remove(&ticket) else { return };
        for module in 0..request.builds.len() {
            if let Some(job) = request.start(module, self.folder.as_deref()) {
                let (subject, input) = (job.path.clone(), Digest::of(&(&job, self.epoch)));
                let work = Work::new(job, request.priority, subject, input);
                self.commands.push_back(Command::Submit(ModuleJobId { ticket, module }, work));
            }
        }
        if request.running().next().is_some() {
            self.requests.insert(ticket, request);
        } else if request.learn_header_imports() {
            self.plan(ticket, request);
        } else {
            if request.has_grown_cache() {
                self.commands.push_back(Command::TrimCache);
            }
            self.commands.push_back(Command::Deliver(ticket, request.finish()));
        }
    }
}

fn is_setting(path: &Path) -> bool {
    SETTINGS.iter().any(|name| path.ends_with(name))
}

/// Whether it is a source file, or looks like a folder of the workspace.
fn may_hold_interface(path: &Path, root: Option<&Path>) -> bool {
    // The folders above the workspace are watched too. In `/tmp`, a build's own unnamed files show as `#123`.
    let is_hidden = path.file_name().is_none_or(|name| matches!(name.as_encoded_bytes(), [b'.' | b'#', ..]));
    let is_folder =
        path.extension().is_none() && !is_hidden && root.is_none_or(|root| path.starts_with(root));
    is_folder || FileKind::of(path).is_source()
}
