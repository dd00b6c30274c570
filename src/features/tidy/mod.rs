//! Runs clang-tidy when the `planner` says so, and keeps its findings with the document.

mod planner;
#[cfg(test)]
mod tests;

use std::time::Instant;

use cofferd_worker::protocol::changes::{TidyJob, TidyReport};
use cofferd_worker::protocol::diagnostic::Diagnostic;
use cofferd_worker::protocol::input::{Digest, DocumentId};

use self::planner::{Next, Planner, Readiness, Reason};
use crate::documents::Documents;
use crate::lsp::types::MessageType;
use crate::schedule::{Failure, Priority, Ticket};
use crate::session::{Announcement, Feature, Session, Task, Timer};

pub const FEATURE: Feature = Feature { observe, flush: advance, ..Feature::EMPTY };

#[derive(Default)]
struct State {
    planner: Planner,
    job: Option<Ticket>,
    alarm: Option<(Instant, Timer)>,
    is_not_installed: bool,
}

fn observe(session: &mut Session, announcement: &Announcement) {
    let (now, is_on) = (session.now(), session.options().clang_tidy);
    let (State { planner, is_not_installed, .. }, documents, _) = session.split_state::<State>();
    if !is_on || *is_not_installed {
        return;
    }
    match *announcement {
        Announcement::Opened(_) | Announcement::Analysed(_) => planner.note_activity(now),
        Announcement::Configured(id) => planner.outdate_inputs(id, Reason::Opened),
        Announcement::Edited(id, _) => {
            planner.note_activity(now);
            planner.outdate(id, Reason::Edited);
        }
        Announcement::Saved(id) => planner.saved(id),
        Announcement::Closed(id) => planner.forget(id),
        Announcement::DependencyChanged(id) => planner.outdate_inputs(id, Reason::Edited),
        Announcement::FilesChanged(Some(ref paths)) if paths.iter().any(|it| it.ends_with(".clang-tidy")) => {
            documents.ids().into_iter().for_each(|id| planner.outdate_inputs(id, Reason::Opened));
        }
        _ => {}
    }
}

fn advance(session: &mut Session) {
    loop {
        let now = session.now();
        let (state, documents, _) = session.split_state::<State>();
        match state.planner.next(|id| readiness(documents, id), now) {
            Next::Start(id, reason) => start(session, id, reason),
            Next::Cancel => state.job.take().into_iter().for_each(|ticket| session.release(ticket)),
            Next::Wait(time) => return set_alarm(session, time),
        }
    }
}

fn readiness(documents: &Documents, id: DocumentId) -> Option<Readiness> {
    let document = documents.get(id).ok()?;
    Some(Readiness {
        is_parsed: document.is_settled() || document.is_diagnosed() && document.exact_base().is_some(),
        is_settled: document.is_settled(),
        in_view_since: documents.view.since(id),
    })
}

/// The timer only brings on a turn of the loop, in which [`advance`] is called.
fn set_alarm(session: &mut Session, time: Option<Instant>) {
    if session.state_mut::<State>().alarm.map(|(set_for, _)| set_for) != time {
        let alarm = time.map(|time| (time, session.after(time - session.now(), |_| {})));
        if let Some((_, timer)) = std::mem::replace(&mut session.state_mut::<State>().alarm, alarm) {
            session.cancel_timer(timer);
        }
    }
}

fn start(session: &mut Session, id: DocumentId, reason: Reason) {
    let Some(job) = job(session, id, reason) else {
        return finish(session, Ok(TidyReport::Findings { found: Vec::new(), left_out: Vec::new() }));
    };
    let input = Digest::of(&("tidy", &job.input, &job.checks, &job.options));
    let task = Task { subject: job.input.path.clone(), job, priority: Priority::Low, input, affinity: None };
    session.state_mut::<State>().job = Some(session.submit(task, finish));
}

/// `None` if the document is not to be checked.
fn job(session: &Session, id: DocumentId, reason: Reason) -> Option<TidyJob> {
    let document = session.documents().get(id).ok()?;
    let config = &document.config.diagnostics;
    // What defeats Clang would defeat clang-tidy too.
    if document.failure().is_some() || config.suppresses(None) || session.state::<State>()?.is_not_installed {
        return None;
    }
    let has_many_headers = document.bases.ready().is_some_and(|it| it.has_many_headers());
    let uses_preamble = has_many_headers && document.takes_shortcuts() && reason != Reason::LeftOut;
    let base = document.exact_base().flatten().filter(|_| uses_preamble);
    let input = document.input(base, None, session.documents().overlays_for(document))?;
    Some(TidyJob {
        input: Some(input).filter(|input| input.includer.is_none())?,
        spelling: document.spelling(),
        checks: config.tidy.checks.clone(),
        options: config.tidy.options.clone(),
        scratch: session.cache().folder("tidy")?,
    })
}

fn finish(session: &mut Session, result: Result<TidyReport, Failure>) {
    let (found, left_out) = match result {
        Ok(TidyReport::Findings { found, left_out }) => (found, left_out),
        Ok(TidyReport::NotInstalled(advice)) => {
            session.state_mut::<State>().is_not_installed = true;
            session.show_once(MessageType::Info, &format!("{advice} To do without it, pass --clang-tidy=0."));
            Default::default()
        }
        Err(failure) => {
            session.show_once(MessageType::Warning, &failure.to_string());
            Default::default()
        }
    };
    let (now, state) = (session.now(), session.state_mut::<State>());
    state.job = None;
    if let Some(id) = state.planner.finished(!left_out.is_empty(), now)
        && let Ok(document) = session.document_mut(id)
    {
        let was_left_out = |it: &Diagnostic| it.code.as_ref().is_some_and(|check| left_out.contains(check));
        document.findings.retain(was_left_out);
        document.findings.extend(found);
        document.findings.sort_by_key(|finding| finding.span.start);
    }
}
