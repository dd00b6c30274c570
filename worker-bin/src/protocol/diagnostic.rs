//! Problems found in a file.

use serde::{Deserialize, Serialize};

use crate::text::{Edit, Location, Span, spanned};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub span: Span,
    pub severity: Severity,
    pub source: Source,
    /// A warning's flag, a check's name, or Clang's name for an error.
    pub code: Option<String>,
    pub category: Option<String>,
    pub message: String,
    pub tag: Option<Tag>,
    pub notes: Vec<Note>,
    pub fixes: Vec<Fix>,
    /// The problem itself is in a header, and `span` is the place in this file that led there.
    pub is_relocated: bool,
    /// It is an error at a name, from a parse that looked for no corrections.
    pub may_be_misspelt: bool,
}
spanned!(Diagnostic { span, notes, fixes });

impl Diagnostic {
    pub fn new(span: Span, severity: Severity, source: Source, message: String) -> Self {
        Self {
            span,
            severity,
            source,
            code: None,
            category: None,
            message,
            tag: None,
            notes: Vec::new(),
            fixes: Vec::new(),
            is_relocated: false,
            may_be_misspelt: false,
        }
    }

    /// The flag that controls it, if it is a warning of Clang's or one that was made an error.
    pub fn flag(&self) -> Option<&str> {
        self.code.as_deref().filter(|code| code.starts_with("-W"))
    }

    /// Whether no flag could switch it off.
    pub fn is_hard_error(&self) -> bool {
        self.severity == Severity::Error && self.flag().is_none()
    }

    /// Where it and its notes are in the file.
    pub fn places(&self) -> impl Iterator<Item = u32> {
        let here = self.notes.iter().filter_map(|note| match note.location {
            Some(Location::Here(span)) => Some(span),
            _ => None,
        });
        here.chain([self.span]).map(|span| span.start)
    }
}

/// Numbered as in LSP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Error = 1,
    Warning = 2,
    Information = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Clang,
    Tidy,
    /// Our check for unused and missing includes.
    Includes,
    /// cofferd itself, saying why the file has no parse.
    Server,
}

/// Numbered as in LSP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tag {
    Unnecessary = 1,
    Deprecated = 2,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub location: Option<Location>,
    pub message: String,
}
spanned!(Note { location });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
}
spanned!(Fix { edits });
