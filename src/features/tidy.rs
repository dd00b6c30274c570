//! Decides when clang-tidy runs: after the compiler's own diagnostics are out, and not while the user types.

use std::time::Duration;

use cofferd_worker::protocol::changes::{TidyJob, TidyReport};
use cofferd_worker::protocol::input::{Digest, DocumentId};
use rustc_hash::FxHashMap;

use crate::lsp::types::MessageType;
use crate::schedule::{Failure, Priority, Ticket};
use crate::session::{Announcement, Feature, Session, Task, Timer};

pub const FEATURE: Feature = Feature { observe, is_settled, ..Feature::EMPTY };

/// How long typing must have paused.
const PAUSE: Duration = Duration::from_millis(700);
/// How often a run that is due looks whether the file's parse has ended.
const PARSE_WAIT: Duration = Duration::from_millis(100);

#[derive(Default)]
struct State {
    runs: FxHashMap<DocumentId, Run>,
    is_not_installed: bool,
}

#[derive(Clone, Copy)]
enum Run {
    Planned(Timer),
    Started(Ticket),
}

/// Whether `sync` need not wait for clang-tidy.
fn is_settled(session: &Session) -> bool {
    session.state::<State>().is_none_or(|state| state.runs.is_empty())
}

fn observe(session: &mut Session, announcement: &Announcement) {
    if !session.options().clang_tidy || session.state_mut::<State>().is_not_installed {
        return;
    }
    match announcement {
        &Announcement::Configured(id) => plan(session, id, Duration::ZERO),
        &Announcement::Edited(id, _) => plan(session, id, PAUSE),
        &Announcement::Saved(id)
            if !matches!(session.state_mut::<State>().runs.get(&id), Some(Run::Started(_))) =>
        {
            plan(session, id, Duration::ZERO)
        }
        &Announcement::Closed(id) => cancel(session, id),
        &Announcement::DependencyChanged(id) => plan(session, id, PAUSE),
        Announcement::FilesChanged(Some(paths)) if paths.iter().any(|path| path.ends_with(".clang-tidy")) => {
            let open: Vec<_> = session.documents().iter().map(|document| document.id).collect();
            open.into_iter().for_each(|id| plan(session, id, PAUSE));
        }
        Announcement::SyncRequested => {
            for (id, run) in session.state_mut::<State>().runs.clone() {
                match run {
                    Run::Planned(_) => plan(session, id, Duration::ZERO),
                    Run::Started(ticket) => session.set_priority(ticket, Priority::High),
                }
            }
        }
        _ => {}
    }
}

fn cancel(session: &mut Session, id: DocumentId) {
    match session.state_mut::<State>().runs.remove(&id) {
        Some(Run::Planned(timer)) => session.cancel_timer(timer),
        Some(Run::Started(ticket)) => session.release(ticket),
        None => {}
    }
}

fn plan(session: &mut Session, id: DocumentId, delay: Duration) {
    cancel(session, id);
    let timer = session.after(delay, move |session| start(session, id));
    session.state_mut::<State>().runs.insert(id, Run::Planned(timer));
}

fn start(session: &mut Session, id: DocumentId) {
    let Ok(document) = session.documents().get(id) else { return cancel(session, id) };
    if !document.is_settled() {
        return plan(session, id, PARSE_WAIT);
    }
    // clang-tidy parses the file alone, and what defeats Clang would defeat it too.
    let config = &document.config.diagnostics;
    let is_wanted = document.failure().is_none() && !config.suppresses(None);
    let context = document.contexts.current().filter(|context| is_wanted && context.includer.is_none());
    let Some((context, scratch)) = context.zip(session.cache().folder("tidy")) else {
        return finish(session, id, Ok(TidyReport::Findings(Vec::new())));
    };
    let job = TidyJob {
        path: document.path.clone(),
        spelling: document.spelling(),
        text: document.text.shared(),
        // A parse's command also names the modules that the file imports.
        command: session
            .parse_input(document, 0)
            .map_or_else(|| context.command.clone(), |input| input.command),
        overlays: session.documents().overlays_for(document),
        checks: config.tidy.checks.clone(),
        options: config.tidy.options.clone(),
        scratch,
    };
    let input =
        Digest::of(&("tidy", &job.path, &job.text, &job.command, &job.overlays, &job.checks, &job.options));
    let priority = if session.is_syncing() { Priority::High } else { Priority::Low };
    let task = Task { subject: job.path.clone(), job, priority, input, affinity: None };
    let ticket = session.submit(task, move |session, result| finish(session, id, result));
    session.state_mut::<State>().runs.insert(id, Run::Started(ticket));
}

fn finish(session: &mut Session, id: DocumentId, result: Result<TidyReport, Failure>) {
    session.state_mut::<State>().runs.remove(&id);
    let findings = match result {
        Ok(TidyReport::Findings(findings)) => findings,
        Ok(TidyReport::NotInstalled(advice)) => {
            session.state_mut::<State>().is_not_installed = true;
            session.show_once(MessageType::Info, &format!("{advice} To do without it, pass --clang-tidy=0."));
            Vec::new()
        }
        Err(failure) => {
            session.show_once(MessageType::Warning, &failure.to_string());
            Vec::new()
        }
    };
    if let Ok(document) = session.document_mut(id) {
        document.findings = findings;
    }
}
