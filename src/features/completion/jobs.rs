//! Joins the planner to the session: makes its jobs from the documents, and carries out its commands.

use std::path::Path;
use std::time::Instant;

use cofferd_worker::protocol::completion::{CompleteJob, ParkJob, Pruning, may_match};
use cofferd_worker::protocol::input::{Base, Digest, DocumentId, ParseInput};
use cofferd_worker::text::{Lead, Site};
use rustc_hash::FxHashMap;

use super::Question;
use super::next_word::NextWord;
use super::planner::{Command, Event, JobKey, Planner, Word};
use super::word_list::{WordKey, includes_of};
use crate::documents::Document;
use crate::schedule::{Priority, Ticket};
use crate::session::{Announcement, Session, Task};

#[derive(Default)]
struct Tickets(FxHashMap<JobKey, Ticket>);

pub fn observe(session: &mut Session, announcement: &Announcement) {
    match *announcement {
        Announcement::Opened(id) => tell(session, Event::Opened(id)),
        Announcement::Edited(id, ref changes) => {
            if let (Some(change), Ok(document)) = (changes.last(), session.documents().get(id)) {
                let (caret, next_word) =
                    (change.inserted().end, NextWord::after(*change, document.text.as_str()));
                tell(session, Event::Edited { document: id, caret, next_word });
            }
        }
        Announcement::Closed(id) => tell(session, Event::Closed(id)),
        Announcement::Analysed(id) => _ = preload(session, id),
        _ => {}
    }
}

fn tell(session: &mut Session, event: Event) {
    with_planner(session, |planner, now| planner.handle(event, now));
}

pub fn with_planner(session: &mut Session, work: impl FnOnce(&mut Planner, Instant)) {
    let now = session.now();
    work(session.state_mut(), now);
    run_commands(session);
}

fn run_commands(session: &mut Session) {
    while let Some(command) = session.state_mut::<Planner>().poll_command() {
        run(session, command);
    }
}

fn run(session: &mut Session, command: Command) -> Option<()> {
    match command {
        Command::Start(key, job, priority) => {
            let work =
                Digest::of(&("completion", &job.input, job.site, job.initial, &job.known, &job.surroundings));
            let task = task(work, &job.input.path.clone(), *job, priority);
            let ticket = session.submit(task, move |session, result| {
                session.state_mut::<Tickets>().0.remove(&key);
                tell(session, Event::Done(key, result));
            });
            session.state_mut::<Tickets>().0.insert(key, ticket);
        }
        Command::Raise(key) => {
            let ticket = *session.state::<Tickets>()?.0.get(&key)?;
            session.set_priority(ticket, Priority::High);
        }
        Command::Cancel(key) => {
            let ticket = session.state_mut::<Tickets>().0.remove(&key)?;
            session.release(ticket);
        }
        Command::OfferParking(id, caret) => {
            let input = session.parse_input(session.documents().get(id).ok()?, caret)?;
            with_planner(session, |planner, now| planner.park(id, input, now));
        }
        Command::Park(input) => {
            let task =
                task(Digest::of(&("park", &input)), &input.path.clone(), ParkJob(*input), Priority::Low);
            session.submit(task, |_, _| {});
        }
        Command::OfferPrefetch(id, caret) => prefetch(session, id, caret)?,
        Command::RejectBase(id, base) => session.document_mut(id).ok()?.bases.reject(&base),
        Command::WakeAt(time) => {
            session
                .after(time.saturating_duration_since(session.now()), |session| tell(session, Event::Woken));
        }
    }
    Some(())
}

/// A file's jobs go to one worker, which keeps what they share.
pub fn task<J>(input: Digest, path: &Path, job: J, priority: Priority) -> Task<J> {
    Task { job, priority, subject: path.into(), input, affinity: Some(Digest::of(path)) }
}

/// `None` while there is nothing to complete over.
pub fn input(session: &Session, id: DocumentId, site: Site) -> Option<ParseInput> {
    let document = session.documents().get(id).ok()?;
    match site.lead {
        // These need no headers, and are typed just when the preamble is changing.
        Lead::Hash | Lead::Include(_) | Lead::Pragma(_) => {
            Some(ParseInput { includer: None, ..document.input(None, None, Vec::new())? })
        }
        _ => session.parse_input(document, site.start),
    }
}

/// Has the word's list made if need be, and returns its key.
pub fn list(session: &mut Session, question: &Question, input: ParseInput, priority: Priority) -> WordKey {
    let key = WordKey::of(question, &input);
    let (planner, documents, _) = session.split_state::<Planner>();
    if let Ok(document) = documents.get(question.document) {
        planner.list(key, priority, || {
            let word = Word { key, question: question.clone(), includes: includes_of(question, document) };
            (word, job(document, input, question.site, key.initial()))
        });
    }
    run_commands(session);
    key
}

fn prefetch(session: &mut Session, id: DocumentId, caret: u32) -> Option<()> {
    let question = Question::at(session.documents().get(id).ok()?, caret)?;
    let is_code =
        matches!(question.site.lead, Lead::Plain | Lead::Case | Lead::Member(_) | Lead::Qualifier(_));
    if is_code && question.site.start == caret {
        // Outside a function body it costs too much to do on a guess, and so does a list of all that modules export.
        let is_member = matches!(question.site.lead, Lead::Member(_));
        let is_cheap =
            |input: &ParseInput| input.focus.is_some() && (is_member || !input.command.loads_modules());
        let input = input(session, id, question.site).filter(is_cheap)?;
        list(session, &question, input, Priority::Low);
    }
    Some(())
}

/// Lists the scope in the middle of a document in view, in which most of it is likely to lie.
fn preload(session: &mut Session, id: DocumentId) -> Option<()> {
    let document = session.documents().get(id).ok().filter(|document| document.takes_shortcuts())?;
    session.documents().view.since(id)?;
    let preamble = Base::Preamble(document.bases.ready()?.preamble.record.clone());
    if session.state::<Planner>().is_some_and(|planner| planner.has_preloaded(id, &preamble)) {
        return None;
    }
    let (bodies, text) = (&document.analysis().structure.bodies, document.text.as_str());
    let middle = || Some(memchr::memrchr(b';', text.as_bytes().get(..text.len() / 2)?)? as u32 + 1);
    let start = bodies.get(bodies.len() / 2).map(|body| body.span.start + 1).or_else(middle)?;
    let input = session.parse_input(document, start).filter(|input| input.base == Some(preamble))?;
    let job = job(document, input, Site { start, lead: Lead::Plain }, Some(CompleteJob::NO_NAME));
    with_planner(session, |planner, _| planner.preload(id, job));
    Some(())
}

fn job(document: &Document, input: ParseInput, site: Site, initial: Option<u8>) -> CompleteJob {
    let offers_locals = matches!(site.lead, Lead::Plain | Lead::Case);
    let is_offered = |name: &str| offers_locals && initial.is_none_or(|initial| may_match(name, initial));
    let pruning =
        if input.focus.is_some() { document.pruning(site.start, is_offered) } else { Pruning::default() };
    let surroundings = document.surroundings(site.start);
    CompleteJob { input, site, initial, known: Vec::new(), pruning, surroundings }
}
