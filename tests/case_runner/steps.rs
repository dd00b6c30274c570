//! The names and arguments of the steps.

use serde_json::Value;

use crate::actions::Refusal;
use crate::editor::{Editor, Outcome};

pub fn run(editor: &mut Editor, step: &[Value]) -> Outcome {
    let (step, refusal) = match step {
        [step @ .., Value::Bool(true)] => (step, Refusal::Allowed),
        _ => (step, Refusal::Fails),
    };
    let words: Option<Vec<_>> = step.iter().map(Value::as_str).collect();
    match (&words.ok_or("a step's name and arguments are strings")?[..], refusal) {
        (["rename_to", place, name], _) => editor.rename_to(place, name, refusal),
        (["act", selection, title], _) => editor.act(selection, title, refusal),
        (_, Refusal::Allowed) => Err("only `rename_to` and `act` may be refused".into()),
        (words, Refusal::Fails) => act(editor, words).map_or_else(|| check(editor, words), Ok),
    }
}

/// Runs a step that only does something. `None` if it is not one of those.
fn act(editor: &mut Editor, words: &[&str]) -> Option<()> {
    let Editor { client, project, file, .. } = editor;
    match *words {
        ["open", name] => editor.open(name),
        ["replace", old, new] => client.replace(file, old, new),
        ["save"] => client.save(file),
        ["close"] => client.close(file),
        ["write", name, text] => project.write(name, text),
        ["delete", name] => std::fs::remove_file(project.path(name)).unwrap(),
        ["shown"] => _ = client.diagnostics_when(file, |_| true),
        ["settle"] => client.sync(),
        ["indexed"] => client.indexed(),
        _ => return None,
    }
    Some(())
}

fn check(editor: &mut Editor, words: &[&str]) -> Outcome {
    match *words {
        ["clean"] => editor.clean(),
        ["problem", pattern] => editor.problem(pattern),
        ["truthful"] => editor.truthful(),
        ["hover", place, ref patterns @ ..] if !patterns.is_empty() => editor.hover(place, patterns),
        ["hints", ref labels @ ..] => editor.hints(labels),
        ["definition", place, location] => editor.definition(place, location),
        ["references", place, ref locations @ ..] => editor.references(place, locations),
        ["rename", place, ref locations @ ..] => editor.rename(place, locations),
        ["implementations", place, ref locations @ ..] => editor.implementations(place, locations),
        ["callers", place, ref names @ ..] => editor.callers(place, names),
        ["subtypes", place, ref names @ ..] => editor.subtypes(place, names),
        ["symbols", query, ref names @ ..] => editor.symbols(query, names),
        ["completes", after, name] => editor.completes(after, name),
        ["offers", after, name] => editor.offers(after, name),
        ["item", after, name, pattern] => editor.item(after, name, pattern),
        ["reads", name, pattern] => editor.reads(name, pattern),
        ["lacks", name, pattern] => editor.lacks(name, pattern),
        ["absent", ref names @ ..] if !names.is_empty() => editor.absent(names),
        ["builds"] => editor.builds(),
        ["runs"] => editor.runs(),
        _ => Err("no step has this name and these arguments".into()),
    }
}
