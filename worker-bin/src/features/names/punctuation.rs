//! The tokens of built-in operators, and of the angle brackets of templates and casts.
//!
//! libclang has no location for either. An operator is told by its operand, and a bracket by the name before it.

use super::table::{Source, Table};
use super::walk::Frame;
use super::words::Sweep;
use crate::clang::{Cursor, Kind, SourceLocation, TypeKind};
use crate::protocol::names::{Modifiers, SymbolKind, Token, TokenType};
use crate::syntax::brackets::Brackets;
use crate::syntax::lexer::TokenKind;
use crate::text::Span;

/// Where the token of an operator is.
#[derive(Clone, Copy)]
pub enum Operator {
    At(u32, Modifiers),
    /// It is the last token that starts before this offset.
    Before(u32, Modifiers),
    /// It is the closing bracket of a call that ends at this offset.
    Closing(u32),
}

impl Operator {
    fn offset(self) -> u32 {
        let (Self::At(offset, _) | Self::Before(offset, _) | Self::Closing(offset)) = self;
        offset
    }
}

impl<'u> Table<'u, '_> {
    pub(super) fn note_operator(&mut self, node: &Frame<'u>, parent: &Frame<'u>) {
        use Kind::*;
        if parent.visited > 1
            && matches!(parent.kind, BinaryOperator | CompoundAssignOperator | ConditionalOperator)
        {
            self.note_infix(node, parent);
        }
        if matches!(node.kind, UnaryOperator | CXXNewExpr | CXXDeleteExpr) {
            self.note_unary(node);
        }
    }

    fn note_infix(&mut self, operand: &Frame<'u>, operation: &Frame<'u>) -> Option<()> {
        // An extent costs as much as the chain of operators in it, and most nodes are located at their start.
        let start = match operand.kind {
            Kind::DeclRefExpr | Kind::MemberRefExpr | Kind::UnexposedExpr | Kind::SizeOfPackExpr => {
                operand.cursor.extent().start()
            }
            _ => operand.cursor.location(),
        };
        let (offset, source) = self.located(start)?;
        let is_in_macro = start.expansion()?.offset != offset;
        // The operator may be in a macro's body, with the operand beside it there, or passed to it after a comma.
        let is_hidden = source.expansions.contains_key(&offset)
            && operation.cursor.location().place().is_none_or(|first| first.offset >= offset)
            || is_in_macro && source.text[..offset as usize].trim_ascii_end().ends_with(b",");
        (!is_hidden).then(|| source.operators.push(Operator::Before(offset, modifiers(operation))))
    }

    fn note_unary(&mut self, node: &Frame<'u>) -> Option<()> {
        let operation = node.cursor;
        let (start, source) = self.located(operation.location())?;
        let first = source.tokens_from(start).find(|it| it.of_bytes(source.text) != b"::")?;
        let operator = match first.of_bytes(source.text) {
            b"-" | b"+" | b"!" | b"~" | b"*" | b"&" | b"++" | b"--" | b"not" | b"new" | b"delete" => {
                first.start
            }
            _ => {
                let last = operation.extent().end().place()?.offset.checked_sub(2)?;
                matches!(source.text.get(last as usize..)?, [b'+', b'+', ..] | [b'-', b'-', ..])
                    .then_some(last)?
            }
        };
        source.operators.push(Operator::At(operator, modifiers(node)));
        Some(())
    }

    /// The closing bracket of an overloaded `()` or `[]`.
    pub(super) fn note_closer(&mut self, call: Cursor<'u>) {
        let extent = call.extent();
        let has_object = call.arguments().next().is_some_and(|it| it.extent().start() == extent.start());
        if let Some((end, source)) = self.located(extent.end()).filter(|_| has_object)
            && extent.start().spelling() == extent.start().place()
        {
            source.operators.push(Operator::Closing(end));
        }
    }

    fn located(&mut self, location: SourceLocation<'u>) -> Option<(u32, &mut Source<'u>)> {
        let place = location.place()?;
        let index = self.source_of(place.file)?;
        Some((place.offset, &mut self.sources[index]))
    }
}

/// An operator with a dependent operand may turn out to be an overloaded one.
fn modifiers(operation: &Frame) -> Modifiers {
    let is_dependent = operation.in_template
        && operation.kind != Kind::ConditionalOperator
        && operation
            .cursor
            .ty()
            .is_some_and(|ty| matches!(ty.canonical().kind(), TypeKind::Dependent | TypeKind::Unexposed));
    if is_dependent { Modifiers::USER_DEFINED } else { Modifiers::empty() }
}

pub fn tokens(source: &Source, skipped: Vec<Span>) -> Vec<Token> {
    let mut operators = source.operators.clone();
    operators.sort_unstable_by_key(|it| (it.offset(), matches!(it, Operator::At(..))));
    let (mut operators, mut skipped) = (operators.into_iter().peekable(), Sweep::new(skipped.into_iter()));
    let code = source.lexer().filter(|it| it.kind != TokenKind::Directive && !skipped.covers(it.span.start));
    let (mut code, mut brackets, mut angles) = (code.peekable(), Brackets::default(), Vec::new());
    let (mut found, mut earlier) = (Vec::new(), [Span::default(); 2]);
    while let Some(token) = code.next() {
        let (mut span, text) = (token.span, token.span.of_bytes(source.text));
        let next = code.peek().map_or(source.region.end, |next| next.span.start);
        let mut modifiers = None;
        let is_due =
            |it: &Operator| it.offset() < next || it.offset() == next && !matches!(it, Operator::At(..));
        while let Some(operator) = operators.next_if(is_due) {
            modifiers = match operator {
                Operator::At(offset, modifiers) if offset == span.start => Some(modifiers),
                Operator::Before(_, modifiers) if is_infix(token.kind, text) => Some(modifiers),
                Operator::Closing(_) => Some(Modifiers::USER_DEFINED),
                _ => modifiers,
            };
        }
        match modifiers {
            Some(modifiers) => {
                // The lexer splits `>>`.
                let follows_spare =
                    earlier[1].of_bytes(source.text) == b">" && angles.last() != Some(&earlier[1]);
                if text == b">" && earlier[1].end == span.start && follows_spare {
                    span.start -= 1;
                } else if text == b">" && source.text.get(span.end as usize) == Some(&b'>') {
                    span.end += 1;
                }
                found.push(Token { span, ty: TokenType::Operator, modifiers });
            }
            None if text == b"<" && is_template(source, earlier) => brackets.open_angle(span),
            None => {
                let opener = brackets.step(text, span).filter(|_| text == b">");
                angles.extend(opener.into_iter().flat_map(|opener| [opener, span]));
            }
        }
        earlier = [earlier[1], token.span];
    }
    let bracket = |span| Token { span, ty: TokenType::Bracket, modifiers: Modifiers::empty() };
    found.extend(angles.into_iter().map(bracket));
    found
}

fn is_infix(kind: TokenKind, text: &[u8]) -> bool {
    match kind {
        TokenKind::Punctuation => !matches!(text, b"(" | b")" | b"[" | b"]" | b"{" | b"}" | b";"),
        _ => matches!(text, b"and" | b"or" | b"xor" | b"bitand" | b"bitor" | b"not_eq"),
    }
}

/// Whether the two tokens before a `<` end in the name of a template or a cast.
fn is_template(source: &Source, [before, name]: [Span; 2]) -> bool {
    let (text, mentions) = (source.text, &source.mentions);
    let word = name.of_bytes(text);
    if word == b"template" || word.ends_with(b"_cast") || before.of_bytes(text) == b"template" {
        return true;
    }
    let from = mentions.partition_point(|it| it.span.start < name.start);
    let mut named = mentions[from..].iter().take_while(|it| it.span == name).filter(|it| it.is_spelled());
    // Of variables, only a template has no kind of its own.
    let takes_arguments = |kind: SymbolKind, cursor: Cursor| match kind {
        SymbolKind::Macro | SymbolKind::Enumerator => false,
        SymbolKind::TemplateParameter => cursor.kind() == Kind::TemplateTemplateParameter,
        _ => !kind.is_variable() || cursor.kind() == Kind::UnexposedDecl,
    };
    word != b"operator" && named.any(|it| takes_arguments(it.declared.kind, it.declared.cursor))
}
