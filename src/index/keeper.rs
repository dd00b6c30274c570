//! Lends the store to one errand at a time: to load it, to write to it, to survey the disk, or to tidy up.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::shortage::Shortage;

use super::store::Store;
use super::survey::{Survey, Surveyor};
use super::{Reader, pump};
use crate::session::{Owner, Progress, Session, Timer, invalidation};

/// While units are being indexed, their results are written this often.
const WRITE_INTERVAL: Duration = Duration::from_secs(2);
/// Watches miss things, so an index in use is compared with the disk this often.
const SURVEY_INTERVAL: Duration = Duration::from_secs(5);
/// In a large project that is done more rarely, to take no more than one part in this many of the time.
const SURVEY_SHARE: u32 = 100;
const MOST_REPORTS: usize = 500;
/// From a use of the index to that check, so that it does not compete with the request.
const CHECK_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Errand {
    Load,
    Write,
    Survey,
    Tidy,
}

#[derive(Default)]
enum Custody {
    #[default]
    Off,
    Held(Box<Store>),
    Lent(Errand),
}

#[derive(Default)]
pub struct Keeper {
    custody: Custody,
    wants_survey: bool,
    /// What changed during a survey, which may yet find an interest in it.
    changed_meanwhile: Vec<PathBuf>,
    is_untidy: bool,
    /// From the loss of a damaged segment until its units are indexed again.
    pub is_repairing: bool,
    /// What keeps some segments out of the cache.
    pub shortage: Option<Shortage>,
    /// Runs from one write until the next may start.
    write_pause: Option<Timer>,
    /// When use of the index calls for another survey. `None` before the first.
    survey_due: Option<Instant>,
    pub units: usize,
    /// The units that the configuration leaves out.
    pub excluded: Vec<PathBuf>,
    progress: Option<Progress>,
}

impl Keeper {
    pub fn is_off(&self) -> bool {
        matches!(self.custody, Custody::Off)
    }

    pub fn is_loaded(&self) -> bool {
        !matches!(self.custody, Custody::Lent(Errand::Load))
    }

    /// Whether the reader may lack what is on its way.
    pub fn is_behind(&self) -> bool {
        self.wants_survey || matches!(self.custody, Custody::Lent(errand) if errand != Errand::Tidy)
    }
}

pub fn start(session: &mut Session) {
    let folder = super::folder(&session.cache, session.client.root.as_deref(), &session.options);
    (session.index.keeper.wants_survey, session.index.keeper.is_untidy) = (true, true);
    run(session, Errand::Load, move || (Store::open(folder).into(), ()), |_, ()| {});
}

/// Compares the index with the disk and the compile commands, and indexes what differs.
pub fn refresh(session: &mut Session) {
    session.index.keeper.wants_survey = true;
    tend(session);
}

/// Indexes the units that failed again, and stores what could not be stored.
pub fn retry(session: &mut Session) {
    session.index.pump.forget_skipped();
    session.index.keeper.is_untidy = true;
    refresh(session);
}

pub fn files_changed(session: &mut Session, paths: &[PathBuf]) {
    if paths.iter().any(|path| session.index.interest.may_care_about(path)) {
        refresh(session);
    } else if matches!(session.index.keeper.custody, Custody::Lent(Errand::Survey)) {
        session.index.keeper.changed_meanwhile.extend_from_slice(paths);
    }
}

/// A reader for one request. Soon after, the disk is surveyed if that is due or the request met a change.
pub fn read(session: &mut Session) -> Reader {
    let reader = session.index.reader();
    let used = reader.clone();
    session.after(CHECK_DELAY, move |session| {
        let is_due = |due| due <= session.now() || !used.is_sound();
        let is_busy = session.index.is_building() || invalidation::is_gathering(session);
        if !is_busy && session.index.keeper.survey_due.is_some_and(is_due) {
            refresh(session);
        }
        session.offload(|| drop(used), |_, ()| {});
    });
    reader
}

/// Starts the errand that is needed most, if the store is at hand.
pub fn tend(session: &mut Session) {
    let (keeper, pump) = (&mut session.index.keeper, &mut session.index.pump);
    let is_held = matches!(keeper.custody, Custody::Held(_));
    keeper.wants_survey |= is_held && session.projects.uses_others_than(&session.index.interest.databases);
    let is_write_due = keeper.write_pause.is_none() || keeper.wants_survey || pump.left() == 0;
    let errand = match keeper.custody {
        Custody::Off | Custody::Lent(_) => return,
        _ if pump.has_results() && is_write_due => Errand::Write,
        _ if keeper.wants_survey => Errand::Survey,
        _ if pump.is_idle() && keeper.is_untidy => Errand::Tidy,
        _ => return end_progress(session),
    };
    let Custody::Held(mut store) = std::mem::take(&mut keeper.custody) else { return };
    match errand {
        Errand::Write => write(session, store),
        Errand::Survey => survey(session, store),
        _ => {
            keeper.is_untidy = false;
            let tidy = move || {
                store.compact();
                (store, ())
            };
            run(session, Errand::Tidy, tidy, |_, ()| {});
            end_progress(session);
        }
    }
}

fn write(session: &mut Session, mut store: Box<Store>) {
    let pause = session.after(WRITE_INTERVAL, |session| {
        session.index.keeper.write_pause = None;
        tend(session);
    });
    if let Some(earlier) = session.index.keeper.write_pause.replace(pause) {
        session.cancel_timer(earlier);
    }
    session.index.keeper.is_untidy = true;
    let (runs, shards) = session.index.pump.take_results();
    let add = move || {
        store.add(runs, shards);
        (store, ())
    };
    run(session, Errand::Write, add, |session, ()| session.trim_cache());
    pump::feed(session);
}

fn survey(session: &mut Session, mut store: Box<Store>) {
    session.index.keeper.wants_survey = false;
    let (projects, skipped) = (session.projects.clone(), session.index.pump.skipped().clone());
    let libclang = session.scheduler.installation().map(|installation| installation.version.clone());
    let (root, precompiled, began) =
        (session.client.root.clone(), session.cache.precompiled(), session.now());
    let (share, takes_shortcuts) = (session.options.transfer.share, session.options.shortcuts);
    let look = move || {
        let listing = projects.units();
        let surveyor =
            Surveyor { projects: &projects, root, share, skipped, precompiled, takes_shortcuts, libclang };
        let survey = surveyor.survey(&listing, &mut store);
        (store, (survey, listing.problems))
    };
    run(session, Errand::Survey, look, move |session, (survey, problems)| {
        let Survey { wave, units, skipped, excluded, interest, folders } = survey;
        let took = session.now() - began;
        log::log!(
            if wave.is_drained() { log::Level::Debug } else { log::Level::Info },
            "{} of {units} units are to be indexed, found in {took:?}",
            wave.len()
        );
        let due = session.now() + SURVEY_INTERVAL.max(took * SURVEY_SHARE);
        let keeper = &mut session.index.keeper;
        // An editor that waits for the index must hear of it once, even if there is nothing to do.
        let is_news = keeper.units == 0 && units > 0 || !wave.is_drained();
        keeper.wants_survey |= keeper.changed_meanwhile.drain(..).any(|path| interest.may_care_about(&path));
        (keeper.units, keeper.excluded, keeper.survey_due) = (units, excluded, Some(due));
        if is_news && keeper.progress.is_none() {
            session.index.keeper.progress =
                Some(Progress::begin(session, "backgroundIndexProgress", "indexing"));
        }
        let outdated = std::mem::replace(&mut session.index.interest, interest);
        session.watch_folders(folders);
        crate::session::problems::report(session, problems);
        let outdated = (outdated, pump::begin(session, wave, skipped));
        session.offload(|| drop(outdated), |_, ()| {});
    });
}

/// Runs an errand that has the store, and takes the store back with a new reader.
fn run<T: Send + 'static>(
    session: &mut Session,
    errand: Errand,
    work: impl FnOnce() -> (Box<Store>, T) + Send + 'static,
    then: impl FnOnce(&mut Session, T) + 'static,
) {
    session.index.keeper.custody = Custody::Lent(errand);
    let work = move || {
        let (store, value) = work();
        (store.reader(), store.layers(), store, value)
    };
    session.try_offload(work, move |session, done| {
        let Some((reader, layers, mut store, value)) = done else {
            log::error!("The index has stopped, because of a bug in cofferd");
            session.index.keeper.custody = Custody::Off;
            pump::begin(session, Default::default(), Default::default());
            return end_progress(session);
        };
        let outdated = std::mem::replace(&mut session.index.reader, reader);
        let discard = move || {
            drop(outdated);
            // Indexing has ended, and a large project leaves far more free memory behind than it keeps.
            if errand == Errand::Tidy {
                cofferd_worker::os::return_free_memory();
            }
        };
        session.offload(discard, |_, ()| {});
        session.index.layers = layers;
        session.index.keeper.shortage = store.shortage();
        if let (Errand::Write | Errand::Tidy, Some(shortage)) = (errand, session.index.keeper.shortage) {
            session.note_shortage(shortage);
        }
        session.index.keeper.is_repairing |= store.take_loss();
        session.isolate(Owner::Nobody, |session| then(session, value));
        session.index.keeper.custody = Custody::Held(store);
        session.isolate(Owner::Nobody, tend);
    });
}

pub fn report_progress(session: &mut Session) {
    if let Some(progress) = session.index.keeper.progress.take() {
        let (done, total) =
            (session.index.pump.done(), session.index.pump.done() + session.index.pump.left());
        if done.is_multiple_of(total / MOST_REPORTS + 1) {
            progress.report(session, done, total);
        }
        session.index.keeper.progress = Some(progress);
    }
}

fn end_progress(session: &mut Session) {
    let is_building = session.index.is_building();
    session.index.keeper.is_repairing &= is_building;
    if let Some(progress) = session.index.keeper.progress.take_if(|_| !is_building) {
        pump::conclude(session);
        progress.end(session);
    }
}
