//! Parsing an open file, and the lists of spans that a parse leaves behind.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changes::IncludePolicy;
use super::diagnostic::Diagnostic;
use super::input::{DocumentId, ParseInput};
use super::names::{Occurrence, Symbol, Token};
use super::reading::{Hint, OutlineItem};
use super::structure::Structure;
use crate::text::{Span, spanned};

/// Names one parse of a document, so that a query reaches the AST whose offsets it was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ParseId(pub u64);

/// Parses a file and keeps its AST, in place of the document's last one of the same kind, focused or full.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompileJob {
    pub document: DocumentId,
    pub parse: ParseId,
    pub input: ParseInput,
    pub include_policy: IncludePolicy,
    /// Whether the job may skip collecting spans if the document is edited meanwhile, since the master has older
    /// ones.
    pub is_perishable: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Compiled {
    /// Sent as a partial output as soon as the AST can be queried, since the other lists take longer.
    Diagnostics(Vec<Diagnostic>),
    Analysis(Box<Analysis>),
}

/// What is known about a file without its AST. Each list is sorted by the start of its items' `span`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub diagnostics: Vec<Diagnostic>,
    pub tokens: Vec<Token>,
    pub occurrences: Vec<Occurrence>,
    /// The symbols of the occurrences, as of the last full parse, in no order.
    pub symbols: Vec<Symbol>,
    pub hints: Vec<Hint>,
    pub outline: Vec<OutlineItem>,
    pub includes: Vec<Include>,
    /// Lines that the preprocessor skipped, without the directives around them.
    pub inactive: Vec<Span>,
    pub structure: Structure,
    /// Headers that the parse read beyond its precompiled ones, and where missing ones would be found.
    pub headers: Vec<PathBuf>,
    /// A bug kept the tokens, occurrences and symbols from being collected.
    pub lacks_names: bool,
}
spanned!(Analysis { diagnostics, tokens, occurrences, hints, outline, includes, inactive, structure });

impl Analysis {
    /// Adds the lists of the rest of the file to a preamble's, which has no structure.
    pub fn append(&mut self, later: Analysis) {
        self.diagnostics.extend(later.diagnostics);
        self.tokens.extend(later.tokens);
        self.occurrences.extend(later.occurrences);
        self.symbols.extend(later.symbols);
        self.hints.extend(later.hints);
        self.outline.extend(later.outline);
        self.includes.extend(later.includes);
        self.inactive.extend(later.inactive);
        self.headers.extend(later.headers);
        self.lacks_names |= later.lacks_names;
    }
}

/// An `#include` that the preprocessor followed, or tried to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Include {
    /// The header's name, with its quotes or angle brackets.
    pub span: Span,
    /// From the `#` to the end of the name.
    pub directive: Span,
    /// `None` if no such header was found.
    pub target: Option<PathBuf>,
}
spanned!(Include { span, directive });
