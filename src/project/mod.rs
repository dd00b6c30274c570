//! Compile commands and configuration. Everything here may block, and so runs on helper threads.

mod command;
pub mod config;
mod contexts;
mod database;
mod left_out;
mod listing;
mod lookup;
mod model;
mod paths;
pub mod scan;
mod spellings;
#[cfg(test)]
mod tests;
mod tracked;
mod unlisted;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cofferd_worker::os::lock;
use rustc_hash::FxHashSet;

pub use command::response_file;
use command::{Commands, Recipe};
pub use config::Config;
use config::ConfigFile;
pub use contexts::text_for_parsing;
pub use database::search::is_build_folder;
use database::{Database, Entry};
pub use listing::{Inventory, Member, Standing};
use lookup::Lookup;
pub use model::*;
use paths::NamedFile;
pub use paths::{FileKind, real_path};
use scan::IncludeGraph;
use spellings::Spellings;
use tracked::Tracked;
pub use tracked::read_text;

use crate::blocking::may_block;

const CONFIG_LIMIT_MIB: u64 = 1;
const MOST_RECENT_SOURCES: usize = 32;

pub struct Projects {
    options: ProjectOptions,
    configs: Tracked<ConfigFile>,
    databases: Tracked<Database>,
    databases_read_in_part: Mutex<FxHashSet<PathBuf>>,
    commands: Commands,
    graph: IncludeGraph,
    spellings: Spellings,
    /// Held only for a moment, since the loop adds to it.
    unread_client_commands: Mutex<Vec<ClientCommand>>,
    client_entries: Mutex<BTreeMap<PathBuf, Entry>>,
    /// The source files that were asked about, latest first. A header is most likely opened from one of them.
    recent_sources: Mutex<VecDeque<NamedFile>>,
    /// Those that gave an open file its command. They may lie below the workspace's folder, or outside it.
    used_databases: Mutex<BTreeSet<PathBuf>>,
    /// The workspace's folders.
    folders: Mutex<Vec<PathBuf>>,
    /// Those that were taken out of it since the units were last listed.
    removed_folders: Mutex<Vec<PathBuf>>,
}

/// What a lookup came across on its way.
#[derive(Default)]
struct Findings {
    watched: Vec<PathBuf>,
    problems: Vec<Problem>,
}

impl Findings {
    fn without_repeats(mut self) -> Self {
        self.watched.sort();
        self.watched.dedup();
        let mut seen = FxHashSet::default();
        self.problems.retain(|problem| seen.insert(problem.clone()));
        self
    }
}

impl Projects {
    pub fn new(options: ProjectOptions) -> Self {
        Self {
            configs: Tracked::new(CONFIG_LIMIT_MIB),
            databases: Tracked::new(database::SIZE_LIMIT_MIB),
            databases_read_in_part: Mutex::default(),
            commands: Commands::new(&options),
            graph: IncludeGraph::default(),
            spellings: Spellings::new(options.root.as_deref().map(paths::resolved)),
            unread_client_commands: Mutex::default(),
            client_entries: Mutex::default(),
            recent_sources: Mutex::default(),
            used_databases: Mutex::default(),
            folders: Mutex::new(options.root.iter().cloned().collect()),
            removed_folders: Mutex::default(),
            options,
        }
    }

    pub fn graph(&self) -> &IncludeGraph {
        &self.graph
    }

    /// The workspace's folder.
    pub fn root(&self) -> Option<&Path> {
        self.options.root.as_deref()
    }

    pub fn spellings(&self) -> &Spellings {
        &self.spellings
    }

    /// `spelled` is absolute, and may lead through symbolic links.
    pub fn resolve(&self, spelled: &Path) -> Resolution {
        may_block();
        let (mut lookup, file) = (Lookup::new(self), NamedFile::new(spelled));
        lookup.source = file.kind().is_source().then(|| file.clone());
        lookup.learn_listed_spelling(&file);
        let configured_as = lookup.spelling(&file);
        let config = lookup.config(&configured_as);
        let (contexts, database) = contexts::of(&mut lookup, &file, &configured_as);
        lock(&self.used_databases).extend(database.clone());
        if file.kind().is_source() {
            let mut recent = lock(&self.recent_sources);
            if !recent.iter().any(|source| source.path == file.path) {
                recent.push_front(file);
                recent.truncate(MOST_RECENT_SOURCES);
            }
        }
        let Findings { watched, problems } = lookup.findings.without_repeats();
        Resolution { contexts, config, database, watched, problems }
    }

    /// How to parse a file that the user has not opened. Unlike [`Self::resolve`], it changes no later answer.
    pub fn best_context(&self, path: &Path) -> Option<Context> {
        may_block();
        let (mut lookup, file) = (Lookup::new(self), NamedFile::new(path));
        let configured_as = lookup.spelling(&file);
        contexts::of(&mut lookup, &file, &configured_as).0.into_iter().next()
    }

    /// Takes changes to the workspace's folders, as the client spells them. It does not block.
    pub fn change_folders(&self, added: Vec<PathBuf>, removed: Vec<PathBuf>) {
        let mut folders = lock(&self.folders);
        // The root was given by its real path.
        let is_removed =
            |folder: &PathBuf| removed.contains(folder) || removed.contains(&self.spellings.of(folder));
        folders.retain(|folder| !is_removed(folder) && !added.contains(folder));
        folders.extend(added);
        lock(&self.removed_folders).extend(removed);
    }

    /// Whether an open file has brought a database that is not among these. It does not block.
    pub fn uses_others_than(&self, databases: &BTreeSet<PathBuf>) -> bool {
        !lock(&self.used_databases).is_subset(databases)
    }

    /// It does not block.
    pub fn set_commands(&self, commands: Vec<ClientCommand>) {
        lock(&self.unread_client_commands).extend(commands);
    }

    fn client_entries<T>(&self, read: impl FnOnce(&BTreeMap<PathBuf, Entry>) -> T) -> T {
        let mut entries = lock(&self.client_entries);
        let unread = std::mem::take(&mut *lock(&self.unread_client_commands));
        for ClientCommand { file, directory, arguments } in unread {
            let file = NamedFile::new(&directory.join(file));
            if arguments.is_empty() {
                entries.remove(&file.path);
            } else {
                let recipe = Recipe::of_command(&directory, file.spelling(), arguments).0.into();
                entries.insert(file.path.clone(), Entry { file, recipe, output: None });
            }
        }
        read(&entries)
    }
}
