//! Lists the statements of a function body, so that a parse can leave out those that an edit does not need.

use super::Finder;
use crate::clang::{Cursor, Kind};
use crate::protocol::structure::{Statement, StatementKind, Variable};
use crate::syntax::conditionals::directives_stay_in;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

/// The labels in a statement that code outside it may jump to.
#[derive(Clone, Copy, Default)]
pub(super) struct Labels {
    of_goto: bool,
    of_switch: bool,
}

impl Labels {
    fn and(self, other: Self) -> Self {
        Self { of_goto: self.of_goto || other.of_goto, of_switch: self.of_switch || other.of_switch }
    }
}

impl<'u> Finder<'u> {
    pub(super) fn block(&mut self, block: Cursor<'u>) -> Labels {
        let (mut labels, mut statements) = (Labels::default(), Vec::<Statement>::new());
        let braces = self.written(block.extent()).unwrap_or_default();
        for child in block.children() {
            let own = self.blocks_in(child);
            labels = labels.and(own);
            let Some(statement) = self.statement(child, own, braces) else { continue };
            match statements.last_mut().filter(|last| statement.span.start < last.span.end) {
                Some(last) => join(last, statement),
                None => statements.push(statement),
            }
        }
        // A macro that opens or closes the block may hold statements too.
        let is_apart = |it: &Statement| braces.start < it.span.start && it.span.end < braces.end;
        let is_finished = |it: &Statement| it.span.of(self.file.text()).ends_with([';', '}']);
        statements.retain(|it| is_apart(it) && is_finished(it));
        self.found.statements.extend(statements);
        labels
    }

    /// Expressions are passed over. A lambda's return type, for one, may depend on all of its statements.
    fn blocks_in(&mut self, statement: Cursor<'u>) -> Labels {
        let kind = statement.kind();
        if kind == Kind::CompoundStmt {
            return self.block(statement);
        }
        if !statement.is_statement() || matches!(kind, Kind::DeclStmt | Kind::ReturnStmt) {
            return Labels::default();
        }
        let own = Labels {
            of_goto: kind == Kind::LabelStmt,
            of_switch: matches!(kind, Kind::CaseStmt | Kind::DefaultStmt),
        };
        let labels =
            statement.children().into_iter().fold(own, |labels, child| labels.and(self.blocks_in(child)));
        Labels { of_switch: labels.of_switch && kind != Kind::SwitchStmt, ..labels }
    }

    fn statement(&self, cursor: Cursor<'u>, labels: Labels, block: Span) -> Option<Statement> {
        let text = self.file.text().as_bytes();
        let mut span = self.written(cursor.extent())?;
        // Most extents stop short of their semicolon.
        if !span.of_bytes(text).ends_with(b";") {
            let next = Lexer::within(text, Span::new(span.end, text.len() as u32)).code().next();
            span = next
                .filter(|next| next.span.of_bytes(text) == b";")
                .map_or(span, |next| span.join(next.span));
        }
        let declared = if cursor.kind() == Kind::DeclStmt { cursor.children() } else { Vec::new() };
        let kind = match cursor.kind() {
            Kind::DeclStmt => StatementKind::Declaration {
                variables: declared.iter().map(|&it| self.variable(it)).collect(),
                block,
            },
            Kind::ReturnStmt | Kind::NullStmt | Kind::CompoundStmt => StatementKind::Simple,
            _ if cursor.is_statement() => StatementKind::Control,
            _ => StatementKind::Simple,
        };
        let first_error = self.errors.get(self.errors.partition_point(|&error| error < span.start));
        let is_omissible = !labels.of_goto
            && !labels.of_switch
            && declared.iter().all(|it| it.kind() == Kind::VarDecl)
            && first_error.is_none_or(|&error| !span.touches(error))
            && directives_stay_in(text, span);
        Some(Statement { span, kind, is_omissible })
    }

    /// A declaration in C costs a completion next to nothing, so its type is not kept.
    fn variable(&self, declared: Cursor<'u>) -> Variable {
        let is_plain = self.file.is_cxx() && declared.find_child(Cursor::is_attribute).is_none();
        // A class without a name is spelled by its place.
        let ty = declared.ty().filter(|_| is_plain).map(|ty| ty.spelling()).filter(|ty| !ty.contains(" at "));
        Variable { name: declared.spelling(), ty }
    }
}

/// The statements that one macro makes can go only together.
fn join(first: &mut Statement, second: Statement) {
    first.span = first.span.join(second.span);
    first.is_omissible &= second.is_omissible;
    match (&mut first.kind, second.kind) {
        (_, StatementKind::Simple) => {}
        (
            StatementKind::Declaration { variables, .. },
            StatementKind::Declaration { variables: more, .. },
        ) => variables.extend(more),
        // The merged statement is both a declaration and a control statement. No kind says that, so it always
        // stays.
        (StatementKind::Declaration { .. }, StatementKind::Control) => first.is_omissible = false,
        (_, kind) => first.kind = kind,
    }
}
