//! Answers from the index before it is done, by first indexing the few units that can mention a name.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferd_worker::protocol::names::{Roles, Symbol, SymbolId, SymbolKind};
use cofferd_worker::syntax::lexer::is_word_byte;

use crate::features::merged_index::{MergedIndex, consult, consult_whole};
use crate::index::{Demand, Lacking, Site, Sought, UnitKey};
use crate::lsp::types::{MessageType, ShowMessageParams};
use crate::project::real_path;
use crate::session::{Outcome, Session, Step};

/// How long a request waits for the units that are not indexed at all.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long it waits for the rest: units whose older results stand in, sources that no database lists, and the
/// comparison of a stored index with the disk.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
/// Once that was not enough, requests do not wait for the rest for this long.
const IMPATIENCE: Duration = Duration::from_secs(300);
/// Requests that come at every key warn no more often than this.
const WARNING_INTERVAL: Duration = Duration::from_secs(30);
/// So many units are indexed before the answer is worked out again.
const BATCH: usize = 32;
/// If more of the sources that no database lists spell a name, an editor's request takes none. They could not be
/// indexed in time for it, and would keep the machine busy long after.
const MOST_ADOPTED: usize = 8;

/// How much a request is worth waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// For a list that the user takes to be whole.
    ForAll,
    /// For one place, which may be in the first units that are tried.
    ForFirst,
    /// For a request that comes at every key. It waits only if little is lacking.
    Briefly,
    /// For all of the database's units, and without a warning, since the request parses what is left itself.
    ForUnits,
    WithoutLimit,
}

#[derive(Default)]
struct State {
    impatient_until: Option<Instant>,
    warned_at: Option<Instant>,
}

/// Gives the answer so far and what it lacks, which is `None` if no file could add to it.
type Look<T> = dyn Fn(&MergedIndex) -> (T, Option<Lacking>) + Send + Sync;
type OnPartial<T> = Box<dyn FnMut(&mut Session, T)>;
type Then<T> = Box<dyn FnOnce(&mut Session, T) -> Outcome>;

pub struct Inquiry<T> {
    wait: Wait,
    look: Arc<Look<T>>,
    on_partial: OnPartial<T>,
}

impl<T: Send + 'static> Inquiry<T> {
    /// `work` gives the answer as it is seen from the file `origin`. `seek` tells what could add to that answer.
    pub fn new(
        wait: Wait,
        origin: Option<PathBuf>,
        work: impl Fn(&MergedIndex) -> T + Send + Sync + 'static,
        seek: impl Fn(&MergedIndex, &T) -> Sought + Send + Sync + 'static,
    ) -> Self {
        let look = move |index: &MergedIndex| {
            origin.iter().for_each(|origin| index.look_from(&real_path(origin)));
            let found = work(index);
            if wait != Wait::ForFirst && !index.stored.has_backlog() {
                return (found, Some(Lacking::default()));
            }
            let sought =
                Some(seek(index, &found)).filter(|it| wait != Wait::ForFirst || !it.names.is_empty());
            (found, sought.map(|sought| index.stored.lacking(&sought)))
        };
        Self { wait, look: Arc::new(look), on_partial: Box::new(|_, _| {}) }
    }

    /// `send` is given the answer so far before each wait.
    pub fn with_partial_results(self, send: impl FnMut(&mut Session, T) + 'static) -> Self {
        Self { on_partial: Box::new(send), ..self }
    }

    /// Gives `then` the answer. If that is not whole, the user is told.
    pub fn ask(
        self,
        session: &mut Session,
        then: impl FnOnce(&mut Session, T) -> Outcome + 'static,
    ) -> Outcome {
        let patience = match self.wait {
            Wait::ForAll | Wait::ForUnits => PATIENCE,
            Wait::ForFirst => PATIENCE / 3,
            Wait::Briefly => 2 * SHORT_PATIENCE,
            Wait::WithoutLimit => Duration::from_secs(7 * 24 * 3600),
        };
        let (deadline, then) = (session.now() + patience, Box::new(then));
        let asking = Asking {
            inquiry: self,
            then,
            deadline,
            short_deadline: None,
            done: 0,
            has_adopted: false,
            demand: None,
        };
        if asking.inquiry.wait != Wait::ForFirst {
            return asking.look();
        }
        // A place that is known already need not wait for the comparison with the disk.
        let look = asking.inquiry.look.clone();
        consult(
            move |index| look(index),
            |session, (found, lacking)| match lacking {
                None => (asking.then)(session, found),
                Some(_) => asking.look(),
            },
        )
    }
}

struct Asking<T> {
    inquiry: Inquiry<T>,
    then: Then<T>,
    deadline: Instant,
    /// Set by the first wait that has only the [`SHORT_PATIENCE`].
    short_deadline: Option<Instant>,
    /// How many units it has waited for.
    done: usize,
    has_adopted: bool,
    demand: Option<Demand>,
}

impl<T: Send + 'static> Asking<T> {
    fn look(mut self) -> Outcome {
        Step::index_loaded(move |session| {
            let is_empty = !session.index().has_results();
            let patience = if session.index().is_surveyed() {
                Duration::ZERO
            } else {
                self.time_left(session, is_empty)
            };
            let look = self.inquiry.look.clone();
            let go_on = move |_: &mut Session, is_surveyed| {
                consult_whole(
                    move |index| look(index),
                    move |session, (found, lacking)| match lacking {
                        Some(lacking) => self.go_on(session, found, lacking, is_surveyed),
                        None => (self.then)(session, found),
                    },
                )
            };
            Step::until(|session| session.index().is_surveyed(), patience, go_on)
        })
    }

    fn time_left(&mut self, session: &Session, is_needed: bool) -> Duration {
        let now = session.now();
        let deadline = if is_needed || matches!(self.inquiry.wait, Wait::ForUnits | Wait::WithoutLimit) {
            self.deadline
        } else if session.state::<State>().is_some_and(|state| state.impatient_until > Some(now)) {
            now
        } else {
            self.deadline.min(*self.short_deadline.get_or_insert(now + SHORT_PATIENCE))
        };
        deadline.saturating_duration_since(now)
    }

    fn go_on(mut self, session: &mut Session, found: T, lacking: Lacking, is_surveyed: bool) -> Outcome {
        let Lacking { missing, outdated, mut left_out, is_unbounded } = lacking;
        let wait = self.inquiry.wait;
        left_out.retain(|path| wait != Wait::ForUnits && !session.index().has_adopted(path));
        let count = missing.len() + outdated.len() + left_out.len();
        let is_needed = !missing.is_empty();
        let may_adopt = wait == Wait::WithoutLimit || !self.has_adopted && left_out.len() <= MOST_ADOPTED;
        if !is_needed && !left_out.is_empty() && may_adopt {
            session.adopt_sources(left_out);
            self.has_adopted = true;
            if !self.time_left(session, false).is_zero() {
                return self.look();
            }
        }
        let units = if is_needed { missing } else { outdated };
        let is_worth_it = !units.is_empty() && (wait != Wait::Briefly || units.len() <= BATCH);
        let patience = if is_worth_it && session.index().is_building() {
            self.time_left(session, is_needed)
        } else {
            Duration::ZERO
        };
        if !patience.is_zero() {
            self.short_deadline.take_if(|_| is_needed);
            (self.inquiry.on_partial)(session, found);
            return self.wait_for(session, units, patience);
        }
        if wait == Wait::ForAll && (1..=BATCH).contains(&units.len()) {
            // They still go first for a while, so that asking again soon gives the whole answer.
            let total = units.len();
            let demand = session.demand_units(units, 0, total);
            session.after(PATIENCE, |_| drop(demand));
        }
        let now = session.now();
        let is_whole = count == 0 && !is_unbounded && is_surveyed;
        if !is_whole && self.short_deadline.is_some_and(|deadline| deadline <= now) {
            session.state_mut::<State>().impatient_until = Some(now + IMPATIENCE);
        }
        if !is_whole && wait != Wait::ForUnits {
            warn(session, wait, count);
        }
        (self.then)(session, found)
    }

    fn wait_for(mut self, session: &mut Session, mut units: Vec<UnitKey>, patience: Duration) -> Outcome {
        let total = self.done + units.len();
        units.truncate(if self.inquiry.wait == Wait::ForFirst { self.done.clamp(1, BATCH) } else { BATCH });
        let done = self.done;
        self.done += units.len();
        let demand = session.demand_units(units, done, total);
        self.demand = Some(demand.clone());
        Step::until(move |session| session.index().has_met(&demand), patience, |_, _| self.look())
    }
}

fn warn(session: &mut Session, wait: Wait, count: usize) {
    let now = session.now();
    let warned_at = &mut session.state_mut::<State>().warned_at;
    if wait == Wait::Briefly && warned_at.is_some_and(|then| now < then + WARNING_INTERVAL) {
        return;
    }
    *warned_at = Some(now);
    let why = match count {
        0 => "the project is still being indexed".into(),
        1 => "a file that may add to it is not indexed yet".into(),
        _ => format!("{count} files that may add to it are not indexed yet"),
    };
    let message = format!("This answer may be incomplete: {why}.");
    log::info!("{message}");
    session.notify("window/showMessage", ShowMessageParams { kind: MessageType::Warning, message });
}

/// Wherever these symbols are declared.
pub fn declarations_of(index: &MergedIndex, symbols: impl IntoIterator<Item = SymbolId>) -> Sought {
    let names = symbols.into_iter().filter_map(|id| index.describe(id)).map(|symbol| word_of(&symbol.name));
    Sought { names: names.collect(), ..Sought::default() }
}

/// Wherever they are declared or used.
pub fn uses_of(index: &MergedIndex, symbols: impl IntoIterator<Item = SymbolId>) -> Sought {
    let mut sought = Sought { through_macros: true, ..Sought::default() };
    for symbol in symbols.into_iter().filter_map(|id| index.describe(id)) {
        let declarations = index.symbol(symbol.id).map(|entry| entry.declarations).unwrap_or_default();
        if may_go_unnamed(&symbol, &declarations) {
            sought.unnamed_in.extend(declarations.into_iter().map(|site| site.range.path));
        }
        sought.names.push(word_of(&symbol.name));
    }
    sought
}

/// Whether a file may use a symbol without spelling it or a macro that does.
pub fn may_go_unnamed(symbol: &Symbol, declarations: &[Site]) -> bool {
    symbol.kind == SymbolKind::Constructor
        || word_of(&symbol.name) == "operator"
        || declarations.iter().any(|site| site.roles.contains(Roles::PASTED | Roles::IN_MACRO))
}

/// The first word of a name, such as `operator` of `operator==`.
pub fn word_of(name: &str) -> String {
    let is_in_word = |it: char| !it.is_ascii() || is_word_byte(it as u8);
    name.split(|it| !is_in_word(it)).find(|word| !word.is_empty()).unwrap_or(name).to_owned()
}
