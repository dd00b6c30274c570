//! Decides whether a unit means the same over its layers as without them.
//!
//! A layer moves its headers ahead of everything else in the unit. That is harmless unless a macro crosses
//! their path: one that they would have seen, or one of theirs that is now seen too early.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::layer::{self, Record};
use super::trace::{COMMAND_LINE, Step, Trace, macro_name};
use crate::protocol::input::{CompileCommand, Digest};
use crate::syntax::directives::{Directive, DirectiveKind};

/// How many of `layers`, over all of which the unit was parsed, it may keep.
pub fn depth(trace: &Trace, command: &CompileCommand, layers: &[Arc<Record>]) -> usize {
    let Some(main) = trace.files.first().filter(|_| !layers.is_empty()) else { return 0 };
    let mut depth = layers.len();
    let mut keep_below = |is_crossed: &dyn Fn(&Record) -> bool, cause: &dyn Fn() -> String| {
        if let Some(crossed) = layers[..depth].iter().position(|layer| is_crossed(layer)) {
            log::info!("{}: {}", main.path.display(), cause());
            depth = crossed;
        }
    };
    // The layers' files that the unit would have read by now.
    let mut reached = FxHashSet::default();
    reach(layers, COMMAND_LINE, &mut reached);
    // The macros that have changed since one of those was last reached.
    let mut changed: Vec<String> = Vec::new();
    let mut own_undefs = undefs(main.text).into_iter().peekable();
    for step in &trace.steps {
        match *step {
            // Some projects have each header include the same macros anew, and so do the layers' headers.
            Step::Define(_, file) if layer::facts(layers, file).is_some() => {}
            Step::Define(definition, _) => changed.push(definition.spelling()),
            Step::Use(file) if !reached.contains(&file) && !trace.facts.contains_key(&file) => {
                keep_below(&|layer| layer.files.contains_key(&file), &|| "a macro is used early".into());
            }
            Step::Use(_) | Step::Test(_) => {}
            Step::Include { includer, header } => {
                if let Some(place) = includer.filter(|place| place.file == main.file) {
                    let passed = std::iter::from_fn(|| own_undefs.next_if(|&(at, _)| at < place.offset));
                    changed.extend(passed.map(|(_, name)| name));
                }
                if reach(layers, header, &mut reached) {
                    for name in changed.drain(..) {
                        let word = Digest::of_content(name.as_bytes());
                        keep_below(&|layer| layer.spells(word), &|| format!("{name} changes too late"));
                    }
                } else if let Some(read) = trace.files.iter().find(|it| it.key == header && !it.is_system) {
                    // Headers undefine many names that nobody defined, so only the command line's count.
                    let is_flagged =
                        |name: &String| command.values_of("-D").any(|flag| macro_name(flag) == name);
                    changed.extend(undefs(read.text).into_iter().map(|(_, name)| name).filter(is_flagged));
                }
            }
        }
    }
    for step in &trace.steps {
        if let Step::Test(file) = step
            && !reached.contains(file)
        {
            keep_below(&|layer| layer.files.contains_key(file), &|| "it tests a macro that it lacks".into());
        }
    }
    keep_below(&|layer| !layer.roots.iter().all(|root| reached.contains(root)), &|| {
        "a header is not its own".into()
    });
    depth
}

/// Adds what a header brings in from the layers. False if that is nothing new.
fn reach(layers: &[Arc<Record>], header: Digest, reached: &mut FxHashSet<Digest>) -> bool {
    let (before, mut pending) = (reached.len(), vec![header]);
    while let Some(file) = pending.pop() {
        if let Some(facts) = layer::facts(layers, file).filter(|_| reached.insert(file)) {
            pending.extend(&facts.includes);
        }
    }
    reached.len() > before
}

fn undefs(text: &[u8]) -> Vec<(u32, String)> {
    let Some(last) = memchr::memmem::rfind(text, b"undef") else { return Vec::new() };
    let directives = Directive::all(text).take_while(|directive| directive.span.start as usize <= last);
    let undefs = directives.filter(|directive| directive.kind == DirectiveKind::Undef);
    undefs
        .filter_map(|it| Some((it.span.start, String::from_utf8_lossy(it.first_word()?).into_owned())))
        .collect()
}
