//! Turns Clang's overload candidates into signatures.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::clang::Kind;
use crate::clang::completion::{Chunk, CompletionText, Completions};
use crate::protocol::completion::Signature;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

pub fn collect(completions: &Completions) -> Vec<Signature> {
    let overloads = completions.iter().filter(|completion| completion.kind == Kind::OverloadCandidate);
    overloads.map(|overload| signature(overload.text, overload.text.chunks())).collect()
}

/// Puts first those that take the argument being written, and then the shorter.
pub fn arrange(signatures: &mut Vec<Signature>) {
    for signature in signatures.iter_mut().filter(|it| it.active.is_none() && is_variadic(it)) {
        signature.active = Some(signature.parameters.len() as u32 - 1);
    }
    let order = |it: &Signature| (it.active.is_none() && !it.parameters.is_empty(), it.parameters.len());
    signatures.sort_by(|a, b| (order(a), &a.label).cmp(&(order(b), &b.label)));
    signatures.dedup_by(|a, b| a.label == b.label);
}

fn is_variadic(signature: &Signature) -> bool {
    signature.parameters.last().is_some_and(|last| last.of(&signature.label).ends_with("..."))
}

fn signature<'r>(text: CompletionText, chunks: impl Iterator<Item = Chunk<'r>>) -> Signature {
    let mut signature = Signature { documentation: text.comment(), ..Signature::default() };
    add(&mut signature, chunks);
    let result = text.result_type();
    if !result.is_empty() {
        signature.label += &format!(" -> {result}");
    }
    signature
}

fn add<'r>(signature: &mut Signature, chunks: impl Iterator<Item = Chunk<'r>>) {
    for chunk in chunks {
        if let Chunk::Current(_) = chunk {
            signature.active = signature.active.or(Some(signature.parameters.len() as u32));
        }
        let start = signature.label.len();
        match chunk {
            Chunk::ResultType(_) => {}
            Chunk::Optional(group) => add(signature, group.chunks()),
            Chunk::Typed(text) | Chunk::Text(text) | Chunk::Informative(text) => signature.label += &text,
            Chunk::Placeholder(text) | Chunk::Current(text) => {
                signature.label += &text;
                signature.parameters.push(Span::from(start..signature.label.len()));
            }
        }
    }
}

/// A function's signature, from what completes its name.
pub fn declared(name: &str, text: CompletionText) -> Signature {
    let list = text.chunks().skip_while(|it| !matches!(it, Chunk::Text(text) if text == "("));
    let list = list.filter(|chunk| !matches!(chunk, Chunk::Informative(_)));
    signature(text, [Chunk::Typed(name.into())].into_iter().chain(list))
}

/// The name that a signature starts with.
pub fn name(signature: &Signature) -> &str {
    signature.label.split(['(', '{', '<']).next().unwrap_or_default()
}

/// The functions of one name as they are declared. Overload candidates lack their comments, and show a template
/// with whatever the arguments so far have deduced, which hides the rest of a parameter pack.
#[derive(Default)]
pub struct Declarations {
    signatures: Vec<Signature>,
    /// The class that they are members of, if it may be a template.
    pub template: Option<String>,
}

impl From<Vec<Signature>> for Declarations {
    fn from(signatures: Vec<Signature>) -> Self {
        Self { signatures, template: None }
    }
}

impl Declarations {
    pub fn named(name: &str, completions: &Completions) -> Self {
        let mut found = Self::default();
        for completion in completions.iter().filter(|it| it.kind.is_function() && it.text.name() == name) {
            found.signatures.push(declared(name, completion.text));
            if super::candidates::is_method(completion) {
                found.template.get_or_insert_with(|| completion.text.parent());
            }
        }
        // Completions name no class with its arguments, but its assignment operators do.
        found.template.take_if(|class| {
            let plain = format!("{} &", class.rsplit(':').next().unwrap_or_default());
            let mut operators =
                completions.iter().filter(|it| it.text.name() == "operator=" && it.text.parent() == *class);
            operators.any(|it| signature(it.text, it.text.chunks()).label.contains(&plain))
        });
        found
    }

    pub fn and(mut self, mut other: Self) -> Self {
        other.signatures.retain(|it| !self.signatures.contains(it));
        self.signatures.append(&mut other.signatures);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.signatures.is_empty()
    }

    /// Rewrites each signature as its declaration has it.
    pub fn restore(&self, signatures: &mut [Signature]) {
        let pair = |(used, signature)| {
            let declarations = self.signatures.iter().enumerate();
            declarations.filter_map(move |(index, it)| Some((Reverse(likeness(it, signature)?), used, index)))
        };
        let mut pairs: Vec<_> = signatures.iter().enumerate().flat_map(pair).collect();
        pairs.sort_unstable();
        // The best pairs go first, so that overloads which differ only in their results stay apart.
        let (mut restored, mut taken) = (FxHashSet::default(), FxHashSet::default());
        for (_, used, index) in pairs {
            if taken.contains(&index) || !restored.insert(used) {
                continue;
            }
            taken.insert(index);
            let (signature, declared) = (&mut signatures[used], &self.signatures[index]);
            if !declared.documentation.is_empty() {
                signature.documentation.clone_from(&declared.documentation);
            }
            if declared.label != signature.label {
                let last = (declared.parameters.len() as u32).checked_sub(1);
                signature.active = signature.active.min(last);
                signature.label.clone_from(&declared.label);
                signature.parameters.clone_from(&declared.parameters);
            }
        }
    }
}

/// How well `used` fits as an instance of `declared`. `None` if they differ by more than template parameters,
/// which are told by their capitals.
fn likeness(declared: &Signature, used: &Signature) -> Option<isize> {
    if declared.label == used.label {
        return Some(isize::MAX);
    }
    let pack = declared.parameters.last().filter(|_| is_variadic(declared));
    let fixed = declared.parameters.len() - usize::from(pack.is_some());
    if used.parameters.len() < fixed || used.parameters.len() > fixed && pack.is_none() {
        return None;
    }
    let mut unmatched: Vec<_> = Lexer::new(used.label.as_bytes()).map(|it| it.span.of(&used.label)).collect();
    let mut likeness = 0;
    for token in Lexer::new(declared.label.as_bytes()) {
        let word = token.span.of(&declared.label);
        match unmatched.iter().position(|&other| other == word) {
            Some(index) => {
                unmatched.swap_remove(index);
                likeness += 1;
            }
            None if pack.is_some_and(|pack| pack.covers(token.span)) => {}
            None if word.starts_with(char::is_lowercase) && !matches!(word, "const" | "typename") => {
                return None;
            }
            None => likeness -= 1,
        }
    }
    Some(likeness)
}
