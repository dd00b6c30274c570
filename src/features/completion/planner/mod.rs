//! Decides which completion jobs run, and keeps their results for the keys that follow.
//!
//! Nothing here does I/O or reads a clock. Events and the time go in, and commands come out.
//!
//! Three kinds of work are done before anyone asks. A document's usual scope is *preloaded* once it has a preamble.
//! Just after an edit a worker *parks* a completion in the edited function. And the list for a word that may start at
//! the caret is *prefetched*: at once if one is likely, and else in a pause.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::num::NonZero;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cofferd_worker::headers::include_block::IncludeBlock;
use cofferd_worker::protocol::completion::{Candidates, CompleteJob, Scope, Signatures};
use cofferd_worker::protocol::input::{Base, Digest, DocumentId, ParseInput};
use cofferd_worker::protocol::job::JobError;
use lru::LruCache;
use rustc_hash::FxHashMap;

use super::Question;
use super::next_word::NextWord;
use super::word_list::{WordKey, WordList};
use crate::schedule::{Failure, Priority};

/// How long after opening a file its preamble may still be one that is only being looked up in the cache.
const LOOKUP_TIME: Duration = Duration::from_millis(400);
/// By this long after an edit, the request that goes with it has come, if there is one.
const PARKING_DELAY: Duration = Duration::from_millis(20);
const PREFETCH_DELAY: Duration = Duration::from_millis(300);
/// How often a parked completion is renewed during typing.
const PARKING_INTERVAL: Duration = Duration::from_secs(1);
/// Each takes a few megabytes in a file that includes much.
const SCOPES_KEPT: NonZero<usize> = NonZero::new(8).unwrap();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobKey(u64);

pub enum Event {
    Opened(DocumentId),
    Edited {
        document: DocumentId,
        caret: u32,
        next_word: NextWord,
    },
    Closed(DocumentId),
    Done(JobKey, Result<Candidates, Failure>),
    /// The time of a [`Command::WakeAt`] has come.
    Woken,
}

pub enum Command {
    /// To be answered by [`Event::Done`], unless it is cancelled.
    Start(JobKey, Box<CompleteJob>, Priority),
    /// A request now waits for the job.
    Raise(JobKey),
    Cancel(JobKey),
    /// Asks for a call of [`Planner::park`] with the input at this caret.
    OfferParking(DocumentId, u32),
    Park(Box<ParseInput>),
    /// Asks for a call of [`Planner::list`], if a word may start at this caret.
    OfferPrefetch(DocumentId, u32),
    /// A worker could not use this base.
    RejectBase(DocumentId, Base),
    WakeAt(Instant),
}

/// What a word's list is made from, beside the worker's answer.
pub struct Word {
    pub key: WordKey,
    pub question: Question,
    pub includes: IncludeBlock,
}

struct Running {
    document: DocumentId,
    base: Option<Base>,
    /// The scopes that the worker was told to leave out. They are held, in case the cache drops them meanwhile.
    known: Vec<Rc<Scope>>,
}

struct CachedScope {
    document: DocumentId,
    base: Option<Base>,
    scope: Rc<Scope>,
}

struct LastEdit {
    document: DocumentId,
    caret: u32,
    /// Each is `None` once it has passed.
    park_at: Option<Instant>,
    prefetch_at: Option<Instant>,
}

struct Parked {
    document: DocumentId,
    body: u32,
    since: Instant,
}

pub struct Planner {
    last_list: Option<(WordKey, Rc<WordList>)>,
    /// The list being made. It goes on when its request is cancelled, since the next key needs the same list.
    listing: Option<(JobKey, Word)>,
    running: FxHashMap<JobKey, Running>,
    jobs_started: u64,
    scopes: LruCache<Digest, CachedScope>,
    /// The base over which each document's usual scope was preloaded.
    preloaded: FxHashMap<DocumentId, (Option<Base>, JobKey)>,
    opened: FxHashMap<DocumentId, Instant>,
    last_edit: Option<LastEdit>,
    parked: Option<Parked>,
    last_signatures: Option<(Digest, Signatures)>,
    commands: VecDeque<Command>,
}

impl Default for Planner {
    fn default() -> Self {
        Self {
            last_list: None,
            listing: None,
            running: FxHashMap::default(),
            jobs_started: 0,
            scopes: LruCache::new(SCOPES_KEPT),
            preloaded: FxHashMap::default(),
            opened: FxHashMap::default(),
            last_edit: None,
            parked: None,
            last_signatures: None,
            commands: VecDeque::new(),
        }
    }
}

impl Planner {
    pub fn handle(&mut self, event: Event, now: Instant) {
        match event {
            Event::Opened(id) => drop(self.opened.insert(id, now)),
            Event::Edited { document, caret, next_word } => {
                let park_at = now + PARKING_DELAY;
                let prefetch_at = match next_word {
                    NextWord::Likely => Some(park_at),
                    NextWord::Possible => Some(now + PREFETCH_DELAY),
                    NextWord::Unlikely => None,
                };
                self.last_edit = Some(LastEdit { document, caret, park_at: Some(park_at), prefetch_at });
                self.commands.push_back(Command::WakeAt(park_at));
            }
            Event::Closed(id) => self.close(id),
            Event::Done(job, result) => {
                self.finish(job, result);
                self.work_ahead(now);
            }
            Event::Woken => self.work_ahead(now),
        }
    }

    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    pub fn word_list(&self, key: WordKey) -> Option<Rc<WordList>> {
        self.last_list.as_ref().filter(|(last, _)| last.serves(key)).map(|(_, list)| list.clone())
    }

    pub fn is_listing(&self, key: WordKey) -> bool {
        self.listing.as_ref().is_some_and(|(_, word)| word.key.serves(key))
    }

    /// How long a request should wait for a document's first base, before it answers from the text.
    pub fn patience_for_base(&self, id: DocumentId, now: Instant) -> Duration {
        LOOKUP_TIME.saturating_sub(self.opened.get(&id).map_or(Duration::ZERO, |&opened| now - opened))
    }

    /// Has a word's list made, unless it is there or on its way. Only then is `describe` called.
    pub fn list(&mut self, key: WordKey, priority: Priority, describe: impl FnOnce() -> (Word, CompleteJob)) {
        match &self.listing {
            _ if self.word_list(key).is_some() => {}
            Some((job, word)) if word.key.serves(key) => {
                self.commands.extend((priority == Priority::High).then_some(Command::Raise(*job)));
            }
            _ => {
                if let Some((outdated, _)) = self.listing.take() {
                    self.cancel(outdated);
                }
                let (word, job) = describe();
                self.listing = Some((self.start(word.question.document, job, priority), word));
            }
        }
    }

    pub fn has_preloaded(&self, id: DocumentId, base: &Base) -> bool {
        self.preloaded.get(&id).is_some_and(|(over, _)| over.as_ref() == Some(base))
    }

    /// Runs a job only for the scope that it lists, in place of any other such job. What the document had over other
    /// bases is dropped.
    pub fn preload(&mut self, id: DocumentId, job: CompleteJob) {
        let base = job.input.base.clone();
        self.drop_scopes(|cached| cached.document == id && cached.base != base);
        let unfinished = self.preloaded.extract_if(|_, (_, job)| self.running.contains_key(job));
        unfinished.collect::<Vec<_>>().into_iter().for_each(|(_, (_, job))| self.cancel(job));
        let job = self.start(id, job, Priority::Low);
        self.preloaded.insert(id, (base, job));
    }

    /// Parks a completion in the function that `input` is focused on, unless another job leaves one there.
    pub fn park(&mut self, id: DocumentId, input: ParseInput, now: Instant) {
        if self.note_parked(id, &input, now) && self.listing.is_none() {
            self.commands.push_back(Command::Park(input.into()));
        }
    }

    /// Notes a job that leaves a completion parked. False if one was parked there a moment ago.
    pub fn note_parked(&mut self, document: DocumentId, input: &ParseInput, now: Instant) -> bool {
        let Some(body) = input.focus.as_ref().map(|focus| focus.region.start) else { return false };
        let is_there =
            |it: &Parked| (it.document, it.body) == (document, body) && now - it.since < PARKING_INTERVAL;
        let is_new = !self.parked.as_ref().is_some_and(is_there);
        if is_new {
            self.parked = Some(Parked { document, body, since: now });
        }
        is_new
    }

    /// The last signature help, if it was for the same `argument`.
    pub fn signatures(&self, argument: Digest) -> Option<&Signatures> {
        self.last_signatures.as_ref().filter(|(last, _)| *last == argument).map(|(_, found)| found)
    }

    pub fn keep_signatures(&mut self, argument: Option<Digest>, found: Signatures) {
        self.last_signatures = argument.zip(Some(found));
    }

    fn work_ahead(&mut self, now: Instant) {
        let Some(edit) = &mut self.last_edit else { return };
        // A prefetch would cancel the list being made, for which a request may be waiting.
        if self.listing.is_none() && edit.prefetch_at.take_if(|at| *at <= now).is_some() {
            self.commands.push_back(Command::OfferPrefetch(edit.document, edit.caret));
        }
        // This comes second, since a prefetch leaves a completion parked too.
        if edit.park_at.take_if(|at| *at <= now).is_some() {
            self.commands.push_back(Command::OfferParking(edit.document, edit.caret));
            self.commands.extend(edit.prefetch_at.filter(|&at| at > now).map(Command::WakeAt));
        }
    }

    fn start(&mut self, document: DocumentId, mut job: CompleteJob, priority: Priority) -> JobKey {
        let cached = self.scopes.iter().map(|(_, cached)| cached).filter(|it| it.document == document);
        let known: Vec<_> = cached.map(|cached| cached.scope.clone()).collect();
        job.known = known.iter().map(|scope| scope.key).collect();
        self.jobs_started += 1;
        let key = JobKey(self.jobs_started);
        self.running.insert(key, Running { document, base: job.input.base.clone(), known });
        self.commands.push_back(Command::Start(key, job.into(), priority));
        key
    }

    fn cancel(&mut self, job: JobKey) {
        self.commands.extend(self.running.remove(&job).map(|_| Command::Cancel(job)));
    }

    fn finish(&mut self, job: JobKey, result: Result<Candidates, Failure>) {
        let Some(Running { document, base, known: mut scopes }) = self.running.remove(&job) else { return };
        let word = self.listing.take_if(|(listing, _)| *listing == job).map(|(_, word)| word);
        if word.is_some() {
            self.last_list = None;
        }
        let mut found = match result {
            Ok(found) => found,
            Err(Failure::Job(JobError::BadBase)) => {
                return self.commands.extend(base.map(|base| Command::RejectBase(document, base)));
            }
            Err(_) => return,
        };
        scopes.extend(found.scopes.drain(..).map(Rc::new));
        let used = found.visible.iter().flat_map(|it| [Some(it.around), it.offered]).flatten();
        for scope in used.filter_map(|key| scopes.iter().find(|scope| scope.key == key)) {
            self.scopes.put(scope.key, CachedScope { document, base: base.clone(), scope: scope.clone() });
        }
        if let Some(Word { key, question, includes }) = word {
            self.last_list = Some((key, Rc::new(WordList::new(&question, found, &scopes, includes))));
        }
    }

    fn close(&mut self, id: DocumentId) {
        self.opened.remove(&id);
        self.last_list = None;
        self.drop_scopes(|cached| cached.document == id);
        let listing = self.listing.take_if(|(_, word)| word.question.document == id).map(|(job, _)| job);
        let preloading = self.preloaded.remove(&id).map(|(_, job)| job);
        listing.into_iter().chain(preloading).for_each(|job| self.cancel(job));
    }

    fn drop_scopes(&mut self, is_dead: impl Fn(&CachedScope) -> bool) {
        let dead: Vec<_> = self.scopes.iter().filter(|(_, it)| is_dead(it)).map(|(&key, _)| key).collect();
        dead.iter().for_each(|key| drop(self.scopes.pop(key)));
    }
}
