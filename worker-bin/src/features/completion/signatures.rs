//! Turns Clang's overload candidates into signatures.

use super::candidates;
use crate::clang::Kind;
use crate::clang::completion::{Chunk, CompletionText, Completions};
use crate::protocol::completion::{Lead, Signature};
use crate::protocol::text::Span;

/// Those that take the argument being written come first, and then the shorter.
pub fn collect(completions: &Completions) -> Vec<Signature> {
    let overloads = completions.iter().filter(|completion| completion.kind == Kind::OverloadCandidate);
    let mut signatures: Vec<_> = overloads.map(|overload| signature(overload.text)).collect();
    let order = |it: &Signature| (it.active.is_none() && !it.parameters.is_empty(), it.parameters.len());
    signatures.sort_by(|a, b| (order(a), &a.label).cmp(&(order(b), &b.label)));
    signatures.dedup();
    signatures
}

fn signature(text: CompletionText) -> Signature {
    let mut signature = Signature::default();
    add(&mut signature, text);
    let last = signature.parameters.last().map(|last| last.of(&signature.label));
    if signature.active.is_none() && last.is_some_and(|last| last.contains("...")) {
        signature.active = Some(signature.parameters.len() as u32 - 1);
    }
    let result = text.result_type();
    if !result.is_empty() {
        signature.label += &format!(" -> {result}");
    }
    signature
}

fn add(signature: &mut Signature, text: CompletionText) {
    for chunk in text.chunks() {
        if let Chunk::Current(_) = chunk {
            signature.active = signature.active.or(Some(signature.parameters.len() as u32));
        }
        let start = signature.label.len();
        match chunk {
            Chunk::ResultType(_) => {}
            Chunk::Optional(group) => add(signature, group),
            Chunk::Typed(text) | Chunk::Text(text) | Chunk::Informative(text) => signature.label += &text,
            Chunk::Placeholder(text) | Chunk::Current(text) => {
                signature.label += &text;
                signature.parameters.push(Span::from(start..signature.label.len()));
            }
        }
    }
}

/// The name that a signature starts with.
pub fn name(signature: &Signature) -> &str {
    signature.label.split(['(', '{', '<']).next().unwrap_or_default()
}

/// Copies comments from the ordinary completions of the same functions, since overload candidates have none.
pub fn document(signatures: &mut [Signature], completions: &Completions) {
    let initial = signatures.first().and_then(|first| first.label.bytes().next());
    let named = candidates::collect(completions, Lead::Plain, initial);
    let is_alone = signatures.len() == 1;
    for signature in signatures {
        let name = name(signature);
        let list = signature.label[name.len()..].split(" -> ").next().unwrap_or_default();
        let mut namesakes = named.iter().filter(|it| &*it.name == name);
        let only = namesakes.clone().next().filter(|_| is_alone && namesakes.clone().count() == 1);
        let found = namesakes.find(|it| it.signature.contains(list)).or(only);
        signature.documentation = found.map(|it| it.documentation.to_string()).unwrap_or_default();
    }
}
