//! Turns changes to files and buffers into work to do again.
//!
//! Watches are only a hint, since they run out and miss things. So what a document depends on is also
//! checked on disk when it is used.

mod gathering;
mod readers;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use cofferd_worker::os::Stamp;
use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

use self::gathering::Gathering;
use self::readers::{MANY_HITS, Readers};
use super::{Announcement, Session, Timer, builds};
use crate::project::is_build_folder;

/// A document in use has its files checked this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// While the user types in a header, the files that include it wait this long before they are built again.
const TYPING_PAUSE: Duration = Duration::from_secs(1);
/// By this long after a save, the watch has told of it too.
const WATCH_LAG: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Invalidator {
    gathering: Option<(Timer, Gathering)>,
    /// By what their parses read, or once did.
    dependents: Readers,
    /// By their [`Tracked::settings`].
    configured: Readers,
    tracked: FxHashMap<DocumentId, Tracked>,
    /// When each buffer last changed, for a parse that learns only at its end that it read one.
    buffers: FxHashMap<PathBuf, Instant>,
}

#[derive(Default)]
struct Tracked {
    /// The databases and configuration files that its compile command came from, or would.
    settings: Vec<PathBuf>,
    /// Each file as last seen. A folder counts only as being there.
    stamps: FxHashMap<PathBuf, (bool, Option<Stamp>)>,
    checked_at: Option<Instant>,
    checks_running: u32,
}

impl Invalidator {
    pub(super) fn is_idle(&self) -> bool {
        self.gathering.is_none() && self.tracked.values().all(|tracked| tracked.checks_running == 0)
    }

    pub(super) fn forget(&mut self, id: DocumentId) {
        self.dependents.forget(id);
        self.configured.forget(id);
        self.tracked.remove(&id);
    }
}

/// Files changed on disk; `None` if it is not known which.
pub fn note(session: &mut Session, paths: Option<Vec<PathBuf>>) {
    let (timer, mut gathering) = session
        .invalidator
        .gathering
        .take()
        .map_or_else(|| (None, Gathering::new(session.now)), |(timer, gathering)| (Some(timer), gathering));
    timer.into_iter().for_each(|timer| session.cancel_timer(timer));
    gathering.add(paths, session.now);
    let timer = session.after(gathering.due().saturating_duration_since(session.now), cascade);
    session.invalidator.gathering = Some((timer, gathering));
}

/// The user saved a file, and so waits for the open files that include it.
pub(super) fn saved(session: &mut Session, path: PathBuf) {
    if session.documents.iter().any(|reader| reader.path != path && reader.depends_on(&path)) {
        session.after(WATCH_LAG, cascade);
    }
    note(session, Some(vec![path]));
}

/// Whether files are changing, so that a [`Announcement::FilesChanged`] will follow.
pub fn is_gathering(session: &Session) -> bool {
    session.invalidator.gathering.is_some()
}

fn cascade(session: &mut Session) {
    let Some((timer, gathering)) = session.invalidator.gathering.take() else { return };
    session.cancel_timer(timer);
    let paths = gathering.into_paths();
    let known = paths.as_deref().unwrap_or_default();
    // A build tool may make a database anywhere, also where nobody has looked yet.
    let has_new_database = known.iter().any(|path| may_hold_database(path));
    let Invalidator { dependents, configured, tracked, .. } = &mut session.invalidator;
    let (mut dependencies, mut settings) = (dependents.hits(known), configured.hits(known));
    let (mut to_resolve, mut affected, mut outdated) = (Vec::new(), Vec::new(), Vec::new());
    for document in session.documents.iter_mut() {
        let Some(tracked) = tracked.get_mut(&document.id) else { continue };
        let mut dependencies = dependencies.remove(&document.id).unwrap_or_default();
        let settings = settings.remove(&document.id).unwrap_or_default();
        let is_wholesale = paths.is_none() || dependencies.len().max(settings.len()) == MANY_HITS;
        if is_wholesale || has_new_database || !settings.is_empty() {
            to_resolve.push(document.id);
        }
        // The next check starts from what it finds, rather than report these changes again.
        if is_wholesale {
            outdated.push(std::mem::take(&mut tracked.stamps));
            document.dependency_changed(None, session.now);
        } else {
            dependencies.iter().chain(&settings).for_each(|path| _ = tracked.stamps.remove(*path));
            dependencies.retain(|path| document.depends_on(path) && *path != document.path);
            dependencies.iter().for_each(|path| document.dependency_changed(Some(path), session.now));
        }
        affected.extend((is_wholesale || !dependencies.is_empty()).then_some(document.id));
    }
    if !outdated.is_empty() {
        session.offload(|| drop(outdated), |_, ()| {});
    }
    to_resolve.into_iter().for_each(|id| builds::resolve(session, id));
    affected.into_iter().for_each(|id| session.announce(Announcement::DependencyChanged(id)));
    session.announce(Announcement::FilesChanged(paths));
}

fn may_hold_database(path: &Path) -> bool {
    path.ends_with("compile_commands.json") || path.extension().is_none() && is_build_folder(path)
}

/// What other files see of this buffer has changed.
pub(super) fn buffer_changed(session: &mut Session, id: DocumentId) {
    let Ok(document) = session.documents.get(id) else { return };
    let (path, pause) =
        (document.path.clone(), if document.is_unsaved() { TYPING_PAUSE } else { Duration::ZERO });
    let readers = session.documents.iter_mut().filter(|reader| reader.path != path);
    for reader in readers.filter(|reader| reader.depends_on(&path)) {
        reader.dependency_changed(Some(&path), session.now + pause);
    }
    session.invalidator.buffers.insert(path, session.now);
}

pub(super) fn settings_read(session: &mut Session, id: DocumentId, mut settings: Vec<PathBuf>) {
    let Ok(document) = session.documents.get(id) else { return };
    settings.extend(
        document.contexts.all().iter().filter_map(|context| Some(context.includer.as_ref()?.path.clone())),
    );
    settings.push(document.path.clone());
    session.watch(settings.iter().map(PathBuf::as_path));
    session.invalidator.configured.forget(id);
    session.invalidator.configured.add(id, &settings);
    session.invalidator.tracked.entry(id).or_default().settings = settings;
    check(session, id, None);
}

/// A job that started at `began` has told which files the document depends on. Nobody was watching the new
/// ones meanwhile.
pub(super) fn dependencies_read(session: &mut Session, id: DocumentId, began: Instant) {
    // A source file's buffer is given only to those who are known to include it.
    let withheld = session.documents.iter().filter(|it| it.is_unsaved() && !it.may_be_included());
    let withheld: Vec<_> = withheld.map(|it| it.path.clone()).collect();
    let Ok(document) = session.documents.get_mut(id) else { return };
    let new: Vec<_> = document.dependencies().filter(|path| !document.depends_on(path)).cloned().collect();
    if new.is_empty() {
        return;
    }
    document.note_dependencies();
    session.invalidator.dependents.add(id, &new);
    let was_edited = |path: &&PathBuf| {
        session.invalidator.buffers.get(*path).is_some_and(|edited| *edited >= began)
            || withheld.contains(path)
    };
    let edited: Vec<_> = new.iter().filter(was_edited).filter(|path| **path != document.path).collect();
    edited.into_iter().for_each(|path| document.dependency_changed(Some(path), session.now));
    session.watch(new.iter().map(PathBuf::as_path));
    check(session, id, Some(began));
}

pub(super) fn check_on_use(session: &mut Session, id: DocumentId) {
    let checked_at = session.invalidator.tracked.get(&id).and_then(|tracked| tracked.checked_at);
    if checked_at.is_some_and(|checked| checked + CHECK_INTERVAL <= session.now) {
        check(session, id, None);
    }
}

pub(super) fn check_all(session: &mut Session) {
    cascade(session);
    let ids: Vec<_> = session.invalidator.tracked.keys().copied().collect();
    ids.into_iter().for_each(|id| check(session, id, None));
}

/// Compares a document's files with how they were last seen. One seen for the first time has changed if it was
/// written after `read_at`.
fn check(session: &mut Session, id: DocumentId, read_at: Option<Instant>) {
    let (Ok(document), Some(tracked)) = (session.documents.get(id), session.invalidator.tracked.get_mut(&id))
    else {
        return;
    };
    let paths: Vec<_> = document.dependencies().chain(&tracked.settings).cloned().collect();
    tracked.checked_at = Some(session.now);
    tracked.checks_running += 1;
    let look = |path: PathBuf| {
        let stamp = Stamp::of(&path);
        let is_there = stamp.is_some() || path.exists();
        (path, (is_there, stamp))
    };
    let look_at_all = move || {
        let read_at = read_at.map(|read_at| SystemTime::now() - read_at.elapsed());
        (paths.into_iter().map(look).collect::<FxHashMap<_, _>>(), read_at)
    };
    session.try_offload(look_at_all, move |session, found| {
        let Some(tracked) = session.invalidator.tracked.get_mut(&id) else { return };
        tracked.checks_running -= 1;
        let Some((seen, read_at)) = found else { return };
        let has_changed = |path: &PathBuf, state: &(bool, Option<Stamp>)| match tracked.stamps.get(path) {
            Some(known) => known != state,
            // A folder is among a parse's dependencies only because it was missing.
            None if state.0 && state.1.is_none() => read_at.is_some() && !tracked.settings.contains(path),
            None => state.1.zip(read_at).is_some_and(|(stamp, read_at)| stamp.changed_at() >= read_at),
        };
        let changed: Vec<_> = seen
            .iter()
            .filter(|(path, state)| has_changed(path, state))
            .map(|(path, _)| path.clone())
            .collect();
        tracked.stamps = seen;
        if !changed.is_empty() {
            note(session, Some(changed));
        }
    });
}
