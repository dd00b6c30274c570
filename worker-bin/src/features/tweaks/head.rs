//! The parts of a function's declaration or definition, in whichever file it is.

use std::path::PathBuf;
use std::sync::Arc;

use super::code::{self, Piece};
use super::selection::{Selection, is_in_template, is_local, is_written};
use super::{Plan, require, sight};
use crate::clang::{Cursor, Kind};
use crate::features::types;
use crate::parse::ParsedFile;
use crate::syntax::lexer::BYTE_ORDER_MARK;
use crate::syntax::tree::{Node, Tree};
use crate::text::{Edit, Span};

/// What a definition must repeat after the parameters.
const REPEATED: [&str; 6] = ["const", "volatile", "&", "&&", "noexcept", "throw"];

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
        let rest = Tree::of_head(text.as_bytes(), name.end);
        let open = rest.first().filter(|it| it.is("(") && start.file == source)?;
        let (parameters, stop) = (open.span().join(open.partner()?.span()), open.head_end()?);
        let specifiers = open.onwards().take_while(|it| *it != stop);
        let is_unusual = |it: Node| it.is_any(&["=", "try", "requires", "asm", "__asm__", "["]);
        require(!stop.is(",") && !specifiers.clone().any(is_unusual))?;
        let mut suffix = String::new();
        for word in specifiers.take_while(|it| !it.is("->")).filter(|it| it.is_any(&REPEATED)) {
            let last = word.next().filter(|next| next.is("(")).unwrap_or(word).group_end()?;
            suffix = format!("{suffix} {}", word.span().join(last.span()).of(text));
        }
        let body = match stop.text() {
            ";" => None,
            _ => Some(Span::new(stop.span().start, function.extent().place()?.1.end)),
        };
        require(body.is_none_or(|body| body.of(text).ends_with('}')))?;
        // A macro may hide what the definition must repeat.
        let never_throws = function.ty()?.canonical().spelling().ends_with(" noexcept")
            && function.kind() != Kind::Destructor;
        if never_throws && !suffix.contains("noexcept") && !suffix.contains("throw") {
            suffix.push_str(" noexcept");
        }

        // Callers need the body of a function that is constant, or whose result is deduced.
        let printed = function.printed();
        require(!printed.contains("constexpr ") && !printed.contains("consteval "))?;
        require(types::placeholder(function.result_type()?).is_none())?;
        let lead = Tree::new(text.as_bytes(), Span::new(start.offset, name.start));
        require(!lead.nodes().any(|it| it.is_any(&["friend", "template", ";", "("])))?;
        let outermost = lead.last().and_then(|it| it.qualifier().last());
        let qualifier = Span::new(outermost.map_or(name.start, |it| it.span().start), name.start);
        let (span, end) =
            (Span::new(start.offset, body.unwrap_or(stop.span()).end), stop.previous()?.span().end);
        require(!code::has_directive(text, Span::new(span.start, stop.span().start)))?;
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
