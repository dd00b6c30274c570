//! Asks Clang about the words that the index cannot decide, in two rounds.
//!
//! The first asks the units in which a word may mean the renamed symbol. The second asks, about the words that do,
//! or that are still in doubt, the units in which they may mean another.

use std::path::Path;
use std::sync::Arc;

use cofferd_worker::protocol::checker::{self, Meaning, Meanings, MeaningsJob};
use cofferd_worker::protocol::input::ParseInput;
use cofferd_worker::protocol::names::{SymbolFlags, SymbolId};
use cofferd_worker::syntax::file_kinds::is_implementation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::family::{Family, is_file_local};
use super::spelling_list::SpellingList;
use super::words::{Decision, File, Question, Word};
use super::{refusal, triage};
use crate::features::checker::TIME_LIMIT;
use crate::features::checker::consent::listed;
use crate::features::checker::units::{self, Units};
use crate::project::Projects;
use crate::project::scan::Readers;
use crate::session::{Batch, Outcome, Session, Step};

/// The numbers of a file and of one of its words.
type WordId = (usize, usize);

/// The words to ask each unit about, in the order of asking.
#[derive(Default)]
struct Round {
    units: Vec<Arc<Path>>,
    words: FxHashMap<Arc<Path>, Vec<WordId>>,
}

impl Round {
    fn add(&mut self, word: WordId, units: impl IntoIterator<Item = Arc<Path>>) {
        for unit in units {
            self.units.extend((!self.words.contains_key(&unit)).then(|| unit.clone()));
            let words = self.words.entry(unit).or_default();
            words.extend((words.last() != Some(&word)).then_some(word));
        }
    }
}

#[derive(Default)]
struct Answer {
    meanings: Vec<Meaning>,
    /// Whether some unit that could tell more was not parsed.
    is_partial: bool,
}

/// What a word was seen to mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sense {
    Own,
    Other,
    /// A second definition of the symbol: another platform's, or another program's.
    Twin,
}

pub struct Questions {
    list: SpellingList,
    /// So many of the list's files, from the first on, are indexed.
    indexed_files: usize,
    readers: Readers,
    /// The units that can see the symbol.
    seers: FxHashSet<Arc<Path>>,
    answers: FxHashMap<WordId, Answer>,
}

type Then = Box<dyn FnOnce(&mut Session, SpellingList) -> Outcome>;

/// Gives `then` the list with every word decided.
pub fn decide(session: &mut Session, list: SpellingList, then: Then) -> Outcome {
    let is_open = |word: &Word| word.question.is_some_and(|it| it != Question::UnlessUnique);
    if list.unindexed.is_empty() && !list.files.iter().flat_map(|file| &file.words).any(is_open) {
        return then(session, list);
    }
    Step::read_project(
        |projects| Questions::new(projects, list),
        |session, questions| {
            let questions = questions.map_err(refusal)?;
            let first = questions.first_round();
            questions.ask(session, first, |session, questions| {
                let second = questions.second_round();
                questions.ask(session, second, |session, questions| {
                    then(session, questions.conclude().map_err(refusal)?)
                })
            })
        },
    )
}

impl Questions {
    fn new(projects: &Projects, mut list: SpellingList) -> Result<Self, String> {
        let SpellingList { request, family, files, unindexed, rival_expansions, .. } = &list;
        let expansions = family.files_with_expansions();
        let involved = || files.iter().map(|file| &file.path).chain(unindexed);
        let all = involved().chain(&family.declaring_files).chain(&expansions).chain(rival_expansions);
        let open = request.buffers.iter().map(|it| &it.path);
        let readers = request.origin.readers(projects, all, unindexed.iter().chain(open));
        let indexed_files = list.files.len();
        list.read_unindexed(&readers)?;
        let seers = readers.of_any(&list.family.declaring_files);
        Ok(Self { list, indexed_files, readers, seers, answers: FxHashMap::default() })
    }

    fn words(&self) -> impl Iterator<Item = (WordId, &File, &Word)> {
        let files = self.list.files.iter().enumerate();
        files.flat_map(|(number, file)| {
            file.words.iter().enumerate().map(move |(at, word)| ((number, at), file, word))
        })
    }

    /// The units that read a file, and in which its words can mean the symbol.
    fn seeing_readers(&self, file: &File) -> impl Iterator<Item = &Arc<Path>> {
        self.readers.of(&file.path).iter().filter(|unit| self.seers.contains(*unit))
    }

    /// The unit to ask about a file's uncompiled code. `None` if that cannot see the symbol.
    fn one_reader(&self, file: &File, round: &Round) -> Option<Arc<Path>> {
        let chosen = self.seeing_readers(file).find(|unit| round.words.contains_key(*unit));
        let readers = self.readers.of(&file.path);
        let is_unread_header =
            !is_implementation(&file.path) && readers.iter().all(|unit| **unit == file.path);
        let otherwise = || {
            let may_see = self.list.family.is_linked() || is_unread_header;
            may_see.then(|| readers.first().cloned().unwrap_or_else(|| file.path.as_path().into()))
        };
        chosen.or_else(|| self.seeing_readers(file).next()).cloned().or_else(otherwise)
    }

    /// Those of `units` that read a file.
    fn reading(&self, units: &[Arc<Path>], file: &File) -> Vec<Arc<Path>> {
        let readers: FxHashSet<_> = self.readers.of(&file.path).iter().collect();
        units.iter().filter(|unit| readers.contains(unit)).cloned().collect()
    }

    fn first_round(&self) -> Round {
        let family = &self.list.family;
        let uses = family.files_with_expansions();
        let mut expanding = self.readers.cover(&uses);
        // No index says what the macros of the other files expand to.
        let unindexed = self.list.files.iter().skip(self.indexed_files);
        expanding.extend(
            unindexed.filter(|file| is_implementation(&file.path)).map(|file| file.path.as_path().into()),
        );
        let mut round = Round::default();
        for (id, file, word) in self.words() {
            match word.question {
                Some(Question::Template) => round.add(id, self.seeing_readers(file).cloned()),
                Some(Question::MacroBody) => round.add(id, self.reading(&expanding, file)),
                Some(Question::Uncompiled) => round.add(id, self.one_reader(file, &round)),
                Some(Question::UnlessUnique) | None => {}
            }
        }
        round
    }

    fn second_round(&self) -> Round {
        let (with_rivals, family) = (self.units_with_rivals(), self.extended_family());
        let expanding = self.readers.cover(&self.list.rival_expansions);
        let has_rivals = !self.list.family.rivals.is_empty();
        let mut round = Round::default();
        for (id, file, word) in self.words() {
            let senses = self.senses(id, &family);
            let is_own = senses.contains(&Sense::Own);
            let others = self.readers.of(&file.path).iter().filter(|unit| !self.seers.contains(*unit));
            match word.question {
                Some(Question::Template) if is_own && has_rivals => round.add(id, others.cloned()),
                Some(Question::MacroBody)
                    if is_own || senses.is_empty() && word.decision == Decision::Doubt =>
                {
                    round.add(id, self.reading(&expanding, file))
                }
                Some(Question::UnlessUnique) if !self.is_unique_in(file, &with_rivals) => {
                    round.add(id, self.one_reader(file, &round))
                }
                _ => {}
            }
        }
        round
    }

    /// The units that read a header which the index lacks, and which may declare the name as something else.
    fn units_with_rivals(&self) -> FxHashSet<Arc<Path>> {
        let family = self.extended_family();
        let is_rival = |&(id, _, word): &(WordId, &File, &Word)| {
            word.question == Some(Question::Uncompiled)
                && triage::may_declare(&self.list.family, &word.spelling, false)
                && self.senses(id, &family) != [Sense::Own]
        };
        let declaring = self.words().filter(is_rival).map(|(_, file, _)| &file.path);
        let mut headers: Vec<_> =
            declaring.chain(&self.list.unindexed).filter(|path| !is_implementation(path)).collect();
        headers.dedup();
        self.readers.of_any(headers)
    }

    /// Whether none of `units_with_rivals` reads the file.
    fn is_unique_in(&self, file: &File, units_with_rivals: &FxHashSet<Arc<Path>>) -> bool {
        !self.readers.of(&file.path).iter().any(|unit| units_with_rivals.contains(unit))
    }

    fn ask(
        mut self,
        session: &mut Session,
        mut round: Round,
        then: impl FnOnce(&mut Session, Self) -> Outcome + 'static,
    ) -> Outcome {
        // If the user must be asked anyway, they do not wait for files that their build leaves out.
        if round.units.len() > units::MOST_UNITS {
            let is_indexed = |&(file, _): &WordId| file < self.indexed_files;
            round
                .units
                .retain(|unit| round.words.get(unit).is_some_and(|words| words.iter().any(is_indexed)));
        }
        let edited = self.list.files.iter().map(|file| file.path.clone()).collect();
        let units = Units { paths: std::mem::take(&mut round.units), edited, takes_preambles: false };
        units.prepare(session, move |_, inputs, unprepared| {
            for unit in unprepared {
                self.take(&round.words.remove(&unit).unwrap_or_default(), None);
            }
            let asked: Vec<_> =
                inputs.iter().map(|it| round.words.remove(it.path.as_path()).unwrap_or_default()).collect();
            let task = |(input, words): (ParseInput, &Vec<WordId>)| {
                units::task(input.path.clone(), self.job(input, words))
            };
            let batch = Batch {
                title: "looking for uses",
                tasks: inputs.into_iter().zip(&asked).map(task).collect(),
                time_limit: TIME_LIMIT,
                is_decisive: |_| false,
            };
            Step::batch(batch, move |session, results| {
                for (words, result) in asked.iter().zip(results) {
                    self.take(words, result.and_then(Result::ok));
                }
                then(session, self)
            })
        })
    }

    fn job(&self, input: ParseInput, words: &[WordId]) -> MeaningsJob {
        let describe = |&(file, word): &WordId| {
            let file = self.list.files.get(file)?;
            let Word { spelling, question, .. } = file.words.get(word)?;
            let may_be_uncompiled = matches!(question, Some(Question::Uncompiled | Question::UnlessUnique));
            Some(checker::Word { path: file.path.clone(), offset: spelling.span.start, may_be_uncompiled })
        };
        let name = self.list.family.symbol.name.clone();
        MeaningsJob { input, name, words: words.iter().filter_map(describe).collect() }
    }

    /// `meanings` is `None` if the unit was not parsed.
    fn take(&mut self, words: &[WordId], meanings: Option<Meanings>) {
        let mut meanings = meanings.map(|it| it.0.into_iter());
        for &word in words {
            let answer = self.answers.entry(word).or_default();
            match meanings.as_mut().and_then(Iterator::next) {
                Some(found) => answer.meanings.extend(found),
                None => answer.is_partial = true,
            }
        }
    }

    /// The family's symbols, with the overrides that only these parses have seen.
    fn extended_family(&self) -> FxHashSet<SymbolId> {
        let mut family: FxHashSet<_> = self.list.family.members.iter().map(|it| it.symbol.id).collect();
        let seen = self.answers.values().flat_map(|it| &it.meanings).map(|it| &it.symbol);
        let mut methods: Vec<_> = seen.filter(|it| it.flags.contains(SymbolFlags::VIRTUAL)).collect();
        loop {
            let overrides: Vec<_> =
                methods.extract_if(.., |it| it.bases.iter().any(|base| family.contains(base))).collect();
            if overrides.is_empty() {
                return family;
            }
            family.extend(overrides.iter().map(|it| it.id));
        }
    }

    /// Each once.
    fn senses(&self, word: WordId, family: &FxHashSet<SymbolId>) -> Vec<Sense> {
        let meanings = self.answers.get(&word).into_iter().flat_map(|it| &it.meanings);
        let seen: Vec<_> = meanings.map(|it| sense(it, &self.list.family, family)).collect();
        [Sense::Own, Sense::Other, Sense::Twin].into_iter().filter(|it| seen.contains(it)).collect()
    }

    fn conclude(mut self) -> Result<SpellingList, String> {
        let (family, with_rivals, name) =
            (self.extended_family(), self.units_with_rivals(), &self.list.family.symbol.name);
        let (mut decisions, mut undecided, mut has_unused_template) = (Vec::new(), Vec::new(), false);
        for (id, file, word) in self.words() {
            let Some(question) = word.question else { continue };
            let is_partial = self.answers.get(&id).is_some_and(|it| it.is_partial);
            let is_uncompiled = matches!(question, Question::Uncompiled | Question::UnlessUnique);
            let decision = match self.senses(id, &family)[..] {
                [Sense::Own, Sense::Other, ..] => {
                    return Err(format!(
                        "`{name}` at {} means this symbol in one use, and another in another",
                        file.shown(word)
                    ));
                }
                [Sense::Own] => Decision::Edit,
                [Sense::Other] => Decision::Leave,
                [] if is_uncompiled && self.one_reader(file, &Round::default()).is_none() => Decision::Leave,
                [] if is_uncompiled && !self.is_unique_in(file, &with_rivals) => Decision::Doubt,
                [] => {
                    // A template's signature is not walked, so only a check shows whether that uses the symbol.
                    has_unused_template |= question == Question::Template
                        && word.decision == Decision::Leave
                        && self.answers.contains_key(&id);
                    word.decision
                }
                _ => Decision::Doubt,
            };
            // A unit that was not parsed may have given it another meaning, unless nothing else has the name.
            if is_partial && !is_uncompiled && word.decision != Decision::Edit {
                undecided.push(file.shown(word));
            }
            decisions.push((id, decision));
        }
        for ((file, word), decision) in decisions {
            if let Some(word) = self.list.files.get_mut(file).and_then(|file| file.words.get_mut(word)) {
                (word.decision, word.question) = (decision, None);
            }
        }
        if !undecided.is_empty() {
            self.list
                .caveats
                .push(format!("not every use of the code at {} could be parsed", listed(&undecided)));
        }
        if has_unused_template {
            self.list.hazards.check_everywhere(&self.list.family);
        }
        Ok(self.list)
    }
}

/// `ids` are those of the family.
fn sense(meaning: &Meaning, family: &Family, ids: &FxHashSet<SymbolId>) -> Sense {
    let Meaning { symbol, declared_in, is_first_defined } = meaning;
    let is_at_home = family.is_declared_in(declared_in);
    // As in `#else`, the declaring file may have it in another form.
    let is_alternative = is_at_home
        && symbol.scope == family.symbol.scope
        && !symbol.flags.contains(SymbolFlags::LOCAL)
        && !family.rivals.iter().any(|it| it.symbol.id == symbol.id);
    let is_defined_anew = *is_first_defined && !is_at_home && family.has(symbol.id);
    match ids.contains(&symbol.id) {
        true if is_defined_anew && (is_file_local(symbol) || !family.is_declared_in_header()) => Sense::Other,
        true if is_defined_anew => Sense::Twin,
        true => Sense::Own,
        false if is_alternative => Sense::Own,
        false => Sense::Other,
    }
}
