//! Which completion jobs run and when, on a fake clock.

use std::sync::Arc;

use cofferd_worker::protocol::completion::{Sorts, Surroundings, VisibleScopes};
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::protocol::structure::{Focus, Part};
use cofferd_worker::text::{Encoding, Language, Lead, Site, Span};

use super::*;
use crate::documents::Text;

const FILE: DocumentId = DocumentId(1);
const INSTANT: Duration = Duration::from_millis(1);

struct World {
    planner: Planner,
    now: Instant,
    /// The jobs that were started, the latest last.
    started: Vec<(JobKey, Box<CompleteJob>)>,
    wake_times: Vec<Instant>,
}

fn preamble(name: &str) -> Option<Base> {
    Some(Base::Preamble(name.into()))
}

/// Focused on a body that starts at `body`.
fn input(body: u32) -> ParseInput {
    let (root, directory, compiler, flags, links) = Default::default();
    let command =
        CompileCommand { root, directory, compiler, flags, links, language: Language::C, is_header: false };
    let focus = Focus::new(Part::Body { end: 100, open_scopes: 0 }, Span::new(body, 100));
    let whole = ParseInput::new("/nowhere/a.c".into(), "".into(), Arc::new(command));
    ParseInput { base: preamble("first"), focus: Some(focus), ..whole }
}

fn job(input: ParseInput) -> CompleteJob {
    let (site, surroundings) = (Site { start: 0, lead: Lead::Plain }, Surroundings::default());
    CompleteJob { input, site, initial: None, known: Vec::new(), pruning: Default::default(), surroundings }
}

/// The last word of `text`, with the caret after it.
fn word(text: &str) -> Word {
    let site = Site { start: text.rfind(' ').map_or(0, |space| space as u32 + 1), lead: Lead::Plain };
    let (caret, text) = (text.len() as u32, Text::new(text.into(), Encoding::Utf8));
    let question = Question { document: FILE, text, site, caret };
    Word { key: WordKey::of(&question, &input(0)), question, includes: IncludeBlock::default() }
}

/// An answer that refers to one scope, and brings it along if it `is_new`.
fn in_scope(key: u64, is_new: bool) -> Candidates {
    let key = Digest(key);
    Candidates {
        visible: Some(VisibleScopes { around: key, offered: Some(key), sorts: Sorts::all() }),
        scopes: is_new.then(|| Scope { key, ..Scope::default() }).into_iter().collect(),
        ..Candidates::default()
    }
}

impl World {
    fn new() -> Self {
        Self { planner: Planner::default(), now: Instant::now(), started: Vec::new(), wake_times: Vec::new() }
    }

    fn tell(&mut self, event: Event) -> Vec<String> {
        self.planner.handle(event, self.now);
        self.commands()
    }

    fn commands(&mut self) -> Vec<String> {
        let mut told = Vec::new();
        while let Some(command) = self.planner.poll_command() {
            match command {
                Command::Start(key, job, priority) => {
                    told.push(format!("start {} {priority:?}", key.0));
                    self.started.push((key, job));
                }
                Command::Raise(key) => told.push(format!("raise {}", key.0)),
                Command::Cancel(key) => told.push(format!("cancel {}", key.0)),
                Command::OfferParking(_, caret) => told.push(format!("offer parking at {caret}")),
                Command::Park(_) => told.push("park".into()),
                Command::OfferPrefetch(_, caret) => told.push(format!("offer prefetch at {caret}")),
                Command::RejectBase(_, base) => told.push(format!("reject {base:?}")),
                Command::WakeAt(time) => self.wake_times.push(time),
            }
        }
        told
    }

    /// Wakes the planner only at the times that it has asked for.
    fn wait(&mut self, time: Duration) -> Vec<String> {
        let (end, mut told) = (self.now + time, Vec::new());
        while let Some(due) = self.wake_times.iter().copied().min().filter(|&due| due <= end) {
            self.wake_times.retain(|&time| time != due);
            self.now = due.max(self.now);
            told.extend(self.tell(Event::Woken));
        }
        self.now = end;
        told
    }

    fn edit(&mut self, caret: u32, next_word: NextWord) {
        self.tell(Event::Edited { document: FILE, caret, next_word });
    }

    fn list(&mut self, text: &str, priority: Priority) -> Vec<String> {
        self.planner.list(word(text).key, priority, || (word(text), job(input(0))));
        self.commands()
    }

    fn park(&mut self, body: u32) -> Vec<String> {
        self.planner.park(FILE, input(body), self.now);
        self.commands()
    }

    fn preload(&mut self, base: &str) -> Vec<String> {
        self.planner.preload(FILE, job(ParseInput { base: preamble(base), ..input(0) }));
        self.commands()
    }

    fn finish_last(&mut self, result: Result<Candidates, Failure>) -> Vec<String> {
        let (key, _) = self.started.last().unwrap();
        self.tell(Event::Done(*key, result))
    }

    fn known_to_last(&self) -> &[Digest] {
        &self.started.last().unwrap().1.known
    }

    fn has_list(&self, text: &str) -> bool {
        self.planner.word_list(word(text).key).is_some()
    }
}

const NOTHING: [&str; 0] = [];

#[test]
fn one_job_serves_every_key_of_a_word() {
    let mut world = World::new();
    assert_eq!(world.list("x = a", Priority::High), ["start 1 High"]);
    assert!(world.planner.is_listing(word("x = ab").key));
    world.finish_last(Ok(Candidates::default()));
    assert_eq!(world.list("x = abc", Priority::High), NOTHING);
    assert!(world.has_list("x = Abc") && !world.has_list("x = b") && !world.has_list("y = a"));
}

#[test]
fn a_prefetched_list_serves_any_first_letter_and_is_raised_when_asked_for() {
    let mut world = World::new();
    assert_eq!(world.list("x = ", Priority::Low), ["start 1 Low"]);
    assert_eq!(world.list("x = a", Priority::High), ["raise 1"]);
    world.finish_last(Ok(Candidates::default()));
    assert!(world.has_list("x = a") && world.has_list("x = b"));
}

#[test]
fn the_next_word_cancels_the_list_of_the_last_and_its_late_answer_is_ignored() {
    let mut world = World::new();
    world.list("a", Priority::High);
    assert_eq!(world.list("a b", Priority::High), ["cancel 1", "start 2 High"]);
    world.tell(Event::Done(JobKey(1), Ok(Candidates::default())));
    assert!(!world.has_list("a") && world.planner.is_listing(word("a b").key));
}

#[test]
fn work_ahead_waits_for_a_pause_after_the_last_edit() {
    let mut world = World::new();
    world.edit(5, NextWord::Possible);
    assert_eq!(world.wait(PARKING_DELAY - INSTANT), NOTHING);
    world.edit(6, NextWord::Possible);
    assert_eq!(world.wait(PARKING_DELAY - INSTANT), NOTHING);
    assert_eq!(world.wait(INSTANT), ["offer parking at 6"]);
    assert_eq!(world.wait(PREFETCH_DELAY - PARKING_DELAY - INSTANT), NOTHING);
    assert_eq!(world.wait(INSTANT), ["offer prefetch at 6"]);
    assert_eq!(world.wait(Duration::from_secs(60)), NOTHING);
    assert!(world.wake_times.is_empty());
}

#[test]
fn work_ahead_never_displaces_a_list_that_is_being_made() {
    let mut world = World::new();
    world.edit(1, NextWord::Possible);
    world.list("a", Priority::High);
    assert_eq!(world.wait(PREFETCH_DELAY), ["offer parking at 1"]);
    assert_eq!(world.park(0), NOTHING);
    assert_eq!(world.finish_last(Ok(Candidates::default())), ["offer prefetch at 1"]);
}

#[test]
fn a_likely_word_is_prefetched_without_a_pause_and_an_unlikely_one_never() {
    let mut world = World::new();
    world.edit(1, NextWord::Likely);
    assert_eq!(world.wait(PARKING_DELAY), ["offer prefetch at 1", "offer parking at 1"]);
    world.edit(2, NextWord::Unlikely);
    assert_eq!(world.wait(Duration::from_secs(60)), ["offer parking at 2"]);
}

#[test]
fn a_list_serves_after_more_white_space() {
    let mut world = World::new();
    world.list("f(a, ", Priority::Low);
    world.finish_last(Ok(Candidates::default()));
    assert!(world.has_list("f(a,\n   b") && !world.has_list("f(a, 1, b"));
}

#[test]
fn only_the_last_file_s_scope_goes_on_being_preloaded() {
    let mut world = World::new();
    world.preload("first");
    world.planner.preload(DocumentId(2), job(input(0)));
    assert_eq!(world.commands(), ["cancel 1", "start 2 Low"]);
    assert!(!world.planner.has_preloaded(FILE, &preamble("first").unwrap()));
}

#[test]
fn a_parked_completion_is_renewed_at_intervals_or_in_another_function() {
    let mut world = World::new();
    assert_eq!(world.park(10), ["park"]);
    world.wait(PARKING_INTERVAL - INSTANT);
    assert_eq!(world.park(10), NOTHING);
    world.wait(INSTANT);
    assert_eq!(world.park(10), ["park"]);
    assert_eq!(world.park(50), ["park"]);
}

#[test]
fn a_scope_is_sent_once_for_each_preamble() {
    let mut world = World::new();
    assert_eq!(world.preload("first"), ["start 1 Low"]);
    assert!(world.planner.has_preloaded(FILE, &preamble("first").unwrap()));
    world.finish_last(Ok(in_scope(7, true)));
    world.list("a", Priority::High);
    assert_eq!(world.known_to_last(), [Digest(7)]);
    world.finish_last(Ok(in_scope(7, false)));
    assert!(world.planner.word_list(word("a").key).unwrap().visible.is_some());
    world.preload("second");
    assert_eq!(world.known_to_last(), []);
}

#[test]
fn a_scope_that_a_job_leaves_out_outlives_the_cache() {
    let mut world = World::new();
    world.preload("first");
    world.finish_last(Ok(in_scope(7, true)));
    world.list("a", Priority::High);
    world.preload("second");
    world.tell(Event::Done(JobKey(2), Ok(in_scope(7, false))));
    assert!(world.planner.word_list(word("a").key).unwrap().visible.is_some());
}

#[test]
fn a_base_that_a_worker_cannot_use_is_rejected_and_ends_the_wait() {
    let mut world = World::new();
    world.list("a", Priority::High);
    assert_eq!(world.finish_last(Err(Failure::Job(JobError::BadBase))), ["reject Preamble(\"first\")"]);
    assert!(!world.planner.is_listing(word("a").key) && !world.has_list("a"));
}

#[test]
fn closing_a_file_cancels_its_jobs() {
    let mut world = World::new();
    world.preload("first");
    world.list("a", Priority::High);
    assert_eq!(world.tell(Event::Closed(FILE)), ["cancel 2", "cancel 1"]);
    assert!(!world.planner.has_preloaded(FILE, &preamble("first").unwrap()));
}

#[test]
fn a_request_waits_for_a_base_only_just_after_the_file_is_opened() {
    let mut world = World::new();
    world.tell(Event::Opened(FILE));
    world.wait(LOOKUP_TIME - INSTANT);
    assert_eq!(world.planner.patience_for_base(FILE, world.now), INSTANT);
    world.wait(LOOKUP_TIME);
    assert_eq!(world.planner.patience_for_base(FILE, world.now), Duration::ZERO);
}
