//! Builds the modules of a plan, as many at once as their imports allow.
//!
//! Each demand has a run of its own. The scheduler shares the builds that runs have in common, gives each the
//! priority of its most urgent waiter, and cancels one that nobody waits for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::diagnostic::Severity;
use cofferd_worker::protocol::input::{CompileCommand, Digest};
use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::modules::{Module, ModuleJob};
use cofferd_worker::protocol::shortage::Shortage;
use rustc_hash::FxHashMap;

use super::plan::{self, HeaderImports, Link, Plan};
use super::providers::Providers;
use super::{Demand, Supply, Trouble};
use crate::cache::Pin;
use crate::schedule::{Failure, Priority, Ticket};
use crate::session::{Session, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim(u64);

#[derive(Default)]
pub struct Modules {
    runs: FxHashMap<Claim, Run>,
    claims: u64,
    /// As of the last change to a file.
    pub providers: Option<Arc<Providers>>,
    /// Counts changes on disk, so that a build after one is not taken for a build before it.
    pub epoch: u64,
    pub built: u64,
    pub reused: u64,
}

impl Modules {
    /// Whether one of these interfaces is being built for the claim.
    pub fn is_building_any(&self, claim: Claim, paths: &[PathBuf]) -> bool {
        let mut builds =
            self.runs.get(&claim).into_iter().flat_map(|run| run.plan.modules.iter().zip(&run.builds));
        builds.any(|(planned, build)| matches!(build, Build::Running(_)) && paths.contains(&planned.path))
    }
}

enum Build {
    Waiting,
    Running(Ticket),
    /// `closure` holds the modules that it imports, directly or not.
    Done {
        module: Module,
        closure: BTreeSet<usize>,
        pin: Option<Pin>,
    },
    Failed(String),
}

type Supplied = Box<dyn FnOnce(&mut Session, Supply)>;

struct Run {
    demand: Demand,
    priority: Priority,
    plan: Plan,
    /// One for each of the plan's modules.
    builds: Vec<Build>,
    header_imports: HeaderImports,
    then: Supplied,
}

/// Calls `then` once every module that the demand needs is built or has failed, unless the claim is released.
pub fn require(
    session: &mut Session,
    demand: Demand,
    priority: Priority,
    then: impl FnOnce(&mut Session, Supply) + 'static,
) -> Claim {
    session.modules.claims += 1;
    let claim = Claim(session.modules.claims);
    let run = Run {
        demand,
        priority,
        plan: Plan::default(),
        builds: Vec::new(),
        header_imports: HeaderImports::default(),
        then: Box::new(then),
    };
    plan_and_build(session, claim, run);
    claim
}

fn plan_and_build(session: &mut Session, claim: Claim, run: Run) {
    let (demand, header_imports, epoch) =
        (run.demand.clone(), run.header_imports.clone(), session.modules.epoch);
    session.modules.runs.insert(claim, run);
    let (projects, known) = (session.projects.clone(), session.modules.providers.clone());
    let root =
        session.client.root.clone().or_else(|| demand.path.parent().map(Into::into)).unwrap_or_default();
    let make_plan = move || {
        let providers = known.unwrap_or_else(|| Providers::scan(&projects, &root).into());
        (plan::plan(&demand, &header_imports, &projects, &providers), providers)
    };
    session.try_offload(make_plan, move |session, planned| {
        let (plan, providers) = planned.unwrap_or_default();
        if session.modules.providers.is_none() && session.modules.epoch == epoch {
            session.watch_folders(providers.searched.clone());
            session.modules.providers = Some(providers);
        }
        if let Some(run) = session.modules.runs.get_mut(&claim) {
            (run.builds, run.plan) = (plan.modules.iter().map(|_| Build::Waiting).collect(), plan);
            advance(session, claim);
        }
    });
}

pub fn release(session: &mut Session, claim: Claim) {
    for build in session.modules.runs.remove(&claim).into_iter().flat_map(|run| run.builds) {
        if let Build::Running(ticket) = build {
            session.release(ticket);
        }
    }
}

/// Starts each build whose imports are there, or ends the run.
fn advance(session: &mut Session, claim: Claim) {
    let Some(mut run) = session.modules.runs.remove(&claim) else { return };
    for index in 0..run.builds.len() {
        if let (Some(build), Some(slot)) = (run.start(session, claim, index), run.builds.get_mut(index)) {
            *slot = build;
        }
    }
    if run.builds.iter().any(|build| matches!(build, Build::Running(_))) {
        session.modules.runs.insert(claim, run);
    } else if run.learn_header_imports() {
        plan_and_build(session, claim, run);
    } else {
        run.finish(session);
    }
}

impl Run {
    /// Learns from Clang's complaints what the modules' headers import. Returns whether the plan lacks any of that.
    fn learn_header_imports(&mut self) -> bool {
        let mut has_learned = false;
        for (planned, build) in self.plan.modules.iter().zip(&self.builds) {
            let Build::Done { module, .. } = build else { continue };
            for name in module.errors.iter().filter_map(|error| super::unfound(error)) {
                if planned.imports.iter().all(|(known, _)| known != name) {
                    has_learned |=
                        self.header_imports.entry(planned.path.clone()).or_default().insert(name.into());
                }
            }
        }
        has_learned
    }

    /// What these imports bring in. `None` while one of them is still to be built.
    fn closure(&self, imports: &[(String, Link)]) -> Option<BTreeSet<usize>> {
        let mut all = BTreeSet::new();
        for (_, link) in imports {
            let Link::To(index) = *link else { continue };
            match self.builds.get(index)? {
                Build::Waiting | Build::Running(_) => return None,
                Build::Done { closure, .. } => all.extend(closure.iter().copied().chain([index])),
                Build::Failed(_) => {}
            }
        }
        Some(all)
    }

    /// `command`, able to import these modules.
    fn loading(&self, command: &CompileCommand, closure: &BTreeSet<usize>) -> Arc<CompileCommand> {
        let flag = |&index: &usize| match (self.plan.modules.get(index)?, self.builds.get(index)?) {
            (planned, Build::Done { module, .. }) if module.is_loadable => {
                Some(format!("-fmodule-file={}={}", planned.name, module.image.display()))
            }
            _ => None,
        };
        // In order of name, so that runs which met the modules in another order share the builds.
        let files: BTreeSet<_> = closure.iter().filter_map(flag).collect();
        let lenient =
            ["-Xclang", "-fallow-pcm-with-compiler-errors", "-Xclang", "-fno-validate-pch"].map(String::from);
        Arc::new(CompileCommand {
            flags: command.flags.iter().cloned().chain(files).chain(lenient).collect(),
            ..command.clone()
        })
    }

    fn start(&self, session: &mut Session, claim: Claim, index: usize) -> Option<Build> {
        let planned = self
            .plan
            .modules
            .get(index)
            .filter(|_| matches!(self.builds.get(index), Some(Build::Waiting)))?;
        let closure = self.closure(&planned.imports)?;
        let Some(cache) = session.module_folder() else {
            return Some(Build::Failed("there is no cache folder to build it in".into()));
        };
        // Another interface's buffer cannot change this build, but would keep it from being shared.
        let is_other = |path: &PathBuf| {
            self.plan.modules.iter().any(|other| other.path == *path && other.path != planned.path)
        };
        let overlays =
            self.demand.overlays.iter().filter(|overlay| !is_other(&overlay.path)).cloned().collect();
        let job = ModuleJob {
            cache: cache.clone(),
            path: planned.path.clone(),
            command: self.loading(&planned.command, &closure),
            overlays,
        };
        let input = Digest::of(&(&job, session.modules.epoch));
        let task =
            Task { job, priority: self.priority, subject: planned.path.clone(), input, affinity: None };
        Some(Build::Running(session.submit(task, move |session, result| {
            let has_other_folder = session.module_folder().is_some_and(|folder| folder != cache);
            let modules = &mut session.modules;
            let Some(build) = modules.runs.get_mut(&claim).and_then(|run| run.builds.get_mut(index)) else {
                return;
            };
            *build = match result {
                Ok(module) => {
                    *(if module.was_cached { &mut modules.reused } else { &mut modules.built }) += 1;
                    Build::Done { pin: Pin::new(&module.image, &module.record).ok(), module, closure }
                }
                Err(Failure::Job(JobError::Lacks(Shortage::Disk { .. }))) if has_other_folder => {
                    Build::Waiting
                }
                Err(failure) => Build::Failed(failure.to_string()),
            };
            advance(session, claim);
        })))
    }

    /// For each module, the worst that is wrong with it or with what it imports.
    fn troubles(&self) -> Vec<Option<(Severity, String)>> {
        let mut troubles = Vec::new();
        for (planned, build) in self.plan.modules.iter().zip(&self.builds) {
            let errors = if let Build::Done { module, .. } = build { &module.errors[..] } else { &[] };
            let is_reached =
                |name: &str| errors.iter().any(|error| error.contains(&format!("module '{name}' not found")));
            let inherited =
                planned.imports.iter().filter(|(name, link)| matches!(link, Link::To(_)) || is_reached(name));
            let own = match build {
                Build::Failed(why) => {
                    Some((Severity::Error, format!("Module '{}' cannot be built: {why}", planned.name)))
                }
                Build::Done { module, .. } => errors.first().map(|first| {
                    let severity = if module.is_loadable { Severity::Warning } else { Severity::Error };
                    (severity, format!("Module '{}' has errors: {first}", planned.name))
                }),
                Build::Waiting | Build::Running(_) => None,
            };
            let all = inherited.filter_map(|(_, link)| trouble_of(link, &troubles)).chain(own);
            let worst = all.min_by_key(|(severity, _)| *severity);
            troubles.push(worst);
        }
        troubles
    }

    fn finish(self, session: &mut Session) {
        let by_module = self.troubles();
        let trouble = |(import, link): &(String, Link)| {
            trouble_of(link, &by_module).map(|(severity, message)| Trouble {
                import: import.clone(),
                severity,
                message,
            })
        };
        let troubles = self.plan.imports.iter().filter_map(trouble).collect();
        let mut closure = self.closure(&self.plan.imports).unwrap_or_default();
        let command = self.loading(&self.demand.command, &closure);
        closure.retain(|&index| matches!(self.builds.get(index), Some(Build::Done { module, .. }) if module.errors.is_empty()));
        let strict_command = self.loading(&self.demand.command, &closure);
        let sources: Vec<_> =
            self.plan.modules.into_iter().map(|planned| (planned.name, planned.path)).collect();
        let (mut dependencies, mut pins) =
            (sources.iter().map(|(_, path)| path.clone()).collect::<Vec<_>>(), Vec::new());
        let mut has_built = false;
        for build in self.builds {
            if let Build::Done { module, pin, .. } = build {
                dependencies.extend(module.dependencies);
                pins.extend(pin);
                has_built |= !module.was_cached;
            }
        }
        dependencies.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        dependencies.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        if has_built {
            session.trim_cache();
        }
        (self.then)(
            session,
            Supply { command, strict_command, sources, dependencies, troubles, _pins: pins },
        );
    }
}

fn trouble_of(link: &Link, by_module: &[Option<(Severity, String)>]) -> Option<(Severity, String)> {
    match link {
        Link::To(index) => by_module.get(*index)?.clone(),
        Link::Broken(why) => Some((Severity::Error, why.clone())),
    }
}
