//! What the name at a place means.

use crate::clang::Cursor;
use crate::features::ParsedFile;
use crate::protocol::names::{Target, TargetsQuery};
use crate::protocol::text::Span;

/// A token, and the declarations that it means.
pub struct Meaning<'u> {
    pub span: Span,
    /// Never empty, the best first. They are as Clang resolved them, so a member of `vector<int>` has its
    /// instantiated type. A macro gives its definition.
    pub declarations: Vec<Cursor<'u>>,
    /// The expression, reference or macro expansion that names them; at a declaration, that declaration.
    pub node: Cursor<'u>,
}

/// The meaning of the name or overloaded operator that a caret at `offset` touches. Keywords have none.
pub fn meaning(file: &ParsedFile, offset: u32) -> Option<Meaning<'_>> {
    let span = crate::syntax::lexer::word_at(file.text().as_bytes(), offset);
    let node = file.cursor_at(span.start)?;
    let declaration = node.referenced().filter(|it| it.spelling() == span.of(file.text()))?;
    Some(Meaning { span, declarations: vec![declaration], node })
}

pub fn query(_file: &ParsedFile, _at: Span, _query: &TargetsQuery) -> Vec<Target> {
    Vec::new()
}
