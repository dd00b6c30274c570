//! The edits that people make, as keys. Each draws its place, and gives `None` if the text has none for it.

use std::ops::Range;

use fastrand::Rng;

use super::source::Source;

/// One change of the buffer.
#[derive(Clone, Default)]
pub struct Key {
    pub replaced: Range<usize>,
    pub text: String,
    /// Whether a completion is asked for right after it.
    pub completes: bool,
}

impl Key {
    fn new(replaced: Range<usize>, text: &str) -> Self {
        Self { replaced, text: text.into(), completes: false }
    }

    /// The one that turns `old` into `new`.
    pub fn between(old: &str, new: &str) -> Self {
        let same = |(a, b): (char, char)| (a == b).then(|| a.len_utf8());
        let start: usize = old.chars().zip(new.chars()).map_while(same).sum();
        let tail: usize = old[start..].chars().rev().zip(new[start..].chars().rev()).map_while(same).sum();
        Self::new(start..old.len() - tail, &new[start..new.len() - tail])
    }

    pub fn caret(&self) -> usize {
        self.replaced.start + self.text.len()
    }
}

type Edit = fn(&Source, &mut Rng) -> Option<Vec<Key>>;

/// Each with its weight. Those of many keys have less.
const EDITS: [(&str, usize, Edit); 16] = [
    ("retype a statement", 1, retype),
    ("retype a statement's end", 6, retype_end),
    ("complete a name", 12, complete),
    ("misspell a name", 5, misspell),
    ("delete a statement", 6, delete_statement),
    ("copy a statement", 8, copy_statement),
    ("rename in a function", 3, rename_in_function),
    ("wrap a statement", 2, wrap),
    ("leave something open", 6, leave_open),
    ("delete a declaration", 4, delete_declaration),
    ("rename a function", 2, rename_function),
    ("add a parameter", 1, add_parameter),
    ("copy a function", 2, copy_function),
    ("write a function", 1, write_function),
    ("change a macro", 2, change_macro),
    ("change an include", 1, change_include),
];

/// A random edit, with its name.
pub fn draw(source: &Source, rng: &mut Rng) -> Option<(&'static str, Vec<Key>)> {
    let lots: Vec<_> = EDITS.iter().flat_map(|edit| std::iter::repeat_n(edit, edit.1)).collect();
    let (name, _, edit) = rng.choice(lots)?;
    Some((name, edit(source, rng)?))
}

fn typed(at: usize, text: &str) -> Vec<Key> {
    let key = |(offset, character): (usize, char)| Key::new(at + offset..at + offset, &character.to_string());
    text.char_indices().map(key).collect()
}

fn pasted(at: usize, text: &str) -> Vec<Key> {
    vec![Key::new(at..at, text)]
}

fn deleted(range: Range<usize>) -> Vec<Key> {
    vec![Key::new(range, "")]
}

fn retyped(source: &Source, range: Range<usize>) -> Vec<Key> {
    [deleted(range.clone()), typed(range.start, &source.text[range])].concat()
}

fn statement(source: &Source, rng: &mut Rng) -> Option<Range<usize>> {
    rng.choice(&source.statements).cloned()
}

fn retype(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let statement = statement(source, rng)?;
    let (names, mut keys) = (source.names_in(statement.clone()), retyped(source, statement));
    for key in &mut keys[1..] {
        key.completes = names.iter().any(|name| name.start == key.replaced.start);
    }
    Some(keys)
}

fn retype_end(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let end = statement(source, rng)?.end;
    Some(retyped(source, source.text.floor_char_boundary(end - rng.usize(1..=3))..end))
}

/// Cuts a statement short in a name, and puts the rest back.
fn complete(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let statement = statement(source, rng)?;
    let name = rng.choice(source.names_in(statement.clone()))?;
    let cut = source.text.ceil_char_boundary(name.end.min(name.start + rng.usize(1..=3)));
    let rest = cut..statement.end;
    let cut_short = Key { completes: true, ..Key::new(rest.clone(), "") };
    Some(vec![cut_short, Key::new(cut..cut, &source.text[rest])])
}

fn misspell(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let names = source.names_in(statement(source, rng)?);
    Some(typed(rng.choice(names)?.end, "s"))
}

fn delete_statement(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    statement(source, rng).map(deleted)
}

/// To a place nearby, where its names may or may not mean the same.
fn copy_statement(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let (index, copied) = rng.choice(source.statements.iter().enumerate())?;
    let target = source.statements.get((index + rng.usize(..20)).saturating_sub(10))?;
    Some(pasted(target.end, &format!("\n{}", &source.text[copied.clone()])))
}

/// One occurrence at a time.
fn rename_in_function(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let names = source.names_in(rng.choice(&source.functions)?.whole.clone());
    let old = &source.text[rng.choice(names)?.clone()];
    let occurrences = names.iter().filter(|&name| source.text[name.clone()] == *old).take(6);
    Some(occurrences.enumerate().flat_map(|(done, name)| typed(name.end + done, "2")).collect())
}

fn wrap(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    const WRAPPERS: [(&str, &str); 5] =
        [("if (1) {", "}"), ("do {", "} while (0);"), ("/*", "*/"), ("//", ""), ("\n#if 0\n", "\n#endif\n")];
    let (statement, (opener, closer)) = (statement(source, rng)?, rng.choice(WRAPPERS)?);
    Some([typed(statement.start, opener), typed(statement.end + opener.len(), closer)].concat())
}

fn leave_open(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    const PIECES: [&str; 10] =
        ["{", "}", "(", "[", "/*", "\"", " else", " return", " if (1)", " /* é😀 */ int"];
    Some(pasted(statement(source, rng)?.end, rng.choice(PIECES)?))
}

fn delete_declaration(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let functions = source.functions.iter().map(|function| &function.whole);
    let all: Vec<_> = source.declarations.iter().chain(functions).cloned().collect();
    rng.choice(all).map(deleted)
}

fn rename_function(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    Some(typed(rng.choice(&source.functions)?.parameters.start - 1, "_2"))
}

fn add_parameter(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    Some(typed(rng.choice(&source.functions)?.parameters.end, ", int n"))
}

/// And renames the copy.
fn copy_function(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let (copied, at) = (rng.choice(&source.functions)?, rng.choice(&source.functions)?.whole.end);
    let name_end = at + copied.parameters.start.checked_sub(copied.whole.start)?;
    Some([pasted(at, &format!("\n{}", &source.text[copied.whole.clone()])), typed(name_end, "2")].concat())
}

fn write_function(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    Some(typed(rng.choice(&source.functions)?.whole.end, "\nint id(int n) { return n; }"))
}

/// Renames it where it is defined or tested, or defines a name as a macro in the middle of a function.
fn change_macro(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    if rng.bool() {
        let statement = statement(source, rng)?;
        let name = &source.text[rng.choice(source.names_in(statement.clone()))?.clone()];
        return Some(pasted(statement.end, &format!("\n#define {name} 1\n")));
    }
    let directive = rng.choice(source.directives(&["#define ", "#ifdef ", "#ifndef "]))?;
    Some(typed(directive.start + source.text[directive].find(' ')? + 1, "X"))
}

fn change_include(source: &Source, rng: &mut Rng) -> Option<Vec<Key>> {
    let include = rng.choice(source.directives(&["#include"]))?;
    Some(if rng.bool() { deleted(include) } else { pasted(include.end, "\n#include <math.h>") })
}
