//! Lists the namespaces that each part of a file is in, and those that using-directives open there.

use super::Finder;
use crate::clang::{Cursor, Kind, Visit};
use crate::protocol::structure::{Lookup, LookupKind};
use crate::text::Span;

impl<'u> Finder<'u> {
    /// `span` is in `scope`, which is a namespace or a class.
    pub(super) fn note_inside(&mut self, scope: Cursor<'u>, span: Span) {
        let namespaces = Some(opening(scope));
        self.found.lookups.push(Lookup { span, namespaces, kind: LookupKind::Inside });
    }

    /// A using-directive or an alias. One in a function lasts to `block_end`.
    pub(super) fn note_lookup(&mut self, declaration: Cursor<'u>, block_end: Option<u32>) -> Option<()> {
        let target = full_name(namespace_named_by(declaration)?);
        let kind = match declaration.kind() {
            Kind::NamespaceAlias => LookupKind::Alias { name: declaration.spelling(), target },
            _ => LookupKind::Using(target),
        };
        let start = self.written_start(declaration.extent()).unwrap_or(0);
        let namespaces = block_end.is_none().then(|| opening(declaration));
        self.found.lookups.push(Lookup {
            span: Span::new(start, block_end.unwrap_or(u32::MAX)),
            namespaces,
            kind,
        });
        Some(())
    }

    /// Those in the blocks under `parent`, which is written at `span`.
    pub(super) fn note_local_lookups(&mut self, parent: Cursor<'u>, span: Span) {
        let text = self.file.text();
        // Walking every expression, for the sake of lambdas, would cost as much as all the rest.
        let may_hold_statements = |written: Span| written.of(text).contains(['{', ';']);
        parent.walk(|cursor, _| match cursor.kind() {
            Kind::CompoundStmt => {
                let block = self.written(cursor.extent()).unwrap_or(span);
                if block.overlaps(self.region) {
                    self.note_local_lookups(cursor, block);
                }
                Visit::Skip
            }
            Kind::UsingDirective | Kind::NamespaceAlias => {
                self.note_lookup(cursor, Some(span.end));
                Visit::Skip
            }
            _ if cursor.is_expression()
                && !self.written(cursor.extent()).is_some_and(may_hold_statements) =>
            {
                Visit::Skip
            }
            _ => Visit::Enter,
        });
    }
}

/// The namespaces that a cursor is or is in, outermost first.
fn namespaces(cursor: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut all: Vec<_> =
        [cursor].into_iter().chain(cursor.scopes()).filter(|it| it.kind() == Kind::Namespace).collect();
    all.reverse();
    all
}

fn opening(cursor: Cursor<'_>) -> String {
    let open = |it: Cursor<'_>| {
        format!("{}namespace {} {{", if it.is_inline_namespace() { "inline " } else { "" }, it.spelling())
    };
    namespaces(cursor).into_iter().map(open).collect()
}

fn full_name(namespace: Cursor<'_>) -> String {
    let names = namespaces(namespace).into_iter().map(Cursor::spelling).filter(|name| !name.is_empty());
    names.collect::<Vec<_>>().join("::")
}

/// Through any aliases.
fn namespace_named_by<'u>(declaration: Cursor<'u>) -> Option<Cursor<'u>> {
    let named =
        |it: &Cursor<'u>| it.children().into_iter().rfind(|it| it.kind() == Kind::NamespaceRef)?.referenced();
    std::iter::successors(Some(declaration), named).find(|it| it.kind() == Kind::Namespace)
}
