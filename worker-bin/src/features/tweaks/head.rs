//! The parts of a function's declaration or definition, in whichever file it is.

use std::path::PathBuf;
use std::sync::Arc;

use super::selection::{self, Selection};
use super::{FROM_MACRO, HAS_DIRECTIVE, HAS_ERROR, Verdict, ast, code, require, visibility};
use crate::clang::{Cursor, File, Kind, Place};
use crate::features::hover::expansion;
use crate::parse::ParsedFile;
use crate::protocol::changes::FileEdits;
use crate::syntax::keywords::is_keyword;
use crate::syntax::lexer::BYTE_ORDER_MARK;
use crate::syntax::tree::{Node, Tree};
use crate::text::{Edit, Span};

pub struct Head<'u> {
    file: &'u ParsedFile,
    source: File<'u>,
    pub function: Cursor<'u>,
    pub path: PathBuf,
    /// The whole file's.
    pub text: &'u str,
    /// From the first token to the end of the body or the semicolon.
    pub span: Span,
    /// The specifiers and the result type, which follow any `template <…>`.
    pub lead: Span,
    /// What is written before the name, such as `A::B::`.
    pub qualifier: Span,
    pub name: Span,
    /// With the parentheses.
    pub parameters: Span,
    /// The end of the last token before the body or the semicolon.
    pub end: u32,
    /// With a constructor's initialisers.
    pub body: Option<Span>,
}

/// A word of a head with any parentheses after it, or an attribute in double brackets.
pub struct Specifier {
    pub span: Span,
    /// Its tokens, or for a macro those of its expansion.
    pub meaning: String,
    pub is_macro: bool,
}

impl Specifier {
    pub fn has_any(&self, words: &[&str]) -> bool {
        code::has_any(&self.meaning, Span::from(0..self.meaning.len()), words)
    }
}

/// The function whose head the selection is in, or that is selected whole.
pub fn selected<'u>(selection: &Selection<'u>) -> Option<selection::Node<'u>> {
    let function = selection.innermost(Kind::is_function).filter(|it| ast::is_written(it.cursor))?;
    let is_in_body =
        code::has_any(selection.text, Span::new(function.span.start, selection.span.end), &["{"]);
    let is_special = function.cursor.is_deleted() || function.cursor.is_defaulted();
    ((!is_in_body || selection.span.covers(function.span)) && !is_special).then_some(function)
}

impl<'u> Head<'u> {
    pub fn of(file: &'u ParsedFile, function: Cursor<'u>) -> Verdict<Self> {
        require(ast::is_written(function), FROM_MACRO)?;
        require(!function.is_invalid_declaration(), HAS_ERROR)?;
        let head = Self::read(file, function).ok_or("The function is declared in an unusual way.")?;
        require(!code::has_directive(head.text, Span::new(head.span.start, head.end)), HAS_DIRECTIVE)?;
        Ok(head)
    }

    fn read(file: &'u ParsedFile, function: Cursor<'u>) -> Option<Self> {
        let (source, name) = function.name_range().place()?;
        let text = str::from_utf8(file.contents(source)).ok()?;
        let place = function.extent().start().expansion().filter(|it| it.file == source)?;
        let start = outer_template_start(text, function).map_or(place.offset, |it| it.min(place.offset));
        let tokens = Tree::of_head(text.as_bytes(), start);

        let open = tokens.first_from(name.end).filter(|it| it.is("("))?;
        let outermost = open.ancestors().last().unwrap_or(open);
        let mut rest = std::iter::successors(Some(outermost), |it| it.name_end().next_sibling());
        let stop = rest.find(|it| it.is_any(&["{", ":", "try", ";", ","])).filter(|it| !it.is(","))?;
        let body = match stop.text() {
            ";" => None,
            _ => Some(Span::new(stop.span().start, function.extent().place()?.1.end)),
        };

        let mut first = tokens.first()?;
        while first.is("template") {
            first = first.name_end().next()?;
        }
        let scope = tokens.last_before(name.start).and_then(|it| it.qualifier().last());
        let qualifier = Span::new(scope.map_or(name.start, |it| it.span().start), name.start);
        let is_alone =
            !first.onwards().take_while(|it| it.span().start < name.start).any(is_comma_between_declarators);
        let has_plain_body = body.is_none_or(|it| it.start < it.end && it.of(text).ends_with('}'));
        (is_alone && has_plain_body).then_some(Self {
            file,
            source,
            function,
            path: visibility::path_of(file, place),
            text,
            span: Span::new(start, body.unwrap_or(stop.span()).end),
            lead: Span::new(first.span().start, qualifier.start),
            qualifier,
            name,
            parameters: open.span().join(open.partner()?.span()),
            end: stop.previous()?.span().end,
            body,
        })
    }

    /// Those before the name. The words of the result type are among them.
    pub fn leading(&self) -> Vec<Specifier> {
        self.specifiers(self.lead)
    }

    /// Those after the parameters.
    pub fn trailing(&self) -> Vec<Specifier> {
        self.specifiers(Span::new(self.parameters.end, self.end))
    }

    fn specifiers(&self, span: Span) -> Vec<Specifier> {
        let tokens = Tree::new(self.text.as_bytes(), span);
        let read = |first: Node| {
            let is_attribute = first.is("[") && first.next()?.is("[");
            let last = first.next().filter(|it| first.is_word() && it.is("(") && it.partner().is_some());
            let span = first.span().join(last.unwrap_or(first).group_end()?.span());
            let place = Place { file: self.source, offset: span.start };
            let may_be_macro = first.is_word() && !is_keyword(first.bytes());
            let expanded = may_be_macro.then(|| expansion::expand_in_any_file(self.file, place)).flatten();
            let (is_macro, meaning) =
                (expanded.is_some(), expanded.unwrap_or_else(|| span.of(self.text).to_owned()));
            (first.is_word() || is_attribute).then_some(Specifier { span, meaning, is_macro })
        };
        tokens.nodes().filter(|it| it.parent().is_none()).filter_map(read).collect()
    }

    pub fn class(&self) -> Option<Cursor<'u>> {
        self.function.semantic_parent().filter(|parent| parent.kind().is_record())
    }

    /// Each parameter's part before any default argument, and that argument with its `=`.
    pub fn parameter_spans(&self) -> Verdict<Vec<(Span, Span)>> {
        let split = |parameter: Cursor| {
            let whole = parameter.extent().place().filter(|(_, span)| self.parameters.covers(*span))?.1;
            let declared = code::pieces(self.text, whole).take_while(|piece| piece.text != "=").last()?;
            let sign = code::pieces(self.text, whole)
                .find(|piece| piece.text == "=")
                .map_or(whole.end, |it| it.span.start);
            let default = Span::new(code::before(self.text, sign).trim_end().len() as u32, whole.end);
            Some((Span::new(whole.start, declared.span.end), default))
        };
        Ok(ast::parameters(self.function).into_iter().map(split).collect::<Option<_>>().ok_or(FROM_MACRO)?)
    }

    /// Edits of this head's file. They are moved to fit the editor's text, if that differs from
    /// what Clang read but has the head once.
    pub fn edit(&self, selection: &Selection, mut edits: Vec<Edit>) -> Verdict<FileEdits> {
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
            let only = found.next().filter(|_| found.next().is_none());
            only.ok_or("The declaration has unsaved changes.")?.0 as u32
        };
        for Edit { span, .. } in &mut edits {
            *span = Span::new(span.start - anchor.start + start, span.end - anchor.start + start);
        }
        Ok(FileEdits { path: self.path.clone(), text, edits })
    }
}

/// The extent of a member template's definition leaves out the `template <…>` of its class.
fn outer_template_start(text: &str, function: Cursor<'_>) -> Option<u32> {
    let parameters = function.children().into_iter().filter(|it| it.kind().is_template_parameter());
    let first = parameters.filter_map(|it| it.extent().start().expansion()).map(|it| it.offset).min()?;
    code::before(text, first).rfind("template").map(|start| start as u32)
}

fn is_comma_between_declarators(token: Node<'_>) -> bool {
    let is_around = |open: Node| {
        open.is("<") && open.angle_partner().is_some_and(|it| it.span().start > token.span().start)
    };
    token.is(",") && !token.backwards().any(is_around)
}
