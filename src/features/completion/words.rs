//! The candidates of the word being typed, and the scopes' names that they draw on.

use std::num::NonZero;
use std::rc::Rc;

use cofferd_worker::headers::include_block::IncludeBlock;
use cofferd_worker::protocol::completion::{
    Candidate, CandidateKind, Candidates, CompleteJob, Scope, Sorts, may_match,
};
use cofferd_worker::protocol::input::{Base, Digest, DocumentId, ParseInput};
use cofferd_worker::protocol::job::JobError;
use cofferd_worker::syntax::keywords;
use cofferd_worker::text::{Lead, Site, Span};
use lru::LruCache;
use rustc_hash::FxHashMap;

use super::Question;
use super::State;
use super::fuzzy::Pattern;
use super::usage::Usage;
use crate::documents::Document;
use crate::schedule::{Failure, Priority, Ticket};
use crate::session::Session;

/// Each takes a few megabytes in a file that includes much.
const SCOPES_KEPT: NonZero<usize> = NonZero::new(8).unwrap();

/// All that a word's candidates depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WordKey {
    surroundings: Digest,
    initial: Option<u8>,
}

impl WordKey {
    pub fn of(question: &Question, input: &ParseInput) -> Self {
        let before = Span::new(0, question.site.start).of(question.text.as_str());
        let texts = [before, question.rest()].map(|text| Digest::of_content(text.as_bytes()));
        Self {
            surroundings: Digest::of(&(
                question.document,
                question.site,
                texts,
                &input.base,
                &input.command,
                input.epoch,
            )),
            initial: question.typed().bytes().next().map(|byte| byte.to_ascii_lowercase()),
        }
    }

    fn serves(self, wanted: WordKey) -> bool {
        self.surroundings == wanted.surroundings && self.initial.is_none_or(|it| Some(it) == wanted.initial)
    }
}

pub struct Word {
    pub near: Vec<Candidate>,
    pub reach: Option<Reach>,
    pub expected_type: Option<String>,
    pub usage: Usage,
    pub includes: IncludeBlock,
    /// Whether it was made from the text alone.
    pub is_guessed: bool,
}

pub struct Reach {
    pub around: Rc<Scope>,
    pub sorts: Sorts,
    offered: Option<Rc<Scope>>,
    /// The offered names that are of the right sort and match the first letter.
    matching: Vec<usize>,
}

impl Reach {
    pub fn names(&self) -> impl Iterator<Item = &Candidate> {
        self.matching.iter().filter_map(|&index| self.offered.as_ref()?.names.get(index))
    }
}

impl Word {
    fn new(question: &Question, found: Candidates, scopes: &[Rc<Scope>], includes: IncludeBlock) -> Self {
        let scope = |key| scopes.iter().find(|scope| scope.key == key).cloned();
        let initial = Pattern::new(question.typed().get(..1).unwrap_or_default());
        let reach = found.reach.and_then(|reach| {
            let offered = reach.offered.and_then(scope);
            let names = offered.iter().flat_map(|scope| &scope.names).enumerate();
            let matching = names.filter(|(_, it)| reach.sorts.admit(it.kind) && initial.may_start(&it.name));
            let matching = matching.map(|(index, _)| index).collect();
            Some(Reach { around: scope(reach.around)?, sorts: reach.sorts, offered, matching })
        });
        let (mut near, usage) = (found.near, Usage::near(question));
        if question.site.lead == Lead::Definition {
            near.extend(usage.words().map(|word| Candidate::new(word, CandidateKind::Word)));
        }
        Self { near, reach, expected_type: found.expected_type, usage, includes, is_guessed: false }
    }

    /// What can be offered without Clang: the text's words, keywords, and what the index knows.
    pub fn guessed(question: &Question, document: &Document) -> Self {
        let usage = Usage::far(question);
        let is_cxx = document.contexts.current().is_none_or(|context| context.command.language.is_cxx());
        let keywords: Vec<_> = keywords::common(is_cxx).collect();
        let words = usage.words().filter(|word| !keywords.contains(word));
        let mut near: Vec<_> = words.map(|word| Candidate::new(word, CandidateKind::Word)).collect();
        match question.site.lead {
            Lead::Plain => near
                .extend(keywords.into_iter().map(|keyword| Candidate::new(keyword, CandidateKind::Keyword))),
            Lead::Hash | Lead::Include(_) | Lead::Pragma(_) | Lead::ArgumentComment(_) => near.clear(),
            _ => {}
        }
        let reach = matches!(question.site.lead, Lead::Plain | Lead::Qualifier(Some(_))).then(|| Reach {
            around: Rc::new(Scope { open: vec![String::new()], ..Scope::default() }),
            sorts: Sorts::all(),
            offered: None,
            matching: Vec::new(),
        });
        let includes = includes_of(question, document);
        Self { near, reach, expected_type: None, usage, includes, is_guessed: true }
    }
}

fn includes_of(question: &Question, document: &Document) -> IncludeBlock {
    IncludeBlock::of(question.text.as_str(), document.analysis(), question.site.start)
}

pub struct Words {
    last: Option<(WordKey, Word)>,
    /// It goes on when its request is cancelled, since the next key needs the same list.
    listing: Option<(WordKey, Ticket)>,
    scopes: LruCache<Digest, (DocumentId, Option<Base>, Rc<Scope>)>,
    /// The base over which each document's usual scope was listed ahead of need.
    prepared: FxHashMap<DocumentId, (Option<Base>, Ticket)>,
}

impl Default for Words {
    fn default() -> Self {
        Self { last: None, listing: None, scopes: LruCache::new(SCOPES_KEPT), prepared: FxHashMap::default() }
    }
}

impl Words {
    pub fn get(&self, key: WordKey) -> Option<&Word> {
        self.last.as_ref().filter(|(last, _)| last.serves(key)).map(|(_, word)| word)
    }

    pub fn is_idle(&self) -> bool {
        self.listing.is_none()
    }

    pub fn is_listing(&self, key: WordKey) -> bool {
        self.listing.is_some_and(|(listing, _)| listing.serves(key))
    }

    fn drop_scopes(&mut self, is_dead: impl Fn(DocumentId, &Option<Base>) -> bool) {
        let dead = self.scopes.iter().filter(|(_, (id, base, _))| is_dead(*id, base)).map(|(&key, _)| key);
        dead.collect::<Vec<_>>().iter().for_each(|key| drop(self.scopes.pop(key)));
    }
}

/// Has a worker list a word's candidates, unless one is doing that.
pub fn list(session: &mut Session, question: &Question, input: ParseInput, key: WordKey, priority: Priority) {
    if let Some((_, ticket)) =
        session.states.get_mut::<State>().words.listing.filter(|(listing, _)| listing.serves(key))
    {
        if priority == Priority::High {
            session.scheduler.set_priority(ticket, priority, session.now());
        }
        return;
    }
    if let Some((_, ticket)) = session.states.get_mut::<State>().words.listing.take() {
        session.release(ticket);
    }
    let question = Question { text: question.text.clone(), ..*question };
    let Ok(document) = session.documents.get(question.document) else { return };
    let includes = includes_of(&question, document);
    let job = job(document, input, question.site, key.initial);
    let ticket = submit(session, question.document, job, priority, move |words, found| {
        words.listing = None;
        words.last = found.map(|(found, scopes)| (key, Word::new(&question, found, &scopes, includes)));
    });
    session.states.get_mut::<State>().words.listing = Some((key, ticket));
}

fn job(document: &Document, input: ParseInput, site: Site, initial: Option<u8>) -> CompleteJob {
    let offers_locals = matches!(site.lead, Lead::Plain | Lead::Case);
    let is_offered = |name: &str| offers_locals && initial.is_none_or(|initial| may_match(name, initial));
    let pruned =
        if input.focus.is_some() { document.statements_to_prune(site.start, is_offered) } else { Vec::new() };
    CompleteJob {
        input,
        site,
        initial,
        known: Vec::new(),
        pruned,
        surroundings: document.surroundings(site.start),
    }
}

/// Lists the scope in which most of a document lies, so that its first completion does not wait for that.
pub fn prepare(session: &mut Session, id: DocumentId) -> Option<()> {
    let document = session.documents.get(id).ok().filter(|document| document.takes_shortcuts())?;
    let (bodies, text) = (&document.analysis().structure.bodies, document.text.as_str());
    let middle = || Some(memchr::memrchr(b';', text.as_bytes().get(..text.len() / 2)?)? as u32 + 1);
    let start = bodies.get(bodies.len() / 2).map(|body| body.span.start + 1).or_else(middle)?;
    let record = &document.bases.ready()?.preamble.record;
    let is_its_own = |base: &Option<Base>| matches!(base, Some(Base::Preamble(path)) if path == record);
    if session.states.get_mut::<State>().words.prepared.get(&id).is_some_and(|(base, _)| is_its_own(base)) {
        return None;
    }
    let input = session.parse_input(document, start).filter(|input| is_its_own(&input.base))?;
    let base = input.base.clone();
    let job = job(document, input, Site { start, lead: Lead::Plain }, Some(CompleteJob::NO_NAME));
    session.states.get_mut::<State>().words.drop_scopes(|owner, over| owner == id && *over != base);
    let ticket = submit(session, id, job, Priority::Low, |_, _| {});
    let (_, outdated) = session.states.get_mut::<State>().words.prepared.insert(id, (base, ticket))?;
    session.release(outdated);
    Some(())
}

pub fn forget(session: &mut Session, id: DocumentId) {
    let words = &mut session.states.get_mut::<State>().words;
    words.drop_scopes(|owner, _| owner == id);
    words.last = None;
    if let Some((_, ticket)) = words.prepared.remove(&id) {
        session.release(ticket);
    }
}

/// Runs `job` with the scopes that are known, and keeps the new ones. `then` is given both.
fn submit(
    session: &mut Session,
    id: DocumentId,
    mut job: CompleteJob,
    priority: Priority,
    then: impl FnOnce(&mut Words, Option<(Candidates, Vec<Rc<Scope>>)>) + 'static,
) -> Ticket {
    let known = session.states.get_mut::<State>().words.scopes.iter().filter(|(_, (owner, ..))| *owner == id);
    let mut scopes: Vec<_> = known.map(|(_, (.., scope))| scope.clone()).collect();
    job.known = scopes.iter().map(|scope| scope.key).collect();
    let (base, subject) = (job.input.base.clone(), job.input.path.clone());
    let input = Digest::of(&("completion", &job.input, job.site, job.initial, &job.known, &job.surroundings));
    session.submit(super::task(input, &subject, job, priority), move |session, result| {
        if let (Err(Failure::Job(JobError::BadBase)), Some(base), Ok(document)) =
            (&result, &base, session.documents.get_mut(id))
        {
            document.bases.reject(base);
        }
        let words = &mut session.states.get_mut::<State>().words;
        let found = result.ok().map(|mut found| {
            scopes.extend(found.scopes.drain(..).map(Rc::new));
            let used = found.reach.iter().flat_map(|reach| [Some(reach.around), reach.offered]).flatten();
            for scope in used.filter_map(|key| scopes.iter().find(|scope| scope.key == key)) {
                words.scopes.put(scope.key, (id, base.clone(), scope.clone()));
            }
            (found, scopes)
        });
        then(words, found);
    })
}
