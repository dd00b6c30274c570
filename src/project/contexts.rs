//! The ways in which a file can be parsed, best first.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::headers::search_path::{Listings, SearchPath};
use cofferd_worker::os::lock;
use cofferd_worker::protocol::input::{CompileCommand, FileLink};
use cofferd_worker::text::Language;

use super::command::{Recipe, Subject};
use super::config::DatabaseSearch;
use super::database::{Database, Entry};
use super::lookup::{Found, Lookup};
use super::paths::{FileKind, NamedFile, Resolver, likeness, resolved};
use super::scan::Inclusion;
use super::{Context, Includer, Origin, Problem, ProjectUnit};

const MOST_CONTEXTS: usize = 12;

/// How many units to scan in each round, and how many includers to take. The first round to find one is the last.
const SCAN_ROUNDS: [(usize, usize); 4] = [(48, 3), (256, 1), (1024, 1), (4096, 1)];

/// Less is scanned for a source file, which is far more often new than included, and for a library's header.
const MOST_UNLIKELY_INCLUDERS: usize = 1024;

/// So many of the files near a header are taken for its possible includers.
const MOST_SIBLINGS: usize = 256;

/// Never empty. With them comes the database that they are from. Settings are looked for along `spelled`.
pub(super) fn of(lookup: &mut Lookup, named: &NamedFile, spelled: &Path) -> (Vec<Context>, Option<PathBuf>) {
    let (file, kind) = (named.path.as_path(), named.kind());
    let mut builder = Builder {
        lookup,
        file,
        spelled,
        link: named.link(),
        configured_as: spelled.into(),
        kind,
        listings: Listings::default(),
        contexts: Vec::new(),
    };
    if let Some(entry) = builder.lookup.projects.client_entries(|entries| entries.get(file).cloned()) {
        builder.add_own(&entry, Origin::Client);
        return (builder.contexts, None);
    }
    let found = builder.lookup.database_of(spelled, file).or_else(|| builder.database_from_afar());
    builder.adopt_library_header(found.as_ref());
    match found.as_ref().map(|found| (found, &*found.database)) {
        Some((found, Database::Flags(recipe))) => {
            builder.add_uniform(recipe, Origin::FlagsFile(found.path.clone()))
        }
        Some((found, database)) => {
            builder.add_entries(database);
            // Build systems list some headers only to precompile them or to check them.
            if builder.contexts.is_empty() || !kind.is_source() {
                builder.add_borrowed(Some(found));
            }
        }
        None => builder.add_borrowed(None),
    }
    if builder.contexts.is_empty() {
        builder.add_fallback();
    }
    (builder.contexts, found.map(|found| found.path))
}

struct Builder<'a, 'p> {
    lookup: &'a mut Lookup<'p>,
    /// With symbolic links resolved.
    file: &'a Path,
    spelled: &'a Path,
    /// The link that was asked about, if the file itself was not.
    link: Option<FileLink>,
    /// The path whose configuration edits the file's flags.
    configured_as: PathBuf,
    kind: FileKind,
    listings: Listings,
    contexts: Vec<Context>,
}

impl Builder<'_, '_> {
    fn add(&mut self, recipe: &Arc<Recipe>, subject: Subject, origin: Origin) {
        let command = self.lookup.command(&self.configured_as, recipe, subject, true);
        let context = self.context(command.through(self.link.clone()), None, origin);
        self.push(context);
    }

    /// A file may be built through several links. If it was opened through one that has entries, only those count.
    fn add_entries(&mut self, database: &Database) {
        let numbered = (1..).zip(database.entries_of(self.file));
        let (mut entries, others): (Vec<_>, Vec<_>) =
            numbered.partition(|(_, it)| it.file.link() == self.link);
        if entries.is_empty() || self.link.is_none() {
            entries.extend(others);
        }
        for (number, entry) in entries {
            self.add_own(entry, Origin::Entry { number, output: entry.output.as_deref().map(String::from) });
        }
    }

    fn add_own(&mut self, entry: &Entry, origin: Origin) {
        let link = entry.file.link();
        let configured_as =
            if link == self.link { self.configured_as.clone() } else { self.lookup.spelling(&entry.file) };
        let command =
            self.lookup.command(&configured_as, &entry.recipe, Subject::Own(entry.file.kind()), true);
        let context = self.context(command.through(link), None, origin);
        self.push(context);
    }

    fn context(
        &mut self,
        command: Arc<CompileCommand>,
        includer: Option<Includer>,
        origin: Origin,
    ) -> Context {
        let search = SearchPath::new(&command, self.file, &mut self.listings).into();
        Context { command, includer, origin, search }
    }

    /// The file as a part of `unit`, which reaches it through `link`.
    fn inside(&mut self, unit: ProjectUnit, include_offset: u32, link: Option<FileLink>) -> Option<Context> {
        let includer =
            Includer { text: text_for_parsing(&unit.path)?, path: unit.path.clone(), include_offset };
        Some(self.context(unit.command.through(link), Some(includer), Origin::Inside(unit.path)))
    }

    fn push(&mut self, context: Context) {
        let is_repeat =
            |known: &Context| (&known.command, &known.includer) == (&context.command, &context.includer);
        if self.contexts.len() < MOST_CONTEXTS && !self.contexts.iter().any(is_repeat) {
            self.contexts.push(context);
        }
    }

    fn is_in_workspace(&self) -> bool {
        self.lookup.is_in_workspace(self.spelled)
    }

    /// The first `limit` of `units` that include the file: through the link that was asked about, if any does.
    fn includers<'u>(&self, units: &'u [ProjectUnit], limit: usize) -> Vec<Inclusion<'u>> {
        let graph = &self.lookup.projects.graph;
        let through_link = self.link.as_ref().map(|link| graph.includers(&link.path, units, limit));
        through_link
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| graph.includers(self.file, units, limit))
    }

    /// The workspace's database, for a library's header or a generated file that lies outside the workspace.
    fn database_from_afar(&mut self) -> Option<Found> {
        let is_searching =
            self.lookup.config(self.spelled).compile_flags.database == DatabaseSearch::Ancestors;
        if self.is_in_workspace() || !is_searching {
            return None;
        }
        let is_of_use =
            |found: &Found| !self.kind.is_source() || found.database.entries_of(self.file).next().is_some();
        self.lookup.workspace_database().filter(is_of_use)
    }

    /// A header outside the workspace that borrows the workspace's flags needs the workspace's edits to them too.
    fn adopt_library_header(&mut self, found: Option<&Found>) {
        if self.is_in_workspace() || self.kind.is_source() {
            return;
        }
        let workspace = self.lookup.workspace_database().map(|found| found.path);
        if found.map(|found| &found.path) == workspace.as_ref()
            && let Some((root, name)) = self.lookup.spelled_root().zip(self.file.file_name())
            && self.lookup.config(&root.join(name)).compile_flags.edits.len()
                > self.lookup.config(self.spelled).compile_flags.edits.len()
        {
            self.configured_as = root.join(name);
        }
    }

    /// For a file without a command of its own.
    fn add_borrowed(&mut self, found: Option<&Found>) {
        let from_client =
            self.lookup.projects.client_entries(|entries| entries.values().cloned().collect::<Vec<_>>());
        let entries = from_client.iter().chain(found.iter().flat_map(|found| found.database.units()));
        let mut donors: Vec<_> =
            entries.filter(|entry| entry.file.is_c_family() && entry.file.path != self.file).collect();
        let language = self.kind.language();
        donors.sort_by_cached_key(|entry| {
            let is_same_language = language.is_none() || language == entry.file.kind().language();
            Reverse((is_same_language, likeness(self.file, &entry.file.path)))
        });
        let Some(&neighbour) = donors.first() else { return };
        let recent = lock(&self.lookup.projects.recent_sources).clone();
        let recency = |entry: &Entry| recent.iter().position(|open| open.path == entry.file.path);
        donors.sort_by_cached_key(|entry| {
            (recency(entry).unwrap_or(usize::MAX), !is_generated_unity(&entry.file.path))
        });
        if self.kind.is_source() || !self.is_in_workspace() {
            donors.truncate(MOST_UNLIKELY_INCLUDERS);
        }
        self.add_includers(&donors);
        if !self.contexts.is_empty() {
            return;
        }
        // The scan stays out of the system's folders, but a header there was most likely opened from the last file.
        if let Some(&last) =
            donors.first().filter(|entry| !self.is_in_workspace() && recency(entry).is_some())
        {
            let unit = self.lookup.unit(last, true);
            return self.add_includer(
                last,
                &Inclusion { unit: &unit, include_offset: 0, chain: Vec::new(), link: None },
            );
        }
        let subject = Subject::Borrowing(self.kind, neighbour.file.kind());
        self.add(&neighbour.recipe, subject, Origin::Neighbour(neighbour.file.path.clone()));
        self.add_unbuilt_includers();
        if self.kind.language().is_none() {
            let as_cxx = Subject::Borrowing(FileKind::Header(Some(Language::Cxx)), neighbour.file.kind());
            self.add(&neighbour.recipe, as_cxx, Origin::AsCxx);
        }
        if let Some(found) = found.filter(|_| self.is_in_workspace()) {
            let message = format!(
                "{} has no entry in {}, and no file there includes it, so its flags are guessed from {}. Add it to \
                 the build and generate the database again, or give its flags in a .clangd file.",
                self.file.display(),
                found.path.display(),
                neighbour.file.path.display()
            );
            self.lookup.findings.problems.push(Problem::Advice { topic: found.path.clone(), message });
        }
    }

    fn add_fallback(&mut self) {
        let options = &self.lookup.projects.options;
        let root = self.lookup.root.as_deref().filter(|_| options.falls_back_in_root);
        let name = self.link.as_ref().map_or(self.file, |link| &link.path);
        let directory = root.or(name.parent()).unwrap_or(self.file);
        let recipe = Recipe::of_flags(directory, options.fallback_flags.iter().cloned()).into();
        self.add_uniform(&recipe, Origin::Fallback);

        let is_chosen = !options.fallback_flags.is_empty()
            || self.lookup.config(self.spelled).compile_flags != Default::default();
        let is_explained =
            self.lookup.findings.problems.iter().any(|problem| matches!(problem, Problem::Warning(_)));
        if !is_chosen && !is_explained && self.is_in_workspace() {
            let message = format!(
                "No compile_commands.json gives flags for {}, so they are a guess. Generate one with `cmake \
                 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, `meson setup` or `bear -- make`, or list the flags in \
                 compile_flags.txt.",
                self.file.display()
            );
            self.lookup.findings.problems.push(Problem::Advice { topic: PathBuf::new(), message });
        }
    }

    /// For a recipe that serves every file.
    fn add_uniform(&mut self, recipe: &Arc<Recipe>, origin: Origin) {
        if self.kind.is_source() {
            return self.add(recipe, Subject::Any(self.kind, Language::Cxx), origin);
        }
        let recent = lock(&self.lookup.projects.recent_sources).clone();
        let mut near = self.siblings(|path| FileKind::of(path).is_source());
        near.retain(|file| !recent.contains(file));
        let entry = |file| Entry { file, recipe: recipe.clone(), output: None };
        let entries: Vec<_> = recent.into_iter().chain(near).map(entry).collect();
        self.add_includers(&entries.iter().collect::<Vec<_>>());
        let is_included = !self.contexts.is_empty();

        let is_c = |entry: &Entry| entry.file.kind().language() == Some(Language::C);
        let language =
            if !entries.is_empty() && entries.iter().all(is_c) { Language::C } else { Language::Cxx };
        self.add(recipe, Subject::Any(self.kind, language), origin);
        if !is_included {
            self.add_unbuilt_includers();
        }
        self.add(recipe, Subject::Any(self.kind, Language::Cxx), Origin::AsCxx);
    }

    /// The files beside this one and where a library keeps its sources, the most alike first.
    fn siblings(&self, accept: impl Fn(&Path) -> bool) -> Vec<NamedFile> {
        let above = self.spelled.ancestors().skip(1).take(3);
        let own = self.spelled.parent();
        let inside = |folder: &&Path| {
            Some(*folder) == own || self.lookup.root.is_some() && self.lookup.is_in_workspace(folder)
        };
        let folders = above.filter(inside).flat_map(|folder| [folder.into(), folder.join("src")]);
        let files = folders.flat_map(|folder: PathBuf| folder.read_dir().into_iter().flatten().flatten());
        let accepted = files.map(|file| file.path()).filter(|path| accept(path));
        let mut resolver = Resolver::default();
        let mut near: Vec<_> = accepted.take(MOST_SIBLINGS).map(|path| resolver.named(&path)).collect();
        near.sort_by_cached_key(|file| (Reverse(likeness(self.spelled, file.spelling())), file.path.clone()));
        near.dedup();
        near
    }

    /// For a file that no unit includes, such as a part of a header-only library: inside a file near it, with the
    /// flags that were guessed for the file itself.
    fn add_unbuilt_includers(&mut self) {
        let Some(guess) = self.contexts.first().filter(|_| !self.kind.is_source()) else { return };
        let unit = |file: NamedFile| {
            let command = guess.command.clone().through(file.link());
            ProjectUnit { path: file.path, command, is_indexed: false }
        };
        let units: Vec<_> = self.siblings(FileKind::is_c_family).into_iter().map(unit).collect();
        let inclusions = self.includers(&units, 1);
        if let Some(context) = inclusions
            .first()
            .and_then(|found| self.inside(found.unit.clone(), found.include_offset, found.link.clone()))
        {
            self.contexts.insert(usize::from(self.kind != FileKind::Fragment), context);
        }
    }

    fn add_includers(&mut self, mut donors: &[&Entry]) {
        // What a unit's command is made from is watched only if the unit turns out to be an includer.
        let mut scout = Lookup::new(self.lookup.projects);
        for (count, limit) in SCAN_ROUNDS {
            let round = donors.split_off(..count.min(donors.len())).unwrap_or_default();
            let units: Vec<_> = round.iter().map(|entry| scout.unit(entry, false)).collect();
            let inclusions = self.includers(&units, limit);
            for inclusion in &inclusions {
                if let Some(donor) = round.iter().find(|entry| entry.file.path == inclusion.unit.path) {
                    self.add_includer(donor, inclusion);
                }
            }
            if !inclusions.is_empty() {
                return;
            }
        }
    }

    fn add_includer(&mut self, donor: &Entry, inclusion: &Inclusion) {
        let subject = Subject::Borrowing(self.kind, donor.file.kind());
        let link = self.link.clone().or_else(|| inclusion.link.clone());
        let mut alone = self.lookup.command(&self.configured_as, &donor.recipe, subject, true).through(link);
        let (mut unit, mut offset) = (self.lookup.unit(donor, true), Some(inclusion.include_offset));

        // A file that the command itself includes, such as a precompiled header, would come before itself.
        let outermost = inclusion.chain.first().map_or(self.file, PathBuf::as_path);
        if let Some(command) = without_forced(&alone, outermost) {
            alone = command.into();
            unit = ProjectUnit { path: outermost.into(), command: alone.clone(), is_indexed: false };
            let inner = self.lookup.projects.graph.includers(self.file, [&unit], 1);
            offset = inner.first().map(|inner| inner.include_offset);
        }
        let inside = offset.and_then(|offset| self.inside(unit, offset, inclusion.link.clone()));
        let alone = Some(self.context(alone, None, Origin::IncludedBy(donor.file.path.clone())));
        let is_part = match self.kind {
            FileKind::Fragment => true,
            FileKind::Source(_) => !is_generated_unity(&donor.file.path),
            FileKind::Header(_) => false,
        };
        let ordered = if is_part { [inside, alone] } else { [alone, inside] };
        ordered.into_iter().flatten().for_each(|context| self.push(context));
        self.lookup.findings.watched.push(donor.file.path.clone());
    }
}

/// The members of a unity file from CMake or Meson are written to compile apart, and are far quicker to parse so.
fn is_generated_unity(unit: &Path) -> bool {
    let name = unit.file_name().unwrap_or_default().to_string_lossy();
    let folder = unit.parent().unwrap_or(unit);
    folder.ends_with("Unity") && name.starts_with("unity_")
        || name.contains("-unity") && folder.extension() == Some("p".as_ref())
}

/// `command` without its forced includes from `header` on. `None` if it does not force `header`.
fn without_forced(command: &CompileCommand, header: &Path) -> Option<CompileCommand> {
    let (mut flags, mut is_reached) = (Vec::new(), false);
    let mut words = command.flags.iter();
    while let Some(word) = words.next() {
        let forced = if word == "-include" { words.next() } else { None };
        is_reached |= forced.is_some_and(|name| header.ends_with(name) || resolved(name.as_ref()) == header);
        if !is_reached || forced.is_none() {
            flags.extend([word].into_iter().chain(forced).cloned());
        }
    }
    is_reached.then(|| CompileCommand { flags, ..command.clone() })
}

/// A byte that is not UTF-8 becomes one character of one byte, so that offsets stay as they are on disk.
pub fn text_for_parsing(path: &Path) -> Option<Arc<str>> {
    let bytes = std::fs::read(path).ok()?;
    let parts = bytes
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid()].into_iter().chain(chunk.invalid().iter().map(|_| "?")));
    Some(parts.collect::<String>().into())
}
