//! Decides whether a unit means the same over its layers as without them.
//!
//! A layer moves its headers ahead of everything else in the unit. That is harmless unless a macro crosses
//! their path: one that they would have seen, or one of theirs that is now seen too early.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::flags::FlagMacros;
use super::layer::{self, Record};
use super::trace::{COMMAND_LINE, Step, Trace};
use super::words::{self, Change, Word};
use crate::protocol::input::{CompileCommand, Digest};
use crate::syntax::directives::{Directive, DirectiveKind};

/// How many of `layers`, over all of which the unit was parsed, it may keep.
pub fn depth(trace: &Trace, command: &CompileCommand, layers: &[Arc<Record>]) -> usize {
    let Some(main) = trace.files.first().filter(|_| !layers.is_empty()) else { return 0 };
    let mut depth = layers.len();
    let mut keep_below = |is_crossed: &dyn Fn(usize) -> bool, cause: &dyn Fn() -> String| {
        if let Some(crossed) = (0..depth).find(|&top| is_crossed(top)) {
            log::info!("{}: {}", main.path.display(), cause());
            depth = crossed;
        }
    };
    // The layers' files that the unit would have read by now.
    let mut reached = FxHashSet::default();
    reached.extend(brought_in(layers, COMMAND_LINE, &reached));
    // The macros that have changed since one of those was last reached.
    let mut changed: Vec<(String, Change)> = Vec::new();
    let flagged = FlagMacros::of(command);
    let mut own_undefs = undefs(main.text).into_iter().peekable();
    for step in &trace.steps {
        match *step {
            // Some projects have each header include the same macros anew, and so do the layers' headers.
            Step::Define { file, .. } if layer::facts(layers, file).is_some() => {}
            Step::Define { name, is_string, .. } => {
                let change = if is_string { Change::NewString } else { Change::Any };
                changed.push((String::from_utf8_lossy(name).into_owned(), change));
            }
            Step::Use(file) if !reached.contains(&file) && !trace.facts.contains_key(&file) => {
                keep_below(&|top| layers[top].files.contains_key(&file), &|| "a macro is used early".into());
            }
            Step::Use(_) | Step::Test(_) => {}
            Step::Include { includer, header } => {
                if let Some(place) = includer.filter(|place| place.file == main.file) {
                    let passed = std::iter::from_fn(|| own_undefs.next_if(|&(at, _)| at < place.offset));
                    // An `#undef` before a string's `#define` only spares a warning.
                    let passed = passed.filter(|(_, name)| !trace.own_strings.contains(name.as_bytes()));
                    changed.extend(passed.map(|(_, name)| (name, Change::Any)));
                }
                let new = brought_in(layers, header, &reached);
                if !new.is_empty() {
                    // The files that would have been read before the change cannot have seen it.
                    let later = Vec::from_iter(layers.iter().map(|_| OnceCell::new()));
                    let later = |top: usize| {
                        later[top].get_or_init(|| layers[top].words_among(|it| !reached.contains(&it)))
                    };
                    for (name, change) in changed.drain(..) {
                        let is_affected = |top| {
                            let (chain, word) = (&layers[..=top], Word::of(&name));
                            words::affects(chain, word, change)
                                && later(top)
                                    .as_ref()
                                    .is_none_or(|it| words::affects_part(chain, it, word, change))
                        };
                        keep_below(&is_affected, &|| format!("{name} changes too late"));
                    }
                    reached.extend(new);
                } else if let Some(read) = trace.files.iter().find(|it| it.key == header && !it.is_system) {
                    // Headers undefine many names that nobody defined, so only the command line's count.
                    let names = undefs(read.text).into_iter().filter(|(_, name)| flagged.has(name));
                    changed.extend(names.map(|(_, name)| (name, Change::Any)));
                }
            }
        }
    }
    for step in &trace.steps {
        if let Step::Test(file) = step
            && !reached.contains(file)
        {
            keep_below(&|top| layers[top].files.contains_key(file), &|| {
                "it tests a macro that it lacks".into()
            });
        }
    }
    keep_below(&|top| !layers[top].roots.iter().all(|root| reached.contains(root)), &|| {
        "a header is not its own".into()
    });
    depth
}

/// What a header brings in from the layers, beyond what is `reached`.
fn brought_in(layers: &[Arc<Record>], header: Digest, reached: &FxHashSet<Digest>) -> FxHashSet<Digest> {
    let (mut new, mut pending) = (FxHashSet::default(), vec![header]);
    while let Some(file) = pending.pop() {
        if let Some(facts) =
            layer::facts(layers, file).filter(|_| !reached.contains(&file) && new.insert(file))
        {
            pending.extend(&facts.includes);
        }
    }
    new
}

fn undefs(text: &[u8]) -> Vec<(u32, String)> {
    let Some(last) = memchr::memmem::rfind(text, b"undef") else { return Vec::new() };
    let directives = Directive::all(text).take_while(|directive| directive.span.start as usize <= last);
    let undefs = directives.filter(|directive| directive.kind == DirectiveKind::Undef);
    undefs
        .filter_map(|it| Some((it.span.start, String::from_utf8_lossy(it.first_word()?).into_owned())))
        .collect()
}
