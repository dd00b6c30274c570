//! Finds the function bodies that a focused parse can work on alone, or leave out.
//!
//! A body qualifies when the rest of the file means the same whatever is in it. That rules out `constexpr`
//! functions, deduced return types, and bodies that define macros or switch warnings off.

use super::{Finder, Member};
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::protocol::structure::Body;
use crate::syntax::conditionals::directives_stay_in;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

const ENDS_OF_DECLARATORS: [&[u8]; 5] = [b")", b"const", b"override", b"final", b"noexcept"];

impl<'u> Finder<'u> {
    /// With its block.
    pub(super) fn body(&self, function: Cursor<'u>, member: Member<'_, 'u>) -> Option<(Body, Cursor<'u>)> {
        if !function.kind().is_function() || !function.is_definition() || function.is_invalid_declaration() {
            return None;
        }
        let definition = self.written(function.extent()).filter(|span| span.overlaps(self.region))?;
        let block = function.find_child(|child| child.kind() == Kind::CompoundStmt)?;
        let span = self.written(block.extent()).filter(|&span| definition.covers(span))?;
        // The extent of a class that is never closed stops at its name, so there is no place to cut the file.
        if !member.span.covers(span) {
            return None;
        }
        let has_own_braces = matches!(span.of(self.file.text()).as_bytes(), [b'{', .., b'}']);
        // If the closing brace is missing, that error has a note at the opening one.
        if !has_own_braces
            || self.errors.binary_search(&span.start).is_ok()
            || !self.has_no_lasting_effect(span)
            || self.file.is_cxx() && is_needed(function, block)
        {
            return None;
        }
        let lexical_scopes = std::iter::successors(Some(function), |it| it.lexical_parent());
        let mut body = Body {
            span,
            definition,
            name: self.file.span(function.name_range()).unwrap_or_default(),
            is_template: lexical_scopes.chain(function.scopes()).any(|scope| scope.kind().is_template()),
            omissible: span,
            declares: Vec::new(),
            declaration: member.span,
            open_scopes: member.around.open_scopes,
        };
        match self.names_declared_with(function, &body, member) {
            Some(names) => (body.omissible, body.declares) = (definition, names),
            // Clang is much quicker over a declaration than over an empty definition.
            None if self.can_be_declaration(function, &body) => {}
            None => body.omissible = body.inside(),
        }
        Some((body, block))
    }

    fn has_no_lasting_effect(&self, span: Span) -> bool {
        directives_stay_in(self.file.text().as_bytes(), span) && !self.macros.has_lasting_one_in(span)
    }

    /// What else goes if a member's definition is left out whole. `None` if it cannot be.
    fn names_declared_with(
        &self,
        function: Cursor<'u>,
        body: &Body,
        member: Member<'_, 'u>,
    ) -> Option<Vec<String>> {
        let head = Span::new(body.definition.start, body.span.start);
        let is_out_of_line = body.definition == member.span
            && function.semantic_parent().is_some_and(|scope| scope.kind().is_record());
        let is_plain = is_out_of_line
            && !body.is_template
            && function.template().is_none()
            && member.around.start != Some(head.start)
            && self.has_no_lasting_effect(head);
        // A leading attribute is outside the function's extent.
        let after_last =
            member.earlier.last().and_then(|last| self.written_end(last.extent())).or(member.around.start);
        let with_attributes = Span::new(after_last.unwrap_or(0).min(head.start), head.end);
        if !is_plain || self.adds_to_declaration(function, with_attributes) {
            return None;
        }
        let mut names = Vec::new();
        for &other in member.earlier.iter().rev() {
            let Some(span) = self.written(other.extent()).filter(|span| span.end > head.start) else { break };
            let has_one_name = other.kind().is_record()
                || matches!(other.kind(), Kind::VarDecl | Kind::FunctionDecl | Kind::StaticAssert);
            if span.start < head.start || !has_one_name {
                return None;
            }
            let is_new =
                other.kind() != Kind::StaticAssert && other.semantic_parent() == other.lexical_parent();
            names.extend(is_new.then(|| other.spelling()));
        }
        Some(names)
    }

    /// Whether the head has a default argument or an attribute, which callers would miss.
    fn adds_to_declaration(&self, function: Cursor<'u>, head: Span) -> bool {
        let is_in_head = |cursor: Cursor<'u>| self.written(cursor.extent()).is_some_and(|it| head.covers(it));
        let has_value =
            |parameter: Cursor<'u>| parameter.find_child(|it| it.is_expression() && is_in_head(it)).is_some();
        function.arguments().any(has_value)
            || function.find_child(|it| it.is_attribute() && is_in_head(it)).is_some()
    }

    fn can_be_declaration(&self, function: Cursor<'u>, body: &Body) -> bool {
        let text = self.file.text().as_bytes();
        let last_of_head = Lexer::within(text, Span::new(body.name.start, body.span.start)).code().last();
        !body.is_template
            && function.kind() != Kind::Constructor
            && function.semantic_parent() == function.lexical_parent()
            && function.location().expansion() == function.location().spelling()
            && function.ty().is_some_and(|ty| ty.canonical().kind() == TypeKind::FunctionProto)
            && last_of_head.is_some_and(|last| ENDS_OF_DECLARATORS.contains(&last.span.of_bytes(text)))
    }
}

/// Whether the meaning of other code depends on the body, however that is spelled.
fn is_needed(function: Cursor<'_>, block: Cursor<'_>) -> bool {
    let head = function.printed();
    head.contains("constexpr ")
        || head.contains("consteval ")
        || function.result_type().is_some_and(is_deduced)
        || only_throws(block)
}

fn is_deduced<'u>(result: Type<'u>) -> bool {
    let inner = |ty: &Type<'u>| ty.pointee().or_else(|| ty.element()).or_else(|| ty.result());
    std::iter::successors(Some(result), inner).any(|ty| ty.kind() == TypeKind::Auto)
}

/// Clang takes such a function for one that does not return.
fn only_throws<'u>(block: Cursor<'u>) -> bool {
    let [statement] = block.children()[..] else { return false };
    let unwrap = |it: &Cursor<'u>| (it.kind() == Kind::UnexposedExpr).then(|| it.find_child(|_| true))?;
    std::iter::successors(Some(statement), unwrap).any(|it| it.kind() == Kind::CXXThrowExpr)
}
