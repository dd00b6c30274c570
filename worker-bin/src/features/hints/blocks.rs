//! What the closing brace of a long block ends.

use super::Collector;
use crate::clang::{Cursor, Kind};
use crate::features::types;
use crate::protocol::reading::HintKind;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

/// A shorter block can be taken in at a glance.
const SHORTEST_BLOCK: usize = 10;
const LONGEST_LABEL: usize = 60;

impl<'u> Collector<'u> {
    pub(super) fn block_end(&mut self, block: Cursor<'u>, parent: Cursor<'u>) -> Option<()> {
        use Kind::*;
        let is_statement =
            matches!(parent.kind(), IfStmt | WhileStmt | ForStmt | CXXForRangeStmt | SwitchStmt);
        let span = self.file.span((is_statement || parent.kind().is_function()).then(|| block.extent())?)?;
        let closer = self.closer(span, "")?;
        let head = Span::new(self.written(parent.location())?, span.start);
        let label = match parent.kind() {
            IfStmt if self.before(span.start).ends_with("else") => "else".into(),
            ForStmt | CXXForRangeStmt => {
                let declared =
                    parent.find_child(|_| true).map(|it| it.find_child(Cursor::is_declaration).unwrap_or(it));
                format!(
                    "for {}",
                    declared.filter(|it| it.kind() == VarDecl).map(Cursor::spelling).unwrap_or_default()
                )
            }
            _ if is_statement => self.statement(head)?,
            _ => parent.spelling(),
        };
        self.add(closer, HintKind::BlockEnd, label.trim_end().into())
    }

    pub(super) fn scope_end(&mut self, scope: Cursor<'u>) -> Option<()> {
        let span = self.file.span(scope.extent())?;
        let closer = self.closer(span, if scope.kind() == Kind::Namespace { "" } else { ";" })?;
        let keyword = match if scope.kind().is_template() { scope.templated_kind() } else { scope.kind() } {
            Kind::Namespace => "namespace",
            Kind::EnumDecl if scope.is_scoped_enum() => "enum class",
            Kind::EnumDecl => "enum",
            Kind::StructDecl => "struct",
            Kind::UnionDecl => "union",
            _ => "class",
        };
        let name =
            if scope.is_anonymous() { String::new() } else { types::without_places(&scope.spelling()) };
        self.add(closer, HintKind::BlockEnd, format!("{keyword} {name}").trim_end().into())
    }

    /// The keyword and the condition, if that is short.
    fn statement(&self, head: Span) -> Option<String> {
        let text = self.file.text();
        let keyword = Lexer::within(text.as_bytes(), head).next()?.span.of(text);
        let condition = head.of(text).split_once('(').and_then(|(_, rest)| rest.trim_end().strip_suffix(')'));
        let is_short =
            |condition: &&str| keyword.len() + condition.len() < LONGEST_LABEL && !condition.contains('\n');
        Some(format!("{keyword} {}", condition.filter(is_short).unwrap_or_default().trim()))
    }

    /// The brace that ends a long block with `follower` after it, if no more is on that line.
    fn closer(&self, block: Span, follower: &str) -> Option<Span> {
        let text = self.file.text();
        memchr::memchr_iter(b'\n', block.of(text).strip_suffix('}')?.as_bytes()).nth(SHORTEST_BLOCK - 2)?;
        let rest = text.get(block.end as usize..)?.lines().next().unwrap_or_default().trim_end();
        (rest.trim_start() == follower).then(|| Span::new(block.end - 1, block.end + rest.len() as u32))
    }
}
