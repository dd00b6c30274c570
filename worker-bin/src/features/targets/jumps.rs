//! The keywords that belong together: a loop, `switch` or function, and the statements that leave it.

use crate::clang::{Cursor, Kind, Visit};
use crate::parse::ParsedFile;
use crate::syntax::lexer::word_at;
use crate::text::Span;

fn is_loop(kind: Kind) -> bool {
    matches!(kind, Kind::ForStmt | Kind::CXXForRangeStmt | Kind::WhileStmt | Kind::DoStmt)
}

fn is_function(kind: Kind) -> bool {
    kind.is_function() || kind == Kind::LambdaExpr
}

/// Whether a statement of the kind `jump` belongs to the nearest `owner` around it.
fn belongs_to(jump: Kind, owner: Kind) -> bool {
    match jump {
        Kind::BreakStmt => is_loop(owner) || owner == Kind::SwitchStmt,
        Kind::ContinueStmt => is_loop(owner),
        Kind::CaseStmt | Kind::DefaultStmt => owner == Kind::SwitchStmt,
        Kind::ReturnStmt | Kind::CXXThrowExpr => is_function(owner),
        _ => false,
    }
}

/// The keywords related to the one at `offset`, in order.
pub fn related_keywords(file: &ParsedFile, offset: u32) -> Option<Vec<Span>> {
    let text = file.text().as_bytes();
    let word = word_at(text, offset);
    let mut around = Vec::new();
    file.walk_near(word, |cursor, _| {
        let is_inside = file.span(cursor.extent()).is_some_and(|extent| extent.covers(word));
        around.extend(is_inside.then_some(cursor));
        if is_inside { Visit::Enter } else { Visit::Skip }
    });
    let kind = around.last()?.kind();
    let is_owner =
        |it: &&Cursor| belongs_to(kind, it.kind()) || it.kind() == kind && belongs_to(Kind::BreakStmt, kind);
    let owner = *around.iter().rfind(is_owner)?;

    let keyword = |cursor: Cursor| {
        let word = word_at(text, file.offset(cursor.extent().start())?);
        (cursor.extent().start().place() == cursor.extent().start().spelling()).then_some(word)
    };
    let mut found: Vec<_> = keyword(owner).filter(|_| !is_function(owner.kind())).into_iter().collect();
    // The loops and switches inside the owner, each with where it ends.
    let mut inner: Vec<(Kind, u32)> = Vec::new();
    owner.walk(|cursor, _| {
        let kind = cursor.kind();
        if is_function(kind) {
            return Visit::Skip;
        }
        let is_jump =
            [Kind::SwitchStmt, Kind::ForStmt, Kind::FunctionDecl].iter().any(|&it| belongs_to(kind, it));
        let is_nested_owner = belongs_to(Kind::BreakStmt, kind);
        if let Some(extent) = (is_jump || is_nested_owner).then(|| file.span(cursor.extent())).flatten() {
            inner.retain(|&(_, end)| end > extent.start);
            let is_label = matches!(kind, Kind::CaseStmt | Kind::DefaultStmt);
            let reaches_owner = inner.iter().all(|&(nested, _)| !belongs_to(kind, nested));
            if is_nested_owner {
                inner.push((kind, extent.end));
            } else if reaches_owner && (!is_label || owner.kind() == Kind::SwitchStmt) {
                found.extend(keyword(cursor));
            }
        }
        Visit::Enter
    });
    found.sort();
    Some(found)
}
