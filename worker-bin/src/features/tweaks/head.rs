//! The parts of a function's declaration or definition, in whichever file it is.

use std::path::PathBuf;
use std::sync::Arc;

use super::code::{self, Piece};
use super::selection::{Selection, is_in_template, is_local, is_written};
use super::{Plan, require, sight};
use crate::clang::{Cursor, Kind, TypeKind};
use crate::features::ParsedFile;
use crate::protocol::text::{Edit, Span};
use crate::syntax::lexer::BYTE_ORDER_MARK;

pub struct Head<'u> {
    pub function: Cursor<'u>,
    pub path: PathBuf,
    /// The whole file's.
    pub text: &'u str,
    /// From the first specifier to the end of the body or the semicolon.
    pub span: Span,
    /// What is written before the name, such as `A::B::`.
    pub qualifier: Span,
    pub name: Span,
    /// With the parentheses.
    pub parameters: Span,
    /// What a definition must repeat after the parameters, such as ` const noexcept`.
    pub suffix: String,
    /// The end of the last token before the body or the semicolon.
    pub end: u32,
    /// With a constructor's initialisers.
    pub body: Option<Span>,
}

impl<'u> Head<'u> {
    /// The function whose head the selection is in.
    pub fn selected(selection: &Selection<'u>) -> Option<Self> {
        let function = selection.innermost(Kind::is_function)?;
        require(!code::has_any(selection.text, Span::new(function.span.start, selection.span.end), &["{"]))?;
        Self::of(selection.file, function.cursor).filter(|head| selection.span.end <= head.end)
    }

    /// `None` for all that cannot be defined apart from its declaration, or that is written in an unusual way.
    pub fn of(file: &'u ParsedFile, function: Cursor<'u>) -> Option<Self> {
        require(is_written(function) && !function.is_invalid_declaration())?;
        require(
            !is_in_template(function)
                && !is_local(function)
                && !function.is_deleted()
                && !function.is_defaulted(),
        )?;
        let (source, name) = function.name_range().place()?;
        let (text, start) =
            (str::from_utf8(file.contents(source)).ok()?, function.extent().start().expansion()?);
        let mut rest = code::pieces_from(text, name.end);
        let open = rest.next().filter(|piece| piece.text == "(" && start.file == source)?;
        let parameters = open.span.join(code::closer(&mut rest)?.span);

        let (mut suffix, mut end, mut has_trailing_result) = (String::new(), parameters.end, false);
        let stop = loop {
            let piece = rest.next()?;
            let has_arguments = piece.is_word() && rest.clone().next().is_some_and(|next| next.text == "(");
            let last = if has_arguments { rest.next().and_then(|_| code::closer(&mut rest))? } else { piece };
            match piece.text {
                "{" | ":" | ";" => break piece,
                "=" | "," | "try" | "requires" | "asm" | "__asm__" | ")" | "[" => return None,
                "->" => has_trailing_result = true,
                "const" | "volatile" | "&" | "&&" | "noexcept" | "throw" if !has_trailing_result => {
                    suffix = format!("{suffix} {}", piece.span.join(last.span).of(text));
                }
                _ => {}
            }
            end = last.span.end;
        };
        let body = match stop.text {
            ";" => None,
            _ => Some(Span::new(stop.span.start, function.extent().place()?.1.end)),
        };
        require(body.is_none_or(|body| body.of(text).ends_with('}')))?;
        // A macro may hide what the definition must repeat.
        let never_throws = function.ty()?.canonical().spelling().ends_with(" noexcept")
            && function.kind() != Kind::Destructor;
        if never_throws && !suffix.contains("noexcept") && !suffix.contains("throw") {
            suffix.push_str(" noexcept");
        }

        let lead: Vec<Piece> = code::pieces(text, Span::new(start.offset, name.start)).collect();
        let is_special = |piece: &Piece| {
            let word = piece.text.to_lowercase();
            word.contains("constexpr")
                || word.contains("consteval")
                || matches!(piece.text, "friend" | "template" | ";" | "(")
        };
        let is_deduced =
            function.result_type()?.kind() == TypeKind::Auto || lead.iter().any(|it| it.text == "auto");
        require(!lead.iter().any(is_special) && (has_trailing_result || !is_deduced))?;
        let scopes = lead.rchunks_exact(2).take_while(|pair| pair[0].is_word() && pair[1].text == "::");
        let qualifier = Span::new(scopes.last().map_or(name.start, |pair| pair[0].span.start), name.start);
        let span = Span::new(start.offset, body.unwrap_or(stop.span).end);
        require(!code::has_directive(text, Span::new(span.start, stop.span.start)))?;
        Some(Self {
            function,
            path: sight::path_of(file, start),
            text,
            span,
            qualifier,
            name,
            parameters,
            suffix,
            end,
            body,
        })
    }

    /// The specifiers and the result type.
    pub fn lead(&self) -> impl Iterator<Item = Piece<'u>> {
        code::pieces(self.text, Span::new(self.span.start, self.qualifier.start))
    }

    pub fn class(&self) -> Option<Cursor<'u>> {
        self.function.semantic_parent().filter(|parent| parent.kind().is_record())
    }

    /// Each parameter, and its part before any default argument.
    pub fn parameter_spans(&self) -> Option<Vec<(Span, Span)>> {
        let split = |parameter: Cursor| {
            let whole = parameter.extent().place().filter(|(_, span)| self.parameters.covers(*span))?.1;
            let declared = code::pieces(self.text, whole).take_while(|piece| piece.text != "=").last()?;
            Some((whole, Span::new(whole.start, declared.span.end)))
        };
        self.function.arguments().map(split).collect()
    }

    /// Adds edits of this head's file to a plan. They are moved to fit the editor's text, if that differs from
    /// what Clang read but has the head once.
    pub fn edit(&self, selection: &Selection, plan: Plan, mut edits: Vec<Edit>) -> Option<Plan> {
        let open = selection.setting.buffers.iter().find(|buffer| buffer.path == self.path);
        let text = match open {
            _ if self.path == selection.file.path() => selection.file.input.text.clone(),
            Some(buffer) => buffer.text.clone(),
            None => Arc::from(self.text.trim_start_matches('\u{feff}')),
        };
        let anchor = edits.iter().fold(self.span, |anchor, edit| anchor.join(edit.span));
        let start = if *text == *self.text {
            anchor.start
        } else if self.text.strip_prefix('\u{feff}') == Some(&*text) {
            anchor.start - BYTE_ORDER_MARK.len() as u32
        } else {
            let mut found = text.match_indices(anchor.of(self.text));
            found.next().filter(|_| found.next().is_none())?.0 as u32
        };
        for Edit { span, .. } in &mut edits {
            *span = Span::new(span.start - anchor.start + start, span.end - anchor.start + start);
        }
        Some(plan.and_in(selection.file, self.path.clone(), text, edits))
    }
}
