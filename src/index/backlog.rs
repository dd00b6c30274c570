//! Finds, among the units that are not indexed yet, the few that an answer needs.
//!
//! A unit can mention a name only if it, or a header that it reads, spells the name or a macro that leads to it. One
//! includer serves for each such header.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::jobs::index::Word;
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::syntax::directives::{Directive, DirectiveKind};
use cofferd_worker::syntax::lexer::{Lexer, TokenKind, is_word_byte, logical_line_start};
use cofferd_worker::syntax::spellings::whole_words;
use cofferd_worker::text::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Reader;
use super::graph::Graph;
use super::queue::{StaleUnit, UnitKey};
use super::runs::RunName;
use crate::project::scan::{FileId, Node, Source};

/// If more macros lead to a name, any unit is taken to mention it.
const MOST_MACROS: usize = 256;
/// For a fuzzy search, so many of the best words are looked for.
const MOST_MATCHES: usize = 8;
/// A fuzzy search reads no more than this.
const MOST_BYTES_MATCHED: usize = 128 << 20;

/// If more of the sources that no database lists seem to have a name, they are not read to make sure.
const MOST_CONFIRMED: usize = 24;

/// What an answer is about.
#[derive(Clone, Default)]
pub struct Sought {
    pub names: Vec<String>,
    /// Whether the uses that a macro's body makes count too.
    pub through_macros: bool,
    /// Whether the uses of a type's aliases do.
    pub through_aliases: bool,
    /// The files that declare what code may use without naming it, as it does an operator, a constructor or a pasted name.
    pub unnamed_in: Vec<PathBuf>,
    /// Whether any unit may have it if none spells it, since a macro may paste it together.
    pub may_be_pasted: bool,
    /// Whether the sources that no database lists are of no interest.
    pub is_in_units: bool,
    /// Whether more names are sought than are given.
    pub is_unbounded: bool,
}

/// What must be indexed before an answer is whole.
#[derive(Debug, Default)]
pub struct Lacking {
    /// The units of which nothing stands in. Those most likely to declare what is sought come first.
    pub missing: Vec<UnitKey>,
    /// The others: those that were indexed before a header or their flags changed, and those with guessed flags.
    pub outdated: Vec<UnitKey>,
    /// The sources that no database lists, and that are no units yet.
    pub left_out: Vec<PathBuf>,
    /// Whether there may be more.
    pub is_unbounded: bool,
}

/// The units that a survey found stale.
pub struct Backlog {
    graph: Arc<Graph>,
    /// By their own files.
    units: FxHashMap<FileId, Vec<Waiting>>,
}

struct Waiting {
    key: UnitKey,
    inputs: Digest,
    /// Whether it has no earlier run to stand in for it.
    is_missing: bool,
    is_guessed: bool,
}

/// A file that spells what is sought.
struct Spelling<'a> {
    file: FileId,
    path: &'a Path,
    /// Whether a line with the name starts in the first column, as a definition mostly does.
    may_define: bool,
}

impl Backlog {
    pub fn new(graph: Arc<Graph>, stale: &[StaleUnit], missing: &FxHashSet<RunName>) -> Self {
        let mut units = FxHashMap::<_, Vec<_>>::default();
        for (unit, &main) in stale.iter().filter_map(|unit| Some((unit, unit.starts.first()?))) {
            let waiting = Waiting {
                key: unit.key(),
                inputs: unit.inputs,
                is_missing: missing.contains(&unit.name),
                is_guessed: unit.is_guessed,
            };
            units.entry(main).or_default().push(waiting);
        }
        Self { graph, units }
    }

    /// Each with its inputs.
    pub fn units(&self) -> impl Iterator<Item = (RunName, Digest)> {
        self.units.values().flatten().map(|unit| (unit.key.name, unit.inputs))
    }

    fn files(&self) -> impl Iterator<Item = (FileId, &Path, &Source)> {
        self.graph.nodes().filter_map(|(file, node)| match node {
            Node::File { path, source, .. } => Some((file, &**path, &**source)),
            Node::Unfound { .. } => None,
        })
    }

    /// The files that spell what is sought. `None` if too many macros lead to it.
    fn spellings(&self, sought: &Sought) -> Option<Vec<Spelling<'_>>> {
        let mut names = sought.names.clone();
        let mut known: FxHashSet<_> = names.iter().cloned().collect();
        let (mut found, mut is_first_round, most) = (Vec::new(), true, known.len() + MOST_MACROS);
        while !names.is_empty() {
            let round: Vec<_> = names.drain(..).map(|name| (Word::of(&name), name)).collect();
            for (file, path, source) in self.files() {
                let mut likely = round.iter().filter(|(word, _)| source.words.may_hold(*word)).peekable();
                let Some(text) = likely.peek().and_then(|_| std::fs::read(path).ok()) else { continue };
                let lines: Vec<_> = likely.flat_map(|(_, name)| lines_with(&text, name)).collect();
                if !lines.is_empty() {
                    let may_define = is_first_round
                        && lines.iter().any(|it| it.first().is_some_and(|&it| is_word_byte(it)));
                    found.push(Spelling { file, path, may_define });
                }
                let macros =
                    lines.iter().filter(|_| sought.through_macros).filter_map(|line| defined_macro(line));
                let aliases =
                    lines.iter().filter(|_| sought.through_aliases).filter_map(|line| defined_alias(line));
                names.extend(macros.chain(aliases).filter(|name| known.insert(name.clone())));
            }
            if known.len() > most {
                return None;
            }
            is_first_round = false;
        }
        Some(found)
    }

    /// Each with whether nothing stands in for what it will add.
    fn lacking(&self, reader: &Reader, sought: &Sought) -> Vec<(&Waiting, bool)> {
        let waiting = |file: FileId| {
            self.units.get(&file).into_iter().flatten().filter(|it| reader.awaits(it.key.name))
        };
        let indexed: FxHashSet<_> = reader.files().map(|variant| variant.path.as_path()).collect();
        let spellings = self.spellings(sought);
        let declaring = self.files().filter(|(_, path, _)| sought.unnamed_in.iter().any(|it| it == path));
        let mut readers = match spellings {
            Some(_) => {
                Vec::from_iter(self.graph.above(&declaring.map(|(file, ..)| file).collect::<Vec<_>>()))
            }
            None => self.units.keys().copied().collect(),
        };
        readers.sort_unstable();

        let mut spellings = spellings.unwrap_or_default();
        spellings.sort_by_key(|it| !it.may_define);
        let paths: Vec<_> = spellings.iter().map(|it| it.path.to_owned()).collect();
        let current = reader.current_among(&paths);
        let (mut chosen, mut covered) = (Vec::new(), FxHashSet::default());
        // The units that spell it themselves also serve for their headers.
        let own = spellings.iter().map(|it| it.file).filter(|&file| waiting(file).next().is_some());
        self.graph.reach_down(&own.collect::<Vec<_>>(), &mut covered);
        for Spelling { file, path, .. } in spellings {
            let is_current = current.contains(path);
            let mut own = waiting(file).peekable();
            if own.peek().is_some() {
                chosen.extend(own.map(|unit| (unit, unit.is_missing || !is_current)));
            } else if !is_current && !covered.contains(&file) {
                // If an includer is indexed and the file never was, that include is in an inactive branch.
                let may_lead_here = |includer: FileId| {
                    let includer = self.graph.node(includer).and_then(Node::path);
                    indexed.contains(path) || includer.is_none_or(|includer| !indexed.contains(includer))
                };
                let is_unit = |file| waiting(file).next().is_some();
                if let Some(unit) = self.nearest_includer(file, may_lead_here, is_unit) {
                    chosen.extend(waiting(unit).take(1).map(|unit| (unit, true)));
                    self.graph.reach_down(&[unit], &mut covered);
                }
            }
        }
        chosen.extend(readers.into_iter().flat_map(waiting).map(|unit| (unit, unit.is_missing)));
        if chosen.is_empty() && sought.may_be_pasted {
            chosen.extend(
                self.units.keys().flat_map(|&file| waiting(file)).map(|unit| (unit, unit.is_missing)),
            );
        }
        let mut seen = FxHashSet::default();
        chosen.retain(|(unit, _)| seen.insert(unit.key.name));
        chosen
    }

    fn nearest_includer(
        &self,
        header: FileId,
        may_pass: impl Fn(FileId) -> bool,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> Option<FileId> {
        let (mut pending, mut seen) = (VecDeque::from([header]), FxHashSet::from_iter([header]));
        while let Some(file) = pending.pop_front() {
            if is_wanted(file) {
                return Some(file);
            }
            pending.extend(self.graph.includers(file).iter().filter(|&&it| seen.insert(it) && may_pass(it)));
        }
        None
    }
}

impl Reader {
    /// Whether any source is not indexed yet.
    pub fn has_backlog(&self) -> bool {
        self.backlog().is_some() || !self.left_out().is_empty()
    }

    /// It reads the files that may spell what is sought. Once the units are indexed, others may turn out to be needed.
    pub fn lacking(&self, sought: &Sought) -> Lacking {
        let words: Vec<_> = sought.names.iter().map(Word::of).collect();
        let may_spell =
            |(source, _): &&(Arc<Source>, PathBuf)| words.iter().any(|&word| source.words.may_hold(word));
        let spells = |path: &PathBuf| {
            let text = std::fs::read(path).unwrap_or_default();
            sought.names.iter().any(|name| lines_with(&text, name).next().is_some())
        };
        let mut lacking = Lacking::default();
        for (unit, is_missing) in self.backlog().map(|it| it.lacking(self, sought)).unwrap_or_default() {
            let list =
                if is_missing && !unit.is_guessed { &mut lacking.missing } else { &mut lacking.outdated };
            list.push(unit.key.clone());
        }
        let left_out = if sought.is_in_units { &[] } else { self.left_out() };
        lacking.left_out = left_out.iter().filter(may_spell).map(|(_, path)| path.clone()).collect();
        if lacking.left_out.len() <= MOST_CONFIRMED {
            lacking.left_out.retain(spells);
        }
        Lacking { is_unbounded: sought.is_unbounded && self.backlog().is_some(), ..lacking }
    }

    /// For a fuzzy search, the words that `score` best in the files that are not indexed.
    pub fn matching(&self, score: impl Fn(&str) -> Option<f32>) -> Sought {
        let Some(backlog) = self.backlog() else { return Sought::default() };
        let indexed: FxHashSet<_> =
            self.files().map(|variant| (variant.path.as_path(), variant.content)).collect();
        let mut files =
            backlog.files().filter(|&(_, path, source)| !indexed.contains(&(path, source.content)));
        let (mut scores, mut read) = (FxHashMap::<String, f32>::default(), 0);
        while let Some((_, path, _)) = files.next().filter(|_| read <= MOST_BYTES_MATCHED) {
            let text = std::fs::read(path).unwrap_or_default();
            let words = text.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty());
            for word in words.filter_map(|word| str::from_utf8(word).ok()) {
                scores.extend(
                    score(word).filter(|_| !scores.contains_key(word)).map(|score| (word.into(), score)),
                );
            }
            read += text.len();
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_by(|(a, one), (b, other)| {
            other.total_cmp(one).then_with(|| (a.len(), a).cmp(&(b.len(), b)))
        });
        let is_unbounded = ranked.len() > MOST_MATCHES || read > MOST_BYTES_MATCHED;
        let names = ranked.into_iter().take(MOST_MATCHES).map(|(word, _)| word).collect();
        Sought { names, is_unbounded, ..Sought::default() }
    }
}

/// The text from the start of each logical line that has `name` as a word.
fn lines_with<'a>(text: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let places = whole_words(text, Span::from(0..text.len()), name.as_bytes());
    places.filter_map(|place| text.get(logical_line_start(text, place.start) as usize..))
}

fn defined_macro(line: &[u8]) -> Option<String> {
    let first = Lexer::new(line).next().filter(|token| token.kind == TokenKind::Directive)?;
    let directive = Some(Directive::at(line, first.span)).filter(|it| it.kind == DirectiveKind::Define)?;
    Some(String::from_utf8_lossy(directive.first_word()?).into_owned())
}

fn defined_alias(line: &[u8]) -> Option<String> {
    let first_line = line.split(|&byte| byte == b'\n').next()?;
    let tokens: Vec<_> = Lexer::new(first_line).code().map(|token| token.span.of_bytes(line)).collect();
    let name = tokens.windows(3).find_map(|three| match three {
        [b"using", name, b"="] => Some(name),
        [_, name, b";"] if tokens.contains(&&b"typedef"[..]) => Some(name),
        _ => None,
    });
    Some(String::from_utf8_lossy(name?).into_owned())
}
