//! Carries out each document's plan: finding its compile command, building its preamble, and parsing it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::analysis::{CompileJob, Compiled, ParseId};
use cofferd_worker::protocol::input::{Digest, DocumentId};
use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::preamble::{Preamble, PreambleJob, Provided};
use cofferd_worker::protocol::structure::{Focus, Refuted};
use rustc_hash::FxHashMap;

use super::{Announcement, Owner, Progress, Session, Task, invalidation, snapshots, steps, stopgaps};
use crate::cache;
use crate::cache::Pin;
use crate::documents::{Change, Document, Footing, Need, Order, Parse, Ready};
use crate::modules;
use crate::modules::Demand;
use crate::project::Resolution;
use crate::schedule::{Failure, Priority};

/// Finding a compile command usually takes a millisecond. After this long the user is shown a progress bar.
const SLOW_RESOLUTION: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Builds {
    /// The documents whose compile commands are being looked up, and whether they must be again afterwards.
    resolving: FxHashMap<DocumentId, bool>,
    progress: Option<Progress>,
    next_deadline: Option<Instant>,
    parses: u64,
    pub preambles_built: u64,
    pub preambles_reused: u64,
}

impl Builds {
    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline
    }

    pub(super) fn is_idle(&self) -> bool {
        self.resolving.is_empty()
    }
}

impl Session {
    pub fn builds(&self) -> &Builds {
        &self.builds
    }
}

pub fn opened(session: &mut Session, id: DocumentId) {
    session.scheduler.document_opened(id, session.now);
    resolve(session, id);
    session.announce(Announcement::Opened(id));
}

pub fn edited(session: &mut Session, id: DocumentId, changes: Vec<Change>) {
    if !changes.is_empty() {
        session.scheduler.document_edited(id, session.now);
        let lacks_command = session.documents.get(id).is_ok_and(|it| !it.meets(Need::Setup));
        // The last look-up failed.
        if lacks_command && !session.builds.resolving.contains_key(&id) {
            resolve(session, id);
        }
        steps::document_edited(session, id, &changes);
        invalidation::buffer_changed(session, id);
        invalidation::check_on_use(session, id);
        session.announce(Announcement::Edited(id, changes));
    }
}

pub fn saved(session: &mut Session, id: DocumentId) {
    let Ok(document) = session.documents.get_mut(id) else { return };
    // The disk is read in a moment, in case the editor wrote something else.
    let has_changed = document.set_saved(Some(Document::measure(document.text.as_str().as_bytes())));
    let path = document.path.clone();
    invalidation::saved(session, path);
    if has_changed {
        snapshots::store(session, id);
    }
    session.announce(Announcement::Saved(id));
}

pub fn close(session: &mut Session, id: DocumentId) {
    if session.documents.get(id).is_ok_and(Document::is_unsaved) {
        invalidation::buffer_changed(session, id);
    }
    let Some(mut document) = session.documents.close(id) else { return };
    document.outdate();
    document.abandoned.iter().chain(&document.bases.building).for_each(|&ticket| session.release(ticket));
    document
        .abandoned_claims
        .iter()
        .chain(&document.imports.building)
        .for_each(|&claim| modules::release(session, claim));
    session.scheduler.document_closed(id, session.now);
    session.invalidator.forget(id);
    session.announce(Announcement::Closed(id));
}

pub(super) fn unbound(session: &mut Session, id: DocumentId) {
    if let Ok(document) = session.documents.get_mut(id) {
        document.parses.forget_asts();
    }
}

/// Looks up the compile commands of every open document again.
pub fn resolve_all(session: &mut Session) {
    let ids: Vec<_> = session.documents.iter().map(|document| document.id).collect();
    ids.into_iter().for_each(|id| resolve(session, id));
}

/// Looks up a document's compile commands and configuration, and what its file holds on disk.
pub(super) fn resolve(session: &mut Session, id: DocumentId) {
    session.isolate(Owner::Document(id), |session| start_resolving(session, id));
}

fn start_resolving(session: &mut Session, id: DocumentId) {
    let Ok(document) = session.documents.get(id) else { return };
    if let Some(must_repeat) = session.builds.resolving.get_mut(&id) {
        *must_repeat = true;
        return;
    }
    session.builds.resolving.insert(id, false);
    let (projects, path) = (session.projects.clone(), document.spelling());
    let look_up = move || {
        let saved = path
            .is_file()
            .then(|| std::fs::read(&path).ok())
            .flatten()
            .map(|bytes| Document::measure(&bytes));
        (projects.resolve(&path), saved)
    };
    let slow = session.after(SLOW_RESOLUTION, |session| {
        if session.builds.progress.is_none() {
            session.builds.progress =
                Some(Progress::begin(session, "cofferd/project", "loading the project"));
        }
    });
    session.try_offload(look_up, move |session, found| {
        session.cancel_timer(slow);
        let must_repeat = session.builds.resolving.remove(&id) == Some(true);
        match (found, session.documents.get_mut(id)) {
            (Some((resolution, saved)), Ok(document)) => {
                if document.set_saved(saved) {
                    invalidation::buffer_changed(session, id);
                    snapshots::store(session, id);
                }
                configure(session, id, resolution);
            }
            (None, Ok(document)) => {
                document.fail("cofferd could not find this file's compile command; see its log".into())
            }
            (_, Err(_)) => {}
        }
        if must_repeat {
            resolve(session, id);
        }
        if let Some(progress) = session.builds.progress.take_if(|_| session.builds.resolving.is_empty()) {
            progress.end(session);
        }
    });
}

fn configure(session: &mut Session, id: DocumentId, resolution: Resolution) {
    let Resolution { contexts, config, watched, problems, .. } = resolution;
    let Ok(document) = session.documents.get_mut(id) else { return };
    let is_reconfigured = config != document.config;
    if config.diagnostics != document.config.diagnostics {
        document.outdate();
    }
    document.config = config;
    let has_new_command = document.set_contexts(contexts);
    if has_new_command || is_reconfigured {
        session.announce(Announcement::Configured(id));
    }
    invalidation::settings_read(session, id, watched);
    super::problems::report(session, problems);
}

/// Starts whatever the documents' plans call for now.
pub(super) fn start(session: &mut Session) {
    session.builds.next_deadline = None;
    let is_job_awaited = session.requests.is_job_awaited();
    let ids: Vec<_> = session.documents.iter().map(|document| document.id).collect();
    for id in ids {
        session.isolate(Owner::Document(id), |session| follow_plan(session, id, is_job_awaited));
    }
}

fn follow_plan(session: &mut Session, id: DocumentId, is_job_awaited: bool) {
    let mut needs = steps::needs(session, id);
    let Ok(document) = session.documents.get_mut(id) else { return };
    needs.retain(|&need| need != Need::Setup && !document.meets(need));
    let (abandoned, orders) =
        (std::mem::take(&mut document.abandoned), document.plan(&needs, is_job_awaited, session.now));
    let claims = std::mem::take(&mut document.abandoned_claims);
    if let Some(ticket) =
        document.bases.building.filter(|_| document.preamble_priority(&needs) == Priority::High)
    {
        session.scheduler.set_priority(ticket, Priority::High, session.now);
    }
    abandoned.into_iter().for_each(|ticket| session.release(ticket));
    claims.into_iter().for_each(|claim| modules::release(session, claim));
    for order in orders {
        match order {
            Order::Preamble(priority) => build_preamble(session, id, priority),
            Order::Modules => build_modules(session, id),
            Order::Focused(focus, footing) => parse(session, id, Some(focus), footing),
            Order::Full(footing) => parse(session, id, None, footing),
            Order::Wait(due) => {
                session.builds.next_deadline =
                    Some(session.builds.next_deadline.map_or(due, |next| next.min(due)));
                None
            }
        };
    }
}

fn build_modules(session: &mut Session, id: DocumentId) -> Option<()> {
    let document = session.documents.get(id).ok()?;
    let demand = Demand {
        path: document.path.clone(),
        command: document.contexts.current()?.command.clone(),
        declarations: document.imports.declarations().clone(),
        overlays: session.documents.overlays_for(document),
    };
    let began = session.now;
    let claim = modules::require(session, demand, Priority::High, move |session, supply| {
        if let Ok(document) = session.documents.get_mut(id) {
            document.install_modules(supply);
            invalidation::dependencies_read(session, id, began);
        }
    });
    session.documents.get_mut(id).ok()?.imports.building = Some(claim);
    Some(())
}

fn build_preamble(session: &mut Session, id: DocumentId, priority: Priority) -> Option<()> {
    let document = session.documents.get(id).ok()?;
    let (context, text): (_, Arc<str>) = (document.contexts.current()?, document.directives()?.into());
    let Some(cache) = session.cache.precompiled() else {
        session.documents.get_mut(id).ok()?.bases.abandon(text);
        session.announce(Announcement::PreambleReady);
        return None;
    };
    let job = PreambleJob {
        cache,
        path: context.includer.as_ref().map_or(&document.path, |includer| &includer.path).clone(),
        text: text.clone(),
        command: context.command.clone(),
        overlays: session.documents.overlays_for(document),
        damaged: document.bases.damaged(),
    };
    let (overlays, input) = (job.overlays.clone(), Digest::of(&(&job, document.bases.suspicions())));
    let task = Task { job, priority, subject: document.path.clone(), input, affinity: None };
    let began = session.now;
    let ticket = session.submit(task, move |session, result| {
        let Ok(document) = session.documents.get_mut(id) else { return };
        document.bases.building = None;
        match result {
            Ok(Provided::Building) => document.bases.abandon(text),
            Ok(Provided::Ready(preamble)) => {
                install_preamble(session, id, Ready::new(text, preamble, overlays), began)
            }
            Err(Failure::Job(error)) => {
                log::warn!("{} is parsed without a preamble: {error}", document.path.display());
                document.bases.abandon(text);
                document.outdate();
            }
            Err(Failure::NoClang(why)) => document.fail(why),
            Err(failure) => document.defeat_preamble(text, failure.to_string()),
        }
    });
    session.on_partial::<PreambleJob>(ticket, move |session, _| _ = stopgaps::find(session, id));
    session.documents.get_mut(id).ok()?.bases.building = Some(ticket);
    Some(())
}

fn install_preamble(session: &mut Session, id: DocumentId, mut ready: Ready, began: Instant) {
    let Preamble { was_cached, image, record, .. } = &ready.preamble;
    *(if *was_cached {
        &mut session.builds.preambles_reused
    } else {
        &mut session.builds.preambles_built
    }) += 1;
    if !was_cached {
        session.trim_cache();
    }
    ready.pin = Pin::new(image, record).ok();
    let Ok(document) = session.documents.get_mut(id) else { return };
    // One that was built from a buffer in mid-typing will never be asked for again.
    let is_spent = |old: &&Ready| !old.overlays.is_empty() && old.preamble.record != ready.preamble.record;
    let spent = document
        .bases
        .ready()
        .filter(is_spent)
        .map(|old| [old.preamble.image.clone(), old.preamble.record.clone()]);
    if document.bases.install(ready) {
        document.outdate();
    }
    if let Some(files) = spent {
        session.offload(move || cache::evict(&files), |_, _| {});
    }
    invalidation::dependencies_read(session, id, began);
    snapshots::store(session, id);
    session.announce(Announcement::PreambleReady);
}

fn parse(session: &mut Session, id: DocumentId, focus: Option<Focus>, footing: Footing) -> Option<()> {
    let document = session.documents.get(id).ok()?;
    session.builds.parses += 1;
    focus.iter().for_each(|it| log::debug!("a parse is focused on {:?}, {:?}", it.part, it.narrowing));
    let (window, is_full) = (focus.as_ref().and_then(|focus| document.window(focus)), focus.is_none());
    let parse =
        Parse { id: ParseId(session.builds.parses), revision: document.revision(), focus: window, footing };
    let job = CompileJob {
        document: id,
        parse: parse.id,
        is_perishable: is_full && document.can_focus(),
        input: document.input(
            parse.footing.base().cloned(),
            focus,
            session.documents.overlays_for(document),
        )?,
        include_policy: document.config.include_policy(),
    };
    // The parse's id is left out, so that the scheduler knows a poisonous text again.
    let input = Digest::of(&(id, &job.input));
    let task = Task { job, priority: Priority::High, subject: document.path.clone(), input, affinity: None };
    let (parse_id, began) = (parse.id, session.now);
    let ticket = session.submit(task, move |session, result| end_parse(session, id, parse_id, began, result));
    session.on_partial::<CompileJob>(ticket, move |session, compiled| {
        let skim = stopgaps::judge_skim(session, id, began);
        if let Ok(document) = session.documents.get_mut(id) {
            document.take(parse_id, compiled, skim);
        }
    });
    session.documents.get_mut(id).ok()?.parse_started(parse, ticket);
    if is_full {
        snapshots::restore(session, id);
    }
    Some(())
}

fn end_parse(
    session: &mut Session,
    id: DocumentId,
    parse: ParseId,
    began: Instant,
    result: Result<Compiled, Failure>,
) {
    let skim = stopgaps::judge_skim(session, id, began);
    let Ok(document) = session.documents.get_mut(id) else { return };
    let failure = result.map(|compiled| document.take(parse, compiled, skim)).err();
    let Some(parse) = document.parses.ended(parse) else { return };
    if matches!(failure, Some(Failure::Job(JobError::BadBase | JobError::Failed(_))))
        && document.doubt_modules()
    {
        return;
    }
    match (failure, parse.footing.base()) {
        (None, _) => {
            // A preamble that is being built must be the first to tell of its files, since it read them first.
            if parse.focus.is_none() && document.bases.building.is_none() {
                document.parse_time = session.now - began;
                invalidation::dependencies_read(session, id, began);
                snapshots::store(session, id);
            }
            if session.documents.get(id).is_ok_and(Document::is_analysed) {
                session.announce(Announcement::Analysed(id));
            }
        }
        // It was cut short for a newer edit, whose own parse follows.
        (Some(Failure::Job(JobError::Stopped)), _) => {}
        (Some(Failure::Job(JobError::BadBase)), Some(base)) => document.bases.reject(base),
        (Some(Failure::Job(JobError::Refuted(refuted))), _) => {
            document.parses.refute(parse.revision, refuted)
        }
        // Only the real text over its own preamble can be blamed.
        (Some(_), _) if parse.focus.is_some() => document.parses.refute(parse.revision, Refuted::Focus),
        (Some(_), Some(base)) if !parse.is_exact() => document.bases.reject(base),
        (Some(failure), _) => document.fail_at(parse.revision, failure.to_string()),
    }
}
