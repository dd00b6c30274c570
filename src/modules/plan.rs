//! Works out which modules a file needs, and in which order. It blocks, so it runs on helper threads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::input::{CompileCommand, Overlay};
use rustc_hash::FxHashMap;

use super::providers::{self, Provider, Providers};
use super::{Declarations, Importer};
use crate::project::Projects;
use crate::project::scan::Source;

/// Imports nested deeper than this are not followed. Large projects reach a few dozen.
const DEPTH_LIMIT: usize = 500;
/// The flags that belong to a module's own source. All others must be its importer's, or Clang cannot load it.
const PREPROCESSOR_FLAGS: [&str; 8] =
    ["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

/// What an `import` leads to.
#[derive(Clone, Debug)]
pub enum Target {
    /// An index into [`ModulePlan::modules`].
    To(usize),
    /// Nothing that can be built, for this reason. It matters only if the preprocessor keeps the import.
    Broken(String),
}

#[derive(Debug)]
pub struct PlannedModule {
    pub name: String,
    pub path: PathBuf,
    /// Without the flags that name other modules' files.
    pub command: CompileCommand,
    pub imports: Vec<(String, Target)>,
}

#[derive(Debug, Default)]
pub struct ModulePlan {
    /// Each comes after all that it imports.
    pub modules: Vec<PlannedModule>,
    /// The file's own.
    pub imports: Vec<(String, Target)>,
}

/// By a module's source file, the modules that its headers import.
pub type HeaderImports = FxHashMap<PathBuf, BTreeSet<String>>;

pub fn plan(
    importer: &Importer,
    header_imports: &HeaderImports,
    projects: &Projects,
    providers: &Providers,
) -> ModulePlan {
    let unsaved = |overlay: &Overlay| {
        (overlay.path.clone(), Declarations::of(&Source::of(overlay.text.as_bytes()).modules))
    };
    let mut resolver = ImportResolver {
        importer,
        header_imports,
        projects,
        providers,
        unsaved: importer.overlays.iter().map(unsaved).collect(),
        modules: Vec::new(),
        targets: FxHashMap::default(),
        chain: importer.declarations.provides.iter().cloned().collect(),
    };
    let imports = resolver.follow(&importer.declarations.imports);
    ModulePlan { modules: resolver.modules, imports }
}

struct ImportResolver<'a> {
    importer: &'a Importer,
    header_imports: &'a HeaderImports,
    projects: &'a Projects,
    providers: &'a Providers,
    unsaved: FxHashMap<PathBuf, Declarations>,
    modules: Vec<PlannedModule>,
    targets: FxHashMap<String, Target>,
    /// The modules being planned, outermost first.
    chain: Vec<String>,
}

impl ImportResolver<'_> {
    fn follow(&mut self, imports: &[String]) -> Vec<(String, Target)> {
        imports.iter().map(|name| (name.clone(), self.resolve(name))).collect()
    }

    fn resolve(&mut self, name: &str) -> Target {
        if let Some(known) = self.targets.get(name) {
            return known.clone();
        }
        let cycle: Vec<_> =
            self.chain.iter().map(String::as_str).skip_while(|outer| *outer != name).collect();
        if !cycle.is_empty() {
            return Target::Broken(format!(
                "Modules import each other in a cycle: {} -> {name}",
                cycle.join(" -> ")
            ));
        }
        if self.chain.len() > DEPTH_LIMIT {
            return Target::Broken(format!(
                "Imports are nested over the limit of {DEPTH_LIMIT} at module '{name}'"
            ));
        }
        let target = self
            .provider(name)
            .map_or_else(|| Target::Broken(missing(name)), |provider| self.add(name, provider));
        self.targets.insert(name.into(), target.clone());
        target
    }

    fn provider(&self, name: &str) -> Option<Provider> {
        let is_provider = |path: &Path| self.unsaved.get(path).map(|it| it.provides.as_deref() == Some(name));
        let saved =
            self.providers.find(name, &self.importer.path).filter(|it| is_provider(&it.path) != Some(false));
        let unsaved = || self.unsaved.keys().find(|path| is_provider(path) == Some(true));
        let standard =
            || name.starts_with("std").then(|| providers::standard(name, &self.importer.command))?;
        saved
            .cloned()
            .or_else(|| Some(Provider { path: unsaved()?.clone(), command: None }))
            .or_else(standard)
    }

    fn add(&mut self, name: &str, Provider { path, command }: Provider) -> Target {
        let saved = || Some(Declarations::of(&self.projects.graph().source(&path)?.modules));
        let mut declarations = self.unsaved.get(&path).cloned().or_else(saved).unwrap_or_default();
        declarations.imports.extend(self.header_imports.get(&path).into_iter().flatten().cloned());
        self.chain.push(name.into());
        let imports = self.follow(&declarations.imports);
        self.chain.pop();
        let own = command.or_else(|| Some(self.projects.resolve(&path).contexts.first()?.command.clone()));
        let command = adapt(own.as_ref().unwrap_or(&self.importer.command), &self.importer.command);
        self.modules.push(PlannedModule { name: name.into(), path, command, imports });
        Target::To(self.modules.len() - 1)
    }
}

fn missing(name: &str) -> String {
    match name {
        "std" | "std.compat" => format!(
            "Module '{name}' not found: this standard library ships none. libc++ 17 and libstdc++ 15 do, and later ones"
        ),
        _ => format!("Module '{name}' not found: no file of the project declares it"),
    }
}

/// The provider's preprocessor flags, with the importer's dialect and target.
fn adapt(provider: &Arc<CompileCommand>, importer: &CompileCommand) -> CompileCommand {
    fn groups(command: &CompileCommand) -> impl Iterator<Item = (&[String], bool)> {
        let is_about_source = |flag: &String| PREPROCESSOR_FLAGS.iter().any(|known| flag.starts_with(known));
        command.flag_groups().map(move |group| (group, group.first().is_some_and(is_about_source)))
    }
    let is_warning = |group: &[String]| {
        group.first().is_some_and(|flag| flag.starts_with("-W") || flag.starts_with("-pedantic"))
    };
    let dialect = groups(importer).filter(|(group, is_about_source)| !is_about_source && !is_warning(group));
    let flags = dialect.chain(groups(provider).filter(|(_, is_about_source)| *is_about_source));
    let flags = flags.flat_map(|(group, _)| group).cloned().collect();
    let (directory, links) = (provider.directory.clone(), provider.links.clone());
    CompileCommand { flags, directory, links, is_header: false, ..importer.clone() }
}
