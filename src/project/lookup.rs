//! One question to [`Projects`]. It looks at each file once, however many units it is about.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use cofferd_worker::os::lock;
use cofferd_worker::protocol::input::CompileCommand;
use rustc_hash::FxHashMap;

use super::command::{Recipe, Subject, Toolchains};
use super::config::{Config, ConfigFile, DatabaseSearch};
use super::database::{Database, Entry, search};
use super::paths::{FileKind, NamedFile, Resolver, resolved};
use super::{Findings, Problem, ProjectUnit, Projects};

const CONFIG_FILE: &str = ".clangd";

#[derive(Clone)]
pub struct Found {
    pub path: PathBuf,
    pub database: Arc<Database>,
}

impl Found {
    /// Whether it gives the flags of the file at a resolved path.
    fn serves(&self, file: &Path) -> bool {
        matches!(*self.database, Database::Flags(_)) || self.database.entries_of(file).next().is_some()
    }
}

/// Fragments that apply together, each by its file's address and its number.
type Fragments = Vec<(*const ConfigFile, usize)>;

pub(super) struct Lookup<'a> {
    pub projects: &'a Projects,
    pub findings: Findings,
    pub root: Option<PathBuf>,
    /// The one source file that the question is about, if that is all.
    pub source: Option<NamedFile>,
    /// The part of a database that was read for `source`.
    part: Option<Found>,
    user_config: Option<Arc<ConfigFile>>,
    /// The files that govern each folder, outermost first.
    config_files: FxHashMap<PathBuf, Rc<[Arc<ConfigFile>]>>,
    resolver: Resolver,
    toolchains: Toolchains,
    configs: FxHashMap<Fragments, Arc<Config>>,
    commands: FxHashMap<(Arc<Recipe>, Subject, *const Config, bool), Arc<CompileCommand>>,
}

impl<'a> Lookup<'a> {
    pub fn new(projects: &'a Projects) -> Self {
        let mut lookup = Self {
            projects,
            findings: Findings::default(),
            root: projects.options.root.as_deref().map(resolved),
            source: None,
            part: None,
            user_config: None,
            config_files: FxHashMap::default(),
            resolver: Resolver::default(),
            toolchains: Toolchains::default(),
            configs: FxHashMap::default(),
            commands: FxHashMap::default(),
        };
        lookup.user_config =
            projects.options.user_config.clone().and_then(|path| lookup.config_file(path, None));
        lookup
    }

    /// The path along which a file's settings are looked for: one that leads to it from the workspace, if any does.
    pub fn spelling(&self, file: &NamedFile) -> PathBuf {
        let spellings = self.projects.spellings();
        if let Some(inside) = spellings.in_workspace(file.spelling()) {
            spellings.learn(&inside, &file.path);
            return inside;
        }
        spellings.check_links_above(&file.path);
        spellings.in_workspace(&spellings.of(&file.path)).unwrap_or_else(|| file.spelling().to_owned())
    }

    /// A file that is opened outside the workspace may be one that the workspace's database lists through a link.
    pub fn learn_listed_spelling(&mut self, file: &NamedFile) {
        if !self.is_in_workspace(&self.spelling(file))
            && let Some(found) = self.workspace_database()
        {
            found.database.entries_of(&file.path).for_each(|entry| drop(self.spelling(&entry.file)));
        }
    }

    /// Without a workspace, this is true of every path.
    pub fn is_in_workspace(&self, spelled: &Path) -> bool {
        self.root.is_none() || self.projects.spellings().in_workspace(spelled).is_some()
    }

    /// The workspace's folder, as the client spells it.
    pub fn spelled_root(&self) -> Option<PathBuf> {
        Some(self.projects.spellings().of(self.root.as_ref()?))
    }

    /// The files above `file` as it is spelled apply. If there are none, those above its real folder do.
    pub fn config(&mut self, file: &Path) -> Arc<Config> {
        let real = self.resolver.with_folder_resolved(file);
        let mut of_project = self.config_files(file.parent().unwrap_or(file));
        if of_project.is_empty() {
            of_project = self.config_files(real.parent().unwrap_or(&real));
        }
        let files = of_project.iter().chain(&self.user_config);
        let fragments: Vec<_> = files
            .flat_map(|source| source.matching([file, &real]).map(move |number| (source, number)))
            .collect();
        let key = fragments.iter().map(|&(source, number)| (Arc::as_ptr(source), number)).collect();
        let config = self.configs.entry(key).or_insert_with(|| {
            let mut config = Config::default();
            fragments.iter().for_each(|&(source, number)| source.apply(number, &mut config));
            self.projects.options.overrides.apply(&mut config);
            config.into()
        });
        config.clone()
    }

    fn config_files(&mut self, folder: &Path) -> Rc<[Arc<ConfigFile>]> {
        let unread: Vec<_> =
            folder.ancestors().take_while(|&above| !self.config_files.contains_key(above)).collect();
        let known = folder.ancestors().nth(unread.len()).and_then(|above| self.config_files.get(above));
        let mut files = known.cloned().unwrap_or_default();
        for folder in unread.into_iter().rev() {
            if let Some(own) = self.config_file(folder.join(CONFIG_FILE), Some(folder)) {
                files = files.iter().cloned().chain([own]).collect();
            }
            self.config_files.insert(folder.into(), files.clone());
        }
        files
    }

    fn config_file(&mut self, path: PathBuf, folder: Option<&Path>) -> Option<Arc<ConfigFile>> {
        if !self.projects.options.enable_config {
            return None;
        }
        self.findings.watched.push(path.clone());
        let reading = self.projects.configs.read(&path, |text| {
            log::info!("Loaded configuration from {}", path.display());
            Ok(ConfigFile::parse(text, folder))
        });
        let Some(reading) = reading else {
            // A file that is deleted takes its mistakes with it.
            let is_deleted = self.projects.configs.has_read(&path);
            self.findings
                .problems
                .extend(is_deleted.then_some(Problem::Config { path, mistakes: Vec::new() }));
            return None;
        };
        let unreadable = reading.error.map(|error| format!("Cannot read {}: {error}", path.display()));
        self.findings.problems.extend(unreadable.map(Problem::Warning));
        let file = reading.value?;
        self.findings.problems.push(Problem::Config { path, mistakes: file.mistakes.clone() });
        Some(file)
    }

    pub fn database(&mut self, path: PathBuf) -> Option<Found> {
        self.findings.watched.push(path.clone());
        // One database is read once, by whichever links it is reached.
        let path = path.exists().then(|| self.resolver.with_folder_resolved(&path))?;
        if let Some(part) = self.part_of(&path) {
            return Some(part);
        }
        let reading = self.projects.databases.read(&path, |text| Database::parse(&path, text))?;
        if let Some(error) = reading.error {
            let outcome =
                if reading.value.is_some() { "Its last good content stays in use" } else { "It is not used" };
            let message = format!(
                "Cannot read {}: {error}. {outcome} until it is mended or generated again.",
                path.display()
            );
            self.findings.problems.push(Problem::Warning(message));
        }
        Some(Found { path, database: reading.value? })
    }

    /// The first file to be opened does not wait for all of a database to load. The others share that one load, so
    /// that restoring a session does not read it once for each.
    fn part_of(&mut self, path: &Path) -> Option<Found> {
        let (source, projects) = (self.source.as_ref()?, self.projects);
        if !projects.databases.has_value(path) && lock(&projects.databases_read_in_part).insert(path.into()) {
            self.part = Database::read_part(path, source)
                .map(|part| Found { path: path.into(), database: part.into() });
        }
        self.part.clone().filter(|part| part.path == path)
    }

    /// The database above a file as it is spelled, unless only the one above its real path serves it.
    pub fn database_of(&mut self, spelled: &Path, real: &Path) -> Option<Found> {
        let found = self.database_above(spelled, real);
        let is_switched_off = self.config(spelled).compile_flags.database == DatabaseSearch::None;
        if spelled == real || is_switched_off || found.as_ref().is_some_and(|found| found.serves(real)) {
            return found;
        }
        let other = self.database_above(real, real);
        if other.as_ref().is_some_and(|other| other.serves(real)) { other } else { found.or(other) }
    }

    /// The database that clangd would use for `file`, unless only another one has an entry for its `real` path.
    fn database_above(&mut self, file: &Path, real: &Path) -> Option<Found> {
        let options = &self.projects.options;
        let config = self.config(file);
        let fixed = match (&options.compile_commands_dir, &config.compile_flags.database) {
            _ if !options.reads_databases => return None,
            (Some(folder), _) if folder.is_dir() => Some(resolved(folder)),
            (_, DatabaseSearch::In(folder)) => Some(folder.clone()),
            (_, DatabaseSearch::None) => return None,
            (_, DatabaseSearch::Ancestors) => None,
        };
        self.findings
            .watched
            .extend(options.compile_commands_dir.iter().flat_map(|folder| search::usual(folder)));
        if let Some(folder) = fixed {
            return self.usual_database(&folder);
        }
        let usual = file.ancestors().skip(1).find_map(|folder| Some((folder, self.usual_database(folder)?)));
        if let Some((_, found)) = &usual
            && found.serves(real)
        {
            return Some(found.clone());
        }
        let last = usual.as_ref().map(|&(folder, _)| folder);
        let roots = [self.root.clone(), self.spelled_root()];
        let mut first = usual.map(|(_, found)| found);
        for folder in
            file.ancestors().skip(1).take_while(|folder| last.is_none_or(|last| folder.starts_with(last)))
        {
            if !roots.iter().flatten().any(|root| root == folder) && !search::is_project(folder) {
                continue;
            }
            for path in search::in_build_folders(folder, &mut self.findings.watched) {
                // Only a source file can expect an entry, so no more is loaded for a header.
                if first.is_some() && !FileKind::of(file).is_source() {
                    return first;
                }
                match self.database(path) {
                    Some(found) if found.serves(real) => return Some(found),
                    found => first = first.or(found),
                }
            }
        }
        first
    }

    fn usual_database(&mut self, folder: &Path) -> Option<Found> {
        search::usual(folder).into_iter().find_map(|path| self.database(path))
    }

    pub fn workspace_database(&mut self) -> Option<Found> {
        let folder = self.root.clone().or_else(|| self.projects.options.compile_commands_dir.clone())?;
        let spelled = self.spelled_root().unwrap_or_else(|| folder.clone());
        self.database_of(&spelled.join("*"), &folder.join("*"))
    }

    /// The command for `file`, with its configuration's edits. No compiler is run unless `may_query`.
    pub fn command(
        &mut self,
        file: &Path,
        recipe: &Arc<Recipe>,
        subject: Subject,
        may_query: bool,
    ) -> Arc<CompileCommand> {
        let config = self.config(file);
        let command = self.commands.entry((recipe.clone(), subject, Arc::as_ptr(&config), may_query));
        let make = || {
            self.projects
                .commands
                .make(
                    recipe,
                    subject,
                    &config.compile_flags,
                    may_query,
                    &mut self.toolchains,
                    &mut self.findings,
                )
                .into()
        };
        command.or_insert_with(make).clone()
    }

    pub fn unit(&mut self, entry: &Entry, may_query: bool) -> ProjectUnit {
        self.unit_of(&entry.file, &entry.recipe, Subject::Own(entry.file.kind()), may_query)
    }

    pub fn unit_of(
        &mut self,
        file: &NamedFile,
        recipe: &Arc<Recipe>,
        subject: Subject,
        may_query: bool,
    ) -> ProjectUnit {
        let spelled = self.spelling(file);
        ProjectUnit {
            path: file.path.clone(),
            command: self.command(&spelled, recipe, subject, may_query).through(file.link()),
            is_indexed: self.config(&spelled).index.background,
        }
    }
}
