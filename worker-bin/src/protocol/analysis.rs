//! Parsing an open file, and the lists of spans that a parse leaves behind.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changes::IncludePolicy;
use super::diagnostic::Diagnostic;
use super::input::{DocumentId, ParseInput};
use super::names::{Occurrence, Symbol, Token};
use super::reading::{Hint, OutlineItem};
use super::text::{Span, spanned};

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
    /// The master has spans to go on with, so these need not be collected if the document is edited meanwhile.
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
    pub bodies: Vec<Body>,
    pub locals: Vec<Local>,
    /// Headers that the parse read beyond its precompiled ones, and where missing ones would be found.
    pub headers: Vec<PathBuf>,
    /// A bug kept the tokens, occurrences and symbols from being collected.
    pub lacks_names: bool,
}
spanned!(Analysis { diagnostics, tokens, occurrences, hints, outline, includes, inactive, bodies, locals });

impl Analysis {
    /// Adds the lists of a later part of the same file.
    pub fn append(&mut self, later: Analysis) {
        self.diagnostics.extend(later.diagnostics);
        self.tokens.extend(later.tokens);
        self.occurrences.extend(later.occurrences);
        self.symbols.extend(later.symbols);
        self.hints.extend(later.hints);
        self.outline.extend(later.outline);
        self.includes.extend(later.includes);
        self.inactive.extend(later.inactive);
        self.bodies.extend(later.bodies);
        self.locals.extend(later.locals);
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

/// A function body whose content decides the meaning of no other code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    /// With its braces.
    pub span: Span,
    /// What a parse focused elsewhere leaves out: all of a definition that adds no name, the block of one that
    /// can be a declaration, or else the inside of the braces.
    pub omissible: Span,
    /// The namespace-level declaration that holds the body.
    pub declaration: Span,
    /// How many namespaces and linkage blocks are around that declaration.
    pub open_scopes: u32,
    /// The function's name, if it is a template or in one. Then its users instantiate it.
    pub template: Option<Span>,
    /// If its head is a macro that declares a class for it, as a test case's does, that macro's last argument.
    /// Code that uses the class will have that in it.
    pub case: Option<Span>,
}
spanned!(Body { span, omissible, declaration, template, case });

impl Body {
    pub fn inside(&self) -> Span {
        Span::new(self.span.start + 1, self.span.end.saturating_sub(1))
    }
}

/// What a statement declares for those after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Local {
    /// From the statement to the end of its block.
    pub span: Span,
    /// `None` unless it is a variable, which matters only to code that spells its name.
    pub name: Option<String>,
}
spanned!(Local { span });
