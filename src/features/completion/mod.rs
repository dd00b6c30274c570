//! Completion and signature help.
//!
//! A worker lists the candidates once for each word. Every key then filters and ranks that list here.

pub mod fuzzy;
mod items;
mod offers;
mod signatures;
mod snippets;
mod unincluded;
mod usage;
mod words;

use std::path::Path;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::completion::{PrimeJob, Signatures};
use cofferd_worker::protocol::input::{Base, Digest, DocumentId, ParseInput};
use cofferd_worker::syntax::site;
use cofferd_worker::text::{Lead, Site, Span};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::documents::{Document, Text};
use crate::lsp::rpc::Params;
use crate::lsp::types::{self, CompletionOptions, SignatureHelpOptions};
use crate::schedule::Priority;
use crate::session::{Announcement, Feature, Outcome, Session, Step, Task, Timer, reply};
pub use unincluded::spell_include;
use words::{Word, WordKey, Words};

/// How long after opening a file its preamble may still be one that is only being looked up.
const LOOKUP_TIME: Duration = Duration::from_millis(400);
/// How long to wait for a completion that has to read headers, before answering from the text.
const PROVISIONAL_PATIENCE: Duration = Duration::from_millis(400);
/// The pause after an edit in which the next word is anticipated.
const HESITATION: Duration = Duration::from_millis(100);
/// How long after an edit the request that goes with it has come, if there is one.
const REQUEST_LAG: Duration = Duration::from_millis(20);
/// How often a head start is renewed during typing.
const PRIMING_INTERVAL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(60);

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/completion" => Some(complete),
        "textDocument/signatureHelp" => Some(signatures::help),
        _ => None,
    },
    advertise: |_, server| {
        let trigger_characters = Some(types::strings(&[".", "<", ">", ":", "\"", "/", "*"]));
        server.lsp.completion_provider = Some(CompletionOptions {
            trigger_characters,
            resolve_provider: Some(false),
            ..Default::default()
        });
        let trigger_characters = Some(types::strings(&["(", ")", "{", "}", "<", ">", ","]));
        server.lsp.signature_help_provider =
            Some(SignatureHelpOptions { trigger_characters, ..Default::default() });
    },
    observe,
    ..Feature::EMPTY
};

#[derive(Default)]
pub struct State {
    words: Words,
    opened: FxHashMap<DocumentId, Instant>,
    /// The work that follows the last edit, on the guess that a completion will.
    guesses: Vec<Timer>,
    /// The function in which a worker was last given a head start, and when.
    primed: Option<(DocumentId, u32, Instant)>,
    last_help: Option<(Digest, Signatures)>,
}

impl State {
    /// Notes a job that leaves a head start behind. Returns whether the last one did not leave the same.
    fn needs_priming(&mut self, id: DocumentId, input: &ParseInput, now: Instant) -> bool {
        let Some(body) = input.focus.as_ref().map(|focus| focus.region.start) else { return false };
        let is_primed =
            self.primed.is_some_and(|it| (it.0, it.1) == (id, body) && now - it.2 < PRIMING_INTERVAL);
        if !is_primed {
            self.primed = Some((id, body, now));
        }
        !is_primed
    }
}

fn observe(session: &mut Session, announcement: &Announcement) {
    let now = session.now();
    match *announcement {
        Announcement::Opened(id) => drop(session.states.get_mut::<State>().opened.insert(id, now)),
        Announcement::Analysed(id) => drop(words::prepare(session, id)),
        Announcement::Edited(id, ref changes) => {
            let caret = changes.last().map(|change| change.inserted().end);
            std::mem::take(&mut session.states.get_mut::<State>().guesses)
                .into_iter()
                .for_each(|it| session.cancel_timer(it));
            if let Some(caret) = caret {
                session.states.get_mut::<State>().guesses = vec![
                    session.after(REQUEST_LAG, move |session| _ = prime(session, id, caret)),
                    session.after(HESITATION, move |session| _ = anticipate(session, id, caret)),
                ];
            }
        }
        Announcement::Closed(id) => {
            session.states.get_mut::<State>().opened.remove(&id);
            words::forget(session, id);
        }
        _ => {}
    }
}

/// A completion, in the text as it was when it was asked for.
struct Question {
    document: DocumentId,
    text: Text,
    site: Site,
    caret: u32,
}

impl Question {
    fn typed(&self) -> &str {
        Span::new(self.site.start, self.caret).of(self.text.as_str())
    }

    /// The text after the caret.
    fn rest(&self) -> &str {
        self.text.as_str().get(self.caret as usize..).unwrap_or_default()
    }
}

#[derive(Deserialize)]
struct CompletionParams {
    context: Option<Context>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    trigger_character: Option<String>,
}

fn complete(session: &mut Session, params: Params) -> Outcome {
    let (id, caret) = session.caret(params)?;
    let trigger = params.parse::<CompletionParams>()?.context.and_then(|context| context.trigger_character);
    let document = session.documents.get(id)?;
    let site = site_at(document, caret);
    let Some(site) = site.filter(|&site| trigger.is_none_or(|trigger| site::is_triggered_by(site, &trigger)))
    else {
        return reply(&items::List::default());
    };
    let question = Question { document: id, text: document.text.clone(), site, caret };
    if let Some(input) = input(session, id, site) {
        return ask(session, question, input);
    }
    let revision = document.revision();
    let opened = session.states.get::<State>().and_then(|state| state.opened.get(&id));
    let open_for = opened.map(|&opened| session.now() - opened);
    let patience = LOOKUP_TIME.saturating_sub(open_for.unwrap_or_default());
    Step::until(
        move |session| input(session, id, site).is_some(),
        patience,
        move |session, _| {
            let is_current = session.documents.get(id)?.revision() == revision;
            match input(session, id, site).filter(|_| is_current) {
                Some(input) => ask(session, question, input),
                None => answer(session, &question, None),
            }
        },
    )
}

/// Gives completions in the edited function a head start.
fn prime(session: &mut Session, id: DocumentId, caret: u32) -> Option<()> {
    let input = session.parse_input(session.documents.get(id).ok()?, caret)?;
    let (now, state) = (session.now(), session.states.get_mut::<State>());
    if !state.needs_priming(id, &input, now) || !state.words.is_idle() {
        return None;
    }
    let task = task(Digest::of(&("prime", &input)), &input.path.clone(), PrimeJob(input), Priority::Low);
    session.submit(task, |_, _| {});
    Some(())
}

/// A file's jobs go to one worker, which keeps what they share.
fn task<J>(input: Digest, path: &Path, job: J, priority: Priority) -> Task<J> {
    Task { job, priority, subject: path.into(), input, affinity: Some(Digest::of(path)) }
}

/// Lists the names for a word that may start at the caret, so that its first letter need not wait for Clang.
fn anticipate(session: &mut Session, id: DocumentId, caret: u32) -> Option<()> {
    // A list that is being made may be one that a request waits for.
    let document =
        session.documents.get(id).ok().filter(|_| session.states.get_mut::<State>().words.is_idle())?;
    let site = site_at(document, caret).filter(|site| site.lead == Lead::Plain && site.start == caret)?;
    let question = Question { document: id, text: document.text.clone(), site, caret };
    // Outside a function body it costs too much to do on a guess.
    let input = input(session, id, site).filter(|input| input.focus.is_some())?;
    let key = WordKey::of(&question, &input);
    session
        .states
        .get_mut::<State>()
        .words
        .get(key)
        .is_none()
        .then(|| words::list(session, &question, input, key, Priority::Low))
}

fn site_at(document: &Document, caret: u32) -> Option<Site> {
    site::at(document.text.as_str().as_bytes(), lexing_start(document, caret), caret)
}

/// The last known body, so that a long file costs no more than a short one.
fn lexing_start(document: &Document, caret: u32) -> u32 {
    let bodies = &document.analysis().structure.bodies;
    let before = bodies.partition_point(|body| body.span.start < caret).checked_sub(1);
    let text = document.text.as_str().as_bytes();
    let brace = before.and_then(|index| bodies.get(index)).map(|body| body.span.start);
    brace.filter(|&brace| text.get(brace as usize) == Some(&b'{')).unwrap_or(0)
}

fn input(session: &Session, id: DocumentId, site: Site) -> Option<ParseInput> {
    let document = session.documents.get(id).ok()?;
    match site.lead {
        // These need no headers, and are typed just when the preamble is changing.
        Lead::Hash | Lead::Include(_) | Lead::Pragma(_) => {
            Some(ParseInput { includer: None, ..document.input(None, None, Vec::new())? })
        }
        _ => session.parse_input(document, site.start),
    }
}

fn ask(session: &mut Session, question: Question, input: ParseInput) -> Outcome {
    let key = WordKey::of(&question, &input);
    if session.states.get_mut::<State>().words.get(key).is_some() {
        return answer(session, &question, Some(key));
    }
    let patience = if let Some(Base::Layer(_)) = input.base { PROVISIONAL_PATIENCE } else { PATIENCE };
    words::list(session, &question, input, key, Priority::High);
    Step::until(
        move |session| session.states.get::<State>().is_none_or(|state| !state.words.is_listing(key)),
        patience,
        move |session, _| answer(session, &question, Some(key)),
    )
}

/// Answers from the word's list if that is there, and else from the text.
fn answer(session: &Session, question: &Question, key: Option<WordKey>) -> Outcome {
    let document = session.documents.get(question.document)?;
    let guessed;
    let word = match key.and_then(|key| session.states.get::<State>()?.words.get(key)) {
        Some(word) => word,
        None => {
            guessed = Word::guessed(question, document);
            &guessed
        }
    };
    let style = items::Style::of(session, &document.config);
    let index = session.index_reader();
    let unincluded = unincluded::find(question, word, document, &index);
    let (bundles, is_cut) = offers::best(question, word, &unincluded, &style, &index);
    let is_incomplete = is_cut || word.reach.is_some();
    reply(&items::list(question, &bundles, &style, is_incomplete || word.is_guessed))
}
