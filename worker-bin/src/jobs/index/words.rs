//! How the files of a layer use each word, and so which macros could change them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::layer::Record;
use crate::protocol::input::Digest;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::macros::MacroText;
use crate::text::Span;

/// A part of a word's digest. Two words that share one only make a layer seem to depend on more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Word(pub u32);

impl Word {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        Self(Digest::of_content(text.as_ref()).0 as u32)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
    struct Uses: u8 {
        const IN_CODE = 1;
        const IN_CONDITION = 1 << 1;
        const IN_INCLUDE = 1 << 2;
        /// By `#define` or `#undef`.
        const CHANGED = 1 << 3;
        /// It is defined as a string unless it is defined already. That counts as no other use.
        const DEFAULTED = 1 << 4;
    }
}

/// How a unit's macro differs from what a layer was built with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Any,
    /// The layer had no such macro, and the unit's [is a string](MacroText::is_string).
    NewString,
    /// Both are strings.
    OtherString,
}

/// Each word in the body of a macro, with that macro.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bodies(Vec<(Word, Word)>);

impl Bodies {
    pub fn add(&mut self, definition: &MacroText) {
        let name = Word::of(definition.name);
        self.0.extend(definition.words().map(|word| (Word::of(word), name)));
    }

    pub fn sorted(mut self) -> Self {
        self.0.sort_unstable();
        self.0.dedup();
        self
    }

    fn spelling(&self, word: Word) -> impl Iterator<Item = Word> {
        let following = self.0.iter().skip(self.0.partition_point(|&(it, _)| it < word));
        following.take_while(move |&&(it, _)| it == word).map(|&(_, name)| name)
    }

    /// The macros that may expand to `word`, at any depth.
    pub fn leading_to(all: &[&Bodies], word: Word) -> FxHashSet<Word> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![word]);
        while let Some(word) = pending.pop() {
            let macros = all.iter().flat_map(|bodies| bodies.spelling(word));
            pending.extend(macros.filter(|&name| found.insert(name)));
        }
        found
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Words {
    /// Sorted.
    uses: Vec<(Word, Uses)>,
    pub bodies: Bodies,
}

impl Words {
    /// Each file comes with the parts that the preprocessor skipped, in order.
    pub fn of<'a>(
        files: impl Iterator<Item = (&'a [u8], Vec<Span>)>,
        is_string: &dyn Fn(&[u8]) -> bool,
    ) -> Self {
        let mut reader = Reader { uses: FxHashMap::default(), bodies: Bodies::default(), is_string };
        files.for_each(|(text, skipped)| reader.read(text, &skipped));
        let mut uses = Vec::from_iter(reader.uses);
        uses.sort_unstable_by_key(|&(word, _)| word);
        Self { uses, bodies: reader.bodies.sorted() }
    }

    fn uses_of(&self, word: Word) -> Uses {
        let found = self.uses.binary_search_by_key(&word, |&(word, _)| word);
        found.ok().and_then(|place| self.uses.get(place)).map_or(Uses::empty(), |&(_, uses)| uses)
    }
}

/// Whether a change of the macro `name` could change the last of `layers`.
pub fn affects(layers: &[Arc<Record>], name: Word, change: Change) -> bool {
    layers.last().is_some_and(|top| affects_part(layers, &top.words, name, change))
}

/// The same for those of its files that have the `words`.
pub fn affects_part(layers: &[Arc<Record>], words: &Words, name: Word, change: Change) -> bool {
    let uses = |word| words.uses_of(word);
    let has_default = || layers.iter().any(|layer| layer.words.uses_of(name).contains(Uses::DEFAULTED));
    let expanded = Uses::IN_CODE | Uses::IN_CONDITION | Uses::IN_INCLUDE;
    let (direct, through_macros) = match change {
        Change::OtherString => (Uses::IN_INCLUDE | Uses::CHANGED, Uses::IN_INCLUDE),
        Change::NewString if has_default() => {
            (Uses::IN_INCLUDE | Uses::CHANGED | Uses::IN_CONDITION, Uses::IN_INCLUDE)
        }
        Change::NewString | Change::Any => (Uses::all(), expanded),
    };
    let macros = || Bodies::leading_to(&Vec::from_iter(layers.iter().map(|it| &it.words.bodies)), name);
    uses(name).intersects(direct) || macros().into_iter().any(|word| uses(word).intersects(through_macros))
}

struct Reader<'a> {
    uses: FxHashMap<Word, Uses>,
    bodies: Bodies,
    is_string: &'a dyn Fn(&[u8]) -> bool,
}

impl Reader<'_> {
    fn read(&mut self, text: &[u8], mut skipped: &[Span]) {
        let mut tokens = Lexer::new(text).filter(|token| token.kind != TokenKind::Comment).peekable();
        while let Some(token) = tokens.next() {
            while let [passed, rest @ ..] = skipped
                && passed.end <= token.span.start
            {
                skipped = rest;
            }
            let is_active = skipped.first().is_none_or(|span| !span.contains(token.span.start));
            if token.kind == TokenKind::Word && is_active {
                self.note(token.span.of_bytes(text), Uses::IN_CODE);
            } else if token.kind == TokenKind::Directive {
                let directive = Directive::at(text, token.span);
                let next = tokens.peek().filter(|next| next.kind == TokenKind::Directive);
                match next.and_then(|next| self.default(text, directive, Directive::at(text, next.span))) {
                    Some(definition) => {
                        self.note(definition.name, Uses::DEFAULTED);
                        self.bodies.add(&definition);
                        tokens.next();
                    }
                    None => self.read_directive(text, directive, is_active),
                }
            }
        }
    }

    /// The definition, if two directives define a macro as a string unless it is defined already.
    fn default<'t>(&self, text: &'t [u8], test: Directive, next: Directive) -> Option<MacroText<'t>> {
        let name = (test.kind == DirectiveKind::If && next.kind == DirectiveKind::Define)
            .then(|| test.guard_name())??;
        let definition = MacroText::at(text, next.arguments)?;
        let mut after = Lexer::within(text, Span::new(next.span.end, text.len() as u32));
        let following = after.find(|token| token.kind != TokenKind::Comment)?;
        let is_all = following.kind == TokenKind::Directive
            && Directive::at(text, following.span).kind == DirectiveKind::Endif;
        (definition.name == name && is_all && definition.is_string(self.is_string)).then_some(definition)
    }

    fn read_directive(&mut self, text: &[u8], directive: Directive, is_active: bool) {
        let uses = match directive.kind {
            // A skipped part starts and ends with conditions that were evaluated.
            DirectiveKind::If | DirectiveKind::Else => Uses::IN_CONDITION,
            _ if !is_active => return,
            DirectiveKind::Include if directive.header().is_some() => return,
            DirectiveKind::Include => Uses::IN_INCLUDE,
            DirectiveKind::Undef => Uses::CHANGED,
            DirectiveKind::Define => {
                if let Some(definition) = MacroText::at(text, directive.arguments) {
                    self.note(definition.name, Uses::CHANGED);
                    self.bodies.add(&definition);
                }
                return;
            }
            _ => Uses::IN_CODE | Uses::IN_INCLUDE,
        };
        // A string in a condition can only be a header's name, as in `__has_include`.
        let has_header = || directive.words().any(|word| word.of_bytes(text).starts_with(b"__has_"));
        let uses = if has_header() { uses | Uses::IN_INCLUDE } else { uses };
        directive.words().for_each(|word| self.note(word.of_bytes(text), uses));
    }

    fn note(&mut self, word: &[u8], uses: Uses) {
        *self.uses.entry(Word::of(word)).or_default() |= uses;
    }
}
