//! Compilation databases: `compile_commands.json` and `compile_flags.txt`.

mod json;
pub mod search;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::command::{Recipe, typed_flags};
use super::paths::{FileKind, NamedFile};
use super::read_text;

pub const COMMANDS_FILE: &str = "compile_commands.json";
pub const FLAGS_FILE: &str = "compile_flags.txt";
pub const SIZE_LIMIT_MIB: u64 = 2048;
/// In bytes. A database of this size takes about 10 ms to load.
const LARGE: u64 = 1 << 20;

pub enum Database {
    /// Sorted by path, and then as in the file.
    Entries(Vec<Entry>),
    /// One recipe for every file.
    Flags(Arc<Recipe>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub file: NamedFile,
    /// Shared among the files that are built alike.
    pub recipe: Arc<Recipe>,
    pub output: Option<Box<str>>,
}

impl Database {
    pub fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let folder = path.parent().unwrap_or(path);
        let database = if path.ends_with(FLAGS_FILE) {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            Self::Flags(Recipe::of_flags(folder, lines.flat_map(typed_flags)).into())
        } else {
            Self::of_entries(json::parse(folder, text)?)
        };
        log::info!("Loaded compilation database from {}", path.display());
        Ok(database)
    }

    /// The part of a large database that one source file needs. `None` if it is small, or lacks that file.
    pub fn read_part(path: &Path, source: &NamedFile) -> Option<Self> {
        path.metadata().ok().filter(|file| file.len() > LARGE && path.ends_with(COMMANDS_FILE))?;
        let names = [source.path.file_name(), source.spelling().file_name()];
        // A header's entry may tell what a precompiled header was made from.
        let is_wanted = |file: &Path| names.contains(&file.file_name()) || !FileKind::of(file).is_source();
        let part = Self::of_entries(json::parse_some(
            path.parent()?,
            &read_text(path, SIZE_LIMIT_MIB).ok()?,
            is_wanted,
        )?);
        let has_source = part.entries_of(&source.path).next().is_some();
        has_source.then_some(part)
    }

    fn of_entries(mut entries: Vec<Entry>) -> Self {
        use_header_sources(&mut entries);
        entries.sort_by(|left, right| left.file.path.as_os_str().cmp(right.file.path.as_os_str()));
        Self::Entries(entries)
    }

    pub fn entries(&self) -> &[Entry] {
        match self {
            Self::Entries(entries) => entries,
            Self::Flags(_) => &[],
        }
    }

    pub fn entries_of(&self, file: &Path) -> impl Iterator<Item = &Entry> {
        let first = self.entries().partition_point(|entry| entry.file.path.as_os_str() < file.as_os_str());
        self.entries().iter().skip(first).take_while(move |entry| entry.file.path == file)
    }

    /// The first entry of each file.
    pub fn units(&self) -> impl Iterator<Item = &Entry> {
        self.entries().chunk_by(|left, right| left.file.path == right.file.path).filter_map(<[_]>::first)
    }
}

fn use_header_sources(entries: &mut [Entry]) {
    let headers = entries.iter().filter(|entry| !entry.file.kind().is_source());
    let source = |entry: &Entry| {
        Some((entry.recipe.directory.join(entry.output.as_deref()?), entry.file.path.clone()))
    };
    let sources: FxHashMap<_, _> =
        headers.filter(|entry| entry.file.is_c_family()).filter_map(source).collect();
    if sources.is_empty() {
        return;
    }
    let mut rewritten = FxHashMap::default();
    for Entry { recipe, .. } in entries {
        let rewrite = || recipe.with_header_sources(&sources).map_or_else(|| recipe.clone(), Arc::new);
        *recipe = rewritten.entry(recipe.clone()).or_insert_with(rewrite).clone();
    }
}
