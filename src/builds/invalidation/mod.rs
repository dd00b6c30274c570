//! Turns changes to files and buffers into work to do again.
//!
//! Watches are only a hint, since they run out and miss things. So what a document depends on is also
//! checked on disk when it is used.

mod batch;
mod dependents;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

use self::batch::Batch;
use self::dependents::{Dependents, MANY_HITS};
use super::disk::{FileState, FileStates};
use super::{Builds, Command, DiskWork};
use crate::documents::Documents;
use crate::project::is_build_folder;

/// A document in use has its files checked this often.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// While the user types in a header, the files that include it wait this long before they are built again.
pub(super) const TYPING_PAUSE: Duration = Duration::from_secs(1);
/// By this long after a save, the watch has told of it too.
const WATCH_LAG: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Invalidator {
    /// The changes that were not acted on yet.
    batch: Option<Batch>,
    /// By what their parses read, or once did.
    by_input: Dependents,
    /// By their [`DocumentFiles::settings`].
    by_setting: Dependents,
    files: FxHashMap<DocumentId, DocumentFiles>,
    /// When each buffer last changed, for a parse that learns only at its end that it read one.
    buffers: FxHashMap<PathBuf, Instant>,
}

#[derive(Default)]
struct DocumentFiles {
    /// The databases and configuration files that its compile command came from, or would.
    settings: Vec<PathBuf>,
    last_seen: FxHashMap<PathBuf, FileState>,
    checked_at: Option<Instant>,
    checks_running: u32,
}

impl DocumentFiles {
    /// A file that is seen for the first time has changed if it was written after `read_at`.
    fn has_changed(&self, path: &PathBuf, state: FileState, read_at: Option<SystemTime>) -> bool {
        match (self.last_seen.get(path), state, read_at) {
            (Some(&known), ..) => known != state,
            // A folder is among a parse's dependencies only because it was missing.
            (None, FileState::Folder, Some(_)) => !self.settings.contains(path),
            (None, FileState::File(stamp), Some(read_at)) => stamp.changed_at() >= read_at,
            (None, ..) => false,
        }
    }
}

impl Invalidator {
    pub fn is_idle(&self) -> bool {
        self.batch.is_none() && self.files.values().all(|files| files.checks_running == 0)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.batch.as_ref().map(Batch::due)
    }

    pub fn forget(&mut self, id: DocumentId) {
        self.by_input.forget(id);
        self.by_setting.forget(id);
        self.files.remove(&id);
    }
}

impl Builds {
    /// Files changed on disk; `None` if it is not known which.
    pub fn files_changed(&mut self, paths: Option<Vec<PathBuf>>, now: Instant) {
        self.invalidator.batch.get_or_insert_with(|| Batch::new(now)).add(paths, now);
    }

    /// A request or an edit is about this document.
    pub fn used(&mut self, documents: &mut Documents, id: DocumentId, now: Instant) {
        documents.note_use(id, now);
        let checked_at = self.invalidator.files.get(&id).and_then(|files| files.checked_at);
        if checked_at.is_some_and(|checked| checked + CHECK_INTERVAL <= now) {
            self.start_check(documents, id, None, now);
        }
    }

    /// Acts on all changes now, and looks for any that were missed.
    pub fn check_all(&mut self, documents: &mut Documents, now: Instant) {
        self.apply_changes(documents, now);
        for id in documents.ids() {
            self.start_check(documents, id, None, now);
        }
    }

    /// The user saved a file, and so waits for the open files that include it.
    pub(super) fn file_saved(&mut self, documents: &Documents, path: PathBuf, now: Instant) {
        let batch = self.invalidator.batch.get_or_insert_with(|| Batch::new(now));
        if documents.iter().any(|reader| reader.path != path && reader.depends_on(&path)) {
            batch.hurry(now + WATCH_LAG);
        }
        batch.add(Some(vec![path]), now);
    }

    pub(super) fn apply_changes(&mut self, documents: &mut Documents, now: Instant) {
        let Some(batch) = self.invalidator.batch.take() else { return };
        let paths = batch.into_paths();
        let known = paths.as_deref().unwrap_or_default();
        // A build tool may make a database anywhere, also where nobody has looked yet.
        let has_new_database = known.iter().any(|path| may_hold_database(path));
        let mut input_hits = self.invalidator.by_input.hits(known);
        let mut setting_hits = self.invalidator.by_setting.hits(known);
        let (mut to_look_up, mut outdated) = (Vec::new(), Vec::new());
        for document in documents.iter_mut() {
            let Some(files) = self.invalidator.files.get_mut(&document.id) else { continue };
            let mut inputs = input_hits.remove(&document.id).unwrap_or_default();
            let settings = setting_hits.remove(&document.id).unwrap_or_default();
            let is_wholesale = paths.is_none() || inputs.len().max(settings.len()) == MANY_HITS;
            // The next check starts from what it finds, rather than report these changes again.
            if is_wholesale {
                outdated.push(std::mem::take(&mut files.last_seen));
                document.dependency_changed(None, now);
            } else {
                inputs.iter().chain(&settings).for_each(|path| _ = files.last_seen.remove(*path));
                inputs.retain(|path| document.depends_on(path) && *path != document.path);
                inputs.iter().for_each(|path| document.dependency_changed(Some(path), now));
            }
            if is_wholesale || !inputs.is_empty() {
                self.commands.push_back(Command::DependencyChanged(document.id));
            }
            if is_wholesale || has_new_database || !settings.is_empty() {
                to_look_up.push(document.id);
            }
        }
        if !outdated.is_empty() {
            self.commands.push_back(Command::Free(Box::new(outdated)));
        }
        to_look_up.into_iter().for_each(|id| self.look_up(documents, id, now));
        self.commands.push_back(Command::FilesChanged(paths));
    }

    /// What other files see of this buffer has changed. If it is unsaved, they are built again no sooner than `due`.
    pub(super) fn buffer_changed(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        due: Instant,
        now: Instant,
    ) {
        let Ok(document) = documents.get(id) else { return };
        let rebuild_at = if document.is_unsaved() { due } else { now };
        let path = document.path.clone();
        for reader in documents.iter_mut().filter(|reader| reader.path != path && reader.depends_on(&path)) {
            reader.dependency_changed(Some(&path), rebuild_at);
        }
        self.invalidator.buffers.insert(path, now);
    }

    /// A lookup has told which files the document's compile command depends on.
    pub(super) fn settings_read(
        &mut self,
        documents: &Documents,
        id: DocumentId,
        mut settings: Vec<PathBuf>,
        now: Instant,
    ) {
        let Ok(document) = documents.get(id) else { return };
        let includers = document.contexts.all().iter().filter_map(|context| context.includer.as_ref());
        settings.extend(includers.map(|includer| includer.path.clone()));
        settings.push(document.path.clone());
        self.commands.push_back(Command::WatchFiles(settings.clone()));
        self.invalidator.by_setting.forget(id);
        self.invalidator.by_setting.add(id, &settings);
        self.invalidator.files.entry(id).or_default().settings = settings;
        self.start_check(documents, id, None, now);
    }

    /// A job that started at `began` has told which files the document depends on. Nobody was watching the new
    /// ones meanwhile.
    pub(super) fn dependencies_read(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        began: Instant,
        now: Instant,
    ) {
        // A source file's buffer is given only to those who are known to include it.
        let withheld = documents.iter().filter(|it| it.is_unsaved() && !it.may_be_included());
        let withheld: Vec<_> = withheld.map(|it| it.path.clone()).collect();
        let Ok(document) = documents.get_mut(id) else { return };
        let new: Vec<_> =
            document.dependencies().filter(|path| !document.depends_on(path)).cloned().collect();
        if new.is_empty() {
            return;
        }
        document.note_dependencies();
        self.invalidator.by_input.add(id, &new);
        for path in &new {
            let was_edited = self.invalidator.buffers.get(path).is_some_and(|edited| *edited >= began);
            if (was_edited || withheld.contains(path)) && *path != document.path {
                document.dependency_changed(Some(path), now);
            }
        }
        self.commands.push_back(Command::WatchFiles(new));
        self.start_check(documents, id, Some(began), now);
    }

    /// Compares a document's files with how they were last seen.
    fn start_check(&mut self, documents: &Documents, id: DocumentId, read_at: Option<Instant>, now: Instant) {
        let (Ok(document), Some(files)) = (documents.get(id), self.invalidator.files.get_mut(&id)) else {
            return;
        };
        let paths = document.dependencies().chain(&files.settings).cloned().collect();
        files.checked_at = Some(now);
        files.checks_running += 1;
        self.commands.push_back(Command::UseDisk(DiskWork::CheckFiles { document: id, paths, read_at }));
    }

    pub(super) fn finish_check(&mut self, id: DocumentId, found: Option<FileStates>, now: Instant) {
        let Some(files) = self.invalidator.files.get_mut(&id) else { return };
        files.checks_running -= 1;
        let Some(FileStates { states, read_at }) = found else { return };
        let changed = states.iter().filter(|&(path, &state)| files.has_changed(path, state, read_at));
        let changed: Vec<_> = changed.map(|(path, _)| path.clone()).collect();
        files.last_seen = states;
        if !changed.is_empty() {
            self.files_changed(Some(changed), now);
        }
    }
}

fn may_hold_database(path: &Path) -> bool {
    path.ends_with("compile_commands.json") || path.extension().is_none() && is_build_folder(path)
}
