//! Finds the uses of macros whose effect lasts beyond their place, as a pragma's or a counter's does.
//!
//! libclang records neither pragmas nor nested expansions. So the definitions' words show which macros may come to
//! one, and only those are expanded.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::clang::{Cursor, Kind};
use crate::features::hover::expansion;
use crate::features::names::symbols::macro_parameters;
use crate::parse::ParsedFile;
use crate::syntax::lexer::{Lexer, TokenKind};
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

const PRAGMAS: [&str; 2] = ["_Pragma", "__pragma"];
const COUNTER: &str = "__COUNTER__";

/// The uses of macros in a region of the file.
pub(super) struct MacroUses {
    /// In order, each with its arguments.
    all: Vec<Span>,
    /// Where those with a lasting effect start, in order.
    lasting: Vec<u32>,
}

impl MacroUses {
    /// `preprocessed` are the unit's preprocessor cursors.
    pub fn of<'u>(file: &'u ParsedFile, preprocessed: &[Cursor<'u>], region: Span) -> Self {
        let uses = preprocessed.iter().filter(|cursor| cursor.kind() == Kind::MacroExpansion);
        let mut all: Vec<_> = uses.filter_map(|cursor| file.span(cursor.extent())).collect();
        all.sort_unstable();
        let in_region = || all.iter().copied().filter(|used| used.overlaps(region));
        let suspects = if in_region().next().is_some() { suspects(file, preprocessed) } else { Vec::new() };
        // The first use of a macro stands for all of them.
        let mut verdicts: FxHashMap<&str, Option<bool>> =
            suspects.iter().map(|name| (name.as_str(), None)).collect();
        let is_lasting = |used: &Span| {
            let name = crate::syntax::lexer::word_at(file.text().as_bytes(), used.start).of(file.text());
            let expand = || expansion::expand(file, used.start).is_none_or(|it| has_lasting_effect(&it.text));
            PRAGMAS.contains(&name)
                || name == COUNTER
                || verdicts.get_mut(name).is_some_and(|verdict| *verdict.get_or_insert_with(expand))
        };
        let lasting = in_region().filter(is_lasting).map(|used| used.start).collect();
        Self { all, lasting }
    }

    pub fn starting_at(&self, offset: u32) -> Option<Span> {
        self.all
            .get(self.all.partition_point(|used| used.start < offset))
            .copied()
            .filter(|it| it.start == offset)
    }

    pub fn has_lasting_one_in(&self, span: Span) -> bool {
        self.lasting
            .get(self.lasting.partition_point(|&start| start < span.start))
            .is_some_and(|&it| it < span.end)
    }
}

/// The names of the macros that may expand to a pragma or to a counter's value, the preamble's included.
pub fn suspects<'u>(file: &'u ParsedFile, preprocessed: &[Cursor<'u>]) -> Vec<String> {
    let mut pending: Vec<String> =
        file.preamble.iter().flat_map(|it| it.suspect_macros.iter().cloned()).collect();
    let definitions = preprocessed.iter().filter(|cursor| cursor.kind() == Kind::MacroDefinition);
    let texts: Vec<_> =
        definitions.map(|&definition| expansion::written_definition(file, definition)).collect();
    let (mut users, mut prefixes) = (FxHashMap::<&str, Vec<&str>>::default(), Vec::new());
    for text in &texts {
        let tree = Tree::new(text.as_bytes(), Span::from(0..text.len()));
        let Some(name) = tree.first().map(|name| name.span().of(text)) else { continue };
        let parameters = macro_parameters(text.as_bytes()).unwrap_or_default();
        let is_free = |node: &Node| node.is_word() && !parameters.iter().any(|name| node.is(name));
        for word in tree.nodes().skip(1).filter(is_free) {
            if word.is_any(&PRAGMAS) || word.is(COUNTER) && !is_argument(word) {
                pending.push(name.to_owned());
            } else if word.next().is_some_and(|next| next.is("##"))
                && word.text().contains(char::is_alphabetic)
            {
                prefixes.push((word.span().of(text), name));
            } else {
                users.entry(word.span().of(text)).or_default().push(name);
            }
        }
    }
    let mut found = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if found.contains(&name) {
            continue;
        }
        let pasters =
            prefixes.iter().filter(|(prefix, _)| name.starts_with(prefix)).map(|&(_, paster)| paster);
        pending.extend(users.remove(name.as_str()).into_iter().flatten().chain(pasters).map(String::from));
        found.insert(name);
    }
    found.into_iter().collect()
}

/// A counter that is passed to another macro is there to make a name unique, and any value does that.
fn is_argument(word: Node) -> bool {
    let callee = word.parent().and_then(Node::previous);
    callee.is_some_and(|callee| callee.is_word() && callee.previous().is_some())
}

/// Whether an expansion affects the code after it. A pragma between a `push` and its `pop` does not.
fn has_lasting_effect(expanded: &str) -> bool {
    let tree = Tree::new(expanded.as_bytes(), Span::from(0..expanded.len()));
    let mut pushes = 0;
    for node in tree.nodes() {
        if node.is(COUNTER) {
            return true;
        }
        let Some(operand) = node.next().and_then(Node::next).filter(|_| node.is_any(&PRAGMAS)) else {
            continue;
        };
        let pragma = operand.text().trim_matches('"').as_bytes();
        let mut words = Lexer::new(pragma).filter(|token| token.kind == TokenKind::Word);
        match words.nth(2).map(|word| word.span.of_bytes(pragma)) {
            Some(b"push") => pushes += 1,
            _ if pushes == 0 => return true,
            Some(b"pop") => pushes -= 1,
            _ => {}
        }
    }
    pushes > 0
}
