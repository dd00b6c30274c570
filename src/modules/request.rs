//! One importer's modules, and how far each is built.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::diagnostic::Severity;
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::protocol::modules::{Module, ModuleJob};

use super::plan::{HeaderImports, ModulePlan, PlannedModule, Target};
use super::{BuiltModules, ImportProblem, Importer};
use crate::cache::Lease;
use crate::schedule::Priority;

/// Modules by their places in the plan.
type ModuleSet = BTreeSet<usize>;

type Complaint = (Severity, String);

/// `imported` holds the modules that this one imports, directly or not.
pub enum Build {
    Waiting,
    Running { folder: PathBuf, imported: ModuleSet },
    Done { module: Module, imported: ModuleSet, lease: Lease },
    Failed(String),
}

impl Build {
    fn module(&self) -> Option<&Module> {
        if let Build::Done { module, .. } = self { Some(module) } else { None }
    }
}

pub struct ModuleRequest {
    pub importer: Importer,
    pub priority: Priority,
    pub header_imports: HeaderImports,
    plan: ModulePlan,
    /// One for each of the plan's modules.
    pub builds: Vec<Build>,
}

impl ModuleRequest {
    pub fn new(importer: Importer, priority: Priority) -> Self {
        let (header_imports, plan, builds) = Default::default();
        Self { importer, priority, header_imports, plan, builds }
    }

    pub fn set_plan(&mut self, plan: ModulePlan) {
        self.builds = plan.modules.iter().map(|_| Build::Waiting).collect();
        self.plan = plan;
    }

    /// The modules that are being built, each with its place.
    pub fn running(&self) -> impl Iterator<Item = (usize, &PlannedModule)> {
        let is_running = |place: usize| matches!(self.builds.get(place), Some(Build::Running { .. }));
        self.plan.modules.iter().enumerate().filter(move |&(place, _)| is_running(place))
    }

    /// The job for a module that is waiting, if its imports are there.
    pub fn start(&mut self, place: usize, folder: Option<&Path>) -> Option<ModuleJob> {
        let (planned, Build::Waiting) = (self.plan.modules.get(place)?, self.builds.get(place)?) else {
            return None;
        };
        let imported = self.transitive(&planned.imports)?;
        let Some(folder) = folder else {
            *self.builds.get_mut(place)? = Build::Failed("there is no cache folder to build it in".into());
            return None;
        };
        // Another interface's buffer cannot change this build, but would keep it from being shared.
        let is_other_interface =
            |path: &Path| path != planned.path && self.plan.modules.iter().any(|other| other.path == path);
        let overlays = self.importer.overlays.iter().filter(|overlay| !is_other_interface(&overlay.path));
        let job = ModuleJob {
            cache: folder.to_owned(),
            path: planned.path.clone(),
            command: self.with_modules(&planned.command, &imported),
            overlays: overlays.cloned().collect(),
        };
        *self.builds.get_mut(place)? = Build::Running { folder: folder.to_owned(), imported };
        Some(job)
    }

    /// Learns from Clang's complaints what the modules' headers import. Returns whether the plan lacks any of that.
    pub fn learn_header_imports(&mut self) -> bool {
        let mut has_learned = false;
        for (planned, build) in self.plan.modules.iter().zip(&self.builds) {
            let errors = build.module().into_iter().flat_map(|module| &module.errors);
            for name in errors.filter_map(|error| super::unfound(error)) {
                if planned.imports.iter().all(|(known, _)| known != name) {
                    has_learned |=
                        self.header_imports.entry(planned.path.clone()).or_default().insert(name.into());
                }
            }
        }
        has_learned
    }

    pub fn has_grown_cache(&self) -> bool {
        self.builds.iter().filter_map(Build::module).any(|module| !module.was_cached)
    }

    pub fn finish(self) -> BuiltModules {
        let problems = self.problems();
        let mut imported = self.transitive(&self.plan.imports).unwrap_or_default();
        let command = self.with_modules(&self.importer.command, &imported);
        imported.retain(|&place| self.module(place).is_some_and(|module| module.errors.is_empty()));
        let strict_command = self.with_modules(&self.importer.command, &imported);

        let sources: Vec<_> =
            self.plan.modules.into_iter().map(|planned| (planned.name, planned.path)).collect();
        let mut dependencies: Vec<_> = sources.iter().map(|(_, path)| path.clone()).collect();
        let mut leases = Vec::new();
        for build in self.builds {
            if let Build::Done { module, lease, .. } = build {
                dependencies.extend(module.dependencies);
                leases.push(lease);
            }
        }
        dependencies.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        dependencies.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        BuiltModules { command, strict_command, sources, dependencies, problems, _leases: leases }
    }

    fn module(&self, place: usize) -> Option<&Module> {
        self.builds.get(place)?.module()
    }

    /// All that these imports bring in. `None` while one of them is still to be built.
    fn transitive(&self, imports: &[(String, Target)]) -> Option<ModuleSet> {
        let mut all = ModuleSet::new();
        for (_, target) in imports {
            let Target::To(place) = *target else { continue };
            match self.builds.get(place)? {
                Build::Waiting | Build::Running { .. } => return None,
                Build::Done { imported, .. } => all.extend(imported.iter().copied().chain([place])),
                Build::Failed(_) => {}
            }
        }
        Some(all)
    }

    /// `command`, able to import these modules.
    fn with_modules(&self, command: &CompileCommand, modules: &ModuleSet) -> Arc<CompileCommand> {
        let flag = |&place: &usize| {
            let module = self.module(place).filter(|module| module.is_loadable)?;
            Some(format!("-fmodule-file={}={}", self.plan.modules.get(place)?.name, module.image.display()))
        };
        // In order of name, so that requests which met the modules in another order share the builds.
        let files: BTreeSet<_> = modules.iter().filter_map(flag).collect();
        let lenient =
            ["-Xclang", "-fallow-pcm-with-compiler-errors", "-Xclang", "-fno-validate-pch"].map(String::from);
        Arc::new(CompileCommand {
            flags: command.flags.iter().cloned().chain(files).chain(lenient).collect(),
            ..command.clone()
        })
    }

    /// For each of the importer's own imports, the worst that is wrong with it or with what it imports.
    fn problems(&self) -> Vec<ImportProblem> {
        let mut by_module = Vec::new();
        for (planned, build) in self.plan.modules.iter().zip(&self.builds) {
            let followed = planned.imports.iter().filter(|(name, target)| was_followed(name, target, build));
            let inherited = followed.filter_map(|(_, target)| complaint_about(target, &by_module));
            let worst =
                inherited.chain(own_complaint(&planned.name, build)).min_by_key(|(severity, _)| *severity);
            by_module.push(worst);
        }
        let problem = |(import, target): &(String, Target)| {
            let (severity, message) = complaint_about(target, &by_module)?;
            Some(ImportProblem { import: import.clone(), severity, message })
        };
        self.plan.imports.iter().filter_map(problem).collect()
    }
}

/// A broken import counts only if Clang complained of it, since the preprocessor may have skipped it.
fn was_followed(import: &str, target: &Target, importer: &Build) -> bool {
    let mut errors = importer.module().into_iter().flat_map(|module| &module.errors);
    matches!(target, Target::To(_))
        || errors.any(|error| error.contains(&format!("module '{import}' not found")))
}

fn own_complaint(name: &str, build: &Build) -> Option<Complaint> {
    match build {
        Build::Failed(why) => Some((Severity::Error, format!("Module '{name}' cannot be built: {why}"))),
        Build::Done { module, .. } => {
            let severity = if module.is_loadable { Severity::Warning } else { Severity::Error };
            Some((severity, format!("Module '{name}' has errors: {}", module.errors.first()?)))
        }
        Build::Waiting | Build::Running { .. } => None,
    }
}

fn complaint_about(target: &Target, by_module: &[Option<Complaint>]) -> Option<Complaint> {
    match target {
        Target::To(place) => by_module.get(*place)?.clone(),
        Target::Broken(why) => Some((Severity::Error, why.clone())),
    }
}
