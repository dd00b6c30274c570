//! The user's selection, and the nodes of the AST around it.

use std::cell::OnceCell;

use super::ast::{self, Subtree};
use super::{HAS_ERROR, Verdict, code, require};
use crate::clang::{Cursor, Kind, Visit};
use crate::features::hover::expansion;
use crate::features::names::is_instantiation;
use crate::headers::standard;
use crate::parse::ParsedFile;
use crate::protocol::changes::TweaksQuery;
use crate::protocol::diagnostic::Severity;
use crate::syntax::lexer::{TokenKind, word_at};
use crate::syntax::tree::Tree;
use crate::text::Span;

/// Nothing is offered in code nested more deeply than this.
const DEEPEST: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Node<'u> {
    pub cursor: Cursor<'u>,
    pub kind: Kind,
    pub span: Span,
}

pub struct Selection<'u> {
    pub file: &'u ParsedFile,
    pub text: &'u str,
    pub setting: &'u TweaksQuery,
    /// Without blanks and comments at its ends.
    pub span: Span,
    /// The word at its start. Empty if there is none.
    pub word: Span,
    /// The nodes that cover it, outermost first.
    pub path: Vec<Node<'u>>,
    /// Where the file's errors start.
    errors: OnceCell<Vec<u32>>,
}

impl<'u> Selection<'u> {
    pub fn new(file: &'u ParsedFile, at: Span, setting: &'u TweaksQuery) -> Option<Self> {
        let text = file.text();
        // A focused parse knows nothing true about the rest of the file.
        if file.input.focus.is_some() && !file.region.covers(at) {
            return None;
        }
        let span =
            code::pieces(text, at).map(|piece| piece.span).reduce(Span::join).unwrap_or(Span::at(at.start));
        let word = word_at(text.as_bytes(), span.start);
        let mut selection =
            Self { file, text, setting, span, word, path: Vec::new(), errors: OnceCell::new() };
        let on_token = if word.is_empty() { Span::new(span.start, span.start + 1) } else { word };
        let wanted = if span.is_empty() { on_token } else { span };
        // A statement's node may end before its semicolon.
        let wanted = Span::new(
            wanted.start,
            wanted.end - u32::from(wanted.len() > 1 && wanted.of(text).ends_with(';')),
        );
        selection.path = selection.outer_declarations(wanted);
        let mut parent = selection.path.last().map_or_else(|| file.unit.cursor(), |node| node.cursor);
        while let Some(node) = selection.child_covering(parent, wanted) {
            if selection.path.len() == DEEPEST {
                return None;
            }
            selection.path.push(node);
            parent = node.cursor;
        }
        Some(selection)
    }

    /// The namespaces, or the C function, around a span, as far as Clang's own search finds them.
    /// That spares a look at each declaration of a long file.
    fn outer_declarations(&self, wanted: Span) -> Vec<Node<'u>> {
        // A blank belongs to a statement or a declaration, which knows its parent. A name may not.
        let blank = code::before(self.text, wanted.start).rfind([' ', '\t', '\n']);
        let found = blank.and_then(|blank| self.file.cursor_at(blank as u32));
        let inner = found.and_then(|it| if it.is_declaration() { Some(it) } else { it.semantic_parent() });
        let chain: Vec<_> = std::iter::successors(inner, |it| it.lexical_parent()).collect();
        let mut path = Vec::new();
        for &cursor in chain.iter().rev().filter(|it| it.kind() != Kind::TranslationUnit) {
            // In C++ the search may end in an instantiation of the function that is written.
            let is_plain = cursor.kind() == Kind::Namespace
                || cursor.kind() == Kind::FunctionDecl && !self.file.is_cxx();
            let Some(node) = self.node(cursor).filter(|node| is_plain && node.span.covers(wanted)) else {
                break;
            };
            path.push(node);
        }
        path
    }

    /// The smallest one, since the callee of `a[i]` covers the index too.
    fn child_covering(&self, parent: Cursor<'u>, wanted: Span) -> Option<Node<'u>> {
        let mut best: Option<Node> = None;
        parent.walk(|child, _| {
            let is_code = !matches!(
                child.kind(),
                Kind::MacroExpansion | Kind::MacroDefinition | Kind::InclusionDirective
            );
            if is_code
                && let Some(node) = self.node(child).filter(|node| node.span.covers(wanted))
                && best.is_none_or(|best| node.span.len() < best.span.len())
                && !(child.is_declaration() && is_instantiation(child))
            {
                best = Some(node);
            }
            Visit::Skip
        });
        best
    }

    pub fn node(&self, cursor: Cursor<'u>) -> Option<Node<'u>> {
        Some(Node { cursor, kind: cursor.kind(), span: ast::span(self.file, cursor)? })
    }

    /// The children that are written in this file.
    pub fn children(&self, parent: Node<'u>) -> Vec<Node<'u>> {
        parent.cursor.children().into_iter().filter_map(|child| self.node(child)).collect()
    }

    pub fn innermost(&self, accept: impl Fn(Kind) -> bool) -> Option<Node<'u>> {
        self.path.iter().rfind(|node| accept(node.kind)).copied()
    }

    /// Clang drops broken code from the AST, so nothing can be concluded from the AST there.
    pub fn require_no_error(&self, span: Span) -> Verdict {
        let errors = self.errors.get_or_init(|| {
            let errors = self.file.unit.reports().filter(|it| it.severity() == Some(Severity::Error));
            let is_warning = |flag: Option<String>| flag.is_some_and(|flag| flag.starts_with("-W"));
            errors
                .filter(|it| !is_warning(it.flag()))
                .filter_map(|it| self.file.offset(it.location()))
                .collect()
        });
        require(!errors.iter().any(|&offset| span.touches(offset)), HAS_ERROR)
    }

    /// The year of the C++ standard in two digits, or 0 for C.
    pub fn standard(&self) -> u8 {
        if self.file.is_cxx() { standard::version(&self.file.input.command) } else { 0 }
    }

    pub fn is_header(&self) -> bool {
        self.file.input.command.is_header || self.file.input.includer.is_some()
    }

    /// A statement's span with the semicolon that Clang leaves out of some. `None` if a macro hides where it ends.
    pub fn statement_span(&self, statement: Cursor<'u>) -> Option<Span> {
        let mut span = self.file.span(statement.extent())?;
        let mut last = statement;
        while ends_in_statement(last.kind()) {
            last = last.children().pop()?;
        }
        let is_complete = matches!(last.kind(), Kind::CompoundStmt | Kind::CXXTryStmt | Kind::DeclStmt)
            && span.of(self.text).ends_with([';', '}'])
            || span.of(self.text).ends_with(';');
        let semicolon = code::pieces_from(self.text, span.end).next().filter(|it| it.text == ";");
        if let Some(semicolon) = semicolon.filter(|_| !is_complete) {
            span.end = semicolon.span.end;
        }
        code::is_balanced(self.text, span).then_some(span)
    }

    /// The innermost statement that holds the selection, and the node that it is a statement of.
    pub fn statement(&self) -> Option<(Node<'u>, Node<'u>)> {
        let function = self.path.iter().rposition(|node| node.kind.is_function())?;
        let is_own = |pair: &&[Node<'u>]| self.is_substatement(pair[0], pair[1]);
        self.path[function..].windows(2).rfind(is_own).map(|pair| (pair[1], pair[0]))
    }

    /// Whether `span` can move as one operand. A macro at one of its ends may hold an operator that binds less
    /// tightly than those in it.
    pub fn has_whole_macros(&self, span: Span) -> bool {
        let tokens = Tree::new(self.text.as_bytes(), span);
        let last =
            tokens.last().and_then(|it| if it.is(")") { it.group_start().previous() } else { Some(it) });
        let is_one_operand = |expanded: &str| {
            let tokens = Tree::of(expanded.as_bytes());
            let mut rest = tokens.first().into_iter().flat_map(|it| it.onwards()).skip(1);
            rest.all(|it| it.kind() != TokenKind::Punctuation || it.is_any(&["(", "[", "{", ".", "->", "::"]))
        };
        let words = [tokens.first(), last].into_iter().flatten().filter(|it| it.is_word());
        let mut expansions = words.filter_map(|it| expansion::expand(self.file, it.span().start));
        tokens.is_balanced() && expansions.all(|it| span.covers(it.span) && is_one_operand(&it.text))
    }

    /// The name of the outermost macro that has `span` in an argument, and the node that it makes.
    pub fn macro_around(&self, span: Span) -> Option<(&'u str, Node<'u>)> {
        let start =
            self.path.last()?.cursor.extent().start().expansion().filter(|it| it.offset < span.start)?;
        let is_made = |it: &&Node| it.cursor.extent().start().expansion() == Some(start);
        let name = word_at(self.text.as_bytes(), start.offset).of(self.text);
        Some((name, *self.path.iter().find(is_made)?))
    }

    pub fn require_unquoted(&self, span: Span) -> Verdict {
        let Some((name, made)) = self.macro_around(span) else { return Ok(()) };
        let dense = |text: &str| text.replace(|it: char| it.is_whitespace() || it == '\\', "");
        let written = dense(span.of(self.text));
        require_no_quote(name, made.cursor, |string| dense(string).contains(&written))
    }

    /// Whether `child` is a statement of `parent`'s own, as opposed to a part of its condition.
    pub fn is_substatement(&self, parent: Node<'u>, child: Node<'u>) -> bool {
        let before = || code::pieces(self.text, Span::new(parent.span.start, child.span.start));
        match parent.kind {
            Kind::CompoundStmt | Kind::LabelStmt | Kind::DefaultStmt => ast::is_spelled(parent.cursor),
            Kind::CaseStmt | Kind::DoStmt if !ast::is_spelled(parent.cursor) => false,
            Kind::CaseStmt => self.children(parent).last().is_some_and(|last| last.span == child.span),
            Kind::DoStmt => self.children(parent).first().is_some_and(|first| first.span == child.span),
            kind if ends_in_statement(kind) && kind != Kind::UnexposedStmt => {
                // The parentheses are closed, also where a macro stands for the head.
                let depth = before().map(|it| i32::from(it.text == "(") - i32::from(it.text == ")"));
                depth.sum::<i32>() == 0 && parent.span.start < child.span.start
            }
            _ => false,
        }
    }
}

/// Whether the last part of such a statement is another statement.
fn ends_in_statement(kind: Kind) -> bool {
    use Kind::*;
    ast::is_label(kind)
        || matches!(kind, IfStmt | SwitchStmt | ForStmt | WhileStmt | CXXForRangeStmt | UnexposedStmt)
}

/// A macro may make a string of its argument. In the message of a failed check, that may follow the code.
pub fn require_no_quote(macro_name: &str, made: Cursor<'_>, is_quote: impl Fn(&str) -> bool) -> Verdict {
    const CHECKS: [&str; 5] = ["assert", "expect", "check", "warn", "bug"];
    let is_check = CHECKS.iter().any(|it| macro_name.to_lowercase().contains(it));
    let quotes =
        |it: Cursor| it.kind() == Kind::StringLiteral && !ast::is_spelled(it) && is_quote(&it.spelling());
    require(
        is_check || !Subtree::of(made).nodes().any(|it| quotes(it.cursor())),
        "The macro quotes its argument.",
    )
}
