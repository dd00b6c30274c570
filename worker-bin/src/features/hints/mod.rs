//! Inlay hints. Every kind is collected, and the master picks by the configuration.

mod blocks;
mod calls;
mod deduced;
mod designators;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::calls::Signature;
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, Kind, SourceLocation, Visit};
use crate::features::dependent::Resolver;
use crate::features::selection;
use crate::parse::ParsedFile;
use crate::protocol::reading::{Hint, HintKind};
use crate::text::Span;

pub fn collect(file: &ParsedFile) -> Vec<Hint> {
    let resolver = Resolver::new(&file.unit);
    let mut collector = Collector { file, resolver, hints: Vec::new(), signatures: FxHashMap::default() };
    let (written, others): (Vec<_>, _) =
        file.top_level().into_iter().partition(|&it| selection::is_written(it));
    collector.auto_parameters(&others);
    for declaration in written {
        if collector.visit(declaration, file.unit.cursor()) == Visit::Enter {
            declaration.walk(|cursor, parent| collector.visit(cursor, parent));
        }
    }
    let mut hints = collector.hints;
    hints.retain(|hint| file.region.covers(hint.span));
    // A macro may use an argument many times.
    hints.sort();
    hints.dedup();
    hints
}

struct Collector<'u> {
    file: &'u ParsedFile,
    resolver: Resolver<'u>,
    hints: Vec<Hint>,
    /// By callee.
    signatures: FxHashMap<NodeKey, Rc<Signature>>,
}

impl<'u> Collector<'u> {
    fn visit(&mut self, cursor: Cursor<'u>, parent: Cursor<'u>) -> Visit {
        let kind = cursor.kind();
        let is_scope =
            kind.is_function() || kind.is_record() || matches!(kind, Kind::Namespace | Kind::EnumDecl);
        if is_scope && !self.file.overlaps_region(cursor) {
            return Visit::Skip;
        }
        match kind {
            Kind::CallExpr => self.call(cursor),
            Kind::InitListExpr => self.designators(cursor),
            Kind::VarDecl => self.variable(cursor),
            Kind::VariableRef => self.capture(cursor),
            Kind::UnexposedDecl => self.binding(cursor, parent),
            Kind::LambdaExpr => self.lambda(cursor),
            Kind::CompoundStmt => self.block_end(cursor, parent),
            _ if kind.is_function() => self.function(cursor),
            _ if is_scope => self.scope_end(cursor),
            _ => None,
        };
        Visit::Enter
    }

    fn add(&mut self, span: Span, kind: HintKind, label: String) -> Option<()> {
        self.hints.push(Hint { span, kind, label, alias: None });
        Some(())
    }

    /// The offset of a token that is written in this file, and does not come out of a macro's body.
    fn written(&self, location: SourceLocation<'u>) -> Option<u32> {
        self.file.offset(location).filter(|_| location.spelling() == location.place())
    }

    /// The text before `offset`, without the blanks at its end.
    fn before(&self, offset: u32) -> &'u str {
        Span::new(0, offset).of(self.file.text()).trim_end()
    }

    /// Whether the code at `offset` follows a comment such as `/*name=*/`.
    fn is_labelled(&self, offset: u32, name: &str) -> bool {
        let is_ignored = |character: char| " =.:".contains(character);
        let comment = self.before(offset).strip_suffix("*/").map(|it| it.trim_end_matches(is_ignored));
        let lead = comment.and_then(|it| it.strip_suffix(name.trim_matches(is_ignored)));
        lead.is_some_and(|it| it.trim_end_matches(|it| is_ignored(it) || it == '_').ends_with("/*"))
    }
}
