//! Renames a symbol that one function or macro keeps to itself. A parameter may also be named in its callers' comments.

use std::path::Path;

use cofferd_worker::protocol::names::{LocalCheck, LocalRename, Roles, SymbolId};
use cofferd_worker::syntax::spellings::{self, Context, Spelling};
use cofferd_worker::text::Span;

use super::words::{Decision, File, Word};
use super::{Plan, Renaming, search};
use crate::features::checker::Affected;
use crate::features::merged_index::{MergedIndex, consult};
use crate::session::{Outcome, Session};

pub(super) fn rename(session: &mut Session, renaming: Renaming, name: Span, local: LocalRename) -> Outcome {
    let document = session.documents().get(renaming.id)?;
    let mut own = File::of_buffer(&document.path, &document.text);
    own.words = local.places.iter().copied().map(edited).collect();
    own.words
        .iter_mut()
        .filter(|it| it.spelling.span == local.declaration)
        .for_each(|it| it.spelling.may_declare = true);
    let affected = Affected {
        files: Vec::from_iter((local.check != LocalCheck::None).then(|| own.path.clone())),
        needs_header_bodies: local.check == LocalCheck::WithHeaders,
        ..Affected::default()
    };
    let mut plan = Plan { files: vec![own], affected, is_local: true, ..Plan::default() };
    let Some(function) = local.function else { return renaming.propose(session, plan) };
    let (name, root) = (name.of(document.text.as_str()).to_owned(), session.client().root.clone());
    let add_comments = move |index: &MergedIndex| {
        add_argument_comments(index, function, &name, root.as_deref(), &mut plan.files);
        plan
    };
    consult(add_comments, |session, plan| renaming.propose(session, plan))
}

fn edited(span: Span) -> Word {
    Word { spelling: Spelling::new(span, Context::Code), decision: Decision::Edit, question: None }
}

/// Adds each `/*name=*/` among the arguments of the function's calls.
fn add_argument_comments(
    index: &MergedIndex,
    function: SymbolId,
    name: &str,
    root: Option<&Path>,
    files: &mut Vec<File>,
) {
    let mut calls = index.references(function);
    calls.retain(|site| !site.roles.intersects(Roles::DECLARATION | Roles::IN_MACRO));
    for calls in calls.chunk_by(|a, b| a.range.path == b.range.path) {
        let Some(path) = calls.first().map(|site| &site.range.path) else { continue };
        let buffer = index.open_file(path).map(|open| open.text.as_str());
        let Some(file) =
            File::new(path, buffer, root.unwrap_or(path)).filter(|it| search::spells(&it.text, name))
        else {
            continue;
        };
        let callees = calls.iter().map(|site| file.offset(site.range.end));
        let comments: Vec<_> =
            callees.flat_map(|end| spellings::argument_comments(&file.text, end, name)).collect();
        if !files.iter().any(|known| known.path == *path) {
            files.push(file);
        }
        for file in files.iter_mut().filter(|known| known.path == *path) {
            file.words.extend(comments.iter().copied().map(edited));
            file.words.sort_by_key(|word| word.spelling.span);
            file.words.dedup_by_key(|word| word.spelling.span);
        }
    }
}
